package deploy_test

import (
	"bytes"
	"encoding/json"
	"maps"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	extv1 "k8s.io/apiextensions-apiserver/pkg/apis/apiextensions/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"sigs.k8s.io/yaml"

	"github.com/providerhelm/provider-helm/test/harness"
)

// An upstreamCRD is the record of one of upstream's CRDs.
type upstreamCRD struct {
	Kind     string
	Scope    extv1.ResourceScope
	Versions map[string]upstreamVersion
}

type upstreamVersion struct {
	Storage bool
	Columns []string
	// Fields are by path, such as spec.set[].name, and lack their children.
	Fields map[string]extv1.JSONSchemaProps
}

func upstreamCRDs(t *testing.T) map[string]upstreamCRD {
	t.Helper()
	var crds map[string]upstreamCRD
	harness.Must(t, json.Unmarshal(readCorpus(t, "upstream", "schemas.json"), &crds))
	return crds
}

// definition rebuilds the CRD of the given name.
func (u upstreamCRD) definition(name string) *extv1.CustomResourceDefinition {
	plural, group, _ := strings.Cut(name, ".")
	crd := &extv1.CustomResourceDefinition{
		TypeMeta:   metav1.TypeMeta{APIVersion: extv1.SchemeGroupVersion.String(), Kind: "CustomResourceDefinition"},
		ObjectMeta: metav1.ObjectMeta{Name: name},
		Spec:       extv1.CustomResourceDefinitionSpec{Group: group, Scope: u.Scope, Names: extv1.CustomResourceDefinitionNames{Kind: u.Kind, Plural: plural}},
	}
	for version, v := range u.Versions {
		crd.Spec.Versions = append(crd.Spec.Versions, extv1.CustomResourceDefinitionVersion{
			Name: version, Served: true, Storage: v.Storage,
			Schema:       &extv1.CustomResourceValidation{OpenAPIV3Schema: v.nest("", extv1.JSONSchemaProps{Type: "object"})},
			Subresources: &extv1.CustomResourceSubresources{Status: &extv1.CustomResourceSubresourceStatus{}},
		})
	}
	return crd
}

// nest returns s, the schema at a path, with its children.
func (v upstreamVersion) nest(path string, s extv1.JSONSchemaProps) *extv1.JSONSchemaProps {
	if items, ok := v.Fields[path+"[]"]; ok {
		s.Items = &extv1.JSONSchemaPropsOrArray{Schema: v.nest(path+"[]", items)}
	}
	s.Properties = map[string]extv1.JSONSchemaProps{}
	for child, schema := range v.Fields {
		if name, ok := strings.CutPrefix(child, strings.TrimPrefix(path+".", ".")); ok && !strings.ContainsAny(name, ".[") {
			s.Properties[name] = *v.nest(child, schema)
		}
	}
	return &s
}

// flatten adds the descendants of s, the schema at a path, to fields.
func flatten(path string, s *extv1.JSONSchemaProps, fields map[string]*extv1.JSONSchemaProps) {
	fields[path] = s
	for name, child := range s.Properties {
		flatten(strings.TrimPrefix(path+"."+name, "."), &child, fields)
	}
	if s.Items != nil {
		flatten(path+"[]", s.Items.Schema, fields)
	}
}

func ourCRDs(t *testing.T) map[string]*extv1.CustomResourceDefinition {
	t.Helper()
	files, err := filepath.Glob(filepath.Join(harness.CRDs(), "*.yaml"))
	harness.Must(t, err)
	crds := map[string]*extv1.CustomResourceDefinition{}
	for _, file := range files {
		data, err := os.ReadFile(file)
		harness.Must(t, err)
		crd := &extv1.CustomResourceDefinition{}
		harness.Must(t, yaml.Unmarshal(data, crd))
		crds[crd.Name] = crd
	}
	return crds
}

func TestOurCRDsAcceptAllThatUpstreamsDo(t *testing.T) {
	t.Parallel()
	theirs, ours := upstreamCRDs(t), ourCRDs(t)
	delete(ours, "upgradebudgets.helm.m.crossplane.io")
	equal(t, "CRDs", slices.Sorted(maps.Keys(theirs)), slices.Sorted(maps.Keys(ours)))
	for name, crd := range ours {
		t.Run(name, func(t *testing.T) {
			want := theirs[name]
			equal(t, "kind", want.Kind, crd.Spec.Names.Kind)
			equal(t, "scope", want.Scope, crd.Spec.Scope)
			equal(t, "conversion", nil, crd.Spec.Conversion)
			var served []string
			for _, v := range crd.Spec.Versions {
				if v.Served {
					served = append(served, v.Name)
					compareVersion(t, want.Versions[v.Name], v)
				}
			}
			equal(t, "served versions", slices.Sorted(maps.Keys(want.Versions)), served)
		})
	}
}

func compareVersion(t *testing.T, theirs upstreamVersion, ours extv1.CustomResourceDefinitionVersion) {
	t.Helper()
	var columns []string
	for _, c := range ours.AdditionalPrinterColumns {
		if c.Name != "REASON" && c.Name != "CONFIG" { // Those that are ours alone.
			columns = append(columns, c.Name)
		}
	}
	equal(t, ours.Name+" columns", theirs.Columns, columns)
	equal(t, ours.Name+" storage", theirs.Storage, ours.Storage)

	fields := map[string]*extv1.JSONSchemaProps{}
	flatten("", ours.Schema.OpenAPIV3Schema, fields)
	for path, want := range theirs.Fields {
		got, at := fields[path], ours.Name+" "+path
		if got == nil {
			t.Errorf("%s is missing", at)
			continue
		}
		equal(t, at+" type", want.Type, got.Type)
		equal(t, at+" default", decoded(t, want.Default), decoded(t, got.Default))
		equal(t, at+" pattern", want.Pattern, got.Pattern)
		equal(t, at+" keeps unknown fields", want.XPreserveUnknownFields, got.XPreserveUnknownFields)
		equal(t, at+" is an enum", len(want.Enum) > 0, len(got.Enum) > 0)
		for _, value := range want.Enum {
			if !slices.ContainsFunc(got.Enum, func(v extv1.JSON) bool { return bytes.Equal(v.Raw, value.Raw) }) {
				t.Errorf("%s refuses %s", at, value.Raw)
			}
		}
		for _, child := range got.Required {
			if !slices.Contains(want.Required, child) {
				t.Errorf("%s requires %s, which upstream does not", at, child)
			}
		}
	}

	// A default on a new field of an old object would change what is stored.
	// v1alpha1 is a view of the stored version, so it has that one's defaults.
	for path := range theirs.Fields {
		if fields[path] == nil || !ours.Storage {
			continue
		}
		for name, child := range fields[path].Properties {
			if _, old := theirs.Fields[path+"."+name]; !old && child.Default != nil {
				t.Errorf("%s %s.%s is new, and has a default", ours.Name, path, name)
			}
		}
	}
}

func decoded(t *testing.T, j *extv1.JSON) any {
	t.Helper()
	var v any
	if j != nil {
		harness.Must(t, json.Unmarshal(j.Raw, &v))
	}
	return v
}
