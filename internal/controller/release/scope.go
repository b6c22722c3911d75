package release

import (
	"cmp"
	"strings"

	"github.com/crossplane/crossplane-runtime/v2/pkg/meta"
	"github.com/crossplane/crossplane-runtime/v2/pkg/resource"
	xpv2 "github.com/crossplane/crossplane/apis/v2/core/v2"
	"k8s.io/apimachinery/pkg/runtime/schema"

	"github.com/providerhelm/provider-helm/apis/cluster/v1beta1"
	"github.com/providerhelm/provider-helm/apis/common"
	namespaced "github.com/providerhelm/provider-helm/apis/namespaced/v1beta1"
	"github.com/providerhelm/provider-helm/internal/clients/helm"
	"github.com/providerhelm/provider-helm/internal/revision"
)

const (
	kindRelease       = "Release"
	kindConfig        = "ProviderConfig"
	kindClusterConfig = "ClusterProviderConfig"
)

// A Scope is one of the two kinds of Release.
type Scope struct {
	schema.GroupVersion
	newRelease func() resource.Managed
	newList    func() resource.ManagedList
}

// The scopes.
var (
	Cluster = &Scope{
		GroupVersion: v1beta1.SchemeGroupVersion,
		newRelease:   func() resource.Managed { return &v1beta1.Release{} },
		newList:      func() resource.ManagedList { return &v1beta1.ReleaseList{} },
	}
	Namespaced = &Scope{
		GroupVersion: namespaced.SchemeGroupVersion,
		newRelease:   func() resource.Managed { return &namespaced.Release{} },
		newList:      func() resource.ManagedList { return &namespaced.ReleaseList{} },
	}
)

// Scopes lists both.
var Scopes = []*Scope{Cluster, Namespaced}

// Kinds returns the kinds that must be served for the scope's Releases to work.
func (s *Scope) Kinds() []schema.GroupVersionKind {
	return append(s.ConfigKinds(), s.WithKind(kindRelease), s.WithKind("ProviderConfigUsage"))
}

// ConfigKinds returns the scope's ProviderConfig kinds.
func (s *Scope) ConfigKinds() []schema.GroupVersionKind {
	if s == Cluster {
		return []schema.GroupVersionKind{s.WithKind(kindConfig)}
	}
	return []schema.GroupVersionKind{s.WithKind(kindConfig), s.WithKind(kindClusterConfig)}
}

// A view is a Release of either scope, in the terms of the cluster-scoped kind,
// whose references name their namespace. It shares memory with the object.
type view struct {
	resource.Managed
	scope *Scope

	params            v1beta1.ReleaseParameters
	connectionDetails []common.ConnectionDetail
	rollbackLimit     *int
	config            xpv2.ProviderConfigReference
	status            *common.ReleaseStatus
}

func viewOf(mg resource.Managed) view {
	if r, ok := mg.(*namespaced.Release); ok {
		return namespacedView(r)
	}
	r := mg.(*v1beta1.Release)
	v := view{
		Managed: r, scope: Cluster, params: r.Spec.ForProvider, status: &r.Status,
		connectionDetails: r.Spec.ConnectionDetails, rollbackLimit: r.Spec.RollbackLimit,
	}
	if ref := r.Spec.ProviderConfigReference; ref != nil {
		v.config = xpv2.ProviderConfigReference{Kind: kindConfig, Name: ref.Name}
	}
	return v
}

func namespacedView(r *namespaced.Release) view {
	selector := func(s *common.KeySelector) *v1beta1.KeySelector {
		if s == nil {
			return nil
		}
		return &v1beta1.KeySelector{KeySelector: *s, Namespace: r.Namespace}
	}
	source := func(s *namespaced.Source) *v1beta1.Source {
		if s == nil {
			return nil
		}
		return &v1beta1.Source{SecretKeyRef: selector(s.SecretKeyRef), ConfigMapKeyRef: selector(s.ConfigMapKeyRef)}
	}
	sources := func(in []namespaced.Source) (out []v1beta1.Source) {
		for i := range in {
			out = append(out, *source(&in[i]))
		}
		return out
	}

	in := r.Spec.ForProvider
	p := v1beta1.ReleaseParameters{
		Parameters: in.Parameters, Chart: v1beta1.Chart{Chart: in.Chart.Chart},
		Namespace:  cmp.Or(in.Namespace, r.Namespace),
		ValuesFrom: sources(in.ValuesFrom), PatchesFrom: sources(in.PatchesFrom), CABundle: source(in.CABundle),
	}
	for _, s := range in.Set {
		p.Set = append(p.Set, v1beta1.SetValue{SetValue: s.SetValue, ValueFrom: source(s.ValueFrom)})
	}
	if ref := in.Chart.PullSecretRef; ref != nil {
		p.Chart.PullSecretRef = &xpv2.SecretReference{Name: ref.Name, Namespace: r.Namespace}
	}
	if in.Chart.Verify != nil {
		p.Chart.Verify = &v1beta1.Verify{Keyring: *source(&in.Chart.Verify.Keyring)}
	}
	v := view{
		Managed: r, scope: Namespaced, params: p, status: &r.Status,
		connectionDetails: r.Spec.ConnectionDetails, rollbackLimit: r.Spec.RollbackLimit,
	}
	if ref := r.Spec.ProviderConfigReference; ref != nil {
		v.config = *ref
	}
	return v
}

// owner is the Release's label on its revisions. It leaves out the UID, so that
// a Release restored from a backup still owns them.
func (v view) owner() string { return revision.Hash(v.scope.Group, v.GetNamespace(), v.GetName()) }

func (v view) key() key {
	return key{kind: v.scope.WithKind(kindRelease).GroupKind(), namespace: v.GetNamespace(), name: v.GetName()}
}

func (v view) String() string {
	if v.GetNamespace() == "" {
		return "Release " + v.GetName()
	}
	return "Release " + v.GetNamespace() + "/" + v.GetName()
}

func (v view) installed() bool { return v.params.Installed == nil || *v.params.Installed }

// releaseName is the external name or, by default, the Release's own, shortened
// where Helm needs it. Releases are found by it, so the rule must never change.
func (v view) releaseName() string {
	const hashLength = 8
	name := cmp.Or(meta.GetExternalName(v), v.GetName())
	if name != v.GetName() || len(name) <= helm.MaxNameLength {
		return name
	}
	return strings.TrimRight(name[:helm.MaxNameLength-hashLength-1], "-.") + "-" + revision.Hash(name)[:hashLength]
}

// wanted is where the spec puts the Helm release.
func (v view) wanted() common.Target {
	return common.Target{
		ProviderConfig: v.config.Name, ProviderConfigKind: v.config.Kind,
		Namespace: v.params.Namespace, Name: v.releaseName(), ServiceAccountName: v.params.ServiceAccountName,
	}
}

// samePlace reports whether going from a to b is no move.
func samePlace(a, b common.Target) bool {
	a.ServiceAccountName = b.ServiceAccountName
	return a == b
}
