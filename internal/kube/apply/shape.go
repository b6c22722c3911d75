package apply

import (
	"fmt"
	"reflect"
	"slices"

	forkedjson "k8s.io/apimachinery/third_party/forked/golang/json"
	"k8s.io/client-go/kubernetes/scheme"

	"github.com/providerhelm/provider-helm/internal/kube/manifest"
)

// A shape says how a part of an object merges, as the Go type of a built-in kind
// declares it. In a custom resource or an unknown field, maps merge and lists are
// replaced.
type shape struct {
	t          reflect.Type
	strategies []string
	// mergeKey is the field that identifies the items of a list.
	mergeKey string
}

func shapeOf(o *manifest.Object) shape {
	return shape{t: scheme.Scheme.AllKnownTypes()[o.GroupVersionKind()]}
}

func (s shape) field(name string) shape {
	if s.t == nil {
		return shape{}
	}
	if s.t.Kind() == reflect.Map {
		return shape{t: s.t.Elem()}
	}
	t, strategies, mergeKey, err := forkedjson.LookupPatchMetadataForStruct(s.t, name)
	if err != nil {
		return shape{}
	}
	return shape{t: t, strategies: strategies, mergeKey: mergeKey}
}

func (s shape) item() shape {
	if s.t == nil || s.t.Kind() != reflect.Slice {
		return shape{}
	}
	return shape{t: s.t.Elem(), strategies: s.strategies}
}

// sharedList reports whether others may add items to a list.
func (s shape) sharedList() bool { return slices.Contains(s.strategies, "merge") }

// closedMap reports whether a map holds only the keys that the chart gives it,
// because they exclude each other, as a volume's sources do.
func (s shape) closedMap() bool {
	return slices.Contains(s.strategies, "retainKeys") || slices.Contains(s.strategies, "replace")
}

// identify returns an item's key, and what tells it from others with that key.
func (s shape) identify(item any) (key, qualifier string) {
	fields, ok := item.(map[string]any)
	if !ok {
		return fmt.Sprint(item), ""
	}
	protocol, _ := fields["protocol"].(string)
	if protocol == "TCP" {
		// It is the default, so a chart may leave it out.
		protocol = ""
	}
	constraint, _ := fields["whenUnsatisfiable"].(string)
	return fmt.Sprint(fields[s.mergeKey]), protocol + constraint
}

// pair returns, for each item of a shared list, the index of the same item in
// another version of the list, or -1. A key may repeat, as with a port for both TCP
// and UDP or a variable that is set twice: the best matches pair up first, and the
// rest in order.
func (s shape) pair(items, others []any) []int {
	pairs := slices.Repeat([]int{-1}, len(items))
	taken := make([]bool, len(others))
	for _, qualified := range []bool{true, false} {
		identity := func(item any) [2]string {
			key, qualifier := s.identify(item)
			if !qualified {
				qualifier = ""
			}
			return [2]string{key, qualifier}
		}
		free := map[[2]string][]int{}
		for j, other := range others {
			if id := identity(other); !taken[j] {
				free[id] = append(free[id], j)
			}
		}
		for i, item := range items {
			if id := identity(item); pairs[i] < 0 && len(free[id]) > 0 {
				pairs[i], free[id] = free[id][0], free[id][1:]
				taken[pairs[i]] = true
			}
		}
	}
	return pairs
}

// pairWithLive is pair for the chart's items and the live ones, given what each live
// one was in earlier versions. A port of another protocol, say, is the same port only if
// the chart has put it there.
func (s shape) pairWithLive(want, live []any, earlier [][]any) []int {
	pairs := s.pair(want, live)
	for i, j := range pairs {
		if j < 0 || anySet(earlier[j]) {
			continue
		}
		_, wanted := s.identify(want[i])
		if _, found := s.identify(live[j]); found != wanted {
			pairs[i] = -1
		}
	}
	return pairs
}

// itemsIn returns, for each item of a shared list, what it is in each of the
// given versions of the list: nil in one that lacks it.
func (s shape) itemsIn(items []any, versions []any) [][]any {
	found := make([][]any, len(items))
	for _, version := range versions {
		others, _ := version.([]any)
		for i, j := range s.pair(items, others) {
			found[i] = append(found[i], itemAt(others, j))
		}
	}
	return found
}

func itemAt(items []any, i int) any {
	if i < 0 || i >= len(items) {
		return nil
	}
	return items[i]
}

// fieldIn returns what a field is in each version of a map: nil in one that lacks it.
func fieldIn(versions []any, name string) []any {
	found := make([]any, len(versions))
	for i, version := range versions {
		fields, _ := version.(map[string]any)
		found[i] = fields[name]
	}
	return found
}

// anySet reports whether some version has a value.
func anySet(versions []any) bool {
	return slices.ContainsFunc(versions, func(v any) bool { return v != nil })
}

// withoutRepeats returns a value in whose shared lists no key repeats.
func (s shape) withoutRepeats(value any) any {
	switch value := value.(type) {
	case map[string]any:
		out := make(map[string]any, len(value))
		for name, field := range value {
			out[name] = s.field(name).withoutRepeats(field)
		}
		return out
	case []any:
		if !s.sharedList() {
			return value
		}
		out, seen := []any{}, map[[2]string]bool{}
		for _, item := range value {
			key, qualifier := s.identify(item)
			if id := [2]string{key, qualifier}; !seen[id] {
				seen[id], out = true, append(out, s.item().withoutRepeats(item))
			}
		}
		return out
	}
	return value
}
