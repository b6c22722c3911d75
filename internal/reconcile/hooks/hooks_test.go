package hooks

import (
	"context"
	"fmt"
	"net/http"
	"slices"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"
	"github.com/pkg/errors"
	batchv1 "k8s.io/api/batch/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/providerhelm/provider-helm/apis/common"
	"github.com/providerhelm/provider-helm/test/harness"
)

var allEvents = []string{EventCleanup, EventPostSync, EventPostUninstall, EventPreUninstall, EventPreSync, EventPreApply, EventPrepare}

// hook's image tells harness.ByImage what becomes of its Jobs.
func hook(image string, events ...string) Hook {
	return Hook{Name: image, Image: image, Events: events}
}

func (f *fixture) apply(hooks ...Hook) HookRun {
	return HookRun{Hooks: hooks, Operation: common.OperationInstall, ID: "one", Owner: "owner", ProviderConfig: "default", Namespace: f.NS, Release: "web"}
}

func (f *fixture) run(a HookRun) Outcome { return Run(f.T.Context(), f.Conn, a, nil) }

func (f *fixture) job(name string) *batchv1.Job {
	f.T.Helper()
	job, err := f.Clientset.BatchV1().Jobs(f.NS).Get(f.T.Context(), name, metav1.GetOptions{})
	harness.Must(f.T, err)
	return job
}

func (f *fixture) names(apiVersion, kind string) []string {
	f.T.Helper()
	var names []string
	for _, o := range f.List(f.T, harness.Ref{APIVersion: apiVersion, Kind: kind, Namespace: f.NS}) {
		names = append(names, o.GetName())
	}
	return names
}

func (f *fixture) jobs() []string { return f.names("batch/v1", "Job") }
func (f *fixture) pods() []string { return f.names("v1", "Pod") }

func equal[T any](t *testing.T, reason string, want, got T) {
	t.Helper()
	if diff := cmp.Diff(want, got); diff != "" {
		t.Errorf("%s\n-want +got:\n%s", reason, diff)
	}
}

func mentions(t *testing.T, err error, parts ...string) {
	t.Helper()
	for _, part := range parts {
		if !strings.Contains(fmt.Sprint(err), part) {
			t.Errorf("%q does not mention %q", fmt.Sprint(err), part)
		}
	}
}

func TestSequence(t *testing.T) {
	t.Parallel()
	cases := map[string]struct {
		reason, failAt       string
		operation            common.Operation
		operations           []common.Operation
		afterHelm, helmFails bool
		// want lists the events that "ok" ran at, each with its HELM_RESULT.
		want string
	}{
		"Install":   {reason: "All five events run.", operation: common.OperationInstall, want: "Prepare PreApply PreSync Helm PostSync=Succeeded Cleanup=Succeeded"},
		"None":      {reason: "PreApply runs with no difference.", operation: common.OperationNone, want: "Prepare PreApply Cleanup"},
		"Uninstall": {reason: "It has two more events.", operation: common.OperationUninstall, want: "Prepare PreApply PreSync PreUninstall Helm PostUninstall=Succeeded PostSync=Succeeded Cleanup=Succeeded"},
		"Absent":    {reason: "Hooks must ask for it.", operation: common.OperationAbsent},
		"AbsentAsked": {
			reason: "This one does.", operation: common.OperationAbsent, operations: []common.Operation{common.OperationAbsent}, want: "Prepare PreApply Cleanup",
		},
		"OtherOperation":    {reason: "The hook is for installs only.", operation: common.OperationUpgrade, operations: []common.Operation{common.OperationInstall}, want: "Helm"},
		"PrepareFails":      {reason: "Only Cleanup is left.", operation: common.OperationUpgrade, failAt: EventPrepare, want: "Cleanup"},
		"PreApplyFails":     {reason: "PreSync was not reached.", operation: common.OperationUpgrade, failAt: EventPreApply, want: "Prepare Cleanup"},
		"PreSyncFails":      {reason: "PostSync undoes what it began.", operation: common.OperationUpgrade, failAt: EventPreSync, want: "Prepare PreApply PostSync Cleanup"},
		"PreUninstallFails": {reason: "Nothing was uninstalled.", operation: common.OperationUninstall, failAt: EventPreUninstall, want: "Prepare PreApply PreSync PostSync Cleanup"},
		"PostUninstallFails": {
			reason: "PostSync and Cleanup still run.", operation: common.OperationUninstall, afterHelm: true, failAt: EventPostUninstall, want: "PostSync=Succeeded Cleanup=Succeeded",
		},
		"PostSyncFails": {reason: "Its other hooks get their turn.", operation: common.OperationUpgrade, afterHelm: true, failAt: EventPostSync, want: "PostSync=Succeeded Cleanup=Succeeded"},
		"CleanupFails":  {reason: "Its other hooks get their turn.", operation: common.OperationNone, failAt: EventCleanup, want: "Prepare PreApply Cleanup"},
		"HelmFails": {
			reason: "Later hooks are told.", operation: common.OperationUninstall, helmFails: true, want: "Prepare PreApply PreSync PreUninstall Helm PostSync=Failed Cleanup=Failed",
		},
		"HelmFailedEarlier": {reason: "So they are after a restart.", operation: common.OperationUninstall, afterHelm: true, helmFails: true, want: "PostSync=Failed Cleanup=Failed"},
	}
	for name, tc := range cases {
		t.Run(name, func(t *testing.T) {
			f := setUp(t)
			f.Kubelet(t, f.NS, harness.ByImage)
			a := f.apply(hook("fail", tc.failAt), hook("ok", allEvents...))
			a.Hooks[1].Operations, a.Operation, a.AfterHelm, a.HelmFailed = tc.operations, tc.operation, tc.afterHelm, tc.helmFails
			var got []string
			a.Progress = func(_ string, results []Result) {
				if last := results[len(results)-1]; last.Result == ResultSucceeded {
					job := f.job(last.Job)
					step := job.Labels[LabelEvent]
					if env := job.Spec.Template.Spec.Containers[0].Env; env[len(env)-1].Name == "HELM_RESULT" {
						step += "=" + env[len(env)-1].Value
					}
					got = append(got, step)
				}
			}
			helm := func(context.Context) error {
				if got = append(got, "Helm"); tc.helmFails {
					return errors.New("broken")
				}
				return nil
			}
			if tc.operation == common.OperationNone || tc.operation == common.OperationAbsent || tc.afterHelm {
				helm = nil
			}

			out := Run(t.Context(), f.Conn, a, helm)
			equal(t, tc.reason, tc.want, strings.Join(got, " "))
			equal(t, "There is one Job for each result.", len(out.Results), len(f.jobs()))
			equal(t, "Runs foretells it.", len(out.Results) > 0, a.Runs())
			equal(t, "HelmRan", slices.Contains(got, "Helm"), out.HelmRan)
			equal(t, "HelmErr", out.HelmRan && tc.helmFails, out.HelmErr != nil)
			if tc.failAt == "" {
				harness.Must(t, out.HookErr)
				return
			}
			mentions(t, out.HookErr, "hook fail", tc.failAt, f.NS+"/"+a.jobName(a.Hooks[0], tc.failAt))
		})
	}
}

func TestNoHooksNeedNoAccess(t *testing.T) {
	f := setUp(t)
	f.Proxy.Inject(harness.Fault{Status: http.StatusForbidden})
	equal(t, "Helm runs.", Outcome{HelmRan: true}, Run(t.Context(), f.Conn, f.apply(), func(context.Context) error { return nil }))
	harness.Must(t, Clean(t.Context(), f.Conn, f.NS, "owner"))
	mentions(t, f.run(f.apply(hook("ok", EventPrepare))).HookErr, "Forbidden")
}

func TestUnusableNamespace(t *testing.T) {
	f := setUp(t)
	a := f.apply(hook("ok", EventPrepare))
	f.Delete(t, harness.Ref{APIVersion: "v1", Kind: "Namespace", Name: f.NS})
	f.Kubelet(t, f.NS, harness.ByImage)
	// Admission learns of the deletion through a cache.
	harness.Eventually(t, func() error {
		a.Attempt++
		if err := f.run(a).HookErr; !strings.Contains(fmt.Sprint(err), "namespace "+f.NS+" is being deleted") {
			return errors.Errorf("got %v", err)
		}
		return nil
	})

	a.Namespace = "nowhere"
	out := f.run(a)
	mentions(t, out.HookErr, "hook ok", "namespace nowhere does not exist")
	equal(t, "There is no Job to name.", []Result{{Name: "ok", Event: EventPrepare, Result: ResultFailed}}, out.Results)
}

func TestJobsAreBounded(t *testing.T) {
	f := setUp(t)
	f.Kubelet(t, f.NS, harness.ByImage)
	other := f.apply(hook("ok", EventPrepare))
	other.Owner = "other"
	neighbour := f.run(other).Results[0].Job

	a := f.apply(hook("fail", EventPrepare))
	var jobs []string
	for a.Attempt = range 4 {
		jobs = append(jobs, f.run(a).Results[0].Job)
		f.startPod(jobs[a.Attempt])
	}
	equal(t, "This attempt and the one before are kept.", slices.Sorted(slices.Values([]string{jobs[2], jobs[3], neighbour})), f.jobs())
	equal(t, "So are their Pods.", slices.Sorted(slices.Values(jobs[2:])), f.pods())

	a.ID, a.Hooks = "two", nil
	harness.Must(t, f.run(a).HookErr)
	equal(t, "The next apply removes them, even with no hooks.", []string{neighbour}, append(f.jobs(), f.pods()...))

	f.startPod(neighbour)
	harness.Must(t, Clean(t.Context(), f.Conn, f.NS, "other"))
	equal(t, "Clean leaves nothing.", nil, append(f.jobs(), f.pods()...))
}
