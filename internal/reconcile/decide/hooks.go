package decide

import (
	"time"

	"github.com/providerhelm/provider-helm/apis/common"
	"github.com/providerhelm/provider-helm/internal/clients/helm/revision"
)

// withHooks puts the Release's hooks around a step, or ahead of it where a run of them is due or unfinished.
func withHooks(d *Desired, now time.Time, r *subject, m *State, step Step) Step {
	last := m.HookRun
	switch {
	case d.RollbackTo != "":
		return step
	case !d.HasHooks || r.state == OwnedByOther || step.LeftAlone != "":
		return cleanHooks(d, last, step)
	case last != nil && last.Inputs == d.HookRunKey && step.Failure == "":
		step.Failure = last.Error
	}
	if r.last.State.Locked() && step.Action != Uninstall {
		return step
	}

	uninstalls := step.Action == Uninstall && !r.History.Absent()
	switch {
	case owesHooks(d, r, last, step):
		return runHooks(d, now, r, m, hooksOnly(step), last.Operation, true)
	case step.Action.deploys() || uninstalls:
		return runHooks(d, now, r, m, step, common.Operation(step.Action), false)
	case step.Action != Nothing:
		return step
	case d.Goal == movedAway, d.Goal == Deleted && !hooksDue(d, now, last):
		return cleanHooks(d, last, step)
	case d.Goal != Deleted && !d.May.Update:
		return step
	case !hooksDue(d, now, last):
		step.Until = nextHookRun(d, last)
		return step
	case d.Goal == Present:
		return runHooks(d, now, r, m, steady(hooksOnly(step)), common.OperationNone, false)
	default:
		return runHooks(d, now, r, m, steady(hooksOnly(step)), common.OperationAbsent, false)
	}
}

// hooksOnly returns the step that runs hooks in place of another, and keeps its failure in view.
func hooksOnly(other Step) Step {
	step := act(RunHooks, common.ReasonRunningHooks, "running hooks")
	step.Failure, step.Approved = other.Failure, other.Approved
	return step
}

// cleanHooks removes the Jobs of a Release that needs them no more.
func cleanHooks(d *Desired, last *common.Apply, step Step) Step {
	mayWrite := d.May.Update || d.Goal == Deleted
	if last == nil || step.Action != Nothing || !mayWrite {
		return step
	}
	return steady(act(CleanHooks, common.ReasonRunningHooks, "removing the hooks' Jobs"))
}

// hooksDue reports whether the hooks have to run although there is no Helm operation.
func hooksDue(d *Desired, now time.Time, last *common.Apply) bool {
	if last == nil {
		// Deletion ends with the Jobs, and their record, removed.
		return d.Goal != Deleted
	}
	forEarlierSpec := last.Inputs != d.HookRunKey || last.Carried && d.Goal == Present
	if forEarlierSpec || last.Phase != common.ApplySucceeded {
		return true
	}
	next := nextHookRun(d, last)
	return !next.IsZero() && !now.Before(next)
}

func nextHookRun(d *Desired, last *common.Apply) time.Time {
	if d.HookInterval == 0 || d.Goal == Deleted {
		return time.Time{}
	}
	return last.FinishedAt.Time().Add(d.HookInterval)
}

// owesHooks reports whether the hooks that follow a Helm operation come before the step. After a failed
// operation they run once. After a successful one, they run until they pass.
func owesHooks(d *Desired, r *subject, last *common.Apply, step Step) bool {
	if !isPastHelm(d, r, last) {
		return false
	}
	allowed := d.May.Update || d.Goal == Deleted || d.May.Create && last.Operation == common.OperationInstall
	interrupted := last.Inputs == d.HookRunKey && last.Phase == common.ApplyRunning
	// A download may bring the very chart that makes a failing hook pass.
	settled := step.Action == Nothing || step.Action == Test || step.Steady && step.Action != Resolve
	return allowed && (interrupted || settled)
}

// isPastHelm reports whether an unfinished run towards today's goal is past its Helm operation.
func isPastHelm(d *Desired, r *subject, run *common.Apply) bool {
	if run == nil || run.Phase == common.ApplySucceeded {
		return false
	}
	switch last := r.last; run.Operation {
	case common.OperationUninstall:
		return d.Goal != Present && r.History.Absent()
	case common.OperationInstall, common.OperationUpgrade:
		made := last.UID != run.Base && last.Inputs != "" && !last.Interrupted && !last.Rollback && last.State != revision.Uninstalled
		return d.Goal == Present && !r.History.Absent() && (run.AfterHelm || made)
	default:
		return false
	}
}

// runHooks returns a step within an attempt of a run: the one that was interrupted, the next after
// a failure, or the first of a new run.
func runHooks(d *Desired, now time.Time, r *subject, m *State, step Step, op common.Operation, afterHelm bool) Step {
	run := &common.Apply{Inputs: d.HookRunKey, StartedAt: common.At(now), Operation: op, Attempt: 1, Base: r.last.UID}
	last := m.HookRun
	if last != nil && last.Inputs == d.HookRunKey && last.Operation == op && last.Phase != common.ApplySucceeded {
		run = last.DeepCopy()
	}
	if run.Phase == common.ApplyFailed {
		if at := run.FinishedAt.Time().Add(errorDelay(run.Attempt)); now.Before(at) {
			waiting := wait(common.ReasonHookFailed, at, "%s", run.Error)
			waiting.Failure = run.Error
			return waiting
		}
		run.Attempt++
		run.Base = r.last.UID
	}
	run.Phase, run.AfterHelm, run.FinishedAt = common.ApplyRunning, afterHelm, ""
	run.Carried = afterHelm && (run.Carried || last.Inputs != d.HookRunKey)

	// The hooks are told of the chart to deploy, else the one deployed, else the one in the spec.
	// After an uninstall only the run knows it.
	switch {
	case step.Action.deploys():
		run.Chart, run.ChartVersion = m.Chart.Name, m.Chart.Version
	case len(r.History) > 0:
		run.Chart, run.ChartVersion = r.Summary.Chart, r.Summary.Version
	case run.Chart == "":
		run.Chart, run.ChartVersion = d.ChartName, d.ChartVersion
	}
	step.HookRun = run
	step.Steady = step.Steady && run.Error == ""
	return step
}

// finishHookRun returns the run of an operation whose attempt has ended.
func finishHookRun(op Operation, r Result, now time.Time) *common.Apply {
	run := op.HookRun.DeepCopy()
	run.Phase, run.Error, run.FinishedAt = common.ApplySucceeded, r.HookError, common.At(now)
	if r.HookError == "" {
		return run
	}
	helmWorked := r.Outcome == Succeeded && op.Action != RunHooks
	run.Phase, run.AfterHelm = common.ApplyFailed, run.AfterHelm || helmWorked
	if op.For.Goal == Deleted {
		run.Error += " (to go on, fix or remove the hook, or set uninstall.abandonAfter)"
	}
	return run
}
