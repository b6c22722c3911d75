package decide

import (
	"cmp"
	"time"

	"github.com/providerhelm/provider-helm/apis/common"
)

// Rollout is a Release's place in a staged rollout.
type Rollout struct {
	// ID is empty if the chart's version stands for it.
	ID string
	// Follows is true if the Release waits for others, and After is their selector as text.
	Follows bool
	After   string
	Soak    time.Duration
}

// IDFor returns the id under which a version of the chart is rolled out.
func (r Rollout) IDFor(chartVersion string) string { return cmp.Or(r.ID, chartVersion) }

// A Peer is a Release that another waits for in a rollout.
type Peer struct {
	Name string
	// Trouble says why it will not get there by itself, as in "is unhealthy".
	Trouble string
	// ID is the one with which its present spec is Ready, and Since when that began. Both are
	// unset while it is not.
	ID    string
	Since time.Time
}

// ComparePeers orders peers by how far they are from having soaked an id, the furthest first. So
// if the first has soaked, all have.
func ComparePeers(a, b Peer, id string) int {
	const troubled, behind, soaking = 0, 1, 2
	stage := func(p Peer) int {
		switch {
		case p.Trouble != "":
			return troubled
		case p.ID != id:
			return behind
		default:
			return soaking
		}
	}
	if stage(a) == soaking && stage(b) == soaking {
		return b.Since.Compare(a.Since)
	}
	return cmp.Compare(stage(a), stage(b))
}

// awaitRollout returns the decision that holds an upgrade for the waves before it, if there is one.
func (s *situation) awaitRollout() (x Decision, held bool) {
	if s.Rollout == nil || !s.Rollout.Follows {
		return x, false
	}
	const reason = common.ReasonWaitingForRollout
	g, read := s.gates()
	p, id := g.Furthest, s.Rollout.IDFor(s.Chart.Version)
	switch {
	case !read:
		return wait(reason, time.Time{}, "the Releases in rollout.after have not been read yet"), true
	case p == nil:
		return wait(reason, time.Time{}, "rollout.after (%s) selects no other Release: label those that go first, or remove it", cmp.Or(s.Rollout.After, "all")), true
	case p.Trouble != "":
		x = wait(reason, time.Time{}, "Release %s, which goes first with %s, %s", p.Name, id, p.Trouble)
	case p.ID != id && g.Cycle != "":
		x = stall(common.ReasonDependencyCycle, "rollout.after forms a cycle, %s: remove one of its links", g.Cycle)
	case p.ID != id && p.ID != "":
		x = wait(reason, time.Time{}, "Release %s, which goes first, is Ready with %s, and not yet with %s", p.Name, p.ID, id)
	case p.ID != id:
		x = wait(reason, time.Time{}, "Release %s, which goes first, is not Ready with %s yet", p.Name, id)
	default:
		soaked := p.Since.Add(s.Rollout.Soak)
		if s.Rollout.Soak == 0 || !s.Now.Before(soaked) {
			return x, false
		}
		x = wait(reason, soaked, "Release %s, which goes first, has to stay Ready with %s until %s", p.Name, id, soaked.UTC().Format(time.RFC3339))
	}
	x.WaitsFor = p.Name
	return x, true
}
