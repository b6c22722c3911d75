package release

import (
	"context"
	"time"

	"github.com/crossplane/crossplane-runtime/v2/pkg/meta"
	"github.com/crossplane/crossplane-runtime/v2/pkg/resource"
	xpv2 "github.com/crossplane/crossplane/apis/v2/core/v2"
	kerrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/client-go/util/retry"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/providerhelm/provider-helm/apis/cluster/v1beta1"
	"github.com/providerhelm/provider-helm/apis/common"
	namespaced "github.com/providerhelm/provider-helm/apis/namespaced/v1beta1"
	"github.com/providerhelm/provider-helm/internal/reconcile/inputs"
	"github.com/providerhelm/provider-helm/internal/reconcile/pass"
)

// A usage keeps the ProviderConfig through which a Release's Helm release is
// reached. During a move that is not the one in the spec.
type usage struct {
	kube client.Client
	live client.Reader
}

// updateConfigs writes what a pass means for ProviderConfigs: the state of the cluster, and which one is in use.
// It skips a config that does not exist or may not be used, because status names that error already.
func (w *releaseWorker) updateConfigs(ctx context.Context, s pass.Step) error {
	in, at := s.Inputs, s.Inputs.Desired.Target
	config, err := inputs.ReadConfig(ctx, w.ControlPlane(), in.Release, at)
	if seen := s.Seen.ClusterStatus(at); err == nil && seen != nil {
		w.reportCluster(ctx, config, *seen)
	}
	if w.Saved().Moving(in.Desired) {
		at = *w.Saved().Recorded
		_, err = inputs.ReadConfig(ctx, w.ControlPlane(), in.Release, at)
	}
	if err != nil {
		return nil
	}
	return w.trackUsage(ctx, in, at)
}

// trackUsage makes the Release a user of a target's ProviderConfig.
func (w *releaseWorker) trackUsage(ctx context.Context, in inputs.Inputs, at common.Target) error {
	tooNewToBeCached := w.usedTarget == at && time.Since(w.usedAt) < time.Second
	if meta.WasDeleted(in) || tooNewToBeCached || inputs.ValidateTarget(at) != nil {
		return nil
	}
	if err := (&usage{kube: w.kube}).track(ctx, in.Release, at); err != nil {
		return err
	}
	w.usedTarget, w.usedAt = at, time.Now()
	return nil
}

func (u *usage) track(ctx context.Context, v inputs.Release, at common.Target) (err error) {
	// A usage is created with its finalizer, so that a foreground deletion of its Release
	// can never remove it early.
	held := metav1.ObjectMeta{Finalizers: []string{resource.ProviderConfigUsageFinalizer}}
	switch r := v.Managed.(type) {
	case *v1beta1.Release:
		user := *r
		user.SetProviderConfigReference(&xpv2.Reference{Name: at.ProviderConfig})
		err = resource.NewLegacyProviderConfigUsageTracker(u.kube, &v1beta1.ProviderConfigUsage{ObjectMeta: held}).Track(ctx, &user)
	case *namespaced.Release:
		user := *r
		user.SetProviderConfigReference(&xpv2.ProviderConfigReference{Kind: at.ProviderConfigKind, Name: at.ProviderConfig})
		err = resource.NewProviderConfigUsageTracker(u.kube, &namespaced.ProviderConfigUsage{ObjectMeta: held}).Track(ctx, &user)
	}
	// Both say only that the cache has yet to see our last write.
	return resource.IgnoreAny(err, kerrors.IsAlreadyExists, kerrors.IsConflict)
}

// Protect gives a finalizer to a usage that upstream made without one.
func (u *usage) Protect(ctx context.Context, mg resource.Managed) error {
	return cleaner(u.kube, mg).Protect(ctx, mg)
}

// Untrack lets the usage go. The garbage collector and the config's controller
// write to it at the same moment, so it is not read from the cache.
func (u *usage) Untrack(ctx context.Context, mg resource.Managed) error {
	return retry.RetryOnConflict(retry.DefaultRetry, func() error { return cleaner(uncached{u.kube, u.live}, mg).Untrack(ctx, mg) })
}

func cleaner(c client.Client, mg resource.Managed) resource.ProviderConfigUsageCleaner {
	if _, ok := mg.(*v1beta1.Release); ok {
		return resource.NewLegacyProviderConfigUsageTracker(c, &v1beta1.ProviderConfigUsage{})
	}
	return resource.NewProviderConfigUsageTracker(c, &namespaced.ProviderConfigUsage{})
}

type uncached struct {
	client.Client
	live client.Reader
}

func (c uncached) Get(ctx context.Context, key client.ObjectKey, obj client.Object, opts ...client.GetOption) error {
	return c.live.Get(ctx, key, obj, opts...)
}
