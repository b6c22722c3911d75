// Package tenancy_test shows that namespaces which do not trust each other can
// share a provider, and that bad input ends in a condition which names it.
package tenancy_test

import (
	"strings"
	"testing"

	"github.com/pkg/errors"

	"github.com/providerhelm/provider-helm/test/charthost"
	"github.com/providerhelm/provider-helm/test/harness"
)

func TestMain(m *testing.M) { harness.Main(m) }

// controls makes the cases that start providers take turns, so that they reuse
// a few API servers instead of starting one each.
var controls = make(chan struct{}, 2)

func ownProvider(t *testing.T, opts ...harness.Option) *harness.Case {
	t.Helper()
	controls <- struct{}{}
	t.Cleanup(func() { <-controls })
	return harness.New(t, append(opts, harness.OwnProvider)...)
}

func sample() charthost.Chart { return charthost.Sample("sample", "1.0.0") }

// sampleWith is the sample chart with one more template.
func sampleWith(template string) charthost.Chart {
	chart := sample()
	chart.Templates["more.yaml"] = template
	return chart
}

// at returns the forProvider line for an archive's URL.
func at(url string) string { return `chart: {url: "` + url + `"}` + "\n" }

// served publishes a chart on a new host, and returns its forProvider line.
func served(t *testing.T, chart charthost.Chart) string {
	t.Helper()
	return at(charthost.New(t, charthost.Options{}).Add(chart))
}

// using returns the patch that gives a namespaced Release a config.
func using(kind, name string) string {
	return `spec: {providerConfigRef: {kind: ` + kind + `, name: "` + name + `"}}`
}

// refused passes when both conditions give the cause and Helm has stored nothing.
func refused(mentions ...string) harness.Check {
	return harness.All(harness.NotSynced(mentions...), harness.NotReady(mentions...), harness.History())
}

// hides passes when no text is in the Release's status, its events, the
// descriptions of its Helm revisions, or the provider's debug log.
func hides(c *harness.Case, texts ...string) harness.Check {
	return func(r *harness.Release, o *harness.Object) error {
		places := map[string]string{"status": o.Field("status"), "the log": c.Provider.Log()}
		for _, e := range r.Events() {
			places["an event"] += e.Message + "\n"
		}
		for _, rel := range r.History() {
			places["helm history"] += rel.Info.Description + "\n"
		}
		for place, shown := range places {
			for line := range strings.Lines(shown) {
				for _, text := range texts {
					if strings.Contains(line, text) {
						return errors.Errorf("%s shows %q: %s", place, text, line)
					}
				}
			}
		}
		return nil
	}
}

// shows passes when a field of the Release mentions a text.
func shows(path, text string) harness.Check {
	return func(_ *harness.Release, o *harness.Object) error {
		if got := o.Field(path); !strings.Contains(got, text) {
			return errors.Errorf("want %q in %s, got %q", text, path, got)
		}
		return nil
	}
}
