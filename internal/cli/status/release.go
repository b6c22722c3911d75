package status

import (
	"cmp"
	"strings"
	"time"

	"github.com/crossplane/crossplane-runtime/v2/pkg/meta"
	xpv2 "github.com/crossplane/crossplane/apis/v2/core/v2"
	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/labels"

	"github.com/providerhelm/provider-helm/apis/common"
	"github.com/providerhelm/provider-helm/internal/clients/helm/revision"
	"github.com/providerhelm/provider-helm/internal/reconcile/inputs"
	"github.com/providerhelm/provider-helm/internal/reconcile/status"
)

// reasonPending stands for a Ready condition that is missing, or that speaks of an earlier spec.
const reasonPending xpv2.ConditionReason = "Pending"

// An urgency orders Releases, from those that need attention most.
type urgency int

const (
	failing urgency = iota
	// stopped is for one that goes on only when a person says so.
	stopped
	// unfinished is for one that the provider works on or waits for.
	unfinished
	drifted
	ready
)

// A Release is one line of the report.
type Release struct {
	APIVersion string `json:"apiVersion"`
	Namespace  string `json:"namespace,omitempty"`
	Name       string `json:"name"`
	// Target is where the Helm release is, or else where it will be. MovesTo is the spec's ProviderConfig, if that is another.
	Target  common.Target `json:"target"`
	MovesTo string        `json:"movesTo,omitempty"`

	Chart    string                   `json:"chart,omitempty"`
	Deployed *common.DeployedRevision `json:"deployed,omitempty"`
	Wanted   string                   `json:"wanted,omitempty"`

	// Ready is Unknown unless the condition speaks of the present spec.
	Ready  corev1.ConditionStatus `json:"ready"`
	Synced corev1.ConditionStatus `json:"synced"`
	Reason xpv2.ConditionReason   `json:"reason"`
	Since  time.Time              `json:"since,omitzero"`
	// Drifted is empty without drift detection.
	Drifted corev1.ConditionStatus `json:"drifted,omitempty"`
	Cause   string                 `json:"cause,omitempty"`

	urgency urgency
	labels  labels.Set
}

func describe(r inputs.Release) Release {
	at := r.Status.AtProvider
	row := Release{
		APIVersion: r.Scope.String(), Namespace: r.GetNamespace(), Name: r.GetName(), labels: r.GetLabels(),
		Target: *cmp.Or(at.Target, new(r.Target())), Deployed: deployed(at),
	}
	if config := r.Target().ProviderConfig; config != row.Target.ProviderConfig {
		row.MovesTo = config
	}
	row.Chart, row.Wanted = wanted(r)
	row.Chart = cmp.Or(at.Name, row.Chart)
	if drift := r.Status.GetCondition(common.TypeDrifted); drift.Reason != "" {
		row.Drifted = drift.Status
	}
	row.judge(r)
	return row
}

// deployed also reads a status that upstream or an earlier version wrote, which has no field for it.
func deployed(at common.Observation) *common.DeployedRevision {
	if at.Deployed == nil && at.State == string(revision.Deployed) {
		return &common.DeployedRevision{Revision: at.Revision, Version: at.Version, AppVersion: at.AppVersion}
	}
	return at.Deployed
}

func wanted(r inputs.Release) (chart, version string) {
	if ref, err := r.ChartReference(); err == nil {
		chart, version = ref.Label()
	}
	switch pin := r.GetAnnotations()[common.AnnotationRollbackTo]; {
	case meta.WasDeleted(r):
		return chart, "none"
	case pin != "":
		return chart, "revision/" + pin
	case !r.Installed():
		return chart, "none"
	default:
		return chart, version
	}
}

// judge sets the fields that say how the Release is doing, from the condition that matters most.
func (row *Release) judge(r inputs.Release) {
	isReady, isSynced := r.Status.GetCondition(xpv2.TypeReady), r.Status.GetCondition(xpv2.TypeSynced)
	drift, rollout := r.Status.GetCondition(common.TypeDrifted), cmp.Or(r.Status.AtProvider.Rollout, &common.RolloutStatus{})
	current := common.Describes(isReady, r.GetGeneration())
	failed := isSynced.Status == corev1.ConditionFalse && isSynced.Reason != xpv2.ReasonReconcilePaused

	row.Ready, row.Synced = isReady.Status, isSynced.Status
	if !current {
		row.Ready = corev1.ConditionUnknown
	}
	show := func(u urgency, c xpv2.Condition) {
		row.urgency, row.Reason, row.Cause, row.Since = u, c.Reason, c.Message, c.LastTransitionTime.UTC()
	}
	switch {
	case meta.IsPaused(r):
		show(stopped, xpv2.Condition{Reason: xpv2.ReasonReconcilePaused, Message: "it has the annotation " + meta.AnnotationKeyReconciliationPaused})
		if isSynced.Reason == xpv2.ReasonReconcilePaused {
			row.Since = isSynced.LastTransitionTime.UTC()
		}
	case isSynced.Reason == xpv2.ReasonReconcilePaused:
		show(stopped, isSynced)
	case failed:
		show(failing, isSynced)
		if row.Ready == corev1.ConditionFalse {
			row.Reason = isReady.Reason
		}
		// Ready's message often is the error with the remedy after it.
		if row.Ready == corev1.ConditionFalse && strings.Contains(isReady.Message, status.WithoutRemedy(isSynced.Message)) {
			row.Cause = isReady.Message
		}
	case !current:
		show(unfinished, xpv2.Condition{Reason: reasonPending, Message: "the provider has not reported on this spec yet"})
		if isReady.Reason == "" {
			row.Since = r.GetCreationTimestamp().UTC()
		}
	case isReady.Reason == common.ReasonUnhealthy:
		show(failing, isReady)
	case isReady.Reason == common.ReasonAwaitingApproval || isReady.Reason == common.ReasonHeldAtRevision:
		show(stopped, isReady)
	case isReady.Status != corev1.ConditionTrue:
		show(unfinished, isReady)
	case rollout.State == common.RolloutFailed && rollout.Unhealthy != "":
		// Without healthCheck it stays Ready, but it holds its rollout and its budgets back.
		show(failing, xpv2.Condition{Reason: common.ReasonUnhealthy, Message: rollout.Unhealthy})
	case drift.Status == corev1.ConditionTrue:
		show(drifted, drift)
	default:
		show(ready, isReady)
	}
}
