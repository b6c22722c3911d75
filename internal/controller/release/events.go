package release

import (
	"context"
	"fmt"
	"maps"

	"github.com/crossplane/crossplane-runtime/v2/pkg/meta"
	"github.com/crossplane/crossplane-runtime/v2/pkg/reconciler/managed"
	"github.com/crossplane/crossplane-runtime/v2/pkg/resource"
	xpv2 "github.com/crossplane/crossplane/apis/v2/core/v2"
	"k8s.io/client-go/util/workqueue"
	"sigs.k8s.io/controller-runtime/pkg/client"
	"sigs.k8s.io/controller-runtime/pkg/event"
	"sigs.k8s.io/controller-runtime/pkg/handler"
	"sigs.k8s.io/controller-runtime/pkg/predicate"
	"sigs.k8s.io/controller-runtime/pkg/reconcile"

	"github.com/providerhelm/provider-helm/apis/common"
	"github.com/providerhelm/provider-helm/internal/reconcile/inputs"
)

// needsPass picks the changes to a Release that start a pass.
var needsPass = predicate.And(notClaimed, predicate.Or(resource.DesiredStateChanged(), finalizerRemoved))

// notClaimed leaves out the provider's own first write to a Release, which adds its finalizer and two annotations.
var notClaimed = predicate.Funcs{UpdateFunc: func(e event.UpdateEvent) bool {
	before, after := inputs.ReleaseOf(e.ObjectOld.(resource.Managed)), inputs.ReleaseOf(e.ObjectNew.(resource.Managed))
	if meta.FinalizerExists(before, managed.FinalizerName) || !meta.FinalizerExists(after, managed.FinalizerName) {
		return true
	}
	claimed := map[string]string{}
	maps.Copy(claimed, before.GetAnnotations())
	claimed[meta.AnnotationKeyExternalName], claimed[common.AnnotationTarget] = before.HelmName(), after.GetAnnotations()[common.AnnotationTarget]
	return before.GetGeneration() != after.GetGeneration() || !maps.Equal(before.GetLabels(), after.GetLabels()) || !maps.Equal(claimed, after.GetAnnotations())
}}

// finalizerRemoved lets a deletion go on as soon as another controller has removed its finalizer.
var finalizerRemoved = predicate.Funcs{UpdateFunc: func(e event.UpdateEvent) bool {
	return len(e.ObjectNew.GetFinalizers()) < len(e.ObjectOld.GetFinalizers())
}}

// handler queues the Releases that change.
func (q *passQueue) handler() handler.EventHandler {
	type queue = workqueue.TypedRateLimitingInterface[reconcile.Request]
	request := func(o client.Object) reconcile.Request {
		return reconcile.Request{NamespacedName: client.ObjectKeyFromObject(o)}
	}
	return handler.Funcs{
		CreateFunc: func(_ context.Context, e event.CreateEvent, _ queue) {
			r := inputs.ReleaseOf(e.Object.(resource.Managed))
			q.seen(request(r), r.Tenant(), batchOf(r), !e.IsInInitialList || isBehind(r))
		},
		UpdateFunc: func(_ context.Context, e event.UpdateEvent, _ queue) {
			r := inputs.ReleaseOf(e.ObjectNew.(resource.Managed))
			q.seen(request(r), r.Tenant(), batchOf(r), true)
		},
		DeleteFunc: func(_ context.Context, e event.DeleteEvent, _ queue) { q.gone(request(e.Object)) },
	}
}

// batchOf is the same for Releases that are likely to have been changed together: those with one chart
// that are all new, all edited or all deleted.
func batchOf(r inputs.Release) string {
	c := r.Params.Chart
	chart := c.Name + c.URL
	if c.Git != nil {
		chart = c.Git.URL + c.Git.Path
	}
	return fmt.Sprint(chart, c.Version, r.GetGeneration() == 1, meta.WasDeleted(r))
}

// isBehind reports whether a Release was changed while no provider ran.
func isBehind(r inputs.Release) bool {
	request, requested := meta.GetReconcileRequest(r)
	return r.Status.GetCondition(xpv2.TypeSynced).ObservedGeneration != r.GetGeneration() || requested && request != r.Status.LastHandledReconcileAt
}
