package release

import (
	"context"
	"sync"
	"time"

	"golang.org/x/time/rate"
	"k8s.io/client-go/util/workqueue"
	"sigs.k8s.io/controller-runtime/pkg/reconcile"

	"github.com/providerhelm/provider-helm/internal/schedule/fair"
)

// Only a few passes run at once. More would finish no sooner, and the requests of an urgent one would
// wait behind theirs at the API servers. A pass that is slow, as on a distant cluster, stops counting.
const (
	busyPasses = 8
	slowPass   = time.Second
)

// A passQueue is a controller's work queue, in the order of a fair.Queue. controller-runtime's priority
// queue does not serve, because it fixes an item's rank when the item is added.
//
// A Release is queued under its own ticket if something has prompted a pass. All other passes, such as
// polls and the first ones after a start, take their turns as one tenant.
type passQueue struct {
	workqueue.TypedRateLimitingInterface[reconcile.Request]
	// limiter is waited for before an item is chosen, so that waiting does not change the order.
	limiter *rate.Limiter
	busy    chan struct{}
	ctx     context.Context
	stop    context.CancelFunc

	mu       sync.Mutex
	releases map[reconcile.Request]queuedRelease
	// leave holds, for each running pass, what stops it from counting as busy.
	leave map[reconcile.Request]func()
}

type queuedRelease struct {
	ticket   fair.Ticket
	prompted bool
}

func newPassQueue(name string, retries workqueue.TypedRateLimiter[reconcile.Request], limiter *rate.Limiter) *passQueue {
	q := &passQueue{
		limiter: limiter, busy: make(chan struct{}, busyPasses),
		releases: map[reconcile.Request]queuedRelease{}, leave: map[reconcile.Request]func(){},
	}
	q.ctx, q.stop = context.WithCancel(context.Background())
	ordered := workqueue.NewTypedWithConfig(workqueue.TypedQueueConfig[reconcile.Request]{Name: name, Queue: &passOrder{of: q}})
	delaying := workqueue.NewTypedDelayingQueueWithConfig(workqueue.TypedDelayingQueueConfig[reconcile.Request]{Name: name, Queue: ordered})
	q.TypedRateLimitingInterface = workqueue.NewTypedRateLimitingQueueWithConfig(retries, workqueue.TypedRateLimitingQueueConfig[reconcile.Request]{DelayingQueue: delaying})
	return q
}

// seen queues a Release that has been listed or has changed, under a new ticket.
func (q *passQueue) seen(r reconcile.Request, tenant, batch string, prompted bool) {
	q.mu.Lock()
	q.releases[r] = queuedRelease{ticket: fair.Ticket{Tenant: tenant, Batch: batch, Arrived: time.Now()}, prompted: prompted}
	q.mu.Unlock()
	q.Add(r)
}

// gone queues the last pass of a Release.
func (q *passQueue) gone(r reconcile.Request) {
	q.mu.Lock()
	delete(q.releases, r)
	q.mu.Unlock()
	q.Add(r)
}

// prompt queues a pass because something that the Release reads has changed.
func (q *passQueue) prompt(r reconcile.Request) {
	q.wake(r, func(t *fair.Ticket) { t.Arrived = time.Now() })
}

// resume queues a pass that goes on with the work of an earlier one, and keeps that one's place.
func (q *passQueue) resume(r reconcile.Request) { q.wake(r, func(*fair.Ticket) {}) }

func (q *passQueue) wake(r reconcile.Request, edit func(*fair.Ticket)) {
	q.mu.Lock()
	if known, ok := q.releases[r]; ok {
		edit(&known.ticket)
		q.releases[r] = queuedRelease{ticket: known.ticket, prompted: true}
	}
	q.mu.Unlock()
	q.Add(r)
}

// ticket returns the Release's own ticket.
func (q *passQueue) ticket(r reconcile.Request) fair.Ticket {
	q.mu.Lock()
	defer q.mu.Unlock()
	return q.releases[r].ticket
}

// Get waits until another pass may begin, and only then chooses it.
func (q *passQueue) Get() (r reconcile.Request, shutdown bool) {
	select {
	case q.busy <- struct{}{}:
	case <-q.ctx.Done():
		return r, true
	}
	if q.limiter.Wait(q.ctx) != nil {
		return r, true
	}
	if r, shutdown = q.TypedRateLimitingInterface.Get(); shutdown {
		return r, true
	}
	leave := sync.OnceFunc(func() { <-q.busy })
	slow := time.AfterFunc(slowPass, leave)
	q.mu.Lock()
	defer q.mu.Unlock()
	q.leave[r] = func() {
		slow.Stop()
		leave()
	}
	return r, false
}

// Done ends a pass.
func (q *passQueue) Done(r reconcile.Request) {
	q.mu.Lock()
	q.leave[r]()
	delete(q.leave, r)
	q.mu.Unlock()
	q.TypedRateLimitingInterface.Done(r)
}

// ShutDown ends every Get.
func (q *passQueue) ShutDown() {
	q.stop()
	q.TypedRateLimitingInterface.ShutDown()
}

// A passOrder is the storage of a passQueue. The work queue's lock guards it.
type passOrder struct {
	fair.Queue[reconcile.Request]
	of *passQueue
}

func (o *passOrder) Push(r reconcile.Request) {
	o.of.mu.Lock()
	known := o.of.releases[r]
	o.of.mu.Unlock()
	if !known.prompted {
		known.ticket = fair.Ticket{Batch: known.ticket.Tenant, Arrived: time.Now()}
	}
	o.Queue.Push(r, known.ticket)
}

// Touch is called when a Release that waits is added again.
func (o *passOrder) Touch(r reconcile.Request) { o.Push(r) }

func (o *passOrder) Pop() reconcile.Request {
	r := o.Queue.Pop()
	o.of.mu.Lock()
	defer o.of.mu.Unlock()
	if known, ok := o.of.releases[r]; ok {
		o.of.releases[r] = queuedRelease{ticket: known.ticket}
	}
	return r
}
