package pass

import (
	"time"

	"github.com/providerhelm/provider-helm/internal/chart/source"
	"github.com/providerhelm/provider-helm/internal/reconcile/action"
	"github.com/providerhelm/provider-helm/internal/reconcile/decide"
	"github.com/providerhelm/provider-helm/internal/reconcile/inputs"
	"github.com/providerhelm/provider-helm/internal/reconcile/observe"
)

// A Worker holds one Release's state, and the handles and caches that go with it. Only that
// Release's passes use it, and they run one at a time.
type Worker struct {
	shared *Shared
	// resume asks for a pass that goes on with the work of an earlier one.
	resume func()

	state    decide.State
	reads    *reads
	observer *observe.Observer
	task     *action.Task

	// inputsFrom is where values and patches are read: reads, or an overlay of it.
	inputsFrom inputs.ControlPlane
	// content is what the Release refers to, as read at contentGeneration and with target.
	content           *inputs.Content
	contentGeneration int64
	target            inputs.TargetObjects
	// archive is the chart that state.Chart describes.
	archive *source.Archive
}

// NewWorker returns a Worker, which must be suspended in the end. It calls prompt when something that
// it has read has changed, and resume when work that a pass has begun can go on.
func (s *Shared) NewWorker(r inputs.Release, prompt, resume func()) *Worker {
	w := &Worker{shared: s, resume: resume, reads: &reads{Shared: s, wake: prompt}}
	w.inputsFrom = w.reads
	owner := r.Owner()
	w.observer = s.Clusters.New(w.reads, w.reads.budgets, resume, func() {
		// The end of an operation starts a pass anyway.
		if !s.Actions.Busy(owner) {
			prompt()
		}
	})
	return w
}

// ControlPlane reads on behalf of the Worker's Release.
func (w *Worker) ControlPlane() inputs.ControlPlane { return w.reads }

// Overlay has a new Worker read its Release's inputs from one control plane, and ProviderConfigs and
// other Releases from another. Nothing wakes it then.
func (w *Worker) Overlay(forInputs, forOthers inputs.ControlPlane) {
	w.inputsFrom = forInputs
	w.observer = w.shared.Clusters.New(forOthers, w.reads.budgets, func() {}, func() {})
}

// Saved returns what has to be stored on the Release.
func (w *Worker) Saved() decide.Saved { return w.state.Saved }

// TargetObjects returns what the last pass read for the Release's targetFieldRefs.
func (w *Worker) TargetObjects() inputs.TargetObjects { return w.target }

// Running reports whether the Worker has an operation whose result it has yet to take in.
func (w *Worker) Running() bool { return w.task != nil }

// Cancel stops the operation, if there is one. The cause goes into the description of its revision.
func (w *Worker) Cancel(cause error) {
	if w.task != nil {
		w.task.Cancel(cause)
	}
}

// Suspend stops all that is done and watched for the Release. Its backoffs end when it resumes, and
// the time until then is no part of a soak.
func (w *Worker) Suspend(cause error) {
	w.Cancel(cause)
	w.observer.Close()
	w.shared.references.untrack(w.reads)
	w.state.LastVersion, w.state.HealthySince = "", time.Time{}
}

// EndPass lets go of all that the next pass reads from the Release again.
func (w *Worker) EndPass() { w.state.Saved = decide.Saved{} }
