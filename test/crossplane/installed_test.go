//go:build crossplane

package crossplane

import (
	"testing"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/providerhelm/provider-helm/test/charthost"
	"github.com/providerhelm/provider-helm/test/harness"
)

func TestInstalledByEnvironment(t *testing.T) {
	w := startCrossplane(t)
	w.startProvider(t)
	w.storeKubeconfig(t, "default", "staging", w.staging)
	w.control.ApplyObjects(t, example(t, "provider-config/provider-config-kubeconfig.yaml")...)
	w.startFunctions(t)

	const dir = "features/by-environment"
	w.offer(t, dir, exampleChart, charthost.New(t, charthost.Options{}).Add(podinfo("1.0.0")))

	site := example(t, dir+"/site.yaml", "environment: dev", "environment: prod")[0]
	w.control.ApplyObjects(t, site)
	ref := harness.RefTo(site)
	part := func(name string) *harness.Release {
		return w.track(t, w.staging, harness.Ref{APIVersion: harness.Namespaced.APIVersion(), Kind: "Release", Namespace: ref.Namespace, Name: ref.Name + "-" + name})
	}
	app, mock := part("app"), part("mock")

	for _, step := range []struct {
		reason, environment string
		mock                harness.Check
		jobs                int
	}{
		{"Where the mock never was, nothing is done for it.", "prod", harness.History(), 0},
		{"Another environment installs it.", "dev", harness.History("deployed"), 0},
		{"Switching it off runs its hook and uninstalls it.", "prod", harness.History(), 1},
	} {
		t.Log(step.reason)
		w.control.Patch(t, ref, `spec: {environment: `+step.environment+`}`)
		mock.Wait(step.mock, harness.Ready)
		w.waitFor(t, ref, "Ready", metav1.ConditionTrue, "")
		app.Wait(harness.Ready, harness.History("deployed"))
		if jobs := w.staging.List(t, harness.Ref{APIVersion: "batch/v1", Kind: "Job", Namespace: ref.Namespace}); len(jobs) != step.jobs {
			t.Errorf("want %d hook Jobs, got %v", step.jobs, jobs)
		}
	}
}
