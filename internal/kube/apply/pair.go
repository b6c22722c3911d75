package apply

import (
	"fmt"
	"slices"
)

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
	for _, name := range s.keys {
		if name != "protocol" {
			key += fmt.Sprintf("%v\x00", fields[name])
		}
	}
	return key, protocol + constraint
}

// pair returns, for each item of a shared list, the index of the same item in
// another version of the list, or -1. A key may repeat, as with a port for both TCP
// and UDP or a variable that is set twice: the best matches pair up first, and the
// rest in order.
func (s shape) pair(items, others []any) []int {
	if len(s.keys) > 1 {
		// A manifest may leave a part of the key to its default.
		s.keys = slices.DeleteFunc(slices.Clone(s.keys), func(name string) bool {
			return slices.Contains(fieldIn(items, name), nil) || slices.Contains(fieldIn(others, name), nil)
		})
	}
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

// pairWithLive is pair for the chart's items and the live ones, given the earlier versions of the list.
func (s shape) pairWithLive(want, live, earlier []any) []int {
	pairs, liveBefore := s.pair(want, live), s.itemsIn(live, earlier)
	for i, j := range pairs {
		// A port of another protocol, say, is the same port only if the chart has put it there.
		if j < 0 || anySet(liveBefore[j]) {
			continue
		}
		_, wanted := s.identify(want[i])
		if _, found := s.identify(live[j]); found != wanted {
			pairs[i] = -1
		}
	}
	if !slices.Contains(pairs, -1) {
		return pairs
	}
	// Where an item that the chart has put there is gone, someone may have edited its key.
	for i, before := range s.itemsIn(want, earlier) {
		for j := 0; j < len(live) && pairs[i] < 0 && anySet(before); j++ {
			if s.sameName(want[i], live[j]) && !anySet(liveBefore[j]) && !slices.Contains(pairs, j) {
				pairs[i] = j
			}
		}
	}
	return pairs
}

// sameName reports whether two items have one name. A Service's port needs none if it is the only one.
func (s shape) sameName(a, b any) bool {
	names := fieldIn([]any{a, b}, "name")
	first, _ := names[0].(string)
	second, _ := names[1].(string)
	return first == second && (first != "" || slices.Contains(s.keys, "port"))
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
