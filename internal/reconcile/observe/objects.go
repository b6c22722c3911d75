package observe

import (
	"context"
	"fmt"
	"slices"
	"time"

	xpv2 "github.com/crossplane/crossplane/apis/v2/core/v2"
	kerrors "k8s.io/apimachinery/pkg/api/errors"
	"k8s.io/apimachinery/pkg/api/meta"
	"k8s.io/apimachinery/pkg/runtime/schema"

	"github.com/providerhelm/provider-helm/apis/common"
	"github.com/providerhelm/provider-helm/internal/kube/cluster"
	"github.com/providerhelm/provider-helm/internal/kube/manifest"
	"github.com/providerhelm/provider-helm/internal/kube/watch"
	"github.com/providerhelm/provider-helm/internal/reconcile/decide"
)

// missTrusted is the age of the oldest discovery that can say that a kind is still not served.
const missTrusted = 15 * time.Second

// namedObjects follows objects that a spec names, and that need not be Helm's. Of each it keeps
// only the T that was made from it, and reads it again unless a watch says that it is unchanged.
type namedObjects[T any] struct {
	conn *cluster.Connection
	// basis changes with the spec, and with a reconcile request.
	basis   string
	objects map[manifest.Ref]*namedObject[T]
}

type namedObject[T any] struct {
	// watch is nil while the object's kind is not served.
	watch *watch.Subscription
	// missedAt is when the kind was last found not to be served, or zero once it is.
	missedAt time.Time
	// version is the manifest.Version that value was made from. It counts only if known is true.
	version string
	known   bool
	value   T
}

func (o *namedObject[T]) unwatch() {
	if o.watch != nil {
		o.watch.Close()
	}
	o.watch = nil
}

// A reading is how a read of one object ended: with the object, or else with a problem.
type reading struct {
	// name has no namespace if the kind has none.
	name    manifest.Ref
	live    *manifest.Object
	problem *decide.Problem
}

// use forgets all that was read through another connection or for another spec.
func (n *namedObjects[T]) use(conn *cluster.Connection, basis string) {
	if n.conn == conn && n.basis == basis {
		return
	}
	conn.Hold()
	n.close()
	n.conn, n.basis, n.objects = conn, basis, map[manifest.Ref]*namedObject[T]{}
}

func (n *namedObjects[T]) close() {
	for _, o := range n.objects {
		o.unwatch()
	}
	if n.conn != nil {
		n.conn.Release()
	}
	*n = namedObjects[T]{}
}

// current reports whether read would make no request.
func (n *namedObjects[T]) current(ref manifest.Ref) bool {
	if o := n.objects[ref]; o != nil && o.known {
		for _, version := range o.watch.Versions() {
			return version == o.version
		}
	}
	return false
}

// unserved reports whether an object has no watch, because its kind was not there to be watched.
func (n *namedObjects[T]) unserved() bool {
	for _, o := range n.objects {
		if o.watch == nil {
			return true
		}
	}
	return false
}

// An objectReader says how to read objects, and what to keep of them.
type objectReader[T any] struct {
	watches *watch.Watches
	changed func()
	// namespacedOnly refuses a kind that has no namespace.
	namespacedOnly bool
	keep           func(reading) T
}

func (n *namedObjects[T]) read(ctx context.Context, ref manifest.Ref, r objectReader[T]) T {
	if n.current(ref) {
		return n.objects[ref].value
	}
	o := n.objects[ref]
	if o == nil {
		o = &namedObject[T]{}
		n.objects[ref] = o
	}
	got := o.fetch(ctx, n.conn, ref, r)
	o.value, o.version = r.keep(got), ""
	if got.live != nil {
		o.version = manifest.Version(got.live)
	}
	o.known = o.watch != nil && (got.problem == nil || got.problem.Reason == common.ReasonWaitingForObject)
	return o.value
}

func (o *namedObject[T]) fetch(ctx context.Context, conn *cluster.Connection, ref manifest.Ref, r objectReader[T]) reading {
	got := reading{name: ref}
	problem := func(reason xpv2.ConditionReason, format string, args ...any) reading {
		got.problem = &decide.Problem{Reason: reason, Message: fmt.Sprintf(format, args...)}
		return got
	}
	noKind := func() reading {
		o.unwatch()
		o.missedAt = time.Now()
		return problem(common.ReasonWaitingForObject, "%s %s does not exist yet, nor does its kind in %s", ref.Kind, ref.Name, ref.APIVersion)
	}
	mapping, err := o.mapping(ctx, conn, ref.GroupVersionKind())
	if meta.IsNoMatchError(err) {
		return noKind()
	}
	if err != nil {
		return problem(common.ReasonTargetUnavailable, "cannot read %s: %v", ref, err)
	}
	if mapping.Scope.Name() == meta.RESTScopeNameRoot {
		if got.name.Namespace = ""; r.namespacedOnly {
			return problem(common.ReasonInvalidInput, "a namespaced Release reads only from the release's namespace, and a %s has none: use a cluster-scoped Release", ref.Kind)
		}
	}
	if o.watch == nil {
		o.watch = r.watches.SubscribeOne(conn, mapping.Resource, got.name, r.changed)
	}
	switch live, err := conn.CollectionOf(mapping, ref.Namespace).Get(ctx, ref.Name); {
	case cluster.NoSuchAPI(err):
		return noKind()
	case kerrors.IsNotFound(err):
		return problem(common.ReasonWaitingForObject, "%s does not exist yet", got.name)
	case kerrors.IsForbidden(err) || kerrors.IsMethodNotSupported(err):
		return problem(common.ReasonInvalidInput, "cannot read %s: %v; grant the right to get it, or correct the reference", got.name, err)
	case err != nil:
		return problem(common.ReasonTargetUnavailable, "cannot read %s: %v", got.name, err)
	default:
		got.live = live
		return got
	}
}

// mapping is the connection's RESTMapping, which runs discovery on every miss. After a miss, a run
// that another Release has made since will do, so that all who wait for a kind cost no more than one.
func (o *namedObject[T]) mapping(ctx context.Context, conn *cluster.Connection, gvk schema.GroupVersionKind) (*meta.RESTMapping, error) {
	if !o.missedAt.IsZero() {
		apis, err := conn.APIs(ctx, slices.MaxFunc([]time.Time{o.missedAt, time.Now().Add(-missTrusted)}, time.Time.Compare))
		if err != nil {
			return nil, err
		}
		if !slices.Contains(apis.Versions, gvk.GroupVersion().String()+"/"+gvk.Kind) {
			return nil, &meta.NoKindMatchError{GroupKind: gvk.GroupKind()}
		}
		o.missedAt = time.Time{}
	}
	return conn.RESTMapping(ctx, gvk)
}
