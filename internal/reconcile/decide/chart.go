package decide

import (
	"cmp"
	"slices"
	"time"

	"github.com/providerhelm/provider-helm/apis/common"
	"github.com/providerhelm/provider-helm/internal/chart/reference"
)

// Releases that change together share a download that is this recent: sharedFor in
// general, and sharedMovingFor where the reference is meant to move.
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
	case get.Refresh || first.Ranged() || first.Floating():
		get.NotBefore = now.Add(-sharedMovingFor)
	}
	return get
}

// candidates chooses the chart's version. What a range, a tag or a branch once gave is kept until a
// refresh, even if the records are lost.
func candidates(d *Desired, r *subject, m *State, refresh bool) []reference.Reference {
	ref, have := d.Reference, r.Summary
	if len(r.History) == 0 {
		have = m.Seen
	}
	first := !recordsLost(r, m) && (r.History.Absent() || r.History.FirstInstall(d.Owner))
	sameName := ref.Name() == have.Chart
	if !first && (sameName || r.last.Origin == d.Labels.Origin) {
		ref = ref.NotBelow(have.Version)
	}
	if plan := m.Plan; plan != nil && plan.ID == d.Approve && ref.Ranged() && ref.Admits(plan.ToVersion) {
		if refresh {
			// If the approved version is gone, another one makes another plan.
			return []reference.Reference{ref.Pin(plan.ToVersion, ""), ref}
		}
		return []reference.Reference{ref.Pin(plan.ToVersion, "")}
	}
	switch {
	case first || refresh:
		return []reference.Reference{ref}
	case have.Commit != "" && r.last.Source == d.Labels.Source:
		return []reference.Reference{ref.PinCommit(have.Commit)}
	case have.Commit != "" && len(r.History) == 0 && ref.InGit():
		// Only the lost records knew whether the commit came from this reference.
		return []reference.Reference{ref.PinCommit(have.Commit), ref}
	case !ref.Versioned() && r.last.Source == d.Labels.Source && have.Digest != "":
		return []reference.Reference{ref.Pin("", have.Digest)}
	case ref.Floating() && len(r.History) == 0 && have.Digest != "":
		// Only the lost records knew whether the digest came from this reference.
		return []reference.Reference{ref.Pin("", have.Digest), ref}
	case !ref.Ranged() || !ref.Admits(have.Version):
		return []reference.Reference{ref}
	case r.last.Origin == d.Labels.Origin || r.last.Source == "" && sameName:
		return []reference.Reference{ref.Pin(have.Version, "")}
	case sameName:
		// A mirror is expected to have the deployed version, but need not.
		return []reference.Reference{ref.Pin(have.Version, ""), ref}
	default:
		return []reference.Reference{ref}
	}
}
