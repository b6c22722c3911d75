package helm

import (
	"cmp"
	"context"
	"slices"
	"sync"

	"k8s.io/apimachinery/pkg/util/sets"

	"github.com/providerhelm/provider-helm/internal/clients/helm/render"
	"github.com/providerhelm/provider-helm/internal/clients/helm/storage"
	"github.com/providerhelm/provider-helm/internal/kube/apply"
	"github.com/providerhelm/provider-helm/internal/kube/health"
	"github.com/providerhelm/provider-helm/internal/kube/manifest"
)

// A deletionRule says which live objects are a release's to delete, whatever they hold. It is the
// first question that a guard asks.
type deletionRule struct {
	release   manifest.Release
	inventory *inventory
	// forHook is true if the object is to be deleted as one of the chart's hooks, and dueAgain
	// if that is to make way for its next run.
	forHook, dueAgain bool
}

func (r deletionRule) allows(live *manifest.Object) bool {
	// The release's namespace holds its records, and perhaps much else.
	if r.release.OwnedByAnother(live) || isNamespaceOf(r.release, live) {
		return false
	}
	marked := manifest.OwnerOf(live) == r.release
	if r.forHook {
		// Hooks bear no marks, and the items of a hook that is a List lack the hook
		// annotation too. As in Helm, a CRD always stays.
		ours := manifest.IsHook(live) || marked || apply.WrittenByHelm(live)
		// A hook's Job or Pod could never run again if keep held it for good.
		rerun := r.dueAgain && health.Runs(live) && manifest.IsHook(live)
		return ours && !manifest.Is(live, manifest.CRD) && (rerun || !manifest.Kept(live))
	}
	// An object without marks is the release's only if a revision is known to have
	// applied it: a failed one may list an object that it never reached.
	history := r.inventory.objects[manifest.IDOf(live)]
	becameHook := manifest.IsHook(live) && !slices.ContainsFunc(history.Versions, manifest.IsHook)
	return (marked || history.settled) && !becameHook && !manifest.Kept(live)
}

func isNamespaceOf(r manifest.Release, o *manifest.Object) bool {
	return manifest.Is(o, manifest.Namespace) && o.GetName() == r.Namespace
}

// drop sets what a change deletes: the objects of earlier revisions that it lacks. One that has become
// a hook stays.
func (s *session) drop(ch *change) error {
	obsolete := ch.inventory.obsolete(ch.objects)
	if s.DeleteData {
		retained, err := s.leftovers(s.earlierRetained(), ch.inventory)
		if err != nil {
			return err
		}
		obsolete = append(obsolete, without(retained, idsOf(ch.objects))...)
	}
	hooks, err := s.hooksAmong(ch.record, obsolete)
	if err != nil {
		return err
	}
	ch.obsolete = without(obsolete, hooks)
	ch.guard = s.newGuard(ch.inventory, allData, ch.obsolete)
	return nil
}

func without(objs []*manifest.Object, ids sets.Set[manifest.ID]) []*manifest.Object {
	return slices.DeleteFunc(objs, func(o *manifest.Object) bool { return ids.Has(manifest.IDOf(o)) })
}

// hooksAmong returns the IDs of a record's hooks that have the kind and name of one of objs.
func (s *session) hooksAmong(r *storage.Record, objs []*manifest.Object) (sets.Set[manifest.ID], error) {
	var hooks []*manifest.Object
	for _, h := range r.Hooks {
		if slices.ContainsFunc(objs, func(o *manifest.Object) bool { return isHookFor(h, o) }) {
			// A malformed hook is an error only when it is due to run.
			parsed, _ := s.workers.Parse(s.ctx, h.Manifest)
			hooks = append(hooks, parsed...)
		}
	}
	_, err := s.setNamespaces(s.ctx, hooks)
	return idsOf(hooks), err
}

// prune deletes what a change drops, in Helm's order for an uninstall. It returns as deleteAll does.
func (s *session) prune(ch change, a apply.Applier) ([]*manifest.Object, error) {
	manifest.SortByKind(ch.obsolete, render.Version(ch.engine.Helm).UninstallOrder())
	deleted, err := s.deleteAll(a, ch.obsolete)
	s.forecast.removes(deleted)
	return deleted, err
}

// deleteAll reads each object and deletes it, if the Applier may. It returns those
// that it deleted, some of which may not be gone yet.
func (s *session) deleteAll(a apply.Applier, objs []*manifest.Object) ([]*manifest.Object, error) {
	var mu sync.Mutex
	var deleted []*manifest.Object
	err := s.each(objs, func(ctx context.Context, o *manifest.Object) error {
		live, err := a.Find(ctx, o)
		if live == nil {
			return err
		}
		if ok, err := a.Delete(ctx, live); !ok {
			return err
		}
		mu.Lock()
		defer mu.Unlock()
		deleted = append(deleted, live)
		return nil
	})
	manifest.SortByKind(deleted, nil)
	return deleted, err
}

// recreate deletes a live object, waits until its name is free, and creates want.
func (s *session) recreate(ctx context.Context, a apply.Applier, want, live *manifest.Object) (*manifest.Object, error) {
	if s.isDry() {
		return want, nil
	}
	deleted, err := a.Delete(ctx, live)
	if deleted {
		err = s.awaitGone(ctx, []*manifest.Object{live})
	}
	if err != nil {
		return nil, err
	}
	if !deleted {
		if current, err := a.Read(ctx, want); current != nil || err != nil {
			return nil, cmp.Or(err, errExists(live))
		}
	}
	return a.CreateAnew(ctx, want)
}
