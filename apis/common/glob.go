package common

import (
	"path"
	"slices"
)

// MatchesNamespace reports whether one of a list of names and globs, such as team-*, matches a
// namespace. A malformed glob matches nothing.
func MatchesNamespace(globs []string, namespace string) bool {
	return slices.ContainsFunc(globs, func(glob string) bool {
		matches, _ := path.Match(glob, namespace)
		return matches
	})
}
