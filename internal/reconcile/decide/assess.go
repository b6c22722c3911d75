package decide

import (
	"time"

	"github.com/providerhelm/provider-helm/internal/clients/helm/revision"
)

// A ReleaseState says where a Helm release stands, against the spec.
type ReleaseState string

// The states. A release is in the first that applies.
const (
	// OwnedByOther is a release of another Release.
	OwnedByOther ReleaseState = "OwnedByOther"
	Absent       ReleaseState = "Absent"
	// Pinned is a release that is at the revision which the annotation rollback-to names.
	Pinned ReleaseState = "Pinned"
	// Corrupt is a release whose last record cannot be decoded.
	Corrupt ReleaseState = "Corrupt"
	// Locked is a release on which an operation has begun and not ended.
	Locked ReleaseState = "Locked"
	// Failed is a release whose last revision is not deployed, or has failed tests that count.
	Failed ReleaseState = "Failed"
	// RolledBack is a release whose rollback has worked, and has yet to supersede the revision that it undid.
	RolledBack ReleaseState = "RolledBack"
	OutOfDate  ReleaseState = "OutOfDate"
	// Unverified is a release of which only a download can tell whether its chart is the wanted one.
	Unverified ReleaseState = "Unverified"
	// Unlabelled is a release that matches the spec, and whose records have yet to say so.
	Unlabelled ReleaseState = "Unlabelled"
	Untested   ReleaseState = "Untested"
	InSync     ReleaseState = "InSync"
)

// A subject is the Helm release that is being decided on.
type subject struct {
	Release
	last  revision.Revision
	state ReleaseState
	// comparison is empty unless the spec is to be deployed over a revision.
	comparison Comparison
	// ours is the result of isOurs.
	ours bool
}

func assess(d *Desired, now time.Time, m *State, release Release) *subject {
	r := &subject{Release: release, last: release.History.Last(), ours: isOurs(d, release, m.OwnedRecord), comparison: compare(d, now, m, release)}
	r.state = stateOf(d, r)
	return r
}

func stateOf(d *Desired, r *subject) ReleaseState {
	last, c := r.last, r.comparison
	hasStale := len(r.History.Stale()) > 0
	// A revision stays marked as one that a failed test may undo, until tests no longer count.
	onTrial := last.FirstInstall || last.Test == revision.TestPending
	// A rollback that matches the spec must not carry on the approval of the change that it undid.
	approvalWithdrawn := last.Rollback && last.Approved != ""
	trialOver := onTrial && !d.TestsGate()
	unlabelled := c.Relabel || hasStale || trialOver || approvalWithdrawn
	switch {
	case r.OtherOwner != "":
		return OwnedByOther
	case r.History.Absent():
		return Absent
	case isPinned(d, last):
		return Pinned
	case r.Summary.Corrupt != "":
		return Corrupt
	case last.State.Locked():
		return Locked
	case last.State != revision.Deployed || testFailed(d, last):
		return Failed
	case last.Rollback && last.Owner == d.Owner && hasStale:
		return RolledBack
	case len(c.Changes) > 0 && d.May.Update:
		return OutOfDate
	case c.NeedsChart && d.May.Update:
		return Unverified
	case unlabelled && !d.ungated:
		return Unlabelled
	case d.Test.Enabled && last.Test != revision.TestPassed && last.Test != revision.TestFailed:
		return Untested
	default:
		return InSync
	}
}
