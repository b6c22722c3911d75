package metrics_test

import (
	"fmt"
	"testing"
	"time"

	"github.com/google/go-cmp/cmp"
	"github.com/prometheus/client_golang/prometheus"

	"github.com/providerhelm/provider-helm/internal/metrics"
)

// scrape returns each series that is not zero; of a histogram, its sum.
func scrape(t *testing.T, g prometheus.Gatherer) map[string]float64 {
	t.Helper()
	families, err := g.Gather()
	if err != nil {
		t.Fatal(err)
	}
	series := map[string]float64{}
	for _, f := range families {
		for _, m := range f.GetMetric() {
			name := f.GetName()
			for _, l := range m.GetLabel() {
				name += " " + l.GetName() + "=" + l.GetValue()
			}
			if v := m.GetCounter().GetValue() + m.GetGauge().GetValue() + m.GetHistogram().GetSampleSum(); v != 0 {
				series[name] = v
			}
		}
	}
	return series
}

func TestMetrics(t *testing.T) {
	cases := map[string]struct {
		queued int64
		do     func(m *metrics.Metrics, a, b *metrics.Release)
		want   map[string]float64
	}{
		"operations and lookups add up under the names that dashboards use": {
			queued: 3,
			do: func(m *metrics.Metrics, _, _ *metrics.Release) {
				m.Operation("Install", "error", time.Second)
				m.Operation("Install", "success", 2*time.Second)
				m.Cache(false)
				m.Cache(true)
				m.Cache(true)
			},
			want: map[string]float64{
				"provider_helm_operations_queued":                              3,
				"provider_helm_operations_total action=Install result=error":   1,
				"provider_helm_operations_total action=Install result=success": 1,
				"provider_helm_operation_duration_seconds action=Install":      3,
				"provider_helm_chart_cache_requests_total result=hit":          2,
				"provider_helm_chart_cache_requests_total result=miss":         1,
			},
		},
		"a Release counts once, in its latest state": {
			do: func(m *metrics.Metrics, a, b *metrics.Release) {
				m.Track(a, metrics.Standing{State: "failed", Drifted: true})
				m.Track(a, metrics.Standing{State: "deployed"})
				m.Track(b, metrics.Standing{State: "deployed", Drifted: true})
				m.Track(b, metrics.Standing{State: "deployed", Drifted: true})
			},
			want: map[string]float64{"provider_helm_releases state=deployed": 2, "provider_helm_releases_drifted": 1},
		},
		"one that is gone counts no more": {
			do: func(m *metrics.Metrics, a, b *metrics.Release) {
				m.Track(a, metrics.Standing{State: "deployed", Drifted: true})
				m.Track(a, metrics.Standing{})
				m.Track(b, metrics.Standing{})
			},
			want: map[string]float64{},
		},
		"waiting is counted by reason, and a rollout by chart and phase": {
			do: func(m *metrics.Metrics, a, b *metrics.Release) {
				m.Track(a, metrics.Standing{InRollout: true, Chart: "web", Reason: "WaitingForRollout"})
				m.Track(a, metrics.Standing{InRollout: true, Chart: "web", Reason: "WaitingForWindow"})
				m.Track(b, metrics.Standing{InRollout: true, Chart: "web", Reason: "Upgrading"})
				m.Track(b, metrics.Standing{InRollout: true, Chart: "web", Reason: "Unhealthy"})
			},
			want: map[string]float64{
				"provider_helm_releases_waiting reason=WaitingForWindow": 1,
				"provider_helm_rollout_releases chart=web phase=waiting": 1,
				"provider_helm_rollout_releases chart=web phase=failed":  1,
			},
		},
		"charts add series only up to a limit, and only while they are counted": {
			do: func(m *metrics.Metrics, a, b *metrics.Release) {
				many := make([]metrics.Release, 100)
				for i := range many {
					m.Track(&many[i], metrics.Standing{InRollout: true, Chart: fmt.Sprint(i)})
				}
				m.Track(a, metrics.Standing{InRollout: true, Chart: "late", Reason: "Available"})
				for i := range many {
					m.Track(&many[i], metrics.Standing{})
				}
				m.Track(b, metrics.Standing{InRollout: true, Chart: "later", Reason: "Available"})
			},
			want: map[string]float64{"provider_helm_rollout_releases chart=other phase=done": 1, "provider_helm_rollout_releases chart=later phase=done": 1},
		},
		"trouble is counted for as long as it lasts": {
			do: func(m *metrics.Metrics, a, b *metrics.Release) {
				m.Track(a, metrics.Standing{Reason: "Locked", Since: time.Now().Add(-time.Hour), Unhealthy: true, UnreachableConfig: "east"})
				m.Track(a, metrics.Standing{Retaining: true})
				m.Track(b, metrics.Standing{UnreachableConfig: "west"})
			},
			want: map[string]float64{"provider_helm_releases_retaining": 1, "provider_helm_releases_unreachable config=west": 1},
		},
		"a record's label cannot add a series": {
			do: func(m *metrics.Metrics, a, b *metrics.Release) {
				m.Track(a, metrics.Standing{State: "one"})
				m.Track(b, metrics.Standing{State: "another"})
			},
			want: map[string]float64{"provider_helm_releases state=unknown": 2},
		},
	}
	for reason, tc := range cases {
		registry := prometheus.NewPedanticRegistry()
		tc.do(metrics.New(registry, func() int64 { return tc.queued }), &metrics.Release{}, &metrics.Release{})
		if diff := cmp.Diff(tc.want, scrape(t, registry)); diff != "" {
			t.Errorf("%s: -want +got\n%s", reason, diff)
		}
	}
}
