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
	// ownedThroughUpstream says that upstream had the release, which has not been read since.
	ownedThroughUpstream = "upstream"
	// lostRecord says that upstream had the release, and its records were gone at the switch.
	lostRecord = "lost"
)

// isOurs reports whether a Helm release is this Release's. Every step that uninstalls
// a release, or puts another chart in its place, asks it.
//
// A Release has a Helm release once it, or upstream in its name, has made a revision of it,
// adopted it, or been Ready with it under policies that include Delete. The proof is on the
// records that were just read: the owner label, or the UID of a record that status names.
func isOurs(d *Desired, r Release, ownedRecord string) bool {
	switch owner := r.History.Owner(); {
	case r.OtherOwner != "":
		return false
	case len(r.History) == 0:
		return ownedRecord != ""
	case owner == d.Owner:
		return true
	case owner != "" && d.May.Update:
		// With Update, adopting replaces the label. So another owner's label means no adoption.
		return false
	default:
		return r.History.Last().UID == ownedRecord || hasRecord(r.History.Live(), ownedRecord)
	}
}

func whyNotOurs(r Release) string {
	if r.OtherOwner != "" {
		return fmt.Sprintf("the Helm release %s belongs to %s", describe(r.Place), r.OtherOwner)
	}
	return fmt.Sprintf("this Release never deployed or adopted the Helm release %s", describe(r.Place))
}

// owning notes a release as this Release's. A first install that has never worked is not
// noted: its label is proof enough, and nothing of it is to be kept once it is undone.
func (m State) owning(d *Desired, h revision.History) State {
	if !h.FirstInstall(d.Owner) {
		m.OwnedRecord = h.Last().UID
	}
	return m
}

// recordsLost reports whether the Release had a Helm release whose records others deleted,
// as deleting its namespace does. Its objects may still be there.
func recordsLost(r *subject, m *State) bool {
	return m.OwnedRecord != "" && !hasRecord(r.History, m.OwnedRecord)
}

// Traces are what upstream, or an earlier version of this provider, has left on a Release.
type Traces struct {
	// Annotated is true once this provider has seen the Helm release.
	Annotated bool
	// CreateSucceeded and CreatePending are Crossplane's annotations of those names.
	CreateSucceeded, CreatePending bool
	// Ready is true if the condition is True for the present spec, and Synced if that one is True.
	Ready, Synced bool
}

// Inherit returns the saved state with the ownership that the traces show, if it notes none itself.
func (s Saved) Inherit(d Desired, t Traces) Saved {
	// Upstream's status lists no revisions.
	byUpstream := s.Seen.Revision > 0 && len(s.Seen.Recent) == 0
	created := t.CreateSucceeded || t.CreatePending && s.Seen.State != revision.Deployed
	managed := byUpstream && d.May.Delete && (t.Ready || t.Synced)
	switch {
	case s.OwnedRecord != "", t.Annotated && !byUpstream:
	case created || managed:
		s.OwnedRecord = ownedThroughUpstream
		if byUpstream {
			// From now on, naming another release is a move.
			s.Recorded = cmp.Or(s.Recorded, new(d.Target))
		}
	case t.Ready && d.May.Delete && len(s.Seen.Recent) > 0:
		s.OwnedRecord = s.Seen.Recent[0].Record
	}
	return s
}

// RivalLabel returns the owner label of another Release that may still have a Helm release, or ""
// if none would stand in this Release's way. Peer.Targets says whether it does.
func (d Desired) RivalLabel(h revision.History) string {
	// Of a release that is absent, only a deletion touches the records.
	untouched := d.ObservesOnly() || h.Absent() && d.Goal != Deleted
	if owner := h.Owner(); owner != d.Owner && !untouched {
		return owner
	}
	return ""
}

// Targets reports whether a peer, whose label h has, still targets this Helm release, and not
// one of the same name on a cluster that it has moved to.
func (p Peer) Targets(place common.Target, h revision.History) bool {
	at := p.Status.AtProvider
	theirs := *cmp.Or(at.Target, &p.Target)
	if theirs.Namespace != place.Namespace || theirs.Name != place.Name {
		return false
	}
	return SamePlace(theirs, place) || len(at.History) == 0 || sharesRecord(h, at.History)
}

func hasRecord(h revision.History, uid string) bool {
	return slices.ContainsFunc(h, func(r revision.Revision) bool { return r.UID == uid })
}

// sharesRecord reports whether a history has one of the revisions that a status lists.
func sharesRecord(h revision.History, listed []common.Revision) bool {
	return slices.ContainsFunc(listed, func(r common.Revision) bool { return hasRecord(h, r.Record) })
}
