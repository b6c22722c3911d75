// Package helm does Helm's actions on a target cluster. It never decides which
// one is due, and takes plain inputs, not API objects.
//
// Helm renders charts and sequences their hooks. Two of its parts are replaced:
// the Kubernetes client (kube.go), so that actions can be cancelled, judge
// readiness by kstatus and clean up after failed revisions; and the storage
// driver (driver.go), so that every revision's outcome is written exactly once.
package helm

import (
	"context"
	"io"
	"log"
	"sync"
	"time"

	"github.com/pkg/errors"
	"helm.sh/helm/v3/pkg/chartutil"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"

	"github.com/providerhelm/provider-helm/internal/clients/cluster"
	"github.com/providerhelm/provider-helm/internal/clients/helm/storage"
	"github.com/providerhelm/provider-helm/internal/revision"
)

// MaxNameLength is the longest name that Helm allows for a release.
const MaxNameLength = 53

// fieldManager is upstream's too, so that its fields stay ours.
const fieldManager = "provider-helm"

// ErrStale is returned by an action whose history changed since it was chosen.
// The action has done nothing.
var ErrStale = errors.New("the Helm history changed")

// ValidateName checks that Helm accepts name for a release.
func ValidateName(name string) error { return chartutil.ValidateReleaseName(name) }

// A Factory makes Clients, and holds what they share.
type Factory struct {
	// Process identifies this provider process on the revisions that it works on.
	Process string
	// Heartbeat is how often it shows there that it is alive.
	Heartbeat time.Duration

	watches storage.Watches
}

// NewFactory returns a Factory. It silences the standard logger, through which
// Helm prints warnings that quote values.
func NewFactory(process string, heartbeat time.Duration) *Factory {
	log.SetOutput(io.Discard)
	return &Factory{Process: process, Heartbeat: heartbeat}
}

// A Client works on one Helm release. It is safe for concurrent use, but only
// one action may run at a time.
type Client struct {
	factory         *Factory
	conn            *cluster.Connection
	namespace, name string
	store           *storage.Store
	watch           *storage.Subscription

	mu sync.Mutex
	// listed is the object list of the revision with the UID listedOf.
	listed   []Object
	listedOf string
	// manifest is that of the revision with the UID manifestOf.
	manifest   []*unstructured.Unstructured
	manifestOf string
}

// Open returns a Client, which holds conn until it is closed. It calls changed,
// which must not block, when the release's history may have changed.
func (f *Factory) Open(conn *cluster.Connection, namespace, name string, changed func()) *Client {
	conn.Hold()
	store := storage.New(conn, namespace, name)
	return &Client{factory: f, conn: conn, namespace: namespace, name: name, store: store, watch: f.watches.Subscribe(store, changed)}
}

// Close ends the Client's watch and lets go of its connection.
func (c *Client) Close() {
	c.watch.Close()
	c.conn.Release()
}

// Serves reports whether c works on the given release through conn.
func (c *Client) Serves(conn *cluster.Connection, namespace, name string) bool {
	return c.conn == conn && c.namespace == namespace && c.name == name
}

// Connection returns the connection to the target.
func (c *Client) Connection() *cluster.Connection { return c.conn }

// Known returns the history as last read or written, and whether a watch
// confirms that it is still so.
func (c *Client) Known() (h revision.History, current bool) {
	h = c.store.Known()
	return h, c.watch.Current(h)
}

// ReadHistory reads the history from the target. It is empty only if the target
// said so.
func (c *Client) ReadHistory(ctx context.Context) (revision.History, error) { return c.store.List(ctx) }

// Summary returns what a revision's record says.
func (c *Client) Summary(ctx context.Context, r revision.Revision) (*storage.Summary, error) {
	return c.store.Summary(ctx, r)
}

// An Object names an object of a release.
type Object struct{ APIVersion, Kind, Namespace, Name string }

// Objects lists a revision's objects.
func (c *Client) Objects(ctx context.Context, r revision.Revision) ([]Object, error) {
	c.mu.Lock()
	listed, ok := c.listed, c.listedOf == r.UID
	c.mu.Unlock()
	if ok {
		return listed, nil
	}
	objs, err := c.load(ctx, r)
	if err != nil {
		return nil, err
	}
	if !placed(objs) {
		return names(plain(objs)), nil
	}
	return c.list(r, plain(objs)), nil
}

func names(objs []*unstructured.Unstructured) []Object {
	listed := make([]Object, len(objs))
	for i, o := range objs {
		listed[i] = Object{APIVersion: o.GetAPIVersion(), Kind: o.GetKind(), Namespace: o.GetNamespace(), Name: o.GetName()}
	}
	return listed
}

// list keeps a revision's objects for Objects.
func (c *Client) list(r revision.Revision, objs []*unstructured.Unstructured) []Object {
	listed := names(objs)
	c.mu.Lock()
	defer c.mu.Unlock()
	c.listed, c.listedOf = listed, r.UID
	return listed
}

// Manifest returns a revision's objects as Helm applied them. They must not be
// changed: once the namespace of each is known, they are kept for the next call.
func (c *Client) Manifest(ctx context.Context, r revision.Revision) ([]*unstructured.Unstructured, error) {
	c.mu.Lock()
	objs, ok := c.manifest, c.manifestOf == r.UID
	c.mu.Unlock()
	if ok {
		return objs, nil
	}
	resolved, err := c.load(ctx, r)
	if err != nil {
		return nil, err
	}
	objs = plain(resolved)
	for _, o := range objs {
		c.claim(o)
	}
	if placed(resolved) {
		c.mu.Lock()
		defer c.mu.Unlock()
		c.manifest, c.manifestOf = objs, r.UID
	}
	return objs, nil
}

func (c *Client) load(ctx context.Context, r revision.Revision) ([]object, error) {
	rel, err := c.store.Load(ctx, r)
	if err != nil {
		return nil, err
	}
	return c.resolve(ctx, rel.Manifest, false)
}
