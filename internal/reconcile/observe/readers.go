package observe

import (
	"context"
	"sync"
	"time"

	"github.com/pkg/errors"
	"k8s.io/apimachinery/pkg/util/wait"

	"github.com/providerhelm/provider-helm/internal/kube/cluster"
	"github.com/providerhelm/provider-helm/internal/schedule/fair"
)

// ErrTooManyReaders says that nothing was read, because too many other passes are
// waiting for the same cluster.
var ErrTooManyReaders = errors.New("too many passes wait for this cluster")

const (
	// stalledReaders is how many passes may wait for a cluster that has stopped answering.
	stalledReaders = 2
	// stallCheckInterval is how often a pass that waits checks whether it has become one too many.
	stallCheckInterval = 2 * time.Second
)

// readers limits the passes that wait for each cluster, so that one that never
// answers cannot take all of the controller's workers.
type readers struct {
	mu     sync.Mutex
	queues map[*cluster.Connection]*readerQueue
}

type readerQueue struct {
	active map[*Observer]bool
	// parked are woken in their tenants' turns, as tenants can share a connection.
	parked fair.Queue[*Observer]
}

// readFrom runs read, which makes requests to conn. It returns ErrTooManyReaders if too many passes
// wait for conn already, or if the cluster falls silent under too many and read is cancelled for that.
// The Observer is then woken when another has finished.
func (o *Observer) readFrom(ctx context.Context, conn *cluster.Connection, tenant string, read func(context.Context)) error {
	if o.clusters.MaxReaders == 0 {
		read(ctx)
		return nil
	}
	r, turn := &o.clusters.readers, fair.Ticket{Tenant: tenant}
	if !r.enter(conn, o.clusters.MaxReaders, o, turn) {
		return ErrTooManyReaders
	}
	ctx, cancel := context.WithCancelCause(ctx)
	var checker sync.WaitGroup
	checker.Go(func() {
		surplus := func(context.Context) (bool, error) { return r.parkSurplus(conn, o, turn), nil }
		if wait.PollUntilContextCancel(ctx, stallCheckInterval, false, surplus) == nil {
			cancel(ErrTooManyReaders)
		}
	})
	defer r.leave(conn, o)
	defer checker.Wait()
	defer cancel(nil)
	read(ctx)
	if errors.Is(context.Cause(ctx), ErrTooManyReaders) {
		return ErrTooManyReaders
	}
	return nil
}

// enter counts o as waiting for conn, or else parks it.
func (r *readers) enter(conn *cluster.Connection, limit int, o *Observer, turn fair.Ticket) bool {
	r.mu.Lock()
	defer r.mu.Unlock()
	q := r.queues[conn]
	if q == nil {
		q = &readerQueue{active: map[*Observer]bool{}}
		if r.queues == nil {
			r.queues = map[*cluster.Connection]*readerQueue{}
		}
		r.queues[conn] = q
	}
	if conn.Stalled() {
		limit = min(limit, stalledReaders)
	}
	if len(q.active) >= limit {
		q.parked.Push(o, turn)
		return false
	}
	q.parked.Remove(o)
	q.active[o] = true
	return true
}

// parkSurplus parks o, which is active, if more wait for a silent cluster than may.
func (r *readers) parkSurplus(conn *cluster.Connection, o *Observer, turn fair.Ticket) bool {
	r.mu.Lock()
	defer r.mu.Unlock()
	q := r.queues[conn]
	if len(q.active) <= stalledReaders || !conn.Stalled() {
		return false
	}
	delete(q.active, o)
	q.parked.Push(o, turn)
	return true
}

// leave ends o's turn, if it still has one. Each that leaves wakes a parked one, and the last wakes all.
func (r *readers) leave(conn *cluster.Connection, o *Observer) {
	r.mu.Lock()
	defer r.mu.Unlock()
	q := r.queues[conn]
	if q == nil || !q.active[o] {
		return
	}
	delete(q.active, o)
	for q.parked.Len() > 0 {
		q.parked.Pop().wake()
		if len(q.active) > 0 {
			return
		}
	}
	if len(q.active) == 0 {
		delete(r.queues, conn)
	}
}
