package main

import (
	"context"
	"fmt"
	"time"

	"github.com/providerhelm/provider-helm/apis/namespaced/v1beta1"
)

// idleLength outlasts an idle render worker.
const idleLength = 35 * time.Second

func stacks(ctx context.Context, b *bench) error {
	w := stackBatch()
	w.n, w.tune = b.count(30), withChecks
	if err := b.deployChecked(ctx, fmt.Sprintf("Install %d of kube-prometheus-stack, with both checks", w.n), w); err != nil {
		return err
	}
	return b.restartChecked(ctx, w)
}

// deployChecked reports what it takes to deploy w, whose Releases have healthCheck. Their workloads become
// ready once all are deployed, and the row lasts until the provider has made its last request.
func (b *bench) deployChecked(ctx context.Context, work string, w batch) error {
	var ended time.Time
	began := time.Now().Add(settle)
	r, err := b.measure(ctx, work, w.n, func() (err error) {
		if err := b.submit(ctx, w); err != nil {
			return err
		}
		if err := b.await(ctx, w, checkedAt(w.revision)); err != nil {
			return err
		}
		if err := b.target.makeReady(ctx); err != nil {
			return err
		}
		if err := b.await(ctx, w, readyAt(w.revision)); err != nil {
			return err
		}
		ended, err = b.target.audit.awaitSilence(ctx, quietAfter)
		return err
	})
	if err != nil {
		return err
	}
	r.wall = ended.Sub(began)
	if err := b.verify(ctx, w, "deployed"); err != nil {
		return err
	}
	objects := 0
	for _, name := range w.names() {
		var release *v1beta1.Release
		if release, _, err = b.releases.get(ctx, w.tenant, name); err != nil {
			return err
		}
		objects += release.Status.AtProvider.ObjectCount
	}
	r.note = fmt.Sprintf("%d objects in all", objects)
	b.report.add(r)
	return nil
}

// restartChecked reports what a new process takes to check the Releases of w, and then to leave them alone.
func (b *bench) restartChecked(ctx context.Context, w batch) error {
	b.provider.Kill()
	began := time.Now()
	if err := b.drain(&row{}); err != nil {
		return err
	}
	if err := b.startProvider(ctx); err != nil {
		return err
	}
	peak := watchMemory(b.provider.PID())
	defer peak()
	if err := b.provider.awaitMetric(ctx, float64(w.n), "provider_helm_releases", "state", "deployed"); err != nil {
		return err
	}
	ended, err := b.target.audit.awaitSilence(ctx, quietAfter)
	if err != nil {
		return err
	}
	restart := &row{work: fmt.Sprintf("Restart with those %d", w.n), by: b.label, units: w.n, wall: ended.Sub(began)}
	restart.peak = peak()
	if restart.cpu, err = cpuOf(b.provider.PID()); err != nil {
		return err
	}
	if err := b.drain(restart); err != nil {
		return err
	}

	idle, err := b.measure(ctx, fmt.Sprintf("Leave them alone for %s", idleLength), w.n, func() error {
		time.Sleep(idleLength)
		return nil
	})
	if err != nil {
		return err
	}
	idle.note = fmt.Sprintf("then %d MiB", memoryOf(b.provider.PID())/mib)
	if b.label == ours {
		heap, _, err := b.provider.retained(ctx)
		if err != nil {
			return err
		}
		idle.note += fmt.Sprintf(", with %.1f MiB of live heap", heap/mib)
	}
	b.report.add(restart, idle)
	return b.verify(ctx, w, "deployed")
}
