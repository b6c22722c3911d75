package oracle

import (
	"maps"
	"slices"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"

	"github.com/providerhelm/provider-helm/test/harness"
)

// persistentCharts are those of the corpus that can render a claim. on has the values that do so, and
// off those of someone who turns persistence off by mistake.
var persistentCharts = map[string]struct{ on, off string }{
	"bitnami--gitea":               {off: "persistence: {enabled: false}"},
	"bitnami--minio":               {off: "persistence: {enabled: false}"},
	"bitnami--mongodb":             {off: "persistence: {enabled: false}"},
	"bitnami--thanos":              {on: "{objstoreConfig: 'type: s3', compactor: {enabled: true}}", off: "{objstoreConfig: 'type: s3', compactor: {enabled: true, persistence: {enabled: false}}}"},
	"goharbor--harbor":             {on: "persistence: {resourcePolicy: ''}", off: "persistence: {resourcePolicy: '', enabled: false}"},
	"grafana--grafana":             {on: "persistence: {enabled: true, finalizers: null}", off: "persistent: {enabled: true}"},
	"jenkinsci--jenkins":           {off: "persistence: {enabled: false}"},
	"prom--prometheus":             {off: "server: {persistentVolume: {enabled: false}}"},
	"prom--prometheus-pushgateway": {on: "persistentVolume: {enabled: true}", off: "persistentVolumes: {enabled: true}"},
}

func TestChartsLoseNothingWhenPersistenceIsTurnedOff(t *testing.T) {
	t.Parallel()
	if !everything() {
		t.Skip("runs with ORACLE=all")
	}
	onEachCorpusChart(t, clis, slices.Sorted(maps.Keys(persistentCharts)), func(c *client, name string, read func(string) []byte) {
		t, values := c.t, persistentCharts[name]
		harness.Must(t, c.do(action{verb: "install", chart: read("old.tgz"), values: values.on}))
		want := c.claims()
		if len(want) == 0 {
			t.Fatal("the chart has no claim")
		}
		for i, a := range []action{
			{verb: "upgrade", chart: read("chart.tgz"), values: values.on},
			{verb: "upgrade", chart: read("chart.tgz"), values: values.off},
			{verb: "upgrade", chart: read("chart.tgz"), values: values.on},
			rollback(1),
		} {
			harness.Must(t, c.do(a))
			if retained := strings.Contains(strings.Join(c.warnings, " "), "Retained"); retained != (a.values == values.off) {
				t.Errorf("step %d: got the warnings %q", i+2, c.warnings)
			}
			if diff := cmp.Diff(want, c.claims()); diff != "" {
				t.Fatalf("step %d: claims (-want +got):\n%s", i+2, diff)
			}
		}
		harness.Must(t, c.do(uninstall))
		if left := c.claims(); len(left) > 0 {
			t.Errorf("the uninstall left %v", left)
		}
	})
}

// claims returns the UID of each claim that is not being deleted, by its name.
func (c *client) claims() map[string]string {
	uids := map[string]string{}
	for _, o := range c.cluster.List(c.t, harness.Ref{APIVersion: "v1", Kind: "PersistentVolumeClaim", Namespace: c.namespace}) {
		if o.GetDeletionTimestamp() == nil {
			uids[o.GetName()] = string(o.GetUID())
		}
	}
	return uids
}
