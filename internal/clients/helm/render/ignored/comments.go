package ignored

import (
	"strings"

	"helm.sh/helm/v3/pkg/chart"
)

// examples holds the words that a colon follows in the comments of a values file.
type examples struct {
	all set
	// unindented holds those in comments that start their line.
	unindented set
}

// explainByComments explains the keys of commented examples. Comments are indented too
// loosely to tell which map an example belongs to. So its keys count in every map of its
// chart, except that an indented comment says nothing about the chart's top level.
func explainByComments(root *section) {
	byChart := map[*chart.Chart]examples{}
	root.walk(func(s *section) {
		for owner := s; owner != nil; owner = owner.parent {
			for _, c := range owner.charts {
				e, ok := byChart[c]
				if !ok {
					e = examplesIn(string(valuesFile(c)))
					byChart[c] = e
				}
				keys := e.all
				if owner == s {
					keys = e.unindented
				}
				for key := range s.suspects {
					if _, ok := keys[key]; ok {
						s.explain(key)
					}
				}
			}
		}
	})
}

func examplesIn(text string) examples {
	e := examples{all: set{}, unindented: set{}}
	for line := range strings.Lines(text) {
		before, comment, _ := strings.Cut(line, "#")
		for {
			head, rest, ok := strings.Cut(comment, ":")
			if !ok {
				break
			}
			// A key is all that precedes the colon or, in a sentence or a flow map, the last word.
			head = strings.Trim(head, "#-\"' \t")
			for _, key := range []string{head, head[strings.LastIndexAny(head, " \t{,\"'`")+1:]} {
				key = asYAMLKey(key)
				e.all[key] = struct{}{}
				if before == "" {
					e.unindented[key] = struct{}{}
				}
			}
			comment = rest
		}
	}
	return e
}

// asYAMLKey returns the key that Helm's YAML 1.1 makes of a word.
func asYAMLKey(word string) string {
	switch word {
	case "y", "Y", "yes", "Yes", "YES", "on", "On", "ON", "True", "TRUE":
		return "true"
	case "n", "N", "no", "No", "NO", "off", "Off", "OFF", "False", "FALSE":
		return "false"
	}
	return word
}
