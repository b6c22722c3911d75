package helm

import (
	"cmp"
	"context"
	"slices"

	"helm.sh/helm/v3/pkg/release"
	helmtime "helm.sh/helm/v3/pkg/time"

	"github.com/providerhelm/provider-helm/internal/clients/helm/render"
	"github.com/providerhelm/provider-helm/internal/health"
	"github.com/providerhelm/provider-helm/internal/manifest"
	"github.com/providerhelm/provider-helm/internal/revision"
)

// A Removal is how to uninstall.
type Removal struct {
	Options
	// Owner is the Release's owner label.
	Owner       string
	KeepHistory bool
	// Undo spares the revisions from before the release was last installed.
	Undo bool
	// Leftovers are objects that the release had before its records were lost. Each is
	// deleted if its live marks still name the release.
	Leftovers []manifest.Ref
}

// Uninstall removes a release's objects, those of its failed revisions too.
// After an error the last revision stays uninstalling, and a later call
// continues.
func (c *Client) Uninstall(ctx context.Context, r Removal) error {
	s, err := c.begin(ctx, r.Options)
	if err != nil {
		return err
	}
	defer s.end()

	inv, err := s.loadInventory(r.History.Applied())
	if err != nil {
		return err
	}
	leftovers, err := s.leftovers(r.Leftovers, inv)
	if err != nil {
		return err
	}
	if r.History.Absent() {
		if err := s.removeLeftovers(inv, leftovers); err != nil {
			return err
		}
	} else {
		if err := s.uninstall(r, inv, leftovers); err != nil {
			return err
		}
		if r.KeepHistory {
			if err := s.supersede(s.ctx); err != nil {
				return err
			}
			inv.last().SetStatus(revision.Uninstalled, "Uninstallation complete")
			return s.lock.release(inv.last(), s.lock.facts())
		}
		s.lock.stop()
	}
	// The last revision goes last: until then it says that there is work left.
	if r.Undo {
		return s.store.Delete(s.ctx, r.History.Live())
	}
	return s.store.Delete(s.ctx, r.History)
}

// removeLeftovers is the uninstall of a release that has no live revision.
func (s *session) removeLeftovers(inv *inventory, leftovers []*manifest.Object) error {
	deleted, err := s.removeObjects(revision.EngineOf(s.History.Last().Facts, ""), inv, leftovers)
	if err != nil || !s.Wait {
		return err
	}
	return s.awaitGone(s.ctx, deleted)
}

// removeObjects is prune for an uninstall. With Wait, a workload stays until its Pods are
// gone, so that the wait covers them, in a later call too. Nothing else is deleted that
// way: an operator may create a custom resource's dependents again for as long as it exists.
func (s *session) removeObjects(e revision.Engine, inv *inventory, objs []*manifest.Object) ([]*manifest.Object, error) {
	a := s.applier(e, inv)
	if s.Wait {
		a.Foreground = func(ctx context.Context, live *manifest.Object) bool { return health.HasPods(ctx, s.conn, live) }
	}
	manifest.SortByKind(objs, render.Version(e.Helm).UninstallOrder())
	return s.deleteAll(a, objs)
}

// uninstall runs the chart's delete hooks and, between them, deletes the objects.
func (s *session) uninstall(r Removal, inv *inventory, leftovers []*manifest.Object) error {
	last, record := r.History.Last(), inv.last()
	engine := revision.EngineOf(last.Facts, record.ApplyMethod)
	hooks, preDelete := s.hookRunner(engine, record, inv), hooksOf(record, release.HookPreDelete)
	// What they need may be gone by now, so once they have passed they do not run again.
	passed := last.State == revision.Uninstalling &&
		!slices.ContainsFunc(preDelete, func(h *release.Hook) bool { return h.LastRun.Phase != release.HookPhaseSucceeded })
	if !passed {
		// A hook of several events has the result of another.
		for _, h := range preDelete {
			h.LastRun.Phase = ""
		}
	}

	facts := last.Facts
	facts.Owner, record.Info.Deleted = r.Owner, helmtime.Now()
	record.SetStatus(revision.Uninstalling, "Deletion in progress")
	if err := s.lock.takeOver(last, record, facts); err != nil {
		return err
	}
	if !passed {
		if err := hooks.run(release.HookPreDelete); err != nil {
			return err
		}
	}
	if hooks.ran {
		// If this is lost and the uninstall is interrupted, they run once more.
		_ = s.lock.save(record)
	}

	deleted, err := s.removeObjects(engine, inv, append(inv.obsolete(nil), leftovers...))
	if err != nil {
		return err
	}
	// Objects that are slow to go do not hold up the post-delete hooks, which may be
	// what removes their finalizers.
	var waitErr error
	if s.Wait {
		waitErr = s.awaitGone(s.ctx, deleted)
	}
	if err := hooks.run(release.HookPostDelete); err != nil && s.ctx.Err() == nil {
		s.warnings.add(ReasonHookFailed, err.Error()+"; the uninstall goes on")
	}
	if err := cmp.Or(waitErr, context.Cause(s.ctx)); err != nil || !r.History.FirstInstall(r.Owner) {
		return err
	}
	return hooks.removeAll()
}

// removeAll deletes what the hooks of an install that never worked have made.
// Helm leaves those objects behind.
func (r *hookRunner) removeAll() error {
	var made []*manifest.Object
	for _, record := range r.inventory.records {
		for _, h := range record.Hooks {
			if h.LastRun.StartedAt.IsZero() {
				continue
			}
			objs, err := r.workers.Parse(r.ctx, h.Manifest)
			if err != nil {
				return err
			}
			made = append(made, objs...)
		}
	}
	unserved, err := r.setNamespaces(r.ctx, made)
	if err != nil {
		return err
	}
	made, _ = manifest.Distinct(made)
	made = slices.DeleteFunc(made, func(o *manifest.Object) bool { return unserved.has(o) || manifest.Kept(o) })
	a, began := r.applier, r.History.Live()[0].Created
	a.MayDelete = func(live *manifest.Object) bool {
		return r.applier.MayDelete(live) && manifest.IsHook(live) && !live.GetCreationTimestamp().Time.Before(began)
	}
	_, err = r.deleteAll(a, made)
	return err
}
