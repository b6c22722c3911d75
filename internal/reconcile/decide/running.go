package decide

import (
	"slices"
	"time"

	"github.com/providerhelm/provider-helm/apis/common"
)

// follow returns the decision of the running operation again, and says whether to cancel it.
func follow(d *Desired, o *Observed, m State) (Decision, State) {
	if m.Operation == nil {
		// The operation is that of an earlier Release of this name.
		return Decision{Step: wait(common.ReasonLocked, o.Now.Add(time.Second), "waiting for an earlier operation to stop")}, m
	}
	op := m.Operation
	x := Decision{Step: op.Step, Arguments: op.Arguments, Release: op.Release, Timing: Running, Ready: readySource(&m, op.Step, false)}
	x.LeftAlone, x.Until = "", time.Time{}
	if isOutdated(d, o, op) {
		x.Timing = Outdated
	}
	if o.Progress.Hooks != nil {
		m.Hooks = *o.Progress.Hooks
	}
	// The pass after the operation reports an error in reading the release, if it lasts.
	seen := x.Action.writes() && o.Wanted.Problem == nil
	last := o.Wanted.History.Last()
	if seen {
		m = m.afterSeeing(d, o.Now, o.Wanted)
	}
	if seen && x.Action.deploys() && last.State.Locked() {
		// A revision is being made, so whatever kept one from being made is over.
		m.Backoffs = m.Backoffs.withoutErrors(Nothing)
	}
	// An upgrade can lose its turn while it waits for a slot, until it has made a revision or run a hook.
	if seen && x.InTurn && x.Timing == Running && last.UID == op.Release.History.Last().UID && !hooksBegun(&m, x.HookRun) {
		r := &subject{Release: *op.Release, comparison: op.Comparison}
		turn, lost := awaitTurn(d, o, r, &m)
		if turn.Action == ReadGates {
			return Decision{Step: turn, Need: needOf(d, r, &m)}, m
		}
		x.Until = turn.Until
		if lost {
			x.Timing = Outdated
		}
	}
	problem, ends := standingError(o.Now, &m, x.Step)
	x.Error, x.Until = problem, earliest(x.Until, ends)
	return x, m
}

// isOutdated reports whether the Release now asks for something other than op does.
func isOutdated(d *Desired, o *Observed, op *Operation) bool {
	switch {
	case d.RollbackTo != "" && d.RollbackTo != op.For.RollbackTo:
		// A mistyped number interrupts nothing.
		return slices.Contains(pinnable(o.Wanted.History), pinnedNumber(d))
	case d.RollbackTo != op.For.RollbackTo:
		return true
	case d.Invalid != "" && d.Goal == Present && d.Generation == op.For.Generation:
		// A Secret or ConfigMap that is missing for a moment is no new input.
		return false
	case op.Action == Resolve:
		return d.InputVersion != op.For.InputVersion
	case op.Action == Test && !d.Test.Enabled:
		return true
	case op.HookRun != nil && !o.Progress.InHelm && op.HookRun.Inputs != d.HookRunKey:
		return true
	default:
		return d.WorkKey != op.For.WorkKey
	}
}
