package health

import (
	"context"
	"slices"
	"strconv"
	"strings"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"

	"github.com/providerhelm/provider-helm/internal/kube/cluster"
	"github.com/providerhelm/provider-helm/internal/kube/manifest"
)

// MayBeStuck reports whether live is a StatefulSet that updates its Pods, and has some
// that are not ready. Its controller updates none until all are, whatever the spec says.
func MayBeStuck(live *unstructured.Unstructured) bool {
	if kindOf(live) != kindStatefulSet || updatesOnDelete(live) {
		return false
	}
	pods, _ := manifest.Integer(live, "status", "replicas")
	ready, _ := manifest.Integer(live, "status", "readyReplicas")
	return ready < pods
}

// StuckPods returns the Pods that keep a StatefulSet from rolling out: those that it
// controls, are not ready, and are of a revision that failed and has been replaced.
// known is false until the controller has seen the spec. A Pod that was deleted
// before then would come back as it was.
func StuckPods(ctx context.Context, conn *cluster.Connection, set *unstructured.Unstructured) (stuck []*corev1.Pod, known bool, err error) {
	live, err := read(ctx, conn, set, false)
	if live == nil || updatesOnDelete(live) {
		return nil, err == nil, err
	}
	revisions := map[string]bool{}
	unready, err := listPods(ctx, conn, live, func(pod *corev1.Pod) bool {
		if !metav1.IsControlledBy(pod, live) || pod.DeletionTimestamp != nil {
			return false
		}
		revisions[revisionOf(pod)] = true
		return !podReady(pod)
	})
	if len(unready) == 0 || !observed(live) {
		return nil, err == nil && len(unready) == 0, err
	}
	return slices.DeleteFunc(unready, func(pod *corev1.Pod) bool {
		switch revisionOf(pod) {
		case manifest.Text(live, "status", "updateRevision"):
			return true
		case manifest.Text(live, "status", "currentRevision"):
			// This revision was rolled out in full, or was the first. It is the one that failed
			// only if no other was tried, and the Pod is not merely unready for a while.
			return len(revisions) > 1 || belowPartition(live, pod) || problemOf(pod).severity < crashing && wasReady(pod)
		}
		return false
	}), true, nil
}

// belowPartition reports whether a Pod is meant to keep the current revision.
func belowPartition(set *unstructured.Unstructured, pod *corev1.Pod) bool {
	partition, _ := manifest.Integer(set, "spec", "updateStrategy", "rollingUpdate", "partition")
	first, _ := manifest.Integer(set, "spec", "ordinals", "start")
	ordinal, err := strconv.ParseInt(strings.TrimPrefix(pod.Name, set.GetName()+"-"), 10, 64)
	return err != nil || ordinal-first < partition
}

// wasReady reports whether a Pod turned unready after its containers had started.
func wasReady(pod *corev1.Pod) bool {
	since := podCondition(pod, corev1.PodReady).LastTransitionTime
	return slices.ContainsFunc(pod.Status.ContainerStatuses, func(c corev1.ContainerStatus) bool {
		return c.State.Running != nil && c.State.Running.StartedAt.Before(&since)
	})
}
