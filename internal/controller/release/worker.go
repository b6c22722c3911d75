package release

import (
	"time"

	"github.com/crossplane/crossplane-runtime/v2/pkg/event"
	"github.com/crossplane/crossplane-runtime/v2/pkg/resource"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/providerhelm/provider-helm/apis/common"
	"github.com/providerhelm/provider-helm/internal/metrics"
	"github.com/providerhelm/provider-helm/internal/reconcile/pass"
	"github.com/providerhelm/provider-helm/internal/schedule/fair"
)

// A releaseWorker is a Release's pass.Worker, with what the controller keeps beside it.
type releaseWorker struct {
	*pass.Worker
	*Provider
	events event.Recorder
	// ticket is the Release's place in the queues.
	ticket fair.Ticket

	// stored is the Release as last read or written, and run what the present run has decided.
	stored storedRelease
	run    *run
	// startedAt is when the last operation was started.
	startedAt time.Time

	// usedTarget is what the ProviderConfigUsage was made to name at usedAt.
	usedTarget common.Target
	usedAt     time.Time
	warned     map[string]bool
	gauge      metrics.Release
}

// start carries out a step in the background, and waits at most await for it to end.
func (w *releaseWorker) start(s pass.Step, await time.Duration) {
	name := s.Inputs.String()
	w.startedAt = s.Seen.Now
	w.Start(s, w.ticket, await, func(mg resource.Managed, e event.Event) {
		w.events.Event(mg, e)
		w.Logger.Info(e.Message, "release", name, "reason", e.Reason)
	})
}

// endPass lets go of all that the next pass reads from the Release again.
func (w *releaseWorker) endPass() {
	w.EndPass()
	w.run = nil
	w.stored = storedRelease{meta: metav1.ObjectMeta{UID: w.stored.meta.UID, ResourceVersion: w.stored.meta.ResourceVersion}}
}
