package helm

import (
	"context"
	"fmt"

	"github.com/pkg/errors"

	"github.com/providerhelm/provider-helm/internal/kube/apply"
	"github.com/providerhelm/provider-helm/internal/kube/health"
	"github.com/providerhelm/provider-helm/internal/kube/manifest"
)

// applyObject returns the live object from before, if there was one, and from after.
// Both are nil if it leaves the object to another release.
func (s *session) applyObject(ctx context.Context, ch change, want *manifest.Object, hooksRan bool) (before, after *manifest.Object, err error) {
	a, id := s.applier(ch.engine, ch.guard), manifest.IDOf(want)
	before, read := ch.found[id]
	if !read || before != nil && hooksRan {
		if before, err = a.Read(ctx, want); err != nil {
			return nil, nil, err
		}
	}
	earlier := ch.inventory.objects[id]
	if noted, ok := earlier.interrupted(before); ok {
		after, err = s.resumeRecreation(ctx, a, ch, want, before, noted)
		return nil, after, err
	}
	if before != nil && before.GetDeletionTimestamp() != nil {
		// An update would vanish with it.
		if err := s.awaitGone(ctx, []*manifest.Object{before}); err != nil {
			return nil, nil, errors.Wrap(err, "cannot create an object again before its deletion has finished")
		}
		before = nil
	}
	if before == nil {
		live, created, err := a.Create(ctx, want)
		if err != nil || created {
			return nil, live, err
		}
		if earlier.Deployed == nil && !ch.takeOwnership && !s.mayAdoptLate(ch, live) {
			return nil, nil, errExists(live)
		}
		before = live
	}
	if !ch.takeOwnership && s.release.OwnedByAnother(before) {
		if ch.verb != rollingBack && ch.inventory.objects[id].Deployed == nil {
			return nil, nil, errExists(before)
		}
		s.warnings.add(ReasonObjectsSkipped, skippedForOwner(before))
		return nil, nil, nil
	}

	var immutable apply.ImmutableError
	if !s.runsAgain(ch, want, before, false) {
		if after, err = a.Update(ctx, want, before, earlier.historyOf(before.GetUID())); !errors.As(err, &immutable) {
			return before, after, err
		}
	}
	if s.runsAgain(ch, want, before, err != nil) {
		after, err = s.recreate(ctx, a, want, before)
	} else {
		after, err = s.recreateImmutable(ctx, a, ch, want, before, immutable)
	}
	return before, after, err
}

// runsAgain reports whether live is a Job from a failed attempt that has to be replaced: because it
// has failed too, or because its update is refused as immutable.
func (s *session) runsAgain(ch change, want, live *manifest.Object, immutable bool) bool {
	retried := isRetriedJob(ch.inventory, want, live)
	recreated := manifest.Is(live, manifest.Job) && ch.inventory.objects[manifest.IDOf(want)].recreatedAs(live.GetUID()) != nil && !manifest.Kept(want)
	failedBefore := (retried || recreated) && health.Failed(live)
	refusedAgain := retried && immutable
	return (failedBefore || refusedAgain) && ch.guard.rule.allows(live)
}

func skippedForOwner(live *manifest.Object) string {
	owner := manifest.OwnerOf(live)
	return fmt.Sprintf("%s is not applied: it now belongs to the release %s/%s", manifest.RefTo(live), owner.Namespace, owner.Name)
}
