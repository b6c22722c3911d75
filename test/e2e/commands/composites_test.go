package commands

import (
	"crypto/sha256"
	"fmt"
	"maps"
	"slices"
	"strings"
	"testing"

	"github.com/pkg/errors"

	"github.com/providerhelm/provider-helm/test/harness"
)

// messageChart has one object, which is named after the Helm release.
const messageChart = `{apiVersion: v1, kind: ConfigMap, metadata: {name: "{{ .Release.Name }}"}, data: {message: "{{ .Values.message }}", version: "{{ .Chart.Version }}"}}`

// A composite stands in for one of Crossplane's. It is a real object, so that the garbage collector leaves what it owns.
type composite struct {
	c         *harness.Case
	name, uid string
	// root is the outermost composite.
	root string
}

func newComposite(c *harness.Case, name, metadata string) composite {
	c.T.Helper()
	c.Control.Apply(c.T, crd("composites.example.org", "Fleet"))
	x := composite{c: c, name: name, root: name}
	harness.Eventually(c.T, func() error {
		o := decode(c.T, x.header(metadata)+"}")
		err := c.Control.Client.Create(c.T.Context(), &o.Unstructured)
		x.uid = string(o.GetUID())
		return errors.Wrap(err, "cannot create the composite")
	})
	return x
}

func (x composite) header(metadata string) string {
	return fmt.Sprintf("{apiVersion: composites.example.org/v1, kind: Fleet, metadata: {name: %s, namespace: %s, %s}", x.name, x.c.Namespace, metadata)
}

// marks returns the metadata that Crossplane gives a composed resource.
func (x composite) marks(part, uid, annotations string) string {
	return fmt.Sprintf(`labels: {crossplane.io/composite: %s}, annotations: {crossplane.io/composition-resource-name: %s, %s},
		ownerReferences: [{apiVersion: composites.example.org/v1, kind: Fleet, name: %s, uid: "%s", controller: true, blockOwnerDeletion: true}]`, x.root, part, annotations, x.name, uid)
}

// release returns a composed Release. Its name ends in a hash of the composite's UID, and its Helm release is named as the part.
func (x composite) release(part, spec, uid string) string {
	name := fmt.Sprintf("%s-%.6x", x.name, sha256.Sum256([]byte(uid+part)))
	return x.c.Expand(strings.ReplaceAll(fmt.Sprintf("{apiVersion: helm.m.crossplane.io/v1beta1, kind: Release, metadata: {name: %s, generateName: %s-, namespace: ${NS}, %s}, spec: %s}\n",
		name, x.name, x.marks(part, uid, "crossplane.io/external-name: "+part), spec), "\t", " "))
}

// render returns what crossplane render prints for Releases with these specs, by their names in the Composition.
// It does not know the composite's UID, and so makes up other names than the stored ones.
func (x composite) render(specs map[string]string) string {
	var refs, releases []string
	for _, part := range slices.Sorted(maps.Keys(specs)) {
		release := x.release(part, specs[part], "made-up")
		releases = append(releases, "---\n"+release)
		refs = append(refs, "{apiVersion: helm.m.crossplane.io/v1beta1, kind: Release, name: "+decode(x.c.T, release).GetName()+"}")
	}
	return "---\n" + x.header("") + ", spec: {crossplane: {resourceRefs: [" + strings.Join(refs, ", ") + "]}}, " +
		`status: {conditions: [{type: Ready, status: "False", reason: Creating, lastTransitionTime: "2024-01-01T00:00:00Z"}]}}` + "\n" + strings.Join(releases, "")
}

// compose applies one Release as Crossplane would.
func (x composite) compose(part, spec string) *harness.Release {
	return applyRelease(x.c, x.release(part, spec, x.uid))
}

func applyRelease(c *harness.Case, manifest string) *harness.Release {
	c.T.Helper()
	o := decode(c.T, manifest)
	c.Control.ApplyObjects(c.T, &o.Unstructured)
	return c.Track(&o.Unstructured)
}

// specOf returns that of a namespaced Release.
func specOf(config string, fields ...string) string {
	return fmt.Sprintf(`{providerConfigRef: {kind: ProviderConfig, name: "%s"}, forProvider: {%s}}`, config, strings.ReplaceAll(strings.Join(fields, ", "), "\n", ""))
}

func TestADiffShowsWhatACompositeNoLongerComposes(t *testing.T) {
	t.Parallel()
	c := harness.New(t, harness.Proxied)
	spec := specOf("${NS}", serve(t, chartOf("1.0.0", messageChart)))
	x := newComposite(c, "agent", "")
	staging, production := x.compose("staging", spec), x.compose("production", spec)
	// A composite of the same name in another namespace is another one.
	bystander := newComposite(c.InNamespace("other"), "agent", "").compose("staging", specOf("none", "chart: {url: 'http://127.0.0.1/none.tgz'}"))
	staging.Wait(harness.Ready)
	production.Wait(harness.Ready)
	both := x.render(map[string]string{"staging": spec, "production": spec})
	runDiff(c, both).Expect(t, 0, "2 Releases would not change")

	one := x.render(map[string]string{"staging": spec})
	runDiff(c, one).Expect(t, 2, production.Name+": Uninstall", "Fleet "+c.Namespace+"/agent no longer composes", "Remove ConfigMap "+c.Namespace+"/production", "1 Release would not change")
	unplaced := strings.ReplaceAll(x.render(nil), "namespace: "+c.Namespace+", ", "")
	runDiff(c, unplaced, "-n", c.Namespace).Expect(t, 2, production.Name+": Uninstall", staging.Name+": Uninstall").Hides(t, bystander.Name)

	written := x.header("") + ", spec: {clusters: [staging]}}"
	runDiff(c, written).Expect(t, 2, staging.Name+": Unknown", "add what crossplane render prints for Fleet agent").Hides(t, "Uninstall")
	runDiff(c, one, "--base", write(t, "before.yaml", both)).Expect(t, 2, production.Name+": Uninstall", "1 Release would not change")
	harness.Command{Kubeconfig: c.Control.Kubeconfig()}.Run(t, "diff", "-f", t.TempDir(), "--base", write(t, "fleet.yaml", written)).
		Expect(t, 2, production.Name+": Uninstall", staging.Name+": Uninstall")

	renamed := strings.Replace(x.release("production", spec, x.uid), "resource-name: production", "resource-name: live", 1)
	runDiff(c, one+"---\n"+renamed).Expect(t, 2, production.Name+": Uninstall", "deletes it and then creates it anew")
}

func TestADiffFollowsNestedComposites(t *testing.T) {
	t.Parallel()
	c := harness.New(t)
	spec := specOf("${NS}", serve(t, chartOf("1.0.0", messageChart)))
	outer := newComposite(c, "platform", "")
	inner := newComposite(c, "addons", strings.ReplaceAll(outer.marks("addons", outer.uid, ""), "\t", " "))
	inner.root = outer.name
	r := inner.compose("agent", spec)
	r.Wait(harness.Ready)

	runDiff(c, outer.render(nil)).Expect(t, 2, r.Name+": Uninstall", "no longer composes Fleet "+c.Namespace+"/addons")
	composed := outer.render(nil) + "---\n" + inner.header(strings.ReplaceAll(outer.marks("addons", "made-up", ""), "\t", " ")) + ", spec: {size: 2}}\n"
	runDiff(c, composed).Expect(t, 2, r.Name+": Unknown", "prints for Fleet addons")
	runDiff(c, composed+inner.render(map[string]string{"agent": spec})).Expect(t, 0, "1 Release would not change")
}

func TestADiffOfANewCompositeWithItsOwnConfigIsAnUncheckedInstall(t *testing.T) {
	t.Parallel()
	c := harness.New(t, harness.Proxied)
	const password = "correct-horse-battery"
	chart := chartOf("1.0.0", messageChart, `{apiVersion: v1, kind: ConfigMap, metadata: {name: seed, annotations: {helm.sh/hook: post-install}}, data: {url: "{{ b64enc .Values.message }}"}}`)
	chart.Files["crds/widget.yaml"] = crd("example.org", "Widget")
	x := composite{c: c, name: "blog", root: "blog"}
	others := "---\n" + configOf(c, "blog", "${NS}", "") + "---\n" + secretOf(c, "login", map[string]string{"value": password})
	input := func(fields ...string) string {
		return x.render(map[string]string{"web": specOf("blog", fields...)}) + others
	}

	runDiff(c, input(serve(t, chart), "set: [{name: message, valueFrom: {secretKeyRef: {name: login}}}]")).
		Expect(t, 2, "Install app 1.0.0", "not checked against its cluster", "Add ConfigMap web", "Not checked by the server", "+  message: '[redacted]'",
			"Add CustomResourceDefinition", "Run the post-install hook ConfigMap seed").Hides(t, formsOf(password)...)
	runDiff(c, input(serve(t, chart), "installed: false")).Expect(t, 0)
	runDiff(c, input(serve(t, chartOf("1.0.0", `{{ fail "needs an operator" }}`)))).Expect(t, 2, "does not render without its cluster", "needs an operator")
	runDiff(c, input(strings.Replace(serve(t, chart), "1.0.0", "9.9.9", 1))).Expect(t, 1, "9.9.9")
	runDiff(c, x.render(map[string]string{"web": specOf("blog", serve(t, chart))})).Expect(t, 1, "ProviderConfig blog does not exist")
	equal(t, "requests to the target", 0, len(c.Proxy.Requests()))
}
