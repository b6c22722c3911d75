package lifecycle

import (
	"net/http"
	"strings"
	"testing"

	batchv1 "k8s.io/api/batch/v1"

	"github.com/providerhelm/provider-helm/test/harness"
)

// One Release is held at each event, so that one crash interrupts them all.
// Others are at rest, and the restart must leave them so.
func TestACrashRepeatsNoHookTestOrPlan(t *testing.T) {
	t.Parallel()
	c := harness.New(t, harness.OwnProvider, harness.Proxied)
	c.StartProvider()
	chart := serve(c, sample(c, "1.0.0"))

	steady := c.Release(harness.Namespaced, "steady", serve(c, sample(c, "1.0.0", testPod))+hooksOf(everyEvent())+`test: {enabled: true}`)
	planned := c.Release(harness.Namespaced, "planned", chart+hooksOf(everyEvent())+`approval: Manual`)
	type held struct {
		operation, steps, event string
		done                    harness.Check

		h   *runner
		job *batchv1.Job
	}
	ready, gone := harness.All(harness.Ready, installed), harness.All(harness.Gone, absent)
	all := []*held{
		{operation: "Install", steps: deploySteps, event: "Prepare", done: ready},
		{operation: "Install", steps: deploySteps, event: "PreSync", done: ready},
		{operation: "Install", steps: deploySteps, event: "PostSync", done: ready},
		{operation: "None", steps: idleSteps, event: "PreApply", done: harness.All(ready, applied("None"))},
		{operation: "Uninstall", steps: uninstallSteps, event: "PreUninstall", done: gone},
		{operation: "Uninstall", steps: uninstallSteps, event: "PostUninstall", done: gone},
		{operation: "Uninstall", steps: uninstallSteps, event: "Cleanup", done: gone},
	}
	for i, x := range all {
		x.h = newRunner(c, c.Release(harness.Scopes[i%2], strings.ToLower(x.event), chart+hooksOf(everyEvent(x.operation))))
	}
	rest := newRunner(c, steady)
	rest.pass("Install", deploySteps)
	c.SetOutcome("Pod", "check", harness.Succeeded)
	steady.Wait(harness.Ready, happened("TestsPassed", 1))
	// Events are sent in the background, and the kill would lose one that is not yet stored.
	id := planOf(planned, happened("Planned", 1))

	jobs := 5
	for _, x := range all {
		if r := x.h.release; x.operation != "Install" {
			r.Wait(ready)
			x.h.history = []string{"deployed"}
			if x.operation == "None" {
				r.Annotate(requestedAt, "1")
			} else {
				r.Delete()
			}
		}
		through, _ := splitAt(x.steps, x.event)
		x.job = x.h.reach(x.operation, through)
		jobs += len(strings.Fields(strings.Replace(x.steps, "Helm", "", 1)))
	}

	c.Provider.Kill()
	// One Job ends while nobody is looking.
	all[1].h.end(all[1].job, harness.Succeeded)
	before := map[*held]int{}
	for _, x := range all {
		before[x] = len(c.Proxy.Requests(harness.Matching(http.MethodGet, x.job.Name)))
	}
	c.Provider.Restart(t)

	for _, x := range all {
		x.h.release.Wait(read(c, before[x]+1, x.job.Name), onTarget(c, x.h.ref(x.job), "metadata.uid", string(x.job.UID)))
		x.h.end(x.job, harness.Succeeded)
	}
	for _, x := range all {
		if _, after := splitAt(x.steps, x.event); after != "" {
			x.h.pass(x.operation, after)
		}
		x.h.release.Wait(x.done)
	}
	steady.Stays(settle, harness.Ready, installed, rest.idle,
		sent(c, jobs, harness.Matching(http.MethodPost, "/jobs")), sent(c, 1, harness.Matching(http.MethodPost, "/pods")))
	planned.Wait(awaiting, harness.Field("status.atProvider.plan.id", id), happened("Planned", 1), absent)
}

func TestANewerSpecOrADeletionStopsTheRunningJobFirst(t *testing.T) {
	t.Parallel()
	c := harness.New(t)
	r := c.Release(harness.Namespaced, "web", serve(c, sample(c, "1.0.0"))+hooksOf(everyEvent()), seldomPolled)
	h := newRunner(c, r)
	supersede := func(running *batchv1.Job, change func(), operation string) {
		t.Helper()
		pod := c.Ref("v1", "Pod", running.Name)
		c.Target.Apply(t, c.Expand(`{apiVersion: v1, kind: Pod, metadata: {namespace: "${NS}", name: `+pod.Name+`, labels: {job-name: `+running.Name+`}},
			spec: {containers: [{name: hook, image: hook}]}}`))
		change()
		next := h.reach(operation, "Prepare")
		r.Stays(0, missing(c, h.ref(running)), missing(c, pod))
		h.end(next, harness.Succeeded)
	}

	supersede(h.reach("Install", "Prepare PreApply PreSync"), func() { r.Edit(`values: {message: second}`) }, "Install")
	job := h.reach("Install", "PreApply PreSync Helm PostSync")
	r.Stays(0, installed, onTarget(c, c.Ref("v1", "ConfigMap", r.HelmName), "data.message", "second"))

	supersede(job, func() { r.Edit(`values: {message: third}`) }, "Upgrade")
	supersede(h.reach("Upgrade", "PreApply PreSync"), r.Delete, "Uninstall")
	h.pass("Uninstall", "PreApply PreSync PreUninstall Helm PostUninstall PostSync Cleanup")
	r.Wait(harness.Gone, absent, h.keeps(0))
}

// Every new generation starts an apply, also while the last one is unfinished.
func TestAnEditDuringPostSyncStillGetsItsPreApply(t *testing.T) {
	t.Parallel()
	c := harness.New(t)
	notify := `{name: notify, image: hook, events: [PostSync]}`
	r := c.Release(harness.ClusterScoped, "web", serve(c, sample(c, "1.0.0"))+hooksOf(notify), seldomPolled)
	h := newRunner(c, r)
	h.reach("Install", "Helm PostSync")
	r.Edit(hooksOf(notify, `{name: ensure, image: hook, events: [PreApply]}`))
	h.pass("Install", "PostSync")
	h.pass("None", "PreApply")
	r.Wait(harness.Ready, installed, h.idle)
}
