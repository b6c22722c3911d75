package manifest

import (
	"fmt"
	"slices"
	"strings"
)

// AtMost returns at most n entries. If there are more, the last says how many are left out.
func AtMost(n int, entries []string) []string {
	if len(entries) <= n {
		return entries
	}
	return append(slices.Clone(entries[:n-1]), fmt.Sprintf("and %d more", len(entries)-n+1))
}

// SomePaths lists the first few paths for a message, and counts the rest.
func SomePaths(paths []string) string { return strings.Join(AtMost(6, paths), ", ") }
