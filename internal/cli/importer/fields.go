package importer

import (
	"cmp"
	"maps"
	"slices"
	"strings"
)

// A fieldRule says what becomes of one of Flux's fields, with all that is below it.
type fieldRule struct {
	// advice is empty if nothing is lost.
	advice string
	// same are the values at which nothing is lost all the same, because the Release does just that.
	same []any
}

var (
	// carried is a field that is mapped, by code that notes any value which it cannot map.
	carried = fieldRule{}
	// irrelevant is a field that changes nothing about what is deployed, or when.
	irrelevant = fieldRule{}
)

func lost(advice string) fieldRule { return fieldRule{advice: advice} }

func (f fieldRule) unless(values ...any) fieldRule {
	f.same = values
	return f
}

func (f fieldRule) loses(value any) bool {
	list, isList := value.([]any)
	empty := value == "" || isList && len(list) == 0
	return f.advice != "" && !empty && !slices.Contains(f.same, value)
}

// fieldRules has the rules of a spec, by paths such as upgrade.force. The items of a list have the list's path.
// A field with no rule is lost, whatever its value.
type fieldRules map[string]fieldRule

// carrying adds fields below a path that are all carried.
func (rules fieldRules) carrying(path string, names []string) fieldRules {
	for _, name := range names {
		rules[path+"."+name] = carried
	}
	return rules
}

// findLost adds the advice for each field that is lost, at or below path.
func (rules fieldRules) findLost(path string, value any, found map[string]string) {
	if value == nil {
		return
	}
	if rule, known := rules[path]; known {
		if rule.loses(value) {
			found[path] = rule.advice
		}
		return
	}
	switch value := value.(type) {
	case []any:
		for _, item := range value {
			rules.findLost(path, item, found)
		}
		return
	case map[string]any:
		if rules.hasBelow(path) {
			for name, item := range value {
				rules.findLost(path+"."+name, item, found)
			}
			return
		}
	}
	found[path] = ""
}

func (rules fieldRules) hasBelow(path string) bool {
	for known := range rules {
		if strings.HasPrefix(known, path+".") {
			return true
		}
	}
	return false
}

// noteLost notes the fields of a spec that are set and not carried over, and returns their paths.
// whose goes before each path.
func (r *release) noteLost(whose string, spec map[string]any, rules fieldRules) []string {
	found := map[string]string{}
	for name, value := range spec {
		rules.findLost(name, value, found)
	}
	paths := slices.Sorted(maps.Keys(found))
	for _, path := range paths {
		r.note("not carried over: %s%s: %s", whose, path, cmp.Or(found[path], "import does not know this field"))
	}
	return paths
}
