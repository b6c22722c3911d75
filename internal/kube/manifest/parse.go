// Package manifest reads the objects that a chart renders, and says what they
// are: their identity, order and metadata, and which of their fields a Release
// ignores. It does no I/O, and its errors never quote a value.
package manifest

import (
	"encoding/json"
	"io"
	"strings"

	"github.com/pkg/errors"
	yamlv2 "go.yaml.in/yaml/v2"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	kjson "k8s.io/apimachinery/pkg/util/json"
	"k8s.io/apimachinery/pkg/util/yaml"
)

// An Object is a Kubernetes object of any kind.
type Object = unstructured.Unstructured

// Parse returns the objects of a YAML or JSON stream, with lists flattened.
func Parse(text string) ([]*Object, error) {
	var objs []*Object
	documents := yaml.NewYAMLOrJSONDecoder(strings.NewReader(text), 512)
	for {
		var raw json.RawMessage
		if err := documents.Decode(&raw); errors.Is(err, io.EOF) {
			return objs, nil
		} else if err != nil {
			return nil, errors.Wrap(err, "cannot parse the manifest")
		}
		if len(raw) == 0 || string(raw) == "null" {
			continue
		}
		o := &Object{}
		if err := kjson.Unmarshal(raw, &o.Object); err != nil {
			return nil, errors.New("cannot parse the manifest: a document is not an object")
		}
		items, err := flatten(o)
		if err != nil {
			return nil, errors.Wrap(err, "cannot parse the manifest")
		}
		objs = append(objs, items...)
	}
}

// Format writes objects as a YAML stream. Text that looks like another type, such
// as a date, is quoted.
func Format(objs []*Object) (string, error) {
	documents := make([]string, len(objs))
	for i, o := range objs {
		text, err := yamlv2.Marshal(o.Object)
		if err != nil {
			return "", errors.Wrapf(err, "cannot encode %s", RefTo(o))
		}
		documents[i] = string(text)
	}
	return strings.Join(documents, "---\n"), nil
}

// flatten returns the items of a list, or else the object itself.
func flatten(o *Object) ([]*Object, error) {
	if o.GetKind() == "" || o.GetAPIVersion() == "" {
		return nil, errors.Errorf("object %q lacks kind or apiVersion", o.GetName())
	}
	itemKind, named := strings.CutSuffix(o.GetKind(), "List")
	content, hasItems := o.Object["items"]
	if !named || !hasItems {
		return []*Object{o}, nil
	}
	items, _ := content.([]any)
	var objs []*Object
	for _, item := range items {
		fields, ok := item.(map[string]any)
		if !ok {
			return nil, errors.Errorf("an item of a %s is not an object", o.GetKind())
		}
		member := &Object{Object: fields}
		// The items of a typed list, such as a ConfigMapList, need not repeat the type.
		if member.GetKind() == "" && member.GetAPIVersion() == "" {
			member.SetKind(itemKind)
			member.SetAPIVersion(o.GetAPIVersion())
		}
		members, err := flatten(member)
		if err != nil {
			return nil, err
		}
		objs = append(objs, members...)
	}
	return objs, nil
}
