package release

import (
	"time"

	"github.com/crossplane/crossplane-runtime/v2/pkg/event"
	"github.com/crossplane/crossplane-runtime/v2/pkg/meta"
	xpv2 "github.com/crossplane/crossplane/apis/v2/core/v2"

	"github.com/providerhelm/provider-helm/apis/common"
	"github.com/providerhelm/provider-helm/internal/reconcile/pass"
	"github.com/providerhelm/provider-helm/internal/reconcile/status"
)

// maxWarnings bounds how many are remembered as sent.
const maxWarnings = 256

// A run is what Observe leaves for the rest of one run of the managed reconciler.
type run struct {
	step   pass.Step
	status *common.ReleaseStatus
	// writeAt is when a pass is due for a status that was postponed, or zero.
	writeAt time.Time
	// ownsError is true if status already accounts for an error that the runtime reports.
	ownsError bool
	// finished is true if the run ended as Observe meant it to.
	finished bool
}

// report sends a step's events, and keeps its status to be written.
func (w *releaseWorker) report(s pass.Step) {
	previous := w.stored.status
	if w.run != nil {
		previous = w.run.status
	}
	r := status.Of(previous, s.Inputs.Desired, s.Seen.Observed, s.Decision, w.Saved())
	w.run = &run{step: s, status: r.Status, ownsError: r.Status.GetCondition(xpv2.TypeSynced).Reason == xpv2.ReasonReconcileError}
	if postponed, until := status.Postponed(w.stored.status, r.Status, s.Seen.Observed, s.Decision, w.startedAt); postponed {
		w.run.status, w.run.writeAt = w.stored.status.DeepCopy(), until
	}
	// On the object, the annotation is written along with the finalizer if that is due.
	if s.Release != nil {
		meta.AddAnnotations(s.Inputs, map[string]string{common.AnnotationTarget: status.TargetAnnotation(w.Saved())})
	}
	w.Pass.Actions.Metrics.Track(&w.gauge, standingOf(s, w.stored.status, r.Status))

	for _, message := range s.Inputs.Redactor.CleanAll(s.Inputs.Warnings) {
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
		w.events.Event(s.Inputs.Managed, e)
	}
}
