package observe

import (
	"context"
	"slices"

	"github.com/crossplane/crossplane-runtime/v2/pkg/resource"
	xpv2 "github.com/crossplane/crossplane/apis/v2/core/v2"
	"github.com/pkg/errors"
	"k8s.io/apimachinery/pkg/api/equality"
	kerrors "k8s.io/apimachinery/pkg/api/errors"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/providerhelm/provider-helm/apis/common"
	"github.com/providerhelm/provider-helm/internal/clients/helm/revision"
	"github.com/providerhelm/provider-helm/internal/reconcile/decide"
	"github.com/providerhelm/provider-helm/internal/reconcile/inputs"
)

// Releases are found by their owner label, and by the names that they depend on.
const (
	indexOwner     = "owner"
	indexDependsOn = "dependsOn"
)

// Index adds the indexes by which an Observer lists a scope's Releases.
func Index(ctx context.Context, indexer client.FieldIndexer, s *inputs.Scope) error {
	for name, values := range map[string]func(inputs.Release) []string{
		indexOwner:     func(r inputs.Release) []string { return []string{r.Owner()} },
		indexDependsOn: inputs.Release.Dependencies,
	} {
		err := indexer.IndexField(ctx, s.NewRelease(), name, func(o client.Object) []string { return values(inputs.ReleaseOf(o.(resource.Managed))) })
		if err != nil {
			return errors.Wrapf(err, "cannot index Releases by %s", name)
		}
	}
	return nil
}

// MattersToOthers reports whether a change to a Release touches what other Releases read of it.
func MattersToOthers(before, after client.Object) bool {
	a, b := inputs.ReleaseOf(before.(resource.Managed)), inputs.ReleaseOf(after.(resource.Managed))
	readyA, readyB := a.Status.GetCondition(xpv2.TypeReady), b.Status.GetCondition(xpv2.TypeReady)
	return a.GetGeneration() != b.GetGeneration() || a.Peer().HasRelease() != b.Peer().HasRelease() ||
		!slices.Equal(a.Peer().Awaits(), b.Peer().Awaits()) || readyA.Reason != readyB.Reason || readyA.ObservedGeneration != readyB.ObservedGeneration ||
		!equality.Semantic.DeepEqual(a.Status.AtProvider.Target, b.Status.AtProvider.Target)
}

// peers reads other Releases on behalf of self.
type peers struct {
	cp   inputs.ControlPlane
	self inputs.Release
}

// otherOwner names the other Release that owns the Helm release at t, if there is one.
func (p peers) otherOwner(ctx context.Context, d decide.Desired, t common.Target, h revision.History) (string, error) {
	owner := d.RivalLabel(h)
	if owner == "" {
		return "", nil
	}
	for _, s := range inputs.Scopes {
		candidates, err := p.cp.Releases(ctx, s, client.MatchingFields{indexOwner: owner})
		if err != nil {
			return "", errors.Wrap(err, "cannot look for the Helm release's owner")
		}
		for _, c := range candidates {
			other, err := p.get(ctx, c, c.GetName())
			if err != nil {
				return "", err
			}
			if other != nil && other.Peer().Targets(t, h) {
				return p.nameOf(*other), nil
			}
		}
	}
	return "", nil
}

// nameOf names another Release as far as self may know it. One tenant learns nothing of another's.
func (p peers) nameOf(other inputs.Release) string {
	bothNamespaced := p.self.Scope == inputs.Namespaced && other.Scope == inputs.Namespaced
	if bothNamespaced && other.GetNamespace() != p.self.GetNamespace() {
		return "a Release in another namespace"
	}
	return other.String()
}

// get reads the Release of a name that has the kind and namespace of beside. It returns nil
// if there is none.
func (p peers) get(ctx context.Context, beside inputs.Release, name string) (*inputs.Release, error) {
	k, mg := beside.Key(), beside.Scope.NewRelease()
	k.Name = name
	err := p.cp.Get(ctx, k, mg)
	if kerrors.IsNotFound(err) {
		return nil, nil
	}
	if err != nil {
		return nil, errors.Wrapf(err, "cannot read Release %s", name)
	}
	return new(inputs.ReleaseOf(mg)), nil
}

// peer reads the Release of a name beside this one.
func (p peers) peer(ctx context.Context, name string) (decide.Peer, error) {
	r, err := p.get(ctx, p.self, name)
	if r == nil {
		return decide.Peer{Name: name}, err
	}
	return r.Peer(), nil
}
