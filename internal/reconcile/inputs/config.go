package inputs

import (
	"context"
	"fmt"
	"strings"

	"github.com/crossplane/crossplane-runtime/v2/pkg/meta"
	"github.com/pkg/errors"
	kerrors "k8s.io/apimachinery/pkg/api/errors"
	"k8s.io/apimachinery/pkg/util/validation"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/providerhelm/provider-helm/apis/cluster/v1beta1"
	"github.com/providerhelm/provider-helm/apis/common"
	namespaced "github.com/providerhelm/provider-helm/apis/namespaced/v1beta1"
	"github.com/providerhelm/provider-helm/internal/clients/helm"
)

// A Config is a ProviderConfig of any of the three kinds.
type Config struct {
	namespaced.ClusterProviderConfigSpec
	// Namespace is empty for the cluster-scoped kinds.
	Namespace string
	Deleted   bool
	// Object is the config as it was read, and Cluster is from its status.
	Object  client.Object
	Cluster *common.ClusterStatus
	// version changes with the spec.
	version string
}

// ReadConfig reads a target's ProviderConfig and checks that the Release may use it.
func ReadConfig(ctx context.Context, cp ControlPlane, r Release, t common.Target) (Config, error) {
	var c Config
	var obj client.Object
	var fill func()
	switch {
	case r.Scope == Cluster:
		pc := &v1beta1.ProviderConfig{}
		obj, fill = pc, func() { c.ProviderConfigSpec, c.Cluster = pc.Spec, pc.Status.Cluster }
	case t.ProviderConfigKind == kindConfig:
		pc := &namespaced.ProviderConfig{}
		obj, fill, c.Namespace = pc, func() { c.ProviderConfigSpec, c.Cluster = pc.Spec, pc.Status.Cluster }, r.GetNamespace()
	case t.ProviderConfigKind == kindClusterConfig:
		pc := &namespaced.ClusterProviderConfig{}
		obj, fill = pc, func() { c.ClusterProviderConfigSpec, c.Cluster = pc.Spec, pc.Status.Cluster }
	default:
		return c, errors.Errorf("providerConfigRef.kind must be %s or %s", kindConfig, kindClusterConfig)
	}
	err := cp.Get(ctx, Key{Kind: r.Scope.WithKind(t.ProviderConfigKind).GroupKind(), Namespace: c.Namespace, Name: t.ProviderConfig}, obj)
	if kerrors.IsNotFound(err) {
		return c, errors.Errorf("%s %s does not exist: create it, or correct providerConfigRef", t.ProviderConfigKind, t.ProviderConfig)
	}
	if err != nil {
		return c, errors.Wrapf(err, "cannot read %s %s", t.ProviderConfigKind, t.ProviderConfig)
	}
	fill()
	c.Object = obj
	c.Deleted, c.version = meta.WasDeleted(obj), fmt.Sprint(obj.GetUID(), obj.GetGeneration())

	if c.AllowedNamespaces != nil && !common.MatchesNamespace(*c.AllowedNamespaces, r.GetNamespace()) {
		return c, errors.Errorf("the namespace %s is not in the allowedNamespaces of %s %s: use another config, or have it added", r.GetNamespace(), t.ProviderConfigKind, t.ProviderConfig)
	}
	if c.RequireServiceAccount && t.ServiceAccountName == "" {
		return c, errors.Errorf("%s %s has requireServiceAccount: set serviceAccountName", t.ProviderConfigKind, t.ProviderConfig)
	}
	return c, nil
}

// ValidateTarget checks a target's names. One that was read from status or an annotation
// needs that too, because a tenant may have written it.
func ValidateTarget(t common.Target) error {
	if helm.ValidateName(t.Name) != nil {
		return errors.Errorf("%q cannot name a Helm release: set the annotation %s to at most %d lower-case letters, digits, dashes and dots", t.Name, meta.AnnotationKeyExternalName, helm.MaxNameLength)
	}
	if problems := validation.IsDNS1123Label(t.Namespace); len(problems) > 0 {
		return errors.Errorf("namespace %q is not valid: %s", t.Namespace, strings.Join(problems, "; "))
	}
	if t.ServiceAccountName != "" && len(validation.IsDNS1123Subdomain(t.ServiceAccountName)) > 0 {
		return errors.Errorf("serviceAccountName %q is not a valid name", t.ServiceAccountName)
	}
	return nil
}
