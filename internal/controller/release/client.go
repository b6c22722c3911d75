package release

import (
	"context"
	"encoding/json"
	"maps"
	"slices"

	"github.com/crossplane/crossplane-runtime/v2/pkg/event"
	"github.com/crossplane/crossplane-runtime/v2/pkg/meta"
	"github.com/crossplane/crossplane-runtime/v2/pkg/resource"
	xpv2 "github.com/crossplane/crossplane/apis/v2/core/v2"
	"github.com/pkg/errors"
	"k8s.io/apimachinery/pkg/api/equality"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/apimachinery/pkg/types"
	ctrl "sigs.k8s.io/controller-runtime"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/providerhelm/provider-helm/apis/common"
)

// This file adapts the managed reconciler, which writes whole objects, writes
// status on every poll, drops it around Create, overwrites conditions, and
// reports each call as an event.

// A write is what one run of the managed reconciler has read and written of its Release.
type write struct {
	*reconciler
	mem *memory
	// meta and status are as they are stored.
	meta   metav1.ObjectMeta
	status *common.ReleaseStatus

	// pass is set once the runtime has connected.
	pass *pass
	// finished is true if the run ended with the pass's own conclusion.
	finished bool
}

type writeKey struct{}

func withWrite(ctx context.Context, w *write) context.Context {
	return context.WithValue(ctx, writeKey{}, w)
}

func writeOf(ctx context.Context) *write { return ctx.Value(writeKey{}).(*write) }

type managerWith struct {
	ctrl.Manager
	client client.Client
}

func (m managerWith) GetClient() client.Client { return m.client }

// A passClient is the managed reconciler's client. Objects other than Releases
// pass through it.
type passClient struct{ client.Client }

// Get reads the Release of this run.
func (c *passClient) Get(ctx context.Context, name client.ObjectKey, obj client.Object, opts ...client.GetOption) (err error) {
	mg, ok := obj.(resource.Managed)
	if !ok {
		return c.Client.Get(ctx, name, obj, opts...)
	}
	w := writeOf(ctx)
	if w.mem, err = w.load(ctx, name, mg); err != nil {
		return err
	}
	w.meta, w.status = metaOf(mg), viewOf(mg).status.DeepCopy()
	return nil
}

// Update patches the finalizers and the external name, so that the spec is
// never written. The annotations that track creation are not stored.
func (c *passClient) Update(ctx context.Context, obj client.Object, opts ...client.UpdateOption) error {
	mg, ok := obj.(resource.Managed)
	if !ok {
		return c.Client.Update(ctx, obj, opts...)
	}
	w, now := writeOf(ctx), metaOf(mg)
	if slices.Equal(w.meta.Finalizers, now.Finalizers) && maps.Equal(w.meta.Annotations, now.Annotations) {
		return nil
	}
	before, after := w.partial(w.meta), w.partial(now)
	if err := c.Patch(ctx, after, client.MergeFromWithOptions(before, client.MergeFromWithOptimisticLock{})); err != nil {
		return err
	}
	mg.SetResourceVersion(after.ResourceVersion)
	w.meta, w.mem.written = metaOf(mg), after.ResourceVersion
	return nil
}

func metaOf(mg resource.Managed) metav1.ObjectMeta {
	m := metav1.ObjectMeta{
		Namespace: mg.GetNamespace(), Name: mg.GetName(), UID: mg.GetUID(),
		ResourceVersion: mg.GetResourceVersion(), Finalizers: slices.Clone(mg.GetFinalizers()),
		// Never nil, or a patch would remove all annotations and not one.
		Annotations: map[string]string{},
	}
	if name := meta.GetExternalName(mg); name != "" {
		meta.SetExternalName(&m, name)
	}
	return m
}

func (w *write) partial(m metav1.ObjectMeta) *metav1.PartialObjectMetadata {
	o := &metav1.PartialObjectMetadata{ObjectMeta: m}
	o.SetGroupVersionKind(w.scope.WithKind(kindRelease))
	return o
}

// Status returns a writer that lays the pass's conclusion over the runtime's.
func (c *passClient) Status() client.SubResourceWriter { return statusWriter{c.Client.Status()} }

type statusWriter struct{ client.SubResourceWriter }

func (statusWriter) Update(ctx context.Context, obj client.Object, _ ...client.SubResourceUpdateOption) error {
	w, runtimes := writeOf(ctx), viewOf(obj.(resource.Managed)).status
	if w.pass == nil || !w.pass.observed {
		return w.save(ctx, runtimes)
	}
	ours := w.pass.status
	ours.LastHandledReconcileAt = runtimes.LastHandledReconcileAt
	w.finished = true
	// What fails outside the pass, such as writing the connection secret, stands.
	if c := runtimes.GetCondition(xpv2.TypeSynced); c.Reason == xpv2.ReasonReconcileError && !w.pass.failed {
		ours.SetConditions(c)
		w.pass.notReady(common.ReasonOperationFailed, c.Message)
		w.finished = false
	}
	return w.save(ctx, ours)
}

// save stores status, unless it is stored already. An edit to the spec cannot
// make the write fail, so what a pass has decided is not lost.
func (w *write) save(ctx context.Context, status *common.ReleaseStatus) error {
	for i, c := range status.Conditions {
		if old := w.status.GetCondition(c.Type); old.Status == c.Status && !old.LastTransitionTime.IsZero() {
			status.Conditions[i].LastTransitionTime = old.LastTransitionTime
		}
	}
	if equality.Semantic.DeepEqual(w.status, status) {
		return nil
	}
	value, err := json.Marshal(status)
	if err != nil {
		return errors.Wrap(err, "cannot encode status")
	}
	guard := `{"op":"test","path":"/metadata/uid","value":"` + string(w.meta.UID) + `"}`
	if w.pass == nil {
		// Nothing was decided, as during a pause, so a status restored meanwhile wins.
		guard = `{"op":"replace","path":"/metadata/resourceVersion","value":"` + w.meta.ResourceVersion + `"}`
	}
	patch := slices.Concat([]byte(`[`+guard+`,{"op":"add","path":"/status","value":`), value, []byte(`}]`))
	stored := w.partial(metav1.ObjectMeta{Namespace: w.meta.Namespace, Name: w.meta.Name})
	if err := w.kube.Status().Patch(ctx, stored, client.RawPatch(types.JSONPatchType, patch)); err != nil {
		return client.IgnoreNotFound(err)
	}
	w.status, w.mem.written = status.DeepCopy(), stored.ResourceVersion
	return nil
}

// runtimeEvents drops the runtime's events about calls to the ExternalClient.
// Those only start operations, which tell what really happened, once.
type runtimeEvents struct{ event.Recorder }

func (r runtimeEvents) Event(obj runtime.Object, e event.Event) {
	switch e.Reason {
	case "CreatedExternalResource", "UpdatedExternalResource", "DeletedExternalResource", "CannotObserveExternalResource":
	default:
		r.Recorder.Event(obj, e)
	}
}

func (r runtimeEvents) WithAnnotations(keysAndValues ...string) event.Recorder {
	return runtimeEvents{r.Recorder.WithAnnotations(keysAndValues...)}
}
