package decide

import (
	"cmp"
	"slices"
	"time"

	"github.com/providerhelm/provider-helm/apis/common"
	"github.com/providerhelm/provider-helm/internal/clients/helm/revision"
)

// conclude returns the decision to take a step: what Ready then depends on, when the step may start and
// with which arguments. It also returns the state that has noted all this.
func conclude(d *Desired, o *Observed, m State, r *subject, step Step) (Decision, State) {
	if step.Failure == "" && m.Attempts != nil {
		step.Failure, step.Steady = m.Attempts.LastError, false
	}
	deployed := d.Goal == Present && r.state != OwnedByOther && r.last.State == revision.Deployed
	ready := readySource(&m, step, deployed)
	// Objects also have one manifest to match while a change waits, or after a rollback.
	atRest := step.Steady || !step.Action.Operates()
	checksDrift := deployed && atRest && r.Summary.Corrupt == "" && d.Drift != common.DriftDisabled
	// A proof also depends on the health with which its change is left.
	checksHealth := ready == ReadyFromObjects && d.HealthCheck || deployed && r.Summary.Corrupt == "" && o.Selection.Any()

	live := cmp.Or(o.Live, &Live{})
	if checksDrift && live.DriftCount > 0 {
		step = withRepair(d, r, step)
	}
	isReady := o.Live != nil && ready == ReadyFromObjects && live.NotReady == nil
	if isReady && step.Action == Nothing && d.May.Delete {
		m = m.owning(d, r.History)
	}
	m.Unhealthy = live.Unhealthy

	var readAgain time.Time
	m.Backoffs, readAgain = m.Backoffs.afterReading(o.Now, readingOf(o, step))
	if !step.Action.Operates() {
		m.Backoffs = m.Backoffs.withoutErrors(stillWanted(d, o.Now, r, &m))
	}
	timing, backoffEnds := timingOf(d, o.Now, &m, step.Action)
	problem, problemEnds := standingError(o.Now, &m, step)
	step.Until = earliest(step.Until, readAgain, live.Expires, backoffEnds, problemEnds, nextRefresh(d, o.Now, r, &m))

	x := Decision{
		Step: step, Arguments: argumentsFor(d, o, r, &m, step), Release: &r.Release, Comparison: r.comparison,
		Timing: timing, Error: problem, Ready: ready, ChecksDrift: checksDrift, ChecksHealth: checksHealth,
	}
	return x, m.afterDeciding(d, r, x)
}

func readySource(m *State, step Step, deployed bool) ReadySource {
	unchanged := step.Steady && m.WasServing
	switch {
	case deployed && (step.Action == Nothing || unchanged):
		return ReadyFromObjects
	case unchanged:
		return ReadyUnchanged
	default:
		return ReadyFromStep
	}
}

// withRepair returns the step for a release that has drifted. A repair comes last, so that one
// that keeps failing holds up nothing.
func withRepair(d *Desired, r *subject, step Step) Step {
	switch {
	case d.Drift != common.DriftCorrect || !d.May.Update:
	case step.Action == Nothing:
		step.Action, step.Reason, step.Message, step.Steady = Repair, common.ReasonUpgrading, "correcting drift", true
	case !step.Action.Operates() && step.waitsAtGate() && r.last.Owner == d.Owner:
		// An upgrade can wait for days. Ready goes on saying for what.
		step.Action = Repair
		step.Message += "; correcting drift meanwhile"
	}
	return step
}

// readingOf says how the pass's own reading has gone.
func readingOf(o *Observed, step Step) readOutcome {
	live := cmp.Or(o.Live, &Live{})
	gateFailed := o.Gates != nil && o.Gates.ObjectFailed
	if live.Failed || live.HealthUnknown || live.DriftError != "" || gateFailed {
		return readFailed
	}
	unready := (live.NotReady != nil || live.HealthProblem != "") && !live.Watched
	unserved := step.Reason == common.ReasonWaitingForObject && o.Unserved
	return unwatchedIf(unready || unserved)
}

// stillWanted returns the action whose error still matters although no operation is due, or Nothing.
func stillWanted(d *Desired, now time.Time, r *subject, m *State) Action {
	if refreshWanted(d, now, r, m) {
		return Resolve
	}
	return Nothing
}

// earliest returns the first of the times that are set, or zero.
func earliest(times ...time.Time) (first time.Time) {
	for _, t := range times {
		if !t.IsZero() && (first.IsZero() || t.Before(first)) {
			first = t
		}
	}
	return first
}

// latest returns the later time in UTC, so that equal times are equal values.
func latest(a, b time.Time) time.Time {
	return slices.MaxFunc([]time.Time{a, b}, time.Time.Compare).UTC()
}
