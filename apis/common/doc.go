// Package common declares, once, the parts of the API that are the same for
// cluster-scoped and namespaced kinds. Every optional field that has a default
// gets it in code, so that stored objects never change.
// +kubebuilder:object:generate=true
package common

// Annotations on a Release. Each acts once per new value.
const (
	// AnnotationForceUpgrade makes one upgrade although nothing changed.
	AnnotationForceUpgrade = "helm.crossplane.io/force-upgrade"
	// AnnotationApprove approves the plan whose id it holds.
	AnnotationApprove = "helm.crossplane.io/approve"
)

// AnnotationTarget is written by the provider. It holds status.atProvider.target as
// JSON, so that a Release restored without its status still knows where its Helm release is.
const AnnotationTarget = "helm.crossplane.io/target"

// AnnotationRollbackTo holds the release at the revision whose number it gives, for as long
// as it is set.
const AnnotationRollbackTo = "helm.crossplane.io/rollback-to"

// AnnotationImported is written by the command import. It says that the revision which was read
// already has this spec's chart, values files, patches and commonMetadata, so that adopting it makes no upgrade.
// It has no effect on any other revision or spec.
const AnnotationImported = "helm.crossplane.io/imported"
