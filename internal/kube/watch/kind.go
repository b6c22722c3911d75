package watch

import (
	"context"
	"sync"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/types"

	"github.com/providerhelm/provider-helm/internal/kube/cluster"
	"github.com/providerhelm/provider-helm/internal/kube/manifest"
)

// A kindWatch is the cluster.WatchStore for one kind, or one object, on one connection.
type kindWatch struct {
	// started is closed once the watch has opened or failed for the first time.
	started     chan struct{}
	markStarted func()

	mu          sync.Mutex
	state       cluster.WatchState
	versions    map[types.NamespacedName]string
	subscribers map[types.NamespacedName][]*Subscription
}

func (k kindKey) start(ctx context.Context) *kindWatch {
	w := &kindWatch{started: make(chan struct{}), subscribers: map[types.NamespacedName][]*Subscription{}}
	w.markStarted = sync.OnceFunc(func() { close(w.started) })
	if k.only.Name != "" {
		go k.conn.WatchObject(ctx, k.resource, k.only, w)
	} else {
		go k.conn.WatchMetadata(ctx, k.resource, manifest.LabelManagedBy+"=Helm", w)
	}
	return w
}

// SetState tells all subscribers when the watch fails, because the cluster may be unreachable,
// and again when it is back.
func (w *kindWatch) SetState(s cluster.WatchState) {
	w.mu.Lock()
	defer w.mu.Unlock()
	if (s == cluster.WatchFailed) != (w.state == cluster.WatchFailed) {
		for name := range w.subscribers {
			w.notify(name)
		}
	}
	w.state = s
	w.markStarted()
}

// Replace takes a list, and tells the subscribers of the objects that have changed since the last.
func (w *kindWatch) Replace(items []any, _ string) error {
	versions := make(map[types.NamespacedName]string, len(items))
	for _, item := range items {
		o := item.(metav1.Object)
		versions[types.NamespacedName{Namespace: o.GetNamespace(), Name: o.GetName()}] = manifest.Version(o)
	}
	w.mu.Lock()
	defer w.mu.Unlock()
	for name := range w.subscribers {
		if w.versions == nil || versions[name] != w.versions[name] {
			w.notify(name)
		}
	}
	w.versions = versions
	return nil
}

func (w *kindWatch) Add(item any) error    { return w.set(item.(metav1.Object), true) }
func (w *kindWatch) Update(item any) error { return w.set(item.(metav1.Object), true) }
func (w *kindWatch) Delete(item any) error { return w.set(item.(metav1.Object), false) }

// Resync is never called, as the watch has no resync period.
func (w *kindWatch) Resync() error { return nil }

func (w *kindWatch) set(o metav1.Object, exists bool) error {
	w.mu.Lock()
	defer w.mu.Unlock()
	name := types.NamespacedName{Namespace: o.GetNamespace(), Name: o.GetName()}
	if delete(w.versions, name); exists {
		w.versions[name] = manifest.Version(o)
	}
	w.notify(name)
	return nil
}

func (w *kindWatch) notify(name types.NamespacedName) {
	for _, s := range w.subscribers[name] {
		s.notify()
	}
}
