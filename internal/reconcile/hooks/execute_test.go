package hooks

import (
	"context"
	"fmt"
	"net/http"
	"strings"
	"testing"
	"time"
	"unicode/utf8"

	"github.com/pkg/errors"
	batchv1 "k8s.io/api/batch/v1"
	corev1 "k8s.io/api/core/v1"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/providerhelm/provider-helm/cluster/local"
	"github.com/providerhelm/provider-helm/internal/schedule/operation"
	"github.com/providerhelm/provider-helm/test/harness"
)

// whenRunning calls do with each Job that Run begins to wait for.
func whenRunning(a HookRun, do func(job string)) HookRun {
	seen := ""
	a.Progress = func(_ string, results []Result) {
		if last := results[len(results)-1]; last.Result == ResultRunning && last.Job != seen {
			seen = last.Job
			do(last.Job)
		}
	}
	return a
}

// interrupt runs an apply until its first Job has a Pod.
func (f *fixture) interrupt(a HookRun, cause error, edits ...func(*corev1.Pod)) Outcome {
	f.T.Helper()
	ctx, cancel := context.WithCancelCause(f.T.Context())
	defer cancel(nil)
	out := Run(ctx, f.Conn, whenRunning(a, func(job string) { f.startPod(job, edits...); cancel(cause) }), func(context.Context) error { return nil })
	if !errors.Is(out.HookErr, cause) || out.HelmRan || len(out.Results) != 1 {
		f.T.Fatalf("want nothing more to run, and the cause; got %+v", out)
	}
	return out
}

func (f *fixture) podRef(name string) harness.Ref {
	return harness.Ref{APIVersion: "v1", Kind: "Pod", Namespace: f.NS, Name: name}
}

func (f *fixture) serveLogs(logs string) {
	f.Proxy.Inject(harness.Fault{Match: harness.Matching(http.MethodGet, "/log"), Respond: func(w http.ResponseWriter, _ *http.Request) { _, _ = fmt.Fprint(w, logs) }})
}

func TestRestartFindsItsJobs(t *testing.T) {
	f := setUp(t)
	a := f.apply(hook("ok", EventPreSync, EventCleanup))
	left := f.interrupt(a, errors.Wrap(operation.ErrShutdown, "SIGTERM")).Results[0]
	equal(t, "The hook is left running.", []string{ResultRunning, left.Job}, append([]string{left.Result}, f.pods()...))

	f.Kubelet(t, f.NS, harness.ByImage)
	first, again := f.run(a), f.run(a)
	harness.Must(t, first.HookErr)
	equal(t, "A finished attempt replays.", first, again)
	equal(t, "No Job is started twice.", 2, len(f.Proxy.Requests(harness.IsWrite)))
}

func TestCancelStopsTheJob(t *testing.T) {
	f := setUp(t)
	f.interrupt(f.apply(hook("hang", EventPreSync, EventCleanup)), errors.New("superseded"))
	equal(t, "Nothing is left to run.", nil, append(f.jobs(), f.pods()...))
}

func TestNextApplyWaitsForPods(t *testing.T) {
	f := setUp(t)
	a := f.apply(hook("ok", EventPreSync))
	// With no kubelet, a Pod on a node stays until it is deleted by force.
	old := f.interrupt(a, operation.ErrShutdown, func(p *corev1.Pod) { p.Spec.NodeName, p.Spec.TerminationGracePeriodSeconds = "n", new(int64(600)) }).Results[0].Job

	f.Proxy.Reset()
	a.ID = "two"
	result := make(chan Outcome, 1)
	go func() { result <- f.run(a) }()
	harness.Eventually(t, func() error {
		if looks := len(f.Proxy.Requests(harness.Matching(http.MethodGet, "/pods"))); looks < 3 {
			return errors.Errorf("%d looks at the Pods", looks)
		}
		return nil
	})
	equal(t, "The old Job is gone, and the new one waits.", nil, f.jobs())

	f.Kubelet(t, f.NS, harness.ByImage)
	f.Delete(t, f.podRef(old), client.GracePeriodSeconds(0))
	harness.Must(t, (<-result).HookErr)
}

func TestUnreachableNodeDoesNotBlock(t *testing.T) {
	f := setUp(t)
	f.interrupt(f.apply(hook("hang", EventPreSync)), errors.New("superseded"), func(p *corev1.Pod) {
		p.Spec.NodeName, p.Spec.TerminationGracePeriodSeconds = "n", new(int64(1))
	})
	if pods := f.pods(); len(pods) != 1 || f.Get(t, f.podRef(pods[0])).GetDeletionTimestamp() == nil {
		t.Errorf("want one Pod, still terminating; got %v", pods)
	}
}

func TestTimeout(t *testing.T) {
	f := setUp(t)
	f.serveLogs("waiting for the lock\n")
	a := f.apply(hook("hang", EventPreSync))
	a.Hooks[0].Timeout, a.Hooks[0].ShowLogs = time.Hour, true
	job := f.interrupt(a, operation.ErrShutdown).Results[0].Job
	f.PatchStatus(t, f.podRef(job), `status: {containerStatuses: [{name: hook, state: {waiting: {reason: ImagePullBackOff}}}]}`)

	// The time-out is not part of the Job's name, so this is as if an hour had passed.
	a.Hooks[0].Timeout = time.Millisecond
	want := []Result{{Name: "hang", Event: EventPreSync, Result: ResultTimedOut, Job: job, Logs: "waiting for the lock"}}
	for _, reason := range []string{"The Job that was found times out.", "It is still known to have, with its Pod gone."} {
		out := f.run(a)
		equal(t, reason, want, out.Results)
		equal(t, reason, nil, f.pods())
		mentions(t, out.HookErr, "hook hang", job, "cannot pull the image")
		a.Hooks[0].Timeout = time.Hour
	}
}

func TestReadErrorsAndDeletion(t *testing.T) {
	f := setUp(t)
	a := whenRunning(f.apply(hook("hang", EventPreSync)), func(job string) {
		f.Proxy.Inject(harness.Fault{Match: harness.Matching(http.MethodGet, "/jobs/"), Nth: 1})
		f.startPod(job)
		f.Delete(t, harness.Ref{APIVersion: "batch/v1", Kind: "Job", Namespace: f.NS, Name: job}, client.PropagationPolicy("Background"))
	})
	mentions(t, f.run(a).HookErr, "hook hang", "deleted")
	equal(t, "The orphan is stopped.", nil, f.pods())
}

func TestLostAnswerToACreate(t *testing.T) {
	f := setUp(t)
	f.Kubelet(t, f.NS, harness.ByImage)
	f.Proxy.Inject(harness.Fault{Match: harness.IsWrite, Nth: 1, After: true})
	harness.Must(t, f.run(f.apply(hook("ok", EventPrepare))).HookErr)
	equal(t, "The Job is found instead of made again.", 1, len(f.Proxy.Requests(harness.IsWrite)))
}

func TestLogs(t *testing.T) {
	t.Parallel()
	key := strings.Repeat("SECRET line of a key\n", 200)
	cases := map[string]struct {
		reason, logs, wantEnd string
		hidden                bool
	}{
		"Hidden":    {reason: "Logs are opt-in.", logs: "done\n", hidden: true},
		"LongKey":   {reason: "A secret is redacted before the tail is cut.", logs: "start\n" + key + "end\n", wantEnd: "start\n***end"},
		"ManyLines": {reason: "The end is what is shown.", logs: strings.Repeat("x\n", 5000) + "end\n", wantEnd: "x\nend"},
		"OneLine":   {reason: "A line is cut between characters.", logs: strings.Repeat("é", 1<<20) + "end", wantEnd: "éend"},
	}
	for name, tc := range cases {
		t.Run(name, func(t *testing.T) {
			f := setUp(t)
			f.serveLogs(tc.logs)
			a := whenRunning(f.apply(hook("fail", EventPrepare)), func(job string) {
				f.startPod(job)
				f.PatchStatus(t, f.podRef(job), `status: {phase: Failed, containerStatuses: [{name: hook, state: {terminated: {exitCode: 42, message: SECRET}}}]}`)
				(&harness.Case{T: t, Namespace: f.NS, Target: f.Cluster}).SetOutcome("Job", job, harness.Failed)
			})
			a.Hooks[0].ShowLogs, a.Redact = !tc.hidden, strings.NewReplacer(key, "***").Replace

			out := f.run(a)
			mentions(t, out.HookErr, "code 42")
			got := out.Results[0].Logs
			bounded := len(got) <= shownBytes && strings.Count(got, "\n") < shownLines && utf8.ValidString(got)
			if !bounded || !strings.HasSuffix(got, tc.wantEnd) || (got == "") != tc.hidden || strings.Contains(fmt.Sprint(out), "SECRET") {
				t.Errorf("%s\ngot %+v", tc.reason, out)
			}
		})
	}
}

func TestWithTheJobController(t *testing.T) {
	harness.NeedControllers(t)
	t.Parallel()
	f := setUpOn(t, harness.NewCluster(t, local.Options{}))
	bin, err := local.Binary("kube-controller-manager")
	harness.Must(t, err)
	manager, err := harness.ControlPlane(t).Run(local.Command{Path: bin, Args: []string{"--kubeconfig=" + f.KubeconfigPath, "--controllers=job", "--leader-elect=false", "--secure-port=0"}})
	harness.Must(t, err)
	t.Cleanup(manager.Kill)
	awaitPods := func(n int) {
		harness.Eventually(t, func() error {
			if pods := f.pods(); len(pods) != n {
				return errors.Errorf("want %d Pods, got %v", n, pods)
			}
			return nil
		})
	}

	a := f.apply(hook("any", EventPrepare))
	harness.Must(t, f.run(whenRunning(a, func(string) {
		awaitPods(1)
		f.PatchStatus(t, f.podRef(f.pods()[0]), `status: {phase: Succeeded}`)
	})).HookErr)

	a.ID, a.Hooks[0].Timeout = "two", time.Millisecond
	result := f.run(whenRunning(a, func(string) { awaitPods(1) })).Results[0]
	equal(t, "The Pod is never scheduled.", ResultTimedOut, result.Result)
	harness.Eventually(t, func() error {
		conditions := f.job(result.Job).Status.Conditions
		if len(conditions) == 0 || conditions[len(conditions)-1].Type != batchv1.JobFailed {
			return errors.Errorf("the Job could still get a Pod: %v", conditions)
		}
		return nil
	})
	awaitPods(0)

	ctx, cancel := context.WithTimeout(t.Context(), harness.Timeout)
	defer cancel()
	a.ID, a.Hooks[0].Timeout, a.Hooks[0].PodTemplate = "three", time.Hour, []byte(`{"spec": {"hostPID": true}}`)
	a.Progress = func(message string, _ []Result) {
		if strings.Contains(message, "hostPID") {
			cancel()
		}
	}
	if err := Run(ctx, f.Conn, a, nil).HookErr; !errors.Is(err, context.Canceled) {
		t.Errorf("progress never said why the Pod is refused: %v", err)
	}
}
