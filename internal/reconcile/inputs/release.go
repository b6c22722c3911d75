package inputs

import (
	"cmp"
	"strings"

	"github.com/crossplane/crossplane-runtime/v2/pkg/meta"
	"github.com/crossplane/crossplane-runtime/v2/pkg/resource"
	xpv2 "github.com/crossplane/crossplane/apis/v2/core/v2"

	"github.com/providerhelm/provider-helm/apis/cluster/v1beta1"
	"github.com/providerhelm/provider-helm/apis/common"
	namespaced "github.com/providerhelm/provider-helm/apis/namespaced/v1beta1"
	"github.com/providerhelm/provider-helm/internal/clients/helm"
	"github.com/providerhelm/provider-helm/internal/clients/helm/revision"
	"github.com/providerhelm/provider-helm/internal/reconcile/decide"
	"github.com/providerhelm/provider-helm/internal/reconcile/decide/budget"
)

// A Release is one of either scope, in the terms of the cluster-scoped kind,
// whose references name their namespace. It shares memory with the object.
type Release struct {
	resource.Managed
	Scope *Scope

	Params            v1beta1.ReleaseParameters
	ConnectionDetails []common.ConnectionDetail
	rollbackLimit     *int
	config            xpv2.ProviderConfigReference
	Status            *common.ReleaseStatus
}

// ReleaseOf returns mg, which must be a Release of either scope.
func ReleaseOf(mg resource.Managed) Release {
	if r, ok := mg.(*namespaced.Release); ok {
		return ofNamespaced(r)
	}
	r := mg.(*v1beta1.Release)
	v := Release{
		Managed: r, Scope: Cluster, Params: r.Spec.ForProvider, Status: &r.Status,
		ConnectionDetails: r.Spec.ConnectionDetails, rollbackLimit: r.Spec.RollbackLimit,
	}
	if ref := r.Spec.ProviderConfigReference; ref != nil {
		v.config = xpv2.ProviderConfigReference{Kind: kindConfig, Name: ref.Name}
	}
	return v
}

func ofNamespaced(r *namespaced.Release) Release {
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
		return &v1beta1.Source{SecretKeyRef: selector(s.SecretKeyRef), ConfigMapKeyRef: selector(s.ConfigMapKeyRef), TargetFieldRef: s.TargetFieldRef}
	}
	sources := func(in []namespaced.Source) (out []v1beta1.Source) {
		for i := range in {
			out = append(out, *source(&in[i]))
		}
		return out
	}

	in := r.Spec.ForProvider
	p := v1beta1.ReleaseParameters{
		Parameters: in.Parameters,
		Namespace:  cmp.Or(in.Namespace, r.Namespace),
		ValuesFrom: sources(in.ValuesFrom), PatchesFrom: sources(in.PatchesFrom),
	}
	copyChart(&p, in, r.Namespace, source)
	for _, s := range in.Set {
		p.Set = append(p.Set, v1beta1.SetValue{SetValue: s.SetValue, ValueFrom: source(s.ValueFrom)})
	}
	v := Release{
		Managed: r, Scope: Namespaced, Params: p, Status: &r.Status,
		ConnectionDetails: r.Spec.ConnectionDetails, rollbackLimit: r.Spec.RollbackLimit,
	}
	if ref := r.Spec.ProviderConfigReference; ref != nil {
		v.config = *ref
	}
	return v
}

// Owner is the Release's label on its revisions. It leaves out the UID, so that
// a Release restored from a backup still owns them.
func (v Release) Owner() string { return revision.Hash(v.Scope.Group, v.GetNamespace(), v.GetName()) }

// Key names the Release on the control plane.
func (v Release) Key() Key {
	return Key{Kind: v.Scope.WithKind(KindRelease).GroupKind(), Namespace: v.GetNamespace(), Name: v.GetName()}
}

// BudgetName is the name under which UpgradeBudgets know the Release.
func (v Release) BudgetName() budget.Name {
	return budget.Name{Namespace: v.GetNamespace(), Name: v.GetName()}
}

func (v Release) String() string {
	if v.GetNamespace() == "" {
		return "Release " + v.GetName()
	}
	return "Release " + v.GetNamespace() + "/" + v.GetName()
}

// Installed is false if the spec says installed: false.
func (v Release) Installed() bool { return v.Params.Installed == nil || *v.Params.Installed }

// HelmName is the external name or, by default, the Release's own, shortened
// where Helm needs it. Releases are found by it, so the rule must never change.
func (v Release) HelmName() string {
	const hashLength = 8
	name := cmp.Or(meta.GetExternalName(v), v.GetName())
	if name != v.GetName() || len(name) <= helm.MaxNameLength {
		return name
	}
	return strings.TrimRight(name[:helm.MaxNameLength-hashLength-1], "-.") + "-" + revision.Hash(name)[:hashLength]
}

// Target is where the spec puts the Helm release.
func (v Release) Target() common.Target {
	return common.Target{
		ProviderConfig: v.config.Name, ProviderConfigKind: v.config.Kind,
		Namespace: v.Params.Namespace, Name: v.HelmName(), ServiceAccountName: v.Params.ServiceAccountName,
	}
}

// Dependencies returns the names in dependsOn.
func (v Release) Dependencies() []string {
	names := make([]string, len(v.Params.DependsOn))
	for i, d := range v.Params.DependsOn {
		names[i] = d.Name
	}
	return names
}

// Peer returns what other Releases may know of this one.
func (v Release) Peer() decide.Peer {
	p := decide.Peer{
		Name: v.GetName(), Status: v.Status, Generation: v.GetGeneration(), Target: v.Target(), DependsOn: v.Dependencies(),
		Paused: meta.IsPaused(v), Pinned: v.GetAnnotations()[common.AnnotationRollbackTo] != "",
	}
	switch {
	case meta.WasDeleted(v):
		p.Goal = decide.Deleted
	case !v.Installed():
		p.Goal = decide.NotInstalled
	}
	return p
}
