//go:build crossplane

package crossplane

import (
	"fmt"
	"regexp"
	"testing"

	"github.com/pkg/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/providerhelm/provider-helm/test/charthost"
	"github.com/providerhelm/provider-helm/test/harness"
)

// gatedComposition keeps one ConfigMap while its Release's state is deployed, as Compositions for
// upstream do, and another while the Release has a deployed revision.
const gatedComposition = `
apiVersion: apiextensions.crossplane.io/v2
kind: CompositeResourceDefinition
metadata: {name: gates.example.org}
spec:
  scope: Namespaced
  group: example.org
  names: {kind: Gate, plural: gates}
  versions:
  - {name: v1, served: true, referenceable: true, schema: {openAPIV3Schema: {type: object, properties: {spec: {type: object, properties: {url: {type: string}}}}}}}
---
apiVersion: apiextensions.crossplane.io/v1
kind: Composition
metadata: {name: gates.example.org}
spec:
  compositeTypeRef: {apiVersion: example.org/v1, kind: Gate}
  mode: Pipeline
  pipeline:
  - step: render
    functionRef: {name: function-go-templating}
    input:
      apiVersion: gotemplating.fn.crossplane.io/v1beta1
      kind: GoTemplate
      source: Inline
      inline:
        template: |
          {{- $at := dig "resources" "release" "resource" "status" "atProvider" dict .observed }}
          apiVersion: helm.m.crossplane.io/v1beta1
          kind: Release
          metadata:
            name: gate
            annotations: {gotemplating.fn.crossplane.io/composition-resource-name: release}
          spec:
            providerConfigRef: {kind: ProviderConfig, name: gate}
            forProvider: {chart: {url: {{ toJson .observed.composite.resource.spec.url }}}, wait: true}
          {{- range $name, $open := dict "on-state" (eq (dig "state" "" $at) "deployed") "on-deployed" (hasKey $at "deployed") }}
          {{- if $open }}
          ---
          apiVersion: v1
          kind: ConfigMap
          metadata:
            name: {{ $name }}
            annotations: {gotemplating.fn.crossplane.io/composition-resource-name: {{ $name }}}
          {{- end }}
          {{- end }}
          ---
          apiVersion: meta.gotemplating.fn.crossplane.io/v1alpha1
          kind: ClaimConditions
          conditions:
          - {type: Seen, status: "True", reason: Observed, target: Composite, message: {{ dig "history" list $at | toJson | quote }}}
`

func (w *world) testGates(t *testing.T) {
	const namespace = "gate"
	host := charthost.New(t, charthost.Options{})
	w.control.Apply(t, "{apiVersion: v1, kind: Namespace, metadata: {name: gate}}\n---"+gatedComposition)
	w.waitFor(t, crd("gates.example.org"), "Established", metav1.ConditionTrue, "")
	w.storeKubeconfig(t, namespace, "staging", w.staging)
	w.control.Apply(t, `{apiVersion: helm.m.crossplane.io/v1beta1, kind: ProviderConfig, metadata: {namespace: gate, name: gate},
		spec: {credentials: {source: Secret, secretRef: {namespace: gate, name: staging-kubeconfig, key: kubeconfig}}}}`)
	composite := harness.Ref{APIVersion: "example.org/v1", Kind: "Gate", Namespace: namespace, Name: "gate"}
	// deploy waits until the Composition has run on a revision in this state. The version is the image's tag too.
	deploy := func(version, state string) {
		t.Helper()
		w.control.Apply(t, fmt.Sprintf(`{apiVersion: example.org/v1, kind: Gate, metadata: {namespace: gate, name: gate}, spec: {url: %q}}`, host.Add(podinfo(version))))
		harness.Eventually(t, func() error {
			seen := w.control.Get(t, composite).Condition("Seen").Message
			if !regexp.MustCompile(`"state":"` + state + `","time":"[^"]*","version":"` + version + `"`).MatchString(seen) {
				return errors.Errorf("the Composition has not seen %s %s: %s", version, state, seen)
			}
			return nil
		})
	}
	onState := harness.Ref{APIVersion: "v1", Kind: "ConfigMap", Namespace: namespace, Name: "on-state"}
	onDeployed := harness.Ref{APIVersion: "v1", Kind: "ConfigMap", Namespace: namespace, Name: "on-deployed"}
	uid := func(r harness.Ref) string { return w.control.Get(t, r).Field("metadata.uid") }

	deploy("1.0.0", "deployed")
	first := map[harness.Ref]string{onState: uid(onState), onDeployed: uid(onDeployed)}
	stay := func(refs ...harness.Ref) {
		t.Helper()
		for _, r := range refs {
			if got := uid(r); got == "" || got != first[r] {
				t.Fatalf("%s had the UID %q, and now has %q", r, first[r], got)
			}
		}
	}
	deploy("1.1.0-hang", "pending-upgrade")
	deploy("1.2.0", "deployed")
	stay(onState, onDeployed)

	deploy("1.3.0-fail", "failed")
	waitGone(t, w.control, onState)
	stay(onDeployed)

	w.control.Delete(t, composite)
	waitGone(t, w.control, harness.Ref{APIVersion: harness.Namespaced.APIVersion(), Kind: "Release", Namespace: namespace, Name: "gate"})
}
