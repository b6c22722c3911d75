package lifecycle

import (
	"testing"

	"github.com/providerhelm/provider-helm/apis/common"
	"github.com/providerhelm/provider-helm/test/charthost"
	"github.com/providerhelm/provider-helm/test/harness"
)

const resume = `metadata: {annotations: {` + common.AnnotationRollbackTo + `: null}}`

func TestRollbackToHoldsARevisionWhateverTheSpecSays(t *testing.T) {
	t.Parallel()
	c, host := harness.New(t), charthost.New(t, charthost.Options{})
	r := c.Release(harness.Namespaced, "web", chartAt(host.Add(sample(c, "1.0.0")))+"wait: true\nwaitTimeout: 1h")
	config := c.Ref("v1", "ConfigMap", r.HelmName)
	r.Wait(harness.Ready)
	r.Edit(`values: {message: second}`)
	r.Wait(harness.Ready, upgraded)
	r.Edit(chartAt(host.Add(sample(c, "2.0.0", deployment))))
	stuck := harness.All(harness.NotReady("Upgrading"), harness.History("superseded", "deployed", "pending-upgrade"))
	r.Wait(stuck, exists(c, c.Ref("apps/v1", "Deployment", "web")))

	// A mistyped number interrupts nothing.
	r.Annotate(common.AnnotationRollbackTo, "9")
	r.Stays(harness.Poll, stuck)

	host.Down()
	r.Annotate(common.AnnotationRollbackTo, "1")
	held := func(revision int) harness.Check {
		return harness.All(harness.NotReady("HeldAtRevision", "revision 1"), harness.Revision(revision), harness.Version("1.0.0"), onTarget(c, config, "data.message", "hello"))
	}
	r.Wait(held(4), harness.Condition("Synced", "True"), missing(c, c.Ref("apps/v1", "Deployment", "web")))

	r.Edit(`{installed: false, approval: Manual, namespace: "${NS}-new", onMove: Orphan, valuesFrom: [{secretKeyRef: {name: missing}}]}`)
	r.Wait(held(4))
	c.Control.PatchStatus(t, r.Ref, `status: null`)
	r.Wait(held(4))
	c.Helm(harness.Helm3, "rollback", r.HelmName, "2")
	r.Wait(held(6))

	for _, refused := range []string{"3", "9", "latest"} {
		r.Annotate(common.AnnotationRollbackTo, refused)
		r.Wait(harness.NotReady("InvalidInput", "1, 2, 4, 5, 6"), harness.Revision(6))
	}

	host.Up()
	r.Edit(`{installed: null, approval: null, namespace: null, valuesFrom: null, wait: false}`)
	r.Patch(resume)
	r.Wait(harness.Ready, harness.Revision(7), harness.Version("2.0.0"), onTarget(c, config, "data.message", "second"))
}

func TestRollbackToTakesNoObjectThatOthersHaveMadeSince(t *testing.T) {
	t.Parallel()
	c := harness.New(t)
	r := c.Release(harness.ClusterScoped, "web", serve(c, sample(c, "1.0.0", `{{ if not .Values.drop }}{apiVersion: v1, kind: ConfigMap, metadata: {name: db}}{{ end }}`)))
	r.Wait(harness.Ready)
	r.Edit(`values: {drop: true}`)
	r.Wait(harness.Ready, upgraded)
	c.Target.Apply(t, c.Expand(`{apiVersion: v1, kind: ConfigMap, metadata: {name: db, namespace: "${NS}"}}`))
	r.Annotate(common.AnnotationRollbackTo, "1")
	r.Wait(harness.NotReady("OperationFailed", "db exists"), upgraded)
}

func TestNotesAreShownOnlyWhenAskedForAndRedacted(t *testing.T) {
	t.Parallel()
	c := harness.New(t)
	chart := sample(c, "1.0.0")
	chart.Templates["NOTES.txt"] = `Log in with {{ .Values.password }}.{{ repeat (int .Values.padding) "x" }}`
	c.Secret("values", map[string]string{"values.yaml": "password: correct-horse"})
	r := c.Release(harness.Namespaced, "web", serve(c, chart)+`valuesFrom: [{secretKeyRef: {name: values}}]`)
	r.Wait(harness.Ready, harness.Field("status.atProvider.notes", ""))
	r.Edit(`showNotes: true`)
	r.Wait(harness.Ready, installed, harness.Field("status.atProvider.notes", "Log in with [redacted]."))
	// The revision still has the password, although the spec no longer shows it to be secret.
	r.Edit(`{valuesFrom: null, approval: Manual}`)
	r.Wait(harness.NotReady("AwaitingApproval"), harness.Field("status.atProvider.notes", "Log in with [redacted]."))
	r.Edit(`{approval: null, values: {padding: 5000}}`)
	if n := len(r.Wait(harness.Ready, upgraded).Field("status.atProvider.notes")); n < 1900 || n > 2000 {
		t.Errorf("long notes are cut to %d bytes", n)
	}
	r.Edit(`showNotes: false`)
	r.Wait(harness.Ready, harness.Field("status.atProvider.notes", ""), hides(c, "correct-horse"))
}

func TestAHoldThatGaveUpOnAConflictGoesOnOnceItIsForced(t *testing.T) {
	t.Parallel()
	c := harness.New(t)
	r := c.Release(harness.Namespaced, "web", serve(c, sample(c, "1.0.0"))+"applyMethod: ServerSide")
	config := c.Ref("v1", "ConfigMap", r.HelmName)
	r.Wait(harness.Ready)
	r.Edit(`values: {message: second}`)
	r.Wait(harness.Ready, upgraded)
	c.Target.Patch(t, config, `data: {message: edited}`)
	r.Annotate(common.AnnotationRollbackTo, "1")
	r.Wait(harness.NotReady("is in conflict"))
	r.Edit(`ssaForceConflicts: true`)
	r.Wait(harness.NotReady("HeldAtRevision"), onTarget(c, config, "data.message", "hello"))
}

func TestAHoldOutlivesTheTrimmingOfItsRevision(t *testing.T) {
	t.Parallel()
	c := harness.New(t)
	r := c.Release(harness.Namespaced, "web", serve(c, sample(c, "1.0.0"))+"maxHistory: 2")
	config := c.Ref("v1", "ConfigMap", r.HelmName)
	r.Wait(harness.Ready)
	r.Edit(`values: {message: second}`)
	r.Wait(harness.Ready, upgraded)
	r.Annotate(common.AnnotationRollbackTo, "1")
	r.Wait(harness.NotReady("HeldAtRevision"), harness.Revision(3))
	c.Helm(harness.Helm3, "rollback", r.HelmName, "2")
	r.Wait(harness.NotReady("HeldAtRevision"), harness.Revision(5), onTarget(c, config, "data.message", "hello"))
}
