package status

import (
	"cmp"
	"slices"
	"time"

	xpv2 "github.com/crossplane/crossplane/apis/v2/core/v2"
	"k8s.io/apimachinery/pkg/api/equality"

	"github.com/providerhelm/provider-helm/apis/common"
	"github.com/providerhelm/provider-helm/internal/reconcile/decide"
)

// Each status write uses up part of a composite's circuit breaker. So an upgrade that goes well is written
// three times: when its download or the upgrade itself begins, when it waits for its Pods, and when it ends.

// applyTime is how long an upgrade may take to begin its wait, before status stops showing its download.
const applyTime = 5 * time.Second

// Postponed reports whether next can be left unwritten, because a later pass will write all that it adds to
// stored. That pass is due at until or, if that is zero, when the operation reports. began is when the
// running operation was started.
func Postponed(stored, next *common.ReleaseStatus, o decide.Observed, x decide.Decision, began time.Time) (postponed bool, until time.Time) {
	if x.Starts() {
		began = o.Now
	}
	showsDownload := stored.GetCondition(xpv2.TypeReady).Reason == common.ReasonResolving
	reported := o.Progress != nil && o.Progress.Message != ""
	if end := began.Add(applyTime); showsDownload && x.Action == decide.Upgrade && !reported && o.Now.Before(end) {
		next, until = next.DeepCopy(), end
		next.SetConditions(stored.GetCondition(xpv2.TypeReady))
	}
	if stored.ObservedGeneration != next.ObservedGeneration || !slices.EqualFunc(stored.Conditions, next.Conditions, xpv2.Condition.Equal) {
		return false, time.Time{}
	}
	switch {
	case x.Follows():
		// The rest is read from the Helm records again.
		sameHooks := equality.Semantic.DeepEqual(stored.AtProvider.Hooks, next.AtProvider.Hooks)
		return sameHooks && !withdrawsValues(stored, next), until
	case x.Starts() && !until.IsZero():
		// What a process that takes over has to know is written before an operation starts.
		return equality.Semantic.DeepEqual(stored.AtProvider, next.AtProvider), until
	default:
		return false, time.Time{}
	}
}

// withdrawsValues reports whether later waves must stop relying on the values that stored tells them of.
func withdrawsValues(stored, next *common.ReleaseStatus) bool {
	none := &common.RolloutStatus{}
	told := cmp.Or(stored.AtProvider.Rollout, none).Values
	return told != "" && told != cmp.Or(next.AtProvider.Rollout, none).Values
}
