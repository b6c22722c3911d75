// Package config counts the users of each ProviderConfig, and keeps one that is
// in use from being deleted.
package config

import (
	"github.com/crossplane/crossplane-runtime/v2/pkg/controller"
	"github.com/crossplane/crossplane-runtime/v2/pkg/event"
	"github.com/crossplane/crossplane-runtime/v2/pkg/reconciler/providerconfig"
	"github.com/crossplane/crossplane-runtime/v2/pkg/resource"
	"k8s.io/apimachinery/pkg/runtime/schema"
	ctrl "sigs.k8s.io/controller-runtime"
	"sigs.k8s.io/controller-runtime/pkg/client"
)

// Usage returns the kind that records the users of a ProviderConfig kind.
func Usage(kind schema.GroupVersionKind) schema.GroupVersionKind {
	return kind.GroupVersion().WithKind("ProviderConfigUsage")
}

// Setup starts the accounting for one ProviderConfig kind.
func Setup(mgr ctrl.Manager, o controller.Options, kind schema.GroupVersionKind) error {
	name, usage := providerconfig.ControllerName(kind.GroupKind().String()), Usage(kind)
	kinds := resource.ProviderConfigKinds{Config: kind, Usage: usage, UsageList: kind.GroupVersion().WithKind(usage.Kind + "List")}
	r := providerconfig.NewReconciler(mgr, kinds,
		providerconfig.WithLogger(o.Logger.WithValues("controller", name)),
		providerconfig.WithRecorder(event.NewAPIRecorder(mgr.GetEventRecorderFor(name))),
	)
	// Counting is quick, and needs none of the workers that Releases do.
	o.MaxConcurrentReconciles = 2
	return ctrl.NewControllerManagedBy(mgr).
		Named(name).
		WithOptions(o.ForControllerRuntime()).
		For(resource.MustCreateObject(kind, mgr.GetScheme()).(client.Object)).
		Watches(resource.MustCreateObject(usage, mgr.GetScheme()).(client.Object), &resource.EnqueueRequestForProviderConfig{Kind: kind.Kind}).
		Complete(r)
}
