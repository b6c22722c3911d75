package operate_test

import (
	"maps"
	"regexp"
	"slices"
	"strings"
	"testing"

	"github.com/pkg/errors"
	"github.com/prometheus/common/expfmt"
	"github.com/prometheus/common/model"

	"github.com/providerhelm/provider-helm/test/harness"
)

// scrape returns a provider's series, with the labels that Prometheus adds.
func scrape(t *testing.T, p *harness.Provider) model.Vector {
	t.Helper()
	_, body := get(t, p.MetricsURL)
	parser := expfmt.NewTextParser(model.UTF8Validation)
	families, err := parser.TextToMetricFamilies(strings.NewReader(body))
	harness.Must(t, err)
	series, err := expfmt.ExtractSamples(&expfmt.DecodeOptions{}, slices.Collect(maps.Values(families))...)
	harness.Must(t, err)
	for _, s := range series {
		s.Metric["job"], s.Metric["instance"] = "provider-helm", model.LabelValue(p.MetricsURL)
	}
	return series
}

var matcher = regexp.MustCompile(`(\w+)=(~?)"([^"]*)"`)

// matching returns the series of a selector such as name{label="value", other=~"a|b"}.
func matching(series model.Vector, selector string) model.Vector {
	name, _, _ := strings.Cut(selector, "{")
	matchers := append(matcher.FindAllStringSubmatch(selector, -1), []string{"", model.MetricNameLabel, "", name})
	return slices.DeleteFunc(slices.Clone(series), func(s *model.Sample) bool {
		return slices.ContainsFunc(matchers, func(m []string) bool {
			value := string(s.Metric[model.LabelName(m[1])])
			if m[2] == "~" {
				return !regexp.MustCompile("^(?:" + m[3] + ")$").MatchString(value)
			}
			return value != m[3]
		})
	})
}

// waitMetrics waits until the series of each selector add up to its value.
func waitMetrics(t *testing.T, p *harness.Provider, want map[string]float64) {
	t.Helper()
	harness.Eventually(t, func() error {
		series := scrape(t, p)
		for selector, value := range want {
			var sum float64
			for _, s := range matching(series, selector) {
				sum += float64(s.Value)
			}
			if sum != value {
				return errors.Errorf("want %s = %v, got %v", selector, value, sum)
			}
		}
		return nil
	})
}
