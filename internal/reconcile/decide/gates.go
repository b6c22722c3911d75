package decide

import (
	"slices"
	"time"

	"github.com/providerhelm/provider-helm/apis/common"
	"github.com/providerhelm/provider-helm/internal/clients/helm/revision"
)

// Gates is the state of what waitFor and rollout name.
type Gates struct {
	// Object says which object in waitFor is missing or unhealthy, if one is. With ObjectFailed,
	// it says why one cannot be read.
	Object       *Problem
	ObjectFailed bool

	// Furthest is the one furthest from the decision's Need of the Releases that rollout.after selects, or nil if
	// it selects none. Cycle names a cycle that leads from that one back to this Release.
	Furthest *Shortfall
	Cycle    string
}

// Ungated returns the spec with nothing left that only holds a step back: dependsOn, waitFor, rollout, windows,
// budgets, approval, finalizers, an operation under way, the labelling of records, and the delay and budget of
// retries. It is for forecasts. A step that would need approval has the plan's ID.
func (d Desired) Ungated() Desired {
	d.ungated, d.WaitsForObjects, d.Finalizers = true, false, nil
	return d
}

// ungated returns the world in which no other Release and no operation holds a step back.
func (o Observed) ungated() Observed {
	o.Order, o.Wanted = Order{}, o.Wanted.unlocked()
	if o.Former != nil {
		o.Former = new(o.Former.unlocked())
	}
	return o
}

func (r Release) unlocked() Release {
	if last := r.History.Last(); last.State.Locked() {
		r.History = slices.Clone(r.History)
		r.History[len(r.History)-1] = last.Unlocked()
	}
	return r
}

// awaitObjects returns the step that holds a deploy for waitFor, if there is one.
func awaitObjects(d *Desired, g *Gates) (Step, bool) {
	switch {
	case !d.WaitsForObjects:
		return Step{}, false
	case g == nil:
		return Step{Action: ReadGates}, true
	case g.Object == nil:
		return Step{}, false
	case g.ObjectFailed:
		return stall(g.Object.Reason, "%s", g.Object.Message), true
	default:
		return wait(g.Object.Reason, time.Time{}, "%s", g.Object.Message), true
	}
}

// inTurn returns the step, unless it is an upgrade that has to wait for its rollout, a window or a budget.
func inTurn(d *Desired, o *Observed, r *subject, m *State, step Step) Step {
	if d.ungated || !changesWhatRan(d, r, m, step.Action) || upgradeBegun(d, r, m) || forced(d, r, m) {
		return step
	}
	turn, waits := awaitTurn(d, o, r, m)
	if waits {
		// The approval stays good, and its plan in view.
		turn.Approved = step.Approved
		return turn
	}
	// The operation may still be waiting for a slot when the window closes.
	step.InTurn, step.Until = true, turn.Until
	return step
}

// changesWhatRan reports whether an action is an upgrade. So is the install of a release that has lost its
// records, unless it restores what was deployed.
func changesWhatRan(d *Desired, r *subject, m *State, a Action) bool {
	if a == Install && recordsLost(r, m) && !m.Moving(*d) {
		was := m.deployedChange()
		sameChart := was.Chart == m.Chart.Identity() || was.Chart == "" && m.Seen.Version == m.Chart.Version
		return !sameChart || was.Values != d.ValuesKey
	}
	return a == Upgrade && !r.History.FirstInstall(d.Owner)
}

// awaitTurn returns the step that keeps an upgrade from starting, if there is one. Otherwise
// the step's Until is when the open window may close.
func awaitTurn(d *Desired, o *Observed, r *subject, m *State) (Step, bool) {
	if step, waits := awaitRollout(d, o, needOf(d, r, m), m.ChangedAt); waits {
		return step, true
	}
	open, until := d.Windows.At(o.Now)
	if !open {
		return wait(common.ReasonWaitingForWindow, until, "the next window for an upgrade opens at %s", until.Format(time.RFC3339)), true
	}
	// A budget comes last, so that an upgrade which cannot start takes no place.
	step, waits := awaitPlace(o, m)
	step.Until = until
	return step, waits
}

// upgradeBegun reports whether the upgrade to today's inputs has had its turn, and is to be finished.
// After a rollback only the attempts tell, because the same inputs may be asked for anew much later.
func upgradeBegun(d *Desired, r *subject, m *State) bool {
	last := r.last
	// A reconcile request or a longer waitTimeout changes the inputs, but not what is deployed.
	repeats := last.Owner == d.Owner && last.Content == m.Chart.Identity() && len(r.comparison.Changes) == 0
	unfinished := isCurrent(d, last, m.Chart) && last.State != revision.Deployed
	revisionBegun := !last.Rollback && (repeats || unfinished)
	hookRan := hooksBegun(m, m.HookRun) && m.HookRun.Inputs == d.HookRunKey && m.HookRun.ChartVersion == m.Chart.Version
	return m.Attempts != nil || revisionBegun || hookRan
}

// hooksBegun reports whether run, which may be nil, is an unfinished upgrade that has run a hook.
func hooksBegun(m *State, run *common.Apply) bool {
	return run != nil && run.Operation == common.OperationUpgrade && run.Phase != common.ApplySucceeded && (len(m.Hooks) > 0 || run.Error != "")
}

// forced reports whether the force-upgrade value has yet to be tried. One that led to a failure
// must not open the gates for every later change.
func forced(d *Desired, r *subject, m *State) bool {
	force := forceFor(d, r.History, m.SpentForce)
	for _, rev := range slices.Backward(r.History.Live()) {
		if rev.Force == force {
			return false
		}
		if !rev.Rollback && rev.State.Worked() {
			break
		}
	}
	return force != ""
}

// waitsAtGate reports whether the step waits for waitFor, a rollout, a window or a budget.
func (s Step) waitsAtGate() bool {
	switch s.Reason {
	case common.ReasonWaitingForObject, common.ReasonWaitingForRollout, common.ReasonWaitingForWindow, common.ReasonWaitingForBudget:
		return true
	default:
		return s.WaitsFor != ""
	}
}
