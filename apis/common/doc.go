// Package common declares, once, the parts of the API that are the same for
// cluster-scoped and namespaced kinds. Every optional field that has a default
// gets it in code, so that stored objects never change.
// +kubebuilder:object:generate=true
package common

// A Duration is a Go duration such as 90s or 1h30m. It is a string in Go too,
// so that it is stored as it was written.
// +kubebuilder:validation:Pattern=`^([0-9]+(\.[0-9]+)?(ms|s|m|h))+$`
// +kubebuilder:validation:MaxLength=32
type Duration string

// Annotations on a Release. Each acts once per new value.
const (
	// AnnotationForceUpgrade makes one upgrade although nothing changed.
	AnnotationForceUpgrade = "helm.crossplane.io/force-upgrade"
	// AnnotationApprove approves the plan whose id it holds.
	AnnotationApprove = "helm.crossplane.io/approve"
)
