package release

import (
	"context"
	"fmt"
	"slices"
	"strings"

	"github.com/crossplane/crossplane-runtime/v2/pkg/meta"
	"github.com/crossplane/crossplane-runtime/v2/pkg/resource"
	xpv2 "github.com/crossplane/crossplane/apis/v2/core/v2"
	"github.com/pkg/errors"
	corev1 "k8s.io/api/core/v1"
	kerrors "k8s.io/apimachinery/pkg/api/errors"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/providerhelm/provider-helm/apis/common"
	"github.com/providerhelm/provider-helm/internal/decide"
	"github.com/providerhelm/provider-helm/internal/revision"
)

// Releases are found by their owner label, and by the names that they depend on.
const (
	indexOwner     = "owner"
	indexDependsOn = "dependsOn"
)

func index(ctx context.Context, indexer client.FieldIndexer, s *Scope) error {
	for name, values := range map[string]func(view) []string{
		indexOwner:     func(v view) []string { return []string{v.owner()} },
		indexDependsOn: dependencies,
	} {
		err := indexer.IndexField(ctx, s.newRelease(), name, func(o client.Object) []string { return values(viewOf(o.(resource.Managed))) })
		if err != nil {
			return errors.Wrapf(err, "cannot index Releases by %s", name)
		}
	}
	return nil
}

// rival names the other Release that owns the Helm release at t, if there is one.
func (p *pass) rival(ctx context.Context, t common.Target, h revision.History) (string, error) {
	owner := h.Owner()
	if owner == "" || owner == p.desired.Owner || p.desired.May == (decide.Policy{}) {
		return "", nil
	}
	for _, s := range p.activeScopes() {
		list := s.newList()
		if err := p.kube.List(ctx, list, client.MatchingFields{indexOwner: owner}); err != nil {
			return "", errors.Wrap(err, "cannot look for the Helm release's owner")
		}
		for _, mg := range list.GetItems() {
			other, err := p.peer(ctx, viewOf(mg).key())
			if err != nil {
				return "", err
			}
			if other != nil && holds(*other, t, h) && (!h.Absent() || p.desired.Goal == decide.Deleted) {
				return other.String(), nil
			}
		}
	}
	return "", nil
}

// holds reports whether the Release whose label h bears still means this Helm
// release, and not its namesake on a cluster that it has moved to.
func holds(other view, t common.Target, h revision.History) bool {
	at := other.status.AtProvider
	theirs := other.wanted()
	if at.Target != nil {
		theirs = *at.Target
	}
	if theirs.Namespace != t.Namespace || theirs.Name != t.Name {
		return false
	}
	seen := func(r common.Revision) bool {
		return slices.ContainsFunc(h, func(ours revision.Revision) bool { return ours.UID == r.Record })
	}
	return samePlace(theirs, t) || len(at.History) == 0 || slices.ContainsFunc(at.History, seen)
}

// peer reads another Release, or nil, and has this one woken when that changes.
func (p *pass) peer(ctx context.Context, k key) (*view, error) {
	p.references.track(p.mem, k)
	mg := Cluster.newRelease()
	if k.kind.Group == Namespaced.Group {
		mg = Namespaced.newRelease()
	}
	err := p.kube.Get(ctx, client.ObjectKey{Namespace: k.namespace, Name: k.name}, mg)
	if kerrors.IsNotFound(err) {
		return nil, nil
	}
	if err != nil {
		return nil, errors.Wrapf(err, "cannot read Release %s", k.name)
	}
	return new(viewOf(mg)), nil
}

// sibling reads a Release of the same kind and namespace.
func (p *pass) sibling(ctx context.Context, name string) (*view, error) {
	k := p.rel.key()
	k.name = name
	return p.peer(ctx, k)
}

func dependencies(v view) []string {
	names := make([]string, len(v.params.DependsOn))
	for i, d := range v.params.DependsOn {
		names[i] = d.Name
	}
	return names
}

// occupies reports whether a Release has, or is making, a Helm release.
func occupies(v view) bool {
	at := v.status.AtProvider
	return at.Revision > 0 && at.State != string(revision.Uninstalled) ||
		at.Apply != nil && at.Apply.Phase == common.ApplyRunning ||
		v.status.GetCondition(xpv2.TypeReady).Reason == common.ReasonInstalling
}

// order returns what the Release has to wait for on the way to its goal.
func (p *pass) order(ctx context.Context, goal decide.Goal) (decide.Order, error) {
	switch goal {
	case decide.Present:
		return p.dependenciesOrder(ctx)
	case decide.MovedAway:
		// Its dependents stay, so it would wait for ever.
		return decide.Order{}, nil
	default:
		return p.dependentsOrder(ctx)
	}
}

func (p *pass) dependenciesOrder(ctx context.Context) (decide.Order, error) {
	for _, name := range dependencies(p.rel) {
		dep, err := p.sibling(ctx, name)
		if err != nil {
			return decide.Order{}, err
		}
		why := unmet(dep)
		if why == "" {
			continue
		}
		o := decide.Order{Waiting: fmt.Sprintf("waiting for Release %s, which %s", name, why)}
		via, err := p.reachable(ctx)
		if _, ok := via[p.rel.GetName()]; ok {
			cycle := []string{p.rel.GetName()}
			for at := via[cycle[0]]; at != cycle[0]; at = via[at] {
				cycle = append(cycle, at)
			}
			cycle = append(cycle, cycle[0])
			slices.Reverse(cycle)
			o.Cycle = strings.Join(cycle, " → ")
		}
		return o, err
	}
	return decide.Order{}, nil
}

// unmet says why a dependency is not fit to build on, or nothing.
func unmet(dep *view) string {
	if dep == nil {
		return "does not exist"
	}
	switch ready := dep.status.GetCondition(xpv2.TypeReady); {
	case meta.WasDeleted(dep):
		return "is being deleted"
	case !dep.installed():
		return "has installed: false"
	case ready.Status != corev1.ConditionTrue || ready.ObservedGeneration != dep.GetGeneration():
		return "is not Ready"
	default:
		return ""
	}
}

func (p *pass) dependentsOrder(ctx context.Context) (decide.Order, error) {
	if p.site.history.Absent() {
		return decide.Order{}, nil
	}
	list := p.rel.scope.newList()
	if err := p.kube.List(ctx, list, client.InNamespace(p.rel.GetNamespace()), client.MatchingFields{indexDependsOn: p.rel.GetName()}); err != nil {
		return decide.Order{}, errors.Wrap(err, "cannot list the Releases that depend on this one")
	}
	via, err := p.reachable(ctx)
	if err != nil {
		return decide.Order{}, err
	}
	var names []string
	for _, mg := range list.GetItems() {
		dependent, err := p.sibling(ctx, mg.GetName())
		if err != nil {
			return decide.Order{}, err
		}
		if _, cyclic := via[mg.GetName()]; dependent != nil && !cyclic && occupies(*dependent) {
			names = append(names, mg.GetName())
		}
	}
	if len(names) == 0 {
		return decide.Order{}, nil
	}
	waiting := fmt.Sprintf("waiting for Release %s, which depends on this one, to be uninstalled", slices.Min(names))
	if len(names) > 1 {
		waiting += fmt.Sprintf(", and for %d more", len(names)-1)
	}
	return decide.Order{Waiting: waiting}, nil
}

// reachable returns all that the Release depends on, directly or not, each with
// the name of the Release through which it was first reached.
func (p *pass) reachable(ctx context.Context) (map[string]string, error) {
	via := map[string]string{}
	for queue := []view{p.rel}; len(queue) > 0; queue = queue[1:] {
		for _, name := range dependencies(queue[0]) {
			if _, seen := via[name]; seen {
				continue
			}
			via[name] = queue[0].GetName()
			dep, err := p.sibling(ctx, name)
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
