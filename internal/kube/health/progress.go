package health

import (
	"fmt"
	"slices"
	"time"

	"github.com/providerhelm/provider-helm/internal/kube/health/expr"
	"github.com/providerhelm/provider-helm/internal/kube/manifest"
)

// stalledAfter is how long a wait may stand still before it says where.
const stalledAfter = time.Minute

// A rolloutProgress describes a wait for readiness in words that seldom change, because each change is a
// status write. While the wait moves on, it only names what was waited for at first.
type rolloutProgress struct {
	rules expr.Rules
	// detail is the latest verdict's message, which has been the same since changed.
	detail  string
	changed time.Time
	summary string
}

// describe returns what to report of the objects that are not ready.
func (p *rolloutProgress) describe(open []finding, now time.Time) string {
	v, first := verdict(open), foremost(open)
	if v.Message != p.detail {
		p.detail, p.changed = v.Message, now
	}
	stalled := now.Sub(p.changed) >= stalledAfter
	// Only its detail shows a mistake in a rule.
	hasRule := p.rules.For(first.obj) != nil
	if v.Crashing || first.err != nil || hasRule || stalled {
		p.summary = ""
		return v.Message
	}
	if p.summary == "" {
		p.summary = summaryOf(open)
	}
	return p.summary
}

// summaryOf names a workload if there is one, since those take longest.
func summaryOf(open []finding) string {
	workload := slices.IndexFunc(open, func(f finding) bool {
		return slices.Contains([]string{kindDeployment, kindStatefulSet, kindDaemonSet}, kindOf(f.obj))
	})
	name := manifest.RefTo(open[max(workload, 0)].obj).String()
	if len(open) == 1 {
		return name
	}
	return fmt.Sprintf("%s and %d more", name, len(open)-1)
}
