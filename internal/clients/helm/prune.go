package helm

import (
	"cmp"
	"context"
	"maps"
	"slices"
	"sync"

	"helm.sh/helm/v3/pkg/releaseutil"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"

	"github.com/providerhelm/provider-helm/internal/revision"
)

// leftovers are the objects that earlier revisions may have put on the cluster.
type leftovers struct {
	// earlier holds each object's versions, oldest first, by identity.
	earlier map[string][]object
	// adopted are the objects that were there before an attempt that failed.
	adopted map[string]bool
	// settled are the objects of a revision that took full effect.
	settled map[string]bool
	// established are the objects of any revision but a failed attempt of ours.
	established map[string]bool

	pruned   bool
	pruneErr error
	// lingering says that all were deleted, and pruneErr is the wait's time-out.
	lingering bool
}

// note records the objects of an earlier revision.
func (k *kubeClient) note(r revision.Revision, manifest string) error {
	_, repeated := k.built[manifest]
	objs, err := k.build(manifest, false)
	if err != nil {
		return err
	}
	settled := r.State == revision.Deployed || r.State == revision.Uninstalling && k.earlier == nil
	if k.earlier == nil {
		k.earlier, k.adopted, k.settled = map[string][]object{}, map[string]bool{}, map[string]bool{}
		k.established = map[string]bool{}
	}
	if attempt := r.Owner != "" && (r.State == revision.Failed || r.FirstInstall); !attempt {
		for _, o := range objs {
			k.established[identity(o.Unstructured)] = true
		}
	}
	for _, id := range r.Adopted {
		k.adopted[id] = true
	}
	if repeated {
		return nil
	}
	for _, o := range objs {
		// What is not served cannot exist.
		if o.mapping != nil {
			id := identity(o.Unstructured)
			k.earlier[id] = append(k.earlier[id], o)
			k.settled[id] = k.settled[id] || settled && !r.FirstInstall
		}
	}
	return nil
}

func (k *kubeClient) versionsOf(o object) []*unstructured.Unstructured {
	return plain(k.earlier[identity(o.Unstructured)])
}

// disposable reports whether live is a Job that only failed attempts of ours
// made. A Job neither changes nor runs again, so it would fail every retry.
func (k *kubeClient) disposable(o object, live *unstructured.Unstructured) bool {
	id := identity(live)
	return live.GetAPIVersion() == "batch/v1" && live.GetKind() == "Job" &&
		k.earlier[id] != nil && !k.established[id] && !k.adopted[id] &&
		!kept(o) && !kept(live) && PartOf(live, k.namespace, k.name)
}

// aim sets the manifest to apply, and returns all objects that undoing it must spare.
func (k *kubeClient) aim(manifest string) (adopted []string, err error) {
	if k.target, err = k.build(manifest, false); err != nil {
		return nil, err
	}
	adopted = slices.Collect(maps.Keys(k.adopted))
	for _, o := range k.target {
		if id := identity(o.Unstructured); k.earlier[id] == nil && k.existed(o) {
			adopted = append(adopted, id)
		}
	}
	slices.Sort(adopted)
	return slices.Compact(adopted), nil
}

// prune deletes, once, the leftovers that are not in the target. With none, as
// on an uninstall, it also waits for them to go, if waiting is asked for.
func (k *kubeClient) prune() error {
	if !k.pruned {
		k.pruned, k.pruneErr = true, k.removeLeftovers()
	}
	return k.pruneErr
}

func (k *kubeClient) removeLeftovers() error {
	unwanted := maps.Clone(k.earlier)
	for _, o := range k.target {
		delete(unwanted, identity(o.Unstructured))
	}
	var objs []object
	for id, versions := range unwanted {
		if o := versions[len(versions)-1]; !k.adopted[id] && !kept(o) && o.GetName() != "" {
			objs = append(objs, o)
		}
	}
	slices.SortFunc(objs, func(a, b object) int {
		return cmp.Or(cmp.Compare(uninstallRank(a), uninstallRank(b)), cmp.Compare(identity(a.Unstructured), identity(b.Unstructured)))
	})

	var mu sync.Mutex
	var deleted []*unstructured.Unstructured
	err := k.each(k.ctx, objs, func(ctx context.Context, o object) error {
		live, err := k.find(ctx, o)
		if live.Unstructured == nil {
			return err
		}
		if kept(live) || !k.owns(live.Unstructured) {
			return nil
		}
		mu.Lock()
		deleted = append(deleted, live.Unstructured)
		mu.Unlock()
		return k.remove(ctx, live)
	})
	if err != nil || k.target != nil || !k.Options.Wait {
		return err
	}
	slices.SortFunc(deleted, func(a, b *unstructured.Unstructured) int { return cmp.Compare(identity(a), identity(b)) })
	err = k.awaitGone(k.ctx, deleted, k.Timeout)
	k.lingering = err != nil && k.ctx.Err() == nil
	return err
}

// owns reports whether a leftover is this release's. Another release may have
// taken it over, and a failed revision may list one that it never reached.
func (k *kubeClient) owns(live *unstructured.Unstructured) bool {
	if live.GetAnnotations()[annotationRelease] == "" {
		return k.settled[identity(live)]
	}
	return PartOf(live, k.namespace, k.name)
}

// uninstallRank is Helm's order of deletion, in which unknown kinds come last.
func uninstallRank(o object) int {
	if i := slices.Index(releaseutil.UninstallOrder, o.GetKind()); i >= 0 {
		return i
	}
	return len(releaseutil.UninstallOrder)
}
