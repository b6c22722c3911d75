package cluster

import (
	"context"
	"time"

	"github.com/go-logr/logr"
	"github.com/pkg/errors"
	kerrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/fields"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"k8s.io/apimachinery/pkg/types"
	"k8s.io/apimachinery/pkg/watch"
	"k8s.io/client-go/tools/cache"
)

const (
	// forbiddenPause is the wait before a credential that may not watch tries again.
	forbiddenPause = 10 * time.Minute
	// minWatchTimeout is the API server's own. The Reflector's is shorter, and each
	// watch that ends costs a list.
	minWatchTimeout = 30 * time.Minute
	// listedSize is the least memory that one object takes in a list.
	listedSize = 512
)

// A WatchState says whether a watch's store is current.
type WatchState int

// The states of a watch.
const (
	// WatchClosed is the state before the first list, and between one watch and the next.
	WatchClosed WatchState = iota
	WatchOpen
	// WatchFailed says that a list or a watch was refused, or got no answer.
	WatchFailed
)

// A WatchStore is told of objects, as *metav1.PartialObjectMetadata, and of the watch's state.
// It can rely on an object's namespace, name, UID and resource version, and on its label "name".
type WatchStore interface {
	cache.ReflectorStore
	SetState(WatchState)
}

// WatchMetadata keeps w in step with the objects that have the selector's labels, in all
// namespaces, until ctx ends. Its errors are not logged: without a watch, callers read the
// objects themselves and report those errors.
func (c *Connection) WatchMetadata(ctx context.Context, resource schema.GroupVersionResource, selector string, w WatchStore) {
	(&watchSource{conn: c, resource: resource, labels: selector, store: w}).run(ctx)
}

// WatchObject is WatchMetadata for one object, which need not exist. The rights to list and watch
// are needed only in its namespace, and only for its name.
func (c *Connection) WatchObject(ctx context.Context, resource schema.GroupVersionResource, name types.NamespacedName, w WatchStore) {
	selector := fields.OneTermEqualSelector("metadata.name", name.Name).String()
	(&watchSource{conn: c, resource: resource, namespace: name.Namespace, fields: selector, store: w}).run(ctx)
}

func (s *watchSource) run(ctx context.Context) {
	lw := cache.ToListWatcherWithWatchListSemantics(&cache.ListWatch{ListWithContextFunc: s.list, WatchFuncWithContext: s.watch}, s)
	quiet := logr.Discard()
	cache.NewReflectorWithOptions(lw, &metav1.PartialObjectMetadata{}, s.store, cache.ReflectorOptions{Name: s.resource.String(), Logger: &quiet, MinWatchTimeout: minWatchTimeout}).
		RunWithContext(logr.NewContext(ctx, quiet))
}

// A watchSource lists and watches for a Reflector, and allows one
// watch for each list. The address may lead to another cluster after a reconnect,
// and a watch that resumed there would report nothing.
type watchSource struct {
	conn           *Connection
	resource       schema.GroupVersionResource
	namespace      string
	labels, fields string
	store          WatchStore
	// listed is true between a list and its watch.
	listed bool
}

// IsWatchListSemanticsUnSupported turns streaming lists off, so that a credential
// that may not watch is refused only once.
func (*watchSource) IsWatchListSemanticsUnSupported() bool { return true }

func (s *watchSource) list(ctx context.Context, opts metav1.ListOptions) (runtime.Object, error) {
	opts.LabelSelector, opts.FieldSelector = s.labels, s.fields
	// The Reflector would ask for the last version that it saw, which another
	// cluster may not have reached.
	opts.ResourceVersion = "0"
	list := &metav1.PartialObjectMetadataList{}
	version, err := s.conn.Collection(s.resource, s.namespace).ListMetadata(ctx, opts, func(m *metav1.ObjectMeta) error {
		if limit := s.conn.pool.MaxResponse; limit > 0 && int64(len(list.Items))*listedSize > limit {
			return s.conn.pool.responseLimit()
		}
		// The list has every tenant's objects, and anyone can give one a MiB of labels and annotations.
		list.Items = append(list.Items, metav1.PartialObjectMetadata{ObjectMeta: metav1.ObjectMeta{
			Namespace: m.Namespace, Name: m.Name, UID: m.UID, ResourceVersion: m.ResourceVersion, Labels: map[string]string{"name": m.Labels["name"]},
		}})
		return nil
	})
	list.ResourceVersion = version
	s.listed = err == nil
	if err != nil {
		return nil, s.failed(ctx, err)
	}
	return list, nil
}

func (s *watchSource) watch(ctx context.Context, opts metav1.ListOptions) (watch.Interface, error) {
	if !s.listed {
		return nil, errors.New("a new watch needs a new list")
	}
	s.listed, opts.LabelSelector, opts.FieldSelector = false, s.labels, s.fields
	stream, err := s.conn.Metadata().Resource(s.resource).Namespace(s.namespace).Watch(ctx, opts)
	if err != nil {
		return nil, s.failed(ctx, err)
	}
	s.store.SetState(WatchOpen)
	return openWatch{Interface: stream, store: s.store}, nil
}

// An openWatch tells the store when it ends. The Reflector stops every watch that has.
type openWatch struct {
	watch.Interface
	store WatchStore
}

func (o openWatch) Stop() {
	o.store.SetState(WatchClosed)
	o.Interface.Stop()
}

// failed returns err, after forbiddenPause if the credential lacks the right.
func (s *watchSource) failed(ctx context.Context, err error) error {
	s.store.SetState(WatchFailed)
	if kerrors.IsForbidden(err) {
		select {
		case <-ctx.Done():
		case <-time.After(forbiddenPause):
		}
	}
	return err
}
