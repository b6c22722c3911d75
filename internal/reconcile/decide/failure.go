package decide

import (
	"cmp"
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/providerhelm/provider-helm/apis/common"
	"github.com/providerhelm/provider-helm/internal/clients/helm/revision"
)

// maxRollbacks bounds the tries to undo one failure, so that an old revision
// that no longer works does not fill the history.
const maxRollbacks = 3

// testFailed reports whether a revision is deployed, and has failed tests that count.
func testFailed(d *Desired, r revision.Revision) bool {
	return r.State == revision.Deployed && r.Test == revision.TestFailed && d.TestsGate()
}

// isCurrent reports whether a revision was made for today's inputs. chart is the downloaded one, or nil.
func isCurrent(d *Desired, r revision.Revision, chart *Chart) bool {
	if r.Inputs != d.InputsHash || conflictSettled(d, r) {
		return false
	}
	// A rollback holds the content that it went back to; an adopted revision may hold none.
	return chart == nil || r.Rollback || r.Content == "" || r.Content == chart.Identity()
}

// conflictSettled reports whether a revision failed on a conflict, and the rules for
// conflicts have changed since.
func conflictSettled(d *Desired, r revision.Revision) bool {
	return r.Conflict != "" && r.Conflict != d.ConflictKey
}

// showsFailure reports whether a revision shows that today's inputs fail.
func showsFailure(d *Desired, r revision.Revision, chart *Chart) bool {
	broken := r.State == revision.Failed && !r.Interrupted && !r.Rollback
	return (broken || testFailed(d, r)) && isCurrent(d, r, chart)
}

// countAttempts returns the attempts spent on today's inputs, the last revision included.
func countAttempts(d *Desired, now time.Time, r *subject, m *State) *common.Attempts {
	a := m.Attempts.DeepCopy()
	if m.UpstreamRetries > 0 && r.last.State == revision.Failed && r.last.Inputs == "" && len(r.comparison.Changes) == 0 {
		a = &common.Attempts{
			Count: m.UpstreamRetries + 1, Inputs: d.RetryKey, Record: r.last.UID,
			LastError: r.Summary.Description, LastAt: common.At(r.last.Created),
		}
	}
	if a != nil && !stillCount(d, r, m.Chart, a) {
		a = nil
	}
	if showsFailure(d, r.last, m.Chart) && (a == nil || a.Record != r.last.UID) {
		a = cmp.Or(a, &common.Attempts{Inputs: d.RetryKey})
		a.Count++
		a.Record, a.Content, a.LastAt = r.last.UID, r.last.Content, common.At(now)
		a.LastError = r.Summary.Description
		if testFailed(d, r.last) {
			a.LastError = fmt.Sprintf("the tests of revision %d failed: %s", r.last.Number, r.last.TestError)
		}
	}
	if a == nil {
		return nil
	}
	a.NextAt = ""
	if !d.Remediation.exhausted(a) {
		a.NextAt = common.At(d.Remediation.retryAt(a))
	}
	return a
}

// stillCount reports whether attempts were made with today's inputs, chart and rules for conflicts.
func stillCount(d *Desired, r *subject, chart *Chart, a *common.Attempts) bool {
	otherChart := chart != nil && a.Content != "" && a.Content != chart.Identity()
	settled := slices.ContainsFunc(r.History, func(rev revision.Revision) bool { return rev.UID == a.Record && conflictSettled(d, rev) })
	return a.Inputs == d.RetryKey && !otherChart && !settled
}

func (r Remediation) exhausted(a *common.Attempts) bool {
	return a != nil && r.Retries >= 0 && a.Count > r.Retries
}

func (r Remediation) retryAt(a *common.Attempts) time.Time {
	return a.LastAt.Time().Add(Delay(r.Backoff, maxBackoff, a.Count))
}

// awaitRetry returns the step that holds off another attempt, if there is one.
func awaitRetry(d *Desired, now time.Time, a *common.Attempts) (Step, bool) {
	switch {
	case a == nil:
		return Step{}, false
	case d.Remediation.exhausted(a):
		step := stall(common.ReasonRetriesExhausted, "%s; that was attempt %d, and no retry is left: change the spec, or set the annotation crossplane.io/reconcile-requested-at", a.LastError, a.Count)
		step.Failure = a.LastError
		return step, true
	default:
		at := d.Remediation.retryAt(a)
		return wait(common.ReasonReleaseFailed, at, "%s; that was attempt %d, and it will be retried", a.LastError, a.Count), now.Before(at)
	}
}

// remediate returns the step for a release whose last revision did not work.
func remediate(d *Desired, o *Observed, r *subject, m *State) Step {
	if step, due := undo(d, o.Now, r, m); due {
		return step
	}
	why := fmt.Sprintf("revision %d is %s", r.last.Number, r.last.State)
	switch {
	case len(r.comparison.Changes) > 0 && !r.last.Rollback:
		why = strings.Join(r.comparison.Changes, "; ")
	case r.last.Interrupted:
		why = fmt.Sprintf("revision %d was interrupted", r.last.Number)
	case testFailed(d, r.last):
		why = fmt.Sprintf("revision %d failed its tests", r.last.Number)
	}
	if _, deployed := r.History.Deployed(); !deployed && d.May.Create && r.History.FirstInstall(d.Owner) {
		return attempt(d, o, r, m, Install, why)
	}
	if !d.May.Update {
		return stall(common.ReasonForbiddenByPolicy, "%s, and managementPolicies lack Update", why)
	}
	return attempt(d, o, r, m, Upgrade, why)
}

// undo returns the step that takes back the last attempt, where one is due.
func undo(d *Desired, now time.Time, r *subject, m *State) (Step, bool) {
	policy, last := d.Remediation, r.last
	undoable := showsFailure(d, last, m.Chart)
	if last.Rollback {
		undoable = last.State == revision.Failed && isCurrent(d, last, m.Chart)
	}
	keptForInspection := policy.KeepLastFailure && policy.exhausted(m.Attempts)
	if !policy.Rollback || !undoable || keptForInspection {
		return Step{}, false
	}
	if r.History.FirstInstall(d.Owner) {
		return act(Undo, common.ReasonUninstalling, "the first install failed"), d.May.Delete && r.ours
	}
	if _, kept := r.History.Live().CopyOf(last.Base); !kept {
		return Step{}, false
	}
	failures := r.History.FailedRollbacks()
	if failures >= maxRollbacks {
		step := stall(common.ReasonRollbackFailed, "%s; to go on without revision %d, fix the cause and change the spec", r.Summary.Description, last.Base)
		return step, policy.exhausted(m.Attempts)
	}
	if step, waits := awaitRollbackRetry(d, now, r, failures); waits {
		return step, true
	}
	step := act(Rollback, common.ReasonRollingBack, "revision %d failed", last.Number)
	step.Revision = last.Base
	return step, true
}

// awaitRollbackRetry returns the wait after rollbacks that have failed in a row, until it is over.
func awaitRollbackRetry(d *Desired, now time.Time, r *subject, failures int) (Step, bool) {
	at := r.last.Heartbeat.Add(Delay(d.Remediation.Backoff, maxBackoff, failures))
	step := wait(common.ReasonRollbackFailed, at, "the rollback to revision %d will be retried: %s", r.last.Base, r.Summary.Description)
	step.Failure = step.Message
	return step, failures > 0 && now.Before(at) && !r.last.Interrupted
}
