package recovery

import (
	"fmt"
	"testing"

	"github.com/providerhelm/provider-helm/test/harness"
)

func TestWhatOnlyFailedRevisionMadeIsRemoved(t *testing.T) {
	t.Parallel()
	const first = `{"first":"yes"}`
	for name, tc := range map[string]struct {
		reason string
		// next is the edit after the failure; with none, the Release is deleted.
		next    string
		outcome harness.Check
		data    string
		objects []string
	}{
		"ByUpgrade": {
			reason: "Helm alone compares with the deployed revision, and would leave both.",
			next:   `values: {fail: null, more: [other], data: {stray: null}}`, outcome: harness.Ready,
			data: first, objects: []string{"kept", "main", "other"},
		},
		"ByRevert": {
			reason: "The spec equals the deployed revision again, but the cluster does not.",
			next:   `values: {fail: null, more: null, data: {stray: null}}`, outcome: harness.All(harness.Ready, harness.Revision(4)),
			data: first, objects: []string{"kept", "main"},
		},
		"ByRollback": {
			reason: "A rollback undoes every failure since the deployed revision.",
			next:   `remediation: {strategy: Rollback}`, outcome: harness.All(exhausted(1), state("deployed")),
			data: first, objects: []string{"kept", "main"},
		},
		"ByUninstall": {reason: "Helm alone removes the objects of the last revision only.", outcome: harness.Gone, objects: []string{"kept"}},
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			t.Log(tc.reason)
			c := harness.New(t)
			r := app(c, harness.Namespaced, "web", `{values: {data: `+first+`}, remediation: {retries: 0}}`)
			r.Wait(harness.Ready)
			r.Edit(`values: {fail: true, more: [kept, stray], data: {stray: "yes"}}`)
			r.Wait(exhausted(1), objects(c, "kept", "main", "stray"), data(c, `{"first":"yes","stray":"yes"}`))
			r.Edit(`values: {more: [later]}`)
			r.Wait(exhausted(1), harness.Revision(3))
			if tc.next == "" {
				r.Delete()
			} else {
				r.Edit(tc.next)
			}
			r.Wait(tc.outcome)
			r.Stays(0, objects(c, tc.objects...), data(c, tc.data))
		})
	}
}

func TestUndoingSparesObjectsThatWereThereBefore(t *testing.T) {
	t.Parallel()
	const ours = `, labels: {instance: web, app.kubernetes.io/managed-by: Helm}, annotations: {meta.helm.sh/release-name: web, meta.helm.sh/release-namespace: "${NS}"}`
	for name, tc := range map[string]struct {
		reason, metadata string
		take, upgrade    bool
	}{
		"TakenByInstall":   {reason: "takeOwnership does not make an object ours to remove.", metadata: `, labels: {instance: web}`, take: true},
		"AdoptedByInstall": {reason: "Nor do the labels by which Helm adopts it.", metadata: ours},
		"AdoptedByUpgrade": {reason: "A rollback spares it too.", metadata: ours, upgrade: true},
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			t.Log(tc.reason)
			c := harness.New(t)
			c.Target.Apply(t, c.Expand(`{apiVersion: v1, kind: ConfigMap, metadata: {name: web-theirs, namespace: "${NS}"`+tc.metadata+`}}`))
			spared := sameObject(c, c.Ref("v1", "ConfigMap", "web-theirs"))
			const failing = `values: {fail: true, more: [fresh, kept, theirs]}`
			values, left := failing, []string{"kept", "theirs"}
			if tc.upgrade {
				values, left = `values: {}`, []string{"kept", "main", "theirs"}
			}
			r := app(c, harness.ClusterScoped, "web",
				fmt.Sprintf(`{%s, takeOwnership: %t, remediation: {strategy: Rollback, retries: 1, backoff: 100ms}}`, values, tc.take), named("web"))
			if tc.upgrade {
				r.Wait(harness.Ready)
				r.Edit(failing)
			}
			r.Wait(exhausted(2), objects(c, left...), spared)
			r.Delete()
			r.Wait(harness.Gone, harness.History(), objects(c, "kept", "theirs"), spared)
		})
	}
}
