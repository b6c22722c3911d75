package main

import (
	"context"
	"fmt"
	"time"

	"github.com/pkg/errors"
	appsv1 "k8s.io/api/apps/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/types"
	"k8s.io/apimachinery/pkg/util/wait"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/providerhelm/provider-helm/apis/common"
)

const (
	// tries is how many Releases, one after the other, show how soon a change is noticed.
	tries = 20
	// quietAfter is how long after a change the provider may still read an unhealthy release.
	quietAfter = 10 * time.Second
)

func withChecks(_ int, p *common.Parameters) {
	p.HealthCheck, p.DriftDetection = true, &common.DriftDetection{Mode: common.DriftCorrect}
}

// watched measures Releases that have healthCheck and correct drift. A tenth stay unhealthy.
func watched(ctx context.Context, b *bench) error {
	all := smallBatch("watched", b.count(1000))
	all.tune = withChecks
	healthy := all
	healthy.n -= all.n / 10
	if err := b.submit(ctx, all); err != nil {
		return err
	}
	if err := b.await(ctx, all, hasReason(common.ReasonUnhealthy)); err != nil {
		return err
	}
	if err := healthy.each(ctx, writers, func(ctx context.Context, i int) error { return b.setReady(ctx, all.name(i), 1) }); err != nil {
		return err
	}
	if err := b.await(ctx, healthy, readyAt(1)); err != nil {
		return err
	}
	time.Sleep(quietAfter)

	n := min(tries, healthy.n/3)
	for _, m := range []struct {
		work  string
		units int
		do    func() (worst time.Duration, err error)
	}{
		{fmt.Sprintf("Leave %d watched Releases alone for 30 s", all.n), all.n, func() (time.Duration, error) {
			time.Sleep(30 * time.Second)
			return 0, nil
		}},
		{"Edit the Deployment of one of them 300 times in 30 s", 1, func() (time.Duration, error) { return 0, b.keepBusy(ctx, all.name(2*n)) }},
		{fmt.Sprintf("Correct an edit in %d of them, in turn", n), n, func() (time.Duration, error) {
			return slowest(n, func(i int) error { return b.editAndAwaitRepair(ctx, all.name(n+i)) })
		}},
		{fmt.Sprintf("Notice an outage of %d of them, in turn", n), n, func() (time.Duration, error) {
			return slowest(n, func(i int) error {
				if err := b.setReady(ctx, all.name(i), 0); err != nil {
					return err
				}
				first := all
				first.n = i + 1
				return b.await(ctx, first, hasReason(common.ReasonUnhealthy))
			})
		}},
	} {
		var worst time.Duration
		r, err := b.measure(ctx, m.work, m.units, func() (err error) {
			worst, err = m.do()
			return err
		})
		if err != nil {
			return err
		}
		if worst > 0 {
			r.note = fmt.Sprintf("slowest: %.2f s", worst.Seconds())
		}
		b.report.add(r)
	}
	return b.verify(ctx, all, "deployed")
}

func slowest(n int, do func(i int) error) (worst time.Duration, err error) {
	for i := 0; i < n && err == nil; i++ {
		began := time.Now()
		err = do(i)
		worst = max(worst, time.Since(began))
	}
	return worst, err
}

func deploymentOf(release string) *appsv1.Deployment {
	return &appsv1.Deployment{ObjectMeta: metav1.ObjectMeta{Namespace: release, Name: release}}
}

func mergePatch(format string, args ...any) client.Patch {
	return client.RawPatch(types.MergePatchType, fmt.Appendf(nil, format, args...))
}

// setReady writes the status that a Deployment's controller would, with 0 or 1 Pods ready.
func (b *bench) setReady(ctx context.Context, release string, pods int) error {
	return errors.Wrapf(b.target.Status().Patch(ctx, deploymentOf(release), mergePatch(`{"status": {"observedGeneration": 1, "replicas": 1,
		"updatedReplicas": 1, "readyReplicas": %[1]d, "availableReplicas": %[1]d, "conditions": [{"type": "Available", "status": "True"},
		{"type": "Progressing", "status": "True", "reason": "NewReplicaSetAvailable"}]}}`, pods)), "cannot set the status of %s", release)
}

func (b *bench) keepBusy(ctx context.Context, release string) error {
	for i := range 300 {
		if err := b.target.Patch(ctx, deploymentOf(release), mergePatch(`{"metadata": {"labels": {"beat": "%d"}}}`, i)); err != nil {
			return errors.Wrapf(err, "cannot edit %s", release)
		}
		time.Sleep(100 * time.Millisecond)
	}
	return nil
}

func (b *bench) editAndAwaitRepair(ctx context.Context, release string) error {
	d := deploymentOf(release)
	if err := b.target.Patch(ctx, d, mergePatch(`{"spec": {"template": {"metadata": {"annotations": {"stamp": "edited"}}}}}`)); err != nil {
		return errors.Wrapf(err, "cannot edit %s", release)
	}
	return wait.PollUntilContextCancel(ctx, 20*time.Millisecond, false, func(ctx context.Context) (bool, error) {
		err := b.target.Get(ctx, client.ObjectKeyFromObject(d), d)
		return d.Spec.Template.Annotations["stamp"] != "edited", err
	})
}
