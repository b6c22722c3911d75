package deploy_test

import (
	"encoding/json"
	"path/filepath"
	"slices"
	"strconv"
	"testing"

	"github.com/providerhelm/provider-helm/test/harness"
)

// A helmRow is a line of helm list or helm history.
type helmRow struct {
	Revision      json.Number
	Status, Chart string
}

func helmRows(c *harness.Case, cli harness.CLI, args ...string) []helmRow {
	c.T.Helper()
	var rows []helmRow
	harness.Must(c.T, json.Unmarshal([]byte(c.Helm(cli, append(args, "-o", "json")...)), &rows))
	return rows
}

// These charts keep the processors busy, so the other tests wait for them.
func TestRealChartsAreInstalledUpgradedAndDeleted(t *testing.T) {
	// The values suit a cluster with no nodes. The upgrade edits them, or else
	// only the URL, and shows at a path of a workload.
	charts := []struct{ name, from, to, values, edit, kind, workload, path, want string }{
		{
			name: "kube-prometheus-stack", from: "88.5.3", to: "88.5.3",
			values: "{fullnameOverride: kps, prometheusOperator: {admissionWebhooks: {enabled: false}, tls: {enabled: false}}}",
			edit:   "{prometheusOperator: {revisionHistoryLimit: 3}}", kind: "Deployment", workload: "kps-operator", path: "spec.revisionHistoryLimit", want: "3",
		},
		{
			name: "podinfo", from: "6.14.0", to: "6.14.1", values: "{}",
			kind: "Deployment", workload: "podinfo", path: "spec.template.spec.containers[0].image", want: "ghcr.io/stefanprodan/podinfo:6.14.1",
		},
		{
			name: "redis", from: "23.1.1", to: "23.1.1", values: "{}",
			edit: "{replica: {replicaCount: 2}}", kind: "StatefulSet", workload: "redis-replicas", path: "spec.replicas", want: "2",
		},
		{
			name: "ingress-nginx", from: "4.15.1", to: "4.15.1", values: "{controller: {admissionWebhooks: {enabled: false}, service: {type: ClusterIP}}}",
			edit: "{controller: {replicaCount: 2}}", kind: "Deployment", workload: "ingress-nginx-controller", path: "spec.replicas", want: "2",
		},
		{
			name: "external-dns", from: "1.21.1", to: "1.21.1", values: "{policy: upsert-only}",
			edit: "{revisionHistoryLimit: 3}", kind: "Deployment", workload: "external-dns", path: "spec.revisionHistoryLimit", want: "3",
		},
		{
			name: "keda", from: "2.20.2", to: "2.20.2", values: "{metricsServer: {enabled: false}, webhooks: {enabled: false}}",
			edit: "{operator: {replicaCount: 2}}", kind: "Deployment", workload: "keda-operator", path: "spec.replicas", want: "2",
		},
	}
	untested, err := filepath.Glob(filepath.Join(harness.Corpus(t, "charts"), "*.tgz"))
	harness.Must(t, err)

	for i, tc := range charts {
		from, to := tc.name+"-"+tc.from, tc.name+"-"+tc.to
		untested = slices.DeleteFunc(untested, func(p string) bool { return filepath.Base(p) == from+".tgz" || filepath.Base(p) == to+".tgz" })
		t.Run(tc.name, func(t *testing.T) {
			c, host := setup(t)
			serve := func(chart string) string {
				return fromURL(host.Serve(chart+".tgz", readCorpus(t, "charts", chart+".tgz")))
			}
			r := c.Release(harness.Scopes[i%2], tc.name, fields(serve(from), "values: "+tc.values),
				"metadata: {annotations: {crossplane.io/external-name: "+tc.name+"}}")
			r.Wait(at(1, tc.from))

			if tc.edit == "" {
				r.Edit(serve(to))
			} else {
				r.Edit("values: " + tc.edit)
			}
			restsAt(r, at(2, tc.to), has(t, c.Target, c.Ref("apps/v1", tc.kind, tc.workload), tc.path, tc.want))
			history := []helmRow{{"1", "superseded", from}, {"2", "deployed", to}}
			equal(t, "helm history", history, helmRows(c, harness.Helm3, "history", tc.name))
			equal(t, "helm list", history[1:], helmRows(c, harness.Helm4, "list"))

			objects := deployed(t, r.Get())
			equal(t, "status.atProvider.objectCount", strconv.Itoa(len(objects)), r.Get().Field("status.atProvider.objectCount"))
			for _, ref := range objects {
				harness.Must(t, exists(t, c.Target, ref)(r, nil))
			}
			r.Delete()
			r.Wait(harness.Gone, harness.History())
			for _, ref := range objects {
				harness.Eventually(t, func() error { return absent(t, c.Target, ref)(r, nil) })
			}
		})
	}
	if len(untested) > 0 {
		t.Errorf("no case covers %v", untested)
	}
}

// deployed returns status.atProvider.objects.
func deployed(t testing.TB, o *harness.Object) []harness.Ref {
	t.Helper()
	var refs []harness.Ref
	harness.Must(t, json.Unmarshal([]byte(o.Field("status.atProvider.objects")), &refs))
	return refs
}
