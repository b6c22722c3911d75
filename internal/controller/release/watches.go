package release

import (
	"context"

	"github.com/crossplane/crossplane-runtime/v2/pkg/resource"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime/schema"
	toolscache "k8s.io/client-go/tools/cache"
	ctrl "sigs.k8s.io/controller-runtime"
	"sigs.k8s.io/controller-runtime/pkg/cache"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/providerhelm/provider-helm/internal/controller/changes"
	"github.com/providerhelm/provider-helm/internal/reconcile/inputs"
	"github.com/providerhelm/provider-helm/internal/reconcile/observe"
	"github.com/providerhelm/provider-helm/internal/reconcile/pass"
)

// Trim is the transform of the manager's cache. Of Secrets and ConfigMaps, which
// are cached as metadata, it leaves only the name and version: an annotation of
// kubectl's holds a copy of their data.
func Trim(obj any) (any, error) {
	if o, ok := obj.(*metav1.PartialObjectMetadata); ok {
		o.ObjectMeta = metav1.ObjectMeta{Namespace: o.Namespace, Name: o.Name, ResourceVersion: o.ResourceVersion}
	}
	return cache.TransformStripManagedFields()(obj)
}

func (p *Provider) watchData(ctx context.Context, c cache.Cache) error {
	for _, kind := range []schema.GroupKind{inputs.KindSecret, inputs.KindConfigMap} {
		err := p.watch(ctx, c, kind, pass.PartialOf(kind), func(a, b client.Object) bool {
			return a.GetResourceVersion() != b.GetResourceVersion()
		})
		if err != nil {
			return err
		}
	}
	return nil
}

func (p *Provider) watchScope(ctx context.Context, mgr ctrl.Manager, s *inputs.Scope) error {
	for _, kind := range s.ConfigKinds() {
		obj := resource.MustCreateObject(kind, mgr.GetScheme()).(client.Object)
		err := p.watch(ctx, mgr.GetCache(), kind.GroupKind(), obj, func(a, b client.Object) bool {
			return a.GetGeneration() != b.GetGeneration() || a.GetUID() != b.GetUID()
		})
		if err != nil {
			return err
		}
	}
	if err := observe.Index(ctx, mgr.GetFieldIndexer(), s); err != nil {
		return err
	}
	if err := p.watchWaves(ctx, mgr.GetCache(), s); err != nil {
		return err
	}
	return p.watch(ctx, mgr.GetCache(), s.WithKind(inputs.KindRelease).GroupKind(), s.NewRelease(), observe.MattersToOthers)
}

// watchWaves tells rollouts of each change to a scope's Releases, in whichever shard.
func (p *Provider) watchWaves(ctx context.Context, c cache.Cache, s *inputs.Scope) error {
	return changes.Watch(ctx, c, s.WithKind(inputs.KindRelease).GroupKind(), s.NewRelease(), changes.All, func(name toolscache.ObjectName) {
		p.Pass.Clusters.ReleaseChanged(ctx, c, s, name.AsNamespacedName())
	})
}

// watch tells the references of each creation, deletion and update that matters.
func (p *Provider) watch(ctx context.Context, c cache.Cache, kind schema.GroupKind, of client.Object, matters func(before, after client.Object) bool) error {
	return changes.Watch(ctx, c, kind, of, matters, func(name toolscache.ObjectName) {
		p.passes.Changed(inputs.Key{Kind: kind, Namespace: name.Namespace, Name: name.Name})
	})
}
