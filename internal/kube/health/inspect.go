package health

import (
	"context"
	"sync"
	"time"

	corev1 "k8s.io/api/core/v1"
	kerrors "k8s.io/apimachinery/pkg/api/errors"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/types"

	"github.com/providerhelm/provider-helm/internal/kube/cluster"
	"github.com/providerhelm/provider-helm/internal/kube/manifest"
)

// inspectTimeout bounds one look at a workload's Pods and events, or at a log.
const inspectTimeout = 10 * time.Second

// An Inspector says why a workload is not ready, from its Pods and their events.
// It does without what it cannot read, and does not ask again for what it was
// refused, so it should last for one wait or check. It is safe for concurrent use.
type Inspector struct {
	conn *cluster.Connection
	// refused holds the error for each "namespace/resource" that may not be listed.
	refused sync.Map
}

// NewInspector returns an Inspector that reads through conn.
func NewInspector(conn *cluster.Connection) *Inspector { return &Inspector{conn: conn} }

// A severity orders causes. The highest is shown, because it tends to explain the
// others: an application crashes while its database has no image.
type severity int

const (
	unknown severity = iota
	// creating is a Pod whose containers have yet to start. Its cause is about to change.
	creating
	// starting may pass by itself, as a probe that has yet to succeed does.
	starting
	// crashing is a container or Pod that ran and ended.
	crashing
	// blocked is a Pod or container that cannot begin to run.
	blocked
)

// A cause is why a workload is not ready.
type cause struct {
	severity severity
	text     string
}

// Cause returns one line on why a live Deployment, StatefulSet, DaemonSet,
// ReplicaSet, Job or Pod is not ready or has failed, or nothing if it cannot tell.
// The line stays the same for as long as the cause does. It is not redacted.
func (i *Inspector) Cause(ctx context.Context, live *unstructured.Unstructured) string {
	c, _ := i.cause(ctx, live) // Without an answer there is no cause to give.
	return c.text
}

// cause returns an error only if it has found nothing and a later try might.
func (i *Inspector) cause(ctx context.Context, live *unstructured.Unstructured) (cause, error) {
	if !inspectable(live) {
		return cause{}, nil
	}
	ctx, cancel := context.WithTimeout(ctx, inspectTimeout)
	defer cancel()
	if kindOf(live) == kindDeployment {
		var err error
		if live, err = i.newReplicaSet(ctx, live); live == nil {
			return cause{}, err
		}
	}
	if c := trueCondition(live, "ReplicaFailure"); manifest.Text(c, "reason") == reasonFailedCreate {
		return refusedPod(manifest.Text(c, "message")), nil
	}

	pods, err := i.suspects(ctx, live)
	if err != nil && !kerrors.IsForbidden(err) {
		return cause{}, err
	}
	if pod, p := worstProblem(pods); p.severity != unknown {
		p = i.explain(ctx, pod, p)
		line := p.text
		switch {
		case kindOf(live) == kindPod:
		case ofNewRevision(live, pod):
			line = "Pod " + pod.Name + ": " + line
		default:
			line = "Pod " + pod.Name + ", of an earlier revision: " + line
		}
		return cause{p.severity, oneLine(line)}, nil
	}

	// Unlike a ReplicaSet, these say only in an event that a Pod was refused.
	active, _ := manifest.Integer(live, "status", "active")
	if k := kindOf(live); k == kindStatefulSet || k == kindDaemonSet || k == kindJob && active == 0 {
		if message := creationFailure(i.events(ctx, live.GetNamespace(), live.GetUID())); message != "" {
			return refusedPod(message), nil
		}
	}
	return cause{}, nil
}

// inspectable reports whether live has Pods, and a status that describes its spec.
func inspectable(live *unstructured.Unstructured) bool {
	if live == nil {
		return false
	}
	switch kindOf(live) {
	case kindJob, kindPod:
		return true
	case kindDeployment, kindStatefulSet, kindDaemonSet, kindReplicaSet:
		return observed(live) && live.GetDeletionTimestamp() == nil
	}
	return false
}

func refusedPod(message string) cause {
	return cause{blocked, oneLine("cannot create a Pod: " + withoutNoise(message))}
}

// explain completes a problem with what only the Pod's events say.
func (i *Inspector) explain(ctx context.Context, pod *corev1.Pod, p problem) problem {
	if p.fromEvents == nil {
		return p
	}
	if line := p.fromEvents(i.events(ctx, pod.Namespace, pod.UID)); line != "" {
		p.text, p.severity = line, max(p.severity, p.severityFromEvents)
	}
	return p
}

// events returns an object's events, or none if they cannot be read.
func (i *Inspector) events(ctx context.Context, namespace string, uid types.UID) (events []corev1.Event) {
	_ = i.unlessRefused(namespace, "events", func() (err error) {
		events, err = listEvents(ctx, i.conn, namespace, uid)
		return err
	})
	return events
}

// unlessRefused calls list, or returns the refusal that an earlier call got.
func (i *Inspector) unlessRefused(namespace, resource string, list func() error) error {
	key := namespace + "/" + resource
	if known, _ := i.refused.Load(key); known != nil {
		return known.(error) //nolint:forcetypeassert // Nothing else is stored.
	}
	err := list()
	if kerrors.IsForbidden(err) {
		i.refused.Store(key, err)
	}
	return err
}
