package lifecycle

import (
	"testing"

	"github.com/providerhelm/provider-helm/test/charthost"
	"github.com/providerhelm/provider-helm/test/harness"
)

// edition passes when the Widget CRD is the one with this printer column.
func edition(c *harness.Case, column string) harness.Check {
	return onTarget(c, crdRef(c, "Widget"), "spec.versions[0].additionalPrinterColumns[0].name", column)
}

func TestCRDsAreAddedOnUpgradeReplacedOnRequestAndNeverDeleted(t *testing.T) {
	t.Parallel()
	c := harness.New(t)
	first, second, third := sample(c, "1.0.0"), sample(c, "2.0.0", custom("Gadget")), sample(c, "3.0.0")
	first.Files["crds/widget.yaml"] = crdOf(c, "Widget", "old")
	second.Files["crds/widget.yaml"] = crdOf(c, "Widget", "new")
	second.Files["crds/gadget.yaml"] = crdOf(c, "Gadget")
	second.Files["Chart.yaml"] = `{apiVersion: v2, name: sample, version: 2.0.0, dependencies: [{name: extra, version: 1.0.0, condition: extra.enabled}]}`
	second.Subcharts = []charthost.Chart{{Name: "extra", Version: "1.0.0", Files: map[string]string{"crds/extra.yaml": crdOf(c, "Extra")}}}
	third.Files["crds/skipped.yaml"] = crdOf(c, "Skip")

	r := c.Release(harness.ClusterScoped, "operator", serve(c, first)+`values: {extra: {enabled: false}}`)
	r.Wait(harness.Ready, installed, edition(c, "old"))

	r.Edit(serve(c, second))
	r.Wait(harness.Ready, upgraded, exists(c, customRef(c, "Gadget")), edition(c, "old"), missing(c, crdRef(c, "Extra")))

	// A plan lists the CRD that differs, and not the one that would be written unchanged.
	r.Edit(`{crdPolicy: CreateReplace, approval: Manual, values: {message: replace}}`)
	planOf(r, edition(c, "old"), harness.Field("status.atProvider.plan.summary", "0 to add, 2 to change, 0 to remove"),
		harness.Field("status.atProvider.plan.changes[1].name", crdRef(c, "Widget").Name))
	r.Edit(`approval: Automatic`)
	r.Wait(harness.Ready, harness.Revision(3), edition(c, "new"), missing(c, crdRef(c, "Extra")))

	r.Edit(`values: {extra: {enabled: true}}`)
	r.Wait(harness.Ready, harness.Revision(4), exists(c, crdRef(c, "Extra")))

	r.Edit(serve(c, third) + `skipCRDs: true`)
	r.Wait(harness.Ready, harness.Revision(5), missing(c, crdRef(c, "Skip")), happened("ReconcileError", 0))
	r.Delete()
	r.Wait(harness.Gone, absent)
	for _, kind := range []string{"Widget", "Gadget", "Extra"} {
		r.Stays(0, exists(c, crdRef(c, kind)), onTarget(c, crdRef(c, kind), "metadata.deletionTimestamp", ""))
	}
}

// Several of this chart's CRDs are too large for a client-side apply.
func TestCreateReplaceUpdatesTheCRDsOfKubePrometheusStack(t *testing.T) {
	t.Parallel()
	chart := chartAt(addCorpus(t, charthost.New(t, charthost.Options{}), "kube-prometheus-stack", "88.5.3"))
	c := harness.New(t, harness.OwnTarget)
	const group = "monitoring.coreos.com"
	var replaced []harness.Check
	for kind, plural := range map[string]string{"Prometheus": "prometheuses", "Alertmanager": "alertmanagers", "ServiceMonitor": "servicemonitors"} {
		c.Target.Apply(t, crdIn(group, kind, plural))
		ref := c.Ref("apiextensions.k8s.io/v1", "CustomResourceDefinition", plural+"."+group)
		replaced = append(replaced, harness.All(
			onTarget(c, ref, "spec.versions[0].schema.openAPIV3Schema.properties.spec.type", "object"),
			onTarget(c, ref, "metadata.uid", c.Target.Get(t, ref).Field("metadata.uid"))))
	}

	r := c.Release(harness.ClusterScoped, "monitoring", chart+`
		crdPolicy: CreateReplace
		values:
		  prometheusOperator: {admissionWebhooks: {enabled: false}, tls: {enabled: false}}
		  grafana: {enabled: false}
		  defaultRules: {create: false}
		  kubernetesServiceMonitors: {enabled: false}`)
	// One wait each, since writing them all takes long on a busy machine.
	for _, check := range replaced {
		r.Wait(check)
	}
	r.Wait(harness.Ready, installed)
	r.Stays(0, exists(c, c.Ref("apiextensions.k8s.io/v1", "CustomResourceDefinition", "thanosrulers."+group)))
}
