package common

import metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

// A Window is a recurring time in which an upgrade may start.
type Window struct {
	// Schedule says when the window opens, in cron's five fields: minute, hour, day of
	// the month, month and day of the week.
	// +kubebuilder:validation:MinLength=1
	// +kubebuilder:validation:MaxLength=256
	Schedule string `json:"schedule"`

	// Duration is how long it stays open.
	Duration Duration `json:"duration"`

	// TimeZone of the schedule, such as Europe/Berlin. Default: UTC.
	// +kubebuilder:validation:MaxLength=64
	// +optional
	TimeZone string `json:"timeZone,omitempty"`
}

// Rollout places a Release in a staged rollout.
// +kubebuilder:validation:XValidation:rule="!has(self.soak) || has(self.after)",message="soak needs after: set it on the Releases that wait"
type Rollout struct {
	// After selects, by their labels, the Releases of the same kind and namespace that go
	// first. An upgrade starts only when all of them have proved it: the same chart content, and
	// their own present values and patches. If it selects none, the upgrade waits. Unset: this
	// Release waits for no other.
	// +optional
	After *metav1.LabelSelector `json:"after,omitempty"`

	// Soak is how long each of them must have been healthy with the change. Default: 10s.
	// +optional
	Soak Duration `json:"soak,omitempty"`

	// ID names what is being rolled out. If it is set, the Releases that go first must have
	// proved the same id too. That of a Release which sets none is its chart's version.
	// +kubebuilder:validation:MaxLength=253
	// +optional
	ID string `json:"id,omitempty"`
}

// A RolloutState says how far a Release has come with what its spec asks for.
type RolloutState string

// The states.
const (
	RolloutWaiting   RolloutState = "Waiting"
	RolloutUpgrading RolloutState = "Upgrading"
	RolloutSoaking   RolloutState = "Soaking"
	RolloutProved    RolloutState = "Proved"
	RolloutFailed    RolloutState = "Failed"
)

// RolloutStatus is where a Release stands in its rollout and its budgets.
type RolloutStatus struct {
	// State is Waiting, Upgrading, Soaking, Proved or Failed.
	// +optional
	State RolloutState `json:"state,omitempty"`

	// ID with which the Release is Ready. Unset while it is not.
	// +optional
	ID string `json:"id,omitempty"`

	// ReadySince is when its soak began.
	// +optional
	ReadySince Instant `json:"readySince,omitempty"`

	// Unhealthy says why the deployed revision proves nothing.
	// +optional
	Unhealthy string `json:"unhealthy,omitempty"`

	// WaitingFor is the name of a Release that holds this one's upgrade back.
	// +optional
	WaitingFor string `json:"waitingFor,omitempty"`

	// Values is a hash of the spec's present values and patches, once they are 30 s old.
	// +optional
	Values string `json:"values,omitempty"`

	// Deployed is the change that was last seen deployed.
	// +optional
	Deployed *RolloutChange `json:"deployed,omitempty"`

	// Record is the UID of that revision's Helm record.
	// +optional
	Record string `json:"record,omitempty"`

	// Pending is true while the spec asks for something else than Deployed.
	// +optional
	Pending bool `json:"pending,omitempty"`

	// Proofs are the last ten changes with which the Release has been healthy, oldest first.
	// +optional
	Proofs []Proof `json:"proofs,omitempty"`

	// Place is set while the Release waits for a place in its UpgradeBudgets, or holds one.
	// +optional
	Place *Place `json:"place,omitempty"`
}

// A RolloutChange is what a revision was made from. A part that is not known is unset.
type RolloutChange struct {
	// Chart is a hash of the chart's content.
	// +optional
	Chart string `json:"chart,omitempty"`

	// Values is a hash of the values and patches.
	// +optional
	Values string `json:"values,omitempty"`

	// ID is rollout.id, or else the chart's version.
	// +optional
	ID string `json:"id,omitempty"`
}

// A Proof says that a Release has been healthy with a change.
type Proof struct {
	RolloutChange `json:",inline"`

	// HealthySeconds is how long a provider has watched it be so. It is brought up to date
	// when a soak ends, and each hour until then.
	// +optional
	HealthySeconds int64 `json:"healthySeconds,omitempty"`
}

// A Place is a Release's claim on its UpgradeBudgets.
type Place struct {
	// Ticket names the claim. The Release has a place in a budget that lists it with this ticket.
	Ticket string `json:"ticket"`

	// Since is when it began to wait or, once it has begun, to upgrade.
	Since Instant `json:"since"`

	// Begun is true once the upgrade has started.
	// +optional
	Begun bool `json:"begun,omitempty"`

	// Before is a hash of the last Helm record when it started. It is unset once the upgrade may
	// have changed the cluster.
	// +optional
	Before string `json:"before,omitempty"`
}
