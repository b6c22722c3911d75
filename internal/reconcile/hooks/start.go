package hooks

import (
	"context"
	"time"

	"github.com/pkg/errors"
	batchv1 "k8s.io/api/batch/v1"
	corev1 "k8s.io/api/core/v1"
	kerrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/client-go/util/retry"

	"github.com/providerhelm/provider-helm/internal/kube/apply"
)

// startTries bounds the tries at starting a hook after an internal error or a conflict.
const startTries = 6

// retrier repeats a step while the cluster gives no answer. The Job may be running, and to call
// its hook failed would start the next beside it.
func (r *run) retrier(timeout time.Duration) *apply.Retrier {
	return &apply.Retrier{Timeout: timeout, Report: func(err error) {
		if err != nil {
			r.report(r.redact("trying again after an error: " + err.Error()))
		}
	}}
}

// start finds the hook's Job or creates it, and says when it was created.
func (r *run) start(ctx context.Context, h Hook, event string) (*batchv1.Job, time.Time, error) {
	apis, err := r.conn.APIs(ctx, time.Time{})
	if err != nil {
		return nil, time.Time{}, err
	}
	want, err := r.job(h, event, r.helmResult(), defaultID(apis))
	if err != nil {
		return nil, time.Time{}, err
	}
	var job *batchv1.Job
	var created time.Time
	tries := pauses
	tries.Steps = startTries
	err = retry.OnError(tries, mayPass, func() (err error) {
		job, created, err = r.namespace.ensure(ctx, want)
		return err
	})
	switch {
	case kerrors.HasStatusCause(err, corev1.NamespaceTerminatingCause):
		err = errors.Errorf("namespace %s is being deleted and accepts no new Job; remove the hook to go on without it", r.Namespace)
	case kerrors.IsNotFound(err):
		err = errors.Errorf("namespace %s does not exist; create it, or remove the hook", r.Namespace)
	}
	return job, created, err
}

// mayPass reports whether the cluster may give another answer to the same request.
func mayPass(err error) bool {
	return kerrors.IsInternalError(err) || kerrors.IsConflict(err) || kerrors.IsAlreadyExists(err)
}

// ensure returns the Job and when it was created. It reads before it creates,
// because a namespace that is being deleted still shows the Jobs that it has.
func (n namespace) ensure(ctx context.Context, want *batchv1.Job) (*batchv1.Job, time.Time, error) {
	job, err := n.job(ctx, want.Name)
	if err == nil {
		// The timestamp is rounded down to a second.
		return job, job.CreationTimestamp.Add(time.Second), nil
	}
	if !kerrors.IsNotFound(err) {
		return nil, time.Time{}, err
	}
	// A request that is abandoned can still create the Job, after the deletion
	// that was meant to stop it.
	ctx, cancel := context.WithTimeout(context.WithoutCancel(ctx), requestTimeout)
	defer cancel()
	job, err = n.jobs.Create(ctx, want, metav1.CreateOptions{FieldManager: fieldManager})
	return job, time.Now(), err
}
