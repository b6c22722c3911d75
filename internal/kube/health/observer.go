package health

import (
	"cmp"
	"context"
	"sync"

	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"

	"github.com/providerhelm/provider-helm/internal/kube/cluster"
	"github.com/providerhelm/provider-helm/internal/kube/health/expr"
)

// An observer reads and judges the objects of one check or wait. During a wait it
// also watches each Job or Pod that has yet to finish.
type observer struct {
	conn  *cluster.Connection
	judge rule
	// rules are those that judge follows. They may read any part of an object.
	rules expr.Rules
	// watched selects the objects to watch.
	watched func(*unstructured.Unstructured) bool

	// causes is nil if Pods are of no interest.
	causes *causes
	// rollout is nil if every change is to be reported.
	rollout *rolloutProgress

	// ctx ends with the wait. wake is signalled when a watch stops or sees a Job begin to fail.
	ctx  context.Context
	wake chan struct{}

	mu      sync.Mutex
	watches map[*unstructured.Unstructured]*completionWatch
}

func (o *observer) signal() {
	select {
	case o.wake <- struct{}{}:
	default:
	}
}

func (o *observer) watchOf(obj *unstructured.Unstructured) *completionWatch {
	o.mu.Lock()
	defer o.mu.Unlock()
	return o.watches[obj]
}

// observe returns an object's state: from its watch if that saw it finish, and
// otherwise from a read.
func (o *observer) observe(ctx context.Context, obj *unstructured.Unstructured) (state, error) {
	w := o.watchOf(obj)
	watching := w.running()
	if w != nil && !watching && w.result.final() {
		return w.result, nil
	}
	live, err := read(ctx, o.conn, obj, o.rules.For(obj) != nil)
	if err != nil {
		return state{}, err
	}
	s := o.judge(obj, live).of(live)
	if live != nil && s.final() {
		return s, nil
	}
	if w == nil && o.watched != nil && o.watched(obj) {
		if watching, err = o.startWatch(ctx, obj, live); err != nil {
			return state{}, err
		}
	}
	if live == nil && watching {
		return pending("deleted, and its last state has yet to be read"), nil
	}
	if live == nil && w != nil {
		return w.recall(ctx)
	}
	return s, nil
}

// startWatch watches obj if there is a version to start from, and reports whether it does.
func (o *observer) startWatch(ctx context.Context, obj, live *unstructured.Unstructured) (bool, error) {
	version := cmp.Or(live, obj).GetResourceVersion()
	if version == "" {
		return false, nil
	}
	mapping, err := o.conn.ServedMapping(ctx, obj.GroupVersionKind())
	if err != nil {
		return false, err
	}
	api := o.conn.Dynamic().Resource(mapping.Resource).Namespace(obj.GetNamespace())
	w := &completionWatch{api: api, name: obj.GetName(), version: version, onFailing: o.signal, stopped: make(chan struct{})}
	go func() {
		w.run(o.ctx)
		close(w.stopped)
		o.signal()
	}()
	o.mu.Lock()
	defer o.mu.Unlock()
	o.watches[obj] = w
	return true, nil
}
