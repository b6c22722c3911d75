package decide

import (
	"cmp"
	"time"

	xpv2 "github.com/crossplane/crossplane/apis/v2/core/v2"
	corev1 "k8s.io/api/core/v1"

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

// A Standing is a Release that another waits for in a rollout.
type Standing struct {
	Name string
	// Trouble says why it will not get there by itself, as in "is unhealthy".
	Trouble string
	// ID is the one with which its present spec is Ready, and Since when that began. Both are
	// unset while it is not.
	ID    string
	Since time.Time
}

// CompareStandings orders peers by how far they are from having soaked an id, the furthest first. So
// if the first has soaked, all have.
func CompareStandings(a, b Standing, id string) int {
	const troubled, behind, soaking = 0, 1, 2
	stage := func(p Standing) int {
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

// Standing returns what the peer's status proves to later waves.
func (p Peer) Standing() Standing {
	s, at := Standing{Name: p.Name}, p.Status.AtProvider
	ready, synced := p.ready(), p.Status.GetCondition(xpv2.TypeSynced)
	switch {
	case p.Goal != Present:
		s.Trouble = p.Unmet()
	case p.Paused || synced.Reason == xpv2.ReasonReconcilePaused:
		s.Trouble = "is paused"
	case p.Pinned:
		s.Trouble = "is held at a revision"
	case ready.Reason == "":
	case ready.Reason == common.ReasonDependencyCycle:
		// A peer in a cycle does not count as failed. Otherwise the reported cycle would appear and vanish in turn.
	case ready.Reason == common.ReasonUnhealthy:
		s.Trouble = "is unhealthy"
	case synced.Status == corev1.ConditionFalse:
		s.Trouble = "has failed: see its Synced condition"
	case ready.Status != corev1.ConditionTrue:
	case !p.HasRollout && len(at.History) > 0:
		s.ID, s.Since = at.Version, latest(ready.LastTransitionTime.Time, at.History[0].Time.Time())
	case p.HasRollout && at.Rollout != nil && at.Rollout.ID != "":
		s.ID, s.Since = at.Rollout.ID, latest(ready.LastTransitionTime.Time, at.Rollout.ReadySince.Time())
	}
	return s
}

// awaitRollout returns the step that holds an upgrade for the waves before it, if there is one.
func awaitRollout(d *Desired, o *Observed, chart *Chart) (x Step, waits bool) {
	if d.Rollout == nil || !d.Rollout.Follows {
		return x, false
	}
	const reason = common.ReasonWaitingForRollout
	g := o.Gates
	if g == nil {
		return Step{Action: ReadGates}, true
	}
	p, id := g.Furthest, d.Rollout.IDFor(chart.Version)
	switch {
	case p == nil:
		return wait(reason, time.Time{}, "rollout.after (%s) selects no other Release: label those that go first, or remove it", cmp.Or(d.Rollout.After, "all")), true
	case p.Trouble != "":
		x = wait(reason, time.Time{}, "Release %s, which goes first with %s, %s", p.Name, id, p.Trouble)
	case p.ID != id && g.Cycle != "":
		x = stall(common.ReasonDependencyCycle, "rollout.after forms a cycle, %s: remove one of its links", g.Cycle)
	case p.ID != id && p.ID != "":
		x = wait(reason, time.Time{}, "Release %s, which goes first, is Ready with %s, and not yet with %s", p.Name, p.ID, id)
	case p.ID != id:
		x = wait(reason, time.Time{}, "Release %s, which goes first, is not Ready with %s yet", p.Name, id)
	default:
		soaked := p.Since.Add(d.Rollout.Soak)
		if d.Rollout.Soak == 0 || !o.Now.Before(soaked) {
			return x, false
		}
		x = wait(reason, soaked, "Release %s, which goes first, has to stay Ready with %s until %s", p.Name, id, soaked.UTC().Format(time.RFC3339))
	}
	x.WaitsFor = p.Name
	return x, true
}
