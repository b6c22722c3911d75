package operate_test

import (
	"fmt"
	"strconv"
	"testing"
	"time"

	"github.com/pkg/errors"

	"github.com/providerhelm/provider-helm/cluster/local"
	"github.com/providerhelm/provider-helm/test/charthost"
	"github.com/providerhelm/provider-helm/test/harness"
)

const inBudget = `metadata: {labels: {case: "${NS}"}}`

// newBudget makes one for the case's Releases that have the label inBudget.
func newBudget(c *harness.Case, name, spec string) harness.Ref {
	ref := harness.Ref{APIVersion: harness.Namespaced.APIVersion(), Kind: "UpgradeBudget", Name: c.Namespace + "-" + name}
	c.Control.Apply(c.T, c.Expand(`{apiVersion: `+ref.APIVersion+`, kind: UpgradeBudget, metadata: {name: `+ref.Name+`}, spec: {selector: {matchLabels: {case: "${NS}"}}, `+spec+`}}`))
	c.T.Cleanup(func() { c.Control.Delete(c.T, ref) })
	return ref
}

func awaitBudget(c *harness.Case, ref harness.Ref, want map[string]string) (b *harness.Object) {
	c.T.Helper()
	harness.Eventually(c.T, func() error {
		b = c.Control.Get(c.T, ref)
		for path, value := range want {
			if got := b.Field("status." + path); got != value {
				return errors.Errorf("want status.%s = %q, got %q in:\n%s", path, value, got, b)
			}
		}
		return nil
	})
	return b
}

func TestABadChangeStopsAtTheBudgetAcrossShardsAndCrashes(t *testing.T) {
	t.Parallel()
	c, host := harness.New(t, harness.OwnProvider, harness.Proxied), charthost.New(t, charthost.Options{})
	c.Kubelet(harness.ByImage)
	shards := []*harness.Provider{c.StartProvider("--shard-selector=shard!=b", "--poll=10m"), c.StartProvider("--shard-selector=shard=b", "--poll=10m")}
	budget, wider := newBudget(c, "a", `maxUnavailable: "20%", soak: 1s`), newBudget(c, "b", `maxUnavailable: 3, soak: 1s`)
	releases := map[string]*harness.Release{}
	for i := range 8 {
		r := c.Release([]harness.Scope{harness.Namespaced, harness.ClusterScoped}[i%2], "r"+strconv.Itoa(i), workload(host, "1.0.0"), inBudget, []string{inShardB, "{}"}[i/4])
		releases[r.Name] = r
	}
	editAll := func(version string) {
		chart := workload(host, version)
		for _, r := range releases {
			r.Edit(chart)
		}
	}
	for _, r := range releases {
		r.Wait(harness.Ready)
	}
	versions := c.Control.Watch(t, budget, awaitBudget(c, budget, map[string]string{"selected": "8", "places": "2", "taken": "0"}).GetResourceVersion())

	editAll("2.0.0-fail")
	stuck := map[string]string{"waiting": "6", "taken": "2", "holders[0].state": "Failed", "holders[1].state": "Failed"}
	b := awaitBudget(c, budget, stuck)
	first, second := b.Field("status.holders[0].name"), b.Field("status.holders[1].name")
	stillStuck := func() {
		for name, r := range releases {
			if name != first && name != second {
				r.Wait(harness.NotReady("WaitingForBudget", first, second), harness.Condition("Synced", "True"), harness.History("deployed"))
			}
		}
		awaitBudget(c, budget, stuck)
		awaitBudget(c, wider, stuck)
	}
	stillStuck()
	waitMetrics(t, shards[0], map[string]float64{fmt.Sprintf(`provider_helm_budget_releases{budget=%q, phase="failed"}`, budget.Name): 2})
	harness.Command{Kubeconfig: c.Control.Kubeconfig()}.Run(t, "preflight").Expect(t, 2, "needs a place in UpgradeBudget "+budget.Name)

	for _, p := range shards {
		p.Kill()
	}
	c.Control.PatchStatus(t, releases[first].Ref, `status: null`)
	for _, p := range shards {
		p.Restart(t)
	}
	releases[first].Wait(harness.Field("status.atProvider.rollout.state", "Failed"))
	stillStuck()
	harness.Eventually(t, func() error {
		c.Proxy.Reset()
		version := c.Control.Get(t, budget).GetResourceVersion()
		time.Sleep(2 * time.Second)
		if requests := c.Proxy.Requests(); len(requests) > 0 || c.Control.Get(t, budget).GetResourceVersion() != version {
			return errors.Errorf("waiting costs writes of the budget, or the requests %v", requests)
		}
		return nil
	})

	editAll("3.0.0")
	for _, r := range releases {
		r.Wait(harness.Ready, harness.Version("3.0.0"))
	}
	awaitBudget(c, budget, map[string]string{"waiting": "0", "taken": "0"})
	for _, b := range versions() {
		if b.Field("status.holders[2]") != "" {
			t.Fatalf("the budget was exceeded:\n%s", b)
		}
	}
}

func TestOnlyAnUpgradeThatCanStartTakesAPlace(t *testing.T) {
	t.Parallel()
	c, host := harness.New(t, harness.OwnProvider), charthost.New(t, charthost.Options{})
	c.Kubelet(harness.ByImage)
	c.StartProvider("--poll=10m")
	budget := newBudget(c, "a", `maxUnavailable: 0, soak: 1s, namespaces: ["case-*"]`)
	create := func(s harness.Scope, name string) *harness.Release {
		r := c.Release(s, name, workload(host, "1.0.0"), inBudget)
		r.Wait(harness.Ready)
		return r
	}
	unapproved, bad, good, outside := create(harness.Namespaced, "unapproved"), create(harness.Namespaced, "bad"), create(harness.Namespaced, "good"), create(harness.ClusterScoped, "outside")
	outside.Edit(workload(host, "2.0.0"))
	outside.Wait(harness.Ready, harness.Revision(2))

	unapproved.Edit(workload(host, "2.0.0") + "approval: Manual")
	unapproved.Wait(harness.NotReady("AwaitingApproval"))
	bad.Edit(workload(host, "2.0.0-fail") + "wait: true\nremediation: {strategy: Rollback}")
	bad.Wait(harness.NotReady("WaitingForBudget", "maxUnavailable is 0"))
	c.Control.Patch(t, budget, `spec: {maxUnavailable: 1}`)
	bad.Wait(harness.NotReady("RetriesExhausted"), harness.History("superseded", "failed", "deployed"))

	// One that was rolled back keeps its place, until it is no longer selected.
	good.Edit(workload(host, "2.0.0"))
	good.Wait(harness.NotReady("WaitingForBudget", bad.Name))
	good.Annotate("helm.crossplane.io/force-upgrade", "now")
	good.Wait(harness.Ready, harness.Version("2.0.0"))
	good.Edit(workload(host, "3.0.0"))
	bad.Patch(`metadata: {labels: null}`)
	good.Wait(harness.Ready, harness.Version("3.0.0"))

	c.Control.Patch(t, budget, `spec: {namespaces: ["["]}`)
	awaitBudget(c, budget, map[string]string{"conditions[0].reason": "InvalidInput", "selected": "0", "taken": "0"})
}

func TestTheProviderRunsWithoutTheBudgetsCRD(t *testing.T) {
	t.Parallel()
	crds, err := local.Read(harness.CRDs())
	harness.Must(t, err)
	control, host := harness.NewCluster(t, local.Options{}), charthost.New(t, charthost.Options{})
	budgets := crds[len(crds)-1]
	control.ApplyObjects(t, crds[:len(crds)-1]...)
	harness.StartProvider(t, control, harness.ProviderOptions{Args: []string{"--poll=10m"}})
	c := &harness.Case{T: t, Namespace: "default", Control: control, Target: control}
	c.ProviderConfigs("default", control.Kubeconfig())
	r := c.Release(harness.Namespaced, "web", workload(host, "1.0.0"), inBudget)
	r.Wait(harness.Ready)
	r.Edit(workload(host, "2.0.0"))
	r.Wait(harness.Ready, harness.Revision(2))

	control.ApplyObjects(t, budgets)
	awaitBudget(c, newBudget(c, "a", `maxUnavailable: 0`), map[string]string{"selected": "1"})
	r.Edit(workload(host, "3.0.0"))
	r.Wait(harness.NotReady("WaitingForBudget"), harness.Revision(2))
}
