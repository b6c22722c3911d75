package apply

import (
	"reflect"
	"slices"

	"github.com/providerhelm/provider-helm/internal/kube/manifest"
)

// storedAs reports whether live is what a server may have made of applied: the same, but for
// defaults that it has added and its own spelling of quantities, such as 500m for 0.5.
func storedAs(applied, live any) bool {
	switch applied := applied.(type) {
	case map[string]any:
		fields, ok := live.(map[string]any)
		for name, value := range applied {
			ok = ok && storedAs(value, fields[name])
		}
		return ok && (len(applied) > 0 || len(fields) == 0)
	case []any:
		items, ok := live.([]any)
		return ok && slices.EqualFunc(applied, items, storedAs)
	}
	if reflect.DeepEqual(applied, live) {
		return true
	}
	text, isText := live.(string)
	a, isQuantity := manifest.Quantity(applied)
	return isText && isQuantity && a.String() == text
}

func isCollection(v any) bool {
	kind := reflect.ValueOf(v).Kind()
	return kind == reflect.Map || kind == reflect.Slice
}

// isZero reports whether v is a value that the server leaves out of a built-in kind.
func isZero(v any) bool {
	return v == nil || reflect.ValueOf(v).IsZero() || isCollection(v) && reflect.ValueOf(v).Len() == 0
}
