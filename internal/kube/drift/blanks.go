package drift

import (
	"reflect"

	"k8s.io/apimachinery/pkg/runtime/schema"
	forkedjson "k8s.io/apimachinery/third_party/forked/golang/json"
	"k8s.io/client-go/kubernetes/scheme"
)

// withoutBlanks returns want without the fields that the server may not store as
// given: those that a built-in kind lacks, and a "" or 0 that it cannot tell from an
// absent field and so may fill in. A custom resource's blanks are stored as they are.
func withoutBlanks(gvk schema.GroupVersionKind, want map[string]any) any {
	t, builtIn := scheme.Scheme.AllKnownTypes()[gvk]
	if !builtIn {
		return want
	}
	return withoutBlanksAs(t, want)
}

func withoutBlanksAs(t reflect.Type, want any) any {
	if t.Kind() == reflect.Pointer {
		t = t.Elem()
	}
	if items, ok := want.([]any); ok && t.Kind() == reflect.Slice {
		kept := make([]any, len(items))
		for i, item := range items {
			kept[i] = withoutBlanksAs(t.Elem(), item)
		}
		return kept
	}
	fields, ok := want.(map[string]any)
	if !ok || t.Kind() != reflect.Struct {
		return want
	}
	kept := make(map[string]any, len(fields))
	for name, value := range fields {
		field, _, _, err := forkedjson.LookupPatchMetadataForStruct(t, name)
		// False is no blank: a field whose default is true is a pointer.
		if blank := value == "" || value == int64(0); err == nil && (!blank || field.Kind() == reflect.Pointer) {
			kept[name] = withoutBlanksAs(field, value)
		}
	}
	return kept
}
