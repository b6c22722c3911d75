package decide

import (
	"fmt"
	"time"

	xpv2 "github.com/crossplane/crossplane/apis/v2/core/v2"

	"github.com/providerhelm/provider-helm/apis/common"
)

// An Action is the next step.
type Action string

// The actions that start no operation.
const (
	Nothing Action = "Nothing"
	// Wait ends by itself, and Stall only when a person steps in.
	Wait  Action = "Wait"
	Stall Action = "Stall"
	// Blocked says that the inputs, the target or a move keep anything from being decided.
	Blocked Action = "Blocked"
	// ReadGates asks for Observed.Gates, which the step depends on.
	ReadGates Action = "ReadGates"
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
func (a Action) Operates() bool {
	return a != Nothing && a != Wait && a != Stall && a != Blocked && a != ReadGates && a != Abandon
}

// writes reports whether the action can change the target.
func (a Action) writes() bool { return a.Operates() && a != Resolve && a != Plan && a != DryRun }

func (a Action) deploys() bool { return a == Install || a == Upgrade }

// A Step is what a rule has chosen to do, and why.
type Step struct {
	Action Action
	// Until is when to decide again; zero for the next poll or event.
	Until time.Time

	// Reason and Message go to the Ready condition, the event and the log.
	Reason  xpv2.ConditionReason
	Message string
	// Failure is what has gone wrong with the current spec, if anything.
	Failure string
	// LeftAlone says why a Helm release that the Release is leaving is not uninstalled.
	LeftAlone string
	// WaitsFor names the Release that holds this one back in a rollout.
	WaitsFor string
	// Steady is true when nothing is known to differ from the spec.
	Steady bool

	// Revision is the one that a Rollback returns to.
	Revision int
	// Approved is a hash of the change that a person approved, if the action needed that.
	Approved string
	// InTurn is true for an upgrade that has had to wait for its rollout, windows and budgets.
	InTurn bool
	// HookRun, if set, is the attempt of the Release's hooks to run around the action.
	HookRun *common.Apply
	// Plan is the plan to keep in status or, for the Plan action, to fill in.
	Plan *common.Plan
}

// A Timing says where an action stands in time.
type Timing int

// The timings.
const (
	// Due is an action to take now.
	Due Timing = iota
	// BackingOff is one that has run too recently.
	BackingOff
	// Running is one that was started earlier and has not ended, and Outdated one of those that is to be cancelled.
	Running
	Outdated
)

// A ReadySource says what the condition Ready is made from.
type ReadySource int

// The sources.
const (
	ReadyFromStep ReadySource = iota
	// ReadyUnchanged leaves the condition as it is.
	ReadyUnchanged
	// ReadyFromObjects says that the spec is deployed, so that the condition depends on Observed.Live.
	ReadyFromObjects
)

// A Decision is a step with all that follows from it.
type Decision struct {
	Step
	Arguments
	Timing Timing

	// Release is the Helm release that was decided on, or nil if none could be read. Comparison
	// says how it differs from the spec.
	Release    *Release
	Comparison Comparison
	// Error is that of an earlier operation which left no revision, while it still matters.
	Error *Problem
	Ready ReadySource
	// ChecksDrift and ChecksHealth ask for those in Observed.Live.
	ChecksDrift, ChecksHealth bool
	// Need goes with ReadGates.
	Need Need
}

// Starts reports whether an operation is to be started now.
func (x Decision) Starts() bool { return x.Action.Operates() && x.Timing == Due }

// Follows reports whether the decision is that of an operation which runs.
func (x Decision) Follows() bool { return x.Timing == Running || x.Timing == Outdated }

// ReadsObjects reports whether the decision depends on Observed.Live.
func (x Decision) ReadsObjects() bool {
	return x.Ready == ReadyFromObjects || x.ChecksDrift || x.ChecksHealth
}

func act(a Action, reason xpv2.ConditionReason, format string, args ...any) Step {
	return Step{Action: a, Reason: reason, Message: fmt.Sprintf(format, args...)}
}

func steady(step Step) Step {
	step.Steady = true
	return step
}

func wait(reason xpv2.ConditionReason, until time.Time, format string, args ...any) Step {
	step := act(Wait, reason, format, args...)
	step.Until = until
	return step
}

func stall(reason xpv2.ConditionReason, format string, args ...any) Step {
	step := act(Stall, reason, format, args...)
	step.Failure = step.Message
	return step
}
