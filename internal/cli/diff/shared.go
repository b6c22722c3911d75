package diff

import (
	"fmt"
	"regexp"
	"slices"
	"strings"
)

// A group is the notes, objects and hooks that the same Releases have.
type group struct {
	releases []Section
	entries  []entry
}

// A sharedEntry is an entry as its first Release has it, and the positions of all who have it.
type sharedEntry struct {
	entry
	releases []int
	// renamed is true if some have it under other names.
	renamed bool
}

// groupsOf lists each entry once. Two count as one if they differ in nothing but the name and namespace of their Helm releases.
func groupsOf(sections []Section) (groups []*group) {
	byReleases := map[string]*group{}
	for _, e := range sharedEntries(sections) {
		key := fmt.Sprint(e.releases)
		g := byReleases[key]
		if g == nil {
			g = &group{}
			for _, i := range e.releases {
				g.releases = append(g.releases, sections[i])
			}
			byReleases[key], groups = g, append(groups, g)
		}
		if e.renamed {
			e.notes = append(slices.Clone(e.notes), fmt.Sprintf("As in %s. The others have their own release name and namespace in it", g.releases[0].Release))
		}
		g.entries = append(g.entries, e.entry)
	}
	return groups
}

func sharedEntries(sections []Section) (all []*sharedEntry) {
	byText, byPattern := map[string]*sharedEntry{}, map[string]*sharedEntry{}
	for i, s := range sections {
		var entries []entry
		for _, note := range s.notes() {
			entries = append(entries, entry{title: note})
		}
		for _, e := range append(entries, s.entries()...) {
			text := strings.Join(append([]string{e.title, e.diff}, e.notes...), "\x00")
			pattern := s.withoutNames(text)
			// A Release may have an entry twice, as a hook that runs twice.
			joins := func(shared *sharedEntry) bool { return shared != nil && !slices.Contains(shared.releases, i) }
			shared := byText[text]
			switch {
			case joins(shared):
			case joins(byPattern[pattern]):
				shared = byPattern[pattern]
				shared.renamed = true
			default:
				shared = &sharedEntry{entry: e}
				all = append(all, shared)
			}
			shared.releases = append(shared.releases, i)
			byText[text], byPattern[pattern] = shared, shared
		}
	}
	return all
}

// withoutNames replaces the name and the namespace of the Helm release, wherever one stands as whole words.
func (s Section) withoutNames(text string) string {
	name, namespace := s.HelmRelease.Name, s.HelmRelease.Namespace
	if name == "" || namespace == "" {
		return text
	}
	// One may be a part of the other, so the longer is tried first.
	names := regexp.MustCompile(`\b(` + regexp.QuoteMeta(name) + `|` + regexp.QuoteMeta(namespace) + `)\b`)
	names.Longest()
	return names.ReplaceAllStringFunc(text, func(found string) string {
		if found == name {
			return "\x00name"
		}
		return "\x00namespace"
	})
}
