package metrics

import (
	"cmp"
	"slices"
	"sync"
	"time"

	xpv2 "github.com/crossplane/crossplane/apis/v2/core/v2"
	"github.com/prometheus/client_golang/prometheus"

	"github.com/providerhelm/provider-helm/apis/common"
	"github.com/providerhelm/provider-helm/apis/namespaced/v1beta1"
)

// states are the values of the label state. Any other state of a Helm record counts
// as unknown, which keeps the number of series fixed.
var states = []string{"absent", "deployed", "failed", "superseded", "uninstalled", "uninstalling", "pending-install", "pending-upgrade", "pending-rollback", "unknown"}

// waitReasons are the values of the label reason.
var waitReasons = []xpv2.ConditionReason{
	common.ReasonWaitingForRollout, common.ReasonWaitingForBudget, common.ReasonWaitingForWindow, common.ReasonWaitingForObject, common.ReasonWaitingForRelease,
	common.ReasonWaitingForDetails, common.ReasonAwaitingApproval, common.ReasonHeldAtRevision, common.ReasonLocked,
}

// maxCharts bounds the values of the label chart. Further charts count as "other".
const maxCharts = 100

// A Standing is what the gauges count of one Release. None counts the zero value.
type Standing struct {
	// State is that of the last Helm revision.
	State                         string
	Drifted, Unhealthy, Retaining bool
	// UnreachableConfig names the ProviderConfig, if its cluster does not answer.
	UnreachableConfig string
	// Reason is that of Ready, and Since its last transition. Failing is true if Synced is False.
	Reason  xpv2.ConditionReason
	Since   time.Time
	Failing bool
	// InRollout is true if the Release has a rollout. Chart is then the name of its chart, if that is known.
	InRollout bool
	Chart     string
}

func (s Standing) waits() bool { return slices.Contains(waitReasons, s.Reason) }

func (s Standing) phase() string {
	switch {
	case s.Failing || s.Reason == common.ReasonUnhealthy:
		return "failed"
	case s.Reason == common.ReasonAvailable:
		return "done"
	case s.waits():
		return "waiting"
	default:
		return "progressing"
	}
}

// A Release remembers how one Release is counted.
type Release struct {
	Standing
	// chartLabel is the value under which it is counted in a rollout.
	chartLabel string
}

// Track updates the gauges for a Release's new standing.
func (m *Metrics) Track(r *Release, s Standing) {
	if s.State != "" && !slices.Contains(states, s.State) {
		s.State = "unknown"
	}
	if s == r.Standing {
		return
	}
	old := *r
	*r = Release{Standing: s}
	m.add(old.Standing, -1)
	m.add(s, 1)
	m.stuck.track(r, s)
	if s.InRollout {
		r.chartLabel = m.rollouts.enter(cmp.Or(s.Chart, "unknown"), s.phase())
	}
	if old.InRollout {
		m.rollouts.leave(old.chartLabel, old.phase())
	}
}

func (m *Metrics) add(s Standing, n float64) {
	if s.State != "" {
		m.releases.WithLabelValues(s.State).Add(n)
	}
	if s.Drifted {
		m.drifted.Add(n)
	}
	if s.Unhealthy {
		m.unhealthy.Add(n)
	}
	if s.Retaining {
		m.retaining.Add(n)
	}
	if s.waits() {
		m.waiting.WithLabelValues(string(s.Reason)).Add(n)
	}
}

// Budgets sets the gauges of all UpgradeBudgets.
func (m *Metrics) Budgets(all []v1beta1.UpgradeBudget) {
	m.budgets.Reset()
	for _, b := range all {
		s, failed := b.Status, 0
		for _, h := range s.Holders {
			if h.State == common.RolloutFailed {
				failed++
			}
		}
		for phase, n := range map[string]int{"waiting": s.Waiting, "progressing": s.Taken - failed, "failed": failed, "done": s.Selected - s.Waiting - s.Taken} {
			m.budgets.WithLabelValues(b.Name, phase).Set(float64(n))
		}
	}
}

// rollouts keeps a chart's series for as long as a Release is counted in them.
type rollouts struct {
	gauge *prometheus.GaugeVec

	mu     sync.Mutex
	charts map[string]int
}

func (r *rollouts) enter(chart, phase string) (label string) {
	r.mu.Lock()
	defer r.mu.Unlock()
	if r.charts[chart] == 0 && len(r.charts) >= maxCharts {
		chart = "other"
	}
	r.charts[chart]++
	// The share that is done has a value from the start.
	r.gauge.WithLabelValues(chart, "done")
	r.gauge.WithLabelValues(chart, phase).Inc()
	return chart
}

func (r *rollouts) leave(label, phase string) {
	r.mu.Lock()
	defer r.mu.Unlock()
	r.gauge.WithLabelValues(label, phase).Dec()
	if r.charts[label]--; r.charts[label] == 0 {
		delete(r.charts, label)
		r.gauge.DeletePartialMatch(prometheus.Labels{"chart": label})
	}
}
