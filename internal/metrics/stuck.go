package metrics

import (
	"sync"
	"time"

	xpv2 "github.com/crossplane/crossplane/apis/v2/core/v2"
	"github.com/prometheus/client_golang/prometheus"
)

var (
	longestWait = prometheus.NewDesc(namespace+"_longest_wait_seconds",
		"The longest that a waiting Release has not been Ready, by the reason of its Ready condition.", []string{"reason"}, nil)
	unreachable = prometheus.NewDesc(namespace+"_releases_unreachable",
		"Releases whose cluster does not answer, by their ProviderConfig. A config has a series only while that lasts.", []string{"config"}, nil)
)

// stuck collects, at each scrape, the metrics of the Releases that wait or cannot reach their cluster.
type stuck struct {
	mu       sync.Mutex
	releases map[*Release]Standing
}

func (c *stuck) track(r *Release, s Standing) {
	c.mu.Lock()
	defer c.mu.Unlock()
	if s.waits() || s.UnreachableConfig != "" {
		c.releases[r] = s
	} else {
		delete(c.releases, r)
	}
}

// Describe implements prometheus.Collector.
func (*stuck) Describe(out chan<- *prometheus.Desc) {
	out <- longestWait
	out <- unreachable
}

// Collect implements prometheus.Collector.
func (c *stuck) Collect(out chan<- prometheus.Metric) {
	waits, configs := c.count()
	for _, reason := range waitReasons {
		out <- prometheus.MustNewConstMetric(longestWait, prometheus.GaugeValue, waits[reason].Seconds(), string(reason))
	}
	for config, n := range configs {
		out <- prometheus.MustNewConstMetric(unreachable, prometheus.GaugeValue, float64(n), config)
	}
}

func (c *stuck) count() (waits map[xpv2.ConditionReason]time.Duration, configs map[string]int) {
	c.mu.Lock()
	defer c.mu.Unlock()
	waits, configs = map[xpv2.ConditionReason]time.Duration{}, map[string]int{}
	for _, s := range c.releases {
		if !s.Since.IsZero() {
			waits[s.Reason] = max(waits[s.Reason], time.Since(s.Since))
		}
		if s.UnreachableConfig != "" {
			configs[s.UnreachableConfig]++
		}
	}
	return waits, configs
}
