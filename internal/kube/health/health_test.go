package health

import (
	"context"
	"fmt"
	"net/http"
	"strings"
	"testing"
	"time"

	"github.com/google/go-cmp/cmp"
	"github.com/pkg/errors"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"

	"github.com/providerhelm/provider-helm/cluster/local"
	"github.com/providerhelm/provider-helm/internal/kube/cluster"
	"github.com/providerhelm/provider-helm/internal/kube/manifest"
	"github.com/providerhelm/provider-helm/test/direct"
	"github.com/providerhelm/provider-helm/test/harness"
)

const (
	deployment = `{apiVersion: apps/v1, kind: Deployment, metadata: {name: api, namespace: $NS}, spec: {replicas: 3,
		selector: {matchLabels: {a: b}}, template: {metadata: {labels: {a: b}}, spec: {containers: [{name: c, image: i}]}}}}`
	daemonSet = `{apiVersion: apps/v1, kind: DaemonSet, metadata: {name: agent, namespace: $NS}, spec: {updateStrategy: {type: OnDelete},
		selector: {matchLabels: {a: b}}, template: {metadata: {labels: {a: b}}, spec: {containers: [{name: c, image: i}]}}}}`
	statefulSet = `{apiVersion: apps/v1, kind: StatefulSet, metadata: {name: db, namespace: $NS}, spec: {replicas: 2,
		selector: {matchLabels: {a: b}}, template: {metadata: {labels: {a: b}}, spec: {containers: [{name: c, image: i}]}}}}`
	job = `{apiVersion: batch/v1, kind: Job, metadata: {name: once, namespace: $NS}, spec: {
		template: {spec: {restartPolicy: Never, containers: [{name: c, image: i}]}}}}`
	pod       = `{apiVersion: v1, kind: Pod, metadata: {name: p, namespace: $NS}, spec: {containers: [{name: c, image: i}]}}`
	configMap = `{apiVersion: v1, kind: ConfigMap, metadata: {name: settings, namespace: $NS}}`
	widget    = `{apiVersion: example.org/v1, kind: Widget, metadata: {name: w, namespace: $NS}, spec: {size: 1}}`
	widgetCRD = `{apiVersion: apiextensions.k8s.io/v1, kind: CustomResourceDefinition, metadata: {name: widgets.example.org}, spec: {
		group: example.org, scope: Namespaced, names: {kind: Widget, plural: widgets}, versions: [{name: v1, served: true, storage: true,
		subresources: {status: {}}, schema: {openAPIV3Schema: {type: object, x-kubernetes-preserve-unknown-fields: true}}}]}}`

	rolledOut = `observedGeneration: 1, replicas: 3, updatedReplicas: 3, readyReplicas: 3, availableReplicas: 3,
		conditions: [{type: Available, status: "True"}, {type: Progressing, status: "True", reason: NewReplicaSetAvailable}]`
	oneReady = `observedGeneration: 1, replicas: 3, updatedReplicas: 3, readyReplicas: 1, availableReplicas: 1`
	stuck    = `observedGeneration: 1, conditions: [{type: Progressing, status: "False", reason: ProgressDeadlineExceeded}]`

	noneUpdated = `observedGeneration: 1, desiredNumberScheduled: 2, currentNumberScheduled: 2, updatedNumberScheduled: 0, numberReady: `

	jobRunning  = `startTime: "2026-01-01T00:00:00Z", active: 1`
	jobComplete = `startTime: "2026-01-01T00:00:00Z", completionTime: "2026-01-01T00:00:01Z", succeeded: 1,
		conditions: [{type: SuccessCriteriaMet, status: "True"}, {type: Complete, status: "True"}]`
	jobFailed = `startTime: "2026-01-01T00:00:00Z", failed: 1,
		conditions: [{type: FailureTarget, status: "True"}, {type: Failed, status: "True", reason: BackoffLimitExceeded}]`
)

var onDeleteSet = strings.Replace(statefulSet, "spec: {", "spec: {updateStrategy: {type: OnDelete},", 1)

func (f *fixture) decode(docs ...string) []*unstructured.Unstructured {
	f.T.Helper()
	objs, err := local.Decode([]byte("---\n" + f.Expand(strings.Join(docs, "\n---\n"))))
	harness.Must(f.T, err)
	return objs
}

func (f *fixture) create(docs ...string) []*unstructured.Unstructured {
	f.T.Helper()
	objs := f.decode(docs...)
	f.ApplyObjects(f.T, objs...)
	return objs
}

func (f *fixture) setStatus(o *unstructured.Unstructured, status string) {
	f.T.Helper()
	f.PatchStatus(f.T, harness.RefTo(o), "status: {"+f.Expand(status)+"}")
}

func mentions(t *testing.T, got any, parts ...string) {
	t.Helper()
	for _, part := range parts {
		if !strings.Contains(fmt.Sprint(got), part) {
			t.Errorf("%q does not mention %q", fmt.Sprint(got), part)
		}
	}
}

// glance returns the result of a wait that has time for a single look. On a
// stalled machine that look can go unanswered, and is then made again.
func (f *fixture) glance(wait func(context.Context, *cluster.Connection, []*unstructured.Unstructured, time.Duration, func(string)) error, objs []*unstructured.Unstructured) (err error) {
	f.T.Helper()
	harness.Eventually(f.T, func() error {
		if err = wait(f.T.Context(), f.Conn, objs, time.Millisecond, nil); strings.Contains(fmt.Sprint(err), "cannot read") {
			return err
		}
		return nil
	})
	return err
}

func TestCheck(t *testing.T) {
	f := setUp(t)
	harness.Must(t, Wait(t.Context(), f.Conn, f.create(widgetCRD), nil, false, nil, harness.Timeout, nil))
	harness.Eventually(t, func() error {
		_, err := f.Conn.RESTMapping(t.Context(), f.decode(widget)[0].GroupVersionKind())
		return err
	})

	cases := map[string]struct {
		reason, object, status, edit, mention string
		absent, jobs, ready, failed           bool
	}{
		"RolledOut":       {reason: "All replicas are ready.", object: deployment, status: rolledOut, ready: true},
		"LostPods":        {reason: "Replicas are counted.", object: deployment, status: oneReady, mention: "Deployment $NS/api: 1 of 3 ready"},
		"Stuck":           {reason: "Its progress deadline has passed.", object: deployment, status: stuck, failed: true, mention: "$NS/api"},
		"StuckBefore":     {reason: "The failure is an earlier spec's.", object: deployment, status: stuck, edit: `spec: {replicas: 2}`},
		"ReadyBefore":     {reason: "The success is an earlier spec's.", object: deployment, status: rolledOut, edit: `spec: {minReadySeconds: 2}`},
		"Paused":          {reason: "It will never roll out.", object: deployment, edit: `spec: {paused: true}`, ready: true},
		"OnDelete":        {reason: "Nothing replaces its Pods.", object: daemonSet, status: noneUpdated + "2", ready: true},
		"OnDeleteDown":    {reason: "Its Pods must be ready.", object: daemonSet, status: noneUpdated + "1", mention: "1 of 2 ready"},
		"OnDeleteStale":   {reason: "The count is an earlier spec's.", object: daemonSet, status: noneUpdated + "2", edit: `spec: {minReadySeconds: 2}`},
		"OnDeleteSetDown": {reason: "So must a StatefulSet's.", object: onDeleteSet, status: `observedGeneration: 1, replicas: 2`, mention: "0 of 2 ready"},
		"OnDeleteSet":     {reason: "They need not be updated.", object: onDeleteSet, status: `observedGeneration: 1, replicas: 2, readyReplicas: 2, currentRevision: a, updateRevision: b`, ready: true},
		"OldPods":         {reason: "A rollout is not over while they run.", object: deployment, status: `observedGeneration: 1, replicas: 4, updatedReplicas: 3, readyReplicas: 3`, mention: "old Pods"},
		"NoStatus":        {reason: "It only has to exist.", object: configMap, ready: true},
		"Missing":         {reason: "It has to exist.", object: configMap, absent: true, mention: "ConfigMap $NS/settings"},
		"MissingKind":     {reason: "Its kind is not served.", object: strings.Replace(widget, "Widget", "Gadget", 1), absent: true, mention: "Gadget"},
		"FailedPod":       {reason: "It will not run again.", object: pod, status: `phase: Failed`, failed: true},
		"JobNotJudged":    {reason: "Jobs count only when asked.", object: job, status: jobFailed, ready: true},
		"JobRunning":      {reason: "To have started is not enough.", object: job, status: jobRunning, jobs: true},
		"JobComplete":     {reason: "It has completed.", object: job, status: jobComplete, jobs: true, ready: true},
		"JobFailed":       {reason: "It has failed.", object: job, status: jobFailed, jobs: true, failed: true, mention: "BackoffLimitExceeded"},
		"JobExpired":      {reason: "It is meant to disappear.", object: strings.Replace(job, "spec: {", "spec: {ttlSecondsAfterFinished: 0,", 1), absent: true, jobs: true, ready: true},
		"CustomUnready":   {reason: "It says so.", object: widget, status: `conditions: [{type: Ready, status: "False", reason: NoDisk}]`, mention: "NoDisk"},
		"CustomStalled":   {reason: "It says so.", object: widget, status: `conditions: [{type: Stalled, status: "True", message: no quota}]`, failed: true, mention: "no quota"},
		"CustomStalledBefore": {
			reason: "The condition is about an earlier spec.", object: widget,
			status: `conditions: [{type: Stalled, status: "True", observedGeneration: 1}]`, edit: `spec: {size: 2}`,
		},
		"CustomOddStatus": {reason: "A status of another shape says nothing.", object: widget, status: `observedGeneration: abc`, ready: true},
	}
	for name, tc := range cases {
		t.Run(name, func(t *testing.T) {
			f := setUp(t)
			objs := f.decode(tc.object)
			if !tc.absent {
				f.ApplyObjects(t, objs...)
			}
			if tc.status != "" {
				f.setStatus(objs[0], tc.status)
			}
			if tc.edit != "" {
				f.Patch(t, harness.RefTo(objs[0]), tc.edit)
			}
			got, err := Check(t.Context(), f.Conn, objs, nil, tc.jobs)
			harness.Must(t, err)
			if got.Ready != tc.ready || got.Failed != tc.failed {
				t.Errorf("%s\nwant ready %t and failed %t, got %+v", tc.reason, tc.ready, tc.failed, got)
			}
			mentions(t, got.Message, f.Expand(tc.mention))
		})
	}
}

func TestCheckNamesTheFailureFirst(t *testing.T) {
	f := setUp(t)
	objs := f.create(pod, configMap, job, deployment)
	f.setStatus(objs[3], stuck)
	got, err := Check(t.Context(), f.Conn, objs, nil, true)
	harness.Must(t, err)
	mentions(t, got.Message, "Deployment", "and 2 more")
}

func TestCheckDoesNotGuess(t *testing.T) {
	f := setUp(t)
	f.Proxy.Inject(harness.Fault{Match: harness.Matching("", "/configmaps/"), Status: http.StatusForbidden})
	_, err := Check(t.Context(), f.Conn, f.create(configMap), nil, false)
	mentions(t, err, "settings")
}

func TestCheckReadsThroughAnotherVersion(t *testing.T) {
	f := setUp(t)
	group := f.NS + ".example.org"
	direct.ServeGadgets(t, f.Cluster, group, true)
	objs := f.decode(`{apiVersion: $NS.example.org/v1, kind: Gadget, metadata: {name: g, namespace: $NS}}`)
	current := f.create(`{apiVersion: $NS.example.org/v2, kind: Gadget, metadata: {name: g, namespace: $NS}}`)[0]
	check := func(reason string, want Verdict) {
		t.Helper()
		got, err := Check(t.Context(), f.Conn, objs, nil, false)
		harness.Must(t, err)
		if diff := cmp.Diff(want, got); diff != "" {
			t.Errorf("%s\n-want +got:\n%s", reason, diff)
		}
	}
	check("Its own version is served.", Verdict{Ready: true})

	direct.ServeGadgets(t, f.Cluster, group, false)
	start := time.Now()
	check("The connection still remembers the version that has gone.", Verdict{Ready: true})

	f.setStatus(current, `conditions: [{type: Stalled, status: "True", message: no quota}]`)
	f.Proxy.Reset()
	check("It is judged, and not only found.", Verdict{Failed: true, Message: f.Expand("Gadget $NS/g: no quota"), Open: []manifest.Ref{manifest.RefTo(objs[0])}})
	// After a minute, discovery is due again.
	if requests := f.Proxy.Requests(); len(requests) != 1 && time.Since(start) < time.Minute {
		t.Errorf("want one read and no discovery, got %v", requests)
	}
}

func TestWaitFollowsARollout(t *testing.T) {
	f := setUp(t)
	objs := f.create(configMap, deployment)
	fault := f.Proxy.Inject(harness.Fault{Match: harness.Matching("", "/deployments/")})
	steps := []func(){fault.Remove, func() { f.setStatus(objs[1], rolledOut) }}
	var said []string
	harness.Must(t, Wait(t.Context(), f.Conn, objs, nil, false, nil, harness.Timeout, func(message string) {
		steps[len(said)]()
		said = append(said, message)
	}))

	want := []string{f.Expand("waiting for Deployment $NS/api")}
	if diff := cmp.Diff(want, said[1:]); diff != "" {
		t.Errorf("After the read error, the wait is reported once.\n-want +got:\n%s", diff)
	}
	if reads := f.Proxy.Requests(harness.Matching("", "/configmaps/")); len(reads) != 1 {
		t.Errorf("what is ready was read again: %v", reads)
	}
}

func TestWaitEnds(t *testing.T) {
	f := setUp(t)
	objs := f.create(deployment)
	mentions(t, Wait(t.Context(), f.Conn, objs, nil, false, nil, time.Millisecond, nil), "timed out", "Deployment "+f.NS+"/api")

	ctx, cancel := context.WithCancelCause(t.Context())
	superseded := errors.New("superseded")
	fault := f.Proxy.Inject(harness.Fault{Hang: true, Do: func() { cancel(superseded) }})
	if err := Wait(ctx, f.Conn, objs, nil, false, nil, time.Hour, nil); !errors.Is(err, superseded) {
		t.Errorf("want the context's cause, even while a read hangs; got %v", err)
	}
	fault.Remove()

	f.setStatus(objs[0], stuck)
	mentions(t, Wait(t.Context(), f.Conn, objs, nil, false, nil, time.Hour, nil), "Deployment "+f.NS+"/api: Progress deadline exceeded")
}

func TestWaitGone(t *testing.T) {
	f := setUp(t)
	objs := f.create(configMap)
	ref := harness.RefTo(objs[0])
	original := []*unstructured.Unstructured{&f.Get(t, ref).Unstructured}
	f.Patch(t, ref, `metadata: {finalizers: [example.org/hold]}`)
	f.Delete(t, ref)
	mentions(t, f.glance(WaitGone, objs), "settings", "example.org/hold")

	harness.Must(t, WaitGone(t.Context(), f.Conn, objs, harness.Timeout, func(string) { f.Patch(t, ref, `metadata: {finalizers: null}`) }))

	f.create(configMap)
	harness.Must(t, errors.Wrap(f.glance(WaitGone, original), "a namesake is another object"))
}

func waitFinished(ctx context.Context, conn *cluster.Connection, objs []*unstructured.Unstructured, timeout time.Duration, progress func(string)) error {
	return WaitFinished(ctx, conn, objs, nil, timeout, progress)
}

func TestWaitFinished(t *testing.T) {
	f := setUp(t)
	objs := f.create(job, pod, deployment)
	f.setStatus(objs[0], jobRunning)
	f.setStatus(objs[1], `phase: Running, conditions: [{type: Ready, status: "True"}]`)
	mentions(t, f.glance(waitFinished, objs), "Job", "and 1 more")

	f.setStatus(objs[0], "active: 0, "+jobComplete)
	f.setStatus(objs[1], `phase: Failed`)
	mentions(t, WaitFinished(t.Context(), f.Conn, objs, nil, time.Hour, nil), "Pod "+f.NS+"/p: ended with an error")

	f.Delete(t, harness.RefTo(objs[1]))
	mentions(t, WaitFinished(t.Context(), f.Conn, objs, nil, harness.Timeout, nil), "Pod "+f.NS+"/p: deleted")
}
