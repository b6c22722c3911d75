package health

import (
	"cmp"
	"context"
	"regexp"
	"slices"

	"github.com/pkg/errors"
	appsv1 "k8s.io/api/apps/v1"
	corev1 "k8s.io/api/core/v1"
	kerrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/runtime"

	"github.com/providerhelm/provider-helm/internal/kube/cluster"
	"github.com/providerhelm/provider-helm/internal/kube/manifest"
)

const (
	annotationRevision           = "deployment.kubernetes.io/revision"
	labelDaemonSetPodsGeneration = "pod-template-generation"

	// Pods are listed in pages, and only so many are held, because a DaemonSet may have thousands.
	podsPerPage = 250
	maxPods     = 250
)

// selectorOf returns the label selector of a workload's Pods.
func selectorOf(live *unstructured.Unstructured) (string, error) {
	fields, _, _ := unstructured.NestedMap(live.Object, "spec", "selector")
	var spec metav1.LabelSelector
	if err := runtime.DefaultUnstructuredConverter.FromUnstructured(fields, &spec); err != nil {
		return "", errors.Wrap(err, "cannot read the selector")
	}
	selector, err := metav1.LabelSelectorAsSelector(&spec)
	if err != nil {
		return "", errors.Wrap(err, "cannot read the selector")
	}
	return selector.String(), nil
}

// listPods returns those Pods that match a workload's selector and keep.
func listPods(ctx context.Context, conn *cluster.Connection, live *unstructured.Unstructured, keep func(*corev1.Pod) bool) ([]*corev1.Pod, error) {
	selector, err := selectorOf(live)
	if err != nil {
		return nil, err
	}
	var pods []*corev1.Pod
	for opts := (metav1.ListOptions{LabelSelector: selector, Limit: podsPerPage}); ; {
		page, err := conn.Kubernetes().CoreV1().Pods(live.GetNamespace()).List(ctx, opts)
		if err != nil {
			return nil, errors.Wrap(err, "cannot list Pods")
		}
		for _, pod := range page.Items {
			if keep(&pod) {
				pods = append(pods, &pod)
			}
		}
		if opts.Continue = page.Continue; opts.Continue == "" || len(pods) >= maxPods {
			return pods, nil
		}
	}
}

// podsOf returns those of a workload's own Pods that match keep. A Pod is its own workload.
func (i *Inspector) podsOf(ctx context.Context, live *unstructured.Unstructured, keep func(*corev1.Pod) bool) (pods []*corev1.Pod, err error) {
	if kindOf(live) == kindPod {
		pod := &corev1.Pod{}
		if err := runtime.DefaultUnstructuredConverter.FromUnstructured(live.Object, pod); err != nil || !keep(pod) {
			return nil, errors.Wrap(err, "cannot read the Pod")
		}
		return []*corev1.Pod{pod}, nil
	}
	err = i.unlessRefused(live.GetNamespace(), "pods", func() (err error) {
		pods, err = listPods(ctx, i.conn, live, func(pod *corev1.Pod) bool {
			// A controller adopts a matching Pod that has none.
			owner := metav1.GetControllerOf(pod)
			return (owner == nil || owner.Kind == live.GetKind() && owner.Name == live.GetName()) && keep(pod)
		})
		return err
	})
	return pods, err
}

// suspects returns the Pods that may hold a workload up, in an order that does not change
// between calls. A Job's newest Pod comes first, since it is the latest try.
func (i *Inspector) suspects(ctx context.Context, live *unstructured.Unstructured) ([]*corev1.Pod, error) {
	pods, err := i.podsOf(ctx, live, func(pod *corev1.Pod) bool {
		if podReady(pod) || pod.Status.Phase == corev1.PodSucceeded {
			return false
		}
		// Other controllers replace a Pod that has ended, and may leave it lying about.
		return Runs(live) || pod.DeletionTimestamp == nil && pod.Status.Phase != corev1.PodFailed
	})
	if Runs(live) {
		slices.SortStableFunc(pods, newestFirst)
		return pods, err
	}
	current := slices.DeleteFunc(slices.Clone(pods), func(pod *corev1.Pod) bool { return !ofNewRevision(live, pod) })
	// A StatefulSet does not roll on past an old Pod that is not ready, and OnDelete replaces none.
	if len(current) == 0 && (kindOf(live) == kindStatefulSet || updatesOnDelete(live)) {
		return pods, err
	}
	return current, err
}

func newestFirst(a, b *corev1.Pod) int { return b.CreationTimestamp.Compare(a.CreationTimestamp.Time) }

func ofNewRevision(live *unstructured.Unstructured, pod *corev1.Pod) bool {
	switch kindOf(live) {
	case kindStatefulSet:
		return revisionOf(pod) == manifest.Text(live, "status", "updateRevision")
	case kindDaemonSet:
		// After a rollback, Pods of an earlier generation can be up to date.
		updated, _ := manifest.Integer(live, "status", "updatedNumberScheduled")
		scheduled, _ := manifest.Integer(live, "status", "currentNumberScheduled")
		return updated >= scheduled || pod.Labels[labelDaemonSetPodsGeneration] == live.GetAnnotations()[appsv1.DeprecatedTemplateGeneration]
	}
	return true
}

func revisionOf(pod *corev1.Pod) string { return pod.Labels[appsv1.ControllerRevisionHashLabelKey] }

func podReady(pod *corev1.Pod) bool {
	return podCondition(pod, corev1.PodReady).Status == corev1.ConditionTrue
}

func podCondition(pod *corev1.Pod, conditionType corev1.PodConditionType) corev1.PodCondition {
	for _, c := range pod.Status.Conditions {
		if c.Type == conditionType {
			return c
		}
	}
	return corev1.PodCondition{}
}

var quotedName = regexp.MustCompile(`"([^"]+)"`)

// newReplicaSet returns the ReplicaSet of a Deployment's present template, or nil.
func (i *Inspector) newReplicaSet(ctx context.Context, deployment *unstructured.Unstructured) (*unstructured.Unstructured, error) {
	selector, err := selectorOf(deployment)
	if err != nil {
		return nil, err
	}
	var sets *unstructured.UnstructuredList
	err = i.unlessRefused(deployment.GetNamespace(), "replicasets", func() (err error) {
		api := i.conn.Dynamic().Resource(appsv1.SchemeGroupVersion.WithResource("replicasets")).Namespace(deployment.GetNamespace())
		sets, err = api.List(ctx, metav1.ListOptions{LabelSelector: selector})
		return err
	})
	if kerrors.IsForbidden(err) {
		return replicaSetNamedBy(deployment), nil
	}
	if err != nil {
		return nil, errors.Wrap(err, "cannot list ReplicaSets")
	}
	owned := slices.DeleteFunc(sets.Items, func(set unstructured.Unstructured) bool { return !metav1.IsControlledBy(&set, deployment) })
	if len(owned) == 0 {
		return nil, nil
	}
	return new(slices.MaxFunc(owned, func(a, b unstructured.Unstructured) int {
		// Of two decimal numbers, the longer is the larger.
		x, y := a.GetAnnotations()[annotationRevision], b.GetAnnotations()[annotationRevision]
		return cmp.Or(cmp.Compare(len(x), len(y)), cmp.Compare(x, y))
	})), nil
}

// replicaSetNamedBy stands in for a ReplicaSet that may not be read. The Deployment
// names it in its Progressing condition, and repeats its ReplicaFailure.
func replicaSetNamedBy(deployment *unstructured.Unstructured) *unstructured.Unstructured {
	set := deployment.DeepCopy()
	set.SetKind("ReplicaSet")
	if name := quotedName.FindStringSubmatch(manifest.Text(condition(deployment, "Progressing"), "message")); name != nil {
		set.SetName(name[1])
	}
	return set
}

// HasPods reports whether a live workload has Pods, running or not. If Pods cannot
// be listed it goes by the workload's status.
func HasPods(ctx context.Context, conn *cluster.Connection, live *unstructured.Unstructured) bool {
	counter := "replicas"
	switch kindOf(live) {
	case kindCronJob:
		jobs, _, _ := unstructured.NestedSlice(live.Object, "status", "active")
		return len(jobs) > 0
	case kindJob:
		counter = "active"
	case kindDaemonSet:
		counter = "currentNumberScheduled"
	case kindDeployment, kindStatefulSet, kindReplicaSet:
	default:
		return false
	}
	if selector, err := selectorOf(live); err == nil {
		all := conn.Collection(corev1.SchemeGroupVersion.WithResource("pods"), live.GetNamespace())
		if pods, err := all.ListMetadataPage(ctx, metav1.ListOptions{LabelSelector: selector, Limit: 1}); err == nil {
			return len(pods.Items) > 0
		}
	}
	count, _ := manifest.Integer(live, "status", counter)
	return count > 0 || slices.Contains(live.GetFinalizers(), metav1.FinalizerDeleteDependents)
}
