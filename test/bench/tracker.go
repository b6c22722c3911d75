package main

import (
	"context"
	"fmt"
	"sync"

	xpv2 "github.com/crossplane/crossplane/apis/v2/core/v2"
	"github.com/pkg/errors"
	corev1 "k8s.io/api/core/v1"
	toolscache "k8s.io/client-go/tools/cache"
	"sigs.k8s.io/controller-runtime/pkg/cache"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/providerhelm/provider-helm/apis/common"
	"github.com/providerhelm/provider-helm/apis/namespaced/v1beta1"
)

// A tracker follows all Releases through one watch.
type tracker struct {
	cache cache.Cache
	stop  context.CancelFunc

	mu sync.Mutex
	// changed is closed, and replaced, on each change.
	changed chan struct{}
}

func track(ctx context.Context, c *cluster) (*tracker, error) {
	releases, err := cache.New(c.config, cache.Options{
		Scheme: c.Scheme(), DefaultTransform: cache.TransformStripManagedFields(), DefaultUnsafeDisableDeepCopy: new(true),
	})
	if err != nil {
		return nil, errors.Wrap(err, "cannot build a cache")
	}
	informer, err := releases.GetInformer(ctx, &v1beta1.Release{})
	if err != nil {
		return nil, errors.Wrap(err, "cannot watch Releases")
	}
	t := &tracker{cache: releases, changed: make(chan struct{})}
	if _, err := informer.AddEventHandler(toolscache.ResourceEventHandlerFuncs{
		AddFunc: t.notify, DeleteFunc: t.notify, UpdateFunc: func(_, o any) { t.notify(o) },
	}); err != nil {
		return nil, errors.Wrap(err, "cannot watch Releases")
	}
	ctx, t.stop = context.WithCancel(ctx)
	go func() { _ = releases.Start(ctx) }()
	if !releases.WaitForCacheSync(ctx) {
		return t, errors.New("cannot list Releases")
	}
	return t, nil
}

func (t *tracker) notify(any) {
	t.mu.Lock()
	defer t.mu.Unlock()
	close(t.changed)
	t.changed = make(chan struct{})
}

// get returns a Release, or nil, and a channel that is closed once that may be out of date.
func (t *tracker) get(ctx context.Context, tenant, name string) (*v1beta1.Release, <-chan struct{}, error) {
	t.mu.Lock()
	changed := t.changed
	t.mu.Unlock()
	r := &v1beta1.Release{}
	if err := t.cache.Get(ctx, client.ObjectKey{Namespace: tenant, Name: name}, r); err != nil {
		return nil, changed, client.IgnoreNotFound(err)
	}
	return r, changed, nil
}

// A goal is a state to wait for. It is given nil for a Release that does not exist.
type goal func(*v1beta1.Release) bool

func gone(r *v1beta1.Release) bool { return r == nil }

func readyAt(revision int) goal {
	return func(r *v1beta1.Release) bool {
		if r == nil {
			return false
		}
		return r.GetCondition(xpv2.TypeReady).Status == corev1.ConditionTrue && r.Status.AtProvider.Revision >= revision
	}
}

// checkedAt is met once a revision has been judged, healthy or not.
func checkedAt(revision int) goal {
	return func(r *v1beta1.Release) bool {
		unhealthy := hasReason(common.ReasonUnhealthy)(r) && r.Status.AtProvider.Revision >= revision
		return unhealthy || readyAt(revision)(r)
	}
}

func hasReason(reason xpv2.ConditionReason) goal {
	return func(r *v1beta1.Release) bool { return r != nil && r.GetCondition(xpv2.TypeReady).Reason == reason }
}

// await waits until each Release of w has met a goal. It looks at one at a time,
// so an event costs the same however many there are.
func (b *bench) await(ctx context.Context, w batch, met goal) error {
	for i := 0; i < w.n; {
		r, changed, err := b.releases.get(ctx, w.tenant, w.name(i))
		if err != nil {
			return errors.Wrapf(err, "cannot read %s", w.name(i))
		}
		if !w.has(i) || met(r) {
			i++
			continue
		}
		select {
		case <-changed:
		case <-b.provider.Done():
			return errors.Errorf("the provider exited with code %d", b.provider.ExitCode())
		case <-ctx.Done():
			return errors.Wrapf(ctx.Err(), "cannot wait for %s, which %s", w.name(i), describe(r))
		}
	}
	return nil
}

func describe(r *v1beta1.Release) string {
	if r == nil {
		return "does not exist"
	}
	ready := r.GetCondition(xpv2.TypeReady)
	return fmt.Sprintf("is at revision %d with reason %q (%s)", r.Status.AtProvider.Revision, ready.Reason, ready.Message)
}
