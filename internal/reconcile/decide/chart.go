package decide

import (
	"cmp"
	"slices"
	"time"

	"github.com/providerhelm/provider-helm/apis/common"
	"github.com/providerhelm/provider-helm/internal/chart/reference"
	"github.com/providerhelm/provider-helm/internal/clients/helm/revision"
)

// A deployed chart changes only through an edit of the spec's chart, a refresh or a reconcile request. candidates
// asks for the deployed one in every other case, and IsUpToDate says so if that could not be had.

// Releases share a download that is this recent: sharedFor in general, and sharedMovingFor in a refresh.
const (
	sharedFor       = 10 * time.Second
	sharedMovingFor = time.Second
)

// A Download says which chart to get.
type Download struct {
	// Candidates are tried in turn, until the host has one.
	Candidates []reference.Reference
	// NotBefore is the age of the oldest cached answer that may be used.
	NotBefore time.Time
	// Refresh is true if the reference is followed to wherever it now leads.
	Refresh bool
}

// A Chart is a downloaded chart. Refreshed is its Download's Refresh.
type Chart struct {
	Name, Version, Content, Digest string
	Refreshed                      bool
	// Commit and OwnContent are set for a chart from Git. OwnContent is Content without
	// the dependencies that were downloaded.
	Commit, OwnContent string
	// These are as in revision.Facts.
	Address, Dependencies string
	// Published is its date, or zero.
	Published time.Time
	// Chosen is true if the version was chosen from a range. Newer is then what is too new for minAge.
	Chosen bool
	Newer  *common.NewerVersion
}

// Identity is the hash that a revision keeps of its chart. A new version of a dependency
// does not change it, so only a commit to the chart's own files makes a revision.
func (c *Chart) Identity() string { return cmp.Or(c.OwnContent, c.Content) }

// downloaded returns the state once op has downloaded a chart.
func (s State) downloaded(op Operation, c *Chart, d Desired, now time.Time) State {
	s.Chart = c
	if c.Refreshed {
		s.RefreshedAt, s.Refresh = now, s.Refresh && op.For.Request != d.Request
	}
	// A refresh that is pinned to an approved version clears it, or it would stay due.
	if c.Chosen || c.Refreshed {
		s.NewerVersion = c.Newer
	}
	return s
}

// stillTooNew returns newer without what the spec no longer waits for, and with the time that today's minAge gives.
func stillTooNew(d *Desired, r *subject, newer *common.NewerVersion) *common.NewerVersion {
	if newer == nil || !d.Reference.WaitsForAge() || d.Goal != Present {
		return nil
	}
	over := func(version string) bool { return !d.Reference.Admits(version) || version == r.Summary.Version }
	newer = newer.DeepCopy()
	newer.Until = common.At(d.Reference.OldEnoughAt(newer.Published.Time()))
	if newer.Version == "" || over(newer.Version) {
		newer = &common.NewerVersion{Undated: newer.Undated}
	}
	newer.Undated = slices.DeleteFunc(newer.Undated, over)
	if newer.Version == "" && len(newer.Undated) == 0 {
		return nil
	}
	return newer
}

func resolve() Step { return act(Resolve, common.ReasonResolving, "downloading the chart") }

// nextRefresh is when refreshInterval next comes due, if that is still ahead. It comes due
// early when a version that was too new is old enough.
func nextRefresh(d *Desired, now time.Time, r *subject, m *State) time.Time {
	at := m.RefreshedAt.Add(d.RefreshInterval)
	if newer := stillTooNew(d, r, m.NewerVersion); newer != nil && newer.Version != "" && newer.Until.Time().Before(at) {
		at = newer.Until.Time()
	}
	if d.RefreshInterval > 0 && at.After(now) {
		return at
	}
	return time.Time{}
}

func refreshWanted(d *Desired, now time.Time, r *subject, m *State) bool {
	intervalIsOver := d.RefreshInterval > 0 && nextRefresh(d, now, r, m).IsZero()
	return m.Refresh || intervalIsOver || planNeedsRefresh(d, r, m)
}

// planNeedsRefresh reports whether the plan is for a chart that a refresh found, and that a
// restart has lost. Without another refresh the release would look up to date.
func planNeedsRefresh(d *Desired, r *subject, m *State) bool {
	return m.Plan != nil && d.Manual && m.Chart == nil && m.Plan.RefreshedFor == planBasis(d, r)
}

// refreshDue is like refreshWanted, but lets other work go ahead while the host is down.
func refreshDue(d *Desired, now time.Time, r *subject, m *State) bool {
	if now.Before(m.Backoffs[Resolve].Until) {
		return planNeedsRefresh(d, r, m)
	}
	return refreshWanted(d, now, r, m)
}

func download(d *Desired, now time.Time, r *subject, m *State) Download {
	get := Download{Refresh: refreshWanted(d, now, r, m), NotBefore: now.Add(-sharedFor)}
	get.Candidates = candidates(d, r, m, get.Refresh)
	failing := false
	for _, b := range m.Backoffs {
		failing = failing || b.Error != nil
	}
	switch first := get.Candidates[0]; {
	case m.Refresh || failing || m.Plan != nil:
		get.NotBefore = now
	case get.Refresh:
		get.NotBefore = latest(now.Add(-sharedMovingFor), m.EditedAt)
	case first.Ranged() || first.Floating() || first.InGit():
		// A listing counts only if it began after the change was seen, which may have followed a push.
		get.NotBefore = latest(get.NotBefore, m.EditedAt)
	}
	return get
}

// A keptChart is the chart that a Release stays on until a refresh, and the facts of its revision.
type keptChart struct {
	revision.Facts
	name, version string
}

// keptRevision returns the revision whose chart the Release stays on. That is the last, unless a rollback has
// gone back past the last one that worked with this reference, as rollback-to does.
func keptRevision(d *Desired, h revision.History) revision.Revision {
	if last := h.Last(); !last.Rollback {
		return last
	}
	for _, r := range slices.Backward(h.Live()) {
		if r.Rollback || !r.State.Worked() || r.Test == revision.TestFailed || r.Test == revision.TestPending {
			continue
		}
		if r.Source == d.Labels.Source && r.Content != "" {
			return r
		}
		break
	}
	return h.Last()
}

func keptChartOf(d *Desired, r *subject, m *State) keptChart {
	if len(r.History) == 0 {
		return keptChart{Facts: revision.Facts{Digest: m.Seen.Digest, Commit: m.Seen.Commit}, name: m.Seen.Chart, version: m.Seen.Version}
	}
	k, kept := keptChart{Facts: r.last.Facts, name: r.Summary.Chart, version: r.Summary.Version}, keptRevision(d, r.History)
	k.Digest, k.Commit = r.Summary.Digest, r.Summary.Commit
	if i := slices.IndexFunc(r.Summary.Recent, func(listed common.Revision) bool { return listed.Record == kept.UID }); kept.UID != r.last.UID && i >= 0 {
		k.Facts, k.version = kept.Facts, r.Summary.Recent[i].Version
	}
	return k
}

// candidates chooses the chart's version. What a range, a tag or a branch once gave is kept until a
// refresh, even if the records are lost.
func candidates(d *Desired, r *subject, m *State, refresh bool) []reference.Reference {
	ref, kept := d.Reference, keptChartOf(d, r, m)
	first := !recordsLost(r, m) && (r.History.Absent() || r.History.FirstInstall(d.Owner))
	sameName, sameOrigin := ref.Name() == kept.name, kept.Origin == d.Labels.Origin
	running := cmp.Or(r.Summary.Deployed, &common.DeployedRevision{Version: kept.version}).Version
	if !first && (sameName || sameOrigin) {
		ref = ref.NotBelow(running)
	}
	if plan := m.Plan; plan != nil && plan.ID == d.Approve && ref.Ranged() && ref.Admits(plan.ToVersion) {
		if refresh {
			// If the approved version is gone, another one makes another plan.
			return []reference.Reference{ref.Pin(plan.ToVersion, ""), ref}
		}
		return []reference.Reference{ref.Pin(plan.ToVersion, "")}
	}

	// Only the lost records knew whether the chart came from this reference, so it is then tried too.
	sameSource, lost := kept.Source == d.Labels.Source, len(r.History) == 0
	var pinned []reference.Reference
	switch {
	case first || refresh:
		return []reference.Reference{ref}
	case kept.Commit != "" && sameSource:
		return []reference.Reference{ref.PinCommit(kept.Commit, kept.Dependencies)}
	case kept.Commit != "" && lost && ref.InGit():
		return []reference.Reference{ref.PinCommit(kept.Commit, ""), ref}
	case kept.Digest != "" && sameSource && !ref.Versioned():
		return []reference.Reference{ref.Pin("", kept.Digest)}
	case kept.Digest != "" && lost && ref.Floating():
		return []reference.Reference{ref.Pin("", kept.Digest), ref}
	case kept.Digest != "" && sameSource && ref.Kind == reference.KindOCI && r.last.State == revision.Deployed:
		// The version may have been pushed again.
		pinned = append(pinned, ref.PinDigest(kept.Digest))
	}
	switch {
	case !ref.Ranged() || !ref.Admits(kept.version):
		return append(pinned, ref)
	case sameOrigin && running != kept.version && ref.Admits(running):
		// A version that has failed may have been withdrawn.
		return append(pinned, ref.Pin(kept.version, ""), ref.Pin(running, ""))
	case sameOrigin || kept.Source == "" && sameName:
		return append(pinned, ref.Pin(kept.version, ""))
	case sameName:
		// Another host is expected to have the deployed version, but need not.
		return []reference.Reference{ref.Pin(kept.version, ""), ref}
	default:
		return []reference.Reference{ref}
	}
}

// republishedUntil returns when the downloaded chart is as old as minAge, if it is other content under the
// deployed version and that time is still to come. Otherwise it returns zero.
func republishedUntil(d *Desired, now time.Time, r Release, c *Chart) time.Time {
	last := r.History.Last()
	if c == nil || !d.Reference.WaitsForAge() || c.Version != r.Summary.Version || last.Content == "" || last.Content == c.Identity() {
		return time.Time{}
	}
	if until := d.Reference.OldEnoughAt(c.Published); until.After(now) {
		return until
	}
	return time.Time{}
}
