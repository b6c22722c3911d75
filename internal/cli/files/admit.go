package files

import (
	"bytes"
	"encoding/json"
	"maps"
	"slices"
	"strconv"
	"strings"
	"sync"

	"github.com/pkg/errors"
	"github.com/santhosh-tekuri/jsonschema/v6"
	"golang.org/x/text/language"
	"golang.org/x/text/message"
	extv1 "k8s.io/apiextensions-apiserver/pkg/apis/apiextensions/v1"
	"k8s.io/apimachinery/pkg/runtime/schema"
	kjson "k8s.io/apimachinery/pkg/util/json"
	"sigs.k8s.io/yaml"

	xpkg "github.com/providerhelm/provider-helm/package"
)

// A definition is a CRD with the schema of its stored version.
type definition struct {
	extv1.CustomResourceDefinition
	fields    *extv1.JSONSchemaProps
	validator *jsonschema.Schema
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
	for _, v := range d.Spec.Versions {
		if v.Storage {
			d.fields = v.Schema.OpenAPIV3Schema
		}
	}
	if d.validator, err = compile(d.fields); err != nil {
		return nil, err
	}
	definitions.Store(kind, d)
	return d, nil
}

func compile(fields *extv1.JSONSchemaProps) (*jsonschema.Schema, error) {
	const url = "crd:schema"
	text, err := json.Marshal(fields)
	if err != nil {
		return nil, err
	}
	doc, err := jsonschema.UnmarshalJSON(bytes.NewReader(text))
	if err != nil {
		return nil, err
	}
	c := jsonschema.NewCompiler()
	if err := c.AddResource(url, doc); err != nil {
		return nil, err
	}
	return c.Compile(url)
}

// admit does what an API server does with an object of the provider's kinds, apart from
// the CRD's CEL rules: it drops nulls, adds defaults, and checks the fields.
func (d document) admit() (namespaced bool, err error) {
	gvk := d.GroupVersionKind()
	crd, err := definitionOf(gvk.GroupKind())
	if err != nil {
		return false, d.errorAt([]string{"kind"}, err.Error())
	}
	if !slices.ContainsFunc(crd.Spec.Versions, func(v extv1.CustomResourceDefinitionVersion) bool { return v.Served && v.Name == gvk.Version }) {
		return false, d.errorAt([]string{"apiVersion"}, "there is no such version: write "+gvk.Group+"/v1beta1")
	}
	if err := d.complete(nil, d.Object.Object, crd.fields); err != nil {
		return false, err
	}
	var invalid *jsonschema.ValidationError
	if errors.As(crd.validator.Validate(d.Object.Object), &invalid) {
		for len(invalid.Causes) > 0 {
			invalid = slices.MinFunc(invalid.Causes, func(a, b *jsonschema.ValidationError) int {
				return slices.Compare(a.InstanceLocation, b.InstanceLocation)
			})
		}
		return false, d.errorAt(invalid.InstanceLocation, invalid.ErrorKind.LocalizedString(message.NewPrinter(language.English)))
	}
	return crd.Spec.Scope == extv1.NamespaceScoped, nil
}

// complete drops the nulls below a value, adds the defaults, and refuses an unknown field.
func (d document) complete(path []string, value any, s *extv1.JSONSchemaProps) error {
	if items, ok := value.([]any); ok && s.Items != nil {
		for i, item := range items {
			if err := d.complete(append(path, strconv.Itoa(i)), item, s.Items.Schema); err != nil {
				return err
			}
		}
	}
	fields, ok := value.(map[string]any)
	if !ok || s.Properties == nil {
		return nil
	}
	for name, field := range s.Properties {
		if fields[name] != nil {
			continue
		}
		if delete(fields, name); field.Default != nil {
			var byDefault any
			_ = kjson.Unmarshal(field.Default.Raw, &byDefault) // It was decoded with the CRD.
			fields[name] = byDefault
		}
	}
	for _, name := range slices.Sorted(maps.Keys(fields)) {
		field, known := s.Properties[name]
		if !known {
			return d.errorAt(append(path, name), "there is no such field: correct its name or its indentation")
		}
		if err := d.complete(append(path, name), fields[name], &field); err != nil {
			return err
		}
	}
	return nil
}
