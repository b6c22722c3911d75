package helm

import (
	"context"
	"fmt"
	"net/http"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/providerhelm/provider-helm/internal/clients/helm/plan"
	"github.com/providerhelm/provider-helm/internal/kube/manifest"
	"github.com/providerhelm/provider-helm/internal/redact"
	"github.com/providerhelm/provider-helm/test/charthost"
	"github.com/providerhelm/provider-helm/test/harness"
)

// These cases of TestClient are about what may be deleted.

// plant makes a ConfigMap as someone else, with these annotations.
func (f fixture) plant(name, annotations string) {
	f.target.Apply(f.t, configMapDoc(fmt.Sprintf("%s, namespace: %s, labels: {app.kubernetes.io/managed-by: Helm}, annotations: {%s}", name, f.release.Namespace, annotations), "planted"))
}

// marks returns the annotations of a release in the fixture's namespace.
func (f fixture) marks(release string) string {
	return "meta.helm.sh/release-name: " + release + ", meta.helm.sh/release-namespace: " + f.release.Namespace
}

func hooksDeleteOnlyHooks(f fixture) {
	const hook = "helm.sh/hook: 'pre-install,pre-upgrade'"
	f.succeed(f.to("a"))
	for name, annotations := range map[string]string{"unmarked": "", "of-another": f.marks("other"), "hook-of-another": f.marks("other") + ", " + hook} {
		f.plant(name, annotations)
		f.failWith("is no hook of this release", f.of(configMapDoc(name+", annotations: {"+hook+"}", "chart")))
		f.holds(f.ref("v1", "ConfigMap", name), "data.key", "planted")
	}

	left := f.ref("v1", "ConfigMap", "left")
	f.plant("left", hook)
	before := f.target.Get(f.t, left).GetUID()
	f.succeed(f.of(configMapDoc("left, annotations: {"+hook+"}", "chart")))
	if f.target.Get(f.t, left).GetUID() == before {
		f.t.Error("a hook that an earlier run left was not made anew")
	}
}

// No garbage collector runs, so the finalizer of kubectl delete --cascade=orphan stays until a second deletion drops it.
func sparesWhatIsBeingOrphaned(f fixture) {
	orphan := metav1.DeletePropagationOrphan
	spares := func(name string, action func(context.Context, Options) error) {
		err := f.target.Clientset.CoreV1().ConfigMaps(f.release.Namespace).Delete(f.t.Context(), name, metav1.DeleteOptions{PropagationPolicy: &orphan})
		harness.Must(f.t, err)
		f.succeed(action)
		f.holds(f.ref("v1", "ConfigMap", name), "metadata.finalizers", `["orphan"]`)
	}
	f.succeed(f.to("dropped uninstalled"))
	spares("dropped", f.to("uninstalled"))
	spares("uninstalled", f.away)
}

func rerunsAListOfHooks(f fixture) {
	for _, value := range []string{"1", "2"} {
		f.succeed(f.of("{apiVersion: v1, kind: List, metadata: {name: list, annotations: {helm.sh/hook: 'pre-install,pre-upgrade'}}, items: [" + configMapDoc("item", value) + "]}"))
		f.holds(f.ref("v1", "ConfigMap", "item"), "data.key", value)
	}
}

func keepsACRDThatMoved(f fixture) {
	crd := func(kind, plural string) string { return charthost.CRD("moved.example", kind, plural, "v1") }
	f.succeed(f.of(crd("Mover", "movers"), crd("Goner", "goners")))
	next := chartOf()
	next.Files = map[string]string{"crds/mover.yaml": crd("Mover", "movers")}

	var preview plan.Plan
	f.succeed(func(ctx context.Context, o Options) (err error) {
		preview, err = f.PreviewDeploy(ctx, Preview{Deployment: f.deployment(o, next)})
		return err
	})
	if changes := preview.Objects; len(changes) != 1 || changes[0].Ref().Name != "goners.moved.example" {
		f.t.Errorf("want a plan that removes only the CRD that is gone, got %+v", changes)
	}

	f.succeed(f.to("", f.withChart(next), func(d *Deployment) { d.SkipCRDs = true }))
	f.succeed(f.away)
	deletes := f.proxy.Requests(harness.Matching(http.MethodDelete, "/customresourcedefinitions/"))
	if len(deletes) != 1 || !harness.Matching("", "/goners.")(deletes[0]) {
		f.t.Errorf("want only the CRD that is gone to be deleted, got %v", deletes)
	}
}

func removesLeftovers(f fixture) {
	refs := []manifest.Ref{{APIVersion: "unserved.example/v1", Kind: "Gadget", Name: "a"}, {APIVersion: "v1", Kind: "ConfigMap", Namespace: redact.Mask, Name: "ours"}}
	for _, name := range []string{"ours", "adopted", "kept", "taken", "unmarked", "missing", "", "a/b", redact.Mask} {
		refs = append(refs, manifest.Ref{APIVersion: "v1", Kind: "ConfigMap", Namespace: f.release.Namespace, Name: name})
	}
	uninstall := func(ctx context.Context, o Options) error {
		return f.Uninstall(ctx, Removal{Options: o, Owner: "us", Lost: LostObjects{Listed: refs}})
	}
	f.plant("ours", f.marks("web"))
	f.plant("kept", f.marks("web")+", helm.sh/resource-policy: keep")
	f.plant("taken", f.marks("other"))
	f.plant("unmarked", "")
	f.succeed(uninstall)
	f.expect("", "kept taken unmarked")

	// An install has been tried since the records were lost.
	f.plant("ours", f.marks("web"))
	f.plant("adopted", f.marks("web"))
	f.fail(f.to("a adopted INVALID"))
	fault := f.proxy.Inject(harness.Fault{Match: harness.Matching(http.MethodDelete, "/configmaps/ours")})
	f.failWith("cannot delete", uninstall)
	f.expect("uninstalling", "kept ours taken unmarked")
	fault.Remove()
	f.succeed(uninstall)
	f.expect("", "kept taken unmarked")
}

func remembersEveryFailuresObjects(f fixture) {
	f.succeed(f.to("a"))
	chart := f.withChart(chartOf(configMapDoc("of-{{ .Release.Revision }}", "1"), configMapDoc("INVALID", "1")))
	for range 3 {
		f.fail(f.to("", chart, func(d *Deployment) { d.MaxHistory = 2 }))
	}
	f.expect("deployed failed failed failed", "a of-2 of-3 of-4")
	f.succeed(f.away)
	f.expect("", "")
}
