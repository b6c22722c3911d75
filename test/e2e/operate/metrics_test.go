package operate_test

import (
	"fmt"
	"net/http"
	"os"
	"regexp"
	"slices"
	"strings"
	"testing"

	"github.com/pkg/errors"
	"github.com/prometheus/common/model"
	"sigs.k8s.io/yaml"

	"github.com/providerhelm/provider-helm/cluster/local"
	"github.com/providerhelm/provider-helm/test/charthost"
	"github.com/providerhelm/provider-helm/test/harness"
)

func TestMetrics(t *testing.T) {
	t.Parallel()
	c, chart := ownProvider(t, harness.Proxied), sample(t)
	web := c.Release(harness.Namespaced, "web", chart+"driftDetection: {mode: Warn}\nrollout: {id: a}")
	var others []*harness.Release
	for _, name := range []string{"a", "b", "c"} {
		others = append(others, c.Release(harness.ClusterScoped, name, chart))
	}
	c.Control.Apply(t, `{apiVersion: helm.m.crossplane.io/v1beta1, kind: UpgradeBudget, metadata: {name: idle}, spec: {selector: {matchLabels: {idle: a}}, maxUnavailable: 1}}`)
	t.Cleanup(func() {
		c.Control.Delete(t, harness.Ref{APIVersion: harness.Namespaced.APIVersion(), Kind: "UpgradeBudget", Name: "idle"})
	})
	p := c.StartProvider("--poll-state-metric=200ms", "--max-concurrent-operations=1", "--leader-election", "--leader-election-namespace="+c.Namespace)
	for _, r := range append(others, web) {
		r.Wait(harness.Ready)
	}

	others[0].Delete()
	web.Edit(`values: {message: changed}`)
	web.Wait(harness.Ready, harness.Revision(2))
	c.Target.Patch(t, c.Ref("v1", "ConfigMap", web.HelmName), `data: {message: edited}`)
	c.Release(harness.Namespaced, "invalid", sample(t, `{apiVersion: v1, kind: ConfigMap, metadata: {name: Invalid} }`)+"remediation: {retries: 0}")
	c.Release(harness.Namespaced, "missing", `chart: {url: "`+charthost.New(t, charthost.Options{}).URL+`/missing.tgz"}`).Wait(harness.NotSynced())
	c.Release(harness.Namespaced, "plan", chart+"approval: Manual").Wait(harness.NotReady("AwaitingApproval"))

	waitMetrics(t, p, map[string]float64{
		`provider_helm_operations_total{action="Install", result="success"}`:   4,
		`provider_helm_operations_total{action="Install", result="error"}`:     1,
		`provider_helm_operations_total{action="Upgrade", result="success"}`:   1,
		`provider_helm_operations_total{action="Uninstall", result="success"}`: 1,
		`provider_helm_operation_duration_seconds_count{action="Install"}`:     5,
		`provider_helm_operations_queued`:                                      0,
		`provider_helm_releases{state="deployed"}`:                             3,
		`provider_helm_releases{state="failed"}`:                               1,
		`provider_helm_releases`:                                               6,
		`provider_helm_releases_drifted`:                                       1,
		`provider_helm_releases_waiting{reason="AwaitingApproval"}`:            1,
		`provider_helm_rollout_releases{chart="sample", phase="done"}`:         1,
		`crossplane_managed_resource_exists`:                                   6,
		`crossplane_managed_resource_ready`:                                    3,
		`crossplane_managed_resource_synced`:                                   4,
	})
	series := scrape(t, p)
	fillAndDrainQueue(t, c, chart)

	t.Run("NoLabelPerRelease", func(t *testing.T) {
		for _, s := range series {
			if strings.Contains(s.Metric.String(), c.Namespace) {
				t.Errorf("%s names a Release or its namespace", s.Metric)
			}
		}
	})
	t.Run("DashboardUsesWhatExists", func(t *testing.T) {
		for _, q := range dashboardQueries(t) {
			checkQuery(t, series, q)
		}
	})
	t.Run("ManualListsOurs", func(t *testing.T) {
		manual := readFile(t, "docs", "operating.md")
		for _, s := range series {
			name := histogramSuffix.ReplaceAllString(string(s.Metric[model.MetricNameLabel]), "")
			if strings.HasPrefix(name, "provider_helm_") && !strings.Contains(manual, "`"+name+"`") {
				t.Fatalf("the manual lacks %s", name)
			}
		}
	})
}

// fillAndDrainQueue requires the gauge of queued operations to rise and fall.
// Each install that gets the only slot hangs in it, but loses it after some
// seconds, so two more are kept started than have had their turn.
func fillAndDrainQueue(t *testing.T, c *harness.Case, chart string) {
	t.Helper()
	const queued = "provider_helm_operations_queued"
	held := c.Proxy.Inject(harness.Fault{Hang: true, Match: harness.Matching(http.MethodPost, "/configmaps")})
	started := 0
	harness.Eventually(t, func() error {
		if matching(scrape(t, c.Provider), queued)[0].Value > 0 {
			return nil
		}
		for held.Fired()+2 > started {
			started++
			c.Release(harness.Namespaced, fmt.Sprint("queued-", started), chart)
		}
		return errors.New("no operation waits for the slot")
	})
	held.Remove()
	waitMetrics(t, c.Provider, map[string]float64{queued: 0})
}

// A query is PromQL, and the legend or summary that is made from its labels.
type query struct{ expr, text string }

var (
	histogramSuffix = regexp.MustCompile(`_(bucket|sum|count)$`)
	selector        = regexp.MustCompile(`\w+\{[^}]*\}`)
	grouping        = regexp.MustCompile(`by \(([^)]*)\)`)
	placeholder     = regexp.MustCompile(`\{\{ ?(?:\$labels\.)?(\w+) ?\}\}`)
	// syntax is all else that the queries are written with.
	syntax = regexp.MustCompile(`\b(sum|max|rate|increase|absent|histogram_quantile|or)\b|\[[^]]*\]|[-\d\s().,/>=*]`)
)

// checkQuery requires each selector to match a series that has every label which
// the query groups by or shows.
func checkQuery(t *testing.T, series model.Vector, q query) {
	t.Helper()
	expr := strings.ReplaceAll(q.expr, "$job", "provider-helm")
	if rest := syntax.ReplaceAllString(grouping.ReplaceAllString(selector.ReplaceAllString(expr, ""), ""), ""); rest != "" || strings.Contains(expr, "!") {
		t.Errorf("cannot check %q in %s: write each metric as name{label=\"value\"}", rest, expr)
	}
	var labels []string
	for _, m := range slices.Concat(grouping.FindAllStringSubmatch(expr, -1), placeholder.FindAllStringSubmatch(q.text, -1)) {
		labels = append(labels, strings.Split(m[1], ", ")...)
	}
	for _, s := range selector.FindAllString(expr, -1) {
		if !slices.ContainsFunc(matching(series, s), func(s *model.Sample) bool {
			return !slices.ContainsFunc(labels, func(l string) bool { return s.Metric[model.LabelName(l)] == "" })
		}) {
			t.Errorf("/metrics has no %s with the labels %q", s, labels)
		}
	}
}

func readFile(t *testing.T, path ...string) string {
	t.Helper()
	data, err := os.ReadFile(local.Path(path...))
	harness.Must(t, err)
	return string(data)
}

func dashboardQueries(t *testing.T) (queries []query) {
	t.Helper()
	var dashboard struct {
		Templating struct{ List []struct{ Query string } }
		Panels     []struct {
			Targets []struct{ Expr, LegendFormat string }
		}
	}
	harness.Must(t, yaml.Unmarshal([]byte(readFile(t, "examples", "operating", "dashboard.json")), &dashboard))
	for _, panel := range dashboard.Panels {
		for _, target := range panel.Targets {
			queries = append(queries, query{target.Expr, target.LegendFormat})
		}
	}
	if len(queries) == 0 {
		t.Error("the dashboard has no query")
	}
	labelValues := regexp.MustCompile(`^label_values\((\w+), (\w+)\)$`)
	for _, variable := range dashboard.Templating.List {
		if m := labelValues.FindStringSubmatch(variable.Query); m != nil {
			queries = append(queries, query{m[1] + "{}", "{{" + m[2] + "}}"})
		}
	}
	return queries
}

func alertQueries(t *testing.T) (queries []query) {
	t.Helper()
	var alerts struct {
		Spec struct {
			Groups []struct {
				Rules []struct {
					Expr        string
					Annotations struct{ Summary string }
				}
			}
		}
	}
	harness.Must(t, yaml.Unmarshal([]byte(readFile(t, "examples", "operating", "alerts.yaml")), &alerts))
	for _, group := range alerts.Spec.Groups {
		for _, rule := range group.Rules {
			queries = append(queries, query{rule.Expr, rule.Annotations.Summary})
		}
	}
	if len(queries) == 0 {
		t.Error("there is no alert")
	}
	return queries
}
