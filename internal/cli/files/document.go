package files

import (
	"bytes"
	"encoding/base64"
	"encoding/json"
	"fmt"
	"io"
	"maps"
	"slices"
	"strconv"
	"strings"

	"github.com/pkg/errors"
	yamlv2 "go.yaml.in/yaml/v2"
	yamlnode "go.yaml.in/yaml/v3"
	"k8s.io/apimachinery/pkg/runtime"
	kjson "k8s.io/apimachinery/pkg/util/json"
	"sigs.k8s.io/yaml"

	"github.com/providerhelm/provider-helm/internal/kube/charset"
	"github.com/providerhelm/provider-helm/internal/kube/manifest"
	"github.com/providerhelm/provider-helm/internal/reconcile/inputs"
)

// maxFileBytes bounds one file.
const maxFileBytes = 64 << 20

// A document is one object, and where its fields stand in its file.
type document struct {
	*manifest.Object
	file string
	node *yamlnode.Node
}

// decode returns the objects of a YAML or JSON stream, with lists flattened.
func decode(file string, r io.Reader) (docs []document, err error) {
	text, err := io.ReadAll(io.LimitReader(charset.NewReader(r), maxFileBytes+1))
	if err != nil {
		return nil, errors.Wrapf(err, "cannot read %s", file)
	}
	if len(text) > maxFileBytes {
		return nil, errors.Errorf("%s is larger than the limit of %d MiB: split it", file, maxFileBytes>>20)
	}
	// Only the newer library knows lines, and only the older reads "yes" and "on" as kubectl does.
	nodes, contents := yamlnode.NewDecoder(bytes.NewReader(text)), yamlv2.NewDecoder(bytes.NewReader(text))
	for {
		var root yamlnode.Node
		if err := nodes.Decode(&root); errors.Is(err, io.EOF) {
			return docs, nil
		} else if err != nil {
			return nil, syntaxError(file, text, err)
		}
		d := document{file: file, node: root.Content[0]}
		content, err := nextAsJSON(contents)
		if err != nil {
			// The library's error can quote a Secret's value.
			return nil, d.errorAt(nil, "invalid YAML: look for a key that is not text, such as a template's {{ … }}, and for a wrong tag or alias")
		}
		items, err := d.flatten(content)
		if err != nil {
			return nil, err
		}
		docs = append(docs, items...)
	}
}

func nextAsJSON(d *yamlv2.Decoder) (content any, err error) {
	if err := d.Decode(&content); err != nil {
		return nil, err
	}
	text, err := yamlv2.Marshal(content)
	if err == nil {
		text, err = yaml.YAMLToJSON(text)
	}
	if err != nil {
		return nil, err
	}
	var converted any
	err = kjson.Unmarshal(text, &converted)
	return converted, err
}

func (d document) flatten(content any) (docs []document, err error) {
	fields, isMap := content.(map[string]any)
	d.Object = &manifest.Object{Object: fields}
	items, hasItems := fields["items"].([]any)
	switch {
	case content == nil:
		return nil, nil
	case !isMap:
		return nil, d.errorAt(nil, "this is not a Kubernetes object")
	case d.GetKind() == "":
		return nil, d.errorAt([]string{"kind"}, "it is missing; name only files of Kubernetes objects")
	case d.GetAPIVersion() == "" && d.GetKind() != "Kustomization":
		return nil, d.errorAt([]string{"apiVersion"}, "it is missing")
	case !hasItems || !strings.HasSuffix(d.GetKind(), "List"):
		return []document{d}, nil
	}
	for i, item := range items {
		node, _ := d.find([]string{"items", strconv.Itoa(i)})
		more, err := document{file: d.file, node: node}.flatten(item)
		if err != nil {
			return nil, err
		}
		docs = append(docs, more...)
	}
	return docs, nil
}

// find returns the node of a field and the line of its key, or those of its nearest parent.
func (d document) find(path []string) (node *yamlnode.Node, line int) {
	node, line = d.node, d.node.Line
	for _, step := range path {
		var key, value *yamlnode.Node
		if i, err := strconv.Atoi(step); err == nil && node.Kind == yamlnode.SequenceNode && i < len(node.Content) {
			key, value = node.Content[i], node.Content[i]
		}
		for i := 0; node.Kind == yamlnode.MappingNode && i < len(node.Content); i += 2 {
			if node.Content[i].Value == step {
				key, value = node.Content[i], node.Content[i+1]
			}
		}
		if key == nil {
			break
		}
		node, line = value, key.Line
	}
	return node, line
}

func (d document) place(path []string) string {
	_, line := d.find(path)
	return fmt.Sprintf("%s:%d", d.file, line)
}

func (d document) errorAt(path []string, problem string) error {
	var field strings.Builder
	for _, step := range path {
		if _, err := strconv.Atoi(step); err == nil {
			field.WriteString("[" + step + "]")
		} else {
			field.WriteString("." + step)
		}
	}
	if len(path) > 0 {
		problem = field.String()[1:] + ": " + problem
	}
	return errors.Errorf("%s: %s", d.place(path), problem)
}

// into decodes the object into its Go type.
func (d document) into(o runtime.Object) error {
	text, err := json.Marshal(d.Object.Object)
	if err == nil {
		err = json.Unmarshal(text, o)
	}
	if mismatch := (*json.UnmarshalTypeError)(nil); errors.As(err, &mismatch) {
		return d.errorAt(strings.Split(mismatch.Field, "."), fmt.Sprintf("got %s, want %s", mismatch.Value, mismatch.Type))
	}
	return errors.Wrap(err, d.place(nil))
}

// data returns the content of a Secret or a ConfigMap. Its errors quote no value.
func (d document) data() (inputs.Data, error) {
	encoded, plain := "binaryData", "data"
	if manifest.Is(d.Object, manifest.Secret) {
		encoded, plain = "data", "stringData"
	}
	data := inputs.Data{Values: map[string][]byte{}}
	for _, field := range []string{encoded, plain} {
		entries, isMap := d.Object.Object[field].(map[string]any)
		if !isMap && d.Object.Object[field] != nil {
			return data, d.errorAt([]string{field}, `write it as lines of "key: value"`)
		}
		for _, key := range slices.Sorted(maps.Keys(entries)) {
			text, isText := entries[key].(string)
			if !isText && entries[key] != nil {
				return data, d.errorAt([]string{field, key}, "it is not text: quote it, or start a block with |")
			}
			data.Values[key] = []byte(text)
			if field == plain {
				continue
			}
			var err error
			if data.Values[key], err = base64.StdEncoding.DecodeString(text); err != nil {
				return data, d.errorAt([]string{field, key}, "it is not base64: encode it, or move it to "+plain)
			}
		}
	}
	return data, nil
}
