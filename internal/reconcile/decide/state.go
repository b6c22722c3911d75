package decide

import (
	"time"

	"github.com/providerhelm/provider-helm/apis/common"
	"github.com/providerhelm/provider-helm/internal/kube/manifest"
)

// State is all that is remembered of one Release between passes. It is a plain value:
// functions return a changed copy. Losing the part outside Saved, as a restart does,
// costs requests and a backoff, but never a revision.
type State struct {
	Saved

	// Operation is the one that is running.
	Operation *Operation
	Backoffs  Backoffs
	Feedback  Feedback

	// Chart is the wanted chart, from its download until it is deployed.
	Chart *Chart
	// Refresh is true until the chart's reference has been resolved for HandledRequest.
	Refresh        bool
	HandledRequest string
	// RefreshedAt is when the reference was last resolved afresh.
	RefreshedAt time.Time
	// DryRunPassed is true if the new release of a move can be deployed.
	DryRunPassed bool
	// Unhealthy are the objects that failed the last health check.
	Unhealthy []manifest.Ref
	// LockedVersion is the version of a record that someone else has locked, and LockedSince is
	// when this process first saw that version.
	LockedVersion string
	LockedSince   time.Time
	// HealthySince is from when this process counts the deployed change as healthy, or zero.
	HealthySince time.Time
	// EditedAt is when this process first saw the present InputVersion.
	EditedAt time.Time
	// ChangedAt is when this process first saw valid inputs with the RetryKey ChangedTo.
	ChangedAt time.Time
	ChangedTo string
	// FailingSince is when deletion began to fail.
	FailingSince time.Time

	// LastGeneration and LastVersion are the Generation and InputVersion of the last pass.
	LastGeneration int64
	LastVersion    string
}

// Saved is the part of State that is stored on the Release. It is written before each
// operation starts, so that whoever takes over knows of it.
type Saved struct {
	// Recorded is where the Helm release is.
	Recorded *common.Target
	// ServerHash is that of the Release when it last had records.
	ServerHash string
	// OwnedRecord is the UID of the last Helm record at the time when the release was last
	// known to be this Release's, or ownedThroughUpstream.
	OwnedRecord string
	// SpentForce is the hash of the last force-upgrade value that was deployed.
	SpentForce string
	// Seen is the last summary of the release. It outlasts records that are lost.
	Seen Summary
	// NewerVersion is what minAge held back at the last download.
	NewerVersion *common.NewerVersion

	Attempts *common.Attempts
	// UpstreamRetries are those that upstream had spent at the switch.
	UpstreamRetries int
	HookRun         *common.Apply
	Hooks           []common.HookResult
	Plan            *common.Plan
	// AdoptionHeldAt and AdoptionHeldFor are the Generation and SpecHash at which adoption was refused.
	AdoptionHeldAt  int64
	AdoptionHeldFor string
	// Rollout has the Release's proofs, and its claim on its budgets.
	Rollout *common.RolloutStatus
	// RefreshPending is true while a chart that a refresh has found waits at a gate.
	RefreshPending bool

	// WasServing is true if Ready last said that this generation is deployed, whether
	// healthy or not. WasReady is true if it was also True.
	WasServing, WasReady bool
}

// An Operation is a decision that is being carried out, and the spec that it is for.
type Operation struct {
	Decision
	For Desired
}

// Started returns the state once the operation for x has been started.
func (s State) Started(d Desired, x Decision) State {
	s.Operation = &Operation{Decision: x, For: d}
	s.Feedback.Deployed = s.Feedback.Deployed || x.Action.deploys()
	return s
}

// An Outcome is how an operation ended, apart from the Release's hooks.
type Outcome int

// The outcomes.
const (
	Succeeded Outcome = iota
	// Skipped means that a hook failed before the action began.
	Skipped
	// RevisionFailed means that a revision or its tests failed, which spends a retry.
	RevisionFailed
	// Errored is any other failure. It left no revision.
	Errored
	// Stale means that nothing was done, because the Helm history had changed.
	Stale
	Cancelled
)

// A Result is what an operation reports when it ends. Its text is already redacted.
type Result struct {
	Outcome Outcome
	Error   string
	// PastLimit is true if the error is that a chart passed a worker's limit.
	PastLimit bool

	// Chart is what a Resolve downloaded, and Plan what a Plan filled in.
	Chart *Chart
	Plan  *common.Plan
	// Hooks is set if an attempt of the Release's hooks began. HookError is its first failure.
	Hooks     *[]common.HookResult
	HookError string
}

// Advance brings the state up to date at the start of a pass. It takes in a change to
// the spec, and the result of the operation if that has ended.
func (s State) Advance(d Desired, r *Result, now time.Time) State {
	s.Feedback = s.feedbackAfter(d, now)
	if d.Request != "" && d.Request != s.HandledRequest {
		s.HandledRequest, s.Refresh = d.Request, true
	}
	if d.Invalid == "" && d.RetryKey != s.ChangedTo {
		s.ChangedAt, s.ChangedTo = now, d.RetryKey
	}
	if r != nil {
		s = s.finish(*s.Operation, *r, d, now)
	}
	// The result above may be for earlier inputs, so it comes first.
	if d.Generation != s.LastGeneration || r != nil && d.Generation != s.Operation.For.Generation {
		s.Backoffs = nil
	}
	if d.InputVersion != s.LastVersion || r != nil && d.InputVersion != s.Operation.For.InputVersion {
		// An approval counts as a change, so that the approved chart is downloaded again.
		s.Refresh = s.Refresh || s.Chart != nil && s.Chart.Refreshed
		s.DryRunPassed, s.Backoffs = false, s.Backoffs.withoutDelays()
		// A running operation keeps its chart, which its rollout has to have proved.
		if s.Operation == nil || r != nil {
			s.Chart = nil
		}
	}
	if r != nil {
		s.Operation = nil
	}
	if d.InputVersion != s.LastVersion || s.EditedAt.IsZero() {
		s.EditedAt = now
	}
	s.LastGeneration, s.LastVersion = d.Generation, d.InputVersion
	return s
}

func (s State) finish(op Operation, r Result, d Desired, now time.Time) State {
	if r.Hooks != nil {
		s.Hooks = *r.Hooks
	}
	if r.Outcome == Cancelled {
		return s
	}
	if r.Hooks != nil {
		s.HookRun = finishHookRun(op, r, now)
	}
	s.Backoffs = s.Backoffs.after(op, r, now)

	switch {
	case r.Outcome == Skipped:
	case r.Outcome != Succeeded:
		// The chart may be what is wrong, and be corrected under the same reference.
		if s.Chart != nil && !s.Chart.Refreshed && op.Action != Resolve {
			s.Chart = nil
		}
	case op.Action == Resolve:
		s = s.downloaded(op, r.Chart, d, now)
	case op.Action == Plan:
		s.Plan = r.Plan
	case op.Action == DryRun:
		s.DryRunPassed = true
	case op.Action == Uninstall:
		s.OwnedRecord = ""
	case op.Action == CleanHooks:
		s.HookRun, s.Hooks = nil, nil
	}
	return s
}
