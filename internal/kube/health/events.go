package health

import (
	"cmp"
	"context"
	"slices"
	"strings"
	"time"

	"github.com/pkg/errors"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/fields"
	"k8s.io/apimachinery/pkg/types"

	"github.com/providerhelm/provider-helm/internal/kube/cluster"
)

const (
	reasonFailedCreate = "FailedCreate"

	// repeatWindow is longer than the kubelet's pause between two tries to mount a volume.
	repeatWindow = 3 * time.Minute
)

func listEvents(ctx context.Context, conn *cluster.Connection, namespace string, uid types.UID) ([]corev1.Event, error) {
	selector := fields.OneTermEqualSelector("involvedObject.uid", string(uid))
	list, err := conn.Kubernetes().CoreV1().Events(namespace).List(ctx, metav1.ListOptions{FieldSelector: selector.String()})
	if err != nil {
		return nil, errors.Wrap(err, "cannot list events")
	}
	return list.Items, nil
}

// currentMessage returns the message of a matching event. Of those that are still being
// repeated it takes the one that began last, so that two which alternate give one answer.
func currentMessage(events []corev1.Event, match func(corev1.Event) bool) string {
	events = slices.DeleteFunc(slices.Clone(events), func(e corev1.Event) bool { return !match(e) })
	if len(events) == 0 {
		return ""
	}
	latest := lastSeen(slices.MaxFunc(events, func(a, b corev1.Event) int { return lastSeen(a).Compare(lastSeen(b)) }))
	events = slices.DeleteFunc(events, func(e corev1.Event) bool { return latest.Sub(lastSeen(e)) > repeatWindow })
	return slices.MaxFunc(events, func(a, b corev1.Event) int {
		// A name ends in the time of the event, to the nanosecond.
		return cmp.Or(firstSeen(a).Compare(firstSeen(b)), cmp.Compare(a.Name, b.Name))
	}).Message
}

func firstSeen(e corev1.Event) time.Time { return cmp.Or(e.FirstTimestamp.Time, e.EventTime.Time) }

func lastSeen(e corev1.Event) time.Time {
	if e.Series != nil {
		return e.Series.LastObservedTime.Time
	}
	return cmp.Or(e.LastTimestamp.Time, firstSeen(e))
}

// creationFailure returns why a controller cannot create a Pod, unless it has created one since.
func creationFailure(events []corev1.Event) string {
	var created time.Time
	for _, e := range events {
		if e.Reason == "SuccessfulCreate" && lastSeen(e).After(created) {
			created = lastSeen(e)
		}
	}
	return currentMessage(events, func(e corev1.Event) bool { return e.Reason == reasonFailedCreate && !lastSeen(e).Before(created) })
}

// setupFailure says why a Pod that has a node gets no volumes or network.
func setupFailure(events []corev1.Event) string {
	// The kubelet turns to the containers only once it has set the Pod up.
	if slices.ContainsFunc(events, func(e corev1.Event) bool { return e.Reason == "Pulling" || e.Reason == "Pulled" }) {
		return ""
	}
	message := currentMessage(events, func(e corev1.Event) bool {
		// That summary follows the event that has the reason.
		summary := strings.HasPrefix(e.Message, "Unable to attach or mount volumes")
		return e.Type == corev1.EventTypeWarning && e.Reason != "FailedScheduling" && !summary
	})
	if message == "" {
		return ""
	}
	return withDetail("cannot start", message)
}

func nodeFailure(events []corev1.Event) string {
	if slices.ContainsFunc(events, func(e corev1.Event) bool { return e.Reason == "NodeNotReady" }) {
		return "its node is not ready"
	}
	return ""
}
