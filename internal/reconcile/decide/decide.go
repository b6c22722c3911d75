// Package decide holds all policy: the next step for a Release, and what is remembered
// of it. It has no I/O and no clock, so the same arguments always give the same answer.
//
// A pass calls State.Advance with the spec and the last operation's result, reads the
// target, and calls Decide.
//
// A rule's arguments say what it reads: d is the spec, o the world, r the Helm release in
// it that is being decided on, and m the memory. No rule changes what a pointer leads to.
package decide

import (
	"cmp"
	"fmt"
	"strings"
	"time"

	"github.com/providerhelm/provider-helm/apis/common"
	"github.com/providerhelm/provider-helm/internal/clients/helm/revision"
)

// Decide returns the one step that brings the observed closer to the desired, and the state to keep.
//
// If the action is ReadGates, read Observed.Gates and call it again with the same state. If the decision
// then ReadsObjects, do the same for Observed.Live.
func Decide(d Desired, o Observed, m State) (x Decision, _ State) {
	if d.ungated {
		o = o.ungated()
	}
	chart := m.Chart
	if o.Progress != nil {
		x, m = follow(&d, &o, m)
	} else {
		x, m = locate(&d, &o, m)
	}
	if x.Action == ReadGates {
		return x, m
	}
	x, m = track(&d, &o, m, x, chart)
	return giveUp(&d, o.Now, m, x)
}

// decideOn returns the decision for one Helm release. It notes what has been seen, names the release's
// state, chooses the step for that, and notes the step.
func decideOn(d *Desired, o *Observed, m State, release Release) (Decision, State) {
	if release.Problem != nil {
		return blocked(d, o.Now, m, nil, *release.Problem)
	}
	m = m.afterSeeing(d, o.Now, release)
	r := assess(d, o.Now, &m, release)
	if d.Invalid != "" && needsInputs(d, r) {
		return awaitInputs(d, o, m, r)
	}
	m.Attempts, m.UpstreamRetries = countAttempts(d, o.Now, r, &m), 0

	step := choose(d, o, r, &m)
	if step.Action == Nothing && needsContent(d, o, r, &m) {
		step = steady(resolve())
	}
	switch step.Action {
	case ReadGates:
		return Decision{Step: step, Need: needOf(d, r, &m)}, m
	case Blocked:
		return blocked(d, o.Now, m, &release, Problem{step.Reason, step.Message})
	default:
		m = m.withoutSpentWork(d, step)
		return conclude(d, o, m, r, withHooks(d, o.Now, r, &m, step))
	}
}

// choose returns the step for the release's state.
func choose(d *Desired, o *Observed, r *subject, m *State) Step {
	switch {
	case r.state == OwnedByOther && (d.Goal == Present || d.Goal == NotInstalled):
		return stall(common.ReasonOwnedByOther, "the Helm release belongs to %s: give this Release another external name or namespace, or orphan that one", r.OtherOwner)
	case d.Goal != Present:
		return remove(d, o, r, m)
	case d.RollbackTo != "":
		return pinRevision(d, o, r, m)
	case r.state != Absent && r.state != Corrupt && !mayChange(d, r):
		return reportOnly(r)
	}

	switch r.state {
	case Absent:
		if !d.May.Create {
			return stall(common.ReasonForbiddenByPolicy, "the Helm release does not exist, and managementPolicies lack Create")
		}
		return attempt(d, o, r, m, Install, "not installed")
	case Corrupt:
		return stall(common.ReasonCorruptRecord, "%s", r.Summary.Corrupt)
	case Locked:
		return unlock(d, o, r, m)
	case Failed:
		return remediate(d, o, r, m)
	case RolledBack:
		// The spec that failed may never be deployed, so this cannot wait for it.
		return act(Adopt, common.ReasonRollingBack, "finishing the rollback to revision %d", r.last.Base)
	case OutOfDate:
		return attempt(d, o, r, m, Upgrade, strings.Join(r.comparison.Changes, "; "))
	default:
		return keep(d, o.Now, r, m)
	}
}

// keep returns the step for a release of which nothing is known to differ from the spec.
func keep(d *Desired, now time.Time, r *subject, m *State) Step {
	switch {
	case r.state == Unverified, d.May.Update && refreshDue(d, now, r, m):
		return steady(resolve())
	case r.state == Unlabelled:
		return steady(act(Adopt, common.ReasonAdopting, "revision %d matches the spec", r.last.Number))
	case r.state == Untested:
		return act(Test, common.ReasonTesting, "running the tests of revision %d", r.last.Number)
	default:
		return Step{Action: Nothing, Reason: common.ReasonAvailable}
	}
}

// attempt returns an install or upgrade, or the first thing that it waits for.
func attempt(d *Desired, o *Observed, r *subject, m *State, a Action, why string) Step {
	if refusal := d.Refusal(r.Release); refusal != "" {
		return act(Blocked, common.ReasonInvalidInput, "%s", refusal)
	}
	if refreshDue(d, o.Now, r, m) {
		return resolve()
	}
	if step, waits := awaitRetry(d, o.Now, m.Attempts); waits && !d.ungated {
		return step
	}
	if step, waits := awaitDependencies(o.Order); waits {
		return step
	}
	if m.Chart == nil {
		return resolve()
	}
	if until := republishedUntil(d, o.Now, r.Release, m.Chart); !until.IsZero() {
		return wait(common.ReasonChartUnavailable, until, "version %s was published again with other content, which is as old as chart.minAge at %s", m.Chart.Version, until.UTC().Format(time.RFC3339))
	}
	if step, waits := awaitObjects(d, o.Gates); waits {
		return step
	}
	if a == Install {
		return inTurn(d, o, r, m, approved(d, r, m, act(a, common.ReasonInstalling, "%s", why)))
	}
	if step, refused := refuseAdoption(d, r, m); refused {
		return step
	}
	// Approval comes first, so that it can be given ahead of the window.
	return inTurn(d, o, r, m, approved(d, r, m, act(a, common.ReasonUpgrading, "%s", why)))
}

// mayChange reports whether the policies allow work on the release. Finishing a first
// install is part of creating it.
func mayChange(d *Desired, r *subject) bool {
	creating := r.History.Absent() || r.History.FirstInstall(d.Owner)
	return d.May.Update || d.May.Create && creating
}

// reportOnly returns the step for a release that the policies forbid to change.
func reportOnly(r *subject) Step {
	switch {
	case r.last.State == revision.Deployed:
		return Step{Action: Nothing, Reason: common.ReasonAvailable}
	case r.state == Locked:
		return wait(common.ReasonLocked, time.Time{}, "revision %d is %s", r.last.Number, r.last.State)
	default:
		return stall(common.ReasonForbiddenByPolicy, "revision %d is %s (%s), and managementPolicies lack Update", r.last.Number, r.last.State, r.Summary.Description)
	}
}

// needsInputs reports whether any step for the release would use the spec's chart and values.
func needsInputs(d *Desired, r *subject) bool {
	deploys := d.Goal == movedAway || d.Goal == Present && mayChange(d, r)
	return deploys && d.RollbackTo == "" && r.state != OwnedByOther
}

// awaitInputs returns the decision for a spec that cannot be deployed as it is.
func awaitInputs(d *Desired, o *Observed, m State, r *subject) (Decision, State) {
	if d.InvalidReason != common.ReasonWaitingForObject {
		return blocked(d, o.Now, m, &r.Release, Problem{cmp.Or(d.InvalidReason, common.ReasonInvalidInput), d.Invalid})
	}
	var again time.Time
	m.Backoffs, again = m.Backoffs.afterReading(o.Now, unwatchedIf(o.Unserved))
	return Decision{Step: wait(d.InvalidReason, again, "%s", d.Invalid), Release: &r.Release}, m
}

// blocked returns the decision for a pass that cannot go on. release is nil if none could be read.
func blocked(d *Desired, now time.Time, m State, release *Release, p Problem) (Decision, State) {
	x := Decision{Step: act(Blocked, p.Reason, "%s", p.Message), Release: release}
	if d.Goal == Deleted {
		x.Message = fmt.Sprintf("cannot uninstall: %s (to let go, set uninstall.abandonAfter or orphan the Release)", p.Message)
	}
	x.Failure = x.Message
	// Keep Ready while the cluster is unreachable: the workloads may still be running.
	if p.Reason == common.ReasonTargetUnavailable && m.WasReady && !d.HealthCheck {
		x.Ready = ReadyUnchanged
	}
	m.Backoffs, x.Until = m.Backoffs.afterReading(now, readFailed)
	return x, m
}
