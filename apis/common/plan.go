package common

// A Plan is what an operation would change. It lists paths, not their values.
type Plan struct {
	// ID to put in the annotation helm.crossplane.io/approve.
	ID string `json:"id"`

	// Action is Install, Upgrade or Uninstall.
	Action Operation `json:"action"`

	// Summary counts the objects, the live edits that are reset, and the hooks.
	Summary string `json:"summary"`

	// FromVersion is the chart version now.
	// +optional
	FromVersion string `json:"fromVersion,omitempty"`

	// ToVersion is the chart version afterwards.
	// +optional
	ToVersion string `json:"toVersion,omitempty"`

	// RefreshedFor is set if the chart was found by resolving its reference again.
	// It is a hash of the inputs and the revision that the plan is for.
	// +optional
	RefreshedFor string `json:"refreshedFor,omitempty"`

	// Values are the paths of the values that change; at most 50.
	// +optional
	Values []string `json:"values,omitempty"`

	// Changes to objects; at most 100.
	// +optional
	Changes []Change `json:"changes,omitempty"`

	// Hooks that will run, the chart's and the Release's, in order; at most 50.
	// +optional
	Hooks []PlannedHook `json:"hooks,omitempty"`

	// Omitted is the number of changes, hooks and value paths that are not listed.
	// +optional
	Omitted int `json:"omitted,omitempty"`
}

// A Change is what a plan does to one object.
type Change struct {
	// Action is Add, Change, Recreate, Remove or Retain.
	Action string `json:"action"`

	Object `json:",inline"`

	// Paths that change.
	// +optional
	Paths []string `json:"paths,omitempty"`

	// Reset are the paths at which someone's edit of the live object is undone; "/" for
	// an object that someone has deleted.
	// +optional
	Reset []string `json:"reset,omitempty"`

	// Reason says why an object is retained, and how to remove it.
	// +optional
	Reason string `json:"reason,omitempty"`

	// Refusal says why the operation will fail on this object.
	// +optional
	Refusal string `json:"refusal,omitempty"`

	// Unchecked says why the server could not be asked whether it accepts the change.
	// +optional
	Unchecked string `json:"unchecked,omitempty"`
}

// A PlannedHook is one run of a hook.
type PlannedHook struct {
	// Event at which it runs: Helm's, such as pre-upgrade, or the Release's, such as PreSync.
	Event string `json:"event"`

	// Kind of its object.
	Kind string `json:"kind"`

	// Name of the hook.
	Name string `json:"name"`
}
