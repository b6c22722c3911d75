package release

import (
	"cmp"

	xpv2 "github.com/crossplane/crossplane/apis/v2/core/v2"
	corev1 "k8s.io/api/core/v1"

	"github.com/providerhelm/provider-helm/apis/common"
	"github.com/providerhelm/provider-helm/internal/metrics"
	"github.com/providerhelm/provider-helm/internal/reconcile/decide"
	"github.com/providerhelm/provider-helm/internal/reconcile/inputs"
)

// standingOf returns what the metrics count of a Release with this status.
func standingOf(in inputs.Inputs, s *common.ReleaseStatus) metrics.Standing {
	at := s.AtProvider
	state := cmp.Or(at.State, "absent")
	if len(at.History) > 0 {
		// Unlike at.State, this shows a revision that is being made.
		state = at.History[0].State
	}
	return metrics.Standing{
		State: state, Drifted: len(at.Drift) > 0,
		Reason: s.GetCondition(xpv2.TypeReady).Reason, Failing: s.GetCondition(xpv2.TypeSynced).Status == corev1.ConditionFalse,
		InRollout: in.Params.Rollout != nil && in.Desired.Goal == decide.Present, Chart: cmp.Or(at.Name, in.Desired.ChartName),
	}
}
