package common

import xpv2 "github.com/crossplane/crossplane/apis/v2/core/v2"

// The schema's date-time admits times that Go cannot decode, and one would stop
// the informer that all Releases share. The rule fails on reading such a time.

// ReleaseStatus is what the provider last saw of a Release.
// +kubebuilder:validation:XValidation:rule="!has(self.conditions) || self.conditions.all(c, c.lastTransitionTime == c.lastTransitionTime)",message="write lastTransitionTime in RFC 3339"
type ReleaseStatus struct {
	xpv2.ManagedResourceStatus `json:",inline"`

	// AtProvider is the state of the Helm release.
	// +optional
	AtProvider Observation `json:"atProvider,omitzero"`

	// PatchesSha is the SHA-256 of the patches in the last revision.
	// +optional
	PatchesSha string `json:"patchesSha,omitempty"`

	// Failed is the number of retries spent on the current inputs.
	// +optional
	Failed int `json:"failed,omitempty"`

	// Synced is true when the last revision is deployed and matches the spec.
	// +optional
	Synced bool `json:"synced,omitempty"`
}

// Observation is the state of a Helm release. Its last revision is the last that has ended:
// one that the provider is making, or was interrupted in, counts only if there is no other.
type Observation struct {
	// Deployed is the revision that last succeeded. It is set for as long as the release
	// is installed, through upgrades and failures.
	// +optional
	Deployed *DeployedRevision `json:"deployed,omitempty"`

	// State of the last revision, as Helm names it: deployed, failed and so on. It stays
	// deployed throughout an upgrade that works.
	// +optional
	State string `json:"state,omitempty"`

	// Revision is the number of the last revision.
	// +optional
	Revision int `json:"revision,omitempty"`

	// ReleaseDescription is Helm's description of the last revision.
	// +optional
	ReleaseDescription string `json:"releaseDescription,omitempty"`

	// Name of the chart in the last revision.
	// +optional
	Name string `json:"name,omitempty"`

	// Version of the chart in the last revision.
	// +optional
	Version string `json:"version,omitempty"`

	// AppVersion of the chart in the last revision.
	// +optional
	AppVersion string `json:"appVersion,omitempty"`

	// Digest of the chart in the last revision, where its source has one.
	// +optional
	Digest string `json:"digest,omitempty"`

	// Source is the address that the last revision's chart came from, which may be a mirror's.
	// +optional
	Source string `json:"source,omitempty"`

	// Commit that the last revision's chart came from, for a chart in Git.
	// +optional
	Commit string `json:"commit,omitempty"`

	// NewerVersion is what chart.minAge held back when the range was last resolved.
	// +optional
	NewerVersion *NewerVersion `json:"newerVersion,omitempty"`

	// HelmVersion is the major version of Helm that rendered the last revision.
	// +optional
	HelmVersion int `json:"helmVersion,omitempty"`

	// ApplyMethod of the last revision: ClientSide or ServerSide.
	// +optional
	ApplyMethod ApplyMethod `json:"applyMethod,omitempty"`

	// Notes are the chart's NOTES.txt as the last revision rendered it, only with
	// showNotes; at most 2,000 bytes.
	// +optional
	Notes string `json:"notes,omitempty"`

	// IgnoredValues are the paths of values that the chart cannot be reading, as found when
	// the last revision was rendered; at most 20.
	// +optional
	IgnoredValues []string `json:"ignoredValues,omitempty"`

	// OwnershipTaken is true once a deploy with takeOwnership has succeeded.
	// +optional
	OwnershipTaken bool `json:"ownershipTaken,omitempty"`

	// Target is where the Helm release is. It is saved before the first write.
	// +optional
	Target *Target `json:"target,omitempty"`

	// ServerHash is a hash of the address of the cluster on which the Helm release was last seen.
	// +optional
	ServerHash string `json:"serverHash,omitempty"`

	// OwnedRecord is the UID of a Helm record that shows the release to be this
	// Release's. Without it or the owner label, the release is never uninstalled.
	// +optional
	OwnedRecord string `json:"ownedRecord,omitempty"`

	// LastHandledForce is a hash of the last force-upgrade value that was deployed. That
	// value forces nothing on another Helm release.
	// +optional
	LastHandledForce string `json:"lastHandledForce,omitempty"`

	// Attempts are the failures of the current inputs.
	// +optional
	Attempts *Attempts `json:"attempts,omitempty"`

	// Objects of the last revision that was deployed; at most 200.
	// +optional
	Objects []Object `json:"objects,omitempty"`

	// ObjectCount is the number of objects in the deployed revision.
	// +optional
	ObjectCount int `json:"objectCount,omitempty"`

	// Retained are the objects that were not deleted because they hold data; at most 200. One
	// leaves the list when it is deleted, or when a revision renders it again.
	// +optional
	Retained []RetainedObject `json:"retained,omitempty"`

	// History is the last 5 revisions and the deployed one, newest first.
	// +optional
	History []Revision `json:"history,omitempty"`

	// Apply is the progress of the latest apply, for a Release with hooks.
	// +optional
	Apply *Apply `json:"apply,omitempty"`

	// Hooks are those of the latest apply, in the order that they ran.
	// +optional
	Hooks []HookResult `json:"hooks,omitempty"`

	// Drift lists the objects that differ from the manifest; at most 50.
	// +optional
	Drift []Drift `json:"drift,omitempty"`

	// Plan is the change that needs approval.
	// +optional
	Plan *Plan `json:"plan,omitempty"`

	// Rollout is where the Release stands, if it has a rollout or windows, or a rollout or an
	// UpgradeBudget selects it.
	// +optional
	Rollout *RolloutStatus `json:"rollout,omitempty"`

	// RefreshPending is true while the upgrade to a chart that a refresh has found is
	// held back. A provider that restarts then refreshes again.
	// +optional
	RefreshPending bool `json:"refreshPending,omitempty"`

	// AdoptionHeldAt is the generation at which adoption was refused. A later
	// generation goes ahead.
	// +optional
	AdoptionHeldAt int64 `json:"adoptionHeldAt,omitempty"`

	// AdoptionHeldFor is a hash of spec.forProvider at that time. Another spec goes ahead
	// too, because a restore from backup starts the generations again.
	// +optional
	AdoptionHeldFor string `json:"adoptionHeldFor,omitempty"`
}

// A DeployedRevision is the one that a release runs.
type DeployedRevision struct {
	// Revision number.
	Revision int `json:"revision"`

	// Version of the chart.
	// +optional
	Version string `json:"version,omitempty"`

	// AppVersion of the chart.
	// +optional
	AppVersion string `json:"appVersion,omitempty"`

	// At is when the revision was made.
	// +optional
	At Instant `json:"at,omitempty"`
}

// A Target is the place of a Helm release.
type Target struct {
	// ProviderConfig that reaches the cluster.
	ProviderConfig string `json:"providerConfig"`

	// ProviderConfigKind is ProviderConfig or ClusterProviderConfig.
	// +optional
	ProviderConfigKind string `json:"providerConfigKind,omitempty"`

	// Namespace of the Helm release.
	Namespace string `json:"namespace"`

	// Name of the Helm release.
	Name string `json:"name"`

	// ServiceAccountName that is impersonated.
	// +optional
	ServiceAccountName string `json:"serviceAccountName,omitempty"`
}

// Attempts are the failed revisions and tests of one set of inputs.
type Attempts struct {
	// Count of failed attempts.
	Count int `json:"count"`

	// LastError is the cause of the latest failure.
	// +optional
	LastError string `json:"lastError,omitempty"`

	// LastAt is when the latest failure was seen.
	// +optional
	LastAt Instant `json:"lastAt,omitempty"`

	// NextAt is when the next attempt starts. Unset when none is left.
	// +optional
	NextAt Instant `json:"nextAt,omitempty"`

	// Inputs identifies the inputs that failed.
	// +optional
	Inputs string `json:"inputs,omitempty"`

	// Content identifies the content of the chart that failed.
	// +optional
	Content string `json:"content,omitempty"`

	// Record is the UID of the Helm record that was counted last.
	// +optional
	Record string `json:"record,omitempty"`
}

// An Object names an object on the target.
type Object struct {
	// APIVersion of the object.
	APIVersion string `json:"apiVersion"`

	// Kind of the object.
	Kind string `json:"kind"`

	// Namespace of the object, if its kind has one.
	// +optional
	Namespace string `json:"namespace,omitempty"`

	// Name of the object.
	Name string `json:"name"`
}

// A RetainedObject was due to be deleted, and stays because it holds data.
type RetainedObject struct {
	Object `json:",inline"`

	// Reason says why it stays, and how to remove it.
	Reason string `json:"reason"`
}

// A Revision is one entry of Helm's history.
type Revision struct {
	// Revision number.
	Revision int `json:"revision"`

	// State as Helm names it.
	State string `json:"state"`

	// Version of the chart.
	// +optional
	Version string `json:"version,omitempty"`

	// Time at which the revision was made.
	// +optional
	Time Instant `json:"time,omitempty"`

	// Reason for which the revision was made.
	// +optional
	Reason string `json:"reason,omitempty"`

	// Record is the UID of the Secret that holds the revision.
	// +optional
	Record string `json:"record,omitempty"`
}

// ApplyPhase is how far an apply has come.
type ApplyPhase string

// The phases of an apply.
const (
	ApplyRunning   ApplyPhase = "Running"
	ApplyFailed    ApplyPhase = "Failed"
	ApplySucceeded ApplyPhase = "Succeeded"
)

// An Apply is one run of the hooks, with the Helm operation between them. It
// holds what a restarted provider needs to find the Jobs again.
type Apply struct {
	// Inputs identifies what started the apply.
	Inputs string `json:"inputs"`

	// StartedAt is when the apply began.
	StartedAt Instant `json:"startedAt"`

	// Operation that the hooks are told of.
	Operation Operation `json:"operation"`

	// Chart that the hooks are told of.
	// +optional
	Chart string `json:"chart,omitempty"`

	// ChartVersion that the hooks are told of.
	// +optional
	ChartVersion string `json:"chartVersion,omitempty"`

	// Attempt counts the runs of this apply, from 1.
	Attempt int `json:"attempt"`

	// Phase of the attempt: Running, Failed (a hook did) or Succeeded.
	Phase ApplyPhase `json:"phase"`

	// Base is the UID of the last Helm record when the attempt began.
	// +optional
	Base string `json:"base,omitempty"`

	// AfterHelm is true when only the hooks after Helm are left to run.
	// +optional
	AfterHelm bool `json:"afterHelm,omitempty"`

	// Carried is true when those hooks are left from earlier inputs, so that the
	// apply for these is still to come.
	// +optional
	Carried bool `json:"carried,omitempty"`

	// Error of the hook that failed last, kept until an attempt succeeds.
	// +optional
	Error string `json:"error,omitempty"`

	// FinishedAt is when the attempt ended.
	// +optional
	FinishedAt Instant `json:"finishedAt,omitempty"`
}

// A HookResult is one run of one hook.
type HookResult struct {
	// Name of the hook.
	Name string `json:"name"`

	// Event at which it ran.
	Event string `json:"event"`

	// Result is Running, Succeeded, Failed or TimedOut.
	Result string `json:"result"`

	// Job that ran it.
	// +optional
	Job string `json:"job,omitempty"`

	// Logs is a redacted tail, with showLogs.
	// +optional
	Logs string `json:"logs,omitempty"`
}

// A Drift is a live object that differs from the manifest.
type Drift struct {
	Object `json:",inline"`

	// Missing is true when the object is gone.
	// +optional
	Missing bool `json:"missing,omitempty"`

	// Paths that differ, as JSON pointers.
	// +optional
	Paths []string `json:"paths,omitempty"`
}
