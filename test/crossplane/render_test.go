//go:build crossplane

package crossplane

import (
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"

	"github.com/pkg/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"sigs.k8s.io/yaml"

	"github.com/providerhelm/provider-helm/cluster/local"
	"github.com/providerhelm/provider-helm/test/charthost"
	"github.com/providerhelm/provider-helm/test/harness"
)

// testRender pipes the real `crossplane render` into `provider diff`, and then lets Crossplane make each edit.
func (w *world) testRender(t *testing.T) {
	const namespace = "render"
	w.control.Apply(t, "{apiVersion: v1, kind: Namespace, metadata: {name: "+namespace+"}}")
	w.nameClusters(t, namespace)
	function := w.runFunction(t, "function-go-templating", "--insecure")
	host := charthost.New(t, charthost.Options{})
	diff := func(dir string, composite *unstructured.Unstructured) harness.Output {
		t.Helper()
		return harness.Command{Kubeconfig: w.control.Kubeconfig(), Stdin: w.render(t, function, dir, composite)}.Run(t, "diff", "-f", "-")
	}
	helmRecords := func() string {
		var all string
		for _, c := range []*harness.Cluster{w.staging, w.production} {
			for _, s := range c.List(t, harness.Ref{APIVersion: "v1", Kind: "Secret", Namespace: namespace}) {
				all += string(s.GetUID())
			}
		}
		return all
	}

	t.Log("A new composite that composes its own ProviderConfig is an install.")
	app := example(t, "compositions/namespaced/app.yaml", exampleChart, host.Add(podinfo("1.0.0")), "namespace: default", "namespace: "+namespace, "staging", "old")[0]
	diff("compositions/namespaced", app).Expect(t, 2, "Deployment")

	fleet := example(t, "compositions/fleet/fleet.yaml", exampleChart, host.Add(podinfo("1.0.0")), "namespace: default", "namespace: "+namespace, "staging", "old", "production", "new")[0]
	for _, step := range []struct {
		reason, spec string
		changes      bool
	}{
		{"A new composite installs.", `{}`, true},
		{"The same composite again changes nothing.", `{}`, false},
		{"An environment that no cluster has changes nothing.", `{environments: [test, other]}`, false},
		{"Another environment installs.", `{environments: [test, prod]}`, true},
		{"A new chart upgrades.", `{chartURL: "` + host.Add(podinfo("1.1.0")) + `"}`, true},
		{"Removing a cluster uninstalls.", `{clusters: [{name: old, environment: test}]}`, true},
	} {
		t.Log(step.reason)
		setSpec(t, fleet, step.spec)
		before := helmRecords()
		code := 0
		if step.changes {
			code = 2
		}
		diff("compositions/fleet", fleet).Expect(t, code)

		w.control.ApplyObjects(t, fleet.DeepCopy())
		harness.Eventually(t, func() error {
			o := w.control.Get(t, harness.RefTo(fleet))
			ready := o.Condition("Ready")
			if ready.Status != metav1.ConditionTrue || ready.ObservedGeneration != o.GetGeneration() {
				return errors.Errorf("the fleet is not Ready:\n%s", o)
			}
			if changed := helmRecords() != before; changed != step.changes {
				return errors.Errorf("diff exited with %d, but Helm's records changed: %t", code, changed)
			}
			return nil
		})
	}
}

// render returns what the Crossplane CLI prints for a composite and the Composition in a folder of examples/.
func (w *world) render(t *testing.T, function, dir string, composite *unstructured.Unstructured) string {
	t.Helper()
	home := t.TempDir()
	manifest, err := yaml.Marshal(composite.Object)
	harness.Must(t, err)
	file := filepath.Join(home, "composite.yaml")
	harness.Must(t, os.WriteFile(file, manifest, 0o600))

	cmd := exec.CommandContext(t.Context(), local.Path(".cache", "bin", "crossplane-cli"), "render",
		file, local.Path("examples", dir, "composition.yaml"), local.Path("examples", "compositions", "function.yaml"),
		"--xrd="+local.Path("examples", dir, "definition.yaml"),
		"--crossplane-binary="+local.Path(".cache", "bin", "crossplane"),
		"--function-annotations=render.crossplane.io/runtime=Development",
		"--function-annotations=render.crossplane.io/runtime-development-target="+function)
	var stderr strings.Builder
	cmd.Env, cmd.Stderr = append([]string{"HOME=" + home}, w.env...), &stderr
	out, err := cmd.Output()
	harness.Must(t, errors.Wrapf(err, "cannot render: %s", stderr.String()))
	return string(out)
}
