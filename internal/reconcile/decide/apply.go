package decide

import (
	"time"

	"github.com/providerhelm/provider-helm/apis/common"
	"github.com/providerhelm/provider-helm/internal/clients/helm/revision"
)

// withHooks puts the Release's hooks around x, or ahead of it where an apply
// is due or unfinished.
func (s *situation) withHooks(x Decision) Decision {
	if !s.HasHooks || s.OtherOwner != "" || x.LeftAlone != "" {
		return s.clean(x)
	}
	if s.Apply != nil && s.Apply.Inputs == s.ApplyKey && x.Failure == "" {
		x.Failure = s.Apply.Error
	}
	if s.last.State.Locked() && x.Action != Uninstall {
		return x
	}
	// A download may bring the very chart that makes a failing hook pass.
	settled := x.Action == Nothing || x.Action == Test || x.Steady && x.Action != Resolve

	if s.helmRan() && (s.May.Update || s.Goal == Deleted || s.May.Create && s.Apply.Operation == common.OperationInstall) {
		// After a failed Helm operation, the hooks that follow it run once. After a
		// successful one, they run until they pass.
		interrupted := s.Apply.Inputs == s.ApplyKey && s.Apply.Phase == common.ApplyRunning
		if interrupted || settled {
			return s.run(x, RunHooks, s.Apply.Operation, true)
		}
	}
	switch {
	case x.Action == Install || x.Action == Upgrade || x.Action == Uninstall && !s.History.Absent():
		return s.run(x, x.Action, common.Operation(x.Action), false)
	case x.Action != Nothing:
		return x
	case s.Goal == movedAway || s.Goal == Deleted && !s.due():
		return s.clean(x)
	case s.Goal != Deleted && !s.May.Update:
		return x
	case !s.due():
		x.Until = s.nextApply()
		return x
	case s.Goal == Present:
		return s.run(steady(x), RunHooks, common.OperationNone, false)
	default:
		return s.run(steady(x), RunHooks, common.OperationAbsent, false)
	}
}

// clean removes the Jobs of a Release that needs them no more.
func (s *situation) clean(x Decision) Decision {
	mayWrite := s.May.Update || s.Goal == Deleted
	if s.Apply == nil || x.Action != Nothing || !mayWrite {
		return x
	}
	return steady(act(CleanHooks, common.ReasonRunningHooks, "removing the hooks' Jobs"))
}

// due reports whether an apply with no Helm operation has to run.
func (s *situation) due() bool {
	if s.Apply == nil {
		// Deletion ends with the Jobs, and their record, removed.
		return s.Goal != Deleted
	}
	if s.Apply.Inputs != s.ApplyKey || s.Apply.Phase != common.ApplySucceeded || s.Apply.Carried && s.Goal == Present {
		return true
	}
	next := s.nextApply()
	return !next.IsZero() && !s.Now.Before(next)
}

func (s *situation) nextApply() time.Time {
	if s.ApplyInterval == 0 || s.Goal == Deleted {
		return time.Time{}
	}
	return s.Apply.FinishedAt.Time().Add(s.ApplyInterval)
}

// helmRan reports whether an unfinished apply towards today's goal is past its
// Helm operation.
func (s *situation) helmRan() bool {
	a := s.Apply
	if a == nil || a.Phase == common.ApplySucceeded {
		return false
	}
	switch a.Operation {
	case common.OperationUninstall:
		return s.Goal != Present && s.History.Absent()
	case common.OperationInstall, common.OperationUpgrade:
		made := s.last.UID != a.Base && s.last.Inputs != "" && !s.last.Interrupted && !s.last.Rollback && s.last.State != revision.Uninstalled
		return s.Goal == Present && !s.History.Absent() && (a.AfterHelm || made)
	default:
		return false
	}
}

// run returns x as the given action, within an attempt of an apply: the one
// that was interrupted, the next after a failure, or the first of a new apply.
func (s *situation) run(x Decision, action Action, op common.Operation, afterHelm bool) Decision {
	a := &common.Apply{Inputs: s.ApplyKey, StartedAt: common.At(s.Now), Operation: op, Attempt: 1, Base: s.last.UID}
	if p := s.Apply; p != nil && p.Inputs == s.ApplyKey && p.Operation == op && p.Phase != common.ApplySucceeded {
		a = p.DeepCopy()
	}
	if a.Phase == common.ApplyFailed {
		if at := a.FinishedAt.Time().Add(errorDelay(a.Attempt)); s.Now.Before(at) {
			w := wait(common.ReasonHookFailed, at, "%s", a.Error)
			w.Failure = a.Error
			return w
		}
		a.Attempt++
		a.Base = s.last.UID
	}
	a.Phase, a.AfterHelm, a.FinishedAt = common.ApplyRunning, afterHelm, ""
	a.Carried = afterHelm && (a.Carried || s.Apply.Inputs != s.ApplyKey)

	if action == RunHooks {
		x.Reason, x.Message, x.Plan = common.ReasonRunningHooks, "running hooks", nil
		x.Steady = x.Steady && !afterHelm && a.Error == ""
	}
	if x.Action, x.Apply = action, a; action != Upgrade {
		x.Until = time.Time{}
	}
	return x
}

// nameChart notes the chart that an apply's hooks are told of: the one to deploy, else the
// one deployed, else the one in the spec. After an uninstall only the apply knows it.
func (s *situation) nameChart(a *common.Apply) {
	deploys := a.Operation == common.OperationInstall || a.Operation == common.OperationUpgrade
	switch {
	case deploys && !a.AfterHelm && s.Chart != nil:
		a.Chart, a.ChartVersion = s.Chart.Name, s.Chart.Version
	case len(s.History) > 0:
		a.Chart, a.ChartVersion = s.Summary.Chart, s.Summary.Version
	case a.Chart == "":
		a.Chart, a.ChartVersion = s.ChartName, s.ChartVersion
	}
}

// finishApply returns the apply of an operation whose attempt has ended.
func finishApply(op Operation, r Result, now time.Time) *common.Apply {
	a := op.Apply.DeepCopy()
	a.Phase, a.Error, a.FinishedAt = common.ApplySucceeded, r.HookError, common.At(now)
	if r.HookError == "" {
		return a
	}
	a.Phase, a.AfterHelm = common.ApplyFailed, a.AfterHelm || r.Outcome == Succeeded && op.Action != RunHooks
	if op.For.Goal == Deleted {
		a.Error += " (to go on, fix or remove the hook, or set uninstall.abandonAfter)"
	}
	return a
}
