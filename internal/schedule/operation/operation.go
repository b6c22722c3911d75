// Package operation runs work in the background: one cancellable operation per
// release. Slots bound how many of them render and apply at once.
package operation

import (
	"context"
	"runtime/debug"
	"sync"
	"time"

	"github.com/crossplane/crossplane-runtime/v2/pkg/logging"
	"github.com/pkg/errors"

	"github.com/providerhelm/provider-helm/internal/schedule/fair"
)

// ErrShutdown is the cause with which operations end when the provider stops.
var ErrShutdown = errors.New("the provider is shutting down")

// A Runner runs operations.
type Runner struct {
	log       logging.Logger
	slots     *fair.Slots
	timeSlice time.Duration

	ctx  context.Context
	stop context.CancelCauseFunc

	mu      sync.Mutex
	running map[string]*Operation
	wg      sync.WaitGroup
}

// NewRunner returns a Runner with the given number of slots. An operation holds a
// slot for one timeSlice at most, so that a few slow ones cannot keep all others
// out. It then queues again at its next AcquireSlot.
func NewRunner(count int, timeSlice time.Duration, log logging.Logger) *Runner {
	ctx, stop := context.WithCancelCause(context.Background())
	return &Runner{log: log, slots: fair.NewSlots(count), timeSlice: timeSlice, ctx: ctx, stop: stop, running: map[string]*Operation{}}
}

// Start blocks until ctx ends, then cancels all operations and waits for them.
func (r *Runner) Start(ctx context.Context) error {
	<-ctx.Done()
	r.mu.Lock()
	r.stop(ErrShutdown)
	r.mu.Unlock()
	r.wg.Wait()
	return nil
}

// Queued returns the number of operations that wait for a slot.
func (r *Runner) Queued() int64 { return int64(r.slots.Waiting()) }

// Running returns the operation that runs under key, or nil.
func (r *Runner) Running(key string) *Operation {
	r.mu.Lock()
	defer r.mu.Unlock()
	return r.running[key]
}

// Run starts work under key, and calls changed on progress and once it has
// ended. It returns nil if one runs under key already, or after shutdown.
func (r *Runner) Run(key string, changed func(), work func(context.Context, *Operation) error) *Operation {
	op := r.register(key, fair.Ticket{}, changed)
	if op != nil {
		go op.run(work)
	}
	return op
}

// Queue is Run for work that begins with AcquireSlot. It takes its slots in the ticket's turn, and
// has no goroutine until it gets the first or is cancelled, so that thousands can wait.
func (r *Runner) Queue(key string, t fair.Ticket, changed func(), work func(context.Context, *Operation) error) *Operation {
	op := r.register(key, t, changed)
	if op != nil {
		op.request(func() { go op.run(work) })
	}
	return op
}

func (r *Runner) register(key string, t fair.Ticket, changed func()) *Operation {
	r.mu.Lock()
	defer r.mu.Unlock()
	if r.running[key] != nil || r.ctx.Err() != nil {
		return nil
	}
	ctx, cancel := context.WithCancelCause(r.ctx)
	op := &Operation{runner: r, key: key, ticket: t, ctx: ctx, cancel: cancel, changed: changed, done: make(chan struct{}), acquiring: make(chan struct{}, 1)}
	r.running[key] = op
	r.wg.Add(1)
	return op
}

func (o *Operation) run(work func(context.Context, *Operation) error) {
	r := o.runner
	defer r.wg.Done()
	o.err = o.recoverPanic(work)
	o.cancelled = o.err != nil && o.ctx.Err() != nil
	o.ReleaseSlot()
	o.cancel(nil)

	r.mu.Lock()
	delete(r.running, o.key)
	close(o.done)
	r.mu.Unlock()
	o.changed()
}

// Do is Run for a caller that waits. The operation is cancelled when ctx ends.
func (r *Runner) Do(ctx context.Context, key string, work func(context.Context, *Operation) error) error {
	op := r.Run(key, func() {}, work)
	if op == nil {
		return errors.New("another operation is running")
	}
	defer context.AfterFunc(ctx, func() { op.Cancel(context.Cause(ctx)) })()
	<-op.Done()
	return op.Err()
}

// An Operation is one piece of background work.
type Operation struct {
	runner  *Runner
	key     string
	ticket  fair.Ticket
	ctx     context.Context
	cancel  context.CancelCauseFunc
	changed func()

	done      chan struct{}
	err       error
	cancelled bool

	// acquiring lets one caller of AcquireSlot queue at a time.
	acquiring chan struct{}

	mu       sync.Mutex
	progress string
	// held is set while the operation has a slot, and stalled by ReleaseWhile.
	held    *time.Timer
	stalled func() bool
}

func (o *Operation) recoverPanic(work func(context.Context, *Operation) error) (err error) {
	defer func() {
		if p := recover(); p != nil {
			// The panic's value may hold a Secret's, so it goes to the caller to redact.
			o.runner.log.Info("Operation panicked", "stack", string(debug.Stack()))
			err = errors.Errorf("internal error: %v", p)
		}
	}()
	return work(o.ctx, o)
}

// Cancel asks the operation to stop. It has stopped once Done is closed.
func (o *Operation) Cancel(cause error) { o.cancel(cause) }

// Done is closed when the work has returned.
func (o *Operation) Done() <-chan struct{} { return o.done }

// Err returns the work's error. It is valid once Done is closed.
func (o *Operation) Err() error { return o.err }

// Cancelled reports whether the work was cut short. It is valid once Done is closed.
func (o *Operation) Cancelled() bool { return o.cancelled }

// Shutdown returns a context that outlives Cancel and ends only with the
// provider, for work that should be left to finish.
func (o *Operation) Shutdown() context.Context { return o.runner.ctx }

// Report says what the operation is waiting for.
func (o *Operation) Report(progress string) {
	o.mu.Lock()
	o.progress = progress
	o.mu.Unlock()
	o.changed()
}

// Progress returns what was last reported.
func (o *Operation) Progress() string {
	o.mu.Lock()
	defer o.mu.Unlock()
	return o.progress
}
