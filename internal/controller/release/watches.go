package release

import (
	"context"

	"github.com/crossplane/crossplane-runtime/v2/pkg/resource"
	xpv2 "github.com/crossplane/crossplane/apis/v2/core/v2"
	"github.com/pkg/errors"
	"k8s.io/apimachinery/pkg/api/equality"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime/schema"
	toolscache "k8s.io/client-go/tools/cache"
	ctrl "sigs.k8s.io/controller-runtime"
	"sigs.k8s.io/controller-runtime/pkg/cache"
	"sigs.k8s.io/controller-runtime/pkg/client"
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
	for _, kind := range []schema.GroupKind{kindSecret, kindConfigMap} {
		err := p.watch(ctx, c, kind, partialOf(kind), func(a, b client.Object) bool {
			return a.GetResourceVersion() != b.GetResourceVersion()
		})
		if err != nil {
			return err
		}
	}
	return nil
}

func (p *Provider) watchScope(ctx context.Context, mgr ctrl.Manager, s *Scope) error {
	for _, kind := range s.ConfigKinds() {
		obj := resource.MustCreateObject(kind, mgr.GetScheme()).(client.Object)
		err := p.watch(ctx, mgr.GetCache(), kind.GroupKind(), obj, func(a, b client.Object) bool {
			return a.GetGeneration() != b.GetGeneration() || a.GetUID() != b.GetUID()
		})
		if err != nil {
			return err
		}
	}
	if err := index(ctx, mgr.GetFieldIndexer(), s); err != nil {
		return err
	}
	return p.watch(ctx, mgr.GetCache(), s.WithKind(kindRelease).GroupKind(), s.newRelease(), mattersToPeers)
}

// mattersToPeers reports whether a change to a Release may free one that waits for it.
func mattersToPeers(before, after client.Object) bool {
	a, b := viewOf(before.(resource.Managed)), viewOf(after.(resource.Managed))
	readyA, readyB := a.status.GetCondition(xpv2.TypeReady), b.status.GetCondition(xpv2.TypeReady)
	return a.GetGeneration() != b.GetGeneration() || occupies(a) != occupies(b) ||
		readyA.Reason != readyB.Reason || readyA.ObservedGeneration != readyB.ObservedGeneration ||
		!equality.Semantic.DeepEqual(a.status.AtProvider.Target, b.status.AtProvider.Target)
}

// watch tells the references of each creation, deletion and update that matters.
func (p *Provider) watch(ctx context.Context, c cache.Cache, kind schema.GroupKind, of client.Object, matters func(before, after client.Object) bool) error {
	informer, err := c.GetInformer(ctx, of)
	if err != nil {
		return errors.Wrapf(err, "cannot watch %s", kind)
	}
	changed := func(obj any) {
		if name, err := toolscache.DeletionHandlingObjectToName(obj); err == nil {
			p.references.changed(key{kind: kind, namespace: name.Namespace, name: name.Name})
		}
	}
	_, err = informer.AddEventHandler(toolscache.ResourceEventHandlerFuncs{
		AddFunc:    changed,
		DeleteFunc: changed,
		UpdateFunc: func(before, after any) {
			if matters(before.(client.Object), after.(client.Object)) {
				changed(after)
			}
		},
	})
	return errors.Wrapf(err, "cannot watch %s", kind)
}
