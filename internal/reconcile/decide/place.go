package decide

import (
	"cmp"
	"slices"
	"time"

	"github.com/providerhelm/provider-helm/apis/common"
	"github.com/providerhelm/provider-helm/internal/clients/helm/revision"
)

// This file is a Release's side of UpgradeBudgets; package budget is the other.
//
// The Release asks for a place by putting a new ticket into its status. It upgrades once each of its budgets
// lists that ticket, and gives the places back by removing it. A ticket is never used again, so neither
// side can be misled by an old copy of the other.

// partialRecheck is how often a Release that has only some of its places looks at the other budgets.
const partialRecheck = 2 * time.Second

// A Budget is an UpgradeBudget that selects the Release.
type Budget struct {
	Name string
	Soak time.Duration
	// Ticket is that under which the Release holds a place, or empty.
	Ticket string
	// Full is true if no place is free, and Frozen if it has none at all.
	Full, Frozen bool
	// Failed names the holders that have failed.
	Failed string
}

// heldPlace returns the place that a budget has for a Release which has lost its status, or nil.
func (s Selection) heldPlace(now time.Time) *common.Place {
	for _, b := range s.Budgets {
		if b.Ticket != "" {
			return &common.Place{Ticket: b.Ticket, Since: common.At(now), Begun: true}
		}
	}
	return nil
}

// lacking returns the budgets in which the Release does not have the place.
func (s Selection) lacking(place *common.Place) []Budget {
	return slices.DeleteFunc(slices.Clone(s.Budgets), func(b Budget) bool { return place != nil && b.Ticket == place.Ticket })
}

// awaitPlace returns the step that holds an upgrade for its budgets, if there is one.
func awaitPlace(o *Observed, m *State) (Step, bool) {
	lacking := o.Selection.lacking(cmp.Or(m.Rollout, &common.RolloutStatus{}).Place)
	if len(lacking) == 0 {
		return Step{}, false
	}
	stuck := slices.IndexFunc(lacking, func(b Budget) bool { return b.Frozen || b.Failed != "" })
	b := lacking[max(stuck, 0)]
	step := wait(common.ReasonWaitingForBudget, time.Time{}, "the upgrade needs a place in UpgradeBudget %s", b.Name)
	switch {
	case b.Frozen:
		step.Message += ", whose maxUnavailable is 0"
	case b.Failed != "":
		step.Message += ", where these have failed: " + b.Failed
	}
	return step, true
}

// placeAfter returns the Release's claim on its budgets once x is decided, and when to look at it again.
// s is the Release's new standing.
func placeAfter(d *Desired, o *Observed, m *State, s common.RolloutStatus, x Decision) (*common.Place, time.Time) {
	if len(o.Selection.Budgets) == 0 {
		return nil, time.Time{}
	}
	place := s.Place.DeepCopy()
	fresh := &common.Place{Ticket: revision.Hash(d.Owner, o.Process, o.Now.String())[:12], Since: common.At(o.Now)}
	if place != nil && place.Before != "" && (place.Before != lastRecord(m) || hooksBegun(m, m.HookRun)) {
		place.Before = ""
	}
	upgrades := x.InTurn || x.Action == Upgrade && !x.Release.History.FirstInstall(d.Owner)

	switch {
	case place != nil && place.Begun && place.Before == "":
		return keepUntilProved(o, m, s, x, place)
	case upgrades && x.Starts():
		// One that passes the gates, as a retry does, counts against the budgets too.
		place = cmp.Or(place, fresh)
		if !place.Begun {
			place.Begun, place.Since, place.Before = true, common.At(o.Now), lastRecord(m)
		}
		return place, time.Time{}
	case x.Reason == common.ReasonWaitingForBudget:
		return keepWaiting(o, cmp.Or(place, fresh), fresh.Ticket)
	case upgrades, x.Follows(), x.Action == Resolve && x.Error == nil:
		return place, time.Time{}
	case place != nil && place.Begun && x.Action == Blocked && m.Backoffs[Upgrade].Error == nil:
		// There is no telling whether the upgrade has made a revision.
		return place, time.Time{}
	default:
		return nil, time.Time{}
	}
}

// lastRecord identifies the last Helm record that was seen, or that there is none.
func lastRecord(m *State) string {
	if len(m.Seen.Recent) == 0 {
		return revision.Hash()
	}
	return revision.Hash(m.Seen.Recent[0].Record)
}

// keepWaiting returns the claim of a Release that lacks a place. If it has some, and another of its budgets is
// full, it gives them back by taking a new ticket. So no two Releases can wait for each other's places.
func keepWaiting(o *Observed, place *common.Place, newTicket string) (*common.Place, time.Time) {
	lacking := o.Selection.lacking(place)
	switch {
	case len(lacking) == len(o.Selection.Budgets):
		return place, time.Time{}
	case slices.ContainsFunc(lacking, func(b Budget) bool { return b.Full }):
		return &common.Place{Ticket: newTicket, Since: place.Since}, time.Time{}
	default:
		return place, o.Now.Add(partialRecheck)
	}
}

// keepUntilProved returns the claim of a Release whose upgrade may have changed the cluster.
func keepUntilProved(o *Observed, m *State, s common.RolloutStatus, x Decision, place *common.Place) (*common.Place, time.Time) {
	proof := proofOf(s)
	soaked := proof != nil && !slices.ContainsFunc(o.Selection.Budgets, func(b Budget) bool { return healthyFor(*proof) < b.Soak })
	if !soaked || !x.ChecksHealth {
		return place, time.Time{}
	}
	// The upgrade may have worked, and the spec have moved on to one that has to wait.
	movedOn := s.Pending && s.State == common.RolloutWaiting && !x.Release.History.Last().Rollback
	if s.ID == "" && !movedOn {
		return place, time.Time{}
	}
	// An edit that takes a bad change back has to reach those who wait before a place is free for them.
	if spread := m.ChangedAt.Add(editSpread); m.ChangedAt.After(place.Since.Time().Add(time.Millisecond)) && o.Now.Before(spread) {
		return place, spread
	}
	return nil, time.Time{}
}
