package commands

import (
	"fmt"
	"strings"
	"testing"

	"golang.org/x/sync/errgroup"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"

	"github.com/providerhelm/provider-helm/cluster/local"
	"github.com/providerhelm/provider-helm/test/harness"
)

// deployedRelease has the status of a chart with 30 objects, at its tenth revision.
func deployedRelease(b *testing.B) *unstructured.Unstructured {
	b.Helper()
	var objects, history []string
	for i := range 30 {
		objects = append(objects, fmt.Sprintf(`{apiVersion: apps/v1, kind: Deployment, namespace: default, name: component-%d}`, i))
	}
	for i := range 10 {
		history = append(history, fmt.Sprintf(`{revision: %d, state: superseded, version: 1.0.0, reason: "values changed: image.tag", time: "2026-01-01T00:00:00Z"}`, 10-i))
	}
	all, err := local.Decode(fmt.Appendf(nil, `
apiVersion: helm.m.crossplane.io/v1beta1
kind: Release
metadata: {namespace: default}
spec: {forProvider: {chart: {repository: "https://charts.example.org", name: web, version: 1.0.0}}}
status:
  conditions:
  - {type: Ready, status: "True", reason: Available, observedGeneration: 1, lastTransitionTime: "2026-01-01T00:00:00Z"}
  - {type: Synced, status: "True", reason: ReconcileSuccess, observedGeneration: 1, lastTransitionTime: "2026-01-01T00:00:00Z"}
  atProvider:
    deployed: {revision: 10, version: 1.0.0, at: "2026-01-01T00:00:00Z"}
    objects: [%s]
    history: [%s]
`, strings.Join(objects, ", "), strings.Join(history, ", ")))
	harness.Must(b, err)
	return all[0]
}

func BenchmarkStatusOf10000Releases(b *testing.B) {
	const releases = 10_000
	control := harness.NewCluster(b, local.Options{CRDs: []string{harness.CRDs()}})
	model := deployedRelease(b)
	var g errgroup.Group
	g.SetLimit(16)
	for i := range releases {
		g.Go(func() error {
			r := model.DeepCopy()
			r.SetName(fmt.Sprint("web-", i))
			if err := control.Client.Create(b.Context(), r); err != nil {
				return err
			}
			r.Object["status"] = model.DeepCopy().Object["status"]
			return control.Client.Status().Update(b.Context(), r)
		})
	}
	harness.Must(b, g.Wait())
	harness.ProviderBinary(b)

	for b.Loop() {
		out := harness.Command{Kubeconfig: control.Kubeconfig()}.Run(b, "status", "-A").Expect(b, 0)
		if got := strings.Count(out.Stdout, "Available"); got != releases {
			b.Fatalf("want %d Releases, got %d", releases, got)
		}
	}
}
