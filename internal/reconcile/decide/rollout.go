package decide

import (
	"cmp"
	"fmt"
	"slices"
	"time"

	xpv2 "github.com/crossplane/crossplane/apis/v2/core/v2"
	corev1 "k8s.io/api/core/v1"

	"github.com/providerhelm/provider-helm/apis/common"
)

// editSpread is how long an edit of many Releases, or of what they all read, may take to reach each of them.
const editSpread = 30 * time.Second

// Rollout is a Release's place in a staged rollout.
type Rollout struct {
	// ID is empty if the spec sets none.
	ID string
	// Follows is true if the Release waits for others, and After is their selector as text.
	Follows bool
	After   string
	Soak    time.Duration
}

// A Need is what each Release that goes first must have proved for an upgrade. The zero value needs nobody.
type Need struct {
	// Chart is the content of a new chart, and Version its version. Both are empty if the chart stays.
	Chart, Version string
	// Values is true if anything else changes. Each must then have proved its own present values and patches.
	Values bool
	ID     string
	Soak   time.Duration
}

// needOf returns the Need of an upgrade to the downloaded chart.
func needOf(d *Desired, r *subject, m *State) Need {
	if d.Rollout == nil || !d.Rollout.Follows || m.Chart == nil {
		return Need{}
	}
	chart, other := r.comparison.ChartDiffers, r.comparison.OtherDiffers()
	if was := m.deployedChange(); r.History.Absent() {
		chart, other = was.Chart != m.Chart.Identity(), was.Values != d.ValuesKey
	}
	n := Need{Values: other || !chart, ID: d.Rollout.ID, Soak: d.Rollout.Soak}
	if chart {
		n.Chart, n.Version = m.Chart.Identity(), m.Chart.Version
	}
	return n
}

// A Standing is what the status of a Release tells the later waves.
type Standing struct {
	Name string
	// Stopped says why it holds every later wave back, as in "is paused".
	Stopped string
	// Trouble says why it holds back all but the changes that it has left behind.
	Trouble string
	// Rollout has no Values unless it speaks of the present spec.
	Rollout common.RolloutStatus
}

// Standing returns what the peer's status proves to later waves.
func (p Peer) Standing() Standing {
	s := Standing{Name: p.Name, Rollout: *cmp.Or(p.Status.AtProvider.Rollout, &common.RolloutStatus{})}
	ready, synced := p.ready(), p.Status.GetCondition(xpv2.TypeSynced)
	switch {
	case p.Goal != Present:
		s.Stopped = p.Unmet()
	case p.Paused || synced.Reason == xpv2.ReasonReconcilePaused:
		s.Stopped = "is paused"
	case p.Pinned:
		s.Stopped = "is held at a revision"
	case ready.Reason == "":
		s.Rollout.Values = ""
	case ready.Reason == common.ReasonDependencyCycle:
		// A peer in a cycle does not count as failed. Otherwise the reported cycle would appear and vanish in turn.
	case synced.Status == corev1.ConditionFalse:
		s.Trouble = "has failed: see its Synced condition"
	case ready.Reason == common.ReasonUnhealthy || s.Rollout.State == common.RolloutFailed:
		s.Trouble = "is unhealthy: see its status.atProvider.rollout"
	}
	return s
}

// A Stage is how near a Release is to meeting a Need.
type Stage int

// The stages, from the furthest.
const (
	Troubled Stage = iota
	Behind
	Soaking
	Proved
)

// A Shortfall says how far a Release is from meeting a Need.
type Shortfall struct {
	Name  string
	Stage Stage
	// Why completes a sentence on the Release. It changes as seldom as it can, as all who wait show it.
	Why string
}

// Compare orders shortfalls from the furthest. So if the first is Proved, all are.
func (s Shortfall) Compare(other Shortfall) int { return cmp.Compare(s.Stage, other.Stage) }

// Shortfall holds the Release's proofs against a Need.
func (s Standing) Shortfall(n Need) Shortfall {
	if s.Stopped != "" {
		return Shortfall{Name: s.Name, Stage: Troubled, Why: s.Stopped}
	}
	all := []Shortfall{}
	if n.ID != "" {
		all = append(all, s.shortfall("the id "+n.ID, n.Soak, func(c common.RolloutChange) bool { return c.ID == n.ID }))
	}
	if n.Chart != "" {
		all = append(all, s.shortfall("this content of chart "+n.Version, n.Soak, func(c common.RolloutChange) bool { return c.Chart == n.Chart }))
	}
	if n.Values {
		all = append(all, s.shortfall("its present values and patches", n.Soak, func(c common.RolloutChange) bool { return c.Values != "" && c.Values == s.Rollout.Values }))
	}
	return slices.MinFunc(all, Shortfall.Compare)
}

// shortfall is Shortfall for one part of a Need, which the changes that match have.
func (s Standing) shortfall(what string, soak time.Duration, matches func(common.RolloutChange) bool) Shortfall {
	r := s.Rollout
	proved := slices.ContainsFunc(r.Proofs, func(p common.Proof) bool { return matches(p.RolloutChange) && healthyFor(p) >= soak })
	runs := r.Deployed != nil && matches(*r.Deployed)
	// Trouble with a later change says nothing of this one, unless the Release still runs this one and is unhealthy.
	ahead := r.Pending && r.Unhealthy == "" || !runs
	passed := proved && ahead
	out := Shortfall{Name: s.Name}
	switch {
	case s.Trouble != "" && !passed:
		out.Stage, out.Why = Troubled, s.Trouble
	case proved:
		out.Stage = Proved
	case runs && r.ReadySince != "":
		out.Stage = Soaking
		out.Why = fmt.Sprintf("has to stay healthy with %s until %s", what, r.ReadySince.Time().Add(soak).UTC().Format(time.RFC3339))
	default:
		out.Stage, out.Why = Behind, "has not proved "+what+" yet"
	}
	return out
}

// awaitRollout returns the step that holds an upgrade for the waves before it, if there is one.
func awaitRollout(d *Desired, o *Observed, n Need, changedAt time.Time) (x Step, waits bool) {
	if n == (Need{}) {
		return x, false
	}
	const reason = common.ReasonWaitingForRollout
	g := o.Gates
	if g == nil {
		return Step{Action: ReadGates}, true
	}
	switch p, spread := g.Furthest, changedAt.Add(editSpread); {
	case p == nil:
		return wait(reason, time.Time{}, "rollout.after (%s) selects no other Release: label those that go first, or remove it", cmp.Or(d.Rollout.After, "all")), true
	case p.Stage == Proved:
		x = wait(reason, spread, "waiting %s, in case this edit has yet to reach the Releases that go first", editSpread)
		return x, n.Values && o.Now.Before(spread)
	case p.Stage == Behind && g.Cycle != "":
		x = stall(common.ReasonDependencyCycle, "rollout.after forms a cycle, %s: remove one of its links", g.Cycle)
	case p.Stage == Troubled && n.ID+n.Version != "":
		x = wait(reason, time.Time{}, "Release %s, which goes first with %s, %s", p.Name, cmp.Or(n.ID, n.Version), p.Why)
	default:
		x = wait(reason, time.Time{}, "Release %s, which goes first, %s", p.Name, p.Why)
	}
	x.WaitsFor = g.Furthest.Name
	return x, true
}
