package hooks

import (
	"fmt"
	"strings"
	"sync/atomic"
	"testing"

	"github.com/providerhelm/provider-helm/cluster/local"
	"github.com/providerhelm/provider-helm/internal/kube/cluster"
	"github.com/providerhelm/provider-helm/test/direct"
	"github.com/providerhelm/provider-helm/test/harness"
)

func TestMain(m *testing.M) { harness.Main(m) }

var namespaces atomic.Int32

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
	shared := direct.Shared(t, local.Options{})
	return setUpOn(t, shared)
}

func setUpOn(t *testing.T, c *harness.Cluster) *fixture {
	t.Helper()
	f := &fixture{Cluster: c, t: t, ns: fmt.Sprintf("test-%d", namespaces.Add(1))}
	f.Apply(t, f.expand(`{apiVersion: v1, kind: Namespace, metadata: {name: $NS, labels: {pod-security.kubernetes.io/enforce: restricted}}}`))
	f.conn, f.proxy = direct.Connect(t, f.Cluster)
	return f
}

// expand fills in $NS, and drops the tabs that indent YAML like the code around it.
func (f *fixture) expand(yaml string) string {
	return strings.NewReplacer("$NS", f.ns, "\t", "").Replace(yaml)
}
