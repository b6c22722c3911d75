package oracle

import (
	"maps"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"

	"github.com/providerhelm/provider-helm/cluster/local"
	"github.com/providerhelm/provider-helm/internal/manifest"
	"github.com/providerhelm/provider-helm/test/charthost"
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

// corpusValues are what some charts need beside their own, here or in their old version.
var corpusValues = map[string]string{
	"bitnami--mariadb":             "auth: {rootPassword: fixed}",
	"elastic--elasticsearch":       "maxUnavailable: null",
	"otel--opentelemetry-operator": "admissionWebhooks: {certManager: {enabled: false}}",
}

// onEachCorpusChart runs a test for the named charts of the corpus under both Helms. Each Helm has a
// cluster of its own with a garbage collector, and no node, so hooks are skipped.
func onEachCorpusChart(t *testing.T, names []string, test func(c *client, name string, read func(file string) []byte)) {
	t.Helper()
	if !everything() {
		t.Skip("runs with ORACLE=all")
	}
	harness.NeedControllers(t)
	for _, cli := range clis {
		t.Run(string(cli), func(t *testing.T) {
			t.Parallel()
			cluster := harness.NewCluster(t, local.Options{Controllers: true})
			cluster.Apply(t, strings.Replace(charthost.CRD("postgresql.cnpg.io", "Cluster", "clusters", "v1"), "type: object", "type: object, x-kubernetes-preserve-unknown-fields: true", 1))
			for _, name := range names {
				t.Run(name, func(t *testing.T) {
					c := newClient(t, engineOf(cli), cluster, newNamespace(t, cluster))
					c.retainData, c.recreate, c.skipHooks = true, true, true
					test(c, name, func(file string) []byte {
						data, err := os.ReadFile(filepath.Join(harness.Corpus(t, "corpus", name), file))
						if file != "base.yaml" {
							harness.Must(t, err)
						}
						return data
					})
				})
			}
		})
	}
}

func TestChartsLoseNothingWhenPersistenceIsTurnedOff(t *testing.T) {
	t.Parallel()
	onEachCorpusChart(t, slices.Sorted(maps.Keys(persistentCharts)), func(c *client, name string, read func(string) []byte) {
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

func TestTheCorpusUpgradesRollsBackAndUninstalls(t *testing.T) {
	t.Parallel()
	archives, err := filepath.Glob(filepath.Join(harness.Corpus(t, "corpus"), "*", "old.tgz"))
	harness.Must(t, err)
	var names []string
	for _, path := range archives {
		names = append(names, filepath.Base(filepath.Dir(path)))
	}
	onEachCorpusChart(t, names, func(c *client, name string, read func(string) []byte) {
		t, values := c.t, string(read("base.yaml"))+corpusValues[name]
		harness.Must(t, c.do(action{verb: "install", chart: read("old.tgz"), values: values}))
		harness.Must(t, c.do(action{verb: "upgrade", chart: read("chart.tgz"), values: values}))
		harness.Must(t, c.do(rollback(1)))
		deployed := c.deployed()
		harness.Must(t, c.do(uninstall))
		for _, o := range deployed {
			if live := c.cluster.Get(t, harness.RefTo(o)); live != nil && live.GetDeletionTimestamp() == nil && !manifest.Kept(o) {
				t.Errorf("the uninstall left %s", harness.RefTo(o))
			}
		}
	})
}
