package files

import (
	"context"
	"slices"
	"strings"
	"sync"

	"github.com/pkg/errors"
	"k8s.io/apiextensions-apiserver/pkg/apis/apiextensions"
	extv1 "k8s.io/apiextensions-apiserver/pkg/apis/apiextensions/v1"
	structural "k8s.io/apiextensions-apiserver/pkg/apiserver/schema"
	"k8s.io/apiextensions-apiserver/pkg/apiserver/schema/cel"
	"k8s.io/apiextensions-apiserver/pkg/apiserver/schema/defaulting"
	"k8s.io/apiextensions-apiserver/pkg/apiserver/schema/listtype"
	"k8s.io/apiextensions-apiserver/pkg/apiserver/schema/pruning"
	"k8s.io/apiextensions-apiserver/pkg/apiserver/validation"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"k8s.io/apimachinery/pkg/util/validation/field"
	celconfig "k8s.io/apiserver/pkg/apis/cel"
	"sigs.k8s.io/yaml"

	xpkg "github.com/providerhelm/provider-helm/package"
)

// A definition is a CRD with what the API server makes of the schema of its stored version.
type definition struct {
	extv1.CustomResourceDefinition
	fields    *structural.Structural
	validator validation.SchemaValidator
	rules     *cel.Validator
}

// definitions holds them by kind, once they have been needed.
var definitions sync.Map

func definitionOf(kind schema.GroupKind) (*definition, error) {
	if known, ok := definitions.Load(kind); ok {
		return known.(*definition), nil
	}
	text, err := xpkg.CRDs.ReadFile("crds/" + kind.Group + "_" + strings.ToLower(kind.Kind) + "s.yaml")
	d := &definition{}
	if err != nil || yaml.Unmarshal(text, &d.CustomResourceDefinition) != nil || d.Spec.Names.Kind != kind.Kind {
		return nil, errors.Errorf("%s has no such kind: write Release or ProviderConfig", kind.Group)
	}
	stored := slices.IndexFunc(d.Spec.Versions, func(v extv1.CustomResourceDefinitionVersion) bool { return v.Storage })
	props := &apiextensions.JSONSchemaProps{}
	if err := extv1.Convert_v1_JSONSchemaProps_To_apiextensions_JSONSchemaProps(d.Spec.Versions[stored].Schema.OpenAPIV3Schema, props, nil); err != nil {
		return nil, err
	}
	if d.fields, err = structural.NewStructural(props); err != nil {
		return nil, err
	}
	if d.validator, _, err = validation.NewSchemaValidator(props); err != nil {
		return nil, err
	}
	d.rules = cel.NewValidator(d.fields, true, celconfig.PerCallLimit)
	definitions.Store(kind, d)
	return d, nil
}

// admit does what an API server does with a new object of the provider's kinds: it refuses unknown
// fields, drops nulls, adds defaults, and checks the schema and its rules.
func (d document) admit() (namespaced bool, err error) {
	gvk, object := d.GroupVersionKind(), d.Object.Object
	crd, err := definitionOf(gvk.GroupKind())
	if err != nil {
		return false, d.errorAt([]string{"kind"}, err.Error())
	}
	if !slices.ContainsFunc(crd.Spec.Versions, func(v extv1.CustomResourceDefinitionVersion) bool { return v.Served && v.Name == gvk.Version }) {
		return false, d.errorAt([]string{"apiVersion"}, "there is no such version: write "+gvk.Group+"/v1beta1")
	}
	unknown := pruning.PruneWithOptions(object, crd.fields, true, structural.UnknownFieldPathOptions{TrackUnknownFieldPaths: true})
	if len(unknown) > 0 {
		return false, d.errorAt(stepsOf(unknown[0]), "there is no such field: correct its name or its indentation")
	}
	defaulting.PruneNonNullableNullsWithoutDefaults(object, crd.fields)
	defaulting.Default(object, crd.fields)

	problems := slices.Concat(validation.ValidateCustomResource(nil, object, crd.validator), listtype.ValidateListSetsAndMaps(nil, crd.fields, object))
	if len(problems) == 0 {
		problems, _ = crd.rules.Validate(context.Background(), nil, crd.fields, object, nil, celconfig.RuntimeCELCostBudget)
	}
	if len(problems) > 0 {
		first := slices.MinFunc(problems, func(a, b *field.Error) int { return strings.Compare(a.Field, b.Field) })
		return false, d.errorAt(stepsOf(first.Field), first.ErrorBody())
	}
	return crd.Spec.Scope == extv1.NamespaceScoped, nil
}

// stepsOf splits a path such as a.b[0].c. The root, which the server calls <nil>, has none.
func stepsOf(path string) []string {
	return strings.FieldsFunc(strings.TrimPrefix(path, "<nil>"), func(r rune) bool { return strings.ContainsRune(".[]", r) })
}
