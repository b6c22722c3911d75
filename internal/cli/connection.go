package cli

import (
	"context"
	"fmt"
	"os"

	"github.com/alecthomas/kingpin/v2"
	"github.com/crossplane/crossplane-runtime/v2/pkg/logging"
	"github.com/go-logr/logr"
	"github.com/pkg/errors"
	"golang.org/x/term"
	"k8s.io/client-go/rest"
	"k8s.io/client-go/tools/cache"
	"k8s.io/client-go/tools/clientcmd"
	"k8s.io/klog/v2"
	ctrl "sigs.k8s.io/controller-runtime"
	ctrlcluster "sigs.k8s.io/controller-runtime/pkg/cluster"

	"github.com/providerhelm/provider-helm/internal/cli/forecast"
	"github.com/providerhelm/provider-helm/internal/controller/release"
)

// A connection is kubectl's flags for choosing a cluster.
type connection struct {
	kubeconfig, context, namespace string
}

func (c *connection) register(cmd *kingpin.CmdClause, cluster, namespaceHelp string) {
	cmd.Flag("kubeconfig", "Kubeconfig of "+cluster+". Default: as for kubectl.").PlaceHolder("FILE").StringVar(&c.kubeconfig)
	cmd.Flag("context", "Context of that kubeconfig.").PlaceHolder("NAME").HintAction(c.contexts).StringVar(&c.context)
	cmd.Flag("namespace", namespaceHelp).Short('n').PlaceHolder("NAME").StringVar(&c.namespace)
}

func (c *connection) loader() clientcmd.ClientConfig {
	rules := clientcmd.NewDefaultClientConfigLoadingRules()
	rules.ExplicitPath = c.kubeconfig
	overrides := &clientcmd.ConfigOverrides{CurrentContext: c.context}
	overrides.Context.Namespace = c.namespace
	return clientcmd.NewNonInteractiveDeferredLoadingClientConfig(rules, overrides)
}

// contexts lists the names that complete --context.
func (c *connection) contexts() (names []string) {
	raw, _ := c.loader().RawConfig()
	for name := range raw.Contexts {
		names = append(names, name)
	}
	return names
}

// open returns the cluster, and the namespace of the flag or else of the context.
func (c *connection) open() (cfg *rest.Config, namespace string, err error) {
	loader := c.loader()
	if cfg, err = loader.ClientConfig(); err == nil {
		// The server's own fairness limits requests.
		cfg.QPS = -1
		namespace, _, err = loader.Namespace()
	}
	if clientcmd.IsEmptyConfig(err) {
		return nil, "", errors.New("there is no kubeconfig: set --kubeconfig or KUBECONFIG")
	}
	return cfg, namespace, errors.Wrap(err, "cannot use the kubeconfig")
}

// quietOptions is options for a command that a person runs, where nothing logs.
func (f *flags) quietOptions(own *rest.Config) (release.Options, error) {
	ctrl.SetLogger(logr.Discard())
	klog.SetLogger(logr.Discard())
	return f.options(own, logging.NewNopLogger())
}

// withForecaster runs work while the Releases and ProviderConfigs of a control plane are watched.
func withForecaster(ctx context.Context, cfg *rest.Config, f *flags, work func(context.Context, *forecast.Forecaster) error) error {
	o, err := f.quietOptions(cfg)
	if err != nil {
		return err
	}
	scheme, err := newScheme()
	if err != nil {
		return err
	}

	// A cache would wait for ever for a list that is refused.
	ctx, stop := context.WithCancelCause(ctx)
	defer stop(nil)
	control, err := ctrlcluster.New(cfg, func(o *ctrlcluster.Options) {
		o.Scheme = scheme
		o.Cache.DefaultWatchErrorHandler = func(_ context.Context, _ *cache.Reflector, err error) { stop(err) }
	})
	if err != nil {
		return errors.Wrap(err, "cannot connect to the control plane")
	}
	go func() { stop(control.Start(ctx)) }()
	control.GetCache().WaitForCacheSync(ctx)

	forecaster, err := forecast.NewForecaster(ctx, control, o.Pass)
	if err == nil {
		forecaster.Progress = showProgress
		err = work(ctx, forecaster)
	}
	if cause := context.Cause(ctx); cause != nil {
		return errors.Wrap(cause, "cannot read the control plane")
	}
	return err
}

// showProgress keeps a count on standard error, if that is a terminal, and clears it at the end.
func showProgress(done, total int) {
	if total < 2 || !term.IsTerminal(int(os.Stderr.Fd())) {
		return
	}
	if fmt.Fprint(os.Stderr, "\r\033[K"); done < total {
		fmt.Fprintf(os.Stderr, "%d of %d done", done, total)
	}
}
