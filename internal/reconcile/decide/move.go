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

// SamePlace reports whether going from a to b is no move.
func SamePlace(a, b common.Target) bool {
	a.ServiceAccountName = b.ServiceAccountName
	return a == b
}

// Moving reports whether the spec names another Helm release than the recorded one.
func (s Saved) Moving(d Desired) bool { return s.Recorded != nil && !SamePlace(*s.Recorded, d.Target) }

// NeedsFormer reports whether Decide needs the recorded release as well as the wanted one.
// It does not with onMove: Orphan, so that a cluster which is gone for good can be left.
func (s Saved) NeedsFormer(d Desired, wanted Release) bool {
	leavesUnread := !d.staysPut() && (wanted.Problem != nil || d.OnMove == common.MoveOrphan)
	if !s.Moving(d) || d.ObservesOnly() || leavesUnread {
		return false
	}
	// With the same records in it, the new place is the old one under another ProviderConfig.
	return !sharesRecord(wanted.History, s.Seen.Recent)
}

// staysPut reports whether the Release works on the recorded release, wherever its spec points.
func (d Desired) staysPut() bool { return d.Goal == Deleted || d.RollbackTo != "" }

// locate decides on the wanted release or, until a move has left it, on the former one.
func locate(d *Desired, o *Observed, m State) (Decision, State) {
	wanted, former := o.Wanted, o.Former
	switch {
	case len(d.Finalizers) > 0:
		return Decision{Step: wait(common.ReasonDeleting, time.Time{}, "the finalizer %s has to be removed from this Release first", strings.Join(d.Finalizers, ", "))}, m
	case d.Goal == Deleted && m.Recorded == nil && wanted.Problem != nil && wanted.Problem.Reason == common.ReasonInvalidInput:
		// Nothing can have been installed under an invalid name.
		return Decision{Step: Step{Action: Nothing, Reason: common.ReasonNotInstalled}}, m
	case !m.Moving(*d):
		return decideOn(d, o, m, wanted)
	case former == nil && wanted.Problem != nil && !d.ObservesOnly():
		return blocked(d, o.Now, m, nil, *wanted.Problem)
	case isSameRelease(wanted, former, m.OwnedRecord):
		m.Recorded = new(d.Target)
		return decideOn(d, o, m, wanted)
	case former != nil && d.staysPut():
		return decideOn(d, o, m, *former)
	}

	var leftAlone string
	if former != nil {
		x, state := leave(d, o, m, *former)
		if x.Action != Nothing {
			return x, state
		}
		leftAlone = x.LeftAlone
	}
	m.Saved = Saved{SpentForce: m.SpentForce}
	x, m := decideOn(d, o, m, wanted)
	x.LeftAlone = leftAlone
	return x, m
}

// isSameRelease reports whether the wanted release is the recorded one, reached in another way. former may be nil.
func isSameRelease(wanted Release, former *Release, ownedRecord string) bool {
	if former == nil {
		return hasRecord(wanted.History, ownedRecord)
	}
	return slices.ContainsFunc(former.History, func(r revision.Revision) bool { return hasRecord(wanted.History, r.UID) })
}

// leave returns the decision for the former release of a move, or Nothing if it can be left.
func leave(d *Desired, o *Observed, m State, former Release) (Decision, State) {
	from, to := describe(former.Place), describe(d.Target)
	if p := former.Problem; p != nil {
		return blocked(d, o.Now, m, nil, Problem{common.ReasonMoveBlocked, fmt.Sprintf("cannot reach the old release %s: %s (set onMove to Orphan to leave it)", from, p.Message)})
	}
	c := compare(d, o.Now, &m, o.Wanted)
	adoptionRefusal := c.AdoptionRefusal
	if o.Wanted.History.Owner() != d.Owner {
		adoptionRefusal = cmp.Or(c.OtherChart, adoptionRefusal)
	}
	m = m.afterSeeing(d, o.Now, former)
	moveBlocked := func(format string, args ...any) (Decision, State) {
		return blocked(d, o.Now, m, &former, Problem{common.ReasonMoveBlocked, fmt.Sprintf(format, args...)})
	}

	installed := !former.History.Absent()
	switch {
	case installed && !isOurs(d, former, m.OwnedRecord):
		return Decision{Step: Step{Action: Nothing, LeftAlone: whyNotOurs(former)}}, m
	case d.OnMove != common.MoveUninstall && !installed:
		return Decision{Step: Step{Action: Nothing}}, m
	case d.OnMove != common.MoveUninstall:
		return moveBlocked("the release would move from %s to %s: revert the change, or set onMove to Uninstall or Orphan", from, to)
	case installed && o.Wanted.OtherOwner != "":
		return moveBlocked("the Helm release %s belongs to %s, so %s is kept: revert the change", to, o.Wanted.OtherOwner, from)
	case installed && adoptionRefusal != "":
		return moveBlocked("%s is kept, because %s exists and %s: revert the change, or set the annotation %s", from, to, adoptionRefusal, common.AnnotationForceUpgrade)
	case installed && d.Goal == Present && d.Refusal(o.Wanted) != "":
		return blocked(d, o.Now, m, &former, Problem{common.ReasonInvalidInput, d.Refusal(o.Wanted)})
	}
	away := *d
	if d.Goal == Present {
		away.Goal = movedAway
	}
	return decideOn(&away, o, m, former)
}

func describe(t common.Target) string {
	return fmt.Sprintf("%s/%s on %s %s", t.Namespace, t.Name, t.ProviderConfigKind, t.ProviderConfig)
}
