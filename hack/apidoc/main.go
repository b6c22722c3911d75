// Command apidoc prints the API reference, from the CRDs in the given folder.
package main

import (
	"fmt"
	"maps"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"github.com/pkg/errors"
	extv1 "k8s.io/apiextensions-apiserver/pkg/apis/apiextensions/v1"
	"sigs.k8s.io/yaml"
)

const preface = `# API reference

<!-- Generated from the CRDs by make generate. -->

| Kind | apiVersion | Scope |
|---|---|---|
| [Release](#release) | helm.m.crossplane.io/v1beta1 | Namespaced |
| [Release](#release) | helm.crossplane.io/v1beta1, v1alpha1 | Cluster |
| [ProviderConfig](#providerconfig), ClusterProviderConfig | helm.m.crossplane.io/v1beta1 | Namespaced, Cluster |
| [ProviderConfig](#providerconfig) | helm.crossplane.io/v1beta1, v1alpha1 | Cluster |
| [UpgradeBudget](#upgradebudget) | helm.m.crossplane.io/v1beta1 | Cluster |

The provider writes the two ProviderConfigUsage kinds itself. A field in **bold** is required within its parent.
A field that only some of the kinds have says which.
`

// A variant is one CRD of a section. Its label marks the fields that others lack.
type variant struct{ label, file string }

var sections = []struct {
	title    string
	variants []variant
}{
	{"Release", []variant{
		{"the cluster-scoped kind", "helm.crossplane.io_releases.yaml"},
		{"the namespaced kind", "helm.m.crossplane.io_releases.yaml"},
	}},
	{"ProviderConfig", []variant{
		{"ClusterProviderConfig", "helm.m.crossplane.io_clusterproviderconfigs.yaml"},
		{"the namespaced ProviderConfig", "helm.m.crossplane.io_providerconfigs.yaml"},
		{"the cluster-scoped ProviderConfig", "helm.crossplane.io_providerconfigs.yaml"},
	}},
	{"UpgradeBudget", []variant{{"UpgradeBudget", "helm.m.crossplane.io_upgradebudgets.yaml"}}},
}

// opaque are the fields whose children Kubernetes and Crossplane document.
var opaque = []string{"spec.forProvider.hooks[].env", "spec.providerConfigRef.policy", "status.conditions"}

type field struct {
	schema extv1.JSONSchemaProps
	// in and requiredIn are labels of variants.
	in, requiredIn []string
}

func main() {
	if len(os.Args) != 2 {
		fmt.Fprintln(os.Stderr, "usage: apidoc CRD-FOLDER")
		os.Exit(2)
	}
	fmt.Print(preface)
	for _, s := range sections {
		fields := map[string]*field{}
		for _, v := range s.variants {
			root, err := storedSchema(filepath.Join(os.Args[1], v.file))
			if err != nil {
				fmt.Fprintln(os.Stderr, err)
				os.Exit(1)
			}
			for _, top := range []string{"spec", "status"} {
				collect(fields, v.label, top, root.Properties[top])
			}
		}
		fmt.Printf("\n## %s\n\n| Field | Type | Meaning |\n|---|---|---|\n", s.title)
		for _, path := range slices.Sorted(maps.Keys(fields)) {
			fmt.Println(fields[path].row(path, len(s.variants)))
		}
	}
}

func storedSchema(file string) (*extv1.JSONSchemaProps, error) {
	data, err := os.ReadFile(file)
	if err != nil {
		return nil, err
	}
	var crd extv1.CustomResourceDefinition
	if err := yaml.Unmarshal(data, &crd); err != nil {
		return nil, errors.Wrapf(err, "cannot parse %s", file)
	}
	for _, v := range crd.Spec.Versions {
		if v.Storage {
			return v.Schema.OpenAPIV3Schema, nil
		}
	}
	return nil, errors.Errorf("%s has no stored version", file)
}

func collect(fields map[string]*field, label, path string, s extv1.JSONSchemaProps) {
	if slices.Contains(opaque, path) {
		return
	}
	if s.Items != nil {
		collect(fields, label, path+"[]", *s.Items.Schema)
	}
	for name, child := range s.Properties {
		childPath := path + "." + name
		if fields[childPath] == nil {
			fields[childPath] = &field{schema: child}
		}
		f := fields[childPath]
		f.in = append(f.in, label)
		if slices.Contains(s.Required, name) {
			f.requiredIn = append(f.requiredIn, label)
		}
		collect(fields, label, childPath, child)
	}
}

func (f *field) row(path string, variants int) string {
	name := "`" + path + "`"
	text := strings.Join(strings.Fields(f.schema.Description), " ")
	switch {
	case len(f.requiredIn) == len(f.in):
		name = "**" + name + "**"
	case len(f.requiredIn) > 0:
		text += " *Required in " + strings.Join(f.requiredIn, " and ") + ".*"
	}
	if len(f.in) < variants {
		text += " *Only in " + strings.Join(f.in, " and ") + ".*"
	}
	return fmt.Sprintf("| %s | %s | %s |", name, typeOf(f.schema), strings.ReplaceAll(text, "|", `\|`))
}

func typeOf(s extv1.JSONSchemaProps) string {
	if s.Items != nil {
		return "list of " + typeOf(*s.Items.Schema)
	}
	if len(s.Enum) == 0 {
		return s.Type
	}
	var choices []string
	for _, e := range s.Enum {
		choices = append(choices, "`"+strings.Trim(string(e.Raw), `"`)+"`")
	}
	return strings.Join(choices, ", ")
}
