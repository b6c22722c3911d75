package direct

import (
	"fmt"
	"strings"
	"sync/atomic"
	"testing"

	"github.com/providerhelm/provider-helm/internal/kube/cluster"
	"github.com/providerhelm/provider-helm/test/harness"
)

var namespaces atomic.Int32

// A Namespace is one test's namespace on a cluster. Only Conn, which is for the
// code under test, passes through the proxy.
type Namespace struct {
	*harness.Cluster
	T     *testing.T
	NS    string
	Conn  *cluster.Connection
	Proxy *harness.Proxy
}

// NewNamespace creates a namespace with labels, each given as "key: value".
func NewNamespace(t *testing.T, c *harness.Cluster, labels ...string) *Namespace {
	t.Helper()
	n := &Namespace{Cluster: c, T: t, NS: fmt.Sprintf("test-%d", namespaces.Add(1))}
	c.Apply(t, fmt.Sprintf(`{apiVersion: v1, kind: Namespace, metadata: {name: %s, labels: {%s}}}`, n.NS, strings.Join(labels, ", ")))
	n.Conn, n.Proxy = Connect(t, c)
	return n
}

// Expand fills in $NS, and drops the tabs that indent YAML like the code around it.
func (n *Namespace) Expand(yaml string) string {
	return strings.NewReplacer("$NS", n.NS, "\t", "").Replace(yaml)
}
