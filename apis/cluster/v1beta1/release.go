package v1beta1

import (
	xpv2 "github.com/crossplane/crossplane/apis/v2/core/v2"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/providerhelm/provider-helm/apis/common"
)

// A Release keeps one Helm release in the state that it describes.
// +kubebuilder:object:root=true
// +kubebuilder:subresource:status
// +kubebuilder:storageversion
// +kubebuilder:resource:scope=Cluster,categories={crossplane,managed,helm}
// +kubebuilder:printcolumn:name="NAMESPACE",type="string",JSONPath=".spec.forProvider.namespace"
// +kubebuilder:printcolumn:name="CHART",type="string",JSONPath=".status.atProvider.name"
// +kubebuilder:printcolumn:name="VERSION",type="string",JSONPath=".status.atProvider.deployed.version"
// +kubebuilder:printcolumn:name="SYNCED",type="string",JSONPath=".status.conditions[?(@.type=='Synced')].status"
// +kubebuilder:printcolumn:name="READY",type="string",JSONPath=".status.conditions[?(@.type=='Ready')].status"
// +kubebuilder:printcolumn:name="REASON",type="string",JSONPath=".status.conditions[?(@.type=='Ready')].reason"
// +kubebuilder:printcolumn:name="STATE",type="string",JSONPath=".status.atProvider.state"
// +kubebuilder:printcolumn:name="REVISION",type="string",JSONPath=".status.atProvider.revision"
// +kubebuilder:printcolumn:name="DESCRIPTION",type="string",JSONPath=".status.atProvider.releaseDescription",priority=1
// +kubebuilder:printcolumn:name="CONFIG",type="string",JSONPath=".spec.providerConfigRef.name"
// +kubebuilder:printcolumn:name="AGE",type="date",JSONPath=".metadata.creationTimestamp"
type Release struct {
	metav1.TypeMeta   `json:",inline"`
	metav1.ObjectMeta `json:"metadata,omitempty"`

	// Spec is the desired state.
	Spec ReleaseSpec `json:"spec"`

	// Status is the observed state.
	// +optional
	Status common.ReleaseStatus `json:"status,omitzero"`
}

// ReleaseList is a list of Releases.
// +kubebuilder:object:root=true
type ReleaseList struct {
	metav1.TypeMeta `json:",inline"`
	metav1.ListMeta `json:"metadata,omitempty"`

	Items []Release `json:"items"`
}

// GetLastHandledReconcileAt returns the last reconcile request that was seen.
func (r *Release) GetLastHandledReconcileAt() string { return r.Status.LastHandledReconcileAt }

// SetLastHandledReconcileAt acknowledges a reconcile request.
func (r *Release) SetLastHandledReconcileAt(token string) { r.Status.LastHandledReconcileAt = token }

// ReleaseSpec is the desired state of a Release.
type ReleaseSpec struct {
	xpv2.ClusterManagedResourceSpec `json:",inline"`

	// ForProvider describes the Helm release.
	ForProvider ReleaseParameters `json:"forProvider"`

	// ConnectionDetails are read from the target into the connection secret.
	// +optional
	ConnectionDetails []common.ConnectionDetail `json:"connectionDetails,omitempty"`

	// RollbackLimit N stands for remediation {strategy: Rollback, retries: N,
	// backoff: 1s, keepLastFailure: true}, where remediation is unset.
	// +optional
	RollbackLimit *int `json:"rollbackLimit,omitempty"`
}

// ReleaseParameters describe a Helm release.
type ReleaseParameters struct {
	// Chart to deploy.
	// +kubebuilder:validation:XValidation:rule="!has(self.verify) || !has(self.verify.keyring) || !has(self.verify.keyring.targetFieldRef)",message="a keyring cannot come from the target: use secretKeyRef or configMapKeyRef"
	Chart Chart `json:"chart"`

	// Namespace of the Helm release on the target.
	Namespace string `json:"namespace"`

	// ValuesFrom are values documents, merged in order.
	// +optional
	ValuesFrom []Source `json:"valuesFrom,omitempty"`

	// Set are single values, applied in order after all others.
	// +optional
	Set []SetValue `json:"set,omitempty"`

	// PatchesFrom are documents that hold a list of kustomize patches under the
	// key patches. They are applied to what the chart renders.
	// +optional
	PatchesFrom []Source `json:"patchesFrom,omitempty"`

	// CABundle holds PEM certificates that are trusted for the chart's host,
	// beside the system's.
	// +kubebuilder:validation:XValidation:rule="!has(self.targetFieldRef)",message="caBundle cannot come from the target: use secretKeyRef or configMapKeyRef"
	// +optional
	CABundle *Source `json:"caBundle,omitempty"`

	// ClientCertificate is presented to the chart's host.
	// +optional
	ClientCertificate *ClientCertificate `json:"clientCertificate,omitempty"`

	common.Parameters `json:",inline"`
}

// SetValue is one value set by its path.
// +kubebuilder:validation:XValidation:rule="!has(self.format) || has(self.valueFrom)",message="format needs valueFrom"
type SetValue struct {
	common.SetValue `json:",inline"`

	// ValueFrom reads the value from a Secret, a ConfigMap or an object on the target.
	// +optional
	ValueFrom *Source `json:"valueFrom,omitempty"`
}

// A Source is one key of a Secret or ConfigMap, or one field of an object on the target.
// +kubebuilder:validation:XValidation:rule="(has(self.secretKeyRef) || has(self.configMapKeyRef)) != has(self.targetFieldRef)",message="set secretKeyRef or configMapKeyRef, or else targetFieldRef"
type Source struct {
	// ConfigMapKeyRef selects a key of a ConfigMap.
	// +optional
	ConfigMapKeyRef *KeySelector `json:"configMapKeyRef,omitempty"`

	// SecretKeyRef selects a key of a Secret. It wins over configMapKeyRef.
	// +optional
	SecretKeyRef *KeySelector `json:"secretKeyRef,omitempty"`

	// TargetFieldRef selects a field of an object on the target cluster. It is for
	// valuesFrom, set and patchesFrom only.
	// +optional
	TargetFieldRef *common.TargetFieldRef `json:"targetFieldRef,omitempty"`
}

// A KeySelector selects one key of an object in any namespace.
type KeySelector struct {
	common.KeySelector `json:",inline"`

	// Namespace of the object.
	Namespace string `json:"namespace"`
}
