package common

import xpv2 "github.com/crossplane/crossplane/apis/v2/core/v2"

// TypeDrifted is the condition that says whether live objects differ from the
// manifest. A Release has it only with drift detection.
const TypeDrifted xpv2.ConditionType = "Drifted"

// Reasons of the Drifted condition.
const (
	ReasonDriftDetected xpv2.ConditionReason = "DriftDetected"
	ReasonNoDrift       xpv2.ConditionReason = "NoDrift"
	ReasonNotDeployed   xpv2.ConditionReason = "NotDeployed"
)

// Reasons of a true Ready condition.
const (
	ReasonAvailable                         = xpv2.ReasonAvailable
	ReasonNotInstalled xpv2.ConditionReason = "NotInstalled"
)

// Reasons of a false Ready condition while work goes on.
const (
	ReasonResolving         xpv2.ConditionReason = "ResolvingChart"
	ReasonPlanning          xpv2.ConditionReason = "Planning"
	ReasonInstalling        xpv2.ConditionReason = "Installing"
	ReasonUpgrading         xpv2.ConditionReason = "Upgrading"
	ReasonAdopting          xpv2.ConditionReason = "Adopting"
	ReasonUnlocking         xpv2.ConditionReason = "Unlocking"
	ReasonRollingBack       xpv2.ConditionReason = "RollingBack"
	ReasonUninstalling      xpv2.ConditionReason = "Uninstalling"
	ReasonTesting           xpv2.ConditionReason = "Testing"
	ReasonRunningHooks      xpv2.ConditionReason = "RunningHooks"
	ReasonLocked            xpv2.ConditionReason = "Locked"
	ReasonWaitingForRelease xpv2.ConditionReason = "WaitingForRelease"
	ReasonWaitingForObject  xpv2.ConditionReason = "WaitingForObject"
	ReasonWaitingForRollout xpv2.ConditionReason = "WaitingForRollout"
	ReasonWaitingForBudget  xpv2.ConditionReason = "WaitingForBudget"
	ReasonWaitingForWindow  xpv2.ConditionReason = "WaitingForWindow"
	ReasonWaitingForDetails xpv2.ConditionReason = "WaitingForConnectionDetails"
	ReasonAwaitingApproval  xpv2.ConditionReason = "AwaitingApproval"
	ReasonHeldAtRevision    xpv2.ConditionReason = "HeldAtRevision"
	ReasonUnhealthy         xpv2.ConditionReason = "Unhealthy"
	ReasonDeleting                               = xpv2.ReasonDeleting
)

// Reasons of a false Ready condition after something went wrong. Synced is then
// false too.
const (
	ReasonInvalidInput        xpv2.ConditionReason = "InvalidInput"
	ReasonTargetUnavailable   xpv2.ConditionReason = "TargetUnavailable"
	ReasonChartUnavailable    xpv2.ConditionReason = "ChartUnavailable"
	ReasonOperationFailed     xpv2.ConditionReason = "OperationFailed"
	ReasonHookFailed          xpv2.ConditionReason = "HookFailed"
	ReasonReleaseFailed       xpv2.ConditionReason = "ReleaseFailed"
	ReasonRetriesExhausted    xpv2.ConditionReason = "RetriesExhausted"
	ReasonRollbackFailed      xpv2.ConditionReason = "RollbackFailed"
	ReasonCorruptRecord       xpv2.ConditionReason = "CorruptRecord"
	ReasonOwnedByOther        xpv2.ConditionReason = "OwnedByAnotherRelease"
	ReasonAdoptionHeld        xpv2.ConditionReason = "AdoptionHeld"
	ReasonMoveBlocked         xpv2.ConditionReason = "MoveBlocked"
	ReasonDependencyCycle     xpv2.ConditionReason = "DependencyCycle"
	ReasonAnotherWriter       xpv2.ConditionReason = "AnotherWriter"
	ReasonTargetKeepsChanging xpv2.ConditionReason = "TargetKeepsChanging"
	ReasonForbiddenByPolicy   xpv2.ConditionReason = "ForbiddenByPolicy"
)

// Describes reports whether a condition is set, and speaks of the given generation. Upstream names
// no generation, so its conditions speak of any.
func Describes(c xpv2.Condition, generation int64) bool {
	return c.Reason != "" && (c.ObservedGeneration == 0 || c.ObservedGeneration == generation)
}
