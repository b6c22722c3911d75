package release

import (
	"sync"

	"github.com/pkg/errors"

	"github.com/providerhelm/provider-helm/internal/clients/cluster"
)

var errCrowded = errors.New("too many passes wait for this cluster")

// readers limits the passes that wait for each cluster, so that one that never
// answers cannot take all workers.
type readers struct {
	mu     sync.Mutex
	queues map[*cluster.Connection]*readerQueue
}

type readerQueue struct {
	active int
	parked map[*memory]bool
}

// park reports whether limit passes wait for conn already, and if so has m woken
// when its turn comes.
func (r *readers) park(conn *cluster.Connection, limit int, m *memory) bool {
	r.mu.Lock()
	defer r.mu.Unlock()
	q := r.queues[conn]
	if q == nil || q.active < limit {
		return false
	}
	q.parked[m] = true
	return true
}

// enter counts a pass as waiting for conn. Each that leaves wakes a parked one,
// and the last wakes all.
func (r *readers) enter(conn *cluster.Connection) (leave func()) {
	r.mu.Lock()
	defer r.mu.Unlock()
	q := r.queues[conn]
	if q == nil {
		q = &readerQueue{parked: map[*memory]bool{}}
		if r.queues == nil {
			r.queues = map[*cluster.Connection]*readerQueue{}
		}
		r.queues[conn] = q
	}
	q.active++
	return func() {
		r.mu.Lock()
		defer r.mu.Unlock()
		q.active--
		for m := range q.parked {
			delete(q.parked, m)
			if m.wake(); q.active > 0 {
				return
			}
		}
		if q.active == 0 {
			delete(r.queues, conn)
		}
	}
}
