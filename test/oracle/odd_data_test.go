package oracle

import (
	"fmt"
	"strings"
	"time"

	"github.com/providerhelm/provider-helm/test/charthost"
	"github.com/providerhelm/provider-helm/test/harness"
)

func volumeClaim(metadata string) string {
	return "{apiVersion: v1, kind: PersistentVolumeClaim, metadata: {name: " + metadata + "}, spec: {accessModes: [ReadWriteOnce], resources: {requests: {storage: 1Gi}}}}"
}

// claimingSet is a StatefulSet whose claims go with its Pods.
func claimingSet(replicas int) string {
	return fmt.Sprintf(`{apiVersion: apps/v1, kind: StatefulSet, metadata: {name: db}, spec: {replicas: %d,
		selector: {matchLabels: {app: db}}, persistentVolumeClaimRetentionPolicy: {whenScaled: Delete},
		template: {metadata: {labels: {app: db}}, spec: {containers: [{name: app, image: "app:1"}]}},
		volumeClaimTemplates: [%s]}}`, replicas, volumeClaim("data"))
}

// data has each scenario under both policies. With Delete, only keep makes a difference.
func data() map[string]scenario {
	const (
		dropped     = "An object that holds data is dropped"
		scaledDown  = "A StatefulSet with whenScaled: Delete gets fewer replicas"
		uninstalled = "An uninstall of a CRD or Namespace that others use"
		hookRow     = "A hook that holds data"
		namespace   = `{apiVersion: v1, kind: Namespace, metadata: {name: "{{ .Release.Namespace }}-more"}}`
	)
	crd := strings.ReplaceAll(charthost.CRD("GROUP", "Gadget", "gadgets", "v1"), "GROUP", "{{ .Release.Namespace }}.example")
	useBoth := func(p place) {
		p.cluster.Apply(p.t, volumeClaim("theirs, namespace: "+p.namespace+"-more"))
		p.cluster.Apply(p.t, "{apiVersion: "+p.namespace+".example/v1, kind: Gadget, metadata: {name: theirs, namespace: "+p.namespace+"}}")
	}
	deleteClaim := func(p place) {
		p.cluster.Delete(p.t, harness.Ref{APIVersion: "v1", Kind: "PersistentVolumeClaim", Namespace: p.namespace, Name: "a"})
	}
	hookClaim := volumeClaim("a" + hook("pre-install,pre-upgrade", "", 0))
	keptHook := configMap("a, annotations: {helm.sh/hook: pre-install, helm.sh/hook-delete-policy: hook-succeeded, helm.sh/resource-policy: keep}", "")
	const retainedList = `records/\d+/secret/annotations`
	return map[string]scenario{
		"a-dropped-claim-with-delete": {steps: []step{
			{action: install(volumeClaim("a"), volumeClaim("b"))},
			{action: upgrade(volumeClaim("b")), holds: map[string]string{"PersistentVolumeClaim a metadata.name": ""}},
			{action: uninstall},
		}},
		"a-dropped-claim": {retainData: true, steps: []step{
			{action: install(volumeClaim("a"), volumeClaim("b"))},
			{action: upgrade(volumeClaim("b")), intended: differs(dropped, "objects/PersistentVolumeClaim a|order|"+retainedList),
				warns: "Retained", holds: map[string]string{"PersistentVolumeClaim a metadata.name": "a"}},
			{action: uninstall, holds: map[string]string{"PersistentVolumeClaim a metadata.name": "", "PersistentVolumeClaim b metadata.name": ""}},
		}},
		"fewer-replicas-with-delete": {steps: []step{
			{action: install(claimingSet(2))},
			{action: upgrade(claimingSet(1)), holds: map[string]string{"StatefulSet db spec.replicas": "1"}},
		}},
		"fewer-replicas": {retainData: true, steps: []step{
			{action: install(claimingSet(2))},
			{action: upgrade(claimingSet(1)), intended: differs(scaledDown, outcome),
				fails: "whenScaled", holds: map[string]string{"StatefulSet db spec.replicas": "2"}},
		}},
		"a-crd-and-a-namespace-in-use": {retainData: true, steps: []step{
			{action: install(crd, namespace)},
			{before: useBoth, action: uninstall, intended: differs(uninstalled, "objects/(Namespace|CustomResourceDefinition) .*|order|"+retainedList), warns: "Retained"},
		}},
		"a-claim-that-is-a-hook-with-delete": {steps: []step{{action: install(hookClaim)}, {action: upgrade(hookClaim)}}},
		"a-claim-that-is-a-hook": {retainData: true, steps: []step{
			{action: install(hookClaim)},
			{action: upgrade(hookClaim), intended: differs(hookRow, "order|objects/PersistentVolumeClaim a|"+retainedList), warns: "Retained"},
		}},
		"a-claim-that-is-being-deleted": {timeout: time.Second, steps: []step{
			{action: install(volumeClaim("a, finalizers: [example.org/in-use]"))},
			{before: deleteClaim, action: upgrade(volumeClaim("a, finalizers: [example.org/in-use]")),
				fails: "example.org/in-use", intended: differs("An object that is being deleted", outcome)},
		}},
		"a-kept-hook": {steps: []step{
			{action: install(keptHook), intended: differs("A hook that is marked keep", "objects/ConfigMap a|order"), holds: map[string]string{"ConfigMap a metadata.name": "a"}},
		}},
	}
}
