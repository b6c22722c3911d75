package cli

import (
	"context"
	"time"

	"github.com/alecthomas/kingpin/v2"
	changelogs "github.com/crossplane/crossplane-runtime/v2/apis/changelogs/proto/v1alpha1"
	"github.com/crossplane/crossplane-runtime/v2/pkg/controller"
	"github.com/crossplane/crossplane-runtime/v2/pkg/logging"
	"github.com/crossplane/crossplane-runtime/v2/pkg/ratelimiter"
	"github.com/crossplane/crossplane-runtime/v2/pkg/reconciler/managed"
	"github.com/crossplane/crossplane-runtime/v2/pkg/statemetrics"
	"github.com/go-logr/logr"
	"github.com/pkg/errors"
	"go.uber.org/zap/zapcore"
	"google.golang.org/grpc"
	"google.golang.org/grpc/credentials/insecure"
	corev1 "k8s.io/api/core/v1"
	"k8s.io/client-go/rest"
	"k8s.io/client-go/tools/record"
	"k8s.io/klog/v2"
	ctrl "sigs.k8s.io/controller-runtime"
	"sigs.k8s.io/controller-runtime/pkg/cache"
	"sigs.k8s.io/controller-runtime/pkg/client"
	"sigs.k8s.io/controller-runtime/pkg/healthz"
	ctrllog "sigs.k8s.io/controller-runtime/pkg/log"
	"sigs.k8s.io/controller-runtime/pkg/log/zap"
	"sigs.k8s.io/controller-runtime/pkg/manager"
	ctrlmetrics "sigs.k8s.io/controller-runtime/pkg/metrics"
	metricsserver "sigs.k8s.io/controller-runtime/pkg/metrics/server"
	"sigs.k8s.io/controller-runtime/pkg/webhook"

	"github.com/providerhelm/provider-helm/internal/clients/helm/revision"
	"github.com/providerhelm/provider-helm/internal/controller/release"
)

// lease is upstream's, so that an old Pod and a new one exclude each other.
const lease = "crossplane-leader-election-provider-template"

func defineRun(c *kingpin.CmdClause) command {
	f := &flags{}
	f.register(c.Default().Flag, useRun)
	return func(ctx context.Context) (int, error) { return exitUnchanged, run(ctx, f) }
}

func run(ctx context.Context, f *flags) error {
	logger := newLogger(f.debug)
	log := logging.NewLogrLogger(logger)

	cfg, err := ctrl.GetConfig()
	if err != nil {
		return errors.Wrap(err, "cannot find the control plane")
	}
	cfg.UserAgent = "provider-helm/" + version
	// The server objects to the name of Crossplane's finalizer on every write of it.
	cfg.WarningHandlerWithContext = ctrllog.NewKubeAPIWarningLogger(ctrllog.KubeAPIWarningLoggerOptions{Deduplicate: true})
	o, err := f.options(cfg, log)
	if err != nil {
		return err
	}
	tuneCollector(ctx, o.Pass.Clusters.Helm.Workers, log)
	mgr, err := newManager(cfg, f, o)
	if err != nil {
		return errors.Wrap(err, "cannot create the controller manager")
	}

	resources, states := managed.NewMRMetricRecorder(), statemetrics.NewMRStateMetrics()
	ctrlmetrics.Registry.MustRegister(resources, states)
	o.MetricOptions = &controller.MetricOptions{PollStateMetricInterval: f.pollStateMetric, MRMetrics: resources, MRStateMetrics: states}
	if f.changeLogs {
		conn, err := grpc.NewClient("unix://"+f.changeLogsSocket, grpc.WithTransportCredentials(insecure.NewCredentials()))
		if err != nil {
			return errors.Wrap(err, "cannot use --changelogs-socket-path")
		}
		o.ChangeLogOptions = &controller.ChangeLogOptions{
			ChangeLogger: managed.NewGRPCChangeLogger(changelogs.NewChangeLogServiceClient(conn), managed.WithProviderVersion("provider-helm:"+version)),
		}
	}

	// Operations record their outcome as they stop, so connections outlive the manager.
	connections, closeConnections := context.WithCancel(context.WithoutCancel(ctx))
	defer closeConnections()
	go func() { _ = o.Pass.Clusters.Connections.Start(connections) }()
	if err := mgr.Add(o.Pass.Actions.Operations); err != nil {
		return errors.Wrap(err, "cannot run operations")
	}
	if err := setupControllers(ctx, mgr, o); err != nil {
		return err
	}
	workers := o.Pass.Clusters.Helm.Workers.Limits()
	log.Info("Starting", "version", version, "renderWorkers", workers.Workers, "renderMemoryMiB", workers.Memory>>20)
	return errors.Wrap(mgr.Start(ctx), "cannot run the controller manager")
}

// newLogger returns a logger of JSON lines, and sends the libraries' logs to it.
// Theirs stay at level 0: above it, client-go prints the bodies of Secrets.
func newLogger(debug bool) logr.Logger {
	logger := zap.New()
	ctrl.SetLogger(logger)
	klog.SetLogger(logger)
	if debug {
		logger = zap.New(zap.Level(zapcore.DebugLevel))
	}
	return logger.WithName(name)
}

func newManager(cfg *rest.Config, f *flags, o release.Options) (manager.Manager, error) {
	scheme, err := newScheme()
	if err != nil {
		return nil, err
	}
	leaseName := lease
	if !o.Shard.Empty() {
		leaseName += "-" + revision.Hash(o.Shard.String())[:10]
	}
	mgr, err := ctrl.NewManager(ratelimiter.LimitRESTConfig(cfg, f.maxReconcileRate), ctrl.Options{
		Scheme: scheme,
		Cache:  cache.Options{SyncPeriod: &f.sync, DefaultTransform: release.Trim},
		Client: client.Options{Cache: &client.CacheOptions{DisableFor: []client.Object{&corev1.Secret{}, &corev1.ConfigMap{}}}},

		LeaderElection: f.leaderElection, LeaderElectionID: leaseName, LeaderElectionNamespace: f.leaseNamespace,
		LeaderElectionReleaseOnCancel: true,
		LeaseDuration:                 new(60 * time.Second), RenewDeadline: new(50 * time.Second),

		// The default keeps three tables of 4,096 events each to merge repeats, and
		// ours are told once.
		EventBroadcaster: record.NewBroadcaster(record.WithCorrelatorOptions(record.CorrelatorOptions{LRUCacheSize: 256})),

		Metrics:                metricsserver.Options{BindAddress: f.metricsAddress},
		HealthProbeBindAddress: f.probeAddress, PprofBindAddress: f.pprof,
		WebhookServer: webhook.NewServer(webhook.Options{Port: f.webhookPort}),
	})
	if err != nil {
		return nil, err
	}
	if err := mgr.AddHealthzCheck("ping", healthz.Ping); err != nil {
		return nil, err
	}
	return mgr, mgr.AddReadyzCheck("ping", healthz.Ping)
}
