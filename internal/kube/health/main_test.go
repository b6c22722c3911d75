package health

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
	return &fixture{direct.NewNamespace(t, shared)}
}
