package wave

import (
	"sync"
	"time"

	"k8s.io/apimachinery/pkg/labels"
	"k8s.io/apimachinery/pkg/util/sets"
)

// An After is a Release's rollout.after, with its soak.
type After struct {
	Selector labels.Selector
	Soak     time.Duration
}

type afterKey struct {
	selector string
	soak     time.Duration
}

// Selectors tells each Release which rollouts select it. The zero value is ready.
type Selectors struct {
	mu     sync.Mutex
	groups map[Group]*selectorGroup
}

type selectorGroup struct {
	// keys has the After of each Release that has one, by its name.
	keys        map[string]afterKey
	afters      map[afterKey]*sharedAfter
	subscribers sets.Set[*Selected]
}

// A sharedAfter is an After with the names of the Releases that have it.
type sharedAfter struct {
	After
	users sets.Set[string]
}

// Selected is one Release's subscription.
type Selected struct {
	selectors *Selectors
	group     Group
	name      string
	wake      func()
	labels    labels.Set
}

// Subscribe has wake, which must not block, called when Soaks may give another answer. list gives the After of
// each Release in the group, and is called only for its first subscriber.
func (s *Selectors) Subscribe(group Group, name string, list func() (map[string]*After, error), wake func()) (*Selected, error) {
	s.mu.Lock()
	defer s.mu.Unlock()
	g := s.groups[group]
	if g == nil {
		all, err := list()
		if err != nil {
			return nil, err
		}
		g = &selectorGroup{keys: map[string]afterKey{}, afters: map[afterKey]*sharedAfter{}, subscribers: sets.New[*Selected]()}
		for name, after := range all {
			g.set(name, after)
		}
		if s.groups == nil {
			s.groups = map[Group]*selectorGroup{}
		}
		s.groups[group] = g
	}
	sub := &Selected{selectors: s, group: group, name: name, wake: wake}
	g.subscribers.Insert(sub)
	return sub, nil
}

// Soaks returns those of the other Releases' rollouts that select a Release with these labels.
func (sub *Selected) Soaks(l labels.Set) (soaks []time.Duration) {
	sub.selectors.mu.Lock()
	defer sub.selectors.mu.Unlock()
	sub.labels = l
	for _, a := range sub.selectors.groups[sub.group].afters {
		ofAnother := a.users.Len() > 1 || !a.users.Has(sub.name)
		if ofAnother && a.Selector.Matches(l) {
			soaks = append(soaks, a.Soak)
		}
	}
	return soaks
}

// Close ends the subscription.
func (sub *Selected) Close() {
	s := sub.selectors
	s.mu.Lock()
	defer s.mu.Unlock()
	if s.groups[sub.group].subscribers.Delete(sub).Len() == 0 {
		delete(s.groups, sub.group)
	}
}

// Changed takes in a change to a Release. read gives its After, or nil. It is called under the same
// lock as Subscribe's list, so that no older state replaces a newer one.
func (s *Selectors) Changed(group Group, name string, read func() *After) {
	s.mu.Lock()
	defer s.mu.Unlock()
	if g := s.groups[group]; g != nil {
		g.set(name, read())
	}
}

func (g *selectorGroup) set(name string, after *After) {
	old, had := g.keys[name]
	var key afterKey
	if after != nil {
		key = afterKey{after.Selector.String(), after.Soak}
	}
	if had && after != nil && key == old {
		return
	}
	if had {
		a := g.afters[old]
		delete(g.keys, name)
		if a.users.Delete(name).Len() == 0 {
			delete(g.afters, old)
		}
		g.wake(a)
	}
	if after != nil {
		if g.afters[key] == nil {
			g.afters[key] = &sharedAfter{After: *after, users: sets.New[string]()}
		}
		g.keys[name] = key
		g.afters[key].users.Insert(name)
		g.wake(g.afters[key])
	}
}

// wake tells those whom a selects that it has gained or lost a user. Only its first two matter: a Release
// is not selected by its own.
func (g *selectorGroup) wake(a *sharedAfter) {
	if a.users.Len() > 2 {
		return
	}
	for sub := range g.subscribers {
		if a.Selector.Matches(sub.labels) {
			sub.wake()
		}
	}
}
