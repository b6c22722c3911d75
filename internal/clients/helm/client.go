// Package helm does Helm's actions on a target cluster. It never decides which
// one is due, and takes plain inputs, not API objects.
//
// Helm itself only renders, in package render. Each action here is a short sequence:
// store the record, run hooks, apply, prune, wait, and store the outcome. The
// differential tests in test/oracle hold the result against both Helm CLIs.
package helm

import (
	"context"
	"sync"
	"time"

	"github.com/pkg/errors"
	"helm.sh/helm/v3/pkg/chartutil"

	"github.com/providerhelm/provider-helm/internal/clients/helm/revision"
	"github.com/providerhelm/provider-helm/internal/clients/helm/storage"
	"github.com/providerhelm/provider-helm/internal/clients/helm/worker"
	"github.com/providerhelm/provider-helm/internal/kube/cluster"
	"github.com/providerhelm/provider-helm/internal/kube/manifest"
)

// MaxNameLength is the longest name that Helm allows for a release.
const MaxNameLength = 53

// ErrStale is returned by an action whose history changed since it was chosen.
// The action has done nothing.
var ErrStale = errors.New("the Helm history changed")

// ValidateName checks that Helm accepts name for a release.
func ValidateName(name string) error { return chartutil.ValidateReleaseName(name) }

// A Factory makes Clients, and holds what they share.
type Factory struct {
	// Process identifies this provider process on the revisions that it works on.
	Process string
	// Heartbeat is how often it renews its heartbeat label on them.
	Heartbeat time.Duration
	// Workers render the charts, and parse what is stored.
	Workers *worker.Pool

	watches storage.Watches
	// crdWriters has a channel for each crdWriter that is at work, which is closed when it ends.
	crdWriters sync.Map
}

// A Client works on one Helm release. It is safe for concurrent use, but only
// one action may run at a time.
type Client struct {
	factory *Factory
	// workers are the factory's, in the turn of the release's tenant.
	workers *worker.Pool
	conn    *cluster.Connection
	release manifest.Release
	store   *storage.Store
	watch   *storage.Subscription

	mu sync.Mutex
	// listed is the object list of the revision with the UID listedOf.
	listed   []manifest.Ref
	listedOf string
	// manifest is that of the revision with the UID manifestOf.
	manifest   manifest.Packed
	manifestOf string
}

// Open returns a Client, which holds conn until it is closed. It calls changed,
// which must not block, when the release's history may have changed. Tenants take
// turns for workers.
func (f *Factory) Open(conn *cluster.Connection, tenant, namespace, name string, changed func()) *Client {
	conn.Hold()
	workers := f.Workers.For(tenant)
	store := storage.New(conn, workers, namespace, name)
	return &Client{factory: f, workers: workers, conn: conn, release: manifest.Release{Namespace: namespace, Name: name}, store: store, watch: f.watches.Subscribe(store, changed)}
}

// Close ends the Client's watch and lets go of its connection.
func (c *Client) Close() {
	c.watch.Close()
	c.conn.Release()
}

// Serves reports whether c works on the given release through conn.
func (c *Client) Serves(conn *cluster.Connection, namespace, name string) bool {
	return c.conn == conn && c.release == manifest.Release{Namespace: namespace, Name: name}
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
func (c *Client) ReadHistory(ctx context.Context) (revision.History, error) { return c.watch.List(ctx) }

// Record returns all that is stored of a revision.
func (c *Client) Record(ctx context.Context, r revision.Revision) (*storage.Record, error) {
	return c.store.Load(ctx, r)
}

// Summary returns what a revision's record says.
func (c *Client) Summary(ctx context.Context, r revision.Revision) (*storage.Summary, error) {
	return c.store.Summary(ctx, r)
}
