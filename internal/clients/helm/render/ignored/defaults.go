package ignored

import (
	"math"

	"helm.sh/helm/v3/pkg/chart"
	"helm.sh/helm/v3/pkg/chartutil"
	"sigs.k8s.io/yaml"

	"github.com/providerhelm/provider-helm/internal/clients/helm/values"
)

// never is the depth of defaults that cannot be relied on to be there.
const never = math.MaxInt

// A layer is one map of one values file.
type layer struct {
	values map[string]any
	// depth is 0 for the chart's defaults, 1 for a subchart's, and so on.
	depth int
}

// compare returns the tree of the keys in given that the defaults of c do not explain.
func compare(c *chart.Chart, given map[string]any) *section {
	root := &section{charts: []*chart.Chart{c}}
	root.compare(given, 0)
	return root
}

// compare fills in s from the given map. depth is that of the next chart on this path.
func (s *section) compare(given map[string]any, depth int) {
	subs := map[string][]*chart.Chart{}
	for _, c := range s.charts {
		s.defaults = append(s.defaults, layersOf(c, depth)...)
		for key, charts := range subcharts(c) {
			subs[key] = append(subs[key], charts...)
		}
	}
	if s.charts != nil {
		depth++
	}
	s.suspects, s.mentioned, s.children = set{}, set{}, map[string]*section{}
	for key := range subs {
		s.mentioned[key] = struct{}{}
	}
	for key, value := range given {
		if key == chartutil.GlobalKey && s.charts != nil {
			continue
		}
		beneath, known, freeForm := s.defaultsOf(key)
		charts, isDependency := subs[key]
		if !known && !isDependency {
			s.suspects[key] = struct{}{}
			s.pending++
			continue
		}
		inner, _ := value.(map[string]any)
		if len(inner) == 0 || charts == nil && (freeForm || isDependency) {
			continue
		}
		child := &section{parent: s, key: key, charts: charts, defaults: beneath}
		if child.compare(inner, depth); child.pending > 0 {
			s.children[key] = child
			s.pending += child.pending
		}
	}
	if s.pending > 0 {
		s.filledAt = s.leastFillingDepth(given)
	}
}

// defaultsOf returns the default maps at key. A key is free-form if any of its defaults
// is not a map with keys.
func (s *section) defaultsOf(key string) (beneath []layer, known, freeForm bool) {
	for _, l := range s.defaults {
		value, ok := l.values[key]
		if !ok {
			continue
		}
		known = true
		if inner, _ := value.(map[string]any); len(inner) > 0 {
			beneath = append(beneath, layer{inner, l.depth})
		} else {
			freeForm = true
		}
	}
	return beneath, known, freeForm
}

// leastFillingDepth returns the least depth of a default in this map that no null removes.
func (s *section) leastFillingDepth(given map[string]any) int {
	removed := func(key string) bool {
		for _, l := range s.defaults {
			if value, ok := l.values[key]; ok && value == nil {
				return true
			}
		}
		value, ok := given[key]
		return ok && value == nil
	}
	least := never
	for _, l := range s.defaults {
		for key := range l.values {
			if l.depth >= least {
				break
			}
			if !removed(key) {
				least = l.depth
			}
		}
	}
	return least
}

// layersOf returns the defaults of c. Helm 3 reads the first YAML document of the values
// file and Helm 4 all of them, so the keys of later ones are known, but may be absent.
func layersOf(c *chart.Chart, depth int) []layer {
	layers := []layer{{c.Values, depth}}
	documents := values.Document{Data: valuesFile(c)}.Split()
	if len(documents) < 2 {
		return layers
	}
	all := map[string]any{}
	for _, document := range documents {
		var v map[string]any
		if yaml.Unmarshal(document.Data, &v) == nil {
			mergeInto(all, v)
		}
	}
	return append(layers, layer{all, never})
}

// mergeInto merges as Helm 4 does. The maps of from become part of to.
func mergeInto(to, from map[string]any) {
	for key, value := range from {
		earlier, wasMap := to[key].(map[string]any)
		if later, isMap := value.(map[string]any); wasMap && isMap {
			mergeInto(earlier, later)
		} else {
			to[key] = value
		}
	}
}

func valuesFile(c *chart.Chart) []byte {
	for _, f := range c.Raw {
		if f.Name == chartutil.ValuesfileName {
			return f.Data
		}
	}
	return nil
}
