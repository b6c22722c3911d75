package decide

import (
	"cmp"
	"slices"
	"time"

	"github.com/providerhelm/provider-helm/apis/common"
	"github.com/providerhelm/provider-helm/internal/clients/helm/revision"
)

// A Release proves a change by being deployed with it, and healthy for a soak. Only its own passes write
// how long that has been, so time in which no provider watched it never counts, and whoever waits for it
// needs no clock.

const (
	// defaultSoak outlasts the moment for which a container that crashes as it starts is ready.
	defaultSoak = 10 * time.Second
	maxProofs   = 10
	// proofInterval bounds how much of a long soak a restart can lose.
	proofInterval = time.Hour
)

// SoakOf returns a spec's soak in whole seconds, with its default.
func SoakOf(spec common.Duration) time.Duration {
	if spec == "" {
		return defaultSoak
	}
	return (spec.Or(0) + time.Second - 1).Truncate(time.Second)
}

// A Selection is who relies on a Release's proofs.
type Selection struct {
	// Waves has the soak of each rollout.after that selects the Release.
	Waves   []time.Duration
	Budgets []Budget
}

// Any reports whether the Release is to prove its changes.
func (s Selection) Any() bool { return len(s.Waves) > 0 || len(s.Budgets) > 0 }

// nextSoak returns the shortest soak that is longer than the given time, or 0.
func (s Selection) nextSoak(after time.Duration) time.Duration {
	soaks := slices.Clone(s.Waves)
	for _, b := range s.Budgets {
		soaks = append(soaks, b.Soak)
	}
	if soaks = slices.DeleteFunc(soaks, func(soak time.Duration) bool { return soak <= after }); len(soaks) == 0 {
		return 0
	}
	return slices.Min(soaks)
}

func healthyFor(p common.Proof) time.Duration { return time.Duration(p.HealthySeconds) * time.Second }

// deployedChange returns the change that was last seen deployed, or the zero value.
func (s Saved) deployedChange() common.RolloutChange {
	return *cmp.Or(cmp.Or(s.Rollout, &common.RolloutStatus{}).Deployed, &common.RolloutChange{})
}

// needsContent reports whether later waves need to know the content of a chart that was adopted with no download.
func needsContent(d *Desired, o *Observed, r *subject, m *State) bool {
	known := r.last.Content != "" || m.deployedChange().Chart != "" && m.Rollout.Record == r.last.UID
	return len(o.Selection.Waves) > 0 && !known && m.Chart == nil && runsSpec(d, r.last, r.comparison)
}

// runsSpec reports whether a revision is deployed, and known to be what the spec asks for.
func runsSpec(d *Desired, last revision.Revision, c Comparison) bool {
	return d.Goal == Present && d.Invalid == "" && d.RollbackTo == "" && last.State == revision.Deployed && c.Matches()
}

// track notes how far the Release has come with its change, and has x decided again when that moves on by
// itself. chart is the downloaded one, or nil.
func track(d *Desired, o *Observed, m State, x Decision, chart *Chart) (Decision, State) {
	// Invalid inputs may hide a rollout or windows.
	gated := d.Rollout != nil || len(d.Windows) > 0 || d.Invalid != "" && m.Rollout != nil
	if d.Goal != Present || !gated && !o.Selection.Any() {
		m.Rollout, m.HealthySince = nil, time.Time{}
		return x, m
	}
	s := *cmp.Or(m.Rollout, &common.RolloutStatus{Place: o.Selection.heldPlace(o.Now)})
	s.WaitingFor = x.WaitsFor
	if x.Ready == ReadyFromStep {
		s.ID = ""
	}

	var valuesMove, soakMoves, placeMoves time.Time
	s.Values, valuesMove = presentValues(d, o, &m, s.Values)
	switch {
	case x.Follows() && !x.Action.deploys():
	case x.Follows():
		s.State = stateOfAttempt(x)
	case !isCompared(d, x):
		m.HealthySince = time.Time{}
	default:
		s = withDeployed(d, s, x, chart)
		s, m.HealthySince, soakMoves = withHealth(d, o, &m, s, x)
	}
	if !o.Selection.Any() {
		s.Proofs = nil
	}
	s.Place, placeMoves = placeAfter(d, o, &m, s, x)
	m.Rollout, x.Until = &s, earliest(x.Until, valuesMove, soakMoves, placeMoves)
	return x, m
}

// isCompared reports whether a decision has held the Helm release that the spec names against the spec.
func isCompared(d *Desired, x Decision) bool {
	r := x.Release
	return r != nil && x.Action != Blocked && r.OtherOwner == "" && r.Summary.Corrupt == "" && SamePlace(r.Place, d.Target)
}

// presentValues returns the values that later waves are told of, and when that changes. New ones are withheld
// until the edit has reached those waves too. Otherwise taking a bad value back would let it through to them.
func presentValues(d *Desired, o *Observed, m *State, told string) (string, time.Time) {
	switch spread := m.ChangedAt.Add(editSpread); {
	case len(o.Selection.Waves) == 0:
		return "", time.Time{}
	case told != d.ValuesKey && o.Now.Before(spread):
		return "", spread
	default:
		return d.ValuesKey, time.Time{}
	}
}

// withDeployed notes which change is deployed. If that is another, it withdraws the proofs of those
// that the Release has gone back from.
func withDeployed(d *Desired, s common.RolloutStatus, x Decision, chart *Chart) common.RolloutStatus {
	h := x.Release.History
	last := h.Last()
	s.Pending = !runsSpec(d, last, x.Comparison)
	if last.State != revision.Deployed {
		return s
	}
	left, now := *cmp.Or(s.Deployed, &common.RolloutChange{}), common.RolloutChange{Chart: last.Content, ID: x.Release.Summary.Version}
	if s.Record == last.UID {
		now = left
	}
	if !s.Pending {
		now.Values, now.ID = d.ValuesKey, cmp.Or(cmp.Or(d.Rollout, &Rollout{}).ID, x.Release.Summary.Version)
		if now.Chart == "" && chart != nil {
			now.Chart = chart.Identity()
		}
	}
	if s.Record == last.UID && now == left {
		return s
	}

	proofs := slices.Clone(s.Proofs)
	for i, p := range slices.Backward(proofs) {
		if p.RolloutChange == now || now.Chart != left.Chart && p.Chart == now.Chart {
			proofs = proofs[:i+1]
			break
		}
	}
	base, _ := h.Find(last.Base)
	// Only an upgrade of ours leaves a change with its proof, or the rollback of one that failed.
	rolledBack := s.Record != last.UID && (last.Source == "" || last.Rollback && base.UID != s.Record)
	s.Proofs = slices.DeleteFunc(proofs, func(p common.Proof) bool { return p.RolloutChange == now || rolledBack && p.RolloutChange == left })
	if s.Deployed != nil || s.ID != now.ID {
		s.State, s.ReadySince = "", ""
	}
	s.Deployed, s.Record = &now, last.UID
	return s
}

// withHealth brings the proof of the deployed change up to date. It also returns since when this process
// counts the Release as healthy, and when the proof or the state is next due to change.
func withHealth(d *Desired, o *Observed, m *State, s common.RolloutStatus, x Decision) (_ common.RolloutStatus, healthySince, next time.Time) {
	live := cmp.Or(o.Live, &Live{})
	checked := x.ChecksHealth && o.Live != nil && !live.HealthUnknown
	ready := !s.Pending && x.Ready == ReadyFromObjects && o.Live != nil && live.NotReady == nil
	// The spec may have moved on before the deployed change became healthy.
	leftInGoodOrder := s.Pending && hasSucceeded(d, m, x.Release.History.Last())
	wasState, proof := s.State, proofOf(s)
	s.State, s.Unhealthy = stateOfAttempt(x), live.HealthProblem
	if s.ID = ""; ready {
		s.ID = s.Deployed.ID
	}

	switch {
	case !o.Selection.Any() && ready:
		s.State, s.ReadySince = common.RolloutProved, cmp.Or(s.ReadySince, common.At(o.Now))
		return s, time.Time{}, time.Time{}
	case !o.Selection.Any() || !checked:
		s.ReadySince = ""
		return s, time.Time{}, time.Time{}
	case live.HealthProblem != "":
		s.Proofs = slices.DeleteFunc(slices.Clone(s.Proofs), func(p common.Proof) bool { return p.RolloutChange == *s.Deployed })
		s.ID, s.ReadySince = "", ""
		overdue := x.Release.Summary.Started.Add(d.Timeout)
		if live.Broken || proof != nil || wasState == common.RolloutFailed || !o.Now.Before(overdue) {
			s.State, overdue = common.RolloutFailed, time.Time{}
		}
		return s, time.Time{}, overdue
	case proof == nil && !ready && !leftInGoodOrder:
		return s, time.Time{}, time.Time{}
	}

	p, healthySince := *cmp.Or(proof, &common.Proof{RolloutChange: *s.Deployed}), m.HealthySince
	if proof == nil || healthySince.IsZero() {
		healthySince = o.Now.Add(-healthyFor(p))
	}
	soak := o.Selection.nextSoak(healthyFor(p))
	if soak > 0 || s.ReadySince == "" {
		s.ReadySince = common.At(healthySince)
	}
	watched, leaves := o.Now.Sub(healthySince), x.Starts() && x.Action.deploys()
	if leaves || soak > 0 && watched >= min(soak, healthyFor(p)+proofInterval) {
		p.HealthySeconds = int64(watched / time.Second)
		soak = o.Selection.nextSoak(healthyFor(p))
	}
	s.Proofs = withProof(s.Proofs, p, o.Selection)
	if soak > 0 {
		next = healthySince.Add(min(soak, healthyFor(p)+proofInterval))
	}
	switch {
	case s.Pending || s.State == common.RolloutFailed:
	case soak > 0:
		s.State = common.RolloutSoaking
	default:
		s.State = common.RolloutProved
	}
	return s, healthySince, next
}

// stateOfAttempt returns the state as far as the decision alone tells it.
func stateOfAttempt(x Decision) common.RolloutState {
	switch {
	case x.Failure != "" || x.Error != nil || x.Reason == common.ReasonHeldAtRevision:
		return common.RolloutFailed
	case x.Action == Wait:
		return common.RolloutWaiting
	default:
		return common.RolloutUpgrading
	}
}

// hasSucceeded reports whether a deployed revision has passed its tests and the Release's hooks.
func hasSucceeded(d *Desired, m *State, last revision.Revision) bool {
	tested := !d.TestsGate() || last.Test != revision.TestPending && last.Test != revision.TestFailed
	return tested && (m.HookRun == nil || m.HookRun.Phase == common.ApplySucceeded)
}

// proofOf returns that of the deployed change, which is the last, or nil.
func proofOf(s common.RolloutStatus) *common.Proof {
	if n := len(s.Proofs); n > 0 && s.Deployed != nil && s.Proofs[n-1].RolloutChange == *s.Deployed {
		return &s.Proofs[n-1]
	}
	return nil
}

// withProof puts p last. Only waves have a use for earlier proofs.
func withProof(proofs []common.Proof, p common.Proof, s Selection) []common.Proof {
	if len(s.Waves) == 0 {
		return []common.Proof{p}
	}
	proofs = append(slices.DeleteFunc(slices.Clone(proofs), func(old common.Proof) bool { return old.RolloutChange == p.RolloutChange }), p)
	return proofs[max(len(proofs)-maxProofs, 0):]
}
