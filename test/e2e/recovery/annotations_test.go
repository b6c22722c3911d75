package recovery

import (
	"testing"

	"github.com/providerhelm/provider-helm/test/harness"
)

func TestReconcileRequestResetsTheRetryBudgetOnce(t *testing.T) {
	t.Parallel()
	c := harness.New(t)
	r := app(c, harness.Namespaced, "web", `{values: {elsewhere: "${NS}-late"}, remediation: {retries: 1, backoff: 100ms}}`)
	r.Wait(harness.NotReady("RetriesExhausted"), harness.History("failed", "failed"))

	r.Annotate(reconcileRequest, "first")
	resting := harness.All(harness.NotReady("RetriesExhausted"), attempts(2), harness.Revision(4), harness.History("failed", "failed", "failed", "failed"))
	r.Wait(resting)
	c.Target.Apply(t, c.Expand(`{apiVersion: v1, kind: Namespace, metadata: {name: "${NS}-late"}}`))
	r.Stays(settle, resting)

	r.Annotate(reconcileRequest, "second")
	r.Wait(harness.Ready, harness.Revision(5), attempts(0))

	// On a release that is up to date it makes no revision.
	r.Annotate(reconcileRequest, "third")
	r.Wait(harness.Field("status.lastHandledReconcileAt", "third"))
	r.Stays(settle, harness.Ready, harness.Revision(5))
}

func TestForceUpgradeActsOncePerValue(t *testing.T) {
	t.Parallel()
	c := harness.New(t)
	r := app(c, harness.ClusterScoped, "web", ``)
	r.Wait(harness.Ready)
	c.Target.Delete(t, configMap(c, r, "main"))

	r.Annotate(forceUpgrade, "first")
	r.Wait(harness.Ready, harness.History("superseded", "deployed"), objects(c, "main"))
	r.Annotate(forceUpgrade, "second")
	upgraded := harness.All(harness.Ready, harness.History("superseded", "superseded", "deployed"))
	r.Wait(upgraded)

	// Neither a lost status nor the annotation's removal is a new value.
	c.Control.PatchStatus(t, r.Ref, `status: null`)
	r.Wait(upgraded)
	r.Stays(settle, upgraded)
	r.Patch(`metadata: {annotations: {` + forceUpgrade + `: null}}`)
	r.Stays(settle, upgraded)
}

func TestRemovingAReconcileRequestIsNoNewRequest(t *testing.T) {
	t.Parallel()
	c := harness.New(t)
	r := app(c, harness.Namespaced, "web", `{values: {fail: true}, remediation: {retries: 0}}`, `metadata: {annotations: {`+reconcileRequest+`: once}}`)
	r.Wait(exhausted(1), harness.Field("status.lastHandledReconcileAt", "once"))
	r.Patch(`metadata: {annotations: {` + reconcileRequest + `: null}}`)
	r.Stays(settle, exhausted(1), harness.History("failed"))
}
