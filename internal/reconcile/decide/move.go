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
	if !s.Moving(d) || d.ObservesOnly() || !d.staysPut() && (wanted.Problem != nil || d.OnMove == common.MoveOrphan) {
		return false
	}
	// With the same records in it, the new place is the old one under another ProviderConfig.
	return !slices.ContainsFunc(s.Seen.Recent, func(r common.Revision) bool { return holds(wanted.History, r.Record) })
}

// staysPut reports whether the Release works on the recorded release, wherever its spec points.
func (d Desired) staysPut() bool { return d.Goal == Deleted || d.RollbackTo != "" }

// locate decides on the wanted release or, until a move has left it, on the former one.
func (s *situation) locate() Decision {
	switch {
	case len(s.Finalizers) > 0:
		return wait(common.ReasonDeleting, time.Time{}, "the finalizer %s has to be removed from this Release first", strings.Join(s.Finalizers, ", "))
	case s.Goal == Deleted && s.Recorded == nil && s.Wanted.Problem != nil && s.Wanted.Problem.Reason == common.ReasonInvalidInput:
		// Nothing can have been installed under an invalid name.
		return Decision{Action: Nothing, Reason: common.ReasonNotInstalled}
	case !s.Moving(s.Desired):
		return s.decideOn(s.Wanted)
	case s.Former == nil && s.Wanted.Problem != nil && !s.ObservesOnly():
		return s.blocked(*s.Wanted.Problem)
	}

	var left Decision
	if s.Former != nil && !slices.ContainsFunc(s.Former.History, func(r revision.Revision) bool { return holds(s.Wanted.History, r.UID) }) {
		if s.staysPut() {
			return s.decideOn(*s.Former)
		}
		old := *s
		if left = old.decideOnFormer(); left.Action != Nothing {
			s.State, s.checksGates = old.State, old.checksGates
			return left
		}
	} else if s.Former != nil || holds(s.Wanted.History, s.OwnedRecord) {
		s.Recorded = new(s.Target)
		return s.decideOn(s.Wanted)
	}
	s.Saved = Saved{SpentForce: s.SpentForce}
	x := s.decideOn(s.Wanted)
	x.LeftAlone = left.LeftAlone
	return x
}

// decideOnFormer returns the step for the former release of a move, or Nothing if it can be left.
func (s *situation) decideOnFormer() Decision {
	from, to := describe(s.Former.Place), describe(s.Target)
	blocked := func(format string, args ...any) Decision {
		return s.blocked(Problem{common.ReasonMoveBlocked, fmt.Sprintf(format, args...)})
	}
	if p := s.Former.Problem; p != nil {
		return blocked("cannot reach the old release %s: %s (set onMove to Orphan to leave it)", from, p.Message)
	}
	s.selectRelease(*s.Former)
	installed, hold := !s.History.Absent(), s.Comparison.Hold
	if s.Wanted.History.Owner() != s.Owner {
		hold = cmp.Or(s.Comparison.OtherChart, hold)
	}
	switch {
	case installed && !s.mayRemove():
		return Decision{Action: Nothing, LeftAlone: s.notOurs()}
	case s.OnMove != common.MoveUninstall && !installed:
		return Decision{Action: Nothing}
	case s.OnMove != common.MoveUninstall:
		return blocked("the release would move from %s to %s: revert the change, or set onMove to Uninstall or Orphan", from, to)
	case installed && s.Wanted.OtherOwner != "":
		return blocked("the Helm release %s belongs to %s, so %s is kept: revert the change", to, s.Wanted.OtherOwner, from)
	case installed && hold != "":
		return blocked("%s is kept, because %s exists and %s: revert the change, or set the annotation %s", from, to, hold, common.AnnotationForceUpgrade)
	case installed && s.Goal == Present && s.Refusal(s.Wanted) != "":
		return s.blocked(Problem{common.ReasonInvalidInput, s.Refusal(s.Wanted)})
	case s.Goal == Present:
		s.Goal = movedAway
	}
	return s.decideOn(*s.Former)
}

func describe(t common.Target) string {
	return fmt.Sprintf("%s/%s on %s %s", t.Namespace, t.Name, t.ProviderConfigKind, t.ProviderConfig)
}
