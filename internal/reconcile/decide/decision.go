package decide

import (
	"fmt"
	"time"

	xpv2 "github.com/crossplane/crossplane/apis/v2/core/v2"

	"github.com/providerhelm/provider-helm/apis/common"
	"github.com/providerhelm/provider-helm/internal/clients/helm/revision"
)

// An Action is the next step.
type Action string

// The actions that start no operation.
const (
	Nothing Action = "Nothing"
	// Wait ends by itself, and Stall only when a person steps in.
	Wait  Action = "Wait"
	Stall Action = "Stall"
	// Abandon lets a deleted Release go although its Helm release may remain.
	Abandon Action = "Abandon"
)

// The actions that an operation carries out.
const (
	Resolve    Action = "Resolve"
	Plan       Action = "Plan"
	DryRun     Action = "DryRun"
	Adopt      Action = "Adopt"
	Install    Action = "Install"
	Upgrade    Action = "Upgrade"
	Unlock     Action = "Unlock"
	Rollback   Action = "Rollback"
	Undo       Action = "Undo"
	Uninstall  Action = "Uninstall"
	Test       Action = "Test"
	Repair     Action = "Repair"
	RunHooks   Action = "RunHooks"
	CleanHooks Action = "CleanHooks"
)

// Operates reports whether the action needs an operation.
func (a Action) Operates() bool { return a != Nothing && a != Wait && a != Stall && a != Abandon }

// writes reports whether the action can change the target.
func (a Action) writes() bool { return a.Operates() && a != Resolve && a != Plan && a != DryRun }

// A Decision is the next step and why.
type Decision struct {
	Action Action
	// Release is the Helm release that was decided on, or nil if none could be read.
	Release *Release
	// Held is true if the action is due but has to wait for its backoff.
	Held bool
	// Running is true if the action was started earlier and has not ended. Cancel then
	// says that the Release no longer asks for it.
	Running, Cancel bool
	// Blocked is true if the inputs, the target or a move kept anything from being decided.
	Blocked bool
	// Until is when to decide again; zero for the next poll or event.
	Until time.Time

	// Reason and Message go to the Ready condition, the event and the log.
	Reason  xpv2.ConditionReason
	Message string
	// Failure is what has gone wrong with the current spec, if anything.
	Failure string
	// Error is that of an earlier operation which left no revision, while it still matters.
	Error *Problem
	// LeftAlone says why a Helm release that the Release is leaving is not uninstalled.
	LeftAlone string

	// Steady is true when nothing is known to differ from the spec.
	Steady bool
	// Serving is true when the spec is deployed, so that Ready depends on Observed.Live.
	Serving bool
	// KeepReady is true when Ready stays as it is.
	KeepReady bool
	// CheckDrift asks for the drift in Observed.Live.
	CheckDrift bool
	// CheckGates is true if the decision depends on Observed.Gates.
	CheckGates bool
	// NeedsTurn is true for an upgrade that rollout and windows apply to.
	NeedsTurn bool
	// WaitsFor names the Release that holds this one back in a rollout.
	WaitsFor string

	Arguments
}

// Starts reports whether an operation is to be started now.
func (x Decision) Starts() bool { return x.Action.Operates() && !x.Held && !x.Running }

// Arguments are what the action's operation needs besides the spec.
type Arguments struct {
	// Download is for Resolve.
	Download Download
	// Facts go on the revision that the action makes or adopts.
	Facts revision.Facts
	// BaseFacts, if set, go on the deployed revision before an Upgrade.
	BaseFacts *revision.Facts
	// Engine and TakeOwnership are for an action that renders the chart.
	Engine        revision.Engine
	TakeOwnership bool
	// Approved is a hash of the change that a person approved, if the action needed that.
	Approved string
	// Revision is the one that a Rollback returns to.
	Revision int
	// Refreshed is true if the chart to deploy has changed under an unchanged reference.
	Refreshed bool
	// Leftovers are the objects of revisions whose records are lost, as far as status lists them.
	// LeftoverCount counts all. An uninstall removes them.
	Leftovers     []common.Object
	LeftoverCount int
	// Apply, if set, is the attempt of the Release's hooks to run around the action.
	// EarlierHooks are the results that it already has.
	Apply        *common.Apply
	EarlierHooks []common.HookResult
	// Plan is the plan to keep in status or, for the Plan action, to fill in.
	Plan *common.Plan
}

// wakeAt has the next decision made no later than t.
func (x *Decision) wakeAt(t time.Time) {
	if !t.IsZero() && (x.Until.IsZero() || t.Before(x.Until)) {
		x.Until = t
	}
}

func act(a Action, reason xpv2.ConditionReason, format string, args ...any) Decision {
	return Decision{Action: a, Reason: reason, Message: fmt.Sprintf(format, args...)}
}

func steady(x Decision) Decision {
	x.Steady = true
	return x
}

func wait(reason xpv2.ConditionReason, until time.Time, format string, args ...any) Decision {
	x := act(Wait, reason, format, args...)
	x.Until = until
	return x
}

func stall(reason xpv2.ConditionReason, format string, args ...any) Decision {
	x := act(Stall, reason, format, args...)
	x.Failure = x.Message
	return x
}
