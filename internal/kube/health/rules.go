package health

import (
	"cmp"
	"fmt"
	"slices"
	"strings"

	"github.com/fluxcd/cli-utils/pkg/kstatus/status"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"

	"github.com/providerhelm/provider-helm/internal/kube/health/expr"
	"github.com/providerhelm/provider-helm/internal/kube/manifest"
)

// Kinds with rules of their own, as kindOf gives them.
const (
	kindConfigMap   = "ConfigMap"
	kindSecret      = "Secret"
	kindPod         = "Pod"
	kindJob         = "Job.batch"
	kindCronJob     = "CronJob.batch"
	kindDeployment  = "Deployment.apps"
	kindStatefulSet = "StatefulSet.apps"
	kindReplicaSet  = "ReplicaSet.apps"
	kindDaemonSet   = "DaemonSet.apps"
)

func kindOf(o *unstructured.Unstructured) string {
	return o.GroupVersionKind().GroupKind().String()
}

// A state says how far an object is from what is waited for.
type state struct {
	done, failed bool
	detail       string
	// live is the object that was judged, if it was there.
	live *unstructured.Unstructured
}

func (s state) of(live *unstructured.Unstructured) state {
	s.live = live
	return s
}

func done() state                 { return state{done: true} }
func pending(detail string) state { return state{detail: detail} }
func failed(detail string) state  { return state{failed: true, detail: detail} }

// final reports whether there is nothing more to wait for.
func (s state) final() bool { return s.done || s.failed }

// A rule judges the live counterpart of obj, which is nil if there is none.
type rule func(obj, live *unstructured.Unstructured) state

// readinessBy is readiness, except for the kinds that the Release has rules for.
func readinessBy(rules expr.Rules) rule {
	return func(obj, live *unstructured.Unstructured) state {
		own := rules.For(obj)
		if own == nil || live == nil || live.GetDeletionTimestamp() != nil {
			return readiness(obj, live)
		}
		switch verdict, why := own.Judge(live); verdict {
		case expr.Current:
			return done()
		case expr.Failed:
			return failed(why)
		default:
			return pending(why)
		}
	}
}

func readiness(obj, live *unstructured.Unstructured) state {
	kind := kindOf(obj)
	if live == nil {
		if _, expires := manifest.Integer(obj, "spec", "ttlSecondsAfterFinished"); expires && kind == kindJob {
			return done()
		}
		return pending("not found")
	}
	if kind == kindJob {
		return completion(obj, live)
	}
	if live.GetDeletionTimestamp() != nil {
		return pending("being deleted")
	}
	// kstatus calls a Pod current however it ended.
	if kind == kindPod && manifest.Text(live, "status", "phase") == "Failed" {
		return completion(obj, live)
	}
	// A paused Deployment never rolls out, and Helm does not wait for it.
	if paused, _, _ := unstructured.NestedBool(live.Object, "spec", "paused"); paused && kind == kindDeployment {
		return done()
	}
	if outdated(live) {
		return pending("its controller has not seen the latest change")
	}
	if updatesOnDelete(live) {
		return onDelete(live)
	}
	return byKstatus(live)
}

// Failed reports whether a live object is not expected to become ready by itself.
func Failed(live *unstructured.Unstructured) bool { return readiness(live, live).failed }

func updatesOnDelete(live *unstructured.Unstructured) bool {
	kind := kindOf(live)
	return (kind == kindDaemonSet || kind == kindStatefulSet) && manifest.Text(live, "spec", "updateStrategy", "type") == "OnDelete"
}

// observed reports whether a workload's controller has seen its spec.
func observed(live *unstructured.Unstructured) bool {
	seen, _ := manifest.Integer(live, "status", "observedGeneration")
	return seen >= live.GetGeneration()
}

// onDelete judges a workload whose Pods are updated only when someone deletes them.
// kstatus would wait for that in a DaemonSet, and for nothing in a StatefulSet.
func onDelete(live *unstructured.Unstructured) state {
	if !observed(live) {
		return pending("its controller has not seen the latest change")
	}
	if ready, wanted := replicas(live); ready < wanted {
		return pending(fmt.Sprintf("%d of %d ready", ready, wanted))
	}
	return done()
}

func byKstatus(live *unstructured.Unstructured) state {
	result, err := status.Compute(live)
	if err != nil {
		// A custom resource is free to give its status another shape, and then
		// says as little about its health as one with no status.
		if status.GetLegacyConditionsFn(live) == nil {
			return done()
		}
		return pending("cannot understand its status: " + err.Error())
	}
	if result.Status == status.CurrentStatus {
		return done()
	}
	detail := result.Message
	if detail == "" && len(result.Conditions) > 0 {
		detail = result.Conditions[0].Reason
	}
	if result.Status == status.FailedStatus {
		// kstatus gives up after 15 s, which is less than an autoscaler takes to add a node.
		if kindOf(live) == kindPod && manifest.Text(live, "status", "phase") == "Pending" {
			return pending("not scheduled")
		}
		return failed(cmp.Or(detail, "stalled"))
	}
	if ready, wanted := replicas(live); ready < wanted {
		return pending(fmt.Sprintf("%d of %d ready", ready, wanted))
	}
	all, _ := manifest.Integer(live, "status", "replicas")
	if updated, _ := manifest.Integer(live, "status", "updatedReplicas"); kindOf(live) == kindDeployment && observed(live) && updated < all {
		return pending("its old Pods have not been replaced yet")
	}
	return pending(cmp.Or(detail, "not ready"))
}

// outdated reports whether a custom resource's verdict on itself is about an
// earlier spec. kstatus only knows status.observedGeneration, and many
// controllers record the generation on each condition instead.
func outdated(live *unstructured.Unstructured) bool {
	if status.GetLegacyConditionsFn(live) != nil {
		return false
	}
	for _, conditionType := range []string{"Ready", "Stalled"} {
		seen, _ := manifest.Integer(trueCondition(live, conditionType), "observedGeneration")
		if seen > 0 && seen < live.GetGeneration() {
			return true
		}
	}
	return false
}

// replicas counts a workload's Pods. Both counts are zero for other kinds.
func replicas(live *unstructured.Unstructured) (ready, wanted int64) {
	switch kindOf(live) {
	case kindDeployment, kindStatefulSet, kindReplicaSet:
		ready, _ = manifest.Integer(live, "status", "readyReplicas")
		wanted, _ = manifest.Integer(live, "spec", "replicas")
	case kindDaemonSet:
		ready, _ = manifest.Integer(live, "status", "numberReady")
		wanted, _ = manifest.Integer(live, "status", "desiredNumberScheduled")
	}
	return ready, wanted
}

// completion judges a Job or a Pod by whether it has run to its end.
func completion(_, live *unstructured.Unstructured) state {
	if live == nil {
		return deletedUnseen
	}
	if kindOf(live) == kindPod {
		switch manifest.Text(live, "status", "phase") {
		case "Succeeded":
			return done()
		case "Failed":
			return failed(cmp.Or(manifest.Text(live, "status", "message"), "ended with an error"))
		}
		return pending("not finished")
	}
	if c := trueCondition(live, "Failed"); c.Object != nil {
		return failed(cmp.Or(manifest.Text(c, "message"), manifest.Text(c, "reason"), "ended with an error"))
	}
	if trueCondition(live, "Complete").Object != nil {
		return done()
	}
	return pending("not complete")
}

// failing reports whether live is a Job that has failed or is bound to.
func failing(live *unstructured.Unstructured) bool {
	return live != nil && isJob(live) && (trueCondition(live, "FailureTarget").Object != nil || trueCondition(live, "Failed").Object != nil)
}

func absence(obj, live *unstructured.Unstructured) state {
	if live == nil || (obj.GetUID() != "" && obj.GetUID() != live.GetUID()) {
		return done()
	}
	if finalizers := live.GetFinalizers(); len(finalizers) > 0 && live.GetDeletionTimestamp() != nil {
		if slices.Equal(finalizers, []string{metav1.FinalizerDeleteDependents}) {
			return pending("its Pods have not stopped yet")
		}
		return pending("deletion is held by " + strings.Join(finalizers, ", "))
	}
	return pending("not yet deleted")
}

// trueCondition is condition for one that must be True.
func trueCondition(live *unstructured.Unstructured, conditionType string) *unstructured.Unstructured {
	if c := condition(live, conditionType); manifest.Text(c, "status") == "True" {
		return c
	}
	return &unstructured.Unstructured{}
}

// condition returns the condition of this type, or one with no content.
func condition(live *unstructured.Unstructured, conditionType string) *unstructured.Unstructured {
	conditions, _, _ := unstructured.NestedSlice(live.Object, "status", "conditions")
	for _, item := range conditions {
		if c, ok := item.(map[string]any); ok && c["type"] == conditionType {
			return &unstructured.Unstructured{Object: c}
		}
	}
	return &unstructured.Unstructured{}
}
