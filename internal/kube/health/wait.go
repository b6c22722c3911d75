package health

import (
	"context"
	"slices"
	"time"

	"github.com/pkg/errors"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"

	"github.com/providerhelm/provider-helm/internal/kube/cluster"
	"github.com/providerhelm/provider-helm/internal/kube/health/expr"
)

const (
	firstPoll    = 100 * time.Millisecond
	slowestPoll  = 2 * time.Second
	longestPause = 5 * slowestPoll

	// One round of reads may take what is left of the time-out, within these
	// bounds, so that the last round gets an answer and a hung request is repeated.
	minReadTimeout = 5 * time.Second
	maxReadTimeout = 30 * time.Second
)

// Wait returns nil once every object has been seen ready, as Check judges it.
// It fails at once on an object that has failed, and at the time-out names what
// it waited for. Reads that fail are made again. When ctx ends it returns the
// cause. If progress is not nil, it is told what is waited for, and then only of trouble:
// a Pod that cannot run, found after InspectAfter, or a wait that stands still.
//
// A failed object for which mayRecover, if not nil, returns true is waited for
// like one that is not ready yet. A Job or Pod that has ended never is.
//
// A Job that is given with a resourceVersion is judged by the last state that it
// has had since, even if it is gone. That takes the right to watch or to list it.
func Wait(ctx context.Context, conn *cluster.Connection, objs []*unstructured.Unstructured, rules expr.Rules, jobs bool, mayRecover func(live *unstructured.Unstructured) bool, timeout time.Duration, progress func(string)) error {
	judge := func(obj, live *unstructured.Unstructured) state {
		s := readinessBy(rules)(obj, live)
		ended := s.failed && Runs(obj) && completion(obj, live).failed
		if s.failed && !ended && mayRecover != nil && mayRecover(live) {
			return pending(s.detail)
		}
		return s
	}
	watched := func(obj *unstructured.Unstructured) bool { return isJob(obj) && rules.For(obj) == nil }
	o := &observer{conn: conn, judge: judge, rules: rules, watched: watched, causes: newCauses(NewInspector(conn), nil), rollout: &rolloutProgress{rules: rules}}
	return o.poll(ctx, judged(objs, rules, jobs), timeout, progress)
}

// WaitGone waits, as Wait does, until each object is gone or, if it is given
// with a UID, has been replaced.
func WaitGone(ctx context.Context, conn *cluster.Connection, objs []*unstructured.Unstructured, timeout time.Duration, progress func(string)) error {
	o := &observer{conn: conn, judge: absence}
	return o.poll(ctx, objs, timeout, progress)
}

// WaitFinished waits, as Wait does, for a chart's hooks: Jobs must complete and
// Pods succeed. One that is gone has passed only if its success was seen, and
// other kinds are not waited for. If tail is not nil, the error ends with
// the log of the hook that has failed or timed out.
func WaitFinished(ctx context.Context, conn *cluster.Connection, objs []*unstructured.Unstructured, tail *LogTail, timeout time.Duration, progress func(string)) error {
	runnable := slices.DeleteFunc(slices.Clone(objs), func(o *unstructured.Unstructured) bool { return !Runs(o) })
	o := &observer{conn: conn, judge: completion, watched: Runs, causes: newCauses(NewInspector(conn), tail)}
	return o.poll(ctx, runnable, timeout, progress)
}

// Runs reports whether an object runs to an end, as Jobs and Pods do.
func Runs(o *unstructured.Unstructured) bool { return isJob(o) || kindOf(o) == kindPod }

func isJob(o *unstructured.Unstructured) bool { return kindOf(o) == kindJob }

// poll reads the objects that are not done, less and less often, until none is left.
func (o *observer) poll(ctx context.Context, objs []*unstructured.Unstructured, timeout time.Duration, progress func(string)) error {
	ctx, stopWatches := context.WithCancel(ctx)
	defer stopWatches()
	o.ctx, o.wake, o.watches = ctx, make(chan struct{}, 1), map[*unstructured.Unstructured]*completionWatch{}

	began := time.Now()
	deadline, inspectAt := began.Add(timeout), began.Add(InspectAfter)
	reported := ""
	for interval := firstPoll; ; interval = min(interval*3/2, maxInterval(time.Until(deadline), timeout)) {
		reading, cancel := context.WithTimeout(ctx, min(max(time.Until(deadline), minReadTimeout), maxReadTimeout))
		open := o.unfinished(reading, objs)
		cancel()

		timedOut := !time.Now().Before(deadline)
		last := timedOut || verdict(open).Failed
		due := last || !time.Now().Before(inspectAt)
		if o.causes != nil {
			o.causes.update(ctx, open, due, last)
		}
		if due {
			inspectAt = time.Now().Add(NextInspection(time.Since(began)))
		}

		v := verdict(open)
		switch {
		case v.Ready:
			return nil
		case ctx.Err() != nil:
			return context.Cause(ctx)
		case v.Failed:
			return errors.New(v.Message)
		case timedOut:
			return errors.Errorf("timed out after %s waiting for %s", timeout, v.Message)
		}
		message := v.Message
		if o.rollout != nil {
			message = o.rollout.describe(open, time.Now())
		}
		if progress != nil && message != reported {
			reported = message
			progress("waiting for " + message)
		}

		objs = make([]*unstructured.Unstructured, len(open))
		// What is watched is read only in case the watch has gone silent.
		pause := longestPause
		for i, f := range open {
			if objs[i] = f.obj; !o.watchOf(f.obj).running() {
				pause = interval
			}
		}
		select {
		case <-ctx.Done():
			return context.Cause(ctx)
		case <-o.wake:
		case <-time.After(min(pause, time.Until(deadline), time.Until(inspectAt))):
		}
	}
}

// maxInterval is the longest pause between polls. It grows with the time already
// waited, so that many long waits do not load the cluster.
func maxInterval(left, timeout time.Duration) time.Duration {
	return min(max((timeout-left)/10, slowestPoll), longestPause)
}
