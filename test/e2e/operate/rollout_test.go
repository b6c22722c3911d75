package operate_test

import (
	"testing"
	"time"

	"github.com/providerhelm/provider-helm/test/charthost"
	"github.com/providerhelm/provider-helm/test/harness"
)

func TestARolloutHoldsAcrossShardsRestartsAndLostStatus(t *testing.T) {
	t.Parallel()
	c, host := ownProvider(t), charthost.New(t, charthost.Options{})
	first, second := c.StartProvider("--shard-selector=shard!=b", "--poll=10m"), c.StartProvider("--shard-selector=shard=b", "--poll=10m")
	host.Add(charthost.Sample("sample", "1.0.0"))
	chart := `chart: {repository: "` + host.URL + `", name: sample, version: 1.x}` + "\n"
	canary := c.Release(harness.Namespaced, "canary", chart, `metadata: {labels: {wave: canary}}`)
	rest := c.Release(harness.Namespaced, "rest", chart+`rollout: {after: {matchLabels: {wave: canary}}}`, inShardB)
	canary.Wait(harness.Ready)
	rest.Wait(harness.Ready)
	const done, waiting = `provider_helm_rollout_releases{chart="sample", phase="done"}`, `provider_helm_releases_waiting{reason="WaitingForRollout"}`
	held := harness.All(harness.NotReady("WaitingForRollout", canary.Name), harness.Revision(1))

	// With its shard down, the canary is Ready with this very id, but for an older spec.
	first.Terminate(t)
	canary.Edit(`values: {message: second}`)
	rest.Edit(`values: {message: second}`)
	rest.Wait(held)
	canary = c.Restore(canary)
	second.Kill()
	second.Restart(t)
	waitMetrics(t, second, map[string]float64{waiting: 1, done: 0})
	rest.Wait(held)
	first.Restart(t)
	rest.Wait(harness.Ready, harness.Revision(2))
	canary.Wait(harness.Ready, harness.Revision(2))

	// A restart does not forget a version that only a reconcile request has found.
	host.Add(charthost.Sample("sample", "1.1.0"))
	rest.Annotate("crossplane.io/reconcile-requested-at", "1")
	rest.Wait(harness.NotReady("WaitingForRollout", "1.1.0"), harness.Field("status.lastHandledReconcileAt", "1"))
	second.Restart(t)
	canary.Annotate("crossplane.io/reconcile-requested-at", "1")
	rest.Wait(harness.Ready, harness.Version("1.1.0"), harness.Field("status.atProvider.refreshPending", ""))
	waitMetrics(t, second, map[string]float64{waiting: 0, done: 1})
}

func TestASoakCountsOnlyWhileAProviderWatches(t *testing.T) {
	t.Parallel()
	c, host := ownProvider(t), charthost.New(t, charthost.Options{})
	first, _ := c.StartProvider("--shard-selector=shard!=b", "--poll=10m"), c.StartProvider("--shard-selector=shard=b", "--poll=10m")
	canary := c.Release(harness.Namespaced, "canary", workload(host, "1.0.0"), `metadata: {labels: {wave: canary}}`)
	rest := c.Release(harness.Namespaced, "rest", workload(host, "1.0.0")+`rollout: {soak: 1h, after: {matchLabels: {wave: canary}}}`, inShardB)
	rest.Wait(harness.Ready)
	canary.Edit(workload(host, "2.0.0"))
	rest.Edit(workload(host, "2.0.0"))
	canary.Wait(harness.Revision(2))
	c.SetOutcome("Deployment", canary.HelmName, harness.Succeeded)
	rest.Wait(harness.NotReady("has to stay healthy"))

	first.Kill()
	c.SetOutcome("Deployment", canary.HelmName, harness.Pending)
	rest.Edit(`rollout: {soak: 1s}`)
	rest.Stays(3*time.Second, harness.Revision(1))
	first.Restart(t)
	rest.Wait(harness.NotReady("WaitingForRollout", "is unhealthy"), harness.Revision(1))
}

// workload returns the line that names a chart of one Deployment, whose image has the chart's version.
func workload(host *charthost.Host, version string) string {
	return `chart: {url: "` + host.Add(charthost.Chart{Name: "app", Version: version, Templates: map[string]string{"app.yaml": `
{apiVersion: apps/v1, kind: Deployment, metadata: {name: "{{ .Release.Name }}"}, spec: {selector: {matchLabels: {app: app}},
  template: {metadata: {labels: {app: app}}, spec: {containers: [{name: app, image: "app:{{ .Chart.Version }}"}]}}}}`}}) + `"}` + "\n"
}
