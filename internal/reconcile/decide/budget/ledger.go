package budget

import (
	"cmp"
	"fmt"
	"maps"
	"slices"
	"time"

	xpv2 "github.com/crossplane/crossplane/apis/v2/core/v2"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/labels"
	"k8s.io/apimachinery/pkg/util/sets"

	"github.com/providerhelm/provider-helm/apis/common"
	"github.com/providerhelm/provider-helm/apis/namespaced/v1beta1"
	"github.com/providerhelm/provider-helm/internal/reconcile/decide"
)

// A Release is what budgets know of one. The zero value is one that does not exist.
type Release struct {
	Labels labels.Set
	Peer   decide.Peer
}

// A member is a Release that some budgets select.
type member struct {
	name Name
	// budgets are indexes into Ledger.budgets.
	budgets []int
	// reported is false if its status is lost, so that it may have a place without saying so.
	reported bool
	// ticket is empty unless it waits for a place or holds one.
	ticket string
	since  time.Time
	begun  bool
	// state is Upgrading, Soaking or Failed, or Waiting if a later spec has yet to start.
	state common.RolloutState
	// awaits are the Releases for which that spec waits.
	awaits []string
}

func (m *member) waits() bool { return m.ticket != "" && !m.begun }

func compareWaiting(a, b *member) int {
	return cmp.Or(a.since.Compare(b.since), cmp.Compare(a.name.Namespace, b.name.Namespace), cmp.Compare(a.name.Name, b.name.Name))
}

// A Ledger keeps count of the Releases for a fixed set of budgets. A change to one Release costs
// about as much as an Allot, however many there are.
type Ledger struct {
	budgets []*account
	members map[Name]*member
	// queues has those that wait, longest first, for each combination of budgets.
	queues map[string][]*member
	begun  sets.Set[Name]
}

type account struct {
	Selector
	invalid error
	// waiting includes those that have a place and have yet to begin.
	selected, waiting int
}

// NewLedger returns an empty Ledger. Allot needs the same budgets, in the same order.
func NewLedger(budgets []v1beta1.UpgradeBudget) *Ledger {
	l := &Ledger{members: map[Name]*member{}, queues: map[string][]*member{}, begun: sets.New[Name]()}
	for _, b := range budgets {
		selector, err := SelectorOf(b.Spec)
		l.budgets = append(l.budgets, &account{Selector: selector, invalid: err})
	}
	return l
}

func (l *Ledger) memberOf(name Name, r Release) *member {
	m := &member{name: name, state: common.RolloutUpgrading}
	if r.Peer.Status == nil || r.Peer.Goal != decide.Present {
		return m
	}
	for i, b := range l.budgets {
		if b.Selects(name, r.Labels) {
			m.budgets = append(m.budgets, i)
		}
	}
	s := r.Peer.Status.AtProvider.Rollout
	m.reported, m.awaits = s != nil, r.Peer.Awaits()
	if s == nil || s.Place == nil || r.Peer.Paused && !s.Place.Begun {
		return m
	}
	m.ticket, m.since, m.begun = s.Place.Ticket, s.Place.Since.Time(), s.Place.Begun
	switch {
	case !m.begun:
	case s.State == common.RolloutFailed || s.State == common.RolloutWaiting:
		m.state = s.State
	case s.State == common.RolloutSoaking || s.State == common.RolloutProved:
		m.state = common.RolloutSoaking
	}
	return m
}

// Set takes in a Release as it is now.
func (l *Ledger) Set(name Name, r Release) {
	if old := l.members[name]; old != nil {
		l.count(old, -1)
		delete(l.members, name)
		l.begun.Delete(name)
	}
	if m := l.memberOf(name, r); len(m.budgets) > 0 {
		l.count(m, 1)
		l.members[name] = m
		if m.begun {
			l.begun.Insert(name)
		}
	}
}

// count adds a member to the counts and its queue, or with -1 takes it out.
func (l *Ledger) count(m *member, n int) {
	for _, i := range m.budgets {
		l.budgets[i].selected += n
		if m.waits() {
			l.budgets[i].waiting += n
		}
	}
	if !m.waits() {
		return
	}
	key := fmt.Sprint(m.budgets)
	at, _ := slices.BinarySearchFunc(l.queues[key], m, compareWaiting)
	if n > 0 {
		l.queues[key] = slices.Insert(l.queues[key], at, m)
	} else if l.queues[key] = slices.Delete(l.queues[key], at, at+1); len(l.queues[key]) == 0 {
		delete(l.queues, key)
	}
}

// An allotment is the holders of each budget, while Allot works them out.
type allotment struct {
	*Ledger
	now     time.Time
	places  []int
	holders []map[Name]v1beta1.Holder
}

// Allot returns the status that each budget should have. Store each only if the budget has not changed
// since it was read: then two processes never give away the same place.
//
// The Ledger may be behind. So before a holder is removed, or added beyond the number of places, read is
// asked for the Release as the API server has it.
func (l *Ledger) Allot(budgets []v1beta1.UpgradeBudget, now time.Time, read func(Name) (Release, error)) ([]v1beta1.UpgradeBudgetStatus, error) {
	a := allotment{Ledger: l, now: now}
	for i, b := range budgets {
		a.places = append(a.places, places(b.Spec, l.budgets[i].selected))
		a.holders = append(a.holders, map[Name]v1beta1.Holder{})
		for _, h := range b.Status.Holders {
			a.holders[i][NameOf(h)] = h
		}
	}
	if err := a.correct(read); err != nil {
		return nil, err
	}
	a.grant()
	a.lend()

	statuses := make([]v1beta1.UpgradeBudgetStatus, len(budgets))
	for i, b := range budgets {
		statuses[i] = a.status(i, b)
	}
	return statuses, nil
}

// correct removes the holders that have given their place back, and adds the Releases that are upgrading without one.
func (a allotment) correct(read func(Name) (Release, error)) error {
	names := a.begun.Clone()
	for _, holders := range a.holders {
		names.Insert(slices.Collect(maps.Keys(holders))...)
	}
	for name := range names {
		m := cmp.Or(a.members[name], &member{name: name})
		if !a.agrees(m) {
			r, err := read(name)
			if err != nil {
				return err
			}
			m = a.memberOf(name, r)
		}
		for i, holders := range a.holders {
			switch h, holds := holders[name]; {
			case !a.isDue(i, m):
				delete(holders, name)
			case m.reported:
				if !holds {
					h = a.newHolder(m)
				}
				h.Ticket = m.ticket
				if m.state != common.RolloutWaiting {
					h.State = m.state
				}
				holders[name] = h
			}
		}
	}
	return nil
}

// isDue reports whether a Release is to be a holder of budget i, before any new place is granted.
func (a allotment) isDue(i int, m *member) bool {
	h, holds := a.holders[i][m.name]
	keeps := holds && (h.Ticket == m.ticket || !m.reported)
	return slices.Contains(m.budgets, i) && (m.begun || keeps)
}

// agrees reports whether the budgets list a Release just as they should.
func (a allotment) agrees(m *member) bool {
	for i, holders := range a.holders {
		h, holds := holders[m.name]
		if holds != a.isDue(i, m) || holds && m.reported && h.Ticket != m.ticket {
			return false
		}
	}
	return true
}

// grant gives the free places to those who have waited longest. Each gets a place in all its budgets, or in none.
func (a allotment) grant() {
	var candidates []*member
	for _, queue := range a.queues {
		// No more than this can get a place, even if the first ones have theirs already.
		i := queue[0].budgets[0]
		candidates = append(candidates, queue[:min(len(queue), a.places[i])]...)
	}
	// Those that have only some of their places go first, as after a write that failed.
	var partial []*member
	for _, holders := range a.holders {
		for name := range holders {
			if m := a.members[name]; m != nil && m.waits() {
				partial = append(partial, m)
			}
		}
	}
	slices.SortFunc(partial, compareWaiting)
	slices.SortFunc(candidates, compareWaiting)

	for _, m := range slices.Concat(partial, candidates) {
		a.admit(m, a.isFull)
	}
}

func (a allotment) isFull(i int) bool { return len(a.holders[i]) >= a.places[i] }

// admit gives a member the places that it lacks, unless one of those budgets is closed to it.
func (a allotment) admit(m *member, closed func(int) bool) {
	lacking := slices.DeleteFunc(slices.Clone(m.budgets), func(i int) bool { return a.holders[i][m.name].Name != "" })
	if slices.ContainsFunc(lacking, closed) {
		return
	}
	for _, i := range lacking {
		a.holders[i][m.name] = a.newHolder(m)
	}
}

// lend ends a deadlock. The fix for a holder that has failed may wait for a canary or a dependency, which
// waits for a place. If no place can come free otherwise, that Release gets one beyond the number.
func (a allotment) lend() {
	closed := func(i int) bool { return a.isFull(i) && !a.isStuck(i) }
	for i, holders := range a.holders {
		if !a.isStuck(i) {
			continue
		}
		for _, h := range sortedHolders(holders) {
			if m := a.awaitedBy(a.members[NameOf(h)], sets.New[Name]()); m != nil {
				a.admit(m, closed)
			}
		}
	}
}

// isStuck reports whether a budget has places, and all are held by Releases that get no further by themselves.
func (a allotment) isStuck(i int) bool {
	for name := range a.holders[i] {
		if m := a.members[name]; m == nil || m.state != common.RolloutFailed && m.state != common.RolloutWaiting {
			return false
		}
	}
	return a.places[i] > 0 && a.isFull(i)
}

// awaitedBy returns a member that waits for a place, and for which m waits, directly or not. It may return nil.
func (a allotment) awaitedBy(m *member, seen sets.Set[Name]) *member {
	seen.Insert(m.name)
	for _, name := range m.awaits {
		next := a.members[Name{Namespace: m.name.Namespace, Name: name}]
		if next != nil && !next.waits() && !seen.Has(next.name) {
			next = a.awaitedBy(next, seen)
		}
		if next != nil && next.waits() {
			return next
		}
	}
	return nil
}

func sortedHolders(holders map[Name]v1beta1.Holder) []v1beta1.Holder {
	return slices.SortedFunc(maps.Values(holders), func(x, y v1beta1.Holder) int {
		return cmp.Or(x.Since.Time().Compare(y.Since.Time()), cmp.Compare(x.Namespace, y.Namespace), cmp.Compare(x.Name, y.Name))
	})
}

func (a allotment) newHolder(m *member) v1beta1.Holder {
	return v1beta1.Holder{Namespace: m.name.Namespace, Name: m.name.Name, Since: common.At(a.now), State: common.RolloutUpgrading, Ticket: m.ticket}
}

func (a allotment) status(i int, b v1beta1.UpgradeBudget) v1beta1.UpgradeBudgetStatus {
	account := a.budgets[i]
	s := v1beta1.UpgradeBudgetStatus{Places: a.places[i], Selected: account.selected, Waiting: account.waiting, Taken: len(a.holders[i])}
	s.Holders = sortedHolders(a.holders[i])
	for name := range a.holders[i] {
		if m := a.members[name]; m != nil && m.waits() && slices.Contains(m.budgets, i) {
			s.Waiting--
		}
	}

	c := xpv2.Condition{Type: xpv2.TypeReady, Status: corev1.ConditionTrue, Reason: common.ReasonAvailable, ObservedGeneration: b.Generation}
	switch failed := Failed(s); {
	case account.invalid != nil:
		c.Status, c.Reason, c.Message = corev1.ConditionFalse, common.ReasonInvalidInput, "it selects nothing: "+account.invalid.Error()
	case failed != "":
		c.Status, c.Reason, c.Message = corev1.ConditionFalse, common.ReasonReleaseFailed, "failed: "+failed
	case s.Taken > 0 || s.Waiting > 0:
		c.Message = fmt.Sprintf("%d of %d are done", s.Selected-s.Waiting-s.Taken, s.Selected)
	default:
		c.Message = "no upgrade is under way"
	}
	c.LastTransitionTime = metav1.NewTime(a.now.Truncate(time.Second))
	if old := b.Status.GetCondition(xpv2.TypeReady); old.Status == c.Status {
		c.LastTransitionTime = old.LastTransitionTime
	}
	s.Conditions = []xpv2.Condition{c}
	return s
}
