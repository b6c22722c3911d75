package local

import (
	"context"
	"crypto/rand"
	"fmt"
	"os"
	"path/filepath"

	"github.com/pkg/errors"
	"k8s.io/client-go/rest"
	"k8s.io/client-go/tools/clientcmd"
	clientcmdapi "k8s.io/client-go/tools/clientcmd/api"
)

// Options say what a new cluster has beyond its API server.
type Options struct {
	// CRDs are files, or folders of files, to install.
	CRDs []string

	// Controllers runs the garbage collector, namespace deletion and
	// ClusterRole aggregation. See HasControllers.
	Controllers bool

	// APIServerArgs are added to the API server's flags.
	APIServerArgs []string
}

// A Cluster is one API server, with RBAC on, and its own part of etcd.
type Cluster struct {
	// KubeconfigPath names a file that holds Kubeconfig().
	KubeconfigPath string

	cp *ControlPlane
	// prefix starts its keys in etcd.
	prefix     string
	config     *rest.Config
	kubeconfig []byte
	processes  []*Process
}

// HasControllers reports whether Options.Controllers can work. setup-envtest
// does not ship kube-controller-manager.
func HasControllers() bool {
	_, err := Binary("kube-controller-manager")
	return err == nil
}

// NewCluster starts an empty cluster and waits until it is ready. It may be
// called concurrently. The cluster stops with the control plane at the latest.
func (cp *ControlPlane) NewCluster(ctx context.Context, o Options) (*Cluster, error) {
	c := &Cluster{cp: cp}
	err := c.startAPIServer(ctx, o.APIServerArgs)
	if err == nil {
		err = InstallCRDs(ctx, c.config, o.CRDs...)
	}
	// The garbage collector looks for new kinds only every 30 s, so it starts
	// after the CRDs are there.
	if err == nil && o.Controllers {
		err = c.StartControllers()
	}
	if err != nil {
		c.Stop()
		return nil, err
	}
	return c, nil
}

// Config returns a copy of the administrator's connection, with client-side
// rate limiting off.
func (c *Cluster) Config() *rest.Config { return rest.CopyConfig(c.config) }

// Kubeconfig returns the administrator's self-contained kubeconfig.
func (c *Cluster) Kubeconfig() []byte { return c.kubeconfig }

// Stop stops this cluster alone.
func (c *Cluster) Stop() {
	for _, p := range c.processes {
		p.Kill()
	}
}

func (c *Cluster) startAPIServer(ctx context.Context, extra []string) error {
	bin, err := Binary("kube-apiserver")
	if err != nil {
		return err
	}
	ports, err := c.cp.Ports(1)
	if err != nil {
		return err
	}
	dir, err := os.MkdirTemp(c.cp.Dir, "cluster-")
	if err != nil {
		return errors.Wrap(err, "cannot create the cluster's folder")
	}
	c.config = &rest.Config{
		Host:            fmt.Sprintf("https://127.0.0.1:%d", ports[0]),
		BearerToken:     rand.Text(),
		TLSClientConfig: rest.TLSClientConfig{CAData: c.cp.ca},
		QPS:             -1,
		WarningHandler:  rest.NoWarnings{},
	}
	if c.kubeconfig, err = Kubeconfig(c.config); err != nil {
		return err
	}
	c.prefix = "/" + filepath.Base(dir)
	c.KubeconfigPath = filepath.Join(dir, "kubeconfig")
	if err := os.WriteFile(c.KubeconfigPath, c.kubeconfig, 0o600); err != nil {
		return errors.Wrap(err, "cannot write the kubeconfig")
	}
	tokens := filepath.Join(dir, "tokens.csv")
	if err := os.WriteFile(tokens, []byte(c.config.BearerToken+",admin,admin,system:masters\n"), 0o600); err != nil {
		return errors.Wrap(err, "cannot write the token file")
	}

	crt, key := filepath.Join(c.cp.CertDir, "tls.crt"), filepath.Join(c.cp.CertDir, "tls.key")
	p, err := c.cp.Run(Command{Path: bin, Env: c.cp.serverEnv, Args: append([]string{
		"--etcd-servers=" + c.cp.etcdURL,
		"--etcd-prefix=" + c.prefix,
		"--bind-address=127.0.0.1",
		"--advertise-address=127.0.0.1",
		"--endpoint-reconciler-type=none",
		fmt.Sprintf("--secure-port=%d", ports[0]),
		"--tls-cert-file=" + crt,
		"--tls-private-key-file=" + key,
		"--token-auth-file=" + tokens,
		"--authorization-mode=RBAC",
		"--service-account-issuer=" + c.config.Host,
		"--service-account-key-file=" + key,
		"--service-account-signing-key-file=" + key,
		"--service-cluster-ip-range=10.96.0.0/16",
		"--allow-privileged",
		// Charts register webhooks and APIServices. Routing to their endpoints,
		// of which there are none, keeps the server from dialling a service IP.
		"--enable-aggregator-routing",
		// These two wait for controllers that do not run here.
		"--disable-admission-plugins=ServiceAccount,StorageObjectInUseProtection",
		"--enable-priority-and-fairness=false",
		"--profiling=false",
	}, extra...)})
	if err != nil {
		return err
	}
	c.processes = append(c.processes, p)

	hc, err := rest.HTTPClientFor(c.config)
	if err != nil {
		return errors.Wrap(err, "cannot build an HTTP client")
	}
	for _, path := range []string{"/readyz", "/api/v1/namespaces/default"} {
		if err := p.WaitReady(ctx, hc, c.config.Host+path); err != nil {
			return errors.Wrap(err, "cannot start kube-apiserver")
		}
	}
	return nil
}

// StartControllers does what Options.Controllers does, for callers that first
// have more kinds to create.
func (c *Cluster) StartControllers() error {
	bin, err := Binary("kube-controller-manager")
	if err != nil {
		return err
	}
	p, err := c.cp.Run(Command{Path: bin, Args: []string{
		"--kubeconfig=" + c.KubeconfigPath,
		"--controllers=garbagecollector,namespace,clusterrole-aggregation",
		"--leader-elect=false",
		"--secure-port=0",
		"--kube-api-qps=1000",
		"--kube-api-burst=2000",
	}})
	if err != nil {
		return err
	}
	c.processes = append(c.processes, p)
	return nil
}

// Kubeconfig writes a connection's address, CA and bearer token as a kubeconfig.
func Kubeconfig(cfg *rest.Config) ([]byte, error) {
	const name = "local"
	b, err := clientcmd.Write(clientcmdapi.Config{
		Clusters:       map[string]*clientcmdapi.Cluster{name: {Server: cfg.Host, CertificateAuthorityData: cfg.CAData}},
		AuthInfos:      map[string]*clientcmdapi.AuthInfo{name: {Token: cfg.BearerToken}},
		Contexts:       map[string]*clientcmdapi.Context{name: {Cluster: name, AuthInfo: name}},
		CurrentContext: name,
	})
	return b, errors.Wrap(err, "cannot encode the kubeconfig")
}
