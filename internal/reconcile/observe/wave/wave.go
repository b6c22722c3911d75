// Package wave answers, for the Releases that wait in a rollout, how far the Releases before
// them have come. It works in memory, on what it is told of those.
//
// All that select the same wave for the same need share one answer, and are woken only when it
// changes. An answer names one member that is behind and gives no count, so it changes only a
// few times while a large wave advances.
package wave

import (
	"cmp"
	"reflect"
	"slices"
	"sync"

	"k8s.io/apimachinery/pkg/labels"

	"github.com/providerhelm/provider-helm/internal/clients/helm/revision"
	"github.com/providerhelm/provider-helm/internal/reconcile/decide"
)

// A Group is the Releases that can select each other: those of one API group and namespace.
type Group struct{ APIGroup, Namespace string }

// A Member is a Release that a wave may hold.
type Member struct {
	decide.Standing
	Labels labels.Set
}

// Waves holds each wave for as long as it is followed. The zero value is ready.
type Waves struct {
	mu sync.Mutex
	// groups has each group's waves by their selector.
	groups map[Group]map[string]*wave
}

type wave struct {
	selector labels.Selector
	members  map[string]decide.Standing
	answers  map[decide.Need]*answer
}

// A ranked peer has a place in an order that is the same in every process, and unrelated to the
// order in which a wave is edited. The first in it that is behind is therefore seldom replaced.
type ranked struct {
	decide.Shortfall
	rank string
}

// An answer holds the two members that are furthest from meeting a need. The second is for
// a follower that is itself the first.
type answer struct {
	need      decide.Need
	furthest  []ranked
	followers map[*Follower]bool
}

// A Question is what a Follower wants to know.
type Question struct {
	Group    Group
	Selector labels.Selector
	Need     decide.Need
	// Self is the name of the Release that asks, which is never part of its own wave.
	Self string
}

// A Follower is one Release's subscription to a wave.
type Follower struct {
	waves  *Waves
	group  Group
	wave   *wave
	answer *answer
	self   string
	wake   func()
	// told is the member that the follower last learned of, or the zero value for none.
	told decide.Shortfall
}

// Follow subscribes to a wave. list gives its members, and is called only if nobody follows it
// yet. wake, which must not block, is called when the answer has changed.
func (ws *Waves) Follow(q Question, list func() ([]decide.Standing, error), wake func()) (*Follower, error) {
	ws.mu.Lock()
	defer ws.mu.Unlock()
	key := q.Selector.String()
	w := ws.groups[q.Group][key]
	if w == nil {
		peers, err := list()
		if err != nil {
			return nil, err
		}
		w = &wave{selector: q.Selector, members: make(map[string]decide.Standing, len(peers)), answers: map[decide.Need]*answer{}}
		for _, p := range peers {
			w.members[p.Name] = p
		}
		if ws.groups == nil {
			ws.groups = map[Group]map[string]*wave{}
		}
		if ws.groups[q.Group] == nil {
			ws.groups[q.Group] = map[string]*wave{}
		}
		ws.groups[q.Group][key] = w
	}
	a := w.answers[q.Need]
	if a == nil {
		a = &answer{need: q.Need, followers: map[*Follower]bool{}}
		a.search(w)
		w.answers[q.Need] = a
	}
	f := &Follower{waves: ws, group: q.Group, wave: w, answer: a, self: q.Self, wake: wake}
	a.followers[f], f.told = true, a.furthestBut(q.Self)
	return f, nil
}

// Furthest returns the member that is furthest from meeting the need, or nil if there is none.
func (f *Follower) Furthest() *decide.Shortfall {
	f.waves.mu.Lock()
	defer f.waves.mu.Unlock()
	if f.told.Name == "" {
		return nil
	}
	return new(f.told)
}

// Close ends the subscription.
func (f *Follower) Close() {
	ws := f.waves
	ws.mu.Lock()
	defer ws.mu.Unlock()
	if delete(f.answer.followers, f); len(f.answer.followers) == 0 {
		delete(f.wave.answers, f.answer.need)
	}
	if len(f.wave.answers) == 0 {
		delete(ws.groups[f.group], f.wave.selector.String())
	}
	if len(ws.groups[f.group]) == 0 {
		delete(ws.groups, f.group)
	}
}

// Changed takes in a change to a Release. read gives it as it is now, or nil if it is gone. It
// is called under the same lock as Follow's list, so that no older state replaces a newer one.
func (ws *Waves) Changed(g Group, name string, read func() *Member) {
	ws.mu.Lock()
	defer ws.mu.Unlock()
	if len(ws.groups[g]) == 0 {
		return
	}
	m := read()
	for _, w := range ws.groups[g] {
		old, was := w.members[name]
		switch is := m != nil && w.selector.Matches(m.Labels); {
		case is && !reflect.DeepEqual(old, m.Standing):
			w.members[name] = m.Standing
		case !is && was:
			delete(w.members, name)
		default:
			continue
		}
		for _, a := range w.answers {
			a.update(w, name)
		}
	}
}

// update looks at the whole wave only if the changed member was one of the furthest.
func (a *answer) update(w *wave, name string) {
	before := slices.Clone(a.furthest)
	if slices.ContainsFunc(before, func(r ranked) bool { return r.Name == name }) {
		a.search(w)
	} else if m, ok := w.members[name]; ok {
		a.consider(m)
	}
	if slices.Equal(before, a.furthest) {
		return
	}
	for f := range a.followers {
		if p := a.furthestBut(f.self); p != f.told {
			f.told = p
			f.wake()
		}
	}
}

func (a *answer) search(w *wave) {
	a.furthest = nil
	for _, m := range w.members {
		a.consider(m)
	}
}

func (a *answer) consider(s decide.Standing) {
	m := ranked{Shortfall: s.Shortfall(a.need), rank: revision.Hash(s.Name)}
	i, _ := slices.BinarySearchFunc(a.furthest, m, func(x, y ranked) int {
		return cmp.Or(x.Compare(y.Shortfall), cmp.Compare(x.rank, y.rank))
	})
	if i < 2 {
		a.furthest = slices.Insert(a.furthest, i, m)
		a.furthest = a.furthest[:min(len(a.furthest), 2)]
	}
}

func (a *answer) furthestBut(self string) decide.Shortfall {
	for _, m := range a.furthest {
		if m.Name != self {
			return m.Shortfall
		}
	}
	return decide.Shortfall{}
}
