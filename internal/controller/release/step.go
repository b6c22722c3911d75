package release

import (
	"cmp"
	"context"
	"reflect"
	"time"

	"github.com/crossplane/crossplane-runtime/v2/pkg/event"
	"github.com/crossplane/crossplane-runtime/v2/pkg/meta"
	"github.com/crossplane/crossplane-runtime/v2/pkg/resource"
	xpv2 "github.com/crossplane/crossplane/apis/v2/core/v2"

	"github.com/providerhelm/provider-helm/apis/common"
	"github.com/providerhelm/provider-helm/internal/action"
	"github.com/providerhelm/provider-helm/internal/decide"
	"github.com/providerhelm/provider-helm/internal/inputs"
	"github.com/providerhelm/provider-helm/internal/observe"
	"github.com/providerhelm/provider-helm/internal/status"
)

// maxWarnings bounds how many are remembered as sent.
const maxWarnings = 256

// A step is a decision with what it was made from.
type step struct {
	decide.Decision
	in   inputs.Inputs
	seen observe.Snapshot
}

// A pass is what Observe leaves for the rest of one run of the managed reconciler.
type pass struct {
	step   step
	status *common.ReleaseStatus
	// ownsError is true if status already accounts for an error that the runtime reports.
	ownsError bool
	// finished is true if the run ended as Observe meant it to.
	finished bool
}

// readInputs begins a pass. It reads what the Release refers to only if any of it was touched,
// and takes the saved state from the Release.
func (w *releaseWorker) readInputs(ctx context.Context, cp inputs.ControlPlane, r inputs.Release) inputs.Inputs {
	first := w.content == nil
	if r.GetGeneration() != w.contentGeneration {
		w.references.untrack(w.reads)
	}
	target := w.observer.Fields(ctx, r)
	if touched := w.reads.touched.Swap(false); touched || !reflect.DeepEqual(target, w.target) || first || !w.CacheSecrets || cmp.Or(w.content.Err, w.content.AccessErr) != nil {
		w.content = inputs.ReadWithTarget(ctx, cp, target, r, w.Inputs, w.content)
		w.contentGeneration, w.target = r.GetGeneration(), target
	}
	in := inputs.New(r, w.content, w.Inputs)
	if first {
		w.state = status.Initial(w.stored.status, in.Desired)
	}
	w.state.Saved = status.Load(w.stored.status, r.GetAnnotations(), in.Desired)
	return in
}

// step reads the world and decides.
func (w *releaseWorker) step(ctx context.Context, in inputs.Inputs) (s step, err error) {
	w.advance(in.Desired)
	s.in = in
	if s.seen, err = w.observe(ctx, in); err != nil {
		return s, err
	}
	s.seen.Comparison = compare(in, s.seen, w.state)
	x, state := decide.Decide(in.Desired, s.seen.Observed, w.state)
	if x.CheckGates {
		if s.seen, err = w.observer.Gates(ctx, in, s.seen, w.state.Chart); err != nil {
			return s, err
		}
		x, state = decide.Decide(in.Desired, s.seen.Observed, w.state)
	} else {
		w.observer.CloseGates()
	}
	if x.Serving || x.CheckDrift {
		if s.seen, err = w.observer.Live(ctx, in, s.seen, x, w.state.Unhealthy); err != nil {
			return s, err
		}
		x, state = decide.Decide(in.Desired, s.seen.Observed, w.state)
	}
	if s.Decision, w.state = x, state; state.Chart == nil {
		w.archive = nil
	}
	return s, nil
}

// advance takes in the spec, and the result of an operation that has ended.
func (w *releaseWorker) advance(d decide.Desired) {
	var result *decide.Result
	if w.task != nil {
		if r := w.task.Result(); r != nil {
			w.task, w.archive, result = nil, cmp.Or(r.Archive, w.archive), &r.Result
		}
	}
	w.state = w.state.Advance(d, result, time.Now())
}

func (w *releaseWorker) observe(ctx context.Context, in inputs.Inputs) (observe.Snapshot, error) {
	switch {
	case w.task != nil:
		return w.observer.Follow(ctx, in, w.state.Saved, w.state.Operation.Release, w.task.Progress()), nil
	case w.Actions.Busy(in.Desired.Owner):
		return w.observer.Follow(ctx, in, w.state.Saved, nil, decide.Progress{}), nil
	default:
		return w.observer.Read(ctx, in, w.state.Saved)
	}
}

// report sends a step's events, and keeps its status to be written.
func (w *releaseWorker) report(s step) {
	previous := w.stored.status
	if w.pass != nil {
		previous = w.pass.status
	}
	r := status.Of(previous, s.in.Desired, s.seen.Observed, s.Decision, w.state.Saved)
	w.pass = &pass{step: s, status: r.Status, ownsError: r.Status.GetCondition(xpv2.TypeSynced).Reason == xpv2.ReasonReconcileError}
	// On the object, the annotation is written along with the finalizer if that is due.
	if s.Release != nil {
		meta.AddAnnotations(s.in, map[string]string{common.AnnotationTarget: status.TargetAnnotation(w.state.Saved)})
	}
	w.Actions.Metrics.Track(&w.gauge, standingOf(s.in, r.Status))

	for _, message := range s.in.Redactor.CleanAll(s.in.Warnings) {
		r.Warnings = append(r.Warnings, event.Event{Type: event.TypeWarning, Reason: status.ReasonIgnoredInput, Message: message})
	}
	for _, e := range r.Warnings {
		if !w.warned[e.Message] {
			if w.warned == nil || len(w.warned) >= maxWarnings {
				w.warned = map[string]bool{}
			}
			w.warned[e.Message], r.Events = true, append(r.Events, e)
		}
	}
	for _, e := range r.Events {
		w.events.Event(s.in.Managed, e)
	}
}

// start carries out a step in the background, and waits at most await for it to end.
func (w *releaseWorker) start(s step, await time.Duration) {
	// The runtime goes on to change the object. Actions read nothing of its status.
	mg, name := s.in.DeepCopyObject().(resource.Managed), s.in.String()
	*inputs.ReleaseOf(mg).Status = common.ReleaseStatus{}
	announce := func(e event.Event) {
		w.events.Event(mg, e)
		w.Logger.Info(e.Message, "release", name, "reason", e.Reason)
	}
	w.observer.Distrust()
	started := w.state.Started(s.in.Desired, s.Decision)
	order := &action.Order{Operation: started.Operation, Object: mg, Content: s.in.Content, Seen: s.seen, Archive: w.archive, Announce: announce, Ticket: w.ticket}
	if w.task = w.Actions.Start(order, await, w.resume); w.task != nil {
		w.state = started
	}
}
