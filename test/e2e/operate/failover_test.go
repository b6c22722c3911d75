package operate_test

import (
	"testing"

	"github.com/providerhelm/provider-helm/test/harness"
)

const deployment = `
apiVersion: apps/v1
kind: Deployment
metadata: {name: web}
spec:
  selector: {matchLabels: {app: web}}
  template:
    metadata: {labels: {app: web}}
    spec: {containers: [{name: web, image: web}]}
`

const leaseName = "crossplane-leader-election-provider-template"

func TestStandbyFinishesWhatATerminatedLeaderBegan(t *testing.T) {
	t.Parallel()
	c := ownProvider(t)
	// A stamp would take an hour to go stale, so the leader has to let go by itself.
	args := []string{"--leader-election", "--leader-election-namespace=" + c.Namespace, "--poll=10m", "--heartbeat-interval=20m"}
	holder := func() string {
		return c.Control.Get(t, c.Ref("coordination.k8s.io/v1", "Lease", leaseName)).Field("spec.holderIdentity")
	}
	leader := c.StartProvider(args...)
	// With no retry to spend, an interruption that counted as a failure would be final.
	r := c.Release(harness.Namespaced, "web", sample(t, deployment)+"wait: true\nwaitTimeout: 10m\nremediation: {strategy: Rollback}")
	r.Wait(harness.NotReady("Installing", "Deployment"), harness.History("pending-install"))

	standby, first := c.StartProvider(args...), holder()
	r.Stays(harness.Poll, harness.NotReady("Installing"), harness.History("pending-install"))
	waitMetrics(t, standby, map[string]float64{managed: 0, "leader_election_master_status": 0})

	if code := leader.Terminate(t); code != 0 {
		t.Errorf("SIGTERM gave exit code %d:\n%s", code, leader.Tail(20))
	}
	if first == "" || holder() == first {
		t.Errorf("want the lease held and then given up, got the holders %q and %q", first, holder())
	}
	c.Kubelet(harness.ByImage)
	r.Wait(harness.Ready, harness.History("failed", "deployed"))
	waitMetrics(t, standby, map[string]float64{installs: 1, "leader_election_master_status": 1})
}

func TestStandbyFinishesWhatAKilledLeaderBegan(t *testing.T) {
	t.Parallel()
	c := ownProvider(t)
	args := []string{"--leader-election", "--leader-election-namespace=" + c.Namespace, "--poll=10m", "--heartbeat-interval=1s"}
	leader := c.StartProvider(args...)
	r := c.Release(harness.ClusterScoped, "web", sample(t, deployment)+"wait: true\nwaitTimeout: 10m\nremediation: {strategy: Rollback}")
	r.Wait(harness.NotReady("Installing", "Deployment"), harness.History("pending-install"))
	standby := c.StartProvider(args...)

	leader.Kill()
	// A standby waits as long as the lease says, which would be a minute.
	c.Control.Patch(t, c.Ref("coordination.k8s.io/v1", "Lease", leaseName), `spec: {leaseDurationSeconds: 1}`)
	c.Kubelet(harness.ByImage)
	r.Wait(harness.Ready, harness.History("failed", "deployed"), harness.Event("Unlocked"))
	waitMetrics(t, standby, map[string]float64{installs: 1, "leader_election_master_status": 1})
}
