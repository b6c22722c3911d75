package health

import (
	"reflect"
	"time"

	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"

	"github.com/providerhelm/provider-helm/internal/kube/health/expr"
	"github.com/providerhelm/provider-helm/internal/kube/manifest"
)

// A Baseline is how an object stood when it was applied. It tells a failure of what was
// applied from an earlier one that the object's status still shows.
type Baseline struct {
	// generation is the one from before.
	generation int64
	// failure is the status from before, if that was a failure.
	failure any
	// written is the cluster's time of the write.
	written time.Time
}

// NewBaseline takes an object as it was read before it was applied, and as the write returned it.
func NewBaseline(before, after *unstructured.Unstructured, rules expr.Rules) Baseline {
	b := Baseline{generation: before.GetGeneration(), written: deadlineExceededAt(before)}
	if readinessBy(rules)(before, before).failed {
		b.failure = before.Object["status"]
	}
	for _, entry := range after.GetManagedFields() {
		if entry.Time != nil && entry.Time.After(b.written) {
			b.written = entry.Time.Time
		}
	}
	return b
}

// FailedEarlier reports whether the failure that live shows dates from before the write.
func (b Baseline) FailedEarlier(live *unstructured.Unstructured) bool {
	// A Pod's status does not say which of its specs is crashing.
	if live.GetGeneration() == b.generation || kindOf(live) == kindPod {
		return b.failure != nil
	}
	// A Deployment keeps its condition, and the clock behind it, across a change of spec
	// until it makes progress. The new spec cannot miss the deadline before that has passed
	// once more; half of it allows for clocks that differ.
	if at := deadlineExceededAt(live); !at.IsZero() {
		deadline, _ := manifest.Integer(live, "spec", "progressDeadlineSeconds")
		return !at.After(b.written.Add(time.Duration(deadline) * time.Second / 2))
	}
	// Any other controller is believed if it names the generation, or has written since.
	_, inStatus := manifest.Integer(live, "status", "observedGeneration")
	_, inCondition := manifest.Integer(condition(live, "Stalled"), "observedGeneration")
	return b.failure != nil && !inStatus && !inCondition && reflect.DeepEqual(b.failure, live.Object["status"])
}

// deadlineExceededAt returns when a Deployment missed its progress deadline, or the zero time.
func deadlineExceededAt(live *unstructured.Unstructured) time.Time {
	c := condition(live, "Progressing")
	if kindOf(live) != kindDeployment || manifest.Text(c, "reason") != "ProgressDeadlineExceeded" {
		return time.Time{}
	}
	at, _ := time.Parse(time.RFC3339, manifest.Text(c, "lastUpdateTime")) // The zero time if there is none.
	return at
}
