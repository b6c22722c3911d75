package apply

import (
	"maps"
	"reflect"
	"slices"

	"github.com/providerhelm/provider-helm/internal/kube/manifest"
)

// threeWay returns what live becomes under client-side apply: the fields that want
// sets win, those that an earlier version set and want does not are removed, and
// the rest stay.
//
// It follows Kubernetes' strategic merge. The library for that fails or loses items
// on a list whose key repeats, and on fields that the kind does not have.
func threeWay(earlier []*manifest.Object, want, live *manifest.Object) map[string]any {
	return shapeOf(want).mergeMap(contents(earlier), withSecretData(manifest.FoldSecret(want), live).Object, live.Object)
}

// withSecretData gives a Secret an empty data if it has none and the live one has. Keys
// are then removed one by one, so that those from an earlier stringData stay. Charts
// rely on that to render a password only once.
func withSecretData(want, live *manifest.Object) *manifest.Object {
	if !manifest.Is(want, manifest.Secret) || want.Object["data"] != nil || live.Object["data"] == nil {
		return want
	}
	fields := maps.Clone(want.Object)
	fields["data"] = map[string]any{}
	return &manifest.Object{Object: fields}
}

func contents(objs []*manifest.Object) []any {
	out := make([]any, len(objs))
	for i, o := range objs {
		out[i] = o.Object
	}
	return out
}

// merge changes none of its arguments. Nil stands for absent.
func (s shape) merge(earlier []any, want, live any) any {
	switch want := want.(type) {
	case map[string]any:
		if fields, ok := live.(map[string]any); ok && !slices.Contains(s.strategies, "replace") {
			return s.mergeMap(earlier, want, fields)
		}
	case []any:
		if items, ok := live.([]any); ok && s.sharedList() {
			return s.mergeList(earlier, want, items)
		}
	case nil:
		// In a built-in kind a null asks for the default. Elsewhere it says nothing.
		if s.t == nil && !anySet(earlier) {
			return live
		}
	}
	return want
}

func (s shape) mergeMap(earlier []any, want, live map[string]any) map[string]any {
	merged := make(map[string]any, len(live))
	for name, value := range live {
		if _, wanted := want[name]; !wanted && (!s.closedMap() || len(want) == 0) && !anySet(fieldIn(earlier, name)) {
			merged[name] = value
		}
	}
	for name, value := range want {
		if value := s.field(name).merge(fieldIn(earlier, name), value, live[name]); value != nil {
			merged[name] = value
		}
	}
	return merged
}

// mergeList gives the chart's items the chart's order. An item that someone else
// added stays before the first of those that it stood before.
func (s shape) mergeList(earlier []any, want, live []any) []any {
	before := s.itemsIn(live, earlier)
	pairs := s.pairWithLive(want, live, before)
	wanted := make([]bool, len(live))
	for _, j := range pairs {
		if j >= 0 {
			wanted[j] = true
		}
	}
	merged, next := make([]any, 0, len(want)), 0
	keepOthersBefore := func(end int) {
		for ; next < end; next++ {
			if !wanted[next] && !anySet(before[next]) {
				merged = append(merged, live[next])
			}
		}
	}
	for i, item := range want {
		if j := pairs[i]; j >= 0 {
			keepOthersBefore(j)
			item = s.item().merge(before[j], item, live[j])
		}
		merged = append(merged, item)
	}
	keepOthersBefore(len(live))
	return merged
}

// mergePatch returns the JSON merge patch from one object to another, and whether
// it replaces a list.
func mergePatch(from, to map[string]any) (patch map[string]any, lists bool) {
	patch = map[string]any{}
	for name, value := range from {
		if to[name] == nil && value != nil {
			patch[name] = nil
		}
	}
	for name, value := range to {
		before, wasMap := from[name].(map[string]any)
		if after, isMap := value.(map[string]any); wasMap && isMap {
			if inner, innerLists := mergePatch(before, after); len(inner) > 0 {
				patch[name], lists = inner, lists || innerLists
			}
		} else if !reflect.DeepEqual(from[name], value) {
			_, wasList := from[name].([]any)
			patch[name], lists = value, lists || wasList
		}
	}
	return patch, lists
}
