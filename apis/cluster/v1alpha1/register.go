// Package v1alpha1 serves the cluster-scoped kinds under their first version.
// The schemas are those of v1beta1, so no conversion is needed and a write
// through this version loses nothing.
// +kubebuilder:object:generate=true
// +groupName=helm.crossplane.io
// +versionName=v1alpha1
package v1alpha1

import (
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/apimachinery/pkg/runtime/schema"
)

// SchemeGroupVersion is the group and version of this package's kinds.
var SchemeGroupVersion = schema.GroupVersion{Group: "helm.crossplane.io", Version: "v1alpha1"}

// AddToScheme adds this package's kinds to s.
func AddToScheme(s *runtime.Scheme) error {
	s.AddKnownTypes(SchemeGroupVersion,
		&Release{}, &ReleaseList{},
		&ProviderConfig{}, &ProviderConfigList{},
		&ProviderConfigUsage{}, &ProviderConfigUsageList{},
	)
	metav1.AddToGroupVersion(s, SchemeGroupVersion)
	return nil
}
