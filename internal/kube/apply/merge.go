package apply

import (
	"maps"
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
	return liveShapeOf(live).mergeMap(contents(earlier), withSecretData(manifest.FoldSecret(want), live).Object, writable(live).Object)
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

// merge changes none of its arguments.
func (s shape) merge(earlier []any, want, live any) any {
	switch want := want.(type) {
	case map[string]any:
		if fields, ok := live.(map[string]any); ok && !s.replacedMap() {
			return s.mergeMap(earlier, want, fields)
		}
	case []any:
		if items, ok := live.([]any); ok && s.sharedList() {
			return s.mergeList(earlier, want, items)
		}
	}
	return want
}

func (s shape) mergeMap(earlier []any, want, live map[string]any) map[string]any {
	merged := make(map[string]any, len(live))
	closed := s.closedMap() && len(want) > 0
	for name, value := range live {
		if _, wanted := want[name]; !wanted && !closed && !anySet(fieldIn(earlier, name)) {
			merged[name] = value
		}
	}
	for name, value := range want {
		// A null that the server has dropped once is not sent again.
		if _, stored := live[name]; value != nil || stored || !allHave(earlier, name) {
			merged[name] = s.field(name).merge(fieldIn(earlier, name), value, live[name])
		}
	}
	return merged
}

// allHave reports whether there are versions of a map, and each has a field, if only as a null.
func allHave(versions []any, name string) bool {
	return len(versions) > 0 && !slices.ContainsFunc(versions, func(version any) bool {
		fields, _ := version.(map[string]any)
		_, has := fields[name]
		return !has
	})
}

// mergeList gives the chart's items the chart's order. An item that someone else
// added stays before the first of those that it stood before.
func (s shape) mergeList(earlier []any, want, live []any) []any {
	before := s.itemsIn(live, earlier)
	pairs := s.pairWithLive(want, live, earlier)
	wanted := make([]bool, len(live))
	for _, j := range pairs {
		if j >= 0 {
			wanted[j] = true
		}
	}
	merged, next, itemShape := make([]any, 0, len(want)), 0, s.item()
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
			item = itemShape.merge(before[j], item, live[j])
		}
		merged = append(merged, item)
	}
	keepOthersBefore(len(live))
	return merged
}
