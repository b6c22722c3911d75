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

// remove makes the release absent, if it is this Release's to remove.
func remove(d *Desired, o *Observed, r *subject, m *State) Step {
	why := map[Goal]string{NotInstalled: "installed is false", movedAway: "the release moves", Deleted: "the Release was deleted"}[d.Goal]
	done := Step{Action: Nothing, Reason: common.ReasonNotInstalled}
	allowed := d.Goal == Deleted || d.May.Update && d.May.Delete
	absent := r.History.Absent()
	switch {
	case absent && (!remains(d, r, m) || !allowed || !r.ours):
		return done
	case !allowed:
		return stall(common.ReasonForbiddenByPolicy, "%s, but uninstalling needs both Update and Delete in managementPolicies", why)
	case !r.ours && d.Goal == NotInstalled:
		return stall(common.ReasonAdoptionHeld, "%s, but %s: uninstall it by hand, or set installed to true to adopt it first", why, whyNotOurs(r.Release))
	case !r.ours:
		done.LeftAlone = whyNotOurs(r.Release)
		done.Message = done.LeftAlone
		return done
	}
	if step, waits := awaitRecords(o.Now, r, m.Backoffs[Uninstall]); waits {
		return step
	}
	uninstall := act(Uninstall, common.ReasonUninstalling, "%s", why)
	if step, waits := awaitUninstall(d, o, r, m); waits {
		if d.ungated && step.Action == DryRun {
			// A forecast shows the whole move at this step.
			step.Plan = approved(d, r, m, uninstall).Plan
		}
		return step
	}
	if d.Goal == Deleted {
		return uninstall
	}
	return approved(d, r, m, uninstall)
}

// awaitUninstall returns the step that comes before an uninstall, if there is one.
func awaitUninstall(d *Desired, o *Observed, r *subject, m *State) (Step, bool) {
	switch {
	case r.state == Absent:
		return Step{}, false
	case d.Goal == movedAway && !d.May.Create:
		return stall(common.ReasonForbiddenByPolicy, "the release moves, but managementPolicies lack Create"), true
	case r.state == Corrupt:
		return stall(common.ReasonCorruptRecord, "%s", r.Summary.Corrupt), true
	case r.state == Locked:
		// An uninstall that was left half done is simply taken up again.
		if step := unlock(d, o, r, m); step.Action == Wait || r.last.State != revision.Uninstalling {
			return step, true
		}
	}
	if step, waits := awaitDependents(o.Order); waits || d.Goal != movedAway {
		return step, waits
	}

	// The old release of a move stays until the new one is known to be deployable.
	if step, waits := awaitDependencies(o.Order); waits {
		return step, true
	}
	if m.Chart == nil {
		return resolve(), true
	}
	if step, waits := awaitObjects(d, o.Gates); waits {
		return step, true
	}
	unchecked := !m.DryRunPassed && r.last.State != revision.Uninstalling
	return act(DryRun, common.ReasonPlanning, "checking that the release can be deployed as %s", describe(d.Target)), unchecked
}

// remains reports whether an uninstall has anything to remove of a release that is absent.
func remains(d *Desired, r *subject, m *State) bool {
	history := d.Goal == Deleted && !d.KeepHistory && len(r.History) > 0
	lostObjects := recordsLost(r, m) && len(m.Seen.Objects)+len(r.Retained) > 0
	// Undoing a first install retains the release's own data too.
	ownData := r.last.FirstInstall && len(r.Retained) > 0
	return history || lostObjects || ownData
}

// awaitRecords waits if an uninstall has worked, and only finalizers keep its records.
func awaitRecords(now time.Time, r *subject, uninstalls Backoff) (Step, bool) {
	if uninstalls.Runs == 0 || len(r.History) == 0 || slices.ContainsFunc(r.History, func(r revision.Revision) bool { return len(r.Finalizers) == 0 }) {
		return Step{}, false
	}
	step := stall(common.ReasonUninstalling, "the Secret %s/%s, which holds revision %d, is kept by the finalizer %s: have it removed",
		r.Place.Namespace, r.last.Secret, r.last.Number, strings.Join(r.last.Finalizers, ", "))
	// The delay is the time waited so far, so it doubles.
	step.Until = now.Add(min(max(now.Sub(uninstalls.At), time.Second), time.Minute))
	return step, true
}

// giveUp lets a deleted Release go once deletion has failed for as long as abandonAfter allows.
func giveUp(d *Desired, now time.Time, m State, x Decision) (Decision, State) {
	failing := x.Failure != "" || x.Error != nil
	if d.Goal != Deleted || x.Action == Nothing || !failing {
		m.FailingSince = time.Time{}
		return x, m
	}
	m.FailingSince = cmp.Or(m.FailingSince, now)
	if d.AbandonAfter == 0 {
		return x, m
	}
	if at := latest(m.FailingSince, d.DeletedAt).Add(d.AbandonAfter); now.Before(at) {
		x.Until = earliest(x.Until, at)
		return x, m
	}
	cause := cmp.Or(x.Error, &Problem{Message: x.Failure}).Message
	x.Action, x.Reason = Abandon, common.ReasonDeleting
	x.Message = fmt.Sprintf("%s; gave up uninstalling after %s, so the Helm release may still be on the target", cause, d.AbandonAfter)
	return x, m
}
