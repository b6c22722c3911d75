package lifecycle

import (
	"fmt"
	"strings"
	"testing"

	"github.com/providerhelm/provider-helm/test/harness"
)

// A failure says what follows when the hook of one event goes wrong.
type failure struct {
	operation, event string
	// then is what is left of the attempt, and retry is all of the next one.
	then, retry string
}

var failures = []failure{
	{"Install", "Prepare", "Cleanup", deploySteps},
	{"Install", "PreApply", "Cleanup", deploySteps},
	{"Install", "PreSync", "PostSync Cleanup", deploySteps},
	{"Install", "PostSync", "Cleanup", "PostSync Cleanup"},
	{"Install", "Cleanup", "", "PostSync Cleanup"},
	{"Uninstall", "PreUninstall", "PostSync Cleanup", uninstallSteps},
	{"Uninstall", "PostUninstall", "PostSync Cleanup", "PostUninstall PostSync Cleanup"},
}

// begin starts the operation with these hooks. It returns the steps through the
// event that fails, and the state that the operation is to end in.
func (f failure) begin(t *testing.T, s harness.Scope, hooks ...string) (h *runner, steps string, done harness.Check) {
	t.Helper()
	c := harness.New(t)
	r := c.Release(s, "web", serve(c, sample(c, "1.0.0"))+hooksOf(hooks...), seldomPolled)
	if f.operation == "Install" {
		steps, _ = splitAt(deploySteps, f.event)
		return newRunner(c, r), steps, harness.All(harness.Ready, installed)
	}
	r.Wait(harness.Ready, installed)
	r.Edit(`installed: false`)
	steps, _ = splitAt(uninstallSteps, f.event)
	return newRunner(c, r, "deployed"), steps, notInstalled
}

func TestAFailedHookIsNamedAndRetriedWithNoNeedlessRevision(t *testing.T) {
	t.Parallel()
	for i, f := range failures {
		t.Run(f.event, func(t *testing.T) {
			t.Parallel()
			h, steps, done := f.begin(t, harness.Scopes[i%2], everyEvent(f.operation))
			job := h.reach(f.operation, steps)
			h.end(job, harness.Failed)
			if f.then != "" {
				h.pass(f.operation, f.then)
			}

			// The error stays until the retry has passed.
			last := h.reach(f.operation, f.retry)
			h.release.Wait(harness.NotSynced("hook all", f.event, job.Name), harness.NotReady(), harness.Event("Warning", job.Name))
			h.end(last, harness.Succeeded)
			h.release.Wait(done, h.idle)
		})
	}
}

func TestAHookThatTimesOutIsNamedAndCanBeEditedOut(t *testing.T) {
	t.Parallel()
	for i, f := range failures {
		t.Run(f.event, func(t *testing.T) {
			t.Parallel()
			h, steps, done := f.begin(t, harness.Scopes[(i+1)%2], everyEvent(f.operation),
				fmt.Sprintf(`{name: slow, image: hook, timeout: 1s, operations: [%s], events: [%s]}`, f.operation, f.event))
			slow := h.reach(f.operation, steps+" "+f.event)
			if f.then != "" {
				h.pass(f.operation, f.then)
			}
			first, _, _ := strings.Cut(f.retry, " ")
			h.reach(f.operation, first)
			h.release.Wait(harness.NotSynced("hook slow", f.event, "timed out", slow.Name), harness.NotReady())

			h.release.Edit(hooksOf(everyEvent(f.operation)))
			h.pass(f.operation, f.retry)
			h.release.Wait(done, h.idle)
		})
	}
}

func TestPostSyncAndCleanupAreToldThatHelmFailed(t *testing.T) {
	t.Parallel()
	c := harness.New(t)
	r := c.Release(harness.Namespaced, "web", serve(c, sample(c, "1.0.0", deployment))+hooksOf(everyEvent())+`
		wait: true
		remediation: {backoff: 1s}`)
	h := newRunner(c, r)
	for _, attempt := range []struct {
		outcome harness.Outcome
		result  string
	}{{harness.Failed, "Failed"}, {harness.Succeeded, "Succeeded"}} {
		job := h.reach("Install", "Prepare PreApply PreSync")
		if attempt.outcome == harness.Succeeded {
			// Else the retry would fail at once, on what the first attempt left.
			c.SetOutcome("Deployment", "web", harness.Pending)
		}
		h.end(job, harness.Succeeded)
		r.Wait(harness.NotReady("Deployment", "waiting"))
		c.SetOutcome("Deployment", "web", attempt.outcome)
		for _, steps := range []string{"Helm PostSync", "Cleanup"} {
			if got := variables(h.pass("Install", steps))["HELM_RESULT"]; got != attempt.result {
				t.Errorf("%s: want HELM_RESULT=%s, got %q", steps, attempt.result, got)
			}
		}
	}
	r.Wait(harness.Ready, harness.Revision(2), h.idle)
}

func TestAHookThatHoldsUpDeletionIsExplained(t *testing.T) {
	t.Parallel()
	for name, tc := range map[string]struct {
		scope       harness.Scope
		event, edit string
		held, after harness.Check
	}{
		"EditedOutBeforeHelm": {harness.Namespaced, "PreUninstall", `hooks: null`, installed, absent},
		"EditedOutAfterHelm":  {harness.ClusterScoped, "PostUninstall", hooksOf(`{name: other, image: hook, events: [Cleanup]}`), absent, absent},
		"Abandoned":           {harness.Namespaced, "PreUninstall", `uninstall: {abandonAfter: 2s}`, installed, harness.All(installed, harness.Event("Abandoned"))},
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			c := harness.New(t)
			c.Kubelet(harness.ByImage)
			r := c.Release(tc.scope, "web", serve(c, sample(c, "1.0.0"))+hooksOf(`{name: backup, image: fails, events: [`+tc.event+`]}`), seldomPolled)
			r.Wait(harness.Ready, installed)
			r.Delete()
			r.Wait(harness.NotSynced("hook backup", tc.event, "Job", "abandonAfter"), harness.NotReady("hook backup"), tc.held)
			r.Edit(tc.edit)
			r.Wait(harness.Gone, tc.after)
			if name != "Abandoned" {
				r.Wait(newRunner(c, r).keeps(0))
			}
		})
	}
}
