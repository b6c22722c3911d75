package decide

import (
	"cmp"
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

	// Furthest is the first by ComparePeers of the Releases that rollout.after selects, or nil if
	// it selects none. Cycle names a cycle that leads from that one back to this Release.
	Furthest *Peer
	Cycle    string
}

// Ungated returns the spec with nothing left that only holds a step back: dependsOn, waitFor,
// rollout, windows, approval, and the delay and budget of retries. It is for forecasts.
func (d Desired) Ungated() Desired {
	d.ungated, d.Manual, d.WaitsForObjects = true, false, false
	return d
}

// gates returns Observed.Gates, and asks for them if they have yet to be read.
func (s *situation) gates() (Gates, bool) {
	s.checksGates = true
	return *cmp.Or(s.Gates, &Gates{}), s.Gates != nil
}

// awaitObjects returns the decision that holds a deploy for waitFor, if there is one.
func (s *situation) awaitObjects() (Decision, bool) {
	if !s.WaitsForObjects {
		return Decision{}, false
	}
	switch g, read := s.gates(); {
	case !read:
		return wait(common.ReasonWaitingForObject, time.Time{}, "the objects in waitFor have not been read yet"), true
	case g.Object == nil:
		return Decision{}, false
	case g.ObjectFailed:
		return stall(g.Object.Reason, "%s", g.Object.Message), true
	default:
		return wait(g.Object.Reason, time.Time{}, "%s", g.Object.Message), true
	}
}

// inTurn returns x, unless it is an upgrade that has to wait for its rollout or for a window.
func (s *situation) inTurn(x Decision) Decision {
	if x.Action != Upgrade || s.ungated || s.History.FirstInstall(s.Owner) || s.upgradeBegun() || s.forced() {
		return x
	}
	turn, held := s.awaitTurn()
	if held {
		// The approval stays good, and its plan in view.
		turn.Approved = x.Approved
		return turn
	}
	// The operation may still be waiting for a slot when the window closes.
	x.NeedsTurn = true
	x.wakeAt(turn.Until)
	return x
}

// keepTurn cancels a running upgrade that loses its turn before it has made a revision or run a
// hook, as one can that waits for a slot.
func (s *situation) keepTurn(x Decision) Decision {
	if x.Action == Upgrade && x.NeedsTurn && !x.Cancel && s.last.UID == x.Release.History.Last().UID && !s.hooksBegun(x.Apply) {
		turn, lost := s.awaitTurn()
		x.Cancel, x.Until = lost, turn.Until
	}
	return x
}

// awaitTurn returns the decision that keeps an upgrade from starting, if there is one. Otherwise
// the decision's Until is when the open window may close.
func (s *situation) awaitTurn() (Decision, bool) {
	if x, held := s.awaitRollout(); held {
		return x, true
	}
	open, until := s.Windows.At(s.Now)
	if open {
		return Decision{Until: until}, false
	}
	return wait(common.ReasonWaitingForWindow, until, "the next window for an upgrade opens at %s", until.Format(time.RFC3339)), true
}

// upgradeBegun reports whether the upgrade to today's inputs has had its turn, and is to be finished.
// After a rollback only the attempts tell, because the same inputs may be asked for anew much later.
func (s *situation) upgradeBegun() bool {
	// A reconcile request or a longer waitTimeout changes the inputs, but not what is deployed.
	repeats := s.last.Owner == s.Owner && s.last.Content == s.Chart.Identity() && len(s.Comparison.Changes) == 0
	if s.Attempts != nil || !s.last.Rollback && (repeats || s.current() && s.last.State != revision.Deployed) {
		return true
	}
	return s.hooksBegun(s.Apply) && s.Apply.Inputs == s.ApplyKey && s.Apply.ChartVersion == s.Chart.Version
}

// hooksBegun reports whether a, which may be nil, is an unfinished upgrade that has run a hook.
func (s *situation) hooksBegun(a *common.Apply) bool {
	return a != nil && a.Operation == common.OperationUpgrade && a.Phase != common.ApplySucceeded && (len(s.Hooks) > 0 || a.Error != "")
}

// forced reports whether the force-upgrade value has yet to be tried. One that led to a failure
// must not open the gates for every later change.
func (s *situation) forced() bool {
	force := s.Force(s.Desired, s.History)
	for _, r := range slices.Backward(s.History.Live()) {
		if r.Force == force {
			return false
		}
		if !r.Rollback && (r.State == revision.Deployed || r.State == revision.Superseded) {
			break
		}
	}
	return force != ""
}

// heldAtGate reports whether x waits for waitFor, a rollout or a window.
func (x Decision) heldAtGate() bool {
	return x.WaitsFor != "" || x.Reason == common.ReasonWaitingForRollout || x.Reason == common.ReasonWaitingForWindow || x.Reason == common.ReasonWaitingForObject
}
