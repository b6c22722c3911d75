package hooks

import (
	"testing"

	"github.com/providerhelm/provider-helm/cluster/local"
	"github.com/providerhelm/provider-helm/test/direct"
	"github.com/providerhelm/provider-helm/test/harness"
)

func TestMain(m *testing.M) { harness.Main(m) }

type fixture struct{ *direct.Namespace }

func setUp(t *testing.T) *fixture {
	t.Helper()
	t.Parallel()
	shared := direct.Shared(t, local.Options{})
	return setUpOn(t, shared)
}

func setUpOn(t *testing.T, c *harness.Cluster) *fixture {
	t.Helper()
	return &fixture{direct.NewNamespace(t, c, "pod-security.kubernetes.io/enforce: restricted")}
}
