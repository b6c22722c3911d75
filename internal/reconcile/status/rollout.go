package status

import (
	"cmp"

	xpv2 "github.com/crossplane/crossplane/apis/v2/core/v2"

	"github.com/providerhelm/provider-helm/apis/common"
	"github.com/providerhelm/provider-helm/internal/reconcile/decide"
)

// rollout tells later waves with which id the Release is Ready, and since when. It follows ready.
func (r *reporter) rollout() {
	at := &r.Status.AtProvider
	before := *cmp.Or(at.Rollout, &common.RolloutStatus{})
	if at.Rollout = nil; r.d.Rollout == nil {
		return
	}
	now := common.RolloutStatus{WaitingFor: r.x.WaitsFor}
	id, c := r.d.Rollout.IDFor(at.Version), r.x.Comparison
	switch {
	case r.Status.GetCondition(xpv2.TypeReady).Reason != common.ReasonAvailable:
	case r.d.Rollout.ID != "" && (len(c.Changes) > 0 || c.NeedsChart || r.x.Ready == decide.ReadyFromObjects && r.d.Invalid != ""):
		// Without the policy Update, a Release is Ready with whatever is deployed.
	case before.ID == id:
		now.ID, now.ReadySince = id, before.ReadySince
	case r.x.Ready == decide.ReadyFromObjects:
		now.ID, now.ReadySince = id, common.At(r.o.Now)
	}
	if now != (common.RolloutStatus{}) {
		at.Rollout = &now
	}
}
