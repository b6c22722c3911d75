package deploy_test

import (
	"fmt"
	"net/http"
	"net/http/httptest"
	"testing"
	"time"

	"github.com/providerhelm/provider-helm/test/charthost"
	"github.com/providerhelm/provider-helm/test/harness"
)

func TestAURLBumpIsExactlyOneUpgrade(t *testing.T) {
	c, host := setup(t)
	from, to := host.Add(sample("0.3.0")), host.Add(sample("0.4.0"))
	oci, _ := host.Push(sample("0.3.0"))
	host.Push(sample("0.4.0"))

	for name, tc := range map[string]struct {
		scope                  harness.Scope
		before, after, message string
	}{
		"url-alone": {
			harness.ClusterScoped, fmt.Sprintf("chart: {name: sample, url: %q}", from), fromURL(to), "hello",
		},
		"with-values": {
			harness.Namespaced, fmt.Sprintf("chart: {name: sample, url: %q}", from), fields(fromURL(to), "values: {message: new}"), "new",
		},
		"with-version": {
			harness.ClusterScoped, fmt.Sprintf("chart: {name: sample, version: 0.3.0, url: %q}", from), fmt.Sprintf("chart: {version: 0.4.0, url: %q}", to), "hello",
		},
		"oci-tag": {
			harness.Namespaced, fmt.Sprintf(`{plainHTTP: true, chart: {name: sample, url: "%s:0.3.0"}}`, oci), fromURL(oci + ":0.4.0"), "hello",
		},
		"same-file-name": {
			harness.ClusterScoped, fromURL(host.Serve("/old/chart.tgz", sample("0.3.0").Archive())), fromURL(host.Serve("/new/chart.tgz", sample("0.4.0").Archive())), "hello",
		},
		"misleading-file-name": {
			harness.Namespaced, fromURL(host.Redirect("/download", from)), fromURL(host.Serve("/x/sample-0.3.0.tgz", sample("0.4.0").Archive())), "hello",
		},
	} {
		t.Run(name, func(t *testing.T) {
			c := share(t, c)
			r := c.Release(tc.scope, name, tc.before)
			r.Wait(at(1, "0.3.0"), shows(c, "version", "0.3.0"))
			r.Edit(tc.after)
			restsAt(r, at(2, "0.4.0"), shows(c, "version", "0.4.0"), shows(c, "message", tc.message))
		})
	}
}

func TestEachWayToNameAChartRestsAtOneRevision(t *testing.T) {
	c, host := setup(t)
	host.Add(charthost.Sample("prefixed", "v1.0.0"))
	var oci, digest string
	for _, v := range []string{"2.0.0", "1.2.0", "1.0.0"} {
		host.Add(sample(v))
		oci, digest = host.Push(sample(v))
	}
	registry := func(chart string, args ...any) string {
		return fields("plainHTTP: true", "chart: "+fmt.Sprintf(chart, args...))
	}

	want := map[*harness.Release]harness.Check{}
	for i, tc := range []struct{ name, spec, version, digest string }{
		{"range", fromRepository(host, "sample", "1.x"), "1.2.0", ""},
		{"no-version", fromRepository(host, "sample", ""), "2.0.0", ""},
		{"v-prefix", fromRepository(host, "prefixed", "1.0.0"), "v1.0.0", ""},
		{"oci-untagged", registry("{url: %q, version: 1.0.0}", oci), "1.0.0", digest},
		{"oci-range", registry(`{repository: "%s/charts", name: sample, version: "~1.0"}`, host.OCI), "1.0.0", digest},
		{"digest-beats-tag", registry(`{url: "%s:2.0.0", digest: %q}`, oci, digest), "1.0.0", digest},
	} {
		r := c.Release(harness.Scopes[i%2], tc.name, tc.spec)
		want[r] = harness.All(at(1, tc.version), shows(c, "version", tc.version), harness.Field("status.atProvider.digest", tc.digest))
	}
	allRest(t, want)
}

func TestAStaleVersionBesideAURLEarnsOneWarning(t *testing.T) {
	c, host := setup(t)
	r := c.Release(harness.ClusterScoped, "web", fmt.Sprintf("chart: {name: sample, version: 0.3.0, url: %q}", host.Add(sample("0.4.0"))))
	restsAt(r, at(1, "0.4.0"), harness.Event("Warning", "0.3.0", "0.4.0"), events("Installed", "IgnoredInput"))
}

func TestChartsOfOneNameAndVersionAreKeptApart(t *testing.T) {
	c, first := setup(t)
	second := charthost.New(t, charthost.Options{})
	for message, host := range map[string]*charthost.Host{"first": first, "second": second} {
		demo := charthost.Sample("demo", "1.0.0")
		demo.Values = "message: " + message
		host.Add(demo)
	}
	a := c.Release(harness.ClusterScoped, "a", fromRepository(first, "demo", "1.0.0"))
	b := c.Release(harness.Namespaced, "b", fromRepository(second, "demo", "1.0.0"))
	a.Wait(at(1, "1.0.0"), shows(c, "message", "first"))
	b.Wait(at(1, "1.0.0"), shows(c, "message", "second"))

	a.Edit(fromRepository(second, "demo", "1.0.0"))
	a.Wait(at(2, "1.0.0"), shows(c, "message", "second"))
}

func TestAMirrorOfTheSameChartMakesNoRevision(t *testing.T) {
	c, host := setup(t)
	mirror := charthost.New(t, charthost.Options{})
	r := c.Release(harness.Namespaced, "web", fromURL(host.Add(sample("1.0.0"))))
	r.Wait(at(1, "1.0.0"))

	r.Edit(fromURL(mirror.Add(sample("1.0.0"))))
	restsAt(r, at(1, "1.0.0"))
	equal(t, "downloads from the mirror", 1, mirror.Requests())
}

func TestARangeOrATagMovesOnlyWithRefreshInterval(t *testing.T) {
	c, host := setup(t)
	host.Add(sample("1.0.0"))
	oci, _ := host.Push(sample("1.0.0"), "latest")
	ranged, tagged := fromRepository(host, "sample", "1.x"), fields("plainHTTP: true", fromURL(oci+":latest"))
	const refreshed = `spec: {forProvider: {chart: {refreshInterval: 10s}}}`
	kept := []*harness.Release{c.Release(harness.ClusterScoped, "kept-range", ranged), c.Release(harness.Namespaced, "kept-tag", tagged)}
	moved := []*harness.Release{c.Release(harness.Namespaced, "range", ranged, refreshed), c.Release(harness.ClusterScoped, "tag", tagged, refreshed)}
	for _, r := range append(kept, moved...) {
		r.Wait(at(1, "1.0.0"))
	}

	host.Add(sample("2.0.0"))
	host.Add(sample("1.1.0"))
	host.Push(sample("1.1.0"), "latest")
	for _, r := range moved {
		r.Wait(at(2, "1.1.0"), shows(c, "version", "1.1.0"))
	}
	for _, r := range kept {
		r.Edit(`values: {message: new}`)
		r.Wait(at(2, "1.0.0"), shows(c, "message", "new"))
		r.Annotate("crossplane.io/reconcile-requested-at", "now")
		r.Wait(at(3, "1.1.0"))
	}
}

func TestADownloadSlowerThanRefreshIntervalIsDeployed(t *testing.T) {
	c, _ := setup(t)
	slow := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		select {
		case <-time.After(11 * time.Second):
			_, _ = w.Write(sample("1.0.0").Archive())
		case <-r.Context().Done():
		}
	}))
	t.Cleanup(func() {
		slow.CloseClientConnections()
		slow.Close()
	})
	c.Release(harness.Namespaced, "web", `chart: {url: "`+slow.URL+`/sample.tgz", refreshInterval: 10s}`).Wait(at(1, "1.0.0"))
}
