package deploy_test

import (
	"fmt"
	"testing"

	"github.com/providerhelm/provider-helm/test/charthost"
	"github.com/providerhelm/provider-helm/test/harness"
)

func chartWithImage(version string) charthost.Chart {
	return charthost.Chart{Name: "app", Version: version, AppVersion: "app-" + version, Templates: map[string]string{"pod.yaml": `
apiVersion: apps/v1
kind: Deployment
metadata: {name: web}
spec:
  selector: {matchLabels: {app: web}}
  template: {metadata: {labels: {app: web}}, spec: {containers: [{name: web, image: {{ .Values.image }}}]}}
`}}
}

func deployedAt(revision int, version string) harness.Check {
	return harness.All(
		harness.Field("status.atProvider.deployed.revision", fmt.Sprint(revision)),
		harness.Field("status.atProvider.deployed.version", version),
		harness.Field("status.atProvider.deployed.appVersion", "app-"+version))
}

func TestStateStaysDeployedThroughAnUpgradeThatWorks(t *testing.T) {
	c, host := setup(t)
	c.Kubelet(harness.ByImage)
	spec := func(version, image string) string {
		return fmt.Sprintf(`{chart: {url: %q}, wait: true, values: {image: %s}}`, host.Add(chartWithImage(version)), image)
	}
	r := c.Release(harness.Namespaced, "web", spec("1.0.0", "good"))
	first := r.Wait(at(1, "1.0.0"), deployedAt(1, "1.0.0"))
	versions := c.Control.Watch(t, r.Ref, first.GetResourceVersion())

	r.Edit(spec("1.1.0", "hang"))
	r.Wait(harness.NotReady("waiting for Deployment"), harness.Field("status.atProvider.history[0].state", "pending-upgrade"),
		harness.Revision(1), harness.Version("1.0.0"), deployedAt(1, "1.0.0"))
	// An edit interrupts that upgrade, which is no failure either.
	r.Edit(spec("1.2.0", "good"))
	r.Wait(harness.Ready, deployedAt(3, "1.2.0"), harness.History("superseded", "failed", "deployed"))

	for _, o := range versions() {
		equal(t, "state", "deployed", o.Field("status.atProvider.state"))
		equal(t, "the revision that is deployed", o.Field("status.atProvider.revision"), o.Field("status.atProvider.deployed.revision"))
	}
}

func TestAnUpgradeThatWaitsWritesStatusThreeTimes(t *testing.T) {
	t.Parallel()
	for name, slowDownload := range map[string]bool{"QuickDownload": false, "SlowDownload": true} {
		t.Run(name, func(t *testing.T) {
			c, host := setup(t)
			spec := func(version string) string {
				return fmt.Sprintf(`{chart: {url: %q}, wait: true, healthCheck: true, values: {image: "app:%s"}}`, host.Add(chartWithImage(version)), version)
			}
			r := c.Release(harness.Namespaced, "web", spec("1.0.0"))
			c.SetOutcome("Deployment", "web", harness.Succeeded)
			versions := c.Control.Watch(t, r.Ref, r.Wait(at(1, "1.0.0")).GetResourceVersion())

			next := spec("1.1.0")
			if slowDownload {
				host.Hang()
			}
			r.Edit(next)
			if slowDownload {
				r.Wait(harness.NotReady("ResolvingChart"))
				host.Up()
			}
			r.Wait(harness.NotReady("Upgrading", "waiting for Deployment"))
			// The rollout moves on while the Release is polled.
			for _, counts := range []string{"readyReplicas: 0, availableReplicas: 0", "replicas: 2, readyReplicas: 1"} {
				c.Target.PatchStatus(t, c.Ref("apps/v1", "Deployment", "web"), "status: {observedGeneration: 2, "+counts+"}")
				r.Stays(rest, harness.NotReady("Upgrading"))
			}
			c.SetOutcome("Deployment", "web", harness.Succeeded)
			restsAt(r, at(2, "1.1.0"))

			// The first version is the edit.
			if writes := versions()[1:]; len(writes) > 3 {
				t.Errorf("status was written %d times:\n%s", len(writes), writes)
			}
		})
	}
}

func TestDeployedOutlastsFailuresAndALostStatus(t *testing.T) {
	c, host := setup(t)
	r := c.Release(harness.ClusterScoped, "web", fmt.Sprintf(`{chart: {url: %q}, values: {image: good}, remediation: {retries: 5, backoff: 1ms}}`, host.Add(chartWithImage("1.0.0"))))
	since := r.Wait(at(1, "1.0.0")).Field("status.atProvider.deployed.at")

	r.Edit(fmt.Sprintf(`{chart: {url: %q}, values: {image: '""'}}`, host.Add(chartWithImage("1.1.0"))))
	failed := harness.All(harness.Field("status.atProvider.state", "failed"), harness.Version("1.1.0"),
		deployedAt(1, "1.0.0"), harness.Field("status.atProvider.deployed.at", since), harness.Field("status.atProvider.history[5].revision", "1"))
	r.Wait(harness.NotReady("RetriesExhausted"), failed)
	equal(t, "the version in kubectl get", "1.0.0", c.Control.Columns(t, r.Ref)["VERSION"])

	r.Edit(`remediation: {retries: 0}`)
	r = c.Restore(r)
	r.Wait(harness.NotReady("RetriesExhausted"), failed)

	r.Edit(`installed: false`)
	r.Wait(harness.Ready, harness.Field("status.atProvider.deployed", ""))
}
