package release

import (
	"cmp"

	xpv2 "github.com/crossplane/crossplane/apis/v2/core/v2"
	corev1 "k8s.io/api/core/v1"

	"github.com/providerhelm/provider-helm/apis/common"
	"github.com/providerhelm/provider-helm/internal/metrics"
	"github.com/providerhelm/provider-helm/internal/reconcile/decide"
	"github.com/providerhelm/provider-helm/internal/reconcile/inputs"
	"github.com/providerhelm/provider-helm/internal/reconcile/pass"
)

// standingOf returns what the metrics count of a Release whose status a step takes from stored to s.
func standingOf(step pass.Step, stored, s *common.ReleaseStatus) metrics.Standing {
	in, at, ready := step.Inputs, s.AtProvider, s.GetCondition(xpv2.TypeReady)
	standing := metrics.Standing{
		State: cmp.Or(at.State, "absent"), Drifted: len(at.Drift) > 0, Retaining: len(at.Retained) > 0,
		Unhealthy: ready.Reason == common.ReasonUnhealthy || at.Rollout != nil && at.Rollout.Unhealthy != "",
		Reason:    ready.Reason, Since: ready.LastTransitionTime.Time, Failing: s.GetCondition(xpv2.TypeSynced).Status == corev1.ConditionFalse,
		InRollout: in.Params.Rollout != nil && in.Desired.Goal == decide.Present, Chart: cmp.Or(at.Name, in.Desired.ChartName),
	}
	if len(at.History) > 0 {
		// Unlike at.State, this shows a revision that is being made.
		standing.State = at.History[0].State
	}
	if before := stored.GetCondition(xpv2.TypeReady); before.Status == ready.Status {
		standing.Since = before.LastTransitionTime.Time
	}
	if cluster := step.Seen.ClusterStatus(in.Desired.Target); cluster != nil && !cluster.Reachable {
		standing.UnreachableConfig = configName(in)
	}
	return standing
}

// configName tells the three kinds of ProviderConfig apart, and the namespaces of one.
func configName(in inputs.Inputs) string {
	t := in.Desired.Target
	if in.Scope == inputs.Namespaced && t.ProviderConfigKind == "ProviderConfig" {
		return t.ProviderConfigKind + " " + in.GetNamespace() + "/" + t.ProviderConfig
	}
	return t.ProviderConfigKind + " " + t.ProviderConfig
}
