// Package apis registers the provider's kinds: helm.crossplane.io, whose kinds
// are cluster-scoped, and helm.m.crossplane.io, whose Releases are namespaced.
package apis

import (
	"k8s.io/apimachinery/pkg/runtime"

	"github.com/providerhelm/provider-helm/apis/cluster/v1alpha1"
	"github.com/providerhelm/provider-helm/apis/cluster/v1beta1"
	namespaced "github.com/providerhelm/provider-helm/apis/namespaced/v1beta1"
)

// AddToScheme adds every kind and version to s.
func AddToScheme(s *runtime.Scheme) error {
	b := runtime.NewSchemeBuilder(v1alpha1.AddToScheme, v1beta1.AddToScheme, namespaced.AddToScheme)
	return b.AddToScheme(s)
}
