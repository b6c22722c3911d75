package health

import (
	"cmp"
	"fmt"
	"slices"
	"strings"
	"time"

	corev1 "k8s.io/api/core/v1"
)

// recoveryMargin is how much longer than its last run a container must have been
// running for that run's end to be no cause any more.
const recoveryMargin = 30 * time.Second

// Reasons for which a container ends.
const (
	reasonStartError = "StartError"
	reasonOOMKilled  = "OOMKilled"
)

// A problem is what a Pod's status shows to be wrong with it.
type problem struct {
	severity severity
	text     string
	// container is the one at fault, if any is.
	container string
	// fromEvents, if not nil, returns a better text from the Pod's events, or nothing.
	// With that text the problem has at least severityFromEvents.
	fromEvents         func([]corev1.Event) string
	severityFromEvents severity
}

// worstProblem returns the first of the most severe problems, and its Pod.
func worstProblem(pods []*corev1.Pod) (at *corev1.Pod, worst problem) {
	for _, pod := range pods {
		if p := problemOf(pod); p.severity > worst.severity {
			at, worst = pod, p
		}
	}
	return at, worst
}

func problemOf(pod *corev1.Pod) problem {
	if c := podCondition(pod, corev1.PodScheduled); c.Status == corev1.ConditionFalse {
		return problem{severity: blocked, text: withDetail("cannot be scheduled", cmp.Or(c.Message, c.Reason))}
	}
	// The kubelet gives a reason when it has evicted or rejected the Pod, which explains
	// how the containers ended.
	if pod.Status.Phase == corev1.PodFailed && pod.Status.Reason != "" {
		return problem{severity: crashing, text: withDetail(pod.Status.Reason, pod.Status.Message)}
	}
	var worst problem
	for _, c := range containersOf(pod) {
		if p := c.problem(); p.severity > worst.severity {
			worst, worst.container = p, c.Name
		}
	}
	if worst.severity != unknown {
		return worst
	}
	if pod.Status.Phase == corev1.PodPending && pod.Spec.NodeName != "" {
		return problem{severity: creating, text: "its containers have not started", fromEvents: setupFailure, severityFromEvents: blocked}
	}
	for _, gate := range pod.Spec.ReadinessGates {
		if podCondition(pod, gate.ConditionType).Status != corev1.ConditionTrue {
			return problem{severity: starting, text: fmt.Sprintf("its readiness gate %s is not met", gate.ConditionType)}
		}
	}
	if c := podCondition(pod, corev1.PodReady); pod.Status.Phase == corev1.PodRunning && c.Status != corev1.ConditionTrue && c.Reason == "" {
		// The node controller resets Ready without a reason, and explains in an event.
		return problem{severity: starting, text: "not ready", fromEvents: nodeFailure, severityFromEvents: blocked}
	}
	return problem{}
}

// A container is the spec and the status of one of a Pod's containers.
type container struct {
	corev1.Container
	status corev1.ContainerStatus
	// init must end before the others start. restarts is true if even exit code 0 is no success.
	init, restarts bool
}

// containersOf puts sidecars last: they are killed when the others have ended.
func containersOf(pod *corev1.Pod) []container {
	statuses := map[string]corev1.ContainerStatus{}
	for _, s := range slices.Concat(pod.Status.InitContainerStatuses, pod.Status.ContainerStatuses) {
		if pod.DeletionTimestamp != nil && killed(s.State.Terminated) {
			// That is the deletion's doing. The run before may say why it came to that.
			s.State.Terminated = s.LastTerminationState.Terminated
		}
		statuses[s.Name] = s
	}
	var all, sidecars []container
	for _, c := range pod.Spec.InitContainers {
		if c.RestartPolicy != nil && *c.RestartPolicy == corev1.ContainerRestartPolicyAlways {
			sidecars = append(sidecars, container{Container: c, status: statuses[c.Name], restarts: true})
		} else {
			all = append(all, container{Container: c, status: statuses[c.Name], init: true})
		}
	}
	for _, c := range pod.Spec.Containers {
		all = append(all, container{Container: c, status: statuses[c.Name], restarts: pod.Spec.RestartPolicy == corev1.RestartPolicyAlways})
	}
	return append(all, sidecars...)
}

// killed reports whether a container ended on SIGKILL or SIGTERM, other than for lack of memory.
func killed(t *corev1.ContainerStateTerminated) bool {
	return t != nil && (t.ExitCode == 137 || t.ExitCode == 143) && t.Reason != reasonOOMKilled
}

func (c container) String() string {
	if c.init {
		return "init container " + c.Name
	}
	return "container " + c.Name
}

// problem is the same at each stage of a crash loop: ended, backing off and running again.
func (c container) problem() problem {
	state, last := c.status.State, c.status.LastTerminationState.Terminated
	switch {
	case c.status.Ready:
	case state.Terminated != nil:
		return c.ended(state.Terminated)
	case state.Waiting != nil:
		return c.waiting(state.Waiting, last)
	case state.Running == nil:
	case last != nil && time.Since(state.Running.StartedAt.Time) < last.FinishedAt.Sub(last.StartedAt.Time)+recoveryMargin && last.Reason != reasonStartError:
		return c.ended(last)
	case c.init:
		return problem{severity: starting, text: c.String() + " has not finished"}
	case c.StartupProbe != nil && (c.status.Started == nil || !*c.status.Started):
		return c.unprobed("startup", c.StartupProbe)
	case c.ReadinessProbe != nil:
		return c.unprobed("readiness", c.ReadinessProbe)
	}
	return problem{}
}

// ended quotes a termination message only if the runtime wrote it. Any other can
// hold the container's output, and so secrets that the provider does not know.
func (c container) ended(t *corev1.ContainerStateTerminated) problem {
	switch {
	case t.Reason == reasonStartError || t.Reason == "ContainerCannotRun":
		return problem{severity: blocked, text: withDetail(c.String()+" cannot start", t.Message)}
	case t.Reason == reasonOOMKilled:
		return problem{severity: crashing, text: fmt.Sprintf("%s ran out of memory (OOMKilled, exit code %d)", c, t.ExitCode)}
	case t.ExitCode == 0 && !c.restarts:
		return problem{}
	}
	p := problem{severity: crashing, text: fmt.Sprintf("%s exited with code %d", c, t.ExitCode)}
	if c.LivenessProbe != nil || c.StartupProbe != nil {
		p.fromEvents = c.killedByProbe
	}
	return p
}

func (c container) waiting(w *corev1.ContainerStateWaiting, last *corev1.ContainerStateTerminated) problem {
	switch w.Reason {
	case "", "ContainerCreating", "PodInitializing":
		return problem{}
	case "ErrImagePull", "ImagePullBackOff":
		return c.unpulled(w.Message)
	case "CrashLoopBackOff", "RunContainerError":
		if last != nil {
			return c.ended(last)
		}
	}
	if w.Reason == "CrashLoopBackOff" {
		return problem{severity: crashing, text: c.String() + " keeps crashing"}
	}
	return problem{severity: blocked, text: withDetail(c.String()+" cannot start", cmp.Or(w.Message, w.Reason))}
}

func (c container) unpulled(message string) problem {
	subject := fmt.Sprintf("%s cannot pull the image %s", c, c.Image)
	p := problem{severity: blocked, text: withDetail(subject, message)}
	if p.text == subject {
		// Before Kubernetes 1.32, the status loses the error while the kubelet backs off.
		p.fromEvents = func(events []corev1.Event) string {
			return withDetail(subject, currentMessage(events, func(e corev1.Event) bool {
				return c.isSubjectOf(e) && strings.HasPrefix(e.Message, "Failed to pull image")
			}))
		}
	}
	return p
}

func (c container) unprobed(kind string, probe *corev1.Probe) problem {
	p := problem{severity: starting, text: fmt.Sprintf("%s has not passed its %s probe", c, kind)}
	if probe.Exec == nil {
		p.fromEvents = func(events []corev1.Event) string { return withDetail(p.text, c.probeError(events, kind, probe)) }
	}
	return p
}

func (c container) killedByProbe(events []corev1.Event) string {
	killing := currentMessage(events, func(e corev1.Event) bool { return c.isSubjectOf(e) && e.Reason == "Killing" })
	for kind, probe := range map[string]*corev1.Probe{"liveness": c.LivenessProbe, "startup": c.StartupProbe} {
		if probe != nil && strings.Contains(killing, "failed "+kind+" probe") {
			return withDetail(fmt.Sprintf("%s was killed by its %s probe", c, kind), c.probeError(events, kind, probe))
		}
	}
	return ""
}

// probeError returns nothing for a command, whose output may hold secrets.
func (c container) probeError(events []corev1.Event, kind string, probe *corev1.Probe) string {
	if probe.Exec != nil {
		return ""
	}
	return currentMessage(events, func(e corev1.Event) bool {
		return c.isSubjectOf(e) && e.Reason == "Unhealthy" && strings.Contains(strings.ToLower(e.Message), kind+" probe failed")
	})
}

func (c container) isSubjectOf(e corev1.Event) bool {
	return strings.HasSuffix(e.InvolvedObject.FieldPath, "{"+c.Name+"}")
}
