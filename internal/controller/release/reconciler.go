package release

import (
	"context"
	"math/rand/v2"
	"sync"
	"time"

	"github.com/crossplane/crossplane-runtime/v2/pkg/event"
	"github.com/crossplane/crossplane-runtime/v2/pkg/meta"
	"github.com/crossplane/crossplane-runtime/v2/pkg/resource"
	"github.com/pkg/errors"
	kerrors "k8s.io/apimachinery/pkg/api/errors"
	"k8s.io/apimachinery/pkg/labels"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"k8s.io/apimachinery/pkg/types"
	"k8s.io/apimachinery/pkg/util/resourceversion"
	"sigs.k8s.io/controller-runtime/pkg/client"
	"sigs.k8s.io/controller-runtime/pkg/reconcile"

	"github.com/providerhelm/provider-helm/internal/metrics"
	"github.com/providerhelm/provider-helm/internal/reconcile/inputs"
	"github.com/providerhelm/provider-helm/internal/schedule/operation"
)

// Why an operation is cancelled, as its revision's description then says.
var (
	errSuperseded = errors.New("the Release changed")
	errPaused     = errors.New("the Release was paused")
	errDeleted    = errors.New("the Release was deleted")
	errResharded  = errors.Wrap(operation.ErrShutdown, "the Release moved to another shard")
)

// A reconciler runs the managed reconciler for one scope, and keeps a worker for each Release.
type reconciler struct {
	*Provider
	scope   *inputs.Scope
	managed reconcile.Reconciler
	events  event.Recorder
	queue   *passQueue

	workersMu sync.Mutex
	workers   map[types.NamespacedName]*releaseWorker
}

// Reconcile makes one pass.
func (r *reconciler) Reconcile(ctx context.Context, req reconcile.Request) (reconcile.Result, error) {
	result, err := r.managed.Reconcile(ctx, req)
	w := r.worker(req.NamespacedName)
	if w == nil {
		return result, err
	}
	p := w.run
	defer w.endPass()
	if p == nil {
		return result, err
	}
	if len(p.step.Inputs.Desired.Finalizers) > 0 {
		// The runtime has returned without writing status.
		return result, client.IgnoreNotFound(w.save(ctx, p.status))
	}
	if err != nil || !p.finished {
		return result, err
	}
	// The runtime requeues at once after each call. That does not suit operations which run in
	// the background, and start a pass themselves when they end.
	after := r.PollInterval
	if d, ok := meta.GetPollInterval(p.step.Inputs); ok {
		after = max(d, minPollInterval)
	}
	after = jitter(nil, after)
	for _, due := range []time.Time{p.step.Until, p.writeAt} {
		if !due.IsZero() {
			after = min(after, max(time.Until(due), 10*time.Millisecond))
		}
	}
	if p.step.Starts() && !w.Running() {
		after = min(after, time.Second)
	}
	return reconcile.Result{RequeueAfter: after}, nil
}

// jitter spreads polls over the last tenth of their interval.
func jitter(_ resource.Managed, interval time.Duration) time.Duration {
	return interval - rand.N(interval/10+1)
}

func (r *reconciler) worker(name types.NamespacedName) *releaseWorker {
	r.workersMu.Lock()
	defer r.workersMu.Unlock()
	return r.workers[name]
}

// workerOf returns the worker of a Release that load has read.
func (r *reconciler) workerOf(o client.Object) *releaseWorker {
	return r.worker(client.ObjectKeyFromObject(o))
}

// load reads a Release, and gives it a worker. A Release of another shard is not found.
func (r *reconciler) load(ctx context.Context, name types.NamespacedName, mg resource.Managed) error {
	w, reader := r.worker(name), client.Reader(r.kube)
	if w != nil && r.cacheBehind(ctx, name, w.stored.meta.ResourceVersion) {
		reader = r.live
	}
	err := reader.Get(ctx, name, mg)
	if kerrors.IsNotFound(err) {
		r.forget(name, errDeleted)
	}
	if err != nil {
		return err
	}
	if !r.Shard.Matches(labels.Set(mg.GetLabels())) {
		r.forget(name, errResharded)
		return kerrors.NewNotFound(schema.GroupResource{Group: r.scope.Group, Resource: "releases"}, name.Name)
	}
	mg.GetObjectKind().SetGroupVersionKind(r.scope.WithKind(inputs.KindRelease))

	if w == nil || w.stored.meta.UID != mg.GetUID() {
		r.forget(name, errDeleted)
		req := reconcile.Request{NamespacedName: name}
		w = &releaseWorker{Provider: r.Provider, events: r.events}
		w.Worker = r.passes.NewWorker(inputs.ReleaseOf(mg), func() { r.queue.prompt(req) }, func() { r.queue.resume(req) })
		r.workersMu.Lock()
		r.workers[name] = w
		r.workersMu.Unlock()
	}
	w.stored, w.ticket = storedOf(mg), r.queue.ticket(reconcile.Request{NamespacedName: name})
	// For these the runtime returns before it connects.
	switch policy := r.passes.Policy(mg); {
	case meta.IsPaused(mg) || policy.IsPaused():
		w.Suspend(errPaused)
		// Nothing would tell when its trouble is over.
		r.Pass.Actions.Metrics.Track(&w.gauge, metrics.Standing{State: w.gauge.State})
	case meta.WasDeleted(mg) && !policy.ShouldDelete():
		w.Suspend(errDeleted)
	}
	return nil
}

// cacheBehind reports whether the cache has yet to see the given version. Status holds what the
// last pass decided, so a pass must not start from an older one.
func (r *reconciler) cacheBehind(ctx context.Context, name types.NamespacedName, version string) bool {
	cached := r.scope.NewRelease()
	if err := r.kube.Get(ctx, name, cached, client.UnsafeDisableDeepCopy); err != nil {
		return false
	}
	order, err := resourceversion.CompareResourceVersion(cached.GetResourceVersion(), version)
	return err != nil || order < 0
}

func (r *reconciler) forget(name types.NamespacedName, cause error) {
	w := r.worker(name)
	if w == nil {
		return
	}
	w.Suspend(cause)
	r.Pass.Actions.Metrics.Track(&w.gauge, metrics.Standing{})
	r.workersMu.Lock()
	defer r.workersMu.Unlock()
	delete(r.workers, name)
}

// defaultExternalName shows the Helm release's name where the user gave none. The annotation is
// stored along with the finalizer, or else before the status.
func defaultExternalName(_ context.Context, mg resource.Managed) error {
	if meta.GetExternalName(mg) == "" {
		meta.SetExternalName(mg, inputs.ReleaseOf(mg).HelmName())
	}
	return nil
}
