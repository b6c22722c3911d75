package common

import (
	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/runtime"
)

// MovePolicy says what happens to the old Helm release on a move.
// +kubebuilder:validation:Enum=Block;Uninstall;Orphan
type MovePolicy string

// The move policies.
const (
	MoveBlock     MovePolicy = "Block"
	MoveUninstall MovePolicy = "Uninstall"
	MoveOrphan    MovePolicy = "Orphan"
)

// Strategy is what follows a failure.
// +kubebuilder:validation:Enum=Retry;Rollback
type Strategy string

// The remediation strategies.
const (
	StrategyRetry    Strategy = "Retry"
	StrategyRollback Strategy = "Rollback"
)

// Remediation says what follows a failed revision or test.
// +kubebuilder:validation:XValidation:rule="!has(self.keepLastFailure) || !self.keepLastFailure || (has(self.strategy) && self.strategy == 'Rollback')",message="keepLastFailure needs strategy: Rollback; Retry always leaves a failure in place"
type Remediation struct {
	// Strategy Retry, the default, tries again in place. Rollback first returns
	// to the last deployed revision, or uninstalls a first install.
	// +optional
	Strategy Strategy `json:"strategy,omitempty"`

	// Retries is the number of attempts after the first. Unset: unlimited for
	// Retry, 0 for Rollback.
	// +kubebuilder:validation:Minimum=0
	// +optional
	Retries *int `json:"retries,omitempty"`

	// Backoff is the pause before the first retry. It doubles, up to 30m.
	// Default: 30s.
	// +optional
	Backoff Duration `json:"backoff,omitempty"`

	// KeepLastFailure leaves the last attempt in place, for Rollback.
	// +optional
	KeepLastFailure bool `json:"keepLastFailure,omitempty"`
}

// Uninstall tunes how a Helm release is removed.
type Uninstall struct {
	// KeepHistory keeps the Helm revisions on deletion, installed: false and
	// remediation.
	// +optional
	KeepHistory bool `json:"keepHistory,omitempty"`

	// AbandonAfter lets a deleted Release go, leaving what is on the target,
	// once uninstalling has failed for this long. Unset: never.
	// +optional
	AbandonAfter Duration `json:"abandonAfter,omitempty"`
}

// A Dependency names another Release of the same kind and namespace.
type Dependency struct {
	// Name of the Release.
	// +kubebuilder:validation:MinLength=1
	Name string `json:"name"`
}

// HookEvent is a point in an apply at which hooks run.
// +kubebuilder:validation:Enum=Prepare;PreApply;PreSync;PreUninstall;PostUninstall;PostSync;Cleanup
type HookEvent string

// Operation is what an apply does to the Helm release.
// +kubebuilder:validation:Enum=Install;Upgrade;None;Uninstall;Absent
type Operation string

// The operations.
const (
	OperationInstall   Operation = "Install"
	OperationUpgrade   Operation = "Upgrade"
	OperationNone      Operation = "None"
	OperationUninstall Operation = "Uninstall"
	OperationAbsent    Operation = "Absent"
)

// A Hook is a Job that runs in the release's namespace on the target.
type Hook struct {
	// Name of the hook.
	// +kubebuilder:validation:MaxLength=63
	// +kubebuilder:validation:Pattern=`^[a-z0-9]([-a-z0-9]*[a-z0-9])?$`
	Name string `json:"name"`

	// Events at which it runs.
	// +kubebuilder:validation:MinItems=1
	Events []HookEvent `json:"events"`

	// Operations for which it runs. Default: all but Absent.
	// +optional
	Operations []Operation `json:"operations,omitempty"`

	// Image to run.
	// +kubebuilder:validation:MinLength=1
	Image string `json:"image"`

	// Command replaces the image's entrypoint.
	// +optional
	Command []string `json:"command,omitempty"`

	// Args for the command.
	// +optional
	Args []string `json:"args,omitempty"`

	// Env as in a Pod. References are read on the target.
	// ---
	// The divisors are those that a Pod allows. Decoding one like 1e-999999999
	// would hold up the informer that all Releases share.
	// +kubebuilder:validation:MaxItems=256
	// +kubebuilder:validation:items:XValidation:rule="!has(self.valueFrom) || !has(self.valueFrom.resourceFieldRef) || !has(self.valueFrom.resourceFieldRef.divisor) || type(self.valueFrom.resourceFieldRef.divisor) == int || self.valueFrom.resourceFieldRef.divisor in ['0', '1', '1m', '1k', '1M', '1G', '1T', '1P', '1E', '1Ki', '1Mi', '1Gi', '1Ti', '1Pi', '1Ei']",message="set divisor to 1 with a unit, such as 1m or 1Mi"
	// +optional
	Env []corev1.EnvVar `json:"env,omitempty"`

	// ServiceAccountName of the Pod.
	// +optional
	ServiceAccountName string `json:"serviceAccountName,omitempty"`

	// PodTemplate is merged over the generated one, as a strategic merge patch.
	// +kubebuilder:pruning:PreserveUnknownFields
	// +optional
	PodTemplate *runtime.RawExtension `json:"podTemplate,omitempty"`

	// Timeout of the Job. Default: 5m.
	// +optional
	Timeout Duration `json:"timeout,omitempty"`

	// ShowLogs puts a redacted tail of the Pod's log in status and an event.
	// +optional
	ShowLogs bool `json:"showLogs,omitempty"`
}

// DriftMode says what to do about drift.
// +kubebuilder:validation:Enum=Disabled;Warn;Correct
type DriftMode string

// The drift modes.
const (
	DriftDisabled DriftMode = "Disabled"
	DriftWarn     DriftMode = "Warn"
	DriftCorrect  DriftMode = "Correct"
)

// DriftDetection compares live objects with the deployed manifest.
type DriftDetection struct {
	// Mode Warn reports drift; Correct also repairs it, with no revision and no
	// hooks. Default: Disabled.
	// +optional
	Mode DriftMode `json:"mode,omitempty"`

	// Ignore lists fields that may differ. In any mode, an upgrade leaves their live
	// values, unless it changes the chart's value for them.
	// +optional
	Ignore []DriftIgnore `json:"ignore,omitempty"`
}

// A DriftIgnore lists fields that may differ.
type DriftIgnore struct {
	// Paths as JSON pointers, such as /spec/replicas.
	// +kubebuilder:validation:MinItems=1
	// +kubebuilder:validation:items:Pattern=`^(/.*)?$`
	Paths []string `json:"paths"`

	// Target limits the rule to some objects. Unset: all.
	// +optional
	Target *DriftTarget `json:"target,omitempty"`
}

// A DriftTarget selects objects. An empty field matches any.
type DriftTarget struct {
	// Group of the object's API.
	// +optional
	Group string `json:"group,omitempty"`

	// Kind of the object.
	// +optional
	Kind string `json:"kind,omitempty"`

	// Namespace of the object.
	// +optional
	Namespace string `json:"namespace,omitempty"`

	// Name of the object.
	// +optional
	Name string `json:"name,omitempty"`
}

// Test runs a chart's tests.
type Test struct {
	// Enabled runs them once per revision; Ready waits for them.
	// +optional
	Enabled bool `json:"enabled,omitempty"`

	// IgnoreFailures only reports a failure, instead of remediating it.
	// +optional
	IgnoreFailures bool `json:"ignoreFailures,omitempty"`

	// Filters choose tests, as helm test --filter does. A test that one excludes never runs.
	// If any filter includes a test, only the included ones run. Unset: all run.
	// +kubebuilder:validation:MaxItems=128
	// +optional
	Filters []TestFilter `json:"filters,omitempty"`
}

// A TestFilter includes or excludes one of a chart's tests.
type TestFilter struct {
	// Name of the test's object, such as its Pod.
	// +kubebuilder:validation:MinLength=1
	// +kubebuilder:validation:MaxLength=253
	Name string `json:"name"`

	// Exclude leaves the test out.
	// +optional
	Exclude bool `json:"exclude,omitempty"`
}

// Approval says whether changes wait for a person.
// +kubebuilder:validation:Enum=Automatic;Manual
type Approval string

// The approval modes.
const (
	ApprovalAutomatic Approval = "Automatic"
	ApprovalManual    Approval = "Manual"
)

// ImmutablePolicy says what to do when an upgrade changes an immutable field.
// +kubebuilder:validation:Enum=Fail;Recreate
type ImmutablePolicy string

// The policies for immutable fields.
const (
	ImmutableFail     ImmutablePolicy = "Fail"
	ImmutableRecreate ImmutablePolicy = "Recreate"
)
