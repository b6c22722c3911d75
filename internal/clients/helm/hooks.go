package helm

import (
	"cmp"
	"context"
	"slices"
	"sync"

	"github.com/pkg/errors"
	"helm.sh/helm/v3/pkg/release"
	helmtime "helm.sh/helm/v3/pkg/time"

	"github.com/providerhelm/provider-helm/internal/clients/helm/revision"
	"github.com/providerhelm/provider-helm/internal/clients/helm/storage"
	"github.com/providerhelm/provider-helm/internal/kube/apply"
	"github.com/providerhelm/provider-helm/internal/kube/health"
	"github.com/providerhelm/provider-helm/internal/kube/manifest"
)

// The end of a failed hook's log has to fit into a condition, beside the cause.
const (
	hookLogLines = 10
	hookLogBytes = 500
)

// hooksOf returns a record's hooks for an event, in the order in which they run.
func hooksOf(r *storage.Record, event release.HookEvent) []*release.Hook {
	hooks := slices.DeleteFunc(slices.Clone(r.Hooks), func(h *release.Hook) bool { return !slices.Contains(h.Events, event) })
	slices.SortStableFunc(hooks, func(a, b *release.Hook) int {
		return cmp.Or(cmp.Compare(a.Weight, b.Weight), cmp.Compare(a.Name, b.Name))
	})
	return hooks
}

// checkHooks refuses malformed hooks of the given events, before anything is applied.
func (s *session) checkHooks(r *storage.Record, events ...release.HookEvent) error {
	if s.SkipHooks {
		return nil
	}
	for _, event := range events {
		for _, h := range hooksOf(r, event) {
			objs, err := s.workers.Parse(s.ctx, h.Manifest)
			if err == nil {
				err = manifest.CheckMetadata(objs...)
			}
			if err != nil {
				return errors.Wrap(err, h.Path)
			}
		}
	}
	return nil
}

// A hookRunner runs the hooks of one record, and notes their results in it.
type hookRunner struct {
	*session
	engine    revision.Engine
	record    *storage.Record
	inventory *inventory
	// skipUnserved leaves out a hook whose API version is no longer served.
	skipUnserved bool
	// ran is true once a hook has begun.
	ran bool
}

func (s *session) hookRunner(e revision.Engine, r *storage.Record, inv *inventory) *hookRunner {
	return &hookRunner{session: s, engine: e, record: r, inventory: inv}
}

// hookApplier returns the applier of a hook's objects. dueAgain is as in deletionRule.
func (r *hookRunner) hookApplier(objs []*manifest.Object, dueAgain bool) apply.Applier {
	a := r.applier(r.engine, r.hookGuard(r.inventory, objs, dueAgain))
	a.Ignore = nil
	return a
}

// hookGuard returns the guard of a hook's objects. Their own data goes only if the chart names a
// delete policy, and they have been neither ordinary objects nor retained.
func (s *session) hookGuard(inv *inventory, objs []*manifest.Object, dueAgain bool) *guard {
	protects := othersData
	for _, o := range objs {
		id := manifest.IDOf(o)
		_, ordinary := inv.objects[id]
		if ordinary || s.wasRetained(id) || !manifest.NamesDeletePolicy(o) {
			protects = allData
		}
	}
	g := s.newGuard(inv, protects, nil)
	g.rule.forHook, g.rule.dueAgain = true, dueAgain
	return g
}

// A startedHook is one whose objects were written.
type startedHook struct {
	*release.Hook
	// live are the objects as the server returned them, and awaited as a wait needs them.
	live, awaited []*manifest.Object
}

// run runs the hooks of an event one after the other, and stops at one that fails.
// As in Helm, those that passed are deleted only at the end, so that a later one
// can use them.
func (r *hookRunner) run(event release.HookEvent) error {
	if r.SkipHooks {
		return nil
	}
	if r.isDry() {
		return r.forecastHooks(event)
	}
	var passed []startedHook
	for _, h := range hooksOf(r.record, event) {
		if event == release.HookTest && r.Tests.skips(h) {
			continue
		}
		started, err := r.start(h)
		if err != nil {
			return errors.Wrapf(err, "%s hook %s", event, h.Path)
		}
		// A cancellation leaves a running hook to finish.
		err = health.WaitFinished(r.hookCtx, r.conn, started.awaited, r.logTail(h), r.Timeout, r.reportWait)
		if finish(h, err); err != nil {
			// The hook's own failure matters more than one to clean up after it.
			_ = r.deleteBy(release.HookFailed, started)
			_ = r.deleteBy(release.HookSucceeded, passed...)
			return errors.Wrapf(err, "%s hook %s", event, h.Path)
		}
		passed = append(passed, started)
	}
	slices.Reverse(passed)
	return errors.Wrapf(r.deleteBy(release.HookSucceeded, passed...), "cannot clean up after the %s hooks", event)
}

// logTail returns how much of its log a failed hook shows, or nil unless the chart asks for that.
func (r *hookRunner) logTail(h *release.Hook) *health.LogTail {
	if !slices.Contains(h.OutputLogPolicies, release.HookOutputOnFailed) {
		return nil
	}
	return &health.LogTail{Lines: hookLogLines, Bytes: hookLogBytes, Redact: r.Redact}
}

func finish(h *release.Hook, err error) {
	h.LastRun.CompletedAt, h.LastRun.Phase = helmtime.Now(), release.HookPhaseSucceeded
	if err != nil {
		h.LastRun.Phase = release.HookPhaseFailed
	}
}

func (r *hookRunner) start(h *release.Hook) (startedHook, error) {
	started := startedHook{Hook: h}
	if err := r.acquireSlot(); err != nil {
		return started, err
	}
	if len(h.DeletePolicies) == 0 {
		h.DeletePolicies = []release.HookDeletePolicy{release.HookBeforeHookCreation}
	}
	objs, err := r.workers.Parse(r.ctx, h.Manifest)
	if err != nil {
		return started, err
	}
	if err := r.retrier.Do(r.ctx, func() error { return r.setServedNamespaces(r.ctx, objs) }); err != nil {
		if !r.skipUnserved || !r.isUnserved(r.ctx, objs[0], err) {
			return started, err
		}
		r.warnOfUnserved(objs[0])
		objs = nil
	}
	r.ran = true
	a := r.hookApplier(objs, true)
	if err := r.makeWay(a, h, objs); err != nil {
		return started, err
	}

	h.LastRun = release.HookExecution{StartedAt: helmtime.Now(), Phase: release.HookPhaseRunning}
	var mu sync.Mutex
	err = r.each(objs, func(ctx context.Context, want *manifest.Object) error {
		live, err := r.write(ctx, a, want)
		if err == nil {
			mu.Lock()
			defer mu.Unlock()
			started.live, started.awaited = append(started.live, live), append(started.awaited, toWaitFor(want, live))
		}
		return err
	})
	if err != nil {
		finish(h, err)
	}
	return started, err
}

// write creates a hook's object. One that an earlier run left, because no delete policy covers
// it or because it holds data, must not fail every later run, nor keep its old content.
func (r *hookRunner) write(ctx context.Context, a apply.Applier, want *manifest.Object) (*manifest.Object, error) {
	// Keys that are written as data can be removed again.
	want = manifest.FoldSecret(want)
	live, created, err := a.Create(ctx, want)
	switch {
	case err != nil || created:
		return live, err
	case r.release.OwnedByAnother(live) || !manifest.IsHook(live) && !mayAdopt(r.release, r.inventory, live):
		return nil, errors.Errorf("%s exists and is no hook of this release: delete or rename it", manifest.RefTo(live))
	case health.Runs(want) && manifest.IsHook(live) && apply.WrittenByUs(live):
		// makeWay has deleted that of an earlier run, so only the answer was lost.
		return live, nil
	case health.Runs(want) || live.GetDeletionTimestamp() != nil:
		return r.recreate(ctx, a, want, live)
	}
	if manifest.OwnerOf(live) == r.release {
		// In a later revision, only the marks tell a guard that this was an ordinary object.
		want = want.DeepCopy()
		r.release.Marks().AddTo(want)
	}
	updated, err := a.Update(ctx, want, live, apply.History{Versions: r.inventory.objects[manifest.IDOf(want)].Versions})
	if !apply.Refused(err) {
		return updated.Object, err
	}
	// These two kinds hold nothing but the content that is being replaced.
	onlyContent := manifest.Is(want, manifest.Secret) || manifest.Is(want, manifest.ConfigMap)
	if onlyContent && !manifest.Kept(live) && errors.As(err, &apply.ImmutableError{}) {
		return r.recreate(ctx, a, want, live)
	}
	if manifest.Kept(live) || r.isRetained(manifest.IDOf(live)) {
		// Helm would have made it anew, so the chart need not allow for an update.
		r.warnings.add(apply.ReasonFieldsLeft, err.Error())
		return live, nil
	}
	return nil, err
}

// makeWay deletes what an earlier run of a hook left.
func (r *hookRunner) makeWay(a apply.Applier, h *release.Hook, objs []*manifest.Object) error {
	deleted, err := r.deleteAll(a, replacedOnRerun(h, objs))
	if err != nil {
		return err
	}
	return r.awaitGone(r.hookCtx, deleted)
}

// replacedOnRerun returns those of a hook's objects that are deleted before it runs. A Job or Pod
// always is, or it would not run.
func replacedOnRerun(h *release.Hook, objs []*manifest.Object) []*manifest.Object {
	byPolicy := len(h.DeletePolicies) == 0 || slices.Contains(h.DeletePolicies, release.HookBeforeHookCreation)
	return slices.DeleteFunc(slices.Clone(objs), func(o *manifest.Object) bool {
		replaced := health.Runs(o) || byPolicy && !manifest.Kept(o)
		return !replaced
	})
}

// deleteBy deletes the objects of those hooks that have the policy, and waits until
// they are gone. It goes on after a cancellation, for the hook that was left to finish.
func (r *hookRunner) deleteBy(policy release.HookDeletePolicy, hooks ...startedHook) error {
	for _, h := range hooks {
		if !slices.Contains(h.DeletePolicies, policy) {
			continue
		}
		a := r.hookApplier(h.live, false)
		var deleted []*manifest.Object
		for _, live := range h.live {
			ok, err := a.Delete(r.hookCtx, live)
			if err != nil {
				return err
			}
			if ok {
				deleted = append(deleted, live)
			}
		}
		if err := r.awaitGone(r.hookCtx, deleted); err != nil {
			return err
		}
	}
	return nil
}
