package deploy_test

import (
	"fmt"
	"os"
	"strings"
	"testing"
	"time"

	"github.com/providerhelm/provider-helm/cluster/local"
	"github.com/providerhelm/provider-helm/test/charthost"
	"github.com/providerhelm/provider-helm/test/harness"
)

func saying(message string, c charthost.Chart) charthost.Chart {
	c.Values = "message: " + message
	return c
}

// serveIndex makes a host list only these charts.
func serveIndex(h *charthost.Host, charts ...charthost.Chart) {
	index := "apiVersion: v1\nentries:\n  sample:\n"
	for _, c := range charts {
		archive := c.Archive()
		url := h.Serve("/files/"+charthost.Digest(archive)[7:]+".tgz", archive)
		index += fmt.Sprintf("  - {name: sample, version: %s, urls: [%q], created: %q}\n", c.Version, url, c.Published.Format(time.RFC3339))
	}
	h.Serve("/own/index.yaml", []byte(index))
}

func inOwnIndex(h *charthost.Host, more string) string {
	return fmt.Sprintf(`chart: {repository: "%s/own", name: sample, %s}`, h.URL, more)
}

func TestAVersionThatIsOverwrittenIsKeptOrNamed(t *testing.T) {
	t.Parallel()
	c, h := harness.New(t, harness.OwnProvider), charthost.New(t, charthost.Options{})
	provider := c.StartProvider()
	serveIndex(h, saying("old", sample("1.0.0")))
	url, _ := h.Push(saying("old", sample("1.0.0")))
	listed := c.Release(harness.Namespaced, "listed", inOwnIndex(h, "version: 1.0.0"))
	pushed := c.Release(harness.Namespaced, "pushed", fmt.Sprintf("{chart: {url: %q, version: 1.0.0}, plainHTTP: true}", url))
	listed.Wait(at(1, "1.0.0"))
	pushed.Wait(at(1, "1.0.0"))

	serveIndex(h, saying("new", sample("1.0.0")))
	h.Push(saying("new", sample("1.0.0")))
	provider.Kill()
	provider.Restart(t)
	listed.Edit(`values: {extra: 1}`)
	pushed.Edit(`values: {extra: 1}`)
	listed.Wait(at(2, "1.0.0"), shows(c, "message", "new"), harness.Event("Upgraded", "the chart changed too", "values changed"))
	pushed.Wait(at(2, "1.0.0"), shows(c, "message", "old"))
}

func TestARefreshNeverLowersTheVersion(t *testing.T) {
	c, h := setup(t)
	serveIndex(h, sample("1.0.0"), sample("1.1.0"))
	r := c.Release(harness.Namespaced, "web", inOwnIndex(h, "version: 1.x"))
	r.Wait(at(1, "1.1.0"))
	serveIndex(h, sample("1.0.0"))
	r.Annotate(refreshRequest, "1")
	r.Wait(harness.NotSynced("no longer has the deployed version 1.1.0"), revisions(1))
	serveIndex(h, sample("1.0.0"), sample("1.1.0"))
	r.Annotate(refreshRequest, "2")
	restsAt(r, at(1, "1.1.0"))
}

func TestMinAgeAppliesToRepublishedContentAndOutlivesAWithdrawal(t *testing.T) {
	c, h := setup(t)
	old := publishedAgo(saying("old", sample("1.0.0")), 9*time.Hour)
	serveIndex(h, old)
	r := c.Release(harness.Namespaced, "web", inOwnIndex(h, "version: 1.x, minAge: 1h"))
	r.Wait(at(1, "1.0.0"))

	serveIndex(h, publishedAgo(saying("new", sample("1.0.0")), time.Minute))
	r.Annotate(refreshRequest, "1")
	r.Wait(harness.Field("status.lastHandledReconcileAt", "1"))
	restsAt(r, at(1, "1.0.0"))
	r.Edit(`values: {extra: 1}`)
	r.Wait(harness.NotReady("published again"), revisions(1))
	r.Edit(`values: null`)

	broken := publishedAgo(sample("1.1.0"), 2*time.Hour)
	broken.Templates["broken.yaml"] = `{apiVersion: v1, kind: ConfigMap, metadata: {name: INVALID}}`
	serveIndex(h, old, broken)
	r.Annotate(refreshRequest, "2")
	r.Wait(harness.NotSynced("INVALID"), harness.History("deployed", "failed"))
	serveIndex(h, old)
	r.Annotate(refreshRequest, "3")
	r.Wait(harness.Ready, harness.Version("1.0.0"), shows(c, "message", "old"))
}

func TestValuesFilesLieBetweenTheChartsValuesAndTheReleases(t *testing.T) {
	c, h := setup(t)
	chart := sample("1.0.0")
	chart.Values = "{message: hello, a: chart, b: chart, c: chart, d: chart}"
	chart.Templates["configmap.yaml"] = `{apiVersion: v1, kind: ConfigMap, metadata: {name: "{{ .Release.Name }}"}, data: {message: "{{ .Values.a }} {{ .Values.b }} {{ .Values.c }} {{ .Values.d }}"}}`
	chart.Files = map[string]string{"first.yaml": "{a: first, b: first, c: first, mesage: mistyped}", "env/second.yaml": "\ufeff---\r\n# Comment\r\nb: second\r\nc: second\r\nd: null\r\n", "empty.yaml": "", "bad.yaml": "a: ["}
	r := c.Release(harness.ClusterScoped, "web", fmt.Sprintf("{chart: {url: %q, valuesFiles: [first.yaml, ./env/second.yaml, empty.yaml]}, values: {c: own}}", h.Add(chart)))
	r.Wait(at(1, "1.0.0"), shows(c, "message", "first second own "), harness.Field("status.atProvider.ignoredValues", `["mesage"]`))
	restsAt(r, at(1, "1.0.0"))

	for _, refused := range []string{"missing.yaml", "../first.yaml", "/first.yaml", "bad.yaml"} {
		r.Edit(fmt.Sprintf("chart: {valuesFiles: [first.yaml, %q]}", refused))
		r.Wait(harness.NotSynced("chart.valuesFiles[1]", refused), revisions(1))
	}
	r.Edit(`{chart: {valuesFiles: [env/second.yaml, first.yaml]}, helmVersion: 4}`)
	r.Wait(at(2, "1.0.0"), shows(c, "message", "first first own "), harness.Event("Upgraded", "chart.valuesFiles changed"))
	r.Edit(`chart: {valuesFiles: null}`)
	r.Wait(at(3, "1.0.0"), shows(c, "message", "chart chart own chart"))
}

// The example runs as written, but for the mirror's address.
func TestAMirrorServesAReleaseUnchangedAndMakesNoRevision(t *testing.T) {
	c, original := setup(t)
	mirror := charthost.New(t, charthost.Options{Username: username, Password: password})
	original.Add(sample("1.0.0"))
	mirror.Add(sample("1.0.0"))
	r := c.Release(harness.Namespaced, "web", fromRepository(original, "sample", "1.x"))
	r.Wait(at(1, "1.0.0"), harness.Field("status.atProvider.source", original.URL))

	text, err := os.ReadFile(local.Path("examples", "provider-config", "provider-config-mirror.yaml"))
	harness.Must(t, err)
	example, err := local.Decode([]byte(strings.NewReplacer("https://stefanprodan.github.io/podinfo", original.URL, "oci://registry.example.com/charts", mirror.URL, "crossplane-system", c.Namespace).Replace(string(text))))
	harness.Must(t, err)
	config := &harness.Object{Unstructured: *example[0]}
	c.Secret("mirror-login", login(password))
	c.EditConfig(harness.Namespaced, "ProviderConfig", "{chartMirrors: "+config.Field("spec.chartMirrors")+", chartCredentials: "+config.Field("spec.chartCredentials")+"}")
	original.Down()
	r.Annotate(refreshRequest, "1")
	r.Wait(harness.Field("status.lastHandledReconcileAt", "1"))
	restsAt(r, at(1, "1.0.0"))
	r.Edit(`values: {message: second}`)
	r.Wait(at(2, "1.0.0"), harness.Field("status.atProvider.source", mirror.URL))
}
