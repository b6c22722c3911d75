// Package operate_test shows what operators rely on: shards, failover, metrics,
// logs, flags and safe start.
package operate_test

import (
	"io"
	"net/http"
	"testing"

	"github.com/providerhelm/provider-helm/test/charthost"
	"github.com/providerhelm/provider-helm/test/harness"
)

func TestMain(m *testing.M) { harness.Main(m) }

// controls makes the cases take turns, so that they reuse a few API servers
// instead of starting one each.
var controls = make(chan struct{}, 3)

func ownProvider(t *testing.T, opts ...harness.Option) *harness.Case {
	t.Helper()
	controls <- struct{}{}
	t.Cleanup(func() { <-controls })
	return harness.New(t, append(opts, harness.OwnProvider)...)
}

// sample publishes the sample chart with any more templates, and returns its
// forProvider line.
func sample(t testing.TB, templates ...string) string {
	t.Helper()
	chart := charthost.Sample("sample", "1.0.0")
	for i, template := range templates {
		chart.Templates[string(rune('a'+i))+".yaml"] = template
	}
	return `chart: {url: "` + charthost.New(t, charthost.Options{}).Add(chart) + `"}` + "\n"
}

func get(t *testing.T, url string) (status int, body string) {
	t.Helper()
	req, err := http.NewRequestWithContext(t.Context(), http.MethodGet, url, http.NoBody)
	harness.Must(t, err)
	resp, err := http.DefaultClient.Do(req)
	harness.Must(t, err)
	defer resp.Body.Close() //nolint:errcheck // It has been read.
	data, err := io.ReadAll(resp.Body)
	harness.Must(t, err)
	return resp.StatusCode, string(data)
}
