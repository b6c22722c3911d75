package importer

import (
	"context"
	"maps"
	"slices"
	"strings"

	"github.com/providerhelm/provider-helm/internal/clients/helm/plan"
	"github.com/providerhelm/provider-helm/internal/clients/helm/render"
	"github.com/providerhelm/provider-helm/internal/kube/manifest"
	"github.com/providerhelm/provider-helm/internal/reconcile/action"
)

// unexplained returns the objects that a request does not render as they are deployed.
//
// A chart may generate text, and its lookups found other things when it was deployed: on an install,
// none of its own objects. So it is rendered again with fewer lookups answered, and what then
// differs does not count.
func (r *release) unexplained(ctx context.Context, req action.Request) ([]manifest.Ref, error) {
	rendered, err := r.Actions.RenderAsStored(ctx, r.client, req, nil)
	if err != nil {
		return nil, err
	}
	everything := func(render.Lookup) bool { return true }
	// A chart may refuse to render without what it looks up.
	for _, hide := range []func(render.Lookup) bool{everything, r.findsOwnObject, nil} {
		var again []*manifest.Object
		if again, err = r.Actions.RenderAsStored(ctx, r.client, req, hide); err == nil {
			return differing(r.objects, rendered, again), nil
		}
	}
	return nil, err
}

func (r *release) findsOwnObject(l render.Lookup) bool {
	return slices.ContainsFunc(r.objects, func(o *manifest.Object) bool {
		return o.GetKind() == l.Kind && (l.Name == "" || l.Name == o.GetName())
	})
}

// differing returns the objects in which a stored manifest differs from two renderings, where those agree.
func differing(stored, rendered, again []*manifest.Object) (refs []manifest.Ref) {
	inStored, inRendered, inAgain := byID(stored), byID(rendered), byID(again)
	for _, o := range rendered {
		id := manifest.IDOf(o)
		switch {
		case inAgain[id] == nil:
		case inStored[id] == nil, differsStably(o, inAgain[id], inStored[id]):
			refs = append(refs, manifest.RefTo(o))
		}
	}
	for _, o := range stored {
		if id := manifest.IDOf(o); inRendered[id] == nil && inAgain[id] == nil {
			refs = append(refs, manifest.RefTo(o))
		}
	}
	return refs
}

// differsStably reports whether a stored object differs in a field that both renderings have alike.
func differsStably(rendered, again, stored *manifest.Object) bool {
	rendered = normalized(rendered)
	unstable := plan.Differences(rendered, normalized(again))
	return slices.ContainsFunc(plan.Differences(rendered, normalized(stored)), func(path string) bool {
		return !slices.ContainsFunc(unstable, func(parent string) bool { return manifest.Within(path, parent) })
	})
}

// normalized returns a copy of an object without the labels that Flux adds.
func normalized(o *manifest.Object) *manifest.Object {
	o = manifest.FoldSecret(o).DeepCopy()
	labels := o.GetLabels()
	maps.DeleteFunc(labels, func(key, _ string) bool { return strings.HasPrefix(key, fluxLabels) })
	o.SetLabels(labels)
	return o
}

func byID(objs []*manifest.Object) map[manifest.ID]*manifest.Object {
	found := make(map[manifest.ID]*manifest.Object, len(objs))
	for _, o := range objs {
		found[manifest.IDOf(o)] = o
	}
	return found
}
