package pass

import (
	"cmp"
	"context"
	"reflect"
	"time"

	"github.com/crossplane/crossplane-runtime/v2/pkg/event"
	"github.com/crossplane/crossplane-runtime/v2/pkg/resource"

	"github.com/providerhelm/provider-helm/apis/common"
	"github.com/providerhelm/provider-helm/internal/chart/source"
	"github.com/providerhelm/provider-helm/internal/reconcile/action"
	"github.com/providerhelm/provider-helm/internal/reconcile/decide"
	"github.com/providerhelm/provider-helm/internal/reconcile/inputs"
	"github.com/providerhelm/provider-helm/internal/reconcile/observe"
	"github.com/providerhelm/provider-helm/internal/reconcile/status"
	"github.com/providerhelm/provider-helm/internal/schedule/fair"
)

// A Step is a decision with what it was made from.
type Step struct {
	decide.Decision
	Inputs inputs.Inputs
	Seen   observe.Snapshot
	// Archive is the downloaded chart, or nil.
	Archive *source.Archive
}

// ReadInputs begins a pass. It reads what the Release refers to only if any of it may have changed,
// and takes the saved state from the stored status.
func (w *Worker) ReadInputs(ctx context.Context, r inputs.Release, stored *common.ReleaseStatus) inputs.Inputs {
	first := w.content == nil
	if r.GetGeneration() != w.contentGeneration {
		w.shared.references.untrack(w.reads)
	}
	target := w.observer.Fields(ctx, r)
	touched := w.reads.touched.Swap(false)
	reusable := !first && w.shared.CacheSecrets && w.content.Err == nil && w.content.AccessErr == nil
	if touched || !reusable || !reflect.DeepEqual(target, w.target) {
		w.content = inputs.ReadWithTarget(ctx, w.inputsFrom, target, r, w.shared.Inputs, w.content)
		w.contentGeneration, w.target = r.GetGeneration(), target
	}
	in := inputs.New(r, w.content, w.shared.Inputs)
	if first {
		w.state = status.Initial(stored, in.Desired)
	}
	w.state.Saved = status.Load(stored, r.GetAnnotations(), in.Desired)
	return in
}

// Step reads the world and decides. It changes nothing on the target.
func (w *Worker) Step(ctx context.Context, in inputs.Inputs) (Step, error) {
	w.advance(in.Desired)
	seen, err := w.observe(ctx, in)
	if err != nil {
		return Step{}, err
	}
	x, state := decide.Decide(in.Desired, seen.Observed, w.state)
	if x.Action == decide.ReadGates {
		if seen, err = w.observer.Gates(ctx, in, seen, x.Need); err != nil {
			return Step{}, err
		}
		x, state = decide.Decide(in.Desired, seen.Observed, w.state)
	} else {
		w.observer.CloseGates()
	}
	if x.ReadsObjects() {
		if seen, err = w.observer.Live(ctx, in, seen, x, w.state.Unhealthy); err != nil {
			return Step{}, err
		}
		x, state = decide.Decide(in.Desired, seen.Observed, w.state)
	}
	w.state = state
	if state.Chart == nil {
		w.archive = nil
	}
	return Step{Decision: x, Inputs: in, Seen: seen, Archive: w.archive}, nil
}

// advance takes in the spec, and the result of an operation that has ended.
func (w *Worker) advance(d decide.Desired) {
	var result *decide.Result
	if w.task != nil {
		if r := w.task.Result(); r != nil {
			result = &r.Result
			w.archive = cmp.Or(r.Archive, w.archive)
			w.task = nil
		}
	}
	w.state = w.state.Advance(d, result, time.Now())
}

func (w *Worker) observe(ctx context.Context, in inputs.Inputs) (observe.Snapshot, error) {
	switch {
	case w.task != nil:
		return w.observer.Follow(ctx, in, w.state.Saved, w.state.Operation.Release, w.task.Progress())
	case w.shared.Actions.Busy(in.Desired.Owner):
		return w.observer.Follow(ctx, in, w.state.Saved, nil, decide.Progress{})
	default:
		return w.observer.Read(ctx, in, w.state.Saved)
	}
}

// Start carries out a step in the background, and waits at most await for it to end. The ticket gives
// its place in the queue. announce is told of what it does, with a copy of the Release.
func (w *Worker) Start(s Step, ticket fair.Ticket, await time.Duration, announce func(resource.Managed, event.Event)) {
	// The caller goes on to change the object. Actions read nothing of its status.
	mg := s.Inputs.DeepCopyObject().(resource.Managed)
	*inputs.ReleaseOf(mg).Status = common.ReleaseStatus{}
	if s.Action != decide.Resolve {
		w.observer.InvalidateCheck()
	}
	started := w.state.Started(s.Inputs.Desired, s.Decision)
	request := &action.QueuedRequest{
		Operation: started.Operation, Object: mg, Content: s.Inputs.Content, Seen: s.Seen, Archive: s.Archive, Ticket: ticket,
		Announce: func(e event.Event) { announce(mg, e) },
	}
	w.task = w.shared.Actions.Start(request, await, w.resume)
	if w.task != nil {
		w.state = started
	}
}

// StepAfterDownload is Step, but makes a download that is due at once, and returns the step that follows it.
func (w *Worker) StepAfterDownload(ctx context.Context, in inputs.Inputs) (Step, error) {
	s, err := w.Step(ctx, in)
	if err != nil || s.Action != decide.Resolve {
		return s, err
	}
	r, err := action.Resolve(ctx, w.shared.Actions.Charts, in, s.Download)
	if err != nil {
		return s, err
	}
	w.state = w.state.Started(in.Desired, s.Decision).Advance(in.Desired, &r.Result, time.Now())
	w.archive = r.Archive
	return w.Step(ctx, in)
}
