package diff

import (
	"crypto/rand"
	"regexp"
	"strconv"
	"strings"
	"unicode"

	"github.com/providerhelm/provider-helm/internal/kube/manifest"
)

// lineMark starts the stand-in for a line. It is random, so that no object can hold one.
var (
	lineMark    = "line" + rand.Text()
	lineStandIn = regexp.MustCompile(lineMark + `\d+`)
)

// format writes an object as YAML in which every line of a text has a line of its own. The library
// would fold a text into one quoted string for a single tab, carriage return or trailing space in
// it, so it is given stand-ins for the lines.
func format(o *manifest.Object) (string, error) {
	var lines []string
	standIns := mapTexts(o.Object, func(text string) string {
		if !strings.Contains(text, "\n") {
			return text
		}
		return strings.Join(mapLines(text, func(line string) string {
			if line == "" {
				return ""
			}
			lines = append(lines, line)
			return lineMark + strconv.Itoa(len(lines)-1)
		}), "\n")
	})
	text, err := manifest.Format([]*manifest.Object{{Object: standIns.(map[string]any)}})
	return lineStandIn.ReplaceAllStringFunc(text, func(standIn string) string {
		i, _ := strconv.Atoi(standIn[len(lineMark):]) // The pattern has matched.
		return visible(lines[i])
	}), err
}

// mapTexts returns a copy of decoded JSON with its strings changed.
func mapTexts(v any, change func(string) string) any {
	switch v := v.(type) {
	case string:
		return change(v)
	case map[string]any:
		fields := make(map[string]any, len(v))
		for name, field := range v {
			fields[name] = mapTexts(field, change)
		}
		return fields
	case []any:
		items := make([]any, len(v))
		for i, item := range v {
			items[i] = mapTexts(item, change)
		}
		return items
	default:
		return v
	}
}

// visible escapes the characters that would not show, or would steer a terminal.
func visible(line string) string {
	var out strings.Builder
	for _, r := range line {
		if r == '\t' || unicode.IsGraphic(r) {
			out.WriteRune(r)
		} else {
			out.WriteString(strings.Trim(strconv.QuoteRune(r), "'"))
		}
	}
	return out.String()
}
