// Package direct supports tests that call a package of the provider directly,
// on a real API server and with no provider running.
package direct

import (
	"sync"
	"testing"

	"github.com/providerhelm/provider-helm/apis/common"
	"github.com/providerhelm/provider-helm/cluster/local"
	"github.com/providerhelm/provider-helm/internal/chart/source"
	"github.com/providerhelm/provider-helm/internal/clients/helm/worker"
	"github.com/providerhelm/provider-helm/internal/kube/cluster"
	"github.com/providerhelm/provider-helm/test/harness"
)

var (
	startShared sync.Once
	shared      *harness.Cluster
)

// Shared returns the cluster that a package's tests share. The first call
// starts it, with its options.
func Shared(t testing.TB, o local.Options) *harness.Cluster {
	t.Helper()
	startShared.Do(func() {
		var err error
		shared, err = harness.StartCluster(o)
		harness.Must(t, err)
	})
	if shared == nil {
		t.Fatal("the shared cluster did not start")
	}
	return shared
}

// Connect returns a connection to c and the proxy that it passes through. Both
// end with the test.
func Connect(t testing.TB, c *harness.Cluster) (*cluster.Connection, *harness.Proxy) {
	t.Helper()
	proxy, err := harness.NewProxy(c.Config())
	harness.Must(t, err)
	t.Cleanup(proxy.Close)
	spec := common.ProviderConfigSpec{Credentials: common.ProviderCredentials{Source: "InjectedIdentity"}}
	conn, err := cluster.NewPool(proxy.Config(), cluster.Policy{}).Connect(t.Context(), spec, "", "", nil)
	harness.Must(t, err)
	t.Cleanup(conn.Release)
	return conn, proxy
}

// Workers render for the tests of one package.
var Workers = worker.NewPool(worker.Limits{}.Fit(0))

// Archive returns a packaged chart as a download would give it.
func Archive(t testing.TB, data []byte) *source.Archive {
	t.Helper()
	info, err := Workers.Inspect(t.Context(), data, source.DefaultMaxUnpackedBytes)
	harness.Must(t, err)
	return &source.Archive{Data: data, Info: info}
}
