package v1beta1

import (
	xpv2 "github.com/crossplane/crossplane/apis/v2/core/v2"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/util/intstr"

	"github.com/providerhelm/provider-helm/apis/common"
)

// An UpgradeBudget bounds how many Releases may be upgrading, or have failed to, at one time. A
// Release that it selects takes a place before it upgrades, and gives it back once it has been
// healthy with the change for the soak. So a bad change reaches at most maxUnavailable Releases.
// +kubebuilder:object:root=true
// +kubebuilder:subresource:status
// +kubebuilder:resource:scope=Cluster,categories={crossplane,helm}
// +kubebuilder:printcolumn:name="MAX",type="integer",JSONPath=".status.places"
// +kubebuilder:printcolumn:name="SELECTED",type="integer",JSONPath=".status.selected"
// +kubebuilder:printcolumn:name="WAITING",type="integer",JSONPath=".status.waiting"
// +kubebuilder:printcolumn:name="TAKEN",type="integer",JSONPath=".status.taken"
// +kubebuilder:printcolumn:name="STATUS",type="string",JSONPath=".status.conditions[?(@.type=='Ready')].message"
// +kubebuilder:printcolumn:name="AGE",type="date",JSONPath=".metadata.creationTimestamp"
type UpgradeBudget struct {
	metav1.TypeMeta   `json:",inline"`
	metav1.ObjectMeta `json:"metadata,omitempty"`

	// Spec says which Releases share the budget, and how large it is.
	Spec UpgradeBudgetSpec `json:"spec"`

	// Status says who holds its places.
	// +optional
	Status UpgradeBudgetStatus `json:"status,omitempty"`
}

// UpgradeBudgetSpec says which Releases share a budget, and how large it is.
type UpgradeBudgetSpec struct {
	// Selector selects Releases of both kinds by their labels. An empty one selects all.
	Selector metav1.LabelSelector `json:"selector"`

	// Namespaces limits it to the Releases in these, by names or globs such as team-*. Default:
	// all namespaces, and the cluster-scoped Releases.
	// +kubebuilder:validation:MaxItems=256
	// +kubebuilder:validation:items:MaxLength=253
	// +optional
	Namespaces []string `json:"namespaces,omitempty"`

	// MaxUnavailable is the number of places, or a percentage of the selected Releases such as
	// "10%", which is rounded up. 0 is a freeze.
	// +kubebuilder:validation:XIntOrString
	// +kubebuilder:validation:XValidation:rule="type(self) == int ? self >= 0 && self <= 1000000 : self.matches('^(100|[1-9]?[0-9])%$')",message="write a number from 0 to 1000000 without quotes, or a percentage such as 10%"
	MaxUnavailable intstr.IntOrString `json:"maxUnavailable"`

	// Soak is how long a Release must be healthy with a change to give its place back. Default: 10s.
	// +optional
	Soak common.Duration `json:"soak,omitempty"`
}

// UpgradeBudgetStatus says who holds a budget's places.
type UpgradeBudgetStatus struct {
	xpv2.ConditionedStatus `json:",inline"`

	// Places is maxUnavailable as a number.
	// +optional
	Places int `json:"places"`

	// Selected counts the Releases that share the budget.
	// +optional
	Selected int `json:"selected"`

	// Waiting counts those that could upgrade but for a place.
	// +optional
	Waiting int `json:"waiting"`

	// Taken counts the holders.
	// +optional
	Taken int `json:"taken"`

	// Holders are the Releases that have a place, oldest first.
	// +optional
	Holders []Holder `json:"holders,omitempty"`
}

// A Holder is a Release that has a place in a budget.
type Holder struct {
	// Namespace of the Release. Unset for a cluster-scoped one.
	// +optional
	Namespace string `json:"namespace,omitempty"`

	// Name of the Release.
	Name string `json:"name"`

	// Since is when it got the place.
	Since common.Instant `json:"since"`

	// State is Upgrading, Soaking or Failed.
	State common.RolloutState `json:"state"`

	// Ticket is that of the claim in the Release's status.
	Ticket string `json:"ticket"`
}

// An UpgradeBudgetList is a list of UpgradeBudgets.
// +kubebuilder:object:root=true
type UpgradeBudgetList struct {
	metav1.TypeMeta `json:",inline"`
	metav1.ListMeta `json:"metadata,omitempty"`
	Items           []UpgradeBudget `json:"items"`
}
