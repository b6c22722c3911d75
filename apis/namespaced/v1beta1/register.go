// Package v1beta1 holds the namespaced Release, its ProviderConfig kinds, and UpgradeBudget.
// +kubebuilder:object:generate=true
// +groupName=helm.m.crossplane.io
// +versionName=v1beta1
package v1beta1

import (
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/apimachinery/pkg/runtime/schema"
)

// SchemeGroupVersion is the group and version of this package's kinds.
var SchemeGroupVersion = schema.GroupVersion{Group: "helm.m.crossplane.io", Version: "v1beta1"}

// AddToScheme adds this package's kinds to s.
func AddToScheme(s *runtime.Scheme) error {
	s.AddKnownTypes(SchemeGroupVersion,
		&Release{}, &ReleaseList{},
		&ProviderConfig{}, &ProviderConfigList{},
		&ProviderConfigUsage{}, &ProviderConfigUsageList{},
		&ClusterProviderConfig{}, &ClusterProviderConfigList{},
		&UpgradeBudget{}, &UpgradeBudgetList{},
	)
	metav1.AddToGroupVersion(s, SchemeGroupVersion)
	return nil
}
