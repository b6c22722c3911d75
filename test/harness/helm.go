package harness

import (
	"bytes"
	"context"
	"os"
	"os/exec"
	"slices"
	"strconv"
	"testing"

	"github.com/pkg/errors"
	"helm.sh/helm/v3/pkg/release"
	"helm.sh/helm/v3/pkg/storage"
	"helm.sh/helm/v3/pkg/storage/driver"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/providerhelm/provider-helm/cluster/local"
)

// A CLI is a major version of the helm program.
type CLI string

// The Helm CLIs that `make tools` fetches.
const (
	Helm3 CLI = "helm3"
	Helm4 CLI = "helm4"
)

// HelmStorage returns Helm's own storage for a namespace, with which a test can
// plant any history.
func (c *Cluster) HelmStorage(namespace string) *storage.Storage {
	return storage.Init(driver.NewSecrets(c.Clientset.CoreV1().Secrets(namespace)))
}

// HelmHistory returns a release's revisions, oldest first.
func (c *Cluster) HelmHistory(t testing.TB, namespace, name string) []*release.Release {
	t.Helper()
	history, err := c.HelmStorage(namespace).History(name)
	if errors.Is(err, driver.ErrReleaseNotFound) {
		return nil
	}
	Must(t, err)
	slices.SortFunc(history, func(a, b *release.Release) int { return a.Version - b.Version })
	return history
}

// HelmStates returns the state of each revision, oldest first. It decodes
// nothing, so it is cheap for any chart.
func (c *Cluster) HelmStates(t testing.TB, namespace, name string) []string {
	t.Helper()
	l := &metav1.PartialObjectMetadataList{TypeMeta: metav1.TypeMeta{APIVersion: "v1", Kind: "SecretList"}}
	Must(t, c.Client.List(context.Background(), l, client.InNamespace(namespace), client.MatchingLabels{"owner": "helm", "name": name}))
	number := func(m metav1.PartialObjectMetadata) int {
		n, _ := strconv.Atoi(m.Labels["version"]) // A corrupt revision sorts first.
		return n
	}
	slices.SortFunc(l.Items, func(a, b metav1.PartialObjectMetadata) int { return number(a) - number(b) })
	var states []string
	for _, m := range l.Items {
		states = append(states, m.Labels["status"])
	}
	return states
}

// Helm runs a Helm CLI in the case's namespace on the target, and returns its
// standard output.
func (c *Case) Helm(cli CLI, args ...string) string {
	c.T.Helper()
	var stderr bytes.Buffer
	cmd := c.HelmCommand(cli, args...)
	cmd.Stderr = &stderr
	out, err := cmd.Output()
	Must(c.T, errors.Wrapf(err, "%s %q: %s", cli, args, &stderr))
	return string(out)
}

// HelmCommand prepares what Helm runs, for a command that may fail or runs in
// the background. It is killed when the test ends.
func (c *Case) HelmCommand(cli CLI, args ...string) *exec.Cmd {
	c.T.Helper()
	bin, err := local.Binary(string(cli))
	Must(c.T, err)
	home, err := os.MkdirTemp(ControlPlane(c.T).Dir, "helm-")
	Must(c.T, err)
	cmd := exec.CommandContext(c.T.Context(), bin, args...)
	cmd.Env = []string{"HOME=" + home, "KUBECONFIG=" + c.Target.KubeconfigPath, "HELM_NAMESPACE=" + c.Namespace}
	return cmd
}
