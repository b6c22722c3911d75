package release

import (
	"context"
	"math/rand/v2"
	"sync"
	"time"

	"github.com/crossplane/crossplane-runtime/v2/pkg/event"
	"github.com/crossplane/crossplane-runtime/v2/pkg/feature"
	"github.com/crossplane/crossplane-runtime/v2/pkg/meta"
	"github.com/crossplane/crossplane-runtime/v2/pkg/reconciler/managed"
	"github.com/crossplane/crossplane-runtime/v2/pkg/resource"
	"github.com/pkg/errors"
	kerrors "k8s.io/apimachinery/pkg/api/errors"
	"k8s.io/apimachinery/pkg/labels"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"k8s.io/apimachinery/pkg/types"
	"k8s.io/apimachinery/pkg/util/resourceversion"
	"sigs.k8s.io/controller-runtime/pkg/client"
	"sigs.k8s.io/controller-runtime/pkg/reconcile"

	"github.com/providerhelm/provider-helm/internal/operation"
)

// Why an operation is cancelled, as its revision's description then says.
var (
	errSuperseded = errors.New("the Release changed")
	errPaused     = errors.New("the Release was paused")
	errDeleted    = errors.New("the Release was deleted")
	errResharded  = errors.Wrap(operation.ErrShutdown, "the Release moved to another shard")
)

// A reconciler runs the managed reconciler for one scope, and keeps what the
// passes over each Release have in common.
type reconciler struct {
	*Provider
	scope   *Scope
	managed reconcile.Reconciler
	live    client.Reader
	events  event.Recorder
	usage   *usage
	enqueue func(reconcile.Request)

	memoriesMu sync.Mutex
	memories   map[types.NamespacedName]*memory
}

// Reconcile makes one pass.
func (r *reconciler) Reconcile(ctx context.Context, req reconcile.Request) (reconcile.Result, error) {
	w := &write{reconciler: r}
	result, err := r.managed.Reconcile(withWrite(ctx, w), req)
	if err != nil || w.pass == nil || !w.finished {
		return result, err
	}
	// The runtime's own pace, an eager requeue after each call, does not suit
	// operations that report back by themselves.
	after := r.PollInterval
	if d, ok := meta.GetPollInterval(w.pass.rel); ok {
		after = max(d, minPollInterval)
	}
	after = jitter(w.pass.rel, after)
	if wake := w.pass.wake; !wake.IsZero() {
		after = min(after, max(time.Until(wake), 10*time.Millisecond))
	}
	return reconcile.Result{RequeueAfter: after}, nil
}

// jitter spreads polls over the last tenth of their interval.
func jitter(_ resource.Managed, interval time.Duration) time.Duration {
	return interval - rand.N(interval/10+1)
}

// load reads a Release and returns its memory. One of another shard is not found.
func (r *reconciler) load(ctx context.Context, name types.NamespacedName, mg resource.Managed) (*memory, error) {
	r.memoriesMu.Lock()
	m := r.memories[name]
	r.memoriesMu.Unlock()

	reader := client.Reader(r.kube)
	if m != nil && r.cacheBehind(ctx, name, m) {
		reader = r.live
	}
	err := reader.Get(ctx, name, mg)
	if kerrors.IsNotFound(err) {
		r.forget(name, m, errDeleted)
	}
	if err != nil {
		return nil, err
	}
	if !r.Shard.Matches(labels.Set(mg.GetLabels())) {
		r.forget(name, m, errResharded)
		return nil, kerrors.NewNotFound(schema.GroupResource{Group: r.scope.Group, Resource: "releases"}, name.Name)
	}
	mg.GetObjectKind().SetGroupVersionKind(r.scope.WithKind(kindRelease))

	if m == nil || m.uid != mg.GetUID() {
		r.forget(name, m, errDeleted)
		m = newMemory(viewOf(mg), func() { r.enqueue(reconcile.Request{NamespacedName: name}) })
		r.memoriesMu.Lock()
		r.memories[name] = m
		r.memoriesMu.Unlock()
	}
	// For these the runtime returns before it connects.
	switch policy := r.policy(mg); {
	case meta.IsPaused(mg) || policy.IsPaused():
		r.suspend(m, errPaused)
	case meta.WasDeleted(mg) && !policy.ShouldDelete():
		r.suspend(m, errDeleted)
	}
	return m, nil
}

// cacheBehind reports whether the cache has yet to see our last write. Status
// holds what the last pass decided, so a pass must not start from an older one.
func (r *reconciler) cacheBehind(ctx context.Context, name types.NamespacedName, m *memory) bool {
	if m.written == "" {
		return false
	}
	cached := r.scope.newRelease()
	if err := r.kube.Get(ctx, name, cached, client.UnsafeDisableDeepCopy); err != nil {
		return false
	}
	if order, err := resourceversion.CompareResourceVersion(cached.GetResourceVersion(), m.written); err != nil || order < 0 {
		return true
	}
	m.written = ""
	return false
}

// policy returns the runtime's reading of the management and deletion policies.
func (p *Provider) policy(mg resource.Managed) managed.ManagementPoliciesChecker {
	enabled := p.Features.Enabled(feature.EnableBetaManagementPolicies)
	if o, ok := mg.(resource.Orphanable); ok {
		return managed.NewLegacyManagementPoliciesResolver(enabled, mg.GetManagementPolicies(), o.GetDeletionPolicy())
	}
	return managed.NewManagementPoliciesResolver(enabled, mg.GetManagementPolicies())
}

// suspend stops all that is done and watched for a Release.
func (p *Provider) suspend(m *memory, cause error) {
	if m.task != nil {
		m.task.op.Cancel(cause)
	}
	m.use(nil)
	p.references.release(m)
}

func (r *reconciler) forget(name types.NamespacedName, m *memory, cause error) {
	if m == nil {
		return
	}
	r.suspend(m, cause)
	r.Metrics.Track(&m.gauge, "", false)
	r.memoriesMu.Lock()
	defer r.memoriesMu.Unlock()
	delete(r.memories, name)
}

// defaultExternalName shows the Helm release's name where the user gave none.
func defaultExternalName(c client.Client) managed.InitializerFn {
	return func(ctx context.Context, mg resource.Managed) error {
		if meta.GetExternalName(mg) != "" {
			return nil
		}
		meta.SetExternalName(mg, viewOf(mg).releaseName())
		return errors.Wrap(c.Update(ctx, mg), "cannot set the external name")
	}
}
