package files

import (
	"slices"
	"strings"
	"sync"

	"github.com/pkg/errors"
	"k8s.io/apiextensions-apiserver/pkg/apis/apiextensions"
	extv1 "k8s.io/apiextensions-apiserver/pkg/apis/apiextensions/v1"
	structural "k8s.io/apiextensions-apiserver/pkg/apiserver/schema"
	"k8s.io/apiextensions-apiserver/pkg/apiserver/schema/cel"
	"k8s.io/apiextensions-apiserver/pkg/apiserver/validation"
	"k8s.io/apimachinery/pkg/runtime/schema"
	celconfig "k8s.io/apiserver/pkg/apis/cel"
	"sigs.k8s.io/yaml"

	"github.com/providerhelm/provider-helm/internal/reconcile/inputs"
	xpkg "github.com/providerhelm/provider-helm/package"
)

// kinds are those that the provider's groups have between them.
var kinds = []string{inputs.KindRelease, "ProviderConfig", "ClusterProviderConfig", inputs.KindBudget.Kind}

// A definition is what the API server makes of one version of a CRD.
type definition struct {
	namespaced bool
	fields     *structural.Structural
	validator  validation.SchemaValidator
	rules      *cel.Validator
}

// definitions holds them by group, version and kind, once they have been needed.
var definitions sync.Map

// isOurs reports whether the object is meant for the provider. One with a mistyped group counts, so
// that it is refused and not skipped.
func (d document) isOurs() bool {
	apiVersion := strings.ToLower(d.GetAPIVersion())
	nearMiss := strings.HasPrefix(apiVersion, "helm.") && slices.Contains(kinds, d.GetKind())
	return nearMiss || isOurGroup(d.GroupVersionKind().Group)
}

func isOurGroup(group string) bool {
	return slices.ContainsFunc(inputs.Scopes, func(s *inputs.Scope) bool { return s.Group == group })
}

// definition returns that of the object's kind and version.
func (d document) definition() (*definition, error) {
	gvk := d.GroupVersionKind()
	if known, ok := definitions.Load(gvk); ok {
		return known.(*definition), nil
	}
	if !isOurGroup(gvk.Group) {
		return nil, d.errorAt([]string{"apiVersion"}, "there is no such group: write "+inputs.Namespaced.String()+" or "+inputs.Cluster.String())
	}
	crd, found := crdOf(gvk.GroupKind())
	if !found {
		return nil, d.errorAt([]string{"kind"}, gvk.Group+" has no such kind: write Release or ProviderConfig, or in "+inputs.Namespaced.Group+" also ClusterProviderConfig or UpgradeBudget")
	}
	i := slices.IndexFunc(crd.Spec.Versions, func(v extv1.CustomResourceDefinitionVersion) bool { return v.Served && v.Name == gvk.Version })
	if i < 0 {
		return nil, d.errorAt([]string{"apiVersion"}, "there is no such version: write "+gvk.Group+"/v1beta1")
	}
	def, err := compile(crd.Spec.Versions[i].Schema.OpenAPIV3Schema)
	if err != nil {
		return nil, errors.Wrapf(err, "cannot use the CRD %s", crd.Name)
	}
	def.namespaced = crd.Spec.Scope == extv1.NamespaceScoped
	definitions.Store(gvk, def)
	return def, nil
}

func crdOf(kind schema.GroupKind) (crd extv1.CustomResourceDefinition, found bool) {
	text, err := xpkg.CRDs.ReadFile("crds/" + kind.Group + "_" + strings.ToLower(kind.Kind) + "s.yaml")
	found = err == nil && yaml.Unmarshal(text, &crd) == nil && crd.Spec.Names.Kind == kind.Kind
	return crd, found
}

func compile(openAPI *extv1.JSONSchemaProps) (*definition, error) {
	props := &apiextensions.JSONSchemaProps{}
	if err := extv1.Convert_v1_JSONSchemaProps_To_apiextensions_JSONSchemaProps(openAPI, props, nil); err != nil {
		return nil, err
	}
	fields, err := structural.NewStructural(props)
	if err != nil {
		return nil, err
	}
	validator, _, err := validation.NewSchemaValidator(props)
	if err != nil {
		return nil, err
	}
	return &definition{fields: fields, validator: validator, rules: cel.NewValidator(fields, true, celconfig.PerCallLimit)}, nil
}
