package decide

import (
	"cmp"
	"slices"
	"time"

	"github.com/providerhelm/provider-helm/apis/common"
	"github.com/providerhelm/provider-helm/internal/chart/reference"
	"github.com/providerhelm/provider-helm/internal/clients/helm/revision"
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
	// Chosen is true if the version was chosen from a range. Newer is then what minAge held back.
	Chosen bool
	Newer  *common.NewerVersion
}

// Identity is the hash that a revision keeps of its chart. A new version of a dependency
// does not change it, so only a commit to the chart's own files makes a revision.
func (c *Chart) Identity() string { return cmp.Or(c.OwnContent, c.Content) }

// downloaded returns the state once op has downloaded a chart.
func (s State) downloaded(op Operation, c *Chart, d Desired, now time.Time) State {
	if s.Chart = c; c.Refreshed {
		s.RefreshedAt, s.Refresh = now, s.Refresh && op.For.Request != d.Request
	}
	// A refresh that is pinned to an approved version clears it, or it would stay due.
	if c.Chosen || c.Refreshed {
		s.NewerVersion = c.Newer
	}
	return s
}

// stillHeldBack returns NewerVersion without what the spec no longer waits for, and with the
// time that today's minAge gives.
func (s *situation) stillHeldBack() *common.NewerVersion {
	if s.NewerVersion == nil || !s.Reference.WaitsForAge() || s.Goal != Present {
		return nil
	}
	over := func(version string) bool { return !s.Reference.Admits(version) || version == s.Summary.Version }
	held := s.NewerVersion.DeepCopy()
	held.Until = common.At(s.Reference.OldEnoughAt(held.Published.Time()))
	if held.Version == "" || over(held.Version) {
		held = &common.NewerVersion{Undated: held.Undated}
	}
	if held.Undated = slices.DeleteFunc(held.Undated, over); held.Version == "" && len(held.Undated) == 0 {
		return nil
	}
	return held
}

func resolve() Decision { return act(Resolve, common.ReasonResolving, "downloading the chart") }

// nextRefresh is when refreshInterval next comes due, if that is still ahead. It comes due
// early when a version that minAge held back is old enough.
func (s *situation) nextRefresh() time.Time {
	at := s.RefreshedAt.Add(s.RefreshInterval)
	if held := s.stillHeldBack(); held != nil && held.Version != "" && held.Until.Time().Before(at) {
		at = held.Until.Time()
	}
	if s.RefreshInterval > 0 && at.After(s.Now) {
		return at
	}
	return time.Time{}
}

func (s *situation) refreshWanted() bool {
	return s.Refresh || s.planNeedsRefresh() || s.RefreshInterval > 0 && s.nextRefresh().IsZero()
}

// planNeedsRefresh reports whether the plan is for a chart that a refresh found, and that a
// restart has lost. Without another refresh the release would look up to date.
func (s *situation) planNeedsRefresh() bool {
	return s.Plan != nil && s.Manual && s.Chart == nil && s.Plan.RefreshedFor == s.planBasis()
}

// planBasis changes when a plan is outdated by anything but its chart.
func (s *situation) planBasis() string { return revision.Hash(s.PlanKey, s.last.UID) }

// refreshDue is like refreshWanted, but lets other work go ahead while the host is down.
func (s *situation) refreshDue() bool {
	return s.planNeedsRefresh() || s.refreshWanted() && !s.Now.Before(s.Backoffs[Resolve].Until)
}

func (s *situation) download() Download {
	d := Download{Refresh: s.refreshWanted(), NotBefore: s.Now.Add(-sharedFor)}
	d.Candidates = s.candidates(d.Refresh)
	failing := false
	for _, b := range s.Backoffs {
		failing = failing || b.Error != nil
	}
	switch first := d.Candidates[0]; {
	case s.Refresh || failing || s.Plan != nil:
		d.NotBefore = s.Now
	case d.Refresh || first.Ranged() || first.Floating():
		d.NotBefore = s.Now.Add(-sharedMovingFor)
	}
	return d
}

// candidates chooses the chart's version. What a range, a tag or a branch once gave is kept until a
// refresh, even if the records are lost.
func (s *situation) candidates(refresh bool) []reference.Reference {
	ref, have := s.Reference, s.Summary
	if len(s.History) == 0 {
		have = s.Seen
	}
	first := !s.recordsLost() && (s.History.Absent() || s.History.FirstInstall(s.Owner))
	sameName := ref.Name() == have.Chart
	if !first && (sameName || s.last.Origin == s.Labels.Origin) {
		ref = ref.NotBelow(have.Version)
	}
	if plan := s.Plan; plan != nil && plan.ID == s.Approve && ref.Ranged() && ref.Admits(plan.ToVersion) {
		if refresh {
			// If the approved version is gone, another one makes another plan.
			return []reference.Reference{ref.Pin(plan.ToVersion, ""), ref}
		}
		return []reference.Reference{ref.Pin(plan.ToVersion, "")}
	}
	switch {
	case first || refresh:
		return []reference.Reference{ref}
	case have.Commit != "" && s.last.Source == s.Labels.Source:
		return []reference.Reference{ref.PinCommit(have.Commit)}
	case have.Commit != "" && len(s.History) == 0 && ref.InGit():
		// Only the lost records knew whether the commit came from this reference.
		return []reference.Reference{ref.PinCommit(have.Commit), ref}
	case !ref.Versioned() && s.last.Source == s.Labels.Source && have.Digest != "":
		return []reference.Reference{ref.Pin("", have.Digest)}
	case ref.Floating() && len(s.History) == 0 && have.Digest != "":
		// Only the lost records knew whether the digest came from this reference.
		return []reference.Reference{ref.Pin("", have.Digest), ref}
	case !ref.Ranged() || !ref.Admits(have.Version):
		return []reference.Reference{ref}
	case s.last.Origin == s.Labels.Origin || s.last.Source == "" && sameName:
		return []reference.Reference{ref.Pin(have.Version, "")}
	case sameName:
		// A mirror is expected to have the deployed version, but need not.
		return []reference.Reference{ref.Pin(have.Version, ""), ref}
	default:
		return []reference.Reference{ref}
	}
}
