package harness

import (
	"os/exec"
	"path/filepath"
	"testing"

	"github.com/pkg/errors"

	"github.com/providerhelm/provider-helm/cluster/local"
)

// Shell runs commands as a user of the cluster would type them in dir, with kubectl and provider on
// the path, and fails the test at the first that fails.
func (c *Cluster) Shell(t testing.TB, dir, script string) {
	t.Helper()
	kubectl, err := local.Binary("kubectl")
	Must(t, err)
	closed, err := ControlPlane(t).Ports(1)
	Must(t, err)
	cmd := exec.CommandContext(t.Context(), "bash", "-e", "-o", "pipefail", "-c", script)
	cmd.Dir = dir
	path := filepath.Dir(ProviderBinary(t)) + ":" + filepath.Dir(kubectl) + ":/usr/bin:/bin"
	cmd.Env = append(Offline(closed[0]), "PATH="+path, "HOME="+dir, "KUBECONFIG="+c.KubeconfigPath)
	out, err := cmd.CombinedOutput()
	Must(t, errors.Wrapf(err, "%s\n%s", script, out))
}
