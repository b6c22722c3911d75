package oracle

import (
	"errors"
	"fmt"
	"maps"
	"math/rand/v2"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"testing"

	"github.com/providerhelm/provider-helm/cluster/local"
	"github.com/providerhelm/provider-helm/internal/clients/helm/plan"
	"github.com/providerhelm/provider-helm/test/charthost"
	"github.com/providerhelm/provider-helm/test/harness"
)

// corpusValues are what some charts need beside their own, here or in their old version.
var corpusValues = map[string]string{
	"bitnami--mariadb":             "auth: {rootPassword: fixed}",
	"elastic--elasticsearch":       "maxUnavailable: null",
	"otel--opentelemetry-operator": "admissionWebhooks: {certManager: {enabled: false}}",
}

// corpusAPIs are the kinds that some charts expect of the cluster.
var corpusAPIs = map[string][]string{
	"postgresql.cnpg.io":    {"Cluster", "ImageCatalog", "Pooler", "ScheduledBackup"},
	"monitoring.coreos.com": {"PodMonitor", "PrometheusRule", "ServiceMonitor"},
}

// onEachCorpusChart runs a test for the named charts of the corpus under some Helms. Each has a
// cluster of its own with a garbage collector, and no node, so hooks are skipped.
func onEachCorpusChart(t *testing.T, clis []harness.CLI, names []string, test func(c *client, name string, read func(file string) []byte)) {
	t.Helper()
	harness.NeedControllers(t)
	for _, cli := range clis {
		t.Run(string(cli), func(t *testing.T) {
			t.Parallel()
			cluster := harness.NewCluster(t, local.Options{Controllers: true})
			for group, kinds := range corpusAPIs {
				for _, kind := range kinds {
					crd := charthost.CRD(group, kind, strings.ToLower(kind)+"s", "v1")
					cluster.Apply(t, strings.Replace(crd, "type: object", "type: object, x-kubernetes-preserve-unknown-fields: true", 1))
				}
			}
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

// Each chart goes from its old version to the new one, through its own values, and back. By default a
// seeded few do, under one Helm and with one file of values.
func TestCorpusChartsChangeAsPredictedAndDoNotDrift(t *testing.T) {
	t.Parallel()
	archives, err := filepath.Glob(filepath.Join(harness.Corpus(t, "corpus"), "*", "old.tgz"))
	harness.Must(t, err)
	var names []string
	for _, path := range archives {
		names = append(names, filepath.Base(filepath.Dir(path)))
	}
	random := rand.New(rand.NewPCG(seed(t), 0))
	onEachCorpusChart(t, sample(random, clis, 1), sample(random, names, 2), func(c *client, name string, read func(string) []byte) {
		t := c.t
		base := []string{string(read("base.yaml")), corpusValues[name]}
		values := func(more ...string) string { return strings.Join(append(base, more...), "\n---\n") }
		harness.Must(t, c.doAsPredicted("the install", action{verb: "install", chart: read("old.tgz"), values: values()}))
		harness.Must(t, c.doAsPredicted("the upgrade", action{verb: "upgrade", chart: read("chart.tgz"), values: values()}))
		harness.Must(t, c.doAsPredicted("the rollback", rollback(1)))

		files, err := filepath.Glob(filepath.Join(harness.Corpus(t, "corpus", name), "values", "*"))
		harness.Must(t, err)
		for _, path := range sample(rand.New(rand.NewPCG(seed(t), 0)), files, 1) {
			// Some of these need an API that the cluster lacks, or change a claim. The failure is to be predicted.
			file := filepath.Join("values", filepath.Base(path))
			if err := c.doAsPredicted(file, action{verb: "upgrade", chart: read("chart.tgz"), values: values(string(read(file)))}); err != nil {
				t.Logf("%s fails as predicted: %.200v", file, err)
			}
		}
		harness.Must(t, c.doAsPredicted("the uninstall", uninstall))
	})
}

// sample returns n of the items, or with ORACLE=all every one.
func sample[T any](random *rand.Rand, items []T, n int) []T {
	if everything() {
		return items
	}
	items = slices.Clone(items)
	random.Shuffle(len(items), func(i, j int) { items[i], items[j] = items[j], items[i] })
	return items[:min(n, len(items))]
}

// doAsPredicted is do. It fails the test unless the action does to each object what its preview has said,
// and leaves no drift.
func (c *client) doAsPredicted(step string, a action) error {
	t := c.t
	predicted, objection := c.preview(a)
	expected := map[harness.Ref]plan.Object{}
	for _, o := range predicted.Objects {
		expected[harness.Ref(o.Ref())] = o
		if o.Refusal != "" {
			objection = errors.New(o.Refusal)
		}
	}
	before := map[harness.Ref]tree{}
	c.rendered.Insert(c.listed()...)
	for _, ref := range slices.AppendSeq(c.rendered.UnsortedList(), maps.Keys(expected)) {
		before[ref] = c.content(ref)
	}

	failure := c.do(a)
	if (failure == nil) != (objection == nil) {
		t.Errorf("%s: the preview says %v, but the action %v", step, objection, failure)
	}
	if failure != nil {
		return failure
	}
	for _, ref := range c.listed() {
		if _, known := before[ref]; !known {
			t.Errorf("%s: the preview lacks the new %s", step, ref)
		}
	}
	for ref, was := range before {
		if problem := holdAgainstPreview(expected[ref], was, c.content(ref)); problem != "" {
			t.Errorf("%s: %s was to %q, but %s", step, ref, expected[ref].Action, problem)
		}
	}
	if a.verb != "uninstall" {
		if found := c.drift(); found != "" {
			t.Errorf("%s: got the drift %q", step, found)
		}
	}
	return nil
}

// madeUp matches the places where charts put what they generate anew with each rendering.
var madeUp = regexp.MustCompile(`caBundle|checksum|rollme|sha256|^data/.*\(Secret\)$`)

// holdAgainstPreview says how an object's fate differs from the predicted one. was and is are nil where it does not exist.
func holdAgainstPreview(predicted plan.Object, was, is tree) string {
	want := was
	switch predicted.Action {
	case plan.Remove:
		want = nil
	case plan.Add, plan.Recreate:
		if is == nil || was != nil && was["uid"] == is["uid"] {
			return "it was not created"
		}
		return ""
	case plan.Change:
		want = contentOf(&harness.Object{Unstructured: *predicted.After})
		want["uid"] = was["uid"]
	default:
	}
	if (want == nil) != (is == nil) {
		return fmt.Sprintf("whether it exists is %t", is != nil)
	}
	for _, d := range compare("", want, is) {
		if !madeUp.MatchString(fmt.Sprintf("%s(%s)", d.path, is["kind"])) {
			return fmt.Sprintf("%s is %.300v and not %.300v", d.path, d.ours, d.theirs)
		}
	}
	return ""
}

// listed returns the objects of the revisions that may be on the cluster.
func (c *client) listed() (refs []harness.Ref) {
	history, err := c.ReadHistory(c.t.Context())
	harness.Must(c.t, err)
	for _, r := range history.Applied() {
		objs, err := c.Objects(c.t.Context(), r)
		harness.Must(c.t, err)
		for _, o := range objs {
			refs = append(refs, harness.Ref(o))
		}
	}
	return refs
}

// content returns nil for an object that is gone or going.
func (c *client) content(ref harness.Ref) tree {
	o := c.cluster.Get(c.t, ref)
	if o == nil || o.GetDeletionTimestamp() != nil {
		return nil
	}
	return contentOf(o)
}

func contentOf(o *harness.Object) tree {
	uid := string(o.GetUID())
	content := withoutChance(o)
	delete(content, "managers")
	content["uid"] = uid
	return content
}
