package status

import (
	"slices"

	xpv2 "github.com/crossplane/crossplane/apis/v2/core/v2"
	corev1 "k8s.io/api/core/v1"

	"github.com/providerhelm/provider-helm/apis/common"
	"github.com/providerhelm/provider-helm/internal/clients/helm/revision"
)

// drift sets the Drifted condition and the list of drifted objects. Both stay as they are
// while an action that will change the objects is due.
func (r *reporter) drift() {
	at, rel, live := &r.Status.AtProvider, r.x.Release, r.o.Live
	switch {
	case r.d.Drift == common.DriftDisabled || rel.History.Absent():
		at.Drift = nil
		r.Status.Conditions = slices.DeleteFunc(r.Status.Conditions, func(c xpv2.Condition) bool { return c.Type == common.TypeDrifted })
	case rel.Summary.State != revision.Deployed || rel.Summary.Corrupt != "":
		at.Drift = nil
		r.set(common.TypeDrifted, corev1.ConditionUnknown, common.ReasonNotDeployed, "the last revision is not a deployed one of this Release")
	case !r.x.ChecksDrift:
	case live.DriftError != "":
		r.set(common.TypeDrifted, corev1.ConditionUnknown, xpv2.ReasonReconcileError, live.DriftError)
	case live.DriftCount == 0:
		at.Drift = nil
		r.set(common.TypeDrifted, corev1.ConditionFalse, common.ReasonNoDrift, "")
	default:
		at.Drift = live.Drift
		message := live.DriftMessage()
		if r.Status.GetCondition(common.TypeDrifted).Message != message {
			r.Events = append(r.Events, warning(reasonDrifted, message))
		}
		r.set(common.TypeDrifted, corev1.ConditionTrue, common.ReasonDriftDetected, message)
	}
}
