package hooks

import (
	"cmp"
	"context"
	"encoding/json"
	"fmt"
	"strings"
	"time"

	"github.com/pkg/errors"
	batchv1 "k8s.io/api/batch/v1"
	corev1 "k8s.io/api/core/v1"
	kerrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/apimachinery/pkg/types"

	"github.com/providerhelm/provider-helm/internal/kube/apply"
	"github.com/providerhelm/provider-helm/internal/kube/health"
	"github.com/providerhelm/provider-helm/internal/kube/manifest"
	"github.com/providerhelm/provider-helm/internal/schedule/operation"
)

const (
	// A time-out removes the Pods, so their last problem and logs are kept on the Job.
	annotationTimedOut = "helm.crossplane.io/timed-out"
	annotationLogs     = "helm.crossplane.io/logs"

	fieldManager = "provider-helm"

	requestTimeout = 15 * time.Second

	shownLines = 20
	shownBytes = 2 << 10
)

// A jobResult is how a hook's Job ended.
type jobResult struct{ result, detail, logs string }

// execute runs one hook at one event to its end, and records its result.
func (r *run) execute(ctx context.Context, h Hook, event string) error {
	name := r.jobName(h, event)
	hook := fmt.Sprintf("hook %s (%s)", h.Name, event)
	where := fmt.Sprintf("Job %s/%s", r.Namespace, name)
	r.out.Results = append(r.out.Results, Result{Name: h.Name, Event: event, Result: ResultRunning, Job: name})
	result := &r.out.Results[len(r.out.Results)-1]

	var job *batchv1.Job
	var started time.Time
	err := r.retrier(h.timeout()).Do(ctx, func() (err error) {
		job, started, err = r.start(ctx, h, event)
		return err
	})
	if err != nil && ctx.Err() == nil {
		result.Result, result.Job = ResultFailed, ""
		message := r.redact(fmt.Sprintf("%s cannot start %s: %s", hook, where, err))
		r.report(message)
		return errors.New(message)
	}
	var end jobResult
	if err == nil {
		end = r.await(ctx, h, job, started.Add(h.timeout()), "running "+hook+": "+where)
	}
	if end.result == "" {
		cause := context.Cause(ctx)
		if errors.Is(cause, operation.ErrShutdown) {
			return errors.Wrapf(cause, "%s was left running: %s", hook, where)
		}
		result.Result = ResultFailed
		if err := r.namespace.stop(context.WithoutCancel(ctx), name); err != nil {
			return errors.Wrapf(cause, "%s cannot be stopped: %s: %s", hook, where, err)
		}
		return errors.Wrapf(cause, "%s was stopped: %s", hook, where)
	}

	result.Result, result.Logs = end.result, end.logs
	verb := map[string]string{ResultSucceeded: "succeeded", ResultFailed: "failed", ResultTimedOut: "timed out after " + h.timeout().String()}[end.result]
	message := hook + " " + verb + ": " + where
	if end.detail != "" {
		message += ": " + r.redact(end.detail)
	}
	r.report(message)
	if end.result == ResultSucceeded {
		return nil
	}
	return errors.New(message)
}

// await follows a Job to its end. The result is empty if ctx ended first.
func (r *run) await(ctx context.Context, h Hook, job *batchv1.Job, deadline time.Time, running string) jobResult {
	if resultOf(job).result == "" {
		r.report(running)
		// The Job is read below, which tells a failure from a time-out and from its deletion.
		waitErr := health.WaitFinished(ctx, r.conn, []*manifest.Object{asObject(job)}, nil, time.Until(deadline), func(waiting string) {
			_, detail, _ := strings.Cut(waiting, ": ")
			r.report(running + ": " + r.redact(detail))
		})
		if waitErr == nil && !h.ShowLogs {
			return jobResult{result: ResultSucceeded}
		}
		latest, err := apply.Retried(ctx, r.retrier(requestTimeout), func() (*batchv1.Job, error) { return r.namespace.job(ctx, job.Name) })
		switch {
		case ctx.Err() != nil:
			return jobResult{}
		case err == nil:
			job = latest
		case waitErr == nil:
			return jobResult{result: ResultSucceeded}
		case kerrors.IsNotFound(err):
			// Best effort: the next attempt removes what is left.
			_ = r.namespace.removePods(ctx, podsOf(job.Name))
			return jobResult{result: ResultFailed, detail: "it was deleted before it finished"}
		}
	}

	end := resultOf(job)
	switch {
	case end.result == "":
		return r.timeOut(ctx, h, job)
	case end.result == ResultTimedOut:
		// The process that marked it may have died before it removed the Pods.
		_ = r.namespace.removePods(ctx, podsOf(job.Name))
	case end.result == ResultFailed || h.ShowLogs:
		problem, logs := r.inspect(ctx, job, h.ShowLogs)
		end.logs = logs
		if end.result == ResultFailed {
			end.detail = cmp.Or(problem, end.detail)
		}
	}
	return end
}

// inspect says what is wrong with a Job, and returns its redacted logs if asked.
// Either is empty if it cannot be had.
func (r *run) inspect(ctx context.Context, job *batchv1.Job, withLogs bool) (problem, logs string) {
	live := asObject(job)
	if resultOf(job).result != ResultSucceeded {
		problem = r.inspector.Cause(ctx, live)
	}
	if withLogs {
		logs = r.inspector.Log(ctx, live, health.LogTail{Container: containerName, Lines: shownLines, Bytes: shownBytes, Redact: r.redact})
	}
	return problem, logs
}

// resultOf reads how a Job ended. The result is empty while it runs.
func resultOf(job *batchv1.Job) jobResult {
	if detail, ok := job.Annotations[annotationTimedOut]; ok {
		return jobResult{result: ResultTimedOut, detail: detail, logs: job.Annotations[annotationLogs]}
	}
	for _, c := range job.Status.Conditions {
		switch {
		case c.Status != corev1.ConditionTrue:
		case c.Type == batchv1.JobComplete:
			return jobResult{result: ResultSucceeded}
		case c.Type == batchv1.JobFailed && c.Reason == batchv1.JobReasonDeadlineExceeded:
			return jobResult{result: ResultTimedOut}
		case c.Type == batchv1.JobFailed:
			return jobResult{result: ResultFailed, detail: cmp.Or(c.Message, c.Reason)}
		}
	}
	return jobResult{}
}

// timeOut marks a Job as timed out and stops its Pods. The Job stays, as the record.
func (r *run) timeOut(ctx context.Context, h Hook, job *batchv1.Job) jobResult {
	problem, logs := r.inspect(ctx, job, h.ShowLogs)
	end := jobResult{result: ResultTimedOut, detail: r.redact(problem), logs: logs}
	err := r.markTimedOut(ctx, job.Name, end)
	if err == nil {
		err = r.namespace.removePods(ctx, podsOf(job.Name))
	}
	if ctx.Err() != nil {
		return jobResult{}
	}
	if err != nil {
		end.detail = "cannot stop it: " + err.Error()
	}
	return end
}

func (r *run) markTimedOut(ctx context.Context, name string, end jobResult) error {
	// The deadline, now past, makes the Job controller fail the Job instead of
	// giving it a Pod.
	patch, err := json.Marshal(map[string]any{
		"metadata": metav1.ObjectMeta{Annotations: map[string]string{annotationTimedOut: end.detail, annotationLogs: end.logs}},
		"spec":     map[string]int{"activeDeadlineSeconds": 1},
	})
	if err != nil {
		return err
	}
	ctx, cancel := context.WithTimeout(ctx, requestTimeout)
	defer cancel()
	_, err = r.namespace.jobs.Patch(ctx, name, types.MergePatchType, patch, metav1.PatchOptions{FieldManager: fieldManager})
	return err
}

func asObject(job *batchv1.Job) *manifest.Object {
	fields, _ := runtime.DefaultUnstructuredConverter.ToUnstructured(job) // A Job always converts.
	o := &manifest.Object{Object: fields}
	o.SetGroupVersionKind(batchv1.SchemeGroupVersion.WithKind("Job"))
	return o
}
