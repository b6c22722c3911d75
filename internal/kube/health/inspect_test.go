package health

import (
	"context"
	"fmt"
	"net/http"
	"strings"
	"testing"
	"time"

	"github.com/google/go-cmp/cmp"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/providerhelm/provider-helm/internal/kube/cluster"
	"github.com/providerhelm/provider-helm/test/harness"
)

const (
	plainSpec = `containers: [{name: c, image: "repo/app:2"}]`
	isReady   = `phase: Running, conditions: [{type: Ready, status: "True"}]`
)

// in returns the status of a Pod whose container c has these fields.
func in(fields string) string { return `containerStatuses: [{name: c, ` + fields + `}]` }

func exited(code int) string { return in(fmt.Sprintf(`state: {terminated: {exitCode: %d}}`, code)) }

func (f *fixture) live(o *unstructured.Unstructured) *unstructured.Unstructured {
	return &f.Get(f.T, harness.RefTo(o)).Unstructured
}

// with creates an object, gives it a status and returns it as it then is.
func (f *fixture) with(doc, status string) *unstructured.Unstructured {
	f.T.Helper()
	o := f.create(doc)[0]
	f.setStatus(o, status)
	return f.live(o)
}

func controlledBy(o *unstructured.Unstructured) string {
	return fmt.Sprintf(`ownerReferences: [{apiVersion: %s, kind: %s, name: %s, uid: %q, controller: true}]`, o.GetAPIVersion(), o.GetKind(), o.GetName(), o.GetUID())
}

// plant does a controller's and a kubelet's part.
func (f *fixture) plant(owner *unstructured.Unstructured, name, labels, status string) *unstructured.Unstructured {
	f.T.Helper()
	if isJob(owner) {
		labels = fmt.Sprintf("batch.kubernetes.io/controller-uid: %q", owner.GetUID())
	}
	return f.with(fmt.Sprintf(`{apiVersion: v1, kind: Pod, metadata: {name: %s, namespace: $NS, labels: {a: b, %s}, %s}, spec: {%s}}`,
		name, labels, controlledBy(owner), plainSpec), status)
}

func (f *fixture) replicaSet(owner *unstructured.Unstructured, name string, revision int) *unstructured.Unstructured {
	f.T.Helper()
	return f.with(fmt.Sprintf(`{apiVersion: apps/v1, kind: ReplicaSet, metadata: {name: %s, namespace: $NS, labels: {a: b}, annotations: {%s: "%d"}, %s},
		spec: {selector: {matchLabels: {a: b}}, template: {metadata: {labels: {a: b}}, spec: {%s}}}}`,
		name, annotationRevision, revision, controlledBy(owner), plainSpec), `observedGeneration: 1, replicas: 1`)
}

// events records "Reason: message" for container c of o, a second apart.
func (f *fixture) events(o *unstructured.Unstructured, events ...string) {
	f.T.Helper()
	for i, e := range events {
		reason, message, _ := strings.Cut(e, ": ")
		at := metav1.NewTime(time.Unix(int64(1e9+i), 0))
		_, err := f.Clientset.CoreV1().Events(f.NS).Create(f.T.Context(), &corev1.Event{
			ObjectMeta:     metav1.ObjectMeta{GenerateName: "e"},
			InvolvedObject: corev1.ObjectReference{Namespace: f.NS, UID: o.GetUID(), FieldPath: "spec.containers{c}"},
			Type:           corev1.EventTypeWarning, Reason: reason, Message: message, FirstTimestamp: at, LastTimestamp: at,
		}, metav1.CreateOptions{})
		harness.Must(f.T, err)
	}
}

func (f *fixture) expectCause(reason string, o *unstructured.Unstructured, want string) {
	f.T.Helper()
	if diff := cmp.Diff(want, NewInspector(f.Conn).Cause(f.T.Context(), f.live(o))); diff != "" {
		f.T.Errorf("%s\n-want +got:\n%s", reason, diff)
	}
}

func (f *fixture) forbid(resource string) {
	f.Proxy.Inject(harness.Fault{Match: harness.Matching(http.MethodGet, "/"+resource), Status: http.StatusForbidden})
}

func isInspection(r harness.Request) bool {
	return harness.Matching("", "/pods")(r) || harness.Matching("", "/replicasets")(r) || harness.Matching("", "/events")(r)
}

func TestCauseOfAPod(t *testing.T) {
	t.Parallel()
	const (
		crashed    = `lastState: {terminated: {exitCode: 3, message: SECRET, startedAt: "2020-01-01T00:00:00Z", finishedAt: "2020-01-01T00:00:01Z"}}, `
		startError = `{terminated: {exitCode: 128, reason: StartError, message: 'failed to create containerd task: failed to create shim task: ` +
			`OCI runtime create failed: runc create failed: unable to start container process: exec: "nope": not found: unknown'}}`
		pullError = `failed to pull and unpack image "repo/app:2": failed to resolve reference "repo/app:2": access denied`
		running   = `state: {running: {startedAt: "2020-01-01T00:00:02Z"}}`
	)
	probed := func(probe string) string { return `containers: [{name: c, image: i, ` + probe + `}]` }
	for name, tc := range map[string]struct {
		reason, spec, want string
		// statuses must all give the same line.
		statuses, events []string
	}{
		"CrashLoop": {reason: "Each stage of the loop reads the same, without the container's own message.", want: "container c exited with code 3", statuses: []string{
			exited(3),
			in(crashed + `state: {waiting: {reason: CrashLoopBackOff, message: back-off 10s}}`),
			in(crashed + `state: {running: {startedAt: "2999-01-01T00:00:00Z"}}`),
		}},
		"Exits":    {reason: "A server is not meant to end.", statuses: []string{exited(0)}, want: "container c exited with code 0"},
		"Finished": {reason: "A Job's container is.", spec: "restartPolicy: Never, " + plainSpec, statuses: []string{exited(0)}},
		"Memory": {
			reason: "The code alone would not say.", statuses: []string{in(`state: {terminated: {exitCode: 137, reason: OOMKilled}}`)},
			want: "container c ran out of memory (OOMKilled, exit code 137)",
		},
		"Init": {
			reason: "The others wait for it.", spec: "initContainers: [{name: i, image: i}], " + plainSpec, want: "init container i exited with code 2",
			statuses: []string{`initContainerStatuses: [{name: i, state: {terminated: {exitCode: 2}}}], ` + in(`state: {waiting: {reason: PodInitializing}}`)},
		},
		"Sidecar": {
			reason: "It was killed because the other had ended.", spec: "restartPolicy: Never, initContainers: [{name: s, image: i, restartPolicy: Always}], " + plainSpec,
			statuses: []string{`initContainerStatuses: [{name: s, state: {terminated: {exitCode: 137}}}], ` + exited(7)}, want: "container c exited with code 7",
		},
		"NoCommand": {reason: "The runtime says why.", want: `container c cannot start: exec: "nope": not found`, statuses: []string{
			in(`state: ` + startError), in(`state: {waiting: {reason: RunContainerError}}, lastState: ` + startError),
		}},
		"NoImage": {
			reason: "Pulling and backing off read the same, in old and new versions.", want: "container c cannot pull the image repo/app:2: access denied",
			events: []string{`Failed: Failed to pull image "repo/app:2": ` + pullError, "Failed: Error: ErrImagePull"},
			statuses: []string{
				in(`state: {waiting: {reason: ErrImagePull, message: 'rpc error: code = Unknown desc = ` + pullError + `'}}`),
				in(`state: {waiting: {reason: ImagePullBackOff, message: 'Back-off pulling image "repo/app:2": ErrImagePull: ` + pullError + `'}}`),
				in(`state: {waiting: {reason: ImagePullBackOff, message: 'Back-off pulling image "repo/app:2"'}}`),
			},
		},
		"NoSecret": {
			reason: "The kubelet names it.", want: `container c cannot start: secret "s" not found`,
			statuses: []string{in(`state: {waiting: {reason: CreateContainerConfigError, message: 'secret "s" not found'}}`)},
		},
		"NoNode": {
			reason: "The scheduler says why.", want: "cannot be scheduled: 0/1 nodes are available: 1 Insufficient cpu.",
			statuses: []string{`conditions: [{type: PodScheduled, status: "False", message: "0/1 nodes are available: 1 Insufficient cpu. preemption: 0/1 nodes"}]`},
		},
		"NoVolume": {
			reason: "Only an event says why.", spec: "nodeName: node, " + plainSpec, statuses: []string{in(`state: {waiting: {reason: ContainerCreating}}`)},
			events: []string{"FailedMount: no such ConfigMap", "FailedMount: Unable to attach or mount volumes: timed out"}, want: "cannot start: no such ConfigMap",
		},
		"NoNetwork": {
			reason: "Each try has another sandbox.", spec: "nodeName: node, " + plainSpec, statuses: []string{"phase: Pending"},
			events: []string{`FailedCreatePodSandBox: sandbox "` + strings.Repeat("a1", 32) + `": no addresses`}, want: "cannot start: sandbox: no addresses",
		},
		"Evicted": {reason: "That is why its containers ended.", statuses: []string{`phase: Failed, reason: Evicted, message: "low on\ndisk", ` + exited(137)}, want: "Evicted: low on disk"},
		"Unready": {
			reason: "A crash long ago is not the cause, nor the probe's first error.", spec: probed("readinessProbe: {tcpSocket: {port: 80}}"),
			statuses: []string{in(running), in(crashed + running)},
			events:   []string{"Unhealthy: Readiness probe failed: refused", "Unhealthy: Readiness probe failed: read tcp 10.0.0.1:54321->10.0.0.2:80: reset"},
			want:     "container c has not passed its readiness probe: read tcp 10.0.0.2:80: reset",
		},
		"UnreadyCommand": {
			reason: "A command's output is not quoted.", spec: probed("readinessProbe: {exec: {command: [x]}}"), statuses: []string{in(running)},
			events: []string{"Unhealthy: Readiness probe failed: SECRET"}, want: "container c has not passed its readiness probe",
		},
		"NotAlive": {
			reason: "The exit code is the kubelet's doing.", spec: probed("livenessProbe: {tcpSocket: {port: 80}}"), statuses: []string{exited(137)},
			events: []string{"Unhealthy: Liveness probe failed: refused", "Killing: Container c failed liveness probe, will be restarted"},
			want:   "container c was killed by its liveness probe: refused",
		},
		"Gated": {
			reason: "Its containers are fine.", spec: "readinessGates: [{conditionType: example.org/lb}], " + plainSpec,
			statuses: []string{in("ready: true, " + running)}, want: "its readiness gate example.org/lb is not met",
		},
		"NodeLost": {
			reason: "Its containers seem fine.", statuses: []string{`phase: Running, conditions: [{type: Ready, status: "False"}], ` + in("ready: true, "+running)},
			events: []string{"NodeNotReady: Node is not ready"}, want: "its node is not ready",
		},
	} {
		t.Run(name, func(t *testing.T) {
			f := setUp(t)
			if tc.spec == "" {
				tc.spec = plainSpec
			}
			for i, status := range tc.statuses {
				p := f.with(fmt.Sprintf(`{apiVersion: v1, kind: Pod, metadata: {name: p%d, namespace: $NS}, spec: {%s}}`, i, tc.spec), status)
				f.events(p, tc.events...)
				f.expectCause(tc.reason, p, tc.want)
			}
		})
	}
}

func TestCauseOfADeployment(t *testing.T) {
	f := setUp(t)
	d := f.with(deployment, oneReady+`, conditions: [{type: Progressing, status: "True", message: 'ReplicaSet "new" is progressing.'}]`)
	f.plant(f.replicaSet(d, "old", 9), "a-old", "", exited(1))
	set := f.replicaSet(d, "new", 10)
	f.expectCause("The old revision's Pods are not the cause.", d, "")

	f.plant(set, "b-evicted", "", `phase: Failed, reason: Evicted`)
	f.plant(set, "c-new", "", exited(2))
	f.plant(set, "d-new", "", exited(2))
	const want = "Pod c-new: container c exited with code 2"
	f.expectCause("The first of the new ones is.", d, want)
	v, err := Check(t.Context(), f.Conn, append(f.decode(configMap), d), nil, false)
	harness.Must(t, err)
	mentions(t, v.Message, "api: "+want+" (1 of 3 ready); and 1 more")

	f.setStatus(set, `conditions: [{type: ReplicaFailure, status: "True", reason: FailedCreate, message: 'pods "new-x7" is forbidden: exceeded quota'}]`)
	f.expectCause("The name of the refused Pod changes with each try.", d, "cannot create a Pod: exceeded quota")

	f.forbid("replicasets")
	f.expectCause("The Deployment names its new ReplicaSet.", d, want)

	f.forbid("pods")
	f.Proxy.Reset()
	inspector := NewInspector(f.Conn)
	if got := inspector.Cause(t.Context(), d) + inspector.Cause(t.Context(), d); got != "" || len(f.Proxy.Requests(isInspection)) != 2 {
		t.Errorf("want no cause, and each refusal once; got %q after %v", got, f.Proxy.Requests())
	}
}

func TestCauseOfAStatefulSet(t *testing.T) {
	f := setUp(t)
	set := f.with(statefulSet, `observedGeneration: 1, replicas: 2, currentRevision: old, updateRevision: new`)
	refusal := `FailedCreate: create Pod db-1 in StatefulSet db failed error: pods "db-1" is forbidden: violates PodSecurity`
	f.events(set, refusal)
	f.expectCause("Only an event says that a Pod was refused.", set, "cannot create a Pod: violates PodSecurity")
	f.events(set, refusal, "SuccessfulCreate: db-1")
	f.expectCause("That is over.", set, "")

	f.plant(set, "db-0", "controller-revision-hash: old", exited(1))
	f.expectCause("An old Pod holds up the rollout.", set, "Pod db-0, of an earlier revision: container c exited with code 1")
	f.plant(set, "db-1", "controller-revision-hash: new", exited(2))
	f.expectCause("A new one comes first.", set, "Pod db-1: container c exited with code 2")

	f.Patch(t, harness.RefTo(set), `spec: {minReadySeconds: 1}`)
	f.expectCause("Its status is about an earlier spec.", set, "")
}

func TestCauseOfADaemonSet(t *testing.T) {
	f := setUp(t)
	set := f.with(strings.Replace(daemonSet, "OnDelete", "RollingUpdate", 1), noneUpdated+"0")
	f.plant(set, "a", `pod-template-generation: "0"`, exited(1))
	f.plant(set, "b", `pod-template-generation: "1"`, exited(2))
	f.expectCause("The old Pod is not the cause.", set, "Pod b: container c exited with code 2")
	f.setStatus(set, "updatedNumberScheduled: 2")
	f.expectCause("After a rollback it is up to date.", set, "Pod a: container c exited with code 1")
}

func TestWhatIsReadyIsNotInspected(t *testing.T) {
	f := setUp(t)
	objs := f.create(deployment)
	start := time.Now()
	harness.Must(t, Wait(t.Context(), f.Conn, objs, nil, false, nil, harness.Timeout, func(string) { f.setStatus(objs[0], rolledOut) }))
	if time.Since(start) >= InspectAfter {
		f.Proxy.Reset() // The machine has stalled, and a look was due.
	}
	_, err := Check(t.Context(), f.Conn, objs, nil, false)
	harness.Must(t, err)
	if got := f.Proxy.Requests(isInspection); len(got) > 0 {
		t.Errorf("want no request for Pods or events, got %v", got)
	}
}

func TestATimeOutGivesTheWorstCause(t *testing.T) {
	f := setUp(t)
	app, db := f.with(deployment, oneReady), f.with(statefulSet, `observedGeneration: 1, replicas: 2`)
	f.plant(f.replicaSet(app, "new", 1), "app", "", exited(1))
	f.plant(db, "db-0", "", in(`state: {waiting: {reason: ErrImagePull}}`))
	wait := func(ctx context.Context, conn *cluster.Connection, objs []*unstructured.Unstructured, timeout time.Duration, progress func(string)) error {
		return Wait(ctx, conn, objs, nil, false, nil, timeout, progress)
	}
	mentions(t, f.glance(wait, []*unstructured.Unstructured{app, db}), "timed out", "Pod db-0: container c cannot pull the image repo/app:2")
}

func TestACauseOutlastsAJobsPod(t *testing.T) {
	f := setUp(t)
	f.Proxy.Inject(harness.Fault{Match: harness.Matching(http.MethodGet, "/log"), Respond: func(w http.ResponseWriter, _ *http.Request) {
		_, _ = fmt.Fprint(w, "first\npassword hunter2\nlast\n")
	}})
	objs := f.start(strings.Replace(job, "Never", "OnFailure", 1))
	p := f.plant(objs[0], "try", "", exited(7))
	tail := &LogTail{Lines: 2, Bytes: 100, Redact: strings.NewReplacer("hunter2", "***").Replace}
	err := WaitFinished(t.Context(), f.Conn, objs, tail, harness.Timeout, func(message string) {
		if strings.Contains(message, "log") {
			t.Errorf("progress has the log, which keeps changing: %s", message)
		}
		if strings.Contains(message, "code 7") {
			f.Delete(t, harness.RefTo(p), client.GracePeriodSeconds(0))
			f.setStatus(objs[0], jobFailed)
		}
	})
	mentions(t, err, `once: Pod try: container c exited with code 7 (BackoffLimitExceeded); its log ends with "password ***\nlast"`)
}

func TestAPodMayWaitForANode(t *testing.T) {
	f := setUp(t)
	p := f.with(pod, `conditions: [{type: PodScheduled, status: "False", reason: Unschedulable}]`)
	p.SetCreationTimestamp(metav1.NewTime(time.Now().Add(-time.Hour)))
	if s := readiness(p, p); s.final() {
		t.Errorf("want it to be waited for, got %+v", s)
	}
}

func TestHasPods(t *testing.T) {
	f := setUp(t)
	set := f.with(statefulSet, `replicas: 1`)
	expect := func(reason string, o *unstructured.Unstructured, want bool) {
		t.Helper()
		if HasPods(t.Context(), f.Conn, o) != want {
			t.Errorf("%s\nwant %t", reason, want)
		}
	}
	expect("The Pods count, not the status.", set, false)
	f.plant(set, "db-0", "", isReady)
	expect("It has one.", set, true)
	expect("It is no workload.", f.start(configMap)[0], false)
	f.forbid("pods")
	expect("Without the right to list them, the status counts.", set, true)
	expect("This one's shows none.", f.start(deployment)[0], false)
}
