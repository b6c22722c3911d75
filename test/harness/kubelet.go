package harness

import (
	"context"
	"fmt"
	"strconv"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/pkg/errors"
	kerrors "k8s.io/apimachinery/pkg/api/errors"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"k8s.io/apimachinery/pkg/types"
	"k8s.io/client-go/dynamic"
	"k8s.io/client-go/dynamic/dynamicinformer"
	"k8s.io/client-go/tools/cache"
	"sigs.k8s.io/controller-runtime/pkg/client"
	"sigs.k8s.io/yaml"
)

// An Outcome is what becomes of a workload. No kubelet or workload controller
// runs, so nothing does until a test writes the status that they would write.
// That satisfies kstatus and Helm's wait for hooks; no Pod or ReplicaSet appears.
type Outcome int

const (
	// Pending leaves a Job or Pod unfinished, and no replica of the rest ready.
	Pending Outcome = iota

	// Succeeded completes a Job or Pod, and makes every replica of the rest ready.
	Succeeded

	// Failed fails a Job or Pod, and takes a Deployment past its progress
	// deadline. StatefulSets and DaemonSets cannot fail, and stay Pending.
	Failed
)

var workloads = map[string]schema.GroupVersionResource{
	"Deployment":  {Group: "apps", Version: "v1", Resource: "deployments"},
	"StatefulSet": {Group: "apps", Version: "v1", Resource: "statefulsets"},
	"DaemonSet":   {Group: "apps", Version: "v1", Resource: "daemonsets"},
	"Job":         {Group: "batch", Version: "v1", Resource: "jobs"},
	"Pod":         {Version: "v1", Resource: "pods"},
}

// SetOutcome waits for a Deployment, StatefulSet, DaemonSet, Job or Pod to exist
// in the case's namespace on the target, and gives it an outcome.
func (c *Case) SetOutcome(kind, name string, outcome Outcome) {
	c.T.Helper()
	ref := c.Ref(workloads[kind].GroupVersion().String(), kind, name)
	Eventually(c.T, func() error {
		o := c.Target.Get(c.T, ref)
		if o == nil {
			return errors.Errorf("%s does not exist", ref)
		}
		return c.Target.setOutcome(c.T.Context(), o, outcome)
	})
}

// Kubelet runs Cluster.Kubelet for the case's namespace on the target.
func (c *Case) Kubelet(decide func(*Object) Outcome) {
	c.T.Helper()
	c.Target.Kubelet(c.T, c.Namespace, decide)
}

// ByImage fails a workload whose first image contains "fail", leaves one with
// "hang" pending, and lets the rest succeed.
func ByImage(o *Object) Outcome {
	switch image := o.Field("spec.template.spec.containers[0].image") + o.Field("spec.containers[0].image"); {
	case strings.Contains(image, "fail"):
		return Failed
	case strings.Contains(image, "hang"):
		return Pending
	}
	return Succeeded
}

// Kubelet gives every workload in a namespace ("" for all) the outcome that
// decide returns, until the test ends. It asks on each change and once a second,
// from several goroutines, and never about a Job or Pod that has finished.
func (c *Cluster) Kubelet(t testing.TB, namespace string, decide func(*Object) Outcome) {
	t.Helper()
	ctx := t.Context()
	// played keeps the informers' resyncs from writing each object every second.
	var played sync.Map
	play := func(obj any) {
		u, ok := obj.(*unstructured.Unstructured)
		if !ok {
			return
		}
		o := &Object{*u.DeepCopy()}
		if finished(o) {
			return
		}
		outcome := decide(o)
		version := fmt.Sprint(o.GetResourceVersion(), " ", outcome)
		if last, _ := played.Load(o.GetUID()); last == version {
			return
		}
		err := c.setOutcome(ctx, o, outcome)
		if err == nil {
			played.Store(o.GetUID(), version)
		}
		if kerrors.IsInvalid(err) {
			t.Errorf("cannot set the status of %s: %v", RefTo(u), err)
		}
	}
	dyn, err := dynamic.NewForConfig(c.Config())
	Must(t, err)
	informers := dynamicinformer.NewFilteredDynamicSharedInformerFactory(dyn, time.Second, namespace, nil)
	for _, resource := range workloads {
		_, err := informers.ForResource(resource).Informer().AddEventHandler(cache.ResourceEventHandlerFuncs{
			AddFunc:    play,
			UpdateFunc: func(_, obj any) { play(obj) },
		})
		Must(t, err)
	}
	informers.Start(ctx.Done())
	t.Cleanup(informers.Shutdown)
}

func finished(o *Object) bool {
	phase := o.Field("status.phase")
	return phase == "Succeeded" || phase == "Failed" || o.Condition("Complete").Status == "True" || o.Condition("Failed").Status == "True"
}

// setOutcome fails with a conflict if the object has changed since it was read.
func (c *Cluster) setOutcome(ctx context.Context, o *Object, outcome Outcome) error {
	status := statusFor(o, outcome)
	if status == "" {
		return nil
	}
	patch, err := yaml.YAMLToJSON(fmt.Appendf(nil, "{metadata: {resourceVersion: %q}, status: {%s}}", o.GetResourceVersion(), dedent(status)))
	if err != nil {
		return errors.Wrap(err, "cannot encode the status")
	}
	return c.Client.Status().Patch(ctx, &o.Unstructured, client.RawPatch(types.MergePatchType, patch))
}

// statusFor returns the status fields to set, as inline YAML, or "" for none.
// The same object and outcome give the same fields, so setting them again is no
// change.
func statusFor(o *Object, outcome Outcome) string {
	replicas, err := strconv.Atoi(o.Field("spec.replicas"))
	if err != nil {
		replicas = 1
	}
	ready := 0
	if outcome == Succeeded {
		ready = replicas
	}
	counts := fmt.Sprintf("observedGeneration: %d, replicas: %d, updatedReplicas: %[2]d, readyReplicas: %d, availableReplicas: %[3]d", o.GetGeneration(), replicas, ready)
	created := o.Field("metadata.creationTimestamp")

	switch o.GetKind() {
	case "Deployment":
		return counts + ", conditions: " + map[Outcome]string{
			Pending:   `[{type: Available, status: "False", reason: MinimumReplicasUnavailable}, {type: Progressing, status: "True", reason: ReplicaSetUpdated}]`,
			Succeeded: `[{type: Available, status: "True", reason: MinimumReplicasAvailable}, {type: Progressing, status: "True", reason: NewReplicaSetAvailable}]`,
			Failed:    `[{type: Available, status: "False", reason: MinimumReplicasUnavailable}, {type: Progressing, status: "False", reason: ProgressDeadlineExceeded}]`,
		}[outcome]
	case "StatefulSet":
		return counts + fmt.Sprintf(", currentReplicas: %d, currentRevision: r%d, updateRevision: r%[2]d", replicas, o.GetGeneration())
	case "DaemonSet":
		return fmt.Sprintf(`observedGeneration: %d, desiredNumberScheduled: 1, currentNumberScheduled: 1, updatedNumberScheduled: 1,
			numberReady: %d, numberAvailable: %[2]d`, o.GetGeneration(), ready)
	case "Job":
		return map[Outcome]string{
			Succeeded: fmt.Sprintf(`startTime: %q, completionTime: %[1]q, succeeded: 1,
				conditions: [{type: SuccessCriteriaMet, status: "True"}, {type: Complete, status: "True"}]`, created),
			Failed: fmt.Sprintf(`startTime: %q, failed: 1, conditions: [{type: FailureTarget, status: "True", reason: BackoffLimitExceeded},
				{type: Failed, status: "True", reason: BackoffLimitExceeded, message: Job has reached the specified backoff limit}]`, created),
		}[outcome]
	}
	return map[Outcome]string{Succeeded: "phase: Succeeded", Failed: "phase: Failed"}[outcome]
}
