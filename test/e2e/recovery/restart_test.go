package recovery

import (
	"testing"

	"github.com/pkg/errors"

	"github.com/providerhelm/provider-helm/internal/clients/helm/revision"
	"github.com/providerhelm/provider-helm/test/harness"
)

func TestPollsAndRestartChangeNothing(t *testing.T) {
	t.Parallel()
	c := alone(t, harness.Proxied)
	p := c.StartProvider()
	deployed := app(c, harness.Namespaced, "deployed", ``, `metadata: {annotations: {`+forceUpgrade+`: once, `+reconcileRequest+`: once}}`)
	resting := map[*harness.Release]harness.Check{
		deployed: harness.All(harness.Ready, harness.History("deployed")),
		app(c, harness.ClusterScoped, "failed", `{values: {fail: true}, remediation: {retries: 1, backoff: 100ms}}`): harness.All(
			exhausted(2), state("failed"), harness.History("failed", "failed")),
		app(c, harness.Namespaced, "waiting", `{values: {fail: true}, remediation: {backoff: 1h}}`): harness.All(
			harness.NotReady("ReleaseFailed", cause), harness.NotSynced(cause), attempts(1), harness.History("failed")),
		app(c, harness.Namespaced, "undone", `{values: {fail: true}, remediation: {strategy: Rollback}}`): harness.All(
			exhausted(1), nothing(c)),
	}
	for r, check := range resting {
		resting[r] = harness.All(check, harness.Field("status", r.Wait(check).Field("status")))
	}
	c.Proxy.Reset()
	deployed.Stays(settle, resting[deployed])

	p.Restart(t)
	// Each Release has been looked at once a new one, made after them all, is.
	app(c, harness.Namespaced, "witness", `installed: false`).Wait(harness.Ready)
	harness.Consistently(t, settle, func() error {
		for r, check := range resting {
			if err := check(r, r.Get()); err != nil {
				return err
			}
		}
		return nil
	})
	if writes := c.Proxy.Requests(harness.IsWrite); len(writes) > 0 {
		t.Errorf("the target was written to: %v", writes)
	}
}

func TestStoppedProviderIsTakenOver(t *testing.T) {
	t.Parallel()
	for name, tc := range map[string]struct {
		reason string
		stop   func(*testing.T, *harness.Provider)
		// left are the last states of an install and of an upgrade.
		left [2]string
	}{
		"SIGTERM": {
			reason: "A provider that is asked to stop leaves no pending revision.",
			stop: func(t *testing.T, p *harness.Provider) {
				if code := p.Terminate(t); code != 0 {
					t.Errorf("exit code %d:\n%s", code, p.Tail(20))
				}
			},
			left: [2]string{"failed", "failed"},
		},
		"SIGKILL": {
			reason: "Its locks are broken when their heartbeat stops, long before waitTimeout.",
			stop:   func(_ *testing.T, p *harness.Provider) { p.Kill() },
			left:   [2]string{"pending-install", "pending-upgrade"},
		},
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			t.Log(tc.reason)
			c := alone(t)
			p := c.StartProvider("--poll=10m", "--heartbeat-interval=300ms")
			// There is no retry to spend, and a failure would be undone.
			const atomic = `spec: {forProvider: {wait: true, waitTimeout: 1h, remediation: {strategy: Rollback}}}`
			install := app(c, harness.Namespaced, "install", `values: {workload: true, hooks: [post-install]}`, atomic)
			upgrade := app(c, harness.ClusterScoped, "upgrade", ``, atomic)
			upgrade.Wait(harness.Ready)
			upgrade.Edit(`values: {workload: true}`)
			install.Wait(harness.NotReady("Installing", "Deployment"))
			upgrade.Wait(harness.NotReady("Upgrading", "Deployment"))
			kept := sameObject(c, configMap(c, install, "main"))

			heartbeat := func() string {
				return c.Target.Get(t, record(c, install.HelmName, 1)).GetLabels()[revision.Prefix+"heartbeat"]
			}
			first := heartbeat()
			install.Wait(func(*harness.Release, *harness.Object) error {
				if heartbeat() == first {
					return errors.New("the heartbeat stands still")
				}
				return nil
			})

			tc.stop(t, p)
			install.Stays(0, harness.History(tc.left[0]))
			upgrade.Stays(0, harness.History("deployed", tc.left[1]))

			c.Kubelet(harness.ByImage)
			p.Restart(t)
			install.Wait(harness.Ready, harness.History("failed", "deployed"), objects(c, "main", "post-install"), kept)
			upgrade.Wait(harness.Ready, harness.History("superseded", "failed", "deployed"))
		})
	}
}
