//go:build node

package node

import (
	"os"
	"strings"
	"testing"
	"time"

	"github.com/providerhelm/provider-helm/test/harness"
)

// The subtests share one Pod, and run in turn.
func TestPackageRunsAsAPod(t *testing.T) {
	t.Parallel()
	load := strings.Fields(os.Getenv("LOAD_IMAGE"))
	if len(load) == 0 {
		t.Skip("LOAD_IMAGE is not the command that gives the cluster an image archive, such as `kind load image-archive`")
	}
	c := harness.New(t, harness.InCluster)
	charts := serveFromPod(c, map[string][]byte{
		"app.tgz": chartOf("app", workloadTemplate("Deployment"), clusterRoleTemplate).Archive(),
		// One takes memory in ever larger steps, and the other in many small ones.
		"doubling.tgz": chartOf("doubling", `{{ $s := "x" }}{{ range until 64 }}{{ $s = print $s $s }}{{ end }}`).Archive(),
		"growing.tgz":  chartOf("growing", `{{ $l := list }}{{ range until 100000 }}{{ $l = list $l (repeat 1000000 "x") }}{{ end }}`).Archive(),
	})
	startProviderPod(c, loadPackage(c, load))
	subtest := func(name string, test func(t *testing.T, c *harness.Case)) {
		t.Run(name, func(t *testing.T) {
			sub := *c
			sub.T = t
			test(t, &sub)
		})
	}

	subtest("DeploysAndRemovesAChart", func(_ *testing.T, c *harness.Case) {
		deleteNamespaceOfRelease(c, charts+"app.tgz")
		requireProviderUnharmed(c, "app")
	})
	subtest("DeploysKubePrometheusStack", deployPrometheusStack)
	subtest("SurvivesChartsThatAllocateWithoutEnd", func(t *testing.T, c *harness.Case) {
		start := time.Now()
		releases := []*harness.Release{
			c.Release(harness.ClusterScoped, "doubling", `chart: {url: "`+charts+`doubling.tgz"}`),
			c.Release(harness.ClusterScoped, "growing", `chart: {url: "`+charts+`growing.tgz"}`),
		}
		for _, r := range releases {
			// The provider has derived this limit from the container's.
			r.Wait(harness.NotReady("80 MiB", "--render-memory"), harness.History())
			t.Logf("%s failed within %s", r.Name, time.Since(start).Round(10*time.Millisecond))
		}
		next := c.Release(harness.ClusterScoped, "next", `{chart: {url: "`+charts+`app.tgz"}, namespace: `+c.InNamespace("next").Namespace+`}`)
		next.Wait(harness.Ready)
		next.Delete()
		next.Wait(harness.Gone)
		requireProviderUnharmed(c, "allocation")
	})
	subtest("KeepsTenantsApart", testIsolation)
}

func deployPrometheusStack(t *testing.T, c *harness.Case) {
	archive, err := os.ReadFile(harness.Corpus(t, "charts", "kube-prometheus-stack-88.5.3.tgz"))
	harness.Must(t, err)
	if len(monitoringCRDs(c)) > 0 {
		t.Skip("the cluster has the Prometheus operator's CRDs, which this test would replace")
	}
	t.Cleanup(func() {
		for _, crd := range monitoringCRDs(c) {
			c.Target.Delete(t, crd)
			awaitAbsent(t, c.Target, crd)
		}
	})
	stack := c.InNamespace("stack")
	// The chart's images cannot be pulled, so it gets no Pods, and no webhooks or
	// hooks that would need one.
	c.Target.Apply(t, stack.Expand(`{apiVersion: v1, kind: ResourceQuota, metadata: {namespace: "${NS}", name: no-pods}, spec: {hard: {pods: "0"}}}`))
	r := c.Release(harness.ClusterScoped, "stack", `
		chart: {url: "`+serveFromPod(stack, map[string][]byte{"stack.tgz": archive})+`stack.tgz"}
		namespace: `+stack.Namespace+`
		values: {prometheusOperator: {admissionWebhooks: {enabled: false}, tls: {enabled: false}}}`)
	r.Wait(harness.Ready, harness.History("deployed"))
	if got := c.Target.List(t, stack.Ref("monitoring.coreos.com/v1", "Prometheus", "")); len(got) != 1 {
		t.Errorf("want one Prometheus, got %d", len(got))
	}
	r.Edit(`values: {prometheusOperator: {podAnnotations: {changed: "yes"}}}`)
	r.Wait(harness.Ready, harness.History("superseded", "deployed"))
	// This reads a large record that the provider has no longer cached.
	r.Annotate("helm.crossplane.io/rollback-to", "1")
	r.Wait(harness.NotReady("HeldAtRevision"), harness.History("superseded", "superseded", "deployed"))
	r.Delete()
	r.Wait(harness.Gone, harness.History())
	requireProviderUnharmed(c, "stack")
}

func monitoringCRDs(c *harness.Case) (refs []harness.Ref) {
	for _, crd := range c.Target.List(c.T, harness.Ref{APIVersion: "apiextensions.k8s.io/v1", Kind: "CustomResourceDefinition"}) {
		if crd.Field("spec.group") == "monitoring.coreos.com" {
			refs = append(refs, harness.RefTo(&crd.Unstructured))
		}
	}
	return refs
}
