package drift

import (
	"fmt"
	"maps"
	"slices"
	"strings"

	"github.com/go-openapi/jsonpointer"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/util/json"
)

// listKeys finds the lists whose items have an identity, and the fields that
// make it up; the items of a set have none but themselves. An object's managed
// fields reveal this much of its schema, for any kind and at no request. The
// result is nil if the object has none.
func listKeys(entries []metav1.ManagedFieldsEntry) map[string][]string {
	if len(entries) == 0 {
		return nil
	}
	keys := map[string][]string{}
	for _, e := range entries {
		collectKeys(keys, "", fieldsOf(e))
	}
	return keys
}

// fieldsOf returns nil for an entry that cannot be read.
func fieldsOf(e metav1.ManagedFieldsEntry) map[string]any {
	var fields map[string]any
	if data, err := json.Marshal(e.FieldsV1); err != nil || json.Unmarshal(data, &fields) != nil {
		return nil
	}
	return fields
}

func collectKeys(keys map[string][]string, field string, fields map[string]any) {
	for step, below := range fields {
		children, _ := below.(map[string]any)
		switch kind, rest, _ := strings.Cut(step, ":"); kind {
		case "f":
			collectKeys(keys, field+"/"+jsonpointer.Escape(rest), children)
		case "v":
			keys[field] = nil
		case "k":
			var key map[string]any
			if json.Unmarshal([]byte(rest), &key) == nil && len(key) > len(keys[field]) {
				keys[field] = slices.Sorted(maps.Keys(key))
			}
			collectKeys(keys, field, children)
		}
	}
}

// keysAt says whether the items of a list have an identity. With nothing to go
// by, those that have a name do.
func (o *overlay) keysAt(at place, want []any) ([]string, bool) {
	if o.keys == nil {
		return []string{"name"}, fieldOf(want[0], "name") != nil
	}
	keys, keyed := o.keys[at.field]
	return keys, keyed
}

// pair returns, for each wanted item, the index of its live counterpart or -1.
// Items that share an identity pair up in order.
func pair(keys []string, want, live []any) []int {
	pairs := slices.Repeat([]int{-1}, len(want))
	taken := make([]bool, len(live))
	pairBy := func(keys []string) {
		free := map[string][]int{}
		for j, item := range live {
			if id, ok := identify(item, keys); ok && !taken[j] {
				free[id] = append(free[id], j)
			}
		}
		for i, item := range want {
			if id, ok := identify(item, keys); ok && pairs[i] < 0 && len(free[id]) > 0 {
				pairs[i], free[id] = free[id][0], free[id][1:]
				taken[pairs[i]] = true
			}
		}
	}

	pairBy(keys)
	if len(keys) == 0 {
		return pairs
	}
	// The manifest may leave another key to its default.
	tried := map[string]bool{}
	for i, item := range want {
		given := slices.DeleteFunc(slices.Clone(keys), func(k string) bool { return fieldOf(item, k) == nil })
		if id := fmt.Sprintf("%q", given); pairs[i] < 0 && len(given) > 0 && len(given) < len(keys) && !tried[id] {
			tried[id] = true
			pairBy(given)
		}
	}
	// Or a key was edited, as when a named port gets another number.
	pairBy([]string{"name"})
	return pairs
}

// solePort reports whether two lists of a Service's ports must mean the same
// one, whatever its number: a port without a name can have no other beside it.
func solePort(want, live []any) bool {
	return len(want) == 1 && len(live) == 1 && (fieldOf(want[0], "name") == nil || fieldOf(live[0], "name") == nil)
}

// identify returns false if the item lacks one of the keys.
func identify(item any, keys []string) (string, bool) {
	if len(keys) == 0 {
		return fmt.Sprintf("%#v", item), true
	}
	values := make([]any, len(keys))
	for i, k := range keys {
		if values[i] = fieldOf(item, k); values[i] == nil && k == "protocol" {
			values[i] = "TCP"
		}
		if values[i] == nil {
			return "", false
		}
	}
	return fmt.Sprintf("%#v", values), true
}

// fieldOf returns nil for a field that is absent or empty.
func fieldOf(item any, name string) any {
	if fields, _ := item.(map[string]any); fields[name] != "" {
		return fields[name]
	}
	return nil
}
