package helm

import (
	"cmp"
	"context"
	"slices"

	"helm.sh/helm/v3/pkg/release"
	helmtime "helm.sh/helm/v3/pkg/time"

	"github.com/providerhelm/provider-helm/internal/clients/helm/revision"
	"github.com/providerhelm/provider-helm/internal/kube/health"
	"github.com/providerhelm/provider-helm/internal/kube/manifest"
)

// A Removal is how to uninstall.
type Removal struct {
	Options
	// Owner is the Release's owner label.
	Owner       string
	KeepHistory bool
	// Undo takes back a failed install. It spares the revisions from before the release was last
	// installed, and like any edit it deletes no data.
	Undo bool
	// Final is true if the Release leaves for good. Otherwise the records stay for as long as they
	// list retained objects.
	Final bool
	// Lost is what is known of the objects that the release had before its records were lost.
	Lost LostObjects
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
	ch, err := s.prepareUninstall(r)
	if err != nil {
		return err
	}
	s.retryInPlace()
	if err := s.uninstall(r, ch); err != nil {
		return err
	}
	for _, w := range ch.warnings {
		s.warnings.add(ReasonObjectsLeft, w)
	}

	retained := s.stillRetained(idsOf(ch.obsolete))
	if r.KeepHistory || len(retained) > 0 && !r.Final {
		return s.keepRecords(r, ch, retained)
	}
	s.lock.stop()
	// The last revision goes last: until then it says that there is work left.
	if r.Undo {
		return s.store.Delete(s.ctx, r.History.Live())
	}
	return s.store.Delete(s.ctx, r.History)
}

// prepareUninstall returns the change that drops every object. Its record is nil if the release is absent.
func (s *session) prepareUninstall(r Removal) (change, error) {
	inv, err := s.loadInventory(r.History.Applied())
	if err != nil {
		return change{}, err
	}
	last := r.History.Last()
	ch := s.newChange(verb{}, revision.EngineOf(last.Facts, ""), inv)
	if !r.History.Absent() {
		ch.record = inv.last()
		ch.engine = revision.EngineOf(last.Facts, ch.record.ApplyMethod)
	}
	var refs []manifest.Ref
	if refs, ch.warnings, err = s.findLost(r.Lost); err != nil {
		return ch, err
	}
	protects := allData
	if !r.Undo {
		protects, refs = othersData, append(refs, s.earlierRetained()...)
	}
	leftovers, err := s.leftovers(refs, inv)
	ch.obsolete = append(inv.obsolete(nil), leftovers...)
	ch.guard = s.newGuard(inv, protects, ch.obsolete)
	return ch, err
}

// keepRecords ends an uninstall whose records stay.
func (s *session) keepRecords(r Removal, ch change, retained []revision.Retained) error {
	facts := r.History.Last().Facts
	if ch.record != nil {
		facts = s.lock.facts()
	}
	// On an uninstalled record, FirstInstall says that the release's own data may be left.
	facts.Retained, facts.FirstInstall = retained, facts.FirstInstall && (r.Undo || len(retained) == 0)
	if len(r.History) == 0 {
		return nil
	}
	if ch.record == nil {
		_, err := s.store.Label(s.ctx, r.History.Last(), facts)
		return err
	}
	if err := s.supersede(s.ctx); err != nil {
		return err
	}
	ch.record.SetStatus(revision.Uninstalled, "Uninstallation complete")
	return s.lock.release(ch.record, facts)
}

// removeLeftovers is the uninstall of a release that has no live revision.
func (s *session) removeLeftovers(ch change) error {
	deleted, err := s.removeObjects(ch)
	if err != nil || !s.Wait {
		return err
	}
	return s.awaitGone(s.ctx, deleted)
}

// removeObjects is prune for an uninstall. With Wait, a workload stays until its Pods are
// gone, so that the wait covers them, in a later call too. Nothing else is deleted that
// way: an operator may create a custom resource's dependents again for as long as it exists.
func (s *session) removeObjects(ch change) ([]*manifest.Object, error) {
	a := s.applier(ch.engine, ch.guard)
	if s.Wait {
		a.Foreground = func(ctx context.Context, live *manifest.Object) bool { return health.HasPods(ctx, s.conn, live) }
	}
	return s.prune(ch, a)
}

// runPreDelete marks the last revision as uninstalling, and runs the hooks that come before the deletion.
func (s *session) runPreDelete(r Removal, hooks *hookRunner) error {
	last, record := r.History.Last(), hooks.record
	preDelete := hooksOf(record, release.HookPreDelete)
	// What they need may be gone by now, so once they have passed they do not run again.
	passed := last.State == revision.Uninstalling &&
		!slices.ContainsFunc(preDelete, func(h *release.Hook) bool { return h.LastRun.Phase != release.HookPhaseSucceeded })
	if !passed {
		// A hook of several events has the result of another.
		for _, h := range preDelete {
			h.LastRun.Phase = ""
		}
	}
	if !s.isDry() {
		facts := last.Facts
		facts.Owner, facts.Retained = r.Owner, s.Retained
		record.Info.Deleted = helmtime.Now()
		record.SetStatus(revision.Uninstalling, "Deletion in progress")
		if err := s.lock.takeOver(last, record, facts); err != nil {
			return err
		}
	}
	if passed {
		return nil
	}
	if err := hooks.run(release.HookPreDelete); err != nil {
		return err
	}
	if hooks.ran {
		// If this is lost and the uninstall is interrupted, they run once more.
		_ = s.lock.save(record)
	}
	return nil
}

// uninstall runs the chart's delete hooks and, between them, deletes the objects, for real or as a dry run.
func (s *session) uninstall(r Removal, ch change) error {
	if r.History.Absent() {
		return s.removeLeftovers(ch)
	}
	hooks := s.hookRunner(ch.engine, ch.record, ch.inventory)
	if err := s.runPreDelete(r, hooks); err != nil {
		return err
	}
	deleted, err := s.removeObjects(ch)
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
	return hooks.removeAll(ch.guard.protects)
}

// removeAll deletes what the hooks of an install that never worked have made.
// Helm leaves those objects behind.
func (r *hookRunner) removeAll(protects protection) error {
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
	g := r.newGuard(r.inventory, protects, made)
	g.rule.forHook = true
	a, began := r.applier(r.engine, g), r.History.Live()[0].Created
	a.MayDelete = func(ctx context.Context, live *manifest.Object) (bool, error) {
		if !manifest.IsHook(live) || live.GetCreationTimestamp().Time.Before(began) {
			return false, nil
		}
		return g.mayDelete(ctx, live)
	}
	deleted, err := r.deleteAll(a, made)
	r.forecast.removes(deleted)
	return err
}
