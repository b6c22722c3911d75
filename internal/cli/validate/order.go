package validate

import (
	"slices"

	"github.com/pkg/errors"
	"k8s.io/apimachinery/pkg/labels"

	"github.com/providerhelm/provider-helm/internal/cli/files"
	"github.com/providerhelm/provider-helm/internal/reconcile/inputs"
	"github.com/providerhelm/provider-helm/internal/reconcile/observe"
	"github.com/providerhelm/provider-helm/internal/reconcile/observe/wave"
)

// An order holds the Releases that wait for others, by the groups within which they can.
type order map[wave.Group]*group

type group struct {
	// waiters are by name. One is removed once it has been checked, so that each cycle is reported once.
	waiters map[string]waiter
	// waves has the sorted names of the waiters that each selector of rollout.after selects.
	waves map[string][]string
}

type waiter struct {
	labels    labels.Set
	dependsOn []string
	// after is nil without rollout.after, and wave is its text.
	after labels.Selector
	wave  string
}

func groupOf(r inputs.Release) wave.Group {
	return wave.Group{APIGroup: r.Scope.Group, Namespace: r.GetNamespace()}
}

func newOrder(entries []files.Entry) order {
	o := order{}
	for _, e := range entries {
		if e.Release == nil {
			continue
		}
		r := *e.Release
		if o[groupOf(r)] == nil {
			o[groupOf(r)] = &group{waiters: map[string]waiter{}, waves: map[string][]string{}}
		}
		w := waiter{labels: r.GetLabels(), dependsOn: r.Dependencies()}
		if after := observe.AfterOf(r); after != nil {
			w.after, w.wave = after.Selector, after.Selector.String()
		}
		if w.after != nil || len(w.dependsOn) > 0 {
			o[groupOf(r)].waiters[r.GetName()] = w
		}
	}
	return o
}

// check returns an error if r is the first in the files of some Releases that would wait for each other.
func (o order) check(r inputs.Release) error {
	g, self := o[groupOf(r)], r.GetName()
	defer delete(g.waiters, self)
	if cycle := observe.Cycle(self, func(name string) []string { return g.waiters[name].dependsOn }); cycle != "" {
		return errors.Errorf("dependsOn forms a cycle, %s: remove one of its links", cycle)
	}
	// Following a wave only once keeps the search linear.
	followed := map[string]bool{}
	cycle := observe.Cycle(self, func(name string) []string {
		w := g.waiters[name]
		if w.after == nil || followed[w.wave] {
			return w.dependsOn
		}
		// No Release waits for itself, so another that has this selector may still lead back to self.
		followed[w.wave] = name != self
		others := slices.DeleteFunc(slices.Clone(g.members(w)), func(member string) bool { return member == name })
		return append(others, w.dependsOn...)
	})
	if cycle != "" {
		return errors.Errorf("rollout.after forms a cycle, alone or with dependsOn, %s: remove one of its links", cycle)
	}
	return nil
}

// members returns the wave that w waits for.
func (g *group) members(w waiter) []string {
	names, known := g.waves[w.wave]
	if known {
		return names
	}
	for name, other := range g.waiters {
		if w.after.Matches(other.labels) {
			names = append(names, name)
		}
	}
	slices.Sort(names)
	g.waves[w.wave] = names
	return names
}
