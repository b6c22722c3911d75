package faults

import (
	"fmt"
	"net/http"
	"slices"

	"github.com/google/go-cmp/cmp"
	"github.com/pkg/errors"

	"github.com/providerhelm/provider-helm/test/harness"
)

// immutableManifest has two objects that cannot be updated to another size.
const immutableManifest = `
{{- with .Values.size }}
apiVersion: v1
kind: ConfigMap
metadata: {name: {{ $.Release.Name }}-fixed}
immutable: true
data: {size: {{ . }}}
---
apiVersion: apps/v1
kind: StatefulSet
metadata: {name: {{ $.Release.Name }}}
spec:
  replicas: 1
  selector: {matchLabels: {app: db}}
  template: {metadata: {labels: {app: db}}, spec: {containers: [{name: db, image: db}]}}
  volumeClaimTemplates:
  - metadata: {name: data}
    spec: {accessModes: [ReadWriteOnce], resources: {requests: {storage: {{ . }}}}}
{{- end }}
`

var deletesStatefulSet = harness.Matching(http.MethodDelete, "/statefulsets/")

// beginRecreation grows the volumes of a StatefulSet that has been scaled by hand. Its
// deletion stays pending until a provider has seen it so, which after a crash is the next one.
func beginRecreation(tr trial, arm func()) (*harness.Release, harness.Check) {
	t, target := tr.T, tr.Target
	harness.NeedControllers(t)
	r := tr.Release(tr.scope, tr.name, fmt.Sprintf(`{chart: {url: %q}, values: {edition: old, size: 1Gi}, remediation: %s,
		onImmutable: Recreate, driftDetection: {ignore: [{paths: [/spec/replicas]}]}}`, chartURL, tr.remediation),
		fmt.Sprintf(`spec: {providerConfigRef: {name: %q}}`, tr.name))
	r.Wait(harness.Ready)
	set := tr.Ref("apps/v1", "StatefulSet", r.HelmName)
	target.Patch(t, set, `{metadata: {finalizers: [example.org/slow]}, spec: {replicas: 3}}`)
	grown, pod := target.BindClaim(t, tr.Namespace, "data-"+set.Name+"-0", "1Gi", true), target.StartPod(t, set)
	data := volumes{}
	data.addClaims(tr.Case, r.HelmName)
	arm()
	r.Edit(`values: {edition: new, size: 2Gi}`)

	finishDeletion := func(*harness.Release, *harness.Object) error {
		requests := tr.Proxy.Requests(harness.Matching("", "/statefulsets/"))
		deleted := slices.IndexFunc(requests, deletesStatefulSet)
		// A request is listed before it is answered, so only a second shows that the first was.
		if live := target.Get(t, set); deleted >= 0 && len(requests) > deleted+2 &&
			live.Field("metadata.deletionTimestamp") != "" && live.Field("metadata.finalizers") == `["example.org/slow"]` {
			target.Patch(t, set, `metadata: {finalizers: null}`)
		}
		return nil
	}
	nothingLost := func(*harness.Release, *harness.Object) error {
		const storage = "spec.resources.requests.storage"
		live := target.Get(t, set)
		got := []string{
			live.Field("spec.replicas"), live.Field("spec.volumeClaimTemplates[0]." + storage), target.Get(t, grown).Field(storage),
			target.Get(t, tr.Ref("v1", "ConfigMap", r.HelmName+"-fixed")).Field("data.size"), target.Get(t, pod).Field("metadata.name"),
		}
		if diff := cmp.Diff([]string{"3", "2Gi", "2Gi", "2Gi", pod.Name}, got); diff != "" {
			return errors.Errorf("replicas, template, claim, ConfigMap and Pod (-want +got):\n%s", diff)
		}
		return nil
	}
	return r, harness.All(finishDeletion, harness.Ready, running(tr.Case, "new"), nothingLost, data.intact(tr.Case))
}
