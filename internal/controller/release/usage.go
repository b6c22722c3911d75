package release

import (
	"context"

	"github.com/crossplane/crossplane-runtime/v2/pkg/resource"
	xpv2 "github.com/crossplane/crossplane/apis/v2/core/v2"
	kerrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/providerhelm/provider-helm/apis/cluster/v1beta1"
	"github.com/providerhelm/provider-helm/apis/common"
	namespaced "github.com/providerhelm/provider-helm/apis/namespaced/v1beta1"
)

// A usage keeps the ProviderConfig through which a Release's Helm release is
// reached. During a move that is not the one in the spec.
type usage struct {
	resource.ProviderConfigUsageCleaner
	use func(context.Context, view, common.Target) error
}

func newUsage(c client.Client, s *Scope) *usage {
	// Born with its finalizer, a usage outlasts a foreground deletion of its
	// Release from the start.
	held := metav1.ObjectMeta{Finalizers: []string{resource.ProviderConfigUsageFinalizer}}
	if s == Cluster {
		t := resource.NewLegacyProviderConfigUsageTracker(c, &v1beta1.ProviderConfigUsage{ObjectMeta: held})
		cleaner := resource.NewLegacyProviderConfigUsageTracker(c, &v1beta1.ProviderConfigUsage{})
		return &usage{ProviderConfigUsageCleaner: cleaner, use: func(ctx context.Context, v view, at common.Target) error {
			user := *v.Managed.(*v1beta1.Release)
			user.SetProviderConfigReference(&xpv2.Reference{Name: at.ProviderConfig})
			return t.Track(ctx, &user)
		}}
	}
	t := resource.NewProviderConfigUsageTracker(c, &namespaced.ProviderConfigUsage{ObjectMeta: held})
	cleaner := resource.NewProviderConfigUsageTracker(c, &namespaced.ProviderConfigUsage{})
	return &usage{ProviderConfigUsageCleaner: cleaner, use: func(ctx context.Context, v view, at common.Target) error {
		user := *v.Managed.(*namespaced.Release)
		user.SetProviderConfigReference(&xpv2.ProviderConfigReference{Kind: at.ProviderConfigKind, Name: at.ProviderConfig})
		return t.Track(ctx, &user)
	}}
}

func (u *usage) track(ctx context.Context, v view, at common.Target) error {
	err := u.use(ctx, v, at)
	// Both say only that the cache has yet to see our last write.
	return resource.IgnoreAny(err, kerrors.IsAlreadyExists, kerrors.IsConflict)
}
