package inputs

import (
	"github.com/crossplane/crossplane-runtime/v2/pkg/resource"
	"k8s.io/apimachinery/pkg/runtime/schema"

	"github.com/providerhelm/provider-helm/apis/cluster/v1beta1"
	namespaced "github.com/providerhelm/provider-helm/apis/namespaced/v1beta1"
)

// KindRelease is the kind's name in both scopes.
const KindRelease = "Release"

const (
	kindConfig        = "ProviderConfig"
	kindClusterConfig = "ClusterProviderConfig"
)

// A Scope is one of the two kinds of Release.
type Scope struct {
	schema.GroupVersion
	NewRelease func() resource.Managed
	NewList    func() resource.ManagedList
}

// The scopes.
var (
	Cluster = &Scope{
		GroupVersion: v1beta1.SchemeGroupVersion,
		NewRelease:   func() resource.Managed { return &v1beta1.Release{} },
		NewList:      func() resource.ManagedList { return &v1beta1.ReleaseList{} },
	}
	Namespaced = &Scope{
		GroupVersion: namespaced.SchemeGroupVersion,
		NewRelease:   func() resource.Managed { return &namespaced.Release{} },
		NewList:      func() resource.ManagedList { return &namespaced.ReleaseList{} },
	}
)

// Scopes lists both.
var Scopes = []*Scope{Cluster, Namespaced}

// Kinds returns the kinds that must be served for the scope's Releases to work.
func (s *Scope) Kinds() []schema.GroupVersionKind {
	return append(s.ConfigKinds(), s.WithKind(KindRelease), s.WithKind("ProviderConfigUsage"))
}

// ConfigKinds returns the scope's ProviderConfig kinds.
func (s *Scope) ConfigKinds() []schema.GroupVersionKind {
	if s == Cluster {
		return []schema.GroupVersionKind{s.WithKind(kindConfig)}
	}
	return []schema.GroupVersionKind{s.WithKind(kindConfig), s.WithKind(kindClusterConfig)}
}
