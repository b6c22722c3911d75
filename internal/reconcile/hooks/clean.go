package hooks

import (
	"context"
	"math"
	"strconv"
	"time"

	"github.com/pkg/errors"
	batchv1 "k8s.io/api/batch/v1"
	corev1 "k8s.io/api/core/v1"
	kerrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/labels"
	"k8s.io/apimachinery/pkg/selection"
	"k8s.io/apimachinery/pkg/util/wait"
	batchclient "k8s.io/client-go/kubernetes/typed/batch/v1"
	coreclient "k8s.io/client-go/kubernetes/typed/core/v1"

	"github.com/providerhelm/provider-helm/internal/kube/cluster"
)

const (
	// labelJobName is put on a Job's Pods by every version of Kubernetes.
	labelJobName = "job-name"

	// A deleted Pod is waited for until killMargin after its grace period, when
	// only a node that is out of reach still has it, and for longestStop at most.
	killMargin  = 5 * time.Second
	longestStop = 2 * time.Minute
)

// Clean deletes all of a Release's hook Jobs and their Pods. Credentials that
// may not list Jobs cannot have run a hook, so they have nothing to clean.
func Clean(ctx context.Context, conn *cluster.Connection, namespace, owner string) error {
	n := namespaceOn(conn, namespace)
	jobs, err := n.jobsOf(ctx, owner)
	if kerrors.IsForbidden(err) {
		return nil
	}
	if err != nil {
		return err
	}
	err = n.remove(ctx, owner, jobs, func(*batchv1.Job) bool { return false })
	if len(jobs) == 0 && kerrors.IsForbidden(err) {
		return nil
	}
	return err
}

// removeOldJobs deletes the Release's hook Jobs, apart from those of this attempt
// and, for their logs, the finished ones of the attempt before.
func (r *run) removeOldJobs(ctx context.Context) error {
	jobs, err := r.namespace.jobsOf(ctx, r.Owner)
	if err != nil || (len(jobs) == 0 && !r.Runs()) {
		return err
	}
	return r.namespace.remove(ctx, r.Owner, jobs, func(job *batchv1.Job) bool {
		current := job.Labels[LabelAttempt] == strconv.Itoa(r.Attempt)
		previous := job.Labels[LabelAttempt] == strconv.Itoa(r.Attempt-1)
		return job.Labels[LabelApply] == r.ID && (current || (previous && resultOf(job).result != ""))
	})
}

// A namespace is where a release's hooks run.
type namespace struct {
	jobs batchclient.JobInterface
	pods coreclient.PodInterface
}

func namespaceOn(conn *cluster.Connection, name string) namespace {
	kube := conn.Kubernetes()
	return namespace{jobs: kube.BatchV1().Jobs(name), pods: kube.CoreV1().Pods(name)}
}

func (n namespace) job(ctx context.Context, name string) (*batchv1.Job, error) {
	ctx, cancel := context.WithTimeout(ctx, requestTimeout)
	defer cancel()
	return n.jobs.Get(ctx, name, metav1.GetOptions{})
}

func (n namespace) jobsOf(ctx context.Context, owner string) ([]batchv1.Job, error) {
	selector, err := ownedBy(owner)
	if err != nil {
		return nil, err
	}
	ctx, cancel := context.WithTimeout(ctx, requestTimeout)
	defer cancel()
	list, err := n.jobs.List(ctx, metav1.ListOptions{LabelSelector: selector.String()})
	if err != nil {
		return nil, errors.Wrap(err, "cannot list hook Jobs")
	}
	return list.Items, nil
}

// remove deletes those of the owner's Jobs that are not to be kept, and then
// every hook Pod of the owner that has no Job.
func (n namespace) remove(ctx context.Context, owner string, jobs []batchv1.Job, keep func(*batchv1.Job) bool) error {
	orphans, err := ownedBy(owner)
	if err != nil {
		return err
	}
	for i := range jobs {
		if !keep(&jobs[i]) {
			if err := n.deleteJob(ctx, jobs[i].Name); err != nil {
				return err
			}
			continue
		}
		ofOthers, err := labels.NewRequirement(labelJobName, selection.NotEquals, []string{jobs[i].Name})
		if err != nil {
			return errors.Wrap(err, "cannot select hook Pods")
		}
		orphans = orphans.Add(*ofOthers)
	}
	return n.removePods(ctx, orphans)
}

// stop deletes a Job and its Pods, so that the hook starts afresh if its
// attempt is taken up again.
func (n namespace) stop(ctx context.Context, job string) error {
	if err := n.deleteJob(ctx, job); err != nil {
		return err
	}
	return n.removePods(ctx, podsOf(job))
}

// deleteJob uses the one propagation policy that adds no finalizer, and so
// needs no garbage collector.
func (n namespace) deleteJob(ctx context.Context, name string) error {
	ctx, cancel := context.WithTimeout(ctx, requestTimeout)
	defer cancel()
	err := n.jobs.Delete(ctx, name, metav1.DeleteOptions{PropagationPolicy: new(metav1.DeletePropagationBackground)})
	if kerrors.IsNotFound(err) {
		return nil
	}
	return errors.Wrapf(err, "cannot delete Job %s", name)
}

// removePods deletes the selected Pods, and waits until none can still be
// running or until longestStop has passed.
func (n namespace) removePods(ctx context.Context, selector labels.Selector) error {
	giveUp := time.Now().Add(longestStop)
	return pauses.DelayFunc().Until(ctx, true, true, func(ctx context.Context) (bool, error) {
		running, err := n.deletePods(ctx, selector)
		return !running || time.Now().After(giveUp), err
	})
}

// pauses are those between two requests for the same thing.
var pauses = wait.Backoff{Duration: 100 * time.Millisecond, Factor: 2, Steps: math.MaxInt, Cap: 2 * time.Second}

// deletePods reports whether any of the Pods that it found may be running.
func (n namespace) deletePods(ctx context.Context, selector labels.Selector) (bool, error) {
	ctx, cancel := context.WithTimeout(ctx, requestTimeout)
	defer cancel()
	pods, err := n.pods.List(ctx, metav1.ListOptions{LabelSelector: selector.String()})
	if err != nil {
		return false, errors.Wrap(err, "cannot list hook Pods")
	}
	running := false
	for _, pod := range pods.Items {
		if pod.DeletionTimestamp == nil {
			if err := n.pods.Delete(ctx, pod.Name, metav1.DeleteOptions{}); err != nil && !kerrors.IsNotFound(err) {
				return false, errors.Wrapf(err, "cannot delete Pod %s", pod.Name)
			}
		}
		finished := pod.Status.Phase == corev1.PodSucceeded || pod.Status.Phase == corev1.PodFailed
		overdue := pod.DeletionTimestamp != nil && time.Since(pod.DeletionTimestamp.Time) > killMargin
		running = running || (!finished && !overdue)
	}
	return running, nil
}

func ownedBy(owner string) (labels.Selector, error) {
	selector, err := labels.ValidatedSelectorFromSet(labels.Set{LabelOwner: owner})
	if err != nil {
		return nil, errors.Wrap(err, "cannot select hook Jobs")
	}
	isHook, err := labels.NewRequirement(LabelHook, selection.Exists, nil)
	if err != nil {
		return nil, errors.Wrap(err, "cannot select hook Jobs")
	}
	return selector.Add(*isHook), nil
}

func podsOf(job string) labels.Selector {
	return labels.SelectorFromSet(labels.Set{labelJobName: job})
}
