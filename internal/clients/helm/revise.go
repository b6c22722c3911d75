package helm

import (
	"context"
	"fmt"
	"slices"

	"github.com/pkg/errors"
	"helm.sh/helm/v3/pkg/release"
	kerrors "k8s.io/apimachinery/pkg/api/errors"

	"github.com/providerhelm/provider-helm/internal/clients/helm/revision"
	"github.com/providerhelm/provider-helm/internal/clients/helm/storage"
	"github.com/providerhelm/provider-helm/internal/kube/apply"
	"github.com/providerhelm/provider-helm/internal/kube/health"
	"github.com/providerhelm/provider-helm/internal/kube/manifest"
)

// A FailedError says that an action made a revision, which holds its failure.
// After any other error the release is as it was, or the revision is pending.
type FailedError struct{ error }

// Unwrap returns the failure's cause.
func (e FailedError) Unwrap() error { return e.error }

// A verb is one of the three actions that make a revision.
type verb struct {
	name          string
	pending       revision.State
	before, after release.HookEvent
}

var (
	installing  = verb{"Install", revision.PendingInstall, release.HookPreInstall, release.HookPostInstall}
	upgrading   = verb{"Upgrade", revision.PendingUpgrade, release.HookPreUpgrade, release.HookPostUpgrade}
	rollingBack = verb{"Rollback", revision.PendingRollback, release.HookPreRollback, release.HookPostRollback}
)

// A change is a revision that is about to be made, or an uninstall.
type change struct {
	planner
	verb   verb
	engine revision.Engine
	facts  revision.Facts
	// objects are those of the record's manifest, each once.
	objects []*manifest.Object
	// obsolete are the objects of earlier revisions that are to be deleted, as far as guard allows.
	obsolete []*manifest.Object
	guard    *guard
	// replaces is the guard of the uninstall that comes first, in the dry run of a move.
	replaces *guard
	// found is what readNew has read, with nil for an object that does not exist.
	found map[manifest.ID]*manifest.Object
	// warnings are reported only if the revision is made, and so not on every try.
	warnings, ignoredValues []string
}

func (s *session) newChange(v verb, e revision.Engine, inv *inventory) change {
	p := planner{release: s.release, inventory: inv, present: inv, rollingBack: v == rollingBack, recreateImmutable: s.RecreateImmutable}
	return change{planner: p, verb: v, engine: e}
}

// revise stores the revision as pending, carries it out, and stores its outcome.
func (s *session) revise(ch change) error {
	r, f := ch.record, ch.facts
	s.setPending(r, ch.verb, ch.engine)
	f.Helm, f.Objects = ch.engine.Helm, revision.HashObjects(ch.objects)

	s.retryInPlace()
	unfinished := f
	unfinished.Retained = s.Retained
	// Until it has worked, the revision has taken ownership only if the last one had.
	unfinished.TookOwnership = s.History.Live().Last().TookOwnership
	if err := s.lock.create(r, unfinished); err != nil {
		return err
	}
	for _, w := range ch.warnings {
		s.warnings.add(ReasonIgnoredInput, w)
	}
	for _, w := range ch.ignoredValues {
		s.warnings.add(ReasonIgnoredValues, w)
	}
	if err := s.execute(ch); err != nil {
		return s.fail(ch, unfinished, err)
	}

	// A rollback's description says where it went, and stays.
	if r.Info.Status = revision.Deployed; ch.verb != rollingBack {
		r.Info.Description = ch.verb.name + " complete"
	}
	if f.Test != revision.TestPending {
		f.FirstInstall, f.Adopted = false, nil
	}
	f.Retained = s.stillRetained(idsOf(slices.Concat(ch.objects, ch.obsolete)))
	if err := s.lock.release(r, f); err != nil {
		return err
	}
	s.cacheRefs(s.lock.held, ch.objects)
	// The new revision is deployed first, so that no crash leaves none. If
	// trimming or superseding fails, the next pass or revision catches up.
	ctx, cancel := s.recordContext()
	defer cancel()
	s.trim(ctx)
	_ = s.supersede(ctx)
	return nil
}

// setPending makes a record that of the release's next revision.
func (s *session) setPending(r *storage.Record, v verb, e revision.Engine) {
	r.Name, r.Namespace, r.Version = s.release.Name, s.release.Namespace, s.History.Last().Number+1
	r.Info.Status, r.ApplyMethod = v.pending, e.ApplyMethod()
}

// execute takes Helm's steps, in Helm's order, for real or as a dry run.
func (s *session) execute(ch change) error {
	hooks := s.hookRunner(ch.engine, ch.record, ch.inventory)
	hooks.skipUnserved = ch.rollingBack
	if err := hooks.run(ch.verb.before); err != nil {
		return err
	}
	applied, err := s.applyObjects(ch, hooks.ran)
	if err != nil {
		return err
	}
	if _, err := s.prune(ch, s.applier(ch.engine, ch.guard)); err != nil {
		return err
	}
	if err := s.replaceStuckPods(applied.unready); err != nil {
		return err
	}
	s.warnings.flush(s.Warn)
	if s.Wait {
		if err := health.Wait(s.ctx, s.conn, applied.objects, s.HealthRules, s.WaitForJobs, applied.mayRecover, s.Timeout, s.reportWait); err != nil {
			return err
		}
	}
	return hooks.run(ch.verb.after)
}

// fail stores the failure of the revision that the session made.
func (s *session) fail(ch change, f revision.Facts, err error) error {
	description := fmt.Sprintf("%s failed: %v", ch.verb.name, err)
	if cause := context.Cause(s.ctx); cause != nil {
		f.Interrupted, description = true, fmt.Sprintf("%s interrupted: %v", ch.verb.name, cause)
	}
	if errors.As(err, &apply.ConflictError{}) {
		f.Conflict = s.ConflictRules
	}
	f.Test, f.Retained = "", s.stillRetained(nil)
	ch.record.SetStatus(revision.Failed, s.Redact(description))
	if werr := s.lock.release(ch.record, f); werr != nil {
		return errors.Wrapf(werr, "%s; and", description)
	}
	ctx, cancel := s.recordContext()
	defer cancel()
	s.trim(ctx)
	return FailedError{err}
}

// trim deletes the revisions past MaxHistory. The next revision trims what this one could not.
func (s *session) trim(ctx context.Context) {
	err := s.store.Delete(ctx, s.store.Known().Excess(s.MaxHistory))
	if kerrors.IsForbidden(err) {
		s.warnings.add(ReasonHistoryNotTrimmed, fmt.Sprintf("The history grows past maxHistory: %v; grant the right to delete Secrets", err))
	}
}

// supersede marks the deployed revisions before the last one as superseded.
func (s *session) supersede(ctx context.Context) error {
	for _, r := range s.store.Known().Stale() {
		if _, err := s.store.Supersede(ctx, r, s.loaded[r.Number]); err != nil {
			return err
		}
	}
	return nil
}
