package hooks

import (
	"context"
	"fmt"
	"strings"
	"sync"
	"sync/atomic"
	"testing"

	"k8s.io/client-go/kubernetes"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/providerhelm/provider-helm/apis/common"
	"github.com/providerhelm/provider-helm/cluster/local"
	"github.com/providerhelm/provider-helm/internal/clients/cluster"
	"github.com/providerhelm/provider-helm/test/harness"
)

func TestMain(m *testing.M) { harness.Main(m) }

var (
	startShared sync.Once
	shared      *harness.Cluster
	namespaces  atomic.Int32
)

// A fixture is one test's namespace on the shared cluster. Only conn, which is
// for the code under test, passes through the proxy.
type fixture struct {
	*harness.Cluster
	t     *testing.T
	ns    string
	conn  *cluster.Connection
	proxy *harness.Proxy
}

func setUp(t *testing.T) *fixture {
	t.Helper()
	t.Parallel()
	startShared.Do(func() {
		c, err := harness.ControlPlane(t).NewCluster(context.Background(), local.Options{})
		harness.Must(t, err)
		kube, err := client.New(c.Config(), client.Options{})
		harness.Must(t, err)
		shared = &harness.Cluster{Cluster: c, Client: kube, Clientset: kubernetes.NewForConfigOrDie(c.Config())}
	})
	if shared == nil {
		t.Fatal("the shared cluster did not start")
	}
	return setUpOn(t, shared)
}

func setUpOn(t *testing.T, c *harness.Cluster) *fixture {
	t.Helper()
	f := &fixture{Cluster: c, t: t, ns: fmt.Sprintf("test-%d", namespaces.Add(1))}
	f.Apply(t, f.expand(`{apiVersion: v1, kind: Namespace, metadata: {name: $NS, labels: {pod-security.kubernetes.io/enforce: restricted}}}`))

	var err error
	f.proxy, err = harness.NewProxy(c.Config())
	harness.Must(t, err)
	t.Cleanup(f.proxy.Close)
	spec := common.ProviderConfigSpec{Credentials: common.ProviderCredentials{Source: "InjectedIdentity"}}
	f.conn, err = cluster.NewPool(f.proxy.Config(), cluster.Policy{}).Connect(t.Context(), spec, "", "", nil)
	harness.Must(t, err)
	t.Cleanup(f.conn.Release)
	return f
}

// expand fills in $NS, and drops the tabs that indent YAML like the code around it.
func (f *fixture) expand(yaml string) string {
	return strings.NewReplacer("$NS", f.ns, "\t", "").Replace(yaml)
}
