//go:build crossplane

package crossplane

import (
	"encoding/base64"
	"fmt"
	"os"
	"path"
	"strings"
	"testing"
	"time"

	"github.com/pkg/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/providerhelm/provider-helm/test/charthost"
	"github.com/providerhelm/provider-helm/test/harness"
)

// The claims are in 20 namespaces, on two shards that have only the rights that Crossplane gives. There are
// 20 of them, or with CLAIMS=all 200.
func TestABadEditOfACompositionReachesFiveClaims(t *testing.T) {
	const places, remote = 5, 6
	claims := 20
	if os.Getenv("CLAIMS") == "all" {
		claims = 200
	}
	w := startCrossplane(t)
	w.testInstall(t)
	account := w.rollOut(t, w.ours(), "")
	w.provider.Terminate(t)
	var shards []*harness.Provider
	for _, selector := range []string{"example.org/cluster=east", "example.org/cluster!=east"} {
		shards = append(shards, harness.StartProvider(t, w.control, harness.ProviderOptions{
			Kubeconfig: w.control.ServiceAccountKubeconfig(t, system, account), Args: []string{"--poll=10m", "--shard-selector=" + selector},
		}))
	}
	w.startFunctions(t)

	link, err := harness.NewProxy(w.production.Config())
	harness.Must(t, err)
	t.Cleanup(link.Close)
	for name, kubeconfig := range map[string][]byte{"east": w.staging.Kubeconfig(), "west": w.staging.Kubeconfig(), "remote": link.Kubeconfig()} {
		w.control.Apply(t, fmt.Sprintf(`{apiVersion: v1, kind: Secret, metadata: {namespace: default, name: %[1]s}, data: {kubeconfig: %[2]s}}
			---
			{apiVersion: helm.crossplane.io/v1beta1, kind: ProviderConfig, metadata: {name: %[1]s},
			  spec: {credentials: {source: Secret, secretRef: {namespace: default, name: %[1]s, key: kubeconfig}}}}`, name, base64.StdEncoding.EncodeToString(kubeconfig)))
	}

	const dir = "compositions/budget/"
	host := charthost.New(t, charthost.Options{})
	compose := func(version string) {
		chart := podinfo(version)
		// The cluster has fewer addresses than there are claims.
		chart.Templates["all.yaml"] = strings.Replace(chart.Templates["all.yaml"], "  ports:", "  clusterIP: None\n  ports:", 1)
		w.offer(t, path.Clean(dir), exampleChart, host.Add(chart))
	}
	budget := example(t, dir+"budget.yaml", "soak: 2m", "soak: 1s")[0]
	w.control.ApplyObjects(t, budget)
	compose("1.0.0")
	for i := range claims {
		namespace, cluster := fmt.Sprint("team-", i%20), []string{"east", "west"}[i%2]
		if i < remote {
			cluster = "remote"
		}
		w.control.Apply(t, "{apiVersion: v1, kind: Namespace, metadata: {name: "+namespace+"}}")
		w.control.ApplyObjects(t, example(t, dir+"claim.yaml", "default", namespace, "shop", fmt.Sprint("shop-", i), "staging", cluster)...)
	}

	// await waits until so many Releases have each "version reason", and so many places are taken. As long as
	// those counts change, it waits on.
	await := func(want map[string]int, taken int) {
		t.Helper()
		began, last := time.Now(), ""
		for done := false; !done; {
			harness.Eventually(t, func() error {
				time.Sleep(3 * time.Second)
				got := map[string]int{}
				for _, r := range w.control.List(t, harness.Ref{APIVersion: harness.ClusterScoped.APIVersion(), Kind: "Release"}) {
					got[r.Field("status.atProvider.deployed.version")+" "+r.Condition("Ready").Reason]++
				}
				b := w.control.Get(t, harness.RefTo(budget))
				now := fmt.Sprint(got, b.Field("status.taken"))
				if done = now == fmt.Sprint(want, fmt.Sprint(taken)); now == last && !done {
					return errors.Errorf("want %v with %d places taken, got %v and:\n%s", want, taken, got, b)
				}
				last = now
				return nil
			})
		}
		t.Logf("%v after %s", want, time.Since(began).Round(time.Second))
	}
	await(map[string]int{"1.0.0 Available": claims}, 0)
	versions := w.control.Watch(t, harness.RefTo(budget), w.control.Get(t, harness.RefTo(budget)).GetResourceVersion())

	// The image's tag makes the Deployment fail. With default settings, the upgrade itself succeeds.
	compose("1.1.0-fail")
	await(map[string]int{"1.1.0-fail Available": places, "1.0.0 WaitingForBudget": claims - places}, places)
	w.waitFor(t, harness.RefTo(budget), "Ready", metav1.ConditionFalse, "failed: shop-")

	compose("1.0.0")
	await(map[string]int{"1.0.0 Available": claims}, 0)
	upgraded := 0
	for _, r := range w.control.List(t, harness.Ref{APIVersion: harness.ClusterScoped.APIVersion(), Kind: "Release"}) {
		if r.Field("status.atProvider.revision") != "1" {
			upgraded++
		}
	}
	if upgraded != places {
		t.Errorf("the bad version reached %d claims", upgraded)
	}

	link.SetDown(true)
	compose("1.2.0")
	await(map[string]int{"1.2.0 Available": claims - remote, "1.0.0 TargetUnavailable": remote}, 0)
	link.SetDown(false)
	await(map[string]int{"1.2.0 Available": claims}, 0)

	writes := versions()
	t.Logf("the budget was written %d times", len(writes))
	for _, b := range writes {
		if b.Field(fmt.Sprintf("status.holders[%d]", places)) != "" {
			t.Fatalf("the budget was exceeded:\n%s", b)
		}
	}
	for _, w.provider = range shards {
		w.noDenials(t)
	}
}
