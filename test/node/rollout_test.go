//go:build node

package node

import (
	"strings"
	"testing"
	"time"

	"github.com/providerhelm/provider-helm/test/charthost"
	"github.com/providerhelm/provider-helm/test/harness"
)

func TestACrashingCanaryWithDefaultSettingsStopsTheFleet(t *testing.T) {
	t.Parallel()
	c, host := harness.New(t), charthost.New(t, charthost.Options{})
	chart := func(version, command string) string {
		template := strings.NewReplacer(`[sleep, "86400"]`, command, "name: app}", `name: "{{ .Release.Name }}"}`, "app: app}", `app: "{{ .Release.Name }}"}`).Replace(workloadTemplate("Deployment"))
		chart := chartOf("app", template)
		chart.Version = version
		return `chart: {url: "` + host.Add(chart) + `"}` + "\n"
	}
	good := chart("1.0.0", `[sleep, "86400"]`)
	canary := c.Release(harness.Namespaced, "canary", good, `metadata: {labels: {wave: canary}}`)
	rest := c.Release(harness.Namespaced, "rest", good+`rollout: {after: {matchLabels: {wave: canary}}}`)
	rest.Wait(harness.Ready)
	canary.Wait(harness.Field("status.atProvider.rollout.state", "Proved"))

	// It has no probe, so it is ready for a moment after each start.
	crashing := chart("2.0.0", `[sh, -c, "sleep 2; exit 1"]`)
	rest.Edit(crashing)
	canary.Edit(crashing)
	stopped := harness.All(harness.NotReady("WaitingForRollout", canary.Name), harness.History("deployed"))
	rest.Wait(stopped, harness.NotReady("is unhealthy"))
	rest.Stays(45*time.Second, stopped)

	fixed := chart("3.0.0", `[sleep, "86401"]`)
	rest.Edit(fixed)
	canary.Edit(fixed)
	rest.Wait(harness.Ready, harness.Version("3.0.0"), harness.History("superseded", "deployed"))
}
