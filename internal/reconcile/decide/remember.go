package decide

import (
	"cmp"
	"time"

	"github.com/providerhelm/provider-helm/apis/common"
	"github.com/providerhelm/provider-helm/internal/clients/helm/revision"
)

// Decide changes the memory in three places: after seeing a release, after choosing a step, and after deciding.

// afterSeeing notes what has been read of the release that is decided on.
func (m State) afterSeeing(d *Desired, now time.Time, r Release) State {
	last := r.History.Last()
	if m.OwnedRecord == ownedThroughUpstream {
		m.OwnedRecord = cmp.Or(last.UID, lostRecord)
	}
	switch {
	case !isOurs(d, r, m.OwnedRecord):
		m.OwnedRecord = ""
	case len(r.History) > 0:
		m = m.owning(d, r.History)
	}
	if len(r.History) > 0 && r.OtherOwner == "" {
		m.Recorded, m.ServerHash = new(r.Place), r.ServerHash
	}
	if last.Owner == d.Owner && last.State == revision.Deployed {
		m.SpentForce = last.Force
	}
	if version := last.UID + "/" + last.ResourceVersion; last.State.Locked() && version != m.LockedVersion {
		m.LockedVersion, m.LockedSince = version, now
	}
	m.Seen = summaryOver(m.Seen, r, m.OwnedRecord != "")
	return m
}

// summaryOver returns the summary to keep. Of a release that is ours, it keeps from the one before
// what the records no longer say.
func summaryOver(before Summary, r Release, ours bool) Summary {
	seen := r.Summary
	seen.RevisionSummary = r.Ended
	if _, deployed := r.History.Deployed(); ours && !deployed && r.History.Last().State != revision.Uninstalled {
		seen.Objects, seen.ObjectCount = before.Objects, before.ObjectCount
	}
	if ours && len(r.History) == 0 {
		seen.Chart, seen.Version, seen.Digest, seen.Commit = before.Chart, before.Version, before.Digest, before.Commit
	}
	return seen
}

// withoutSpentWork forgets the attempts and the hooks of a change that is over, or that a step takes back.
func (m State) withoutSpentWork(d *Desired, step Step) State {
	// What the spec had begun or spent is undone by a pin, so resuming starts afresh.
	pins := d.RollbackTo != "" && step.Action == Rollback
	if pins || step.Action == Nothing || d.Goal != Present {
		m.Attempts = nil
	}
	if pins && m.HookRun != nil && m.HookRun.Phase != common.ApplySucceeded {
		m.HookRun = nil
	}
	return m
}

// afterDeciding notes what must be known of x to a process that takes over.
func (m State) afterDeciding(d *Desired, r *subject, x Decision) State {
	m.NewerVersion = stillTooNew(d, r, m.NewerVersion)
	switch {
	case r.state == OwnedByOther:
		m.Recorded, m.Attempts = nil, nil
	case x.Action.writes() || m.Recorded != nil:
		m.Recorded = new(r.Place)
	}
	if x.HookRun != nil && x.Timing != BackingOff {
		isNew := m.HookRun == nil || m.HookRun.StartedAt != x.HookRun.StartedAt && !x.HookRun.AfterHelm
		if isNew {
			m.Hooks = nil
		}
		m.HookRun = x.HookRun
	}
	switch {
	case x.Action == Plan:
		m.Plan = nil
	case x.Action == Resolve, x.Action == DryRun, d.Manual && x.Approved != "":
		// The plan stays in view until it has been carried out.
	default:
		m.Plan = x.Plan
	}
	switch {
	case r.History.Owner() == d.Owner || r.History.Absent() || x.Action == Nothing:
		m.AdoptionHeldAt, m.AdoptionHeldFor = 0, ""
	case x.Reason == common.ReasonAdoptionHeld && d.Goal == Present && !editedSinceRefusal(d, &m):
		m.AdoptionHeldAt, m.AdoptionHeldFor = d.Generation, d.SpecHash
	}
	// Until the refresh after a restart has worked, another restart must repeat it.
	refreshUnfinished := m.RefreshPending && m.Refresh
	refreshWaits := m.Chart != nil && m.Chart.Refreshed && x.waitsAtGate()
	m.RefreshPending = refreshUnfinished || refreshWaits
	if x.Action == Nothing {
		m.Chart = nil
	}
	return m
}
