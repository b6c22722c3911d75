package drift

import (
	"maps"
	"reflect"
	"slices"
	"strconv"

	"github.com/go-openapi/jsonpointer"

	"github.com/providerhelm/provider-helm/internal/kube/manifest"
)

// A difference is a place where the live object does not say what the manifest does.
type difference struct {
	path string
	// maybeEqual is set if the two may be spellings of the same thing.
	maybeEqual bool
}

// An overlay lays a manifest over a live object. It modifies neither.
type overlay struct {
	ignored []string
	// keys is what listKeys found in the live object.
	keys map[string][]string
	// service is set if the object is one.
	service bool
	// rejected are paths that validation objected to in an earlier result. Fields
	// that others put there, or beside one of ours there, are removed.
	rejected []string

	differences []difference
}

// A place is where in an object the overlay is.
type place struct {
	path string
	// field is the path without list indices.
	field string
	// exact drops what the manifest does not set.
	exact bool
}

func (p place) key(k string) place {
	step := "/" + jsonpointer.Escape(k)
	return place{path: p.path + step, field: p.field + step, exact: p.exact}
}

func (p place) index(i int) place {
	p.path += "/" + strconv.Itoa(i)
	return p
}

// merge returns live with the values that want sets. Nil stands for absent.
func (o *overlay) merge(at place, want, live any) any {
	if unset(at, want) || o.ignores(at) {
		return live
	}
	switch want := want.(type) {
	case map[string]any:
		return o.mergeMap(at, want, live)
	case []any:
		items, _ := live.([]any)
		if keys, keyed := o.keysAt(at, want); keyed {
			return o.mergeKeyed(at, keys, want, items)
		}
		return o.mergeAtomic(at, want, items)
	}
	if want != live {
		o.differences = append(o.differences, difference{path: at.path, maybeEqual: mayBeStoredAs(want, live)})
	}
	return want
}

// unset reports whether a value is a way for a template to say nothing.
func unset(at place, want any) bool {
	list, isList := want.([]any)
	return manifest.IsPlaceholder(at.field, want) || isList && len(list) == 0
}

func (o *overlay) ignores(at place) bool {
	return slices.Contains(o.ignored, at.path)
}

func (o *overlay) ignoresPartOf(at place) bool {
	return slices.ContainsFunc(o.ignored, func(p string) bool { return manifest.Within(p, at.path) })
}

func (o *overlay) mergeMap(at place, want map[string]any, live any) any {
	fields, present := live.(map[string]any)
	merged := make(map[string]any, len(fields))
	maps.Copy(merged, fields)

	exact := at.exact
	for _, k := range slices.Sorted(maps.Keys(want)) {
		if v := o.merge(at.key(k), want[k], fields[k]); v != nil {
			merged[k] = v
			exact = exact || (fields[k] == nil && slices.Contains(o.rejected, at.key(k).path))
		}
	}
	if exact || len(o.rejected) > 0 {
		for k := range fields {
			if child := at.key(k); unset(child, want[k]) && !o.ignoresPartOf(child) && (exact || slices.Contains(o.rejected, child.path)) {
				delete(merged, k)
			}
		}
	}

	if present || len(merged) > 0 {
		return merged
	}
	if o.ignoresPartOf(at) {
		return live
	}
	o.differences = append(o.differences, difference{path: at.path, maybeEqual: true})
	return merged
}

// mergeAtomic merges a list that has one owner, item by item. An item that
// differs may be another thing altogether, so nothing else of it is kept.
func (o *overlay) mergeAtomic(at place, want, live []any) any {
	start := len(o.differences)
	resized := len(want) != len(live)
	merged := slices.Clone(want)
	for i := range min(len(want), len(live)) {
		item, before := at.index(i), len(o.differences)
		item.exact = item.exact || resized
		merged[i] = o.merge(item, want[i], live[i])
		if !item.exact && slices.ContainsFunc(o.differences[before:], func(d difference) bool { return !d.maybeEqual }) {
			item.exact, o.differences = true, o.differences[:before]
			merged[i] = o.merge(item, want[i], live[i])
		}
	}
	for i := len(want); i < len(live); i++ {
		if o.ignores(at.index(i)) {
			merged = append(merged, live[i])
		}
	}
	if len(merged) != len(live) {
		o.differences = append(o.differences[:start], difference{path: at.path})
	}
	return merged
}

// mergeKeyed merges a list to which others may add items. A missing item goes
// back behind the one that it follows in the manifest.
func (o *overlay) mergeKeyed(at place, keys []string, want, live []any) any {
	start := len(o.differences)
	kept := slices.Clone(live)
	missing := map[int][]any{}
	previous := -1
	pairs := pair(keys, want, live)
	if o.service && at.field == "/spec/ports" && solePort(want, live) {
		pairs[0] = 0
	}
	for i, j := range pairs {
		switch {
		case j >= 0:
			kept[j], previous = o.merge(at.index(j), want[i], live[j]), j
		case want[i] != nil && !o.ignores(at.index(i)):
			missing[previous] = append(missing[previous], want[i])
		}
	}
	if len(missing) > 0 {
		o.differences = append(o.differences[:start], difference{path: at.path})
	}
	var merged []any
	var restored, others []int
	for j := -1; j < len(kept); j++ {
		if j >= 0 {
			if !slices.Contains(pairs, j) && !o.ignoresPartOf(at.index(j)) {
				others = append(others, len(merged))
			}
			merged = append(merged, kept[j])
		}
		for _, item := range missing[j] {
			restored, merged = append(restored, len(merged)), append(merged, item)
		}
	}
	if len(merged) == 0 {
		return nil
	}
	return o.dropBlocking(at, merged, restored, others)
}

// dropBlocking drops the items of others that cannot stand beside the restored ones:
// those that validation objected to, or all if it objected to a restored one.
// Both are given as ascending indices.
func (o *overlay) dropBlocking(at place, items []any, restored, others []int) []any {
	if len(restored) == 0 {
		return items
	}
	rejected := func(i int) bool {
		return slices.ContainsFunc(o.rejected, func(p string) bool { return manifest.Within(p, at.index(i).path) })
	}
	all := slices.ContainsFunc(restored, rejected)
	for _, i := range slices.Backward(others) {
		if all || rejected(i) {
			items = slices.Delete(items, i, i+1)
		}
	}
	return items
}

// mayBeStoredAs reports whether the server might store want as live: it omits most zero
// values, and rewrites quantities.
func mayBeStoredAs(want, live any) bool {
	if live == nil {
		return reflect.ValueOf(want).IsZero()
	}
	a, isQuantity := manifest.Quantity(want)
	b, isAlsoQuantity := manifest.Quantity(live)
	return isQuantity && isAlsoQuantity && a.Cmp(b) == 0
}

// valueAt returns nil if there is nothing at path.
func valueAt(object map[string]any, path string) any {
	pointer, err := jsonpointer.New(path)
	if err != nil {
		return nil
	}
	value, _, err := pointer.Get(object)
	if err != nil {
		return nil
	}
	return value
}
