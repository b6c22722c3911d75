package recovery

import (
	"fmt"
	"strings"
	"testing"
	"time"

	"github.com/providerhelm/provider-helm/internal/clients/helm/revision"
	"github.com/providerhelm/provider-helm/test/harness"
)

func TestReleaseIsFoundInEveryState(t *testing.T) {
	t.Parallel()
	for planted, recovered := range map[string]string{
		"deployed":                         "deployed",
		"deployed deployed":                "superseded deployed",
		"failed":                           "failed deployed",
		"superseded":                       "superseded deployed",
		"unknown":                          "unknown deployed",
		"uninstalled":                      "uninstalled deployed",
		"uninstalling":                     "failed deployed",
		"pending-install":                  "failed deployed",
		"deployed pending-upgrade":         "superseded failed deployed",
		"deployed failed pending-rollback": "superseded failed failed deployed",
	} {
		t.Run(planted, func(t *testing.T) {
			t.Parallel()
			c, states := harness.New(t), strings.Fields(planted)
			plant(c, "web", states...)
			plant(c, "doomed", states...)

			// An observer reports the state, and leaves it as it is.
			r := app(c, harness.Scopes[len(states)%2], "web", `remediation: {strategy: Rollback}`, named("web"), `spec: {managementPolicies: [Observe]}`)
			r.Wait(state(states[len(states)-1]), harness.Revision(len(states)), harness.History(states...))
			// With no retry to spend, it still recovers: an interruption is no failure.
			r.Patch(`spec: {managementPolicies: ["*"]}`)
			r.Wait(harness.Ready, attempts(0), harness.History(strings.Fields(recovered)...), objects(c, "main"))

			// A Release that upstream installed, and that cannot deploy, gets to deletion with the history untouched.
			doomed := app(c, harness.Namespaced, "doomed", `valuesFrom: [{secretKeyRef: {name: missing}}]`, named("doomed"), installedByUpstream)
			doomed.Wait(harness.NotReady("InvalidInput"), harness.History(states...), held)
			doomed.Delete()
			doomed.Wait(harness.Gone, nothing(c))
		})
	}
}

// installedByUpstream is a patch that adds what upstream leaves on a Release once it has installed it.
const installedByUpstream = `metadata: {annotations: {crossplane.io/external-create-succeeded: "2024-01-01T00:00:00Z"}}`

// held passes once the Release has its finalizer.
var held = not(harness.Field("metadata.finalizers", ""), "the Release has no finalizer")

func TestRunningHelmUpgradeIsLeftToFinishAndThenCorrected(t *testing.T) {
	t.Parallel()
	c := harness.New(t)
	r := app(c, harness.Namespaced, "web", `values: {data: {by: provider}}`)
	r.Wait(harness.Ready)

	var output strings.Builder
	helm := c.HelmCommand(harness.Helm3, "upgrade", r.HelmName, chartURL, "--set", "data.by=person,job.hook=post-upgrade,job.image=slow")
	helm.Stdout, helm.Stderr = &output, &output
	harness.Must(t, helm.Start())
	waiting := harness.All(harness.NotReady("Locked"), state("pending-upgrade"), harness.History("deployed", "pending-upgrade"), data(c, `{"by":"person"}`))
	r.Wait(waiting)
	r.Stays(settle, waiting)

	c.SetOutcome("Job", r.HelmName+"-job", harness.Succeeded)
	if err := helm.Wait(); err != nil {
		t.Fatalf("helm upgrade: %v\n%s", err, &output)
	}
	r.Wait(harness.Ready, harness.History("superseded", "superseded", "deployed"), data(c, `{"by":"provider"}`))
}

func TestLockOfAnotherProviderHoldsWhileItsHeartBeats(t *testing.T) {
	t.Parallel()
	c := harness.New(t)
	// By its age alone, this revision would be unlocked at once.
	plant(c, "web", "deployed", "pending-upgrade")
	beat := func(at time.Time) {
		c.Target.Patch(t, record(c, "web", 2), fmt.Sprintf(`metadata: {labels: {%[1]srevision: "2", %[1]sprocess: other, %[1]sheartbeat: "%[2]d"}}`, revision.Prefix, at.UnixMilli()))
	}
	beat(time.Now().Add(time.Hour))
	r := app(c, harness.ClusterScoped, "web", ``, named("web"))
	waiting := harness.All(harness.NotReady("Locked"), harness.History("deployed", "pending-upgrade"))
	r.Wait(waiting)
	r.Stays(settle, waiting)

	beat(time.Now().Add(-time.Minute))
	r.Wait(harness.Ready, harness.History("superseded", "failed", "deployed"), harness.Event("Unlocked"))
}

func TestNewInputsInterruptAWaitingOperation(t *testing.T) {
	t.Parallel()
	c := harness.New(t)
	r := app(c, harness.Namespaced, "web", `{wait: true, waitTimeout: 1h, remediation: {strategy: Rollback}}`)
	r.Wait(harness.Ready)
	r.Edit(`values: {workload: true}`)
	r.Wait(harness.NotReady("Upgrading", "Deployment"))
	r.Edit(`values: {workload: false}`)
	r.Wait(harness.Ready, harness.History("superseded", "failed", "deployed"))

	r.Edit(`values: {workload: true}`)
	r.Wait(harness.NotReady("Upgrading", "Deployment"))
	r.Delete()
	r.Wait(harness.Gone, nothing(c))
	if left := c.Target.List(t, c.Ref("apps/v1", "Deployment", "")); len(left) > 0 {
		t.Errorf("the interrupted upgrade's Deployment is left: %s", left[0])
	}
}
