package health

import (
	"cmp"
	"context"
	"sync"

	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"

	"github.com/providerhelm/provider-helm/internal/clients/cluster"
)

// An observer looks at the objects of one wait, and sets a witness on each of
// those that run to an end and have not been seen to reach it.
type observer struct {
	conn  *cluster.Connection
	judge rule
	// runs selects the objects that get a witness, and deleted is the witness's.
	runs    func(*unstructured.Unstructured) bool
	deleted state

	// ctx ends with the wait. news is signalled when a witness is over.
	ctx  context.Context
	news chan struct{}

	mu        sync.Mutex
	witnesses map[*unstructured.Unstructured]*witness
}

func (o *observer) witnessOf(obj *unstructured.Unstructured) *witness {
	o.mu.Lock()
	defer o.mu.Unlock()
	return o.witnesses[obj]
}

func (o *observer) look(ctx context.Context, obj *unstructured.Unstructured) (state, error) {
	w := o.witnessOf(obj)
	watching := w.watching()
	if w != nil && !watching && w.end.final() {
		return w.end, nil
	}
	live, err := read(ctx, o.conn, obj)
	if err != nil {
		return state{}, err
	}
	s := o.judge(obj, live)
	if live != nil && s.final() {
		return s, nil
	}
	if w == nil && o.runs != nil && o.runs(obj) {
		if watching, err = o.summon(ctx, obj, live); err != nil {
			return state{}, err
		}
	}
	if live == nil && watching {
		return pending("deleted, and its last state has yet to be read"), nil
	}
	return s, nil
}

// summon starts a witness, if there is a version of obj to start from.
func (o *observer) summon(ctx context.Context, obj, live *unstructured.Unstructured) (bool, error) {
	version := cmp.Or(live, obj).GetResourceVersion()
	if version == "" {
		return false, nil
	}
	mapping, err := o.conn.ServedMapping(ctx, obj.GroupVersionKind())
	if err != nil {
		return false, err
	}
	api := o.conn.Dynamic().Resource(mapping.Resource).Namespace(obj.GetNamespace())
	w := &witness{api: api, name: obj.GetName(), version: version, deleted: o.deleted, over: make(chan struct{})}
	go func() {
		w.follow(o.ctx)
		close(w.over)
		select {
		case o.news <- struct{}{}:
		default:
		}
	}()
	o.mu.Lock()
	defer o.mu.Unlock()
	o.witnesses[obj] = w
	return true, nil
}
