package recovery

import (
	"net/http"
	"strconv"
	"testing"
	"time"

	"github.com/providerhelm/provider-helm/apis/common"
	"github.com/providerhelm/provider-helm/test/harness"
)

func TestStatusFollowsBadUpgradesAndTheirFix(t *testing.T) {
	t.Parallel()
	c := harness.New(t)
	r := app(c, harness.ClusterScoped, "web", `remediation: {backoff: 1h}`)
	r.Wait(harness.Ready, state("deployed"), harness.Revision(1))

	failed := harness.All(state("failed"), harness.NotReady("ReleaseFailed", cause), harness.NotSynced(cause), attempts(1))
	r.Edit(`values: {fail: true}`)
	r.Wait(failed, harness.Revision(2), harness.History("deployed", "failed"))
	// New inputs do not sit out the backoff of the old ones.
	r.Edit(`values: {data: {try: again}}`)
	r.Wait(failed, harness.Revision(3), harness.History("deployed", "failed", "failed"))
	r.Edit(`values: {fail: false}`)
	r.Wait(harness.Ready, state("deployed"), harness.Revision(4), attempts(0), harness.History("superseded", "failed", "failed", "deployed"))
}

func TestBackoffStartsAtThirtySecondsAndDoubles(t *testing.T) {
	t.Parallel()
	c := harness.New(t)
	pause := func(o *harness.Object) time.Duration {
		at := func(field string) time.Time {
			return common.Instant(o.Field("status.atProvider.attempts." + field)).Time()
		}
		return at("nextAt").Sub(at("lastAt"))
	}
	byDefault := app(c, harness.Namespaced, "default", `values: {fail: true}`)
	// On a busy machine the first pause may be over by the time that it is looked for.
	o := byDefault.Wait(not(harness.Field("status.atProvider.attempts.nextAt", ""), "no retry is due"))
	n, err := strconv.Atoi(o.Field("status.atProvider.attempts.count"))
	harness.Must(t, err)
	if got, want := pause(o), 30*time.Second<<(n-1); got != want {
		t.Errorf("want a pause of %s after attempt %d, got %s", want, n, got)
	}

	r := app(c, harness.Namespaced, "web", `{values: {fail: true}, remediation: {retries: 2, backoff: 100ms}}`)
	r.Wait(exhausted(3), harness.History("failed", "failed", "failed"))
	// The attempts stay counted when only the remediation changes.
	for _, tc := range []struct {
		backoff string
		want    time.Duration
	}{{"5m", 20 * time.Minute}, {"10m", 30 * time.Minute}} {
		r.Edit(`remediation: {retries: null, backoff: ` + tc.backoff + `}`)
		if got := pause(r.Wait(harness.NotReady("ReleaseFailed"), attempts(3))); got != tc.want {
			t.Errorf("backoff %s: want a third pause of %s, got %s", tc.backoff, tc.want, got)
		}
	}
}

func TestSyncedKeepsTheErrorThroughRetries(t *testing.T) {
	t.Parallel()
	c := harness.New(t)
	r := app(c, harness.Namespaced, "web", ``)
	r.Wait(harness.Ready)
	r.Edit(`{values: {fail: true}, remediation: {strategy: Rollback, retries: 2, backoff: 500ms}}`)
	r.Wait(harness.NotSynced(cause))
	r.Wait(func(r *harness.Release, o *harness.Object) error {
		harness.Must(t, harness.All(harness.NotSynced(cause), harness.NotReady())(r, o))
		return exhausted(3)(r, o)
	})
}

func TestRemediationOfFailedUpgrade(t *testing.T) {
	t.Parallel()
	const good, bad = `{"edition":"good"}`, `{"edition":"bad"}`
	for name, tc := range map[string]struct {
		reason, spec, data string
		attempts           int
		history            []string
	}{
		"Retry": {
			reason: "Retry tries again in place.", spec: `forProvider: {remediation: {retries: 1, backoff: 100ms}}`,
			attempts: 2, data: bad, history: []string{"deployed", "failed", "failed"},
		},
		"Atomic": {
			reason: "Rollback has no retries unless it is given some.", spec: `forProvider: {remediation: {strategy: Rollback, backoff: 100ms}}`,
			attempts: 1, data: good, history: []string{"superseded", "failed", "deployed"},
		},
		"KeepLastFailure": {
			reason: "All attempts but the last are undone.", spec: `forProvider: {remediation: {strategy: Rollback, retries: 1, backoff: 100ms, keepLastFailure: true}}`,
			attempts: 2, data: bad, history: []string{"superseded", "failed", "deployed", "failed"},
		},
		"RollbackLimit": {
			reason: "rollbackLimit is Rollback with that many retries, keeping the last failure.", spec: `rollbackLimit: 1`,
			attempts: 2, data: bad, history: []string{"superseded", "failed", "deployed", "failed"},
		},
		"RemediationBesideRollbackLimit": {
			reason: "remediation wins.", spec: `rollbackLimit: 5, forProvider: {remediation: {retries: 0}}`,
			attempts: 1, data: bad, history: []string{"deployed", "failed"},
		},
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			t.Log(tc.reason)
			c := harness.New(t)
			r := app(c, harness.Scopes[len(tc.history)%2], "web", `values: {data: `+good+`}`, `spec: {`+tc.spec+`}`)
			r.Wait(harness.Ready)
			r.Edit(`values: {fail: true, data: ` + bad + `}`)
			resting := harness.All(exhausted(tc.attempts), harness.History(tc.history...), data(c, tc.data))
			r.Wait(resting)
			r.Stays(settle, resting)
		})
	}
}

func TestRetriesSpentBeforeASwitchStaySpent(t *testing.T) {
	t.Parallel()
	c := harness.New(t)
	plant(c, "web", "deployed", "failed")
	r := app(c, harness.ClusterScoped, "web", ``, named("web"), `{metadata: {annotations: {crossplane.io/paused: "true"}}, spec: {rollbackLimit: 2}}`)
	c.Control.PatchStatus(t, r.Ref, `status: {failed: 2}`)
	r.Annotate("crossplane.io/paused", "false")
	r.Wait(harness.NotReady("RetriesExhausted"), attempts(3), harness.History("deployed", "failed"))
	r.Patch(`spec: {rollbackLimit: 3}`)
	r.Wait(harness.Ready, harness.Revision(3))
}

func TestRollbackGoesToTheLastDeployedRevision(t *testing.T) {
	t.Parallel()
	c := harness.New(t)
	r := app(c, harness.Namespaced, "web", `{values: {data: {edition: good}}, remediation: {retries: 0}}`)
	r.Wait(harness.Ready)
	r.Edit(`values: {fail: true, data: {edition: bad}}`)
	r.Wait(exhausted(1))
	r.Edit(`{values: {data: {edition: worse}}, remediation: {strategy: Rollback}}`)
	history := harness.History("superseded", "failed", "failed", "deployed")
	r.Wait(exhausted(1), history, data(c, `{"edition":"good"}`), harness.Event("RolledBack"))

	// What is deployed is then what the spec asks for.
	r.Edit(`values: {fail: null, data: {edition: good}}`)
	r.Wait(harness.Ready, attempts(0))
	r.Stays(settle, harness.Ready, history)
}

func TestRollbackEndsWithOneDeployedRevisionIfItsLastWriteFails(t *testing.T) {
	t.Parallel()
	c := harness.New(t, harness.Proxied)
	r := app(c, harness.ClusterScoped, "web", `remediation: {strategy: Rollback}`)
	r.Wait(harness.Ready)
	c.Proxy.Inject(harness.Fault{Match: harness.Matching(http.MethodPatch, record(c, r.HelmName, 1).Name), Nth: 1})
	r.Edit(`values: {fail: true}`)
	r.Wait(exhausted(1), harness.History("superseded", "failed", "deployed"))
}

func TestFailingRollbackGivesUpAndNewInputsGoOn(t *testing.T) {
	t.Parallel()
	c := harness.New(t, harness.Proxied)
	r := app(c, harness.Namespaced, "web", `{values: {more: [old]}, remediation: {strategy: Rollback, backoff: 100ms}}`)
	r.Wait(harness.Ready)
	c.Target.Delete(t, configMap(c, r, "old"))
	c.Proxy.Inject(harness.Fault{Match: harness.Matching(http.MethodPost, "/configmaps"), Status: http.StatusForbidden})
	r.Edit(`values: {more: null, fail: true}`)
	stuck := harness.All(harness.NotReady("RollbackFailed"), harness.NotSynced(), harness.History("deployed", "failed", "failed", "failed", "failed"))
	r.Wait(stuck)
	r.Stays(settle, stuck)
	r.Edit(`values: {fail: false}`)
	r.Wait(harness.Ready, harness.Revision(6), objects(c, "main"))
}

func TestErrorWithoutRevisionSpendsNoRetry(t *testing.T) {
	t.Parallel()
	c := harness.New(t)
	r := app(c, harness.ClusterScoped, "web", `remediation: {strategy: Rollback}`)
	r.Wait(harness.Ready)
	untouched := harness.All(harness.History("deployed"), attempts(0), state("deployed"))
	for _, step := range []struct{ edit, revert, reason string }{
		{`values: {unrenderable: true}`, `values: null`, "OperationFailed"},
		{`chart: {url: "` + host.URL + `/missing-1.0.0.tgz"}`, `chart: {url: "` + chartURL + `"}`, "ChartUnavailable"},
		{`valuesFrom: [{secretKeyRef: ` + harness.ClusterScoped.KeyRef("missing", "") + `}]`, `valuesFrom: null`, "InvalidInput"},
	} {
		r.Edit(step.edit)
		r.Wait(harness.NotReady(step.reason), harness.NotSynced(), untouched)
		r.Edit(step.revert)
		r.Wait(harness.Ready, untouched)
	}
}

func TestRemediationNeverUninstallsWhatOnceWorked(t *testing.T) {
	t.Parallel()
	for name, tc := range map[string]struct {
		reason  string
		planted []string
	}{
		"Adopted":          {"The release was there before the Release.", []string{"deployed"}},
		"CrashInUpgrade":   {"No revision is deployed, but one was.", []string{"superseded", "pending-upgrade"}},
		"OnlySuperseded":   {"No revision is deployed or failed.", []string{"superseded"}},
		"OthersFailed":     {"A failed install of someone else's is not ours to undo.", []string{"failed"}},
		"OthersUnfinished": {"Nor is one that they never finished.", []string{"pending-install"}},
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			t.Log(tc.reason)
			c := harness.New(t)
			plant(c, "web", tc.planted...)
			kept := harness.All(sameObject(c, c.Ref("v1", "ConfigMap", "web-main")), sameObject(c, record(c, "web", 1)))
			r := app(c, harness.Namespaced, "web", `{values: {fail: true}, remediation: {strategy: Rollback, retries: 1, backoff: 100ms}}`, named("web"))
			r.Wait(exhausted(2), kept)
			r.Edit(`values: {fail: false}`)
			r.Wait(harness.Ready, kept)
		})
	}
}

func TestRemediationSparesOwnReleaseThatLostItsDeployedRevision(t *testing.T) {
	t.Parallel()
	c := harness.New(t)
	r := app(c, harness.Namespaced, "web", `remediation: {retries: 0}`)
	r.Wait(harness.Ready)
	kept := sameObject(c, configMap(c, r, "main"))
	r.Edit(`values: {fail: true}`)
	r.Wait(exhausted(1))
	c.Target.Delete(t, record(c, r.HelmName, 1))
	r.Edit(`remediation: {strategy: Rollback, retries: 1, backoff: 100ms}`)
	r.Wait(exhausted(2), harness.History("failed", "failed"), kept)
}

func TestIgnoringAFailedTestGivesAFreshBudget(t *testing.T) {
	t.Parallel()
	c := harness.New(t)
	c.Kubelet(harness.ByImage)
	r := app(c, harness.Namespaced, "web", `{values: {job: {hook: test, image: fail}}, test: {enabled: true}, remediation: {strategy: Rollback}}`)
	r.Wait(harness.NotReady("RetriesExhausted", "-job"), attempts(1), nothing(c))
	r.Edit(`test: {ignoreFailures: true}`)
	r.Wait(harness.Ready, harness.History("deployed"))
}
