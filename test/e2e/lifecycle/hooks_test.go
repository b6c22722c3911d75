package lifecycle

import (
	"fmt"
	"net/http"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"
	"github.com/google/go-cmp/cmp/cmpopts"
	batchv1 "k8s.io/api/batch/v1"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/providerhelm/provider-helm/apis/common"
	"github.com/providerhelm/provider-helm/test/charthost"
	"github.com/providerhelm/provider-helm/test/harness"
)

// ran passes when status lists the hook "all" as having succeeded at these steps.
func ran(steps string) harness.Check {
	var want []common.HookResult
	for event := range strings.FieldsSeq(strings.Replace(steps, "Helm", "", 1)) {
		want = append(want, common.HookResult{Name: "all", Event: event, Result: "Succeeded"})
	}
	return atProvider("hooks", want, cmpopts.IgnoreFields(common.HookResult{}, "Job"))
}

func TestEachOperationRunsItsSequence(t *testing.T) {
	t.Parallel()
	c := harness.New(t)
	host := charthost.New(t, charthost.Options{})
	// The namespace does not exist yet, and the first hook needs it.
	r := c.Release(harness.ClusterScoped, "web", chartAt(host.Add(sample(c, "1.0.0")))+hooksOf(everyEvent())+`namespace: "${NS}-new"`)
	h := newRunner(c, r)
	told := func(job *batchv1.Job, operation, event, version, result string) {
		t.Helper()
		want := map[string]string{
			"HELM_HOOK_EVENT": event, "HELM_OPERATION": operation, "HELM_RELEASE_ID": c.Expand("${NS}/${NS}-new/web-${NS}"),
			"HELM_RELEASE_NAME": r.HelmName, "HELM_NAMESPACE": r.HelmNamespace, "HELM_CHART_NAME": "sample", "HELM_CHART_VERSION": version,
		}
		if result != "" {
			want["HELM_RESULT"] = result
		}
		if diff := cmp.Diff(want, variables(job)); diff != "" {
			t.Errorf("the variables of %s: -want +got:\n%s", job.Name, diff)
		}
		if job.Labels["helm.crossplane.io/hook"] != "all" || job.Labels["helm.crossplane.io/event"] != event {
			t.Errorf("the labels of %s do not name its hook and event: %v", job.Name, job.Labels)
		}
	}

	told(h.pass("Install", "Prepare PreApply PreSync"), "Install", "PreSync", "1.0.0", "")
	last := h.reach("Install", "Helm PostSync Cleanup")
	told(last, "Install", "Cleanup", "1.0.0", "Succeeded")
	r.Wait(harness.NotReady(last.Name), installed)
	h.end(last, harness.Succeeded)
	r.Wait(harness.Ready, ran(deploySteps), harness.Field("status.atProvider.hooks[4].job", last.Name))
	r.Stays(settle, harness.Ready, h.idle, h.keeps(5))

	r.Annotate(requestedAt, "1")
	told(h.pass("None", idleSteps), "None", "Cleanup", "1.0.0", "")
	r.Wait(harness.Ready, applied("None"), ran(idleSteps), installed, h.keeps(3))

	r.Edit(chartAt(host.Add(sample(c, "2.0.0"))))
	told(h.pass("Upgrade", "Prepare"), "Upgrade", "Prepare", "2.0.0", "")
	h.pass("Upgrade", "PreApply PreSync Helm PostSync Cleanup")
	r.Wait(harness.Ready, ran(deploySteps), upgraded, h.keeps(5))

	r.Delete()
	told(h.pass("Uninstall", uninstallSteps), "Uninstall", "Cleanup", "2.0.0", "Succeeded")
	r.Wait(harness.Gone, absent, h.keeps(0))
}

func TestAnApplyWithNoDifferenceRunsPreApplyAndMakesNoRevision(t *testing.T) {
	t.Parallel()
	c := harness.New(t)
	c.ConfigMap("defaults", map[string]string{"values.yaml": "message: one"})
	r := c.Release(harness.Namespaced, "web", serve(c, sample(c, "1.0.0"))+hooksOf(`{name: ensure, image: hook, events: [PreApply, PreSync]}`)+`
		valuesFrom: [{configMapKeyRef: {name: defaults}}]`)
	h := newRunner(c, r)
	h.pass("Install", "PreApply PreSync")
	r.Wait(harness.Ready, applied("Install"))
	h.history = []string{"deployed"}

	r.Edit(`maxHistory: 7`)
	h.pass("None", "PreApply")
	r.Wait(harness.Ready, applied("None"), installed, h.idle)

	// With a difference, here in a referenced input, PreSync runs too.
	c.ConfigMap("defaults", map[string]string{"values.yaml": "message: two"})
	h.pass("Upgrade", "PreApply PreSync")
	r.Wait(harness.Ready, applied("Upgrade"), upgraded)
	h.history = []string{"superseded", "deployed"}

	r.Patch(seldomPolled)
	r.Edit(`applyInterval: 1s`)
	job := h.reach("None", "PreApply PreApply PreApply")
	r.Wait(harness.Ready, upgraded, harness.Field("status.atProvider.hooks[0].job", job.Name))

	r.Edit(`hooks: null`)
	r.Wait(harness.Ready, upgraded, h.keeps(0), harness.Field("status.atProvider.hooks", ""))
}

func TestHooksOfOneEventRunInListedOrder(t *testing.T) {
	t.Parallel()
	c := harness.New(t)
	r := c.Release(harness.Namespaced, "web", serve(c, sample(c, "1.0.0"))+hooksOf(
		`{name: zebra, image: hook, events: [PreSync]}`,
		`{name: later, image: hook, events: [PreSync], operations: [Upgrade]}`,
		`{name: apple, image: hook, events: [PreSync]}`))
	h := newRunner(c, r)
	for _, want := range []string{"zebra", "apple"} {
		job := h.reach("Install", "PreSync")
		r.Wait(harness.NotReady(want, job.Name), h.idle)
		h.end(job, harness.Succeeded)
	}
	r.Wait(harness.Ready, installed, h.keeps(2))
}

func TestPausedAndObserveOnlyReleasesRunNoHooks(t *testing.T) {
	t.Parallel()
	c := harness.New(t, harness.Proxied)
	chart, hooks := serve(c, sample(c, "1.0.0")), hooksOf(everyEvent("Install", "Upgrade", "None", "Uninstall", "Absent"))
	observer := c.Release(harness.ClusterScoped, "observer", chart)
	observer.Wait(harness.Ready, installed)
	observer.Patch(observeOnly)
	observer.Wait(harness.Ready)
	c.Proxy.Reset()
	untouched := sent(c, 0, harness.IsWrite)

	paused := c.Release(harness.Namespaced, "paused", chart+hooks, `metadata: {annotations: {crossplane.io/paused: "true"}}`)
	vacant := c.Release(harness.Namespaced, "vacant", chart+hooks+`installed: false`, observeOnly)
	observer.Edit(hooks + `values: {message: other}`)
	vacant.Wait(harness.Ready)
	observer.Wait(harness.Ready)
	observer.Stays(settle, untouched)

	observer.Edit(`installed: false`)
	observer.Wait(harness.NotSynced("managementPolicies"))
	observer.Delete()
	observer.Wait(harness.Gone)
	observer.Stays(0, installed, untouched)

	paused.Annotate("crossplane.io/paused", "false")
	newRunner(c, paused).reach("Install", "Prepare")
}

// The API server's own admission judges the Pod that the Job would make.
func TestHookJobsAreRestrictedFitLongNamesAndShowRedactedLogs(t *testing.T) {
	t.Parallel()
	const password = "correct-horse-battery"
	c := harness.New(t, harness.Proxied)
	c.Target.Patch(t, c.Ref("v1", "Namespace", "${NS}"), `metadata: {labels: {pod-security.kubernetes.io/enforce: restricted}}`)
	c.Proxy.Inject(harness.Fault{Match: harness.Matching(http.MethodGet, "/log"), Respond: func(w http.ResponseWriter, _ *http.Request) {
		_, _ = fmt.Fprintf(w, "first line\n%slogging in with %s\nno such table\n", strings.Repeat("working\n", 50), password)
	}})
	c.Secret("database", map[string]string{"password": password})
	name := strings.Repeat("h", 63)
	r := c.Release(harness.Namespaced, "web", serve(c, sample(c, "1.0.0"))+hooksOf(
		`{name: quiet, image: hook, events: [Prepare]}`,
		`{name: `+name+`, image: hook, events: [PreSync], showLogs: true, command: [sh], args: [-c, migrate],
			env: [{name: DATABASE, value: shop}], podTemplate: {spec: {nodeSelector: {pool: jobs}}}}`)+`
		set: [{name: password, valueFrom: {secretKeyRef: {name: database, key: password}}}]`,
		`metadata: {annotations: {crossplane.io/external-name: `+strings.Repeat("r", 53)+`}}`)
	h := newRunner(c, r)
	runPod := func(job *batchv1.Job, outcome harness.Outcome) {
		t.Helper()
		pod := &corev1.Pod{
			ObjectMeta: metav1.ObjectMeta{Namespace: job.Namespace, GenerateName: job.Name + "-", Labels: job.Spec.Template.Labels},
			Spec:       job.Spec.Template.Spec,
		}
		harness.Must(t, c.Target.Client.Create(t.Context(), pod))
		c.SetOutcome("Pod", pod.Name, outcome)
		h.end(job, outcome)
	}

	runPod(h.reach("Install", "Prepare"), harness.Succeeded)
	job := h.reach("Install", "PreSync")
	pod := job.Spec.Template.Spec
	got := fmt.Sprint(pod.Containers[0].Command, pod.Containers[0].Args, pod.NodeSelector, variables(job)["DATABASE"])
	if diff := cmp.Diff("[sh] [-c migrate] map[pool:jobs]shop", got); diff != "" {
		t.Errorf("the hook's Pod: -want +got:\n%s", diff)
	}
	runPod(job, harness.Failed)
	r.Wait(harness.NotSynced(name, job.Name), harness.Event("HookLogs", name, "no such table"))

	runPod(h.reach("Install", "Prepare"), harness.Succeeded)
	runPod(h.reach("Install", "PreSync"), harness.Succeeded)
	o := r.Wait(harness.Ready, installed, harness.Field("status.atProvider.hooks[0].logs", ""), hides(c, password))
	if logs := o.Field("status.atProvider.hooks[1].logs"); !strings.Contains(logs, "logging in with") || strings.Contains(logs, "first line") {
		t.Errorf("want the tail of the log in status, got %q", logs)
	}

	r.Edit(`hooks: null`)
	r.Wait(harness.Ready, h.keeps(0))
	if pods := c.Target.List(t, c.Ref("v1", "Pod", "")); len(pods) > 0 {
		t.Errorf("the hooks' Pods are left: %v", pods)
	}
}
