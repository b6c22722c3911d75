package observe

import (
	"context"
	"slices"
	"strings"

	"github.com/pkg/errors"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/providerhelm/provider-helm/internal/reconcile/decide"
)

// order reads the Releases that dependsOn links this one to, on the way to its goal.
func (p peers) order(ctx context.Context, goal decide.Goal) (decide.Order, error) {
	if goal == decide.Present {
		return p.dependencies(ctx)
	}
	return p.dependents(ctx)
}

func (p peers) dependencies(ctx context.Context) (order decide.Order, err error) {
	for _, name := range p.self.Dependencies() {
		dependency, err := p.peer(ctx, name)
		if err != nil {
			return order, err
		}
		order.Dependencies = append(order.Dependencies, dependency)
		if dependency.Unmet() != "" {
			via, err := p.search(ctx, p.self.Dependencies(), dependsOn)
			order.Cycle = cycleOf(p.self.GetName(), via)
			return order, err
		}
	}
	return order, nil
}

func (p peers) dependents(ctx context.Context) (order decide.Order, err error) {
	listed, err := p.cp.Releases(ctx, p.self.Scope, client.InNamespace(p.self.GetNamespace()), client.MatchingFields{indexDependsOn: p.self.GetName()})
	if err != nil || len(listed) == 0 {
		return order, errors.Wrap(err, "cannot list the Releases that depend on this one")
	}
	via, err := p.search(ctx, p.self.Dependencies(), dependsOn)
	if err != nil {
		return order, err
	}
	for _, r := range listed {
		// Unlike a list, this read has a change to the dependent start another pass.
		dependent, err := p.peer(ctx, r.GetName())
		if err != nil {
			return order, err
		}
		if _, cyclic := via[dependent.Name]; !cyclic {
			order.Dependents = append(order.Dependents, dependent)
		}
	}
	return order, nil
}

func dependsOn(p decide.Peer) []string { return p.DependsOn }

// search returns all Releases that links lead to from this one, whose own lead to first. Each comes with
// the name of the Release through which it was first reached.
func (p peers) search(ctx context.Context, first []string, links func(decide.Peer) []string) (map[string]string, error) {
	return reachable(p.self.GetName(), first, func(name string) ([]string, error) {
		peer, err := p.peer(ctx, name)
		return links(peer), err
	})
}

// Cycle names the shortest way from a Release back to itself, or returns "". links gives the names
// that a Release waits for, and is called once for each Release that is reached.
func Cycle(self string, links func(name string) []string) string {
	via, _ := reachable(self, links(self), func(name string) ([]string, error) { return links(name), nil }) // Only links could fail.
	return cycleOf(self, via)
}

func reachable(self string, first []string, links func(name string) ([]string, error)) (map[string]string, error) {
	via := map[string]string{}
	var queue []string
	reach := func(from string, names []string) {
		for _, name := range names {
			if _, seen := via[name]; !seen {
				via[name] = from
				queue = append(queue, name)
			}
		}
	}
	for reach(self, first); len(queue) > 0; queue = queue[1:] {
		if queue[0] == self {
			continue
		}
		next, err := links(queue[0])
		if err != nil {
			return nil, err
		}
		reach(queue[0], next)
	}
	return via, nil
}

// cycleOf names the way from a Release back to itself, or returns "". via gives, for each Release
// that was reached from it, the one before.
func cycleOf(self string, via map[string]string) string {
	if _, ok := via[self]; !ok {
		return ""
	}
	cycle := []string{self}
	for at := via[self]; at != self; at = via[at] {
		cycle = append(cycle, at)
	}
	cycle = append(cycle, self)
	slices.Reverse(cycle)
	return strings.Join(cycle, " → ")
}
