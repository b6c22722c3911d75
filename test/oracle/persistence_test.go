package oracle

import (
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"

	"github.com/providerhelm/provider-helm/internal/manifest"
	"github.com/providerhelm/provider-helm/test/harness"
)

// persistentCharts are those of the corpus that can render a claim. on has the values that do so, and
// off those of someone who turns persistence off by mistake.
var persistentCharts = []struct {
	name, on, off string
	sampled       bool
}{
	{name: "bitnami--gitea", off: "persistence: {enabled: false}"},
	{name: "bitnami--minio", off: "persistence: {enabled: false}"},
	{name: "bitnami--mongodb", off: "persistence: {enabled: false}"},
	{name: "bitnami--thanos", on: "{objstoreConfig: 'type: s3', compactor: {enabled: true}}", off: "{objstoreConfig: 'type: s3', compactor: {enabled: true, persistence: {enabled: false}}}"},
	{name: "bitnami--valkey", on: "primary: {kind: Deployment}", off: "primary: {kind: Deployment, persistence: {enabled: false}}"},
	{name: "goharbor--harbor", on: "persistence: {resourcePolicy: ''}", off: "persistence: {resourcePolicy: '', enabled: false}"},
	{name: "grafana--grafana", on: "persistence: {enabled: true, finalizers: null}", off: "persistent: {enabled: true}", sampled: true},
	{name: "jenkinsci--jenkins", off: "persistence: {enabled: false}"},
	{name: "prom--prometheus", off: "server: {persistentVolume: {enabled: false}}"},
	{name: "prom--prometheus-pushgateway", on: "persistentVolume: {enabled: true}", off: "persistentVolumes: {enabled: true}"},
}

func TestTurningOffPersistenceLosesNothing(t *testing.T) {
	t.Parallel()
	for _, chart := range persistentCharts {
		if !chart.sampled && !everything() {
			continue
		}
		t.Run(chart.name, func(t *testing.T) {
			t.Parallel()
			read := func(file string) []byte {
				data, err := os.ReadFile(harness.Corpus(t, "corpus", chart.name, file))
				harness.Must(t, err)
				return data
			}
			// One after the other, because both use the same cluster-scoped names.
			for _, cli := range clis {
				_, cluster := clusters(t)
				c := newClient(t, engineOf(cli), cluster, newNamespace(t, cluster))
				c.retainData, c.recreate, c.skipHooks = true, true, true
				harness.Must(t, c.do(action{verb: "install", chart: read("old.tgz"), values: chart.on}))
				want := c.claims()
				if len(want) == 0 {
					t.Fatal("the chart has no claim")
				}
				for i, a := range []action{
					{verb: "upgrade", chart: read("chart.tgz"), values: chart.on},
					{verb: "upgrade", chart: read("chart.tgz"), values: chart.off},
					{verb: "upgrade", chart: read("chart.tgz"), values: chart.on},
					rollback(1),
				} {
					harness.Must(t, c.do(a))
					if retained := strings.Contains(strings.Join(c.warnings, " "), "Retained"); retained != (a.values == chart.off) {
						t.Errorf("%s, step %d: got the warnings %q", cli, i+2, c.warnings)
					}
					if diff := cmp.Diff(want, c.claims()); diff != "" {
						t.Fatalf("%s, step %d: claims (-want +got):\n%s", cli, i+2, diff)
					}
				}
				harness.Must(t, c.do(uninstall))
				if left := c.claims(); len(left) > 0 {
					t.Errorf("%s: the uninstall left %v", cli, left)
				}
			}
		})
	}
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

// With no node, hooks are skipped and nothing is waited for.
func TestTheCorpusUpgradesRollsBackAndUninstalls(t *testing.T) {
	if !everything() {
		t.Skip("runs with ORACLE=all")
	}
	archives, err := filepath.Glob(filepath.Join(harness.Corpus(t, "corpus"), "*", "old.tgz"))
	harness.Must(t, err)
	for _, old := range archives {
		folder := filepath.Dir(old)
		t.Run(filepath.Base(folder), func(t *testing.T) {
			read := func(file string) []byte {
				data, err := os.ReadFile(filepath.Join(folder, file))
				if !os.IsNotExist(err) {
					harness.Must(t, err)
				}
				return data
			}
			values := string(read("base.yaml")) + corpusValues[filepath.Base(folder)]
			for _, cli := range clis {
				_, cluster := clusters(t)
				c := newClient(t, engineOf(cli), cluster, newNamespace(t, cluster))
				c.retainData, c.recreate, c.skipHooks = true, true, true
				for _, a := range []action{
					{verb: "install", chart: read("old.tgz"), values: values},
					{verb: "upgrade", chart: read("chart.tgz"), values: values},
					rollback(1),
				} {
					harness.Must(t, c.do(a))
				}
				deployed := c.deployed()
				harness.Must(t, c.do(uninstall))
				for _, o := range deployed {
					if live := cluster.Get(t, harness.RefTo(o)); live != nil && live.GetDeletionTimestamp() == nil && !manifest.Kept(o) {
						t.Errorf("%s: the uninstall left %s", cli, harness.RefTo(o))
					}
				}
			}
		})
	}
}

// corpusValues suit a cluster that has no operators.
var corpusValues = map[string]string{}
