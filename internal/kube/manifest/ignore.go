package manifest

import "strings"

// An Ignore exempts parts of objects from drift detection, and from being reset
// by an upgrade.
type Ignore struct {
	// Paths are JSON pointers into the live object. The empty one is all of it.
	Paths []string
	// Target limits the rule to some objects.
	Target *Target
}

// A Target selects objects. An empty field matches any.
type Target struct{ Group, Kind, Namespace, Name string }

// Matches reports whether t selects an object. A nil Target selects all.
func (t *Target) Matches(r Ref) bool {
	if t == nil {
		return true
	}
	match := func(want, got string) bool { return want == "" || want == got }
	return match(t.Group, r.GroupVersionKind().Group) && match(t.Kind, r.Kind) && match(t.Namespace, r.Namespace) && match(t.Name, r.Name)
}

// IgnoredPaths returns the paths that the rules name in an object, as the server
// stores it.
func IgnoredPaths(rules []Ignore, o *Object) []string {
	var paths []string
	for _, rule := range rules {
		if !rule.Target.Matches(RefTo(o)) {
			continue
		}
		for _, p := range rule.Paths {
			if Is(o, Secret) && Within(p, "/stringData") {
				p = "/data" + strings.TrimPrefix(p, "/stringData")
			}
			paths = append(paths, p)
		}
	}
	return paths
}

// Within reports whether a JSON pointer is parent, or lies under it.
func Within(pointer, parent string) bool {
	rest, ok := strings.CutPrefix(pointer, parent)
	return ok && (rest == "" || rest[0] == '/')
}
