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
func (s *situation) remove() Decision {
	why := map[Goal]string{NotInstalled: "installed is false", movedAway: "the release moves", Deleted: "the Release was deleted"}[s.Goal]
	uninstall, done := act(Uninstall, common.ReasonUninstalling, "%s", why), Decision{Action: Nothing, Reason: common.ReasonNotInstalled}
	allowed := s.Goal == Deleted || s.May.Update && s.May.Delete

	switch {
	case s.History.Absent() && (!s.remains() || !allowed || !s.mayRemove()):
		return done
	case !allowed:
		return stall(common.ReasonForbiddenByPolicy, "%s, but uninstalling needs both Update and Delete in managementPolicies", why)
	case !s.mayRemove() && s.Goal == NotInstalled:
		return stall(common.ReasonAdoptionHeld, "%s, but %s: uninstall it by hand, or set installed to true to adopt it first", why, s.notOurs())
	case !s.mayRemove():
		done.LeftAlone = s.notOurs()
		done.Message = done.LeftAlone
		return done
	}
	if x, ok := s.awaitRecords(); ok {
		return x
	}
	switch {
	case s.History.Absent() && s.Goal == Deleted:
		return uninstall
	case s.History.Absent():
		return s.approved(uninstall)
	case s.Goal == movedAway && !s.May.Create:
		return stall(common.ReasonForbiddenByPolicy, "%s, but managementPolicies lack Create", why)
	case s.Summary.Corrupt != "":
		return stall(common.ReasonCorruptRecord, "%s", s.Summary.Corrupt)
	}
	if s.last.State.Locked() {
		// An uninstall that was left half done is simply taken up again.
		if x := s.unlock(); x.Action == Wait || s.last.State != revision.Uninstalling {
			return x
		}
	}
	switch {
	case s.Order.Waiting != "":
		return wait(common.ReasonWaitingForRelease, time.Time{}, "%s", s.Order.Waiting)
	case s.Goal == movedAway && s.Chart == nil:
		return resolve()
	}
	if s.Goal == movedAway {
		// The old release stays for as long as the new one could not be installed.
		if x, held := s.awaitObjects(); held {
			return x
		}
	}
	switch {
	case s.Goal == movedAway && !s.DryRunPassed && s.last.State != revision.Uninstalling:
		// The old release stays until the new one is known to be deployable.
		return act(DryRun, common.ReasonPlanning, "checking that the release can be deployed as %s", describe(s.Target))
	case s.Goal == Deleted:
		return uninstall
	default:
		return s.approved(uninstall)
	}
}

// remains reports whether an uninstall has anything to remove of a release that is absent.
func (s *situation) remains() bool {
	history := s.Goal == Deleted && !s.KeepHistory && len(s.History) > 0
	lostObjects := s.recordsLost() && len(s.Seen.Objects)+len(s.Retained) > 0
	// Undoing a first install retains the release's own data too.
	ownData := s.last.FirstInstall && len(s.Retained) > 0
	return history || lostObjects || ownData
}

// awaitRecords waits if an uninstall has worked, and only finalizers keep its records.
func (s *situation) awaitRecords() (Decision, bool) {
	b := s.Backoffs[Uninstall]
	if b.Runs == 0 || len(s.History) == 0 || slices.ContainsFunc(s.History, func(r revision.Revision) bool { return len(r.Finalizers) == 0 }) {
		return Decision{}, false
	}
	x := stall(common.ReasonUninstalling, "the Secret %s/%s, which holds revision %d, is kept by the finalizer %s: have it removed",
		s.Place.Namespace, s.last.Secret, s.last.Number, strings.Join(s.last.Finalizers, ", "))
	// The delay is the time waited so far, so it doubles.
	x.Until = s.Now.Add(min(max(s.Now.Sub(b.At), time.Second), time.Minute))
	return x, true
}

// giveUp lets a deleted Release go once deletion has failed for as long as abandonAfter allows.
func (s *situation) giveUp(x Decision) Decision {
	if s.Goal != Deleted || x.Action == Nothing || x.Failure == "" && x.Error == nil {
		s.FailingSince = time.Time{}
		return x
	}
	s.FailingSince = cmp.Or(s.FailingSince, s.Now)
	if s.AbandonAfter == 0 {
		return x
	}
	at := slices.MaxFunc([]time.Time{s.FailingSince, s.DeletedAt}, time.Time.Compare).Add(s.AbandonAfter)
	if s.Now.Before(at) {
		x.wakeAt(at)
		return x
	}
	cause := cmp.Or(x.Error, &Problem{Message: x.Failure}).Message
	x.Action, x.Reason = Abandon, common.ReasonDeleting
	x.Message = fmt.Sprintf("%s; gave up uninstalling after %s, so the Helm release may still be on the target", cause, s.AbandonAfter)
	return x
}
