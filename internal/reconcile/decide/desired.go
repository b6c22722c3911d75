package decide

import (
	"time"

	xpv2 "github.com/crossplane/crossplane/apis/v2/core/v2"

	"github.com/providerhelm/provider-helm/apis/common"
	"github.com/providerhelm/provider-helm/internal/chart/reference"
	"github.com/providerhelm/provider-helm/internal/clients/helm/revision"
	"github.com/providerhelm/provider-helm/internal/reconcile/decide/window"
)

// Desired is what a Release asks for.
type Desired struct {
	Keys
	// Owner is the label that identifies the Release on its revisions.
	Owner      string
	Generation int64
	Goal       Goal
	May        Policy
	// Invalid says why the spec cannot be deployed. The release can still be uninstalled.
	Invalid string
	// InvalidReason is set if the cause is a field of the target that cannot be had.
	InvalidReason xpv2.ConditionReason
	Refusals      Refusals

	// TargetFields holds a hash of each field that was read from the target, by the spec's field that names it.
	TargetFields map[string]string

	// Target is where the Helm release should be.
	Target common.Target
	OnMove common.MovePolicy

	Reference reference.Reference
	// ChartName and ChartVersion are the spec's fields, which may be empty.
	ChartName, ChartVersion string
	RefreshInterval         time.Duration
	// Request is the latest value of the annotation reconcile-requested-at.
	Request string

	Values WantedValues
	// Imported is the value of the annotation imported.
	Imported string

	// Labels holds the facts that a revision of this spec has whatever its history:
	// Source, Origin, Patches, Metadata, Namespace and Force.
	Labels revision.Facts
	// KeepsNamespace is true if the provider creates the namespace and sets its metadata.
	KeepsNamespace bool
	TakeOwnership  bool
	Engine         EngineChoice

	Remediation Remediation
	// Timeout is waitTimeout.
	Timeout     time.Duration
	Test        common.Test
	Drift       common.DriftMode
	HealthCheck bool
	// IdleHealthRules is true if healthRules are set, and nothing in the spec uses them.
	IdleHealthRules bool

	// WaitsForObjects is true if waitFor names any. Rollout is nil if the spec has none.
	WaitsForObjects bool
	Rollout         *Rollout
	Windows         window.Set
	// ungated is set by Ungated.
	ungated bool

	// Manual is true when changes need approval, and Approve is the ID of the plan that
	// a person approved.
	Manual  bool
	Approve string

	// RollbackTo is the value of the annotation rollback-to. While it is set, Goal is Present.
	RollbackTo string

	// HasHooks is true when the Release has hooks of its own.
	HasHooks     bool
	HookInterval time.Duration

	KeepHistory  bool
	DeletedAt    time.Time
	AbandonAfter time.Duration
	// Finalizers are those of other controllers that hold back the Release's deletion.
	Finalizers []string
}

// WantedValues are the hashes by which the spec's values are compared with a revision's.
type WantedValues struct {
	// Hash is of their meaning, and Helm3Hash of what Helm 3 would make of input that is refused.
	Hash, Helm3Hash string
	// Digits is of the integers that are too long for Hash to tell apart.
	Digits string
}

// Keys are the hashes by which a change is noticed. Package inputs says what goes into
// each, in keys.go.
type Keys struct {
	InputsHash, RetryKey, HookRunKey, PlanKey, ConflictKey string
	WorkKey, InputVersion, SpecHash, ValuesKey             string
}

// TestsGate reports whether a failed test counts as a failed revision.
func (d Desired) TestsGate() bool { return d.Test.Enabled && !d.Test.IgnoreFailures }

// ObservesOnly reports whether the policies allow no write at all.
func (d Desired) ObservesOnly() bool { return d.May == Policy{} }

// A Goal is the state to reach.
type Goal int

// The goals. All but Present want the Helm release gone.
const (
	Present Goal = iota
	NotInstalled
	Deleted
	// movedAway is the goal for the old release of a move.
	movedAway
)

// Policy is what the management policies allow.
type Policy struct{ Create, Update, Delete bool }

// Remediation says what follows a failure.
type Remediation struct {
	Rollback, KeepLastFailure bool
	// Retries is negative for no limit.
	Retries int
	Backoff time.Duration
}
