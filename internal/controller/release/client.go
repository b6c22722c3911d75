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
	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/api/equality"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"k8s.io/apimachinery/pkg/types"
	ctrl "sigs.k8s.io/controller-runtime"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/providerhelm/provider-helm/apis/common"
	"github.com/providerhelm/provider-helm/internal/reconcile/inputs"
)

// This file adapts the managed reconciler, which writes whole objects, writes
// status on every poll, drops it around Create, overwrites conditions, and
// reports each call as an event.

// A storedRelease is the parts of a Release that the provider writes, as they are stored.
type storedRelease struct {
	kind   schema.GroupVersionKind
	meta   metav1.ObjectMeta
	status *common.ReleaseStatus
}

func storedOf(mg resource.Managed) storedRelease {
	return storedRelease{kind: mg.GetObjectKind().GroupVersionKind(), meta: metaOf(mg), status: inputs.ReleaseOf(mg).Status.DeepCopy()}
}

// metaOf returns a Release's identity, finalizers, and those annotations that the provider stores.
// The runtime's annotations that track creation are not among them.
func metaOf(mg resource.Managed) metav1.ObjectMeta {
	m := metav1.ObjectMeta{
		Namespace: mg.GetNamespace(), Name: mg.GetName(), UID: mg.GetUID(),
		ResourceVersion: mg.GetResourceVersion(), Finalizers: slices.Clone(mg.GetFinalizers()),
		// Never empty, or a patch would remove all annotations and not one.
		Annotations: map[string]string{meta.AnnotationKeyExternalName: meta.GetExternalName(mg)},
	}
	if target := mg.GetAnnotations()[common.AnnotationTarget]; target != "" {
		m.Annotations[common.AnnotationTarget] = target
	}
	return m
}

func (s storedRelease) partial(m metav1.ObjectMeta) *metav1.PartialObjectMetadata {
	o := &metav1.PartialObjectMetadata{ObjectMeta: m}
	o.SetGroupVersionKind(s.kind)
	return o
}

type managerWith struct {
	ctrl.Manager
	client client.Client
}

func (m managerWith) GetClient() client.Client { return m.client }

// A releaseClient is the managed reconciler's client. Objects other than Releases pass through it.
type releaseClient struct {
	client.Client
	*reconciler
}

// Get reads the Release of a run.
func (c releaseClient) Get(ctx context.Context, name client.ObjectKey, obj client.Object, opts ...client.GetOption) error {
	if mg, ok := obj.(resource.Managed); ok {
		return c.load(ctx, name, mg)
	}
	return c.Client.Get(ctx, name, obj, opts...)
}

// Update patches a Release's metadata, so that its spec is never written.
func (c releaseClient) Update(ctx context.Context, obj client.Object, opts ...client.UpdateOption) error {
	if mg, ok := obj.(resource.Managed); ok {
		return c.workerOf(mg).saveMetadata(ctx, mg)
	}
	return c.Client.Update(ctx, obj, opts...)
}

// Status returns a writer that lays the pass's status over the runtime's.
func (c releaseClient) Status() client.SubResourceWriter {
	return statusWriter{c.Client.Status(), c.reconciler}
}

type statusWriter struct {
	client.SubResourceWriter
	*reconciler
}

func (s statusWriter) Update(ctx context.Context, obj client.Object, _ ...client.SubResourceUpdateOption) error {
	w, runtimes := s.workerOf(obj), inputs.ReleaseOf(obj.(resource.Managed)).Status
	p := w.run
	if p == nil {
		return client.IgnoreNotFound(w.save(ctx, runtimes))
	}
	p.status.LastHandledReconcileAt, p.finished = runtimes.LastHandledReconcileAt, true
	// An error from outside the pass, such as in writing the connection secret, is shown too.
	if c := runtimes.GetCondition(xpv2.TypeSynced); c.Reason == xpv2.ReasonReconcileError && !p.ownsError {
		notReady := c
		notReady.Type, notReady.Status, notReady.Reason = xpv2.TypeReady, corev1.ConditionFalse, common.ReasonOperationFailed
		p.status.SetConditions(c, notReady)
		p.finished = false
	}
	return client.IgnoreNotFound(w.save(ctx, p.status))
}

// saveMetadata stores the finalizers and the provider's annotations, if they have changed.
func (w *releaseWorker) saveMetadata(ctx context.Context, mg resource.Managed) error {
	now := metaOf(mg)
	now.ResourceVersion = w.stored.meta.ResourceVersion
	sameFinalizers := slices.Equal(w.stored.meta.Finalizers, now.Finalizers)
	if sameFinalizers && maps.Equal(w.stored.meta.Annotations, now.Annotations) {
		return nil
	}
	before, after := w.stored.partial(w.stored.meta), w.stored.partial(now)
	patch := client.MergeFromWithOptions(before, client.MergeFromWithOptimisticLock{})
	if sameFinalizers && meta.GetExternalName(before) == meta.GetExternalName(after) {
		// Only the provider writes the target, so others' edits need not make the write fail.
		before.UID, patch = "", client.MergeFrom(before)
	}
	if err := w.kube.Patch(ctx, after, patch); err != nil {
		return err
	}
	mg.SetResourceVersion(after.ResourceVersion)
	w.stored.meta = metaOf(mg)
	return nil
}

// save stores status, unless it is stored already. An edit to the spec cannot make the write fail,
// so what a pass has decided is not lost.
func (w *releaseWorker) save(ctx context.Context, status *common.ReleaseStatus) error {
	// Nothing was decided, as during a pause, so a status that was restored meanwhile wins.
	guard := `{"op":"replace","path":"/metadata/resourceVersion","value":"` + w.stored.meta.ResourceVersion + `"}`
	if w.run != nil {
		guard = `{"op":"test","path":"/metadata/uid","value":"` + string(w.stored.meta.UID) + `"}`
		// The annotation comes first, because it counts only where status has no target.
		if err := w.saveMetadata(ctx, w.run.step.Inputs.Managed); err != nil {
			return err
		}
	}
	for i, c := range status.Conditions {
		if old := w.stored.status.GetCondition(c.Type); old.Status == c.Status && !old.LastTransitionTime.IsZero() {
			status.Conditions[i].LastTransitionTime = old.LastTransitionTime
		}
	}
	if equality.Semantic.DeepEqual(w.stored.status, status) {
		return nil
	}
	value, err := json.Marshal(status)
	if err != nil {
		return errors.Wrap(err, "cannot encode status")
	}
	patch := slices.Concat([]byte(`[`+guard+`,{"op":"add","path":"/status","value":`), value, []byte(`}]`))
	written := w.stored.partial(metav1.ObjectMeta{Namespace: w.stored.meta.Namespace, Name: w.stored.meta.Name})
	if err := w.kube.Status().Patch(ctx, written, client.RawPatch(types.JSONPatchType, patch)); err != nil {
		return err
	}
	w.stored.status, w.stored.meta.ResourceVersion = status.DeepCopy(), written.ResourceVersion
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
