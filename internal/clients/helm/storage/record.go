package storage

import (
	"encoding/json"

	"helm.sh/helm/v3/pkg/release"
	helmtime "helm.sh/helm/v3/pkg/time"

	"github.com/providerhelm/provider-helm/internal/clients/helm/revision"
	"github.com/providerhelm/provider-helm/internal/kube/manifest"
	"github.com/providerhelm/provider-helm/internal/redact"
)

// A Record is one revision, with the fields that Helm 3 and Helm 4 store.
type Record struct {
	Name      string `json:"name"`
	Namespace string `json:"namespace"`
	Version   int    `json:"version"`
	Info      *Info  `json:"info"`
	Chart     *Chart `json:"chart,omitempty"`
	// Config is the values. They stay encoded, so that a copy loses no digit.
	Config   json.RawMessage `json:"config,omitempty"`
	Manifest string          `json:"manifest,omitempty"`
	Hooks    []*release.Hook `json:"hooks,omitempty"`
	// ApplyMethod is Helm 4's; see revision.Engine.
	ApplyMethod string `json:"apply_method,omitempty"`
	// Recreations are the provider's own. Both Helms ignore them.
	Recreations []Recreation `json:"provider_helm_recreations,omitempty"`
	// Secrets is the provider's own too. It is nil if the record does not say which text is secret.
	Secrets *redact.Found `json:"provider_helm_secrets,omitempty"`
	// Labels are those that users put on the Secret.
	Labels map[string]string `json:"-"`

	// stored is the JSON that the record was read from. Writing the record
	// back changes only its info and hooks there, so that no field is lost.
	stored document
	// storedAt is the version of the Secret then.
	storedAt version
}

// IsOf reports whether the record was read from exactly this version of a revision. r may be nil.
func (r *Record) IsOf(rev revision.Revision) bool {
	return r != nil && r.storedAt == version{rev.UID, rev.ResourceVersion}
}

// Abridge drops the chart, the manifest and the JSON that the record was read from, and returns
// about how much memory the rest takes. The record cannot be written afterwards.
func (r *Record) Abridge() int64 {
	r.Chart, r.Manifest, r.stored = nil, "", document{}
	// Decoded hooks and notes of recreations take far more than their text. All of it came from JSON.
	var rest any
	text, _ := json.Marshal(r)
	_ = json.Unmarshal(text, &rest)
	return manifest.SizeOf(rest)
}

// Info is the state of a revision.
type Info struct {
	FirstDeployed helmtime.Time  `json:"first_deployed,omitzero"`
	LastDeployed  helmtime.Time  `json:"last_deployed,omitzero"`
	Deleted       helmtime.Time  `json:"deleted,omitzero"`
	Description   string         `json:"description,omitempty"`
	Status        revision.State `json:"status,omitempty"`
	Notes         string         `json:"notes,omitempty"`
	// RollbackRevision is Helm 4's note of where a rollback went.
	RollbackRevision int `json:"rollback_revision,omitempty"`
}

// SetStatus sets the state and its description.
func (r *Record) SetStatus(state revision.State, description string) {
	r.Info.Status, r.Info.Description = state, description
}
