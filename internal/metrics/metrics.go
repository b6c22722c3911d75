// Package metrics holds the provider's own Prometheus metrics. None has a label
// per release, so their number does not grow with a healthy fleet.
package metrics

import (
	"time"

	"github.com/prometheus/client_golang/prometheus"
	"github.com/prometheus/client_golang/prometheus/promauto"
)

const namespace = "provider_helm"

// Metrics are safe for concurrent use.
type Metrics struct {
	budgets    *prometheus.GaugeVec
	operations *prometheus.CounterVec
	durations  *prometheus.HistogramVec
	releases   *prometheus.GaugeVec
	drifted    prometheus.Gauge
	unhealthy  prometheus.Gauge
	retaining  prometheus.Gauge
	stuck      *stuck
	waiting    *prometheus.GaugeVec
	rollouts   *rollouts
	cache      *prometheus.CounterVec
}

// New registers the metrics. queued returns how many operations wait for a slot.
func New(r prometheus.Registerer, queued func() int64) *Metrics {
	f := promauto.With(r)
	f.NewGaugeFunc(prometheus.GaugeOpts{Namespace: namespace, Name: "operations_queued", Help: "Operations that wait for a slot."},
		func() float64 { return float64(queued()) })
	m := &Metrics{
		operations: f.NewCounterVec(prometheus.CounterOpts{
			Namespace: namespace, Name: "operations_total", Help: "Operations that have ended, by action and result (success, error, cancelled).",
		}, []string{"action", "result"}),
		durations: f.NewHistogramVec(prometheus.HistogramOpts{
			Namespace: namespace, Name: "operation_duration_seconds", Help: "How long operations took, their waits included.",
			Buckets: prometheus.ExponentialBuckets(0.05, 3, 10),
		}, []string{"action"}),
		releases: f.NewGaugeVec(prometheus.GaugeOpts{
			Namespace: namespace, Name: "releases", Help: "Releases of this process, by the state of their last Helm revision.",
		}, []string{"state"}),
		drifted:   f.NewGauge(prometheus.GaugeOpts{Namespace: namespace, Name: "releases_drifted", Help: "Releases with objects that have drifted."}),
		unhealthy: f.NewGauge(prometheus.GaugeOpts{Namespace: namespace, Name: "releases_unhealthy", Help: "Releases whose deployed objects are not healthy."}),
		retaining: f.NewGauge(prometheus.GaugeOpts{Namespace: namespace, Name: "releases_retaining", Help: "Releases with objects that were kept because they hold data."}),
		stuck:     &stuck{releases: map[*Release]Standing{}},
		waiting: f.NewGaugeVec(prometheus.GaugeOpts{
			Namespace: namespace, Name: "releases_waiting", Help: "Releases that wait for something or someone else, by the reason of their Ready condition.",
		}, []string{"reason"}),
		rollouts: &rollouts{charts: map[string]int{}, gauge: f.NewGaugeVec(prometheus.GaugeOpts{
			Namespace: namespace, Name: "rollout_releases", Help: "Releases that have a rollout, by chart and phase (waiting, progressing, failed, done).",
		}, []string{"chart", "phase"})},
		budgets: f.NewGaugeVec(prometheus.GaugeOpts{
			Namespace: namespace, Name: "budget_releases", Help: "Releases of each UpgradeBudget, in all shards, by phase (waiting, progressing, failed, done).",
		}, []string{"budget", "phase"}),
		cache: f.NewCounterVec(prometheus.CounterOpts{
			Namespace: namespace, Name: "chart_cache_requests_total", Help: "Lookups in the chart cache, by result (hit, miss).",
		}, []string{"result"}),
	}
	r.MustRegister(m.stuck)
	for _, s := range states {
		m.releases.WithLabelValues(s)
	}
	for _, reason := range waitReasons {
		m.waiting.WithLabelValues(string(reason))
	}
	return m
}

// Operation records an operation that has ended, and its duration.
func (m *Metrics) Operation(action, result string, took time.Duration) {
	m.operations.WithLabelValues(action, result).Inc()
	m.durations.WithLabelValues(action).Observe(took.Seconds())
}

// Cache counts a lookup in the chart cache.
func (m *Metrics) Cache(hit bool) {
	result := "miss"
	if hit {
		result = "hit"
	}
	m.cache.WithLabelValues(result).Inc()
}
