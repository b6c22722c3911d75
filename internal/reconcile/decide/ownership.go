package decide

import (
	"cmp"
	"fmt"
	"slices"

	"github.com/providerhelm/provider-helm/apis/common"
	"github.com/providerhelm/provider-helm/internal/clients/helm/revision"
)

// Values of Saved.OwnedRecord that are no record's UID.
const (
	// OwnedThroughUpstream says that upstream had the release, which has not been read since.
	OwnedThroughUpstream = "upstream"
	// lostRecord says that upstream had the release, and its records were gone at the switch.
	lostRecord = "lost"
)

// mayRemove reports whether the Helm release is this Release's. Every step that uninstalls
// a release, or puts another chart in its place, asks it.
//
// A Release has a Helm release once it, or upstream in its name, has made a revision of it,
// adopted it, or been Ready with it under policies that include Delete. The proof is on the
// records that were just read: the owner label, or the UID of a record that status names.
func (s *situation) mayRemove() bool {
	switch owner := s.History.Owner(); {
	case s.OtherOwner != "":
		return false
	case len(s.History) == 0:
		return s.OwnedRecord != ""
	case owner == s.Owner:
		return true
	case owner != "" && s.May.Update:
		// With Update, adopting replaces the label. So another owner's label means no adoption.
		return false
	default:
		return s.last.UID == s.OwnedRecord || holds(s.History.Live(), s.OwnedRecord)
	}
}

// notOurs says why mayRemove is false.
func (s *situation) notOurs() string {
	if s.OtherOwner != "" {
		return fmt.Sprintf("the Helm release %s belongs to %s", describe(s.Place), s.OtherOwner)
	}
	return fmt.Sprintf("this Release never deployed or adopted the Helm release %s", describe(s.Place))
}

// claim notes the release as this Release's. A first install that has never worked is not
// noted: its label is proof enough, and nothing of it is to be kept once it is undone.
func (s *situation) claim() {
	if !s.History.FirstInstall(s.Owner) {
		s.OwnedRecord = s.last.UID
	}
}

// recordsLost reports whether the Release had a Helm release whose records others deleted,
// as deleting its namespace does. Its objects may still be there.
func (s *situation) recordsLost() bool {
	return s.OwnedRecord != "" && !holds(s.History, s.OwnedRecord)
}

// selectRelease makes r the release to decide on, and notes what has been seen of it.
func (s *situation) selectRelease(r Release) {
	s.Release, s.last = r, r.History.Last()
	if s.OwnedRecord == OwnedThroughUpstream {
		s.OwnedRecord = cmp.Or(s.last.UID, lostRecord)
	}
	switch {
	case !s.mayRemove():
		s.OwnedRecord = ""
	case len(s.History) > 0:
		s.claim()
	}

	if len(s.History) > 0 && s.OtherOwner == "" {
		s.Recorded = new(s.Place)
	}
	if s.last.Owner == s.Owner && s.last.State == revision.Deployed {
		s.SpentForce = s.last.Force
	}

	seen := r.Summary
	seen.RevisionSummary = r.Ended
	if _, deployed := s.History.Deployed(); s.OwnedRecord != "" && !deployed && s.last.State != revision.Uninstalled {
		seen.Objects, seen.ObjectCount = s.Seen.Objects, s.Seen.ObjectCount
	}
	if s.OwnedRecord != "" && len(s.History) == 0 {
		seen.Chart, seen.Version, seen.Digest, seen.Commit = s.Seen.Chart, s.Seen.Version, s.Seen.Digest, s.Seen.Commit
	}
	s.Seen = seen
}

// Force returns the force-upgrade value that counts for a release. One that was used up on the
// Release's own is no consent to upgrade someone else's.
func (s Saved) Force(d Desired, h revision.History) string {
	if h.Owner() != d.Owner && d.Labels.Force == s.SpentForce {
		return ""
	}
	return d.Labels.Force
}

// holdAdoption returns the decision that keeps a release from being upgraded unasked, if it must be.
func (s *situation) holdAdoption() (Decision, bool) {
	switch c := s.Comparison; {
	case c.OtherChart != "" && !s.mayRemove():
		return stall(common.ReasonAdoptionHeld, "%s: correct the name, or set the annotation %s to go ahead", c.OtherChart, common.AnnotationForceUpgrade), true
	case c.Hold != "" && !s.editedSinceHeld():
		return stall(common.ReasonAdoptionHeld, "%s: edit the spec, or set the annotation %s, to go ahead", c.Hold, common.AnnotationForceUpgrade), true
	default:
		return Decision{}, false
	}
}

// editedSinceHeld reports whether the spec has changed since adoption was refused.
func (s *situation) editedSinceHeld() bool {
	laterGeneration := s.AdoptionHeldAt != 0 && s.Generation > s.AdoptionHeldAt
	otherSpec := s.AdoptionHeldFor != "" && s.AdoptionHeldFor != s.SpecHash
	return laterGeneration || otherSpec
}

func holds(h revision.History, uid string) bool {
	return slices.ContainsFunc(h, func(r revision.Revision) bool { return r.UID == uid })
}
