//go:build crossplane

package crossplane

import (
	"encoding/base64"
	"fmt"
	"os"
	"strings"
	"testing"

	"github.com/pkg/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"

	"github.com/providerhelm/provider-helm/cluster/local"
	"github.com/providerhelm/provider-helm/test/harness"
)

const system = "crossplane-system"

func TestMain(m *testing.M) { harness.Main(m) }

// The steps build on each other, because starting Crossplane is the costly part.
func TestCrossplane(t *testing.T) {
	w := startCrossplane(t)
	for _, step := range []struct {
		name string
		run  func(*testing.T)
	}{
		{"Install", w.testInstall},
		{"Compositions", w.testCompositions},
		{"InCluster", w.testInCluster},
	} {
		if !t.Run(step.name, step.run) {
			return
		}
	}
}

// example reads a file of examples/, with text replaced in pairs of old and new.
func example(t *testing.T, file string, replace ...string) []*unstructured.Unstructured {
	t.Helper()
	b, err := os.ReadFile(local.Path("examples", file))
	harness.Must(t, err)
	objs, err := local.Decode([]byte(strings.NewReplacer(replace...).Replace(string(b))))
	harness.Must(t, err)
	return objs
}

// waitFor waits for a condition of an object on the control plane to have a
// status, and a message that mentions a text.
func (w *world) waitFor(t *testing.T, r harness.Ref, condition string, status metav1.ConditionStatus, mentions string) {
	t.Helper()
	harness.Eventually(t, func() error {
		o := w.control.Get(t, r)
		if c := o.Condition(condition); c.Status != status || !strings.Contains(c.Message, mentions) {
			return errors.Errorf("want %s=%s, mentioning %q, on %s:\n%s", condition, status, mentions, r, o)
		}
		return nil
	})
}

// waitGone waits until objects are gone from a cluster.
func waitGone(t *testing.T, c *harness.Cluster, refs ...harness.Ref) {
	t.Helper()
	harness.Eventually(t, func() error {
		for _, r := range refs {
			if o := c.Get(t, r); o != nil {
				return errors.Errorf("%s is still there:\n%s", r, o)
			}
		}
		return nil
	})
}

// track returns a handle on a Release that deploys to target, once it exists.
func (w *world) track(t *testing.T, target *harness.Cluster, r harness.Ref) *harness.Release {
	t.Helper()
	var o *harness.Object
	harness.Eventually(t, func() error {
		if o = w.control.Get(t, r); o == nil {
			return errors.Errorf("%s does not exist", r)
		}
		return nil
	})
	return (&harness.Case{T: t, Control: w.control, Target: target}).Track(&o.Unstructured)
}

// storeKubeconfig creates the Secret NAME-kubeconfig that the examples expect.
func (w *world) storeKubeconfig(t *testing.T, namespace, name string, c *harness.Cluster) {
	t.Helper()
	w.control.Apply(t, fmt.Sprintf(`{apiVersion: v1, kind: Secret, metadata: {namespace: %s, name: %s-kubeconfig}, data: {kubeconfig: %s}}`,
		namespace, name, base64.StdEncoding.EncodeToString(c.Kubeconfig())))
}
