package observe

import (
	"context"
	"fmt"
	"slices"
	"strings"

	"github.com/crossplane/crossplane-runtime/v2/pkg/meta"
	xpv2 "github.com/crossplane/crossplane/apis/v2/core/v2"
	"github.com/pkg/errors"
	corev1 "k8s.io/api/core/v1"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/providerhelm/provider-helm/apis/common"
	"github.com/providerhelm/provider-helm/internal/clients/helm/revision"
	"github.com/providerhelm/provider-helm/internal/reconcile/decide"
	"github.com/providerhelm/provider-helm/internal/reconcile/inputs"
)

// isInstalled reports whether a Release has, or is making, a Helm release.
func isInstalled(v inputs.Release) bool {
	at := v.Status.AtProvider
	return at.Revision > 0 && at.State != string(revision.Uninstalled) ||
		at.Apply != nil && at.Apply.Phase == common.ApplyRunning ||
		v.Status.GetCondition(xpv2.TypeReady).Reason == common.ReasonInstalling
}

// order returns what the Release has to wait for on the way to its goal.
func (p peers) order(ctx context.Context, goal decide.Goal) (decide.Order, error) {
	if goal == decide.Present {
		return p.dependenciesOrder(ctx)
	}
	return p.dependentsOrder(ctx)
}

func (p peers) dependenciesOrder(ctx context.Context) (decide.Order, error) {
	for _, name := range p.self.Dependencies() {
		dep, err := p.get(ctx, p.self, name)
		if err != nil {
			return decide.Order{}, err
		}
		why := unmet(dep)
		if why == "" {
			continue
		}
		via, err := p.reachable(ctx)
		return decide.Order{Waiting: fmt.Sprintf("Release %s, which this one depends on, %s", name, why), Cycle: cycleOf(p.self.GetName(), via)}, err
	}
	return decide.Order{}, nil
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

// unmet says why a dependency is not fit to build on, or nothing.
func unmet(dep *inputs.Release) string {
	if dep == nil {
		return "does not exist"
	}
	switch ready := dep.Status.GetCondition(xpv2.TypeReady); {
	case meta.WasDeleted(dep):
		return "is being deleted"
	case !dep.Installed():
		return "has installed: false"
	case ready.Status != corev1.ConditionTrue || ready.ObservedGeneration != dep.GetGeneration():
		return "is not Ready"
	default:
		return ""
	}
}

func (p peers) dependentsOrder(ctx context.Context) (decide.Order, error) {
	dependents, err := p.cp.Releases(ctx, p.self.Scope, client.InNamespace(p.self.GetNamespace()), client.MatchingFields{indexDependsOn: p.self.GetName()})
	if err != nil || len(dependents) == 0 {
		return decide.Order{}, errors.Wrap(err, "cannot list the Releases that depend on this one")
	}
	via, err := p.reachable(ctx)
	if err != nil {
		return decide.Order{}, err
	}
	var names []string
	for _, mg := range dependents {
		dependent, err := p.get(ctx, p.self, mg.GetName())
		if err != nil {
			return decide.Order{}, err
		}
		if _, cyclic := via[mg.GetName()]; dependent != nil && !cyclic && isInstalled(*dependent) {
			names = append(names, mg.GetName())
		}
	}
	if len(names) == 0 {
		return decide.Order{}, nil
	}
	waiting := fmt.Sprintf("Release %s, which depends on this one, has to be uninstalled first", slices.Min(names))
	if len(names) > 1 {
		waiting += fmt.Sprintf(", as do %d more", len(names)-1)
	}
	return decide.Order{Waiting: waiting}, nil
}

// reachable returns all that the Release depends on, directly or not, each with
// the name of the Release through which it was first reached.
func (p peers) reachable(ctx context.Context) (map[string]string, error) {
	via := map[string]string{}
	for queue := []inputs.Release{p.self}; len(queue) > 0; queue = queue[1:] {
		for _, name := range queue[0].Dependencies() {
			if _, seen := via[name]; seen {
				continue
			}
			via[name] = queue[0].GetName()
			dep, err := p.get(ctx, p.self, name)
			if err != nil {
				return nil, err
			}
			if dep != nil {
				queue = append(queue, *dep)
			}
		}
	}
	return via, nil
}
