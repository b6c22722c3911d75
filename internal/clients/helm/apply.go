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

// applyObjects runs the steps of the change's objects.
func (s *session) applyObjects(ch change, hooksRan bool) (applied, error) {
	if s.isDry() {
		return applied{}, s.forecastObjects(ch)
	}
	var mu sync.Mutex
	result, written := applied{baselines: map[types.UID]health.Baseline{}}, map[*manifest.Object]*manifest.Object{}
	err := s.each(ch.objects, func(ctx context.Context, want *manifest.Object) error {
		o, err := s.applyObject(ctx, ch, want, hooksRan)
		if err != nil && ch.rollingBack && s.isUnserved(ctx, want, err) {
			o, err = s.applyUnserved(ctx, ch, want, hooksRan)
		}
		if err != nil || o.Object == nil {
			return err
		}
		mu.Lock()
		defer mu.Unlock()
		written[want] = toWaitFor(want, o.Object)
		if o.kind == create || o.kind == resume {
			result.changed = true
			return nil
		}
		result.changed = result.changed || o.live.GetResourceVersion() != o.Object.GetResourceVersion()
		result.baselines[o.live.GetUID()] = health.NewBaseline(o.live, o.Object, s.HealthRules)
		if health.MayBeStuck(o.live) {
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

// applyUnserved is applyObject for an object whose API version is not served. A rollback skips it,
// unless it has just restored the CRD that serves it.
func (s *session) applyUnserved(ctx context.Context, ch change, want *manifest.Object, hooksRan bool) (outcome, error) {
	api := apiOf(want)
	if !slices.ContainsFunc(ch.objects, func(o *manifest.Object) bool { return slices.Contains(manifest.DeclaredKinds(o), api) }) {
		s.warnOfUnserved(want)
		return outcome{}, nil
	}
	if _, err := s.awaitServed(ctx, []string{api}); err != nil {
		return outcome{}, err
	}
	return s.applyObject(ctx, ch, want, hooksRan)
}

func apiOf(o *manifest.Object) string { return o.GetAPIVersion() + "/" + o.GetKind() }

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
