//go:build crossplane

package crossplane

import (
	"fmt"
	"path"
	"strings"
	"testing"
	"time"

	"github.com/pkg/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"sigs.k8s.io/controller-runtime/pkg/client"
	"sigs.k8s.io/yaml"

	"github.com/providerhelm/provider-helm/test/charthost"
	"github.com/providerhelm/provider-helm/test/harness"
)

// exampleRepository is where the examples get podinfo.
const exampleRepository = "https://stefanprodan.github.io/podinfo"

// An exampleCase is a composite or claim of examples/, and patches of its spec.
type exampleCase struct {
	file string
	// start puts it on the cluster "old".
	start string
	// mistake is an edit that cannot be deployed. It names something that is "missing".
	mistake string
	// move corrects the mistake, and chooses the cluster "new". ${CHART} is a chart's URL.
	move string
}

var exampleCases = []exampleCase{
	{"compositions/claim/claim.yaml", `{cluster: old}`, `{chartURL: "${CHART}.missing"}`, `{cluster: new, chartURL: "${CHART}"}`},
	{"compositions/namespaced/app.yaml", `{cluster: old}`, `{chartURL: "${CHART}.missing"}`, `{cluster: new, chartURL: "${CHART}"}`},
	{"compositions/patch-and-transform/claim.yaml", `{cluster: old}`, `{version: 6.14.0-missing}`, `{cluster: new, version: 6.14.0}`},
	{"compositions/budget/claim.yaml", `{cluster: old}`, `{cluster: missing}`, `{cluster: new}`},
	{"features/by-environment/site.yaml", `{cluster: old}`, `{cluster: missing}`, `{cluster: new}`},
	{
		"compositions/fleet/fleet.yaml", `{clusters: [{name: old, environment: test}]}`,
		`{chartURL: "${CHART}.missing"}`, `{clusters: [{name: new, environment: test}], chartURL: "${CHART}"}`,
	},
	{"compositions/waves/rollout.yaml", `{waves: [[old]]}`, `{chartURL: "${CHART}.missing"}`, `{waves: [[new]], chartURL: "${CHART}"}`},
}

// offer applies an example's definition and Composition, with text replaced in the latter.
func (w *world) offer(t *testing.T, dir string, replace ...string) {
	t.Helper()
	xrd := example(t, dir+"/definition.yaml")[0]
	w.control.ApplyObjects(t, xrd)
	w.control.ApplyObjects(t, example(t, dir+"/composition.yaml", replace...)...)
	w.waitFor(t, harness.RefTo(xrd), "Established", metav1.ConditionTrue, "")
	if claims, _, _ := unstructured.NestedString(xrd.Object, "spec", "claimNames", "plural"); claims != "" {
		w.waitFor(t, crd(claims+".example.org"), "Established", metav1.ConditionTrue, "")
	}
}

// offerExamples offers every example, with a host on loopback for the charts that its Composition names.
// It returns the URL of podinfo.
func (w *world) offerExamples(t *testing.T) string {
	t.Helper()
	host := charthost.New(t, charthost.Options{})
	chart := host.Add(podinfo("6.14.0"))
	for _, e := range exampleCases {
		w.offer(t, path.Dir(e.file), exampleRepository, host.URL)
	}
	host.Add(virtualCluster(w.production))
	w.offer(t, "compositions/cluster", "https://charts.loft.sh", host.URL)
	return chart
}

// nameClusters makes staging "old" and production "new", in every way that an example can name a cluster.
func (w *world) nameClusters(t *testing.T, namespace string) {
	t.Helper()
	for name, c := range map[string]*harness.Cluster{"old": w.staging, "new": w.production} {
		w.connect(t, name, c)
		w.storeKubeconfig(t, system, name, c)
		w.storeKubeconfig(t, namespace, name, c)
	}
}

// testExample checks what the manual promises of every example.
func (w *world) testExample(t *testing.T, e exampleCase, chart string) {
	namespace := path.Base(path.Dir(e.file))
	w.control.Apply(t, "{apiVersion: v1, kind: Namespace, metadata: {name: "+namespace+"}}")
	w.nameClusters(t, namespace)
	spec := func(patch string) string { return "spec: " + strings.ReplaceAll(patch, "${CHART}", chart) }
	object := example(t, e.file, exampleChart, chart, "namespace: default", "namespace: "+namespace)[0]
	setSpec(t, object, e.start)
	w.control.ApplyObjects(t, object)
	owner := harness.RefTo(object)
	w.waitFor(t, owner, "Ready", metav1.ConditionTrue, "")
	deployments := harness.Ref{APIVersion: "apps/v1", Kind: "Deployment", Namespace: namespace}
	running := len(w.staging.List(t, deployments))
	if running == 0 {
		t.Fatal("it is Ready, but nothing runs")
	}

	t.Log("It is never Ready for a spec that is not deployed, even if its Releases are paused.")
	composite := w.compositeOf(t, owner)
	w.pauseReleases(t, composite, true)
	// Crossplane stamps what it is composing with the generation of an edit that arrives meanwhile.
	w.pause(t, composite, true)
	before := w.control.Get(t, composite)
	versions := w.control.Watch(t, composite, before.GetResourceVersion())
	w.control.Patch(t, owner, spec(e.mistake))
	harness.Eventually(t, func() error {
		if o := w.control.Get(t, composite); !strings.Contains(o.Field("spec"), "missing") {
			return errors.Errorf("the edit has not reached the composite:\n%s", o)
		}
		return nil
	})
	w.pause(t, composite, false)
	w.waitFor(t, owner, "Deployed", metav1.ConditionFalse, "paused")
	time.Sleep(2 * harness.Poll) // The watch would show it turn Ready.
	w.pauseReleases(t, composite, false)

	t.Log("Its owner sees the cause of a failure.")
	w.waitFor(t, owner, "Deployed", metav1.ConditionFalse, "missing")
	w.waitFor(t, owner, "Ready", metav1.ConditionFalse, "")
	harness.Eventually(t, func() error {
		if row := w.control.Columns(t, owner); !strings.Contains(row["CAUSE"], "missing") {
			return errors.Errorf("kubectl get shows %v", row)
		}
		return nil
	})
	for _, v := range versions() {
		if ready := v.Condition("Ready"); ready.Status == metav1.ConditionTrue && ready.ObservedGeneration > before.GetGeneration() {
			t.Fatalf("it was Ready for the mistake:\n%s", v)
		}
	}

	t.Log("A change of cluster is a move.")
	w.control.Patch(t, owner, spec(e.move))
	harness.Eventually(t, func() error {
		left, arrived := w.staging.List(t, deployments), w.production.List(t, deployments)
		if len(left) != 0 || len(arrived) != running {
			return errors.Errorf("want %d Deployments moved, got %d on the old cluster and %d on the new:\n%s", running, len(left), len(arrived), w.control.Get(t, owner))
		}
		return nil
	})
	w.waitFor(t, owner, "Ready", metav1.ConditionTrue, "")
	w.waitFor(t, owner, "Deployed", metav1.ConditionTrue, "")
	waitGone(t, w.control,
		harness.Ref{APIVersion: harness.ClusterScoped.APIVersion(), Kind: "ProviderConfig", Name: composite.Name + "-old"},
		harness.Ref{APIVersion: harness.Namespaced.APIVersion(), Kind: "ProviderConfig", Namespace: namespace, Name: composite.Name + "-old"})
}

// setSpec replaces the fields of an object's spec that a YAML map has.
func setSpec(t *testing.T, u *unstructured.Unstructured, spec string) {
	t.Helper()
	var fields map[string]any
	harness.Must(t, yaml.Unmarshal([]byte(spec), &fields))
	for field, value := range fields {
		harness.Must(t, unstructured.SetNestedField(u.Object, value, "spec", field))
	}
}

// compositeOf returns a claim's composite, or a composite itself.
func (w *world) compositeOf(t *testing.T, owner harness.Ref) harness.Ref {
	t.Helper()
	o := w.control.Get(t, owner)
	if o.Field("spec.resourceRef") == "" {
		return owner
	}
	return harness.Ref{APIVersion: owner.APIVersion, Kind: o.Field("spec.resourceRef.kind"), Name: o.Field("spec.resourceRef.name")}
}

func (w *world) pauseReleases(t *testing.T, composite harness.Ref, paused bool) {
	t.Helper()
	scope := harness.Namespaced
	if composite.Namespace == "" {
		scope = harness.ClusterScoped
	}
	releases := harness.Ref{APIVersion: scope.APIVersion(), Kind: "Release", Namespace: composite.Namespace}
	for _, r := range w.control.List(t, releases, client.MatchingLabels{"crossplane.io/composite": composite.Name}) {
		w.pause(t, harness.RefTo(&r.Unstructured), paused)
	}
}

func (w *world) pause(t *testing.T, r harness.Ref, paused bool) {
	t.Helper()
	w.control.Patch(t, r, fmt.Sprintf(`metadata: {annotations: {crossplane.io/paused: "%t"}}`, paused))
	if paused {
		w.waitFor(t, r, "Synced", metav1.ConditionFalse, "")
	}
}
