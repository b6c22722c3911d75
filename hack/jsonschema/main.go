// Command jsonschema writes the JSON Schemas of the CRDs, for editors and kubeconform.
//
// Each kind and version gets GROUP/KIND_VERSION.json, with the kind in lower case, which is what
// kubeconform's templates can name. all.json chooses among those by an object's apiVersion and kind.
package main

import (
	"encoding/json"
	"fmt"
	"os"
	"path"
	"path/filepath"
	"strings"

	"github.com/pkg/errors"
	extv1 "k8s.io/apiextensions-apiserver/pkg/apis/apiextensions/v1"
	"sigs.k8s.io/yaml"
)

func main() {
	if len(os.Args) != 3 {
		fmt.Fprintln(os.Stderr, "usage: jsonschema CRD-FOLDER OUTPUT-FOLDER")
		os.Exit(2)
	}
	if err := generate(os.Args[1], os.Args[2]); err != nil {
		fmt.Fprintln(os.Stderr, err)
		os.Exit(1)
	}
}

func generate(crdFolder, output string) error {
	entries, err := os.ReadDir(crdFolder)
	if err != nil {
		return err
	}
	all := &schema{Dialect: dialect, Description: "An object of provider-helm. Objects of other kinds are not checked."}
	for _, entry := range entries {
		crd, err := readCRD(filepath.Join(crdFolder, entry.Name()))
		if err != nil {
			return err
		}
		group, kind := crd.Spec.Group, crd.Spec.Names.Kind
		for _, v := range crd.Spec.Versions {
			apiVersion := group + "/" + v.Name
			file := path.Join(group, strings.ToLower(kind)+"_"+v.Name+".json")
			if err := write(filepath.Join(output, file), ofKind(apiVersion, kind, *v.Schema.OpenAPIV3Schema)); err != nil {
				return err
			}
			all.AllOf = append(all.AllOf, &schema{If: isKind(apiVersion, kind), Then: &schema{Ref: file}})
		}
	}
	return write(filepath.Join(output, "all.json"), all)
}

func readCRD(file string) (*extv1.CustomResourceDefinition, error) {
	text, err := os.ReadFile(file)
	if err != nil {
		return nil, err
	}
	crd := &extv1.CustomResourceDefinition{}
	return crd, errors.Wrapf(yaml.Unmarshal(text, crd), "cannot parse %s", file)
}

func write(file string, s *schema) error {
	text, err := json.MarshalIndent(s, "", " ")
	if err != nil {
		return err
	}
	if err := os.MkdirAll(filepath.Dir(file), 0o755); err != nil {
		return err
	}
	return os.WriteFile(file, append(text, '\n'), 0o644)
}
