// Package action carries out decisions in the background, one file per verb, and reports how each
// ended. It never decides what is due, and knows nothing of status.
package action

import (
	"context"
	"sync/atomic"
	"time"

	"github.com/crossplane/crossplane-runtime/v2/pkg/event"
	"github.com/crossplane/crossplane-runtime/v2/pkg/logging"
	"github.com/crossplane/crossplane-runtime/v2/pkg/resource"
	"github.com/pkg/errors"

	"github.com/providerhelm/provider-helm/apis/common"
	"github.com/providerhelm/provider-helm/internal/chart/source"
	"github.com/providerhelm/provider-helm/internal/clients/helm"
	"github.com/providerhelm/provider-helm/internal/clients/helm/worker"
	"github.com/providerhelm/provider-helm/internal/metrics"
	"github.com/providerhelm/provider-helm/internal/reconcile/decide"
	"github.com/providerhelm/provider-helm/internal/reconcile/inputs"
	"github.com/providerhelm/provider-helm/internal/reconcile/observe"
	"github.com/providerhelm/provider-helm/internal/schedule/fair"
	"github.com/providerhelm/provider-helm/internal/schedule/operation"
)

// progressDelay is how long progress may take to show in status. Each status write uses up part
// of a composite's budget of events, and a short operation needs none.
const progressDelay = 2 * time.Second

// A Runner starts the operations of all Releases.
type Runner struct {
	Operations *operation.Runner
	Charts     *source.Fetcher
	Metrics    *metrics.Metrics
	Log        logging.Logger
}

// A Result is how a Task ended.
type Result struct {
	decide.Result
	// Archive is the chart that Result.Chart describes.
	Archive *source.Archive
}

// A Task is a decision that is being carried out.
type Task struct {
	op *operation.Operation
	// result and redactor are written by the operation, and read once that has ended.
	result   Result
	redactor inputs.Redactor

	inHelm atomic.Bool
	hooks  atomic.Pointer[[]common.HookResult]
	// ended is set when the operation's work has returned. awaited is true while a pass waits for
	// that, and reporting while a pass to show progress is scheduled.
	ended, awaited, reporting atomic.Bool
}

// A QueuedRequest is a Request in the form in which it waits for a slot. Thousands may wait, so it
// points to what the Release's state holds anyway. None of it may change afterwards.
type QueuedRequest struct {
	*decide.Operation
	Object  resource.Managed
	Content *inputs.Content

	Seen     observe.Snapshot
	Archive  *source.Archive
	Announce func(event.Event)
	// Ticket gives the operation its place in the queue for slots.
	Ticket fair.Ticket
}

func (o *QueuedRequest) request() Request {
	in := inputs.Inputs{Release: inputs.ReleaseOf(o.Object), Content: o.Content, Desired: o.For}
	return Request{Inputs: in, Seen: o.Seen, Decision: o.Decision, Archive: o.Archive, Announce: o.Announce}
}

// Start carries out a request in the background. It calls wake when the Task has ended, and soon
// after it has made progress. If the Task ends within await, Start returns only then, and does
// not call wake. It returns nil if the Release has an operation already, or after shutdown.
func (r *Runner) Start(o *QueuedRequest, await time.Duration, wake func()) *Task {
	t, began := &Task{redactor: o.Seen.Redactor}, time.Now()
	owner, name, action := o.For.Owner, inputs.ReleaseOf(o.Object).String(), o.Action
	r.Log.Debug("Starting operation", "release", name, "action", action, "reason", o.Message)

	release := o.Seen.HoldConnections()
	t.awaited.Store(await > 0)
	changed, work := func() { t.changed(wake) }, func(ctx context.Context, op *operation.Operation) error {
		defer release()
		defer t.ended.Store(true)
		label := "error" // Unless the work returns.
		defer func() { r.Metrics.Operation(string(action), label, time.Since(began)) }()

		j := &job{Request: o.request(), task: t, op: op, charts: r.Charts, client: o.Seen.Client(o.Release.Place)}
		defer func() { t.redactor = j.redactor() }()
		err := j.run(ctx)
		switch {
		case err == nil:
			label = "success"
		case ctx.Err() != nil || errors.Is(err, helm.ErrStale):
			label = "cancelled"
		default:
			r.Log.Info("Operation failed", "release", name, "action", action, "error", j.clean(err))
		}
		return err
	}
	// A download needs no slot.
	if action == decide.Resolve {
		t.op = r.Operations.Run(owner, changed, work)
	} else {
		t.op = r.Operations.Queue(owner, o.Ticket, changed, work)
	}
	if t.op == nil {
		release()
		return nil
	}
	if await > 0 {
		select {
		case <-t.op.Done():
		case <-time.After(await):
		}
		t.awaited.Store(false)
	}
	return t
}

// Busy reports whether an operation runs for the Release with this owner label.
func (r *Runner) Busy(owner string) bool { return r.Operations.Running(owner) != nil }

func (t *Task) changed(wake func()) {
	switch {
	case t.awaited.Load():
	case t.ended.Load():
		wake()
	case t.reporting.CompareAndSwap(false, true):
		time.AfterFunc(progressDelay, func() {
			if t.reporting.Store(false); !t.ended.Load() {
				wake()
			}
		})
	}
}

// Cancel asks the Task to stop. The cause goes into the description of its revision.
func (t *Task) Cancel(cause error) { t.op.Cancel(cause) }

// Progress returns how far the Task has come.
func (t *Task) Progress() decide.Progress {
	return decide.Progress{Message: t.op.Progress(), InHelm: t.inHelm.Load(), Hooks: t.hooks.Load()}
}

// Result returns how the Task ended, or nil while it runs.
func (t *Task) Result() *Result {
	select {
	case <-t.op.Done():
	default:
		return nil
	}
	r, err := t.result, t.op.Err()
	r.Hooks = t.hooks.Load()
	switch {
	case t.op.Cancelled():
		r.Outcome = decide.Cancelled
	case err == nil:
	case errors.As(err, &hookError{}):
		// The action's own outcome is set already.
	case errors.Is(err, helm.ErrStale):
		r.Outcome = decide.Stale
	case errors.As(err, &helm.FailedError{}):
		r.Outcome = decide.RevisionFailed
	default:
		r.Outcome, r.Error, r.PastLimit = decide.Errored, t.redactor.Clean(err.Error()), errors.As(err, &worker.LimitError{})
	}
	return &r
}
