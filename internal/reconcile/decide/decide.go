// Package decide holds all policy: the next step for a Release, and what is remembered
// of it. It has no I/O and no clock, so the same arguments always give the same answer.
//
// A pass calls State.Advance with the spec and the last operation's result, reads the
// target, and calls Decide.
package decide

import (
	"cmp"
	"strings"
	"time"

	"github.com/providerhelm/provider-helm/apis/common"
	"github.com/providerhelm/provider-helm/internal/clients/helm/revision"
)

// foreignGrace is added to waitTimeout before someone else's lock is broken.
const foreignGrace = time.Minute

// Decide returns the one step that brings the observed closer to the desired, and the
// state to keep. If the decision has CheckGates, read Observed.Gates and call it again with
// the same state. If it then has Serving or CheckDrift, do the same for Observed.Live.
func Decide(d Desired, o Observed, state State) (Decision, State) {
	s := &situation{Desired: d, Observed: o, State: state}
	if d.ungated {
		s.Order = Order{}
	}
	var x Decision
	if o.Progress != nil {
		x = s.follow()
	} else {
		x = s.locate()
	}
	x.CheckGates = s.checksGates
	return s.giveUp(x), s.State
}

// A situation is Decide's working copy of its arguments.
type situation struct {
	Desired
	Observed
	State

	// Release is the one being decided on, and last is its last revision.
	Release
	last revision.Revision
	// checksGates is set once a rule has looked at Observed.Gates.
	checksGates bool
}

// decideOn returns the step for one Helm release.
func (s *situation) decideOn(r Release) Decision {
	if r.Problem != nil {
		return s.blocked(*r.Problem)
	}
	s.selectRelease(r)
	if s.Invalid != "" && s.RollbackTo == "" && s.OtherOwner == "" && (s.Goal == movedAway || s.Goal == Present && s.mayChange()) {
		return s.awaitInputs()
	}

	s.Attempts, s.UpstreamRetries = s.countAttempts(), 0
	x := s.next()
	if x.Action == Nothing || s.Goal != Present {
		s.Attempts = nil
	}
	if s.RollbackTo == "" {
		x = s.withHooks(x)
	}
	if x.Failure == "" && s.Attempts != nil {
		x.Failure, x.Steady = s.Attempts.LastError, false
	}
	x = s.withLive(x)
	x = s.withArguments(s.backOff(x))
	x.wakeAt(s.nextRefresh())
	s.updateSaved(x)
	return x
}

// awaitInputs returns the decision for a spec that cannot be deployed as it is.
func (s *situation) awaitInputs() Decision {
	if s.InvalidReason != common.ReasonWaitingForObject {
		return s.blocked(Problem{cmp.Or(s.InvalidReason, common.ReasonInvalidInput), s.Invalid})
	}
	x := wait(s.InvalidReason, time.Time{}, "%s", s.Invalid)
	x.Release = s.subject()
	s.readAgain(&x, false, s.Unserved)
	return x
}

// blocked returns the decision for a pass that cannot go on.
func (s *situation) blocked(p Problem) Decision {
	x := stall(p.Reason, "%s", p.Message)
	if s.Goal == Deleted {
		x = stall(p.Reason, "cannot uninstall: %s (to let go, set uninstall.abandonAfter or orphan the Release)", p.Message)
	}
	// Keep Ready while the cluster is unreachable: the workloads may still be running.
	x.Blocked, x.KeepReady = true, p.Reason == common.ReasonTargetUnavailable && s.WasReady && !s.HealthCheck
	x.Release = s.subject()
	s.readAgain(&x, true, false)
	return x
}

// subject returns the release that is being decided on, if one has been read.
func (s *situation) subject() *Release {
	if s.Place == (common.Target{}) {
		return nil
	}
	return new(s.Release)
}

// mayChange reports whether the policies allow work on the release. Finishing a first
// install is part of creating it.
func (s *situation) mayChange() bool {
	return s.May.Update || s.May.Create && (s.History.Absent() || s.History.FirstInstall(s.Owner))
}

// next names the release's state, and chooses the step for it.
func (s *situation) next() Decision {
	switch {
	case s.OtherOwner != "" && (s.Goal == Present || s.Goal == NotInstalled):
		return stall(common.ReasonOwnedByOther, "the Helm release belongs to %s: give this Release another external name or namespace, or orphan that one", s.OtherOwner)
	case s.Goal != Present:
		return s.remove()
	case s.RollbackTo != "":
		return s.hold()
	case s.History.Absent() && !s.May.Create:
		return stall(common.ReasonForbiddenByPolicy, "the Helm release does not exist, and managementPolicies lack Create")
	case s.History.Absent():
		return s.attempt(Install, "not installed")
	case s.Summary.Corrupt != "":
		return stall(common.ReasonCorruptRecord, "%s", s.Summary.Corrupt)
	case !s.mayChange():
		return s.reportOnly()
	case s.last.State.Locked():
		return s.unlock()
	case s.last.State == revision.Deployed && !s.testFailed():
		return s.keep()
	default:
		return s.remediate()
	}
}

// reportOnly returns the decision for a release that the policies forbid to change.
func (s *situation) reportOnly() Decision {
	switch {
	case s.last.State == revision.Deployed:
		return Decision{Action: Nothing, Reason: common.ReasonAvailable}
	case s.last.State.Locked():
		return wait(common.ReasonLocked, time.Time{}, "revision %d is %s", s.last.Number, s.last.State)
	default:
		return stall(common.ReasonForbiddenByPolicy, "revision %d is %s (%s), and managementPolicies lack Update", s.last.Number, s.last.State, s.Summary.Description)
	}
}

// unlock waits for whoever works on the last revision, and then frees it.
func (s *situation) unlock() Decision {
	who, lastSign, allowed := "someone else", s.Summary.Started, s.Timeout+foreignGrace
	if s.last.Process != "" {
		who, lastSign, allowed = "another provider process", s.last.Heartbeat, s.StaleAfter
	}
	if version := s.last.UID + "/" + s.last.ResourceVersion; version != s.LockedVersion {
		s.LockedVersion, s.LockedSince = version, s.Now
	}
	// The record was written before this process saw it, whatever the writer's clock says.
	if lastSign.After(s.LockedSince) {
		lastSign = s.LockedSince
	}
	free := lastSign.Add(allowed)
	// This process runs nothing for the Release, so its own lock is a leftover.
	leftover := s.last.Process == s.Process && s.last.Owner == s.Owner
	if !leftover && s.Now.Before(free) {
		return wait(common.ReasonLocked, free, "revision %d is %s: waiting for %s to finish", s.last.Number, s.last.State, who)
	}
	// Unlocking is a write, so it waits for all that would stop an adoption.
	if x, held := s.holdAdoption(); held && s.Goal == Present {
		return x
	}
	if s.Comparison.NeedsChart && !s.mayRemove() {
		return resolve()
	}
	return act(Unlock, common.ReasonUnlocking, "revision %d was left %s", s.last.Number, s.last.State)
}

// keep returns the step for a release whose last revision is deployed.
func (s *situation) keep() Decision {
	c := s.Comparison
	switch {
	case s.last.Rollback && s.last.Owner == s.Owner && len(s.History.Stale()) > 0:
		// The spec that failed may never be deployed, so this cannot wait for it.
		return act(Adopt, common.ReasonRollingBack, "finishing the rollback to revision %d", s.last.Base)
	case len(c.Changes) > 0 && s.May.Update:
		return s.attempt(Upgrade, strings.Join(c.Changes, "; "))
	case (c.NeedsChart || s.refreshDue()) && s.May.Update:
		return steady(resolve())
	case c.Relabel || len(s.History.Stale()) > 0 || s.awaitsTest() && !s.TestsGate() || s.withdrawn():
		return steady(act(Adopt, common.ReasonAdopting, "revision %d matches the spec", s.last.Number))
	case s.Test.Enabled && s.last.Test != revision.TestPassed && s.last.Test != revision.TestFailed:
		return act(Test, common.ReasonTesting, "running the tests of revision %d", s.last.Number)
	default:
		return Decision{Action: Nothing, Reason: common.ReasonAvailable}
	}
}

// awaitsTest reports whether the last revision is still marked as one that a failed
// test may undo.
func (s *situation) awaitsTest() bool {
	return s.last.FirstInstall || s.last.Test == revision.TestPending
}

// attempt returns an install or upgrade, or the first thing that it waits for.
func (s *situation) attempt(a Action, why string) Decision {
	if refusal := s.Refusal(s.Release); refusal != "" {
		return s.blocked(Problem{common.ReasonInvalidInput, refusal})
	}
	if s.refreshDue() {
		return resolve()
	}
	if x, ok := s.awaitRetry(); ok && !s.ungated {
		return x
	}
	switch {
	case s.Order.Cycle != "":
		return stall(common.ReasonDependencyCycle, "dependsOn forms a cycle, %s: remove one of its links", s.Order.Cycle)
	case s.Order.Waiting != "" && !s.ungated:
		return wait(common.ReasonWaitingForRelease, time.Time{}, "%s", s.Order.Waiting)
	case s.Chart == nil:
		return resolve()
	}
	if x, held := s.awaitObjects(); held {
		return x
	}
	if a == Install {
		return s.approved(act(a, common.ReasonInstalling, "%s", why))
	}
	if x, held := s.holdAdoption(); held {
		return x
	}
	// Approval comes first, so that it can be given ahead of the window.
	return s.inTurn(s.approved(act(a, common.ReasonUpgrading, "%s", why)))
}

// withLive says what Ready depends on, and takes in the state of the live objects.
func (s *situation) withLive(x Decision) Decision {
	deployed := s.Goal == Present && s.OtherOwner == "" && s.last.State == revision.Deployed
	x.KeepReady = x.Steady && s.WasServing
	x.Serving = deployed && (x.Action == Nothing || x.KeepReady)
	// Objects also have one manifest to match while a change waits, or after a rollback.
	x.CheckDrift = deployed && s.Summary.Corrupt == "" && s.Drift != common.DriftDisabled && (x.Steady || !x.Action.Operates())

	live := cmp.Or(s.Live, &Live{})
	// A repair comes last, so that one that keeps failing holds up nothing.
	switch {
	case !x.CheckDrift || live.DriftCount == 0 || s.Drift != common.DriftCorrect || !s.May.Update:
	case x.Action == Nothing:
		x.Action, x.Reason, x.Message, x.Steady, x.KeepReady = Repair, common.ReasonUpgrading, "correcting drift", true, s.WasServing
	case !x.Action.Operates() && x.heldAtGate() && s.last.Owner == s.Owner:
		// An upgrade can wait for days. Ready goes on saying for what.
		x.Action, x.Message = Repair, x.Message+"; correcting drift meanwhile"
	}
	if s.Live != nil && x.Serving && x.Action == Nothing && live.NotReady == nil && s.May.Delete {
		s.claim()
	}
	s.Unhealthy = live.Unhealthy
	failed := live.Failed || live.DriftError != "" || s.Gates != nil && s.Gates.ObjectFailed
	s.readAgain(&x, failed, live.NotReady != nil && !live.Watched || x.Reason == common.ReasonWaitingForObject && s.Unserved)
	x.wakeAt(live.Expires)
	return x
}

// updateSaved notes what must be known of x to a process that takes over.
func (s *situation) updateSaved(x Decision) {
	s.NewerVersion = s.stillHeldBack()
	switch {
	case s.OtherOwner != "":
		s.Recorded, s.Attempts = nil, nil
	case x.Action.writes() || s.Recorded != nil:
		s.Recorded = new(s.Place)
	}
	if x.Apply != nil && !x.Held {
		if s.Apply == nil || s.Apply.StartedAt != x.Apply.StartedAt && !x.Apply.AfterHelm {
			s.Hooks = nil
		}
		s.Apply = x.Apply
	}
	switch {
	case x.Action == Plan:
		s.Plan = nil
	case x.Action == Resolve, x.Action == DryRun, s.Manual && x.Approved != "":
		// The plan stays in view until it has been carried out.
	default:
		s.Plan = x.Plan
	}
	switch {
	case s.History.Owner() == s.Owner || s.History.Absent() || x.Action == Nothing:
		s.AdoptionHeldAt, s.AdoptionHeldFor = 0, ""
	case x.Reason == common.ReasonAdoptionHeld && s.Goal == Present && !s.editedSinceHeld():
		s.AdoptionHeldAt, s.AdoptionHeldFor = s.Generation, s.SpecHash
	}
	// Until the refresh after a restart has worked, another restart must repeat it.
	s.RefreshPending = s.RefreshPending && s.Refresh || s.Chart != nil && s.Chart.Refreshed && x.heldAtGate()
	if x.Action == Nothing {
		s.Chart = nil
	}
}
