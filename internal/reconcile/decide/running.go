package decide

import (
	"slices"
	"strconv"
	"time"

	"github.com/providerhelm/provider-helm/apis/common"
)

// follow returns the decision of the running operation again, and says whether to cancel it.
func (s *situation) follow() Decision {
	if s.Operation == nil {
		// The operation is that of an earlier Release of this name.
		return wait(common.ReasonLocked, s.Now.Add(time.Second), "waiting for an earlier operation to stop")
	}
	x := s.Operation.Decision
	x.Running, x.Cancel, x.KeepReady = true, s.outdated(*s.Operation), x.Steady && s.WasServing
	x.Serving, x.CheckDrift, x.LeftAlone, x.Until = false, false, "", time.Time{}
	if s.Progress.Hooks != nil {
		s.Hooks = *s.Progress.Hooks
	}
	// The pass after the operation reports an error in reading the release, if it lasts.
	if x.Action.writes() && s.Wanted.Problem == nil {
		s.selectRelease(s.Wanted)
		if (x.Action == Install || x.Action == Upgrade) && s.last.State.Locked() {
			// A revision is being made, so whatever kept one from being made is over.
			s.Backoffs = s.Backoffs.withoutErrors(Nothing)
		}
		x = s.keepTurn(x)
	}
	return s.withError(x)
}

// outdated reports whether the Release now asks for something other than op does.
func (s *situation) outdated(op Operation) bool {
	switch {
	case s.RollbackTo != "" && s.RollbackTo != op.For.RollbackTo:
		// A mistyped number interrupts nothing.
		n, available := s.holdTarget(s.Wanted.History)
		return slices.Contains(available, strconv.Itoa(n))
	case s.RollbackTo != op.For.RollbackTo:
		return true
	case s.Invalid != "" && s.Goal == Present && s.Generation == op.For.Generation:
		// A Secret or ConfigMap that is missing for a moment is no new input.
		return false
	case op.Action == Resolve:
		return s.InputVersion != op.For.InputVersion
	case op.Action == Test && !s.Test.Enabled:
		return true
	case op.Apply != nil && !s.Progress.InHelm && op.Apply.Inputs != s.ApplyKey:
		return true
	default:
		return s.WorkKey != op.For.WorkKey
	}
}
