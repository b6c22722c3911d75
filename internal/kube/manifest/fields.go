package manifest

import (
	"encoding/base64"
	"maps"
	"path"
	"slices"
	"strconv"

	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/runtime/schema"
)

// Text returns the string at a path, or "" if there is none.
func Text(o *Object, path ...string) string {
	text, _, _ := unstructured.NestedString(o.Object, path...)
	return text
}

// Integer returns the whole number at a path. Some controllers write one as text.
func Integer(o *Object, path ...string) (n int64, found bool) {
	if number, found, _ := unstructured.NestedNumberAsFloat64(o.Object, path...); found {
		return int64(number), true
	}
	n, err := strconv.ParseInt(Text(o, path...), 10, 64)
	return n, err == nil
}

// FoldSecret returns a Secret as the server stores it, with stringData encoded
// into data, and any other object as it is. The result shares memory with o.
func FoldSecret(o *Object) *Object {
	plain, ok := o.Object["stringData"].(map[string]any)
	if !ok || !Is(o, Secret) {
		return o
	}
	data := map[string]any{}
	switch own := o.Object["data"].(type) {
	case map[string]any:
		maps.Copy(data, own)
	case nil:
	default:
		return o
	}
	for key, value := range plain {
		if !isText(value) {
			// The server has to see the mistake in order to refuse it.
			return o
		}
		text, _ := value.(string)
		data[key] = base64.StdEncoding.EncodeToString([]byte(text))
	}
	folded := maps.Clone(o.Object)
	delete(folded, "stringData")
	folded["data"] = data
	return &Object{Object: folded}
}

// DeclaredKinds returns the APIs that a CustomResourceDefinition serves, each as
// group/version/Kind. Any other object declares none.
func DeclaredKinds(o *Object) []string {
	if !Is(o, CRD) {
		return nil
	}
	group, _, _ := unstructured.NestedString(o.Object, "spec", "group")
	kind, _, _ := unstructured.NestedString(o.Object, "spec", "names", "kind")
	versions, _, _ := unstructured.NestedFieldNoCopy(o.Object, "spec", "versions")
	list, _ := versions.([]any)
	var kinds []string
	for _, v := range list {
		version, _ := v.(map[string]any)
		if name, ok := version["name"].(string); ok && version["served"] == true {
			kinds = append(kinds, group+"/"+name+"/"+kind)
		}
	}
	return kinds
}

// StoredAPI returns an API through which a CustomResourceDefinition's resources can be listed. It
// prefers the version in which they are stored, because that needs no conversion webhook.
func StoredAPI(crd *Object) (kind schema.GroupVersionKind, resource schema.GroupVersionResource, served bool) {
	stored, _, _ := unstructured.NestedStringSlice(crd.Object, "status", "storedVersions")
	for _, api := range DeclaredKinds(crd) {
		declared := schema.FromAPIVersionAndKind(path.Dir(api), path.Base(api))
		if !served || slices.Contains(stored, declared.Version) {
			kind, served = declared, true
		}
	}
	plural, _, _ := unstructured.NestedString(crd.Object, "spec", "names", "plural")
	return kind, kind.GroupVersion().WithResource(plural), served
}
