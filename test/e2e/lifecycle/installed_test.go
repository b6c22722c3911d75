package lifecycle

import (
	"testing"

	"github.com/providerhelm/provider-helm/test/charthost"
	"github.com/providerhelm/provider-helm/test/harness"
)

var notInstalled = harness.All(harness.Ready, harness.Condition("Ready", "True", "NotInstalled"), absent)

func TestInstalledFalseUninstallsAndTrueInstallsAgain(t *testing.T) {
	t.Parallel()
	c := harness.New(t)
	r := c.Release(harness.Namespaced, "web", serve(c, sample(c, "1.0.0"))+hooksOf(everyEvent("Uninstall", "Absent")))
	config := c.Ref("v1", "ConfigMap", r.HelmName)
	r.Wait(harness.Ready, installed, exists(c, config))
	h := newRunner(c, r, "deployed")

	r.Edit(`installed: false`)
	h.pass("Uninstall", uninstallSteps)
	r.Wait(notInstalled, missing(c, config), ran(uninstallSteps))
	r.Stays(settle, notInstalled, h.idle)

	r.Annotate(requestedAt, "1")
	h.pass("Absent", idleSteps)
	r.Wait(notInstalled, applied("Absent"))

	r.Edit(`installed: true`)
	r.Wait(harness.Ready, installed, exists(c, config))
}

func TestAnEnvironmentThatNeverHadTheReleaseIsNotTouched(t *testing.T) {
	t.Parallel()
	c := harness.New(t, harness.Proxied)
	host := charthost.New(t, charthost.Options{})
	r := c.Release(harness.ClusterScoped, "web", chartAt(host.Add(sample(c, "1.0.0")))+hooksOf(everyEvent())+`
		namespace: "${NS}-new"
		installed: false`)
	r.Wait(notInstalled, applied("Absent"))
	r.Stays(settle, notInstalled, sent(c, 0, writeOrDryRun))

	r.Edit(hooksOf(everyEvent(), `{name: tidy, image: hook, operations: [Absent], events: [Prepare, PreApply, PreSync, PostUninstall, Cleanup]}`))
	h := newRunner(c, r)
	h.pass("Absent", idleSteps)
	r.Wait(notInstalled, applied("Absent"), h.keeps(3), harness.Field("status.atProvider.hooks[0].name", "tidy"))

	r.Delete()
	h.pass("Absent", idleSteps)
	r.Wait(harness.Gone, h.keeps(0))
	if n := host.Requests(); n > 0 {
		t.Errorf("the chart host got %d requests for a release that is not wanted", n)
	}
}
