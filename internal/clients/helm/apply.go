package helm

import (
	"context"
	"fmt"
	"slices"
	"sync"
	"time"

	kerrors "k8s.io/apimachinery/pkg/api/errors"
	"k8s.io/apimachinery/pkg/api/meta"
	"k8s.io/apimachinery/pkg/types"

	"github.com/providerhelm/provider-helm/internal/kube/health"
	"github.com/providerhelm/provider-helm/internal/kube/manifest"
)

// applied is what a wait needs to know of how a manifest was applied.
type applied struct {
	// objects are those to wait for, in the manifest's order.
	objects []*manifest.Object
	// baselines are those of the objects that existed already.
	baselines map[types.UID]health.Baseline
	// unready are the StatefulSets that had Pods which were not ready.
	unready []*manifest.Object
	// changed says whether applying made any difference.
	changed bool
}

// mayRecover reports whether an object's failure is older than a change that may
// cure it, whether to the object itself or to another, such as its ConfigMap.
func (a applied) mayRecover(live *manifest.Object) bool {
	baseline, ok := a.baselines[live.GetUID()]
	return ok && a.changed && baseline.FailedEarlier(live)
}

// applyObjects creates or updates the change's objects.
func (s *session) applyObjects(ch change, hooksRan bool) (applied, error) {
	var mu sync.Mutex
	result, written := applied{baselines: map[types.UID]health.Baseline{}}, map[*manifest.Object]*manifest.Object{}
	err := s.each(ch.objects, func(ctx context.Context, want *manifest.Object) error {
		before, after, err := s.applyObject(ctx, ch, want, hooksRan)
		if err != nil && ch.verb == rollingBack && s.isUnserved(ctx, want, err) {
			// The rollback may just have restored the CRD that serves it.
			api := apiOf(want)
			if !slices.ContainsFunc(ch.objects, func(o *manifest.Object) bool { return slices.Contains(manifest.DeclaredKinds(o), api) }) {
				s.warnOfUnserved(want)
				return nil
			}
			if _, err = s.awaitServed(ctx, []string{api}); err == nil {
				before, after, err = s.applyObject(ctx, ch, want, hooksRan)
			}
		}
		if err != nil || after == nil {
			return err
		}
		mu.Lock()
		defer mu.Unlock()
		written[want] = toWaitFor(want, after)
		result.changed = result.changed || before == nil || before.GetResourceVersion() != after.GetResourceVersion()
		if before == nil {
			return nil
		}
		result.baselines[before.GetUID()] = health.NewBaseline(before, after, s.HealthRules)
		if health.MayBeStuck(before) {
			result.unready = append(result.unready, want)
		}
		return nil
	})
	for _, o := range ch.objects {
		if written[o] != nil {
			result.objects = append(result.objects, written[o])
		}
	}
	return result, err
}

// isUnserved reports whether writing o failed because its API version is not served.
func (s *session) isUnserved(ctx context.Context, o *manifest.Object, err error) bool {
	if kerrors.IsNotFound(err) {
		// It may have gone since the cluster's APIs were discovered.
		if _, err = s.conn.APIs(ctx, time.Now()); err == nil {
			_, err = s.conn.RESTMapping(ctx, o.GroupVersionKind())
		}
	}
	return meta.IsNoMatchError(err)
}

func (s *session) warnOfUnserved(o *manifest.Object) {
	s.warnings.add(ReasonObjectsSkipped, fmt.Sprintf("%s was not restored: the cluster no longer serves %s", manifest.RefTo(o), o.GetAPIVersion()))
}
