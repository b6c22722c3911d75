package forecast

import (
	"cmp"

	xpv2 "github.com/crossplane/crossplane/apis/v2/core/v2"

	"github.com/providerhelm/provider-helm/apis/common"
	"github.com/providerhelm/provider-helm/internal/reconcile/decide"
	"github.com/providerhelm/provider-helm/internal/reconcile/pass"
)

const waitForApproval = "the approval of its plan"

// waits reports whether something holds a change back. Drift may be repaired meanwhile.
func waits(x decide.Decision) bool {
	repairsMeanwhile := x.Action == decide.Repair && !x.Steady
	return x.Action == decide.Wait || x.Action == decide.Stall || x.Action == decide.Plan || repairsMeanwhile
}

// hidesNextStep reports whether a step only comes before the one that people want to see.
func hidesNextStep(s pass.Step) bool {
	// The plan of a move is made after its dry run.
	beforePlan := s.Action == decide.DryRun && s.Inputs.Desired.Manual
	return waits(s.Decision) || s.Action == decide.Unlock || relabels(s.Decision) || beforePlan
}

// isStopped reports whether x waits for an operation of the provider, which a change of its inputs cancels.
func isStopped(x decide.Decision) bool {
	return x.Reason == common.ReasonLocked && x.Release != nil && x.Release.History.Last().Process != ""
}

// describeWait completes the words "would wait for", or returns "". next is the step that follows the first.
func describeWait(first, next decide.Decision) string {
	held := waits(first) && !isStopped(first)
	switch {
	case first.Plan != nil, !held && next.Plan != nil:
		return waitForApproval
	case !held:
		return ""
	case first.Action == decide.Stall:
		return "a person: " + first.Message
	}
	what := map[xpv2.ConditionReason]string{
		common.ReasonWaitingForWindow: "a window", common.ReasonWaitingForRollout: "its turn in the rollout", common.ReasonWaitingForBudget: "an UpgradeBudget",
		common.ReasonWaitingForRelease: "another Release", common.ReasonWaitingForObject: "an object on the target",
		common.ReasonLocked: "another program", common.ReasonDeleting: "a finalizer",
	}[first.Reason]
	return cmp.Or(what, "a retry") + ": " + first.Message
}
