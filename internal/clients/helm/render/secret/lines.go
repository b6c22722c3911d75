package secret

import (
	"encoding/base64"
	"fmt"
	"maps"
	"regexp"
	"slices"
	"strings"
	"unicode/utf8"

	"github.com/providerhelm/provider-helm/internal/clients/helm/values"
	"github.com/providerhelm/provider-helm/internal/kube/manifest"
)

// A field is where a line stands. It leaves out the object's name and the places in lists, which
// may differ in a twin.
type field struct {
	kind, name string
	// isKey is true for the keys within the field.
	isKey bool
}

// A line is a key, one line of a field's text, or all the lines of a PEM block's body.
type line struct {
	field
	text string
}

// linesOf returns the text of an output as people would read it: unquoted, and a Secret's data decoded.
func linesOf(out Output) (lines []line) {
	for _, o := range out.Objects {
		fields := o.Object
		if manifest.Is(o, manifest.Secret) {
			fields = decoded(o)
		}
		lines = appendLines(lines, field{kind: o.GetKind()}, fields)
	}
	for _, text := range out.Texts {
		lines = appendLines(lines, field{}, text)
	}
	return lines
}

// pemBody matches a key or a certificate. Two that are generated share some lines, but not always the same.
var pemBody = regexp.MustCompile(`-----\n((?:\s*[A-Za-z0-9+/=]+\n)+)\s*-----END`)

func appendLines(lines []line, at field, value any) []line {
	switch value := value.(type) {
	case map[string]any:
		for _, key := range slices.Sorted(maps.Keys(value)) {
			lines = appendLines(lines, field{kind: at.kind, name: at.name, isKey: true}, key)
			lines = appendLines(lines, field{kind: at.kind, name: key}, value[key])
		}
	case []any:
		for _, item := range value {
			lines = appendLines(lines, at, item)
		}
	case string:
		from := 0
		for _, place := range pemBody.FindAllStringSubmatchIndex(value, -1) {
			lines = appendLines(lines, at, value[from:place[2]])
			lines = append(lines, line{at, value[place[2]:place[3]]})
			from = place[3]
		}
		for text := range strings.SplitSeq(value[from:], "\n") {
			lines = append(lines, line{at, text})
		}
	default:
		for _, number := range values.Scalars(value) {
			lines = append(lines, line{at, number})
		}
	}
	return lines
}

// decoded returns the fields of a Secret, with the data that is text as text.
func decoded(secret *manifest.Object) map[string]any {
	fields := maps.Clone(manifest.FoldSecret(secret).Object)
	data, isMap := fields["data"].(map[string]any)
	if !isMap {
		return fields
	}
	data = maps.Clone(data)
	for key, value := range data {
		if plain, err := base64.StdEncoding.DecodeString(fmt.Sprint(value)); err == nil && utf8.Valid(plain) {
			data[key] = string(plain)
		}
	}
	fields["data"] = data
	return fields
}

// secretData returns the data of the Secrets in an output.
func secretData(out Output) (data []string) {
	for _, o := range out.Objects {
		if manifest.Is(o, manifest.Secret) {
			data = append(data, values.Scalars(decoded(o)["data"])...)
		}
	}
	return data
}

func namesOf(out Output) string {
	var names []string
	for _, o := range out.Objects {
		names = append(names, o.GetName())
	}
	return strings.Join(names, "\n")
}

func textOf(lines []line) string {
	texts := make([]string, len(lines))
	for i, l := range lines {
		texts[i] = l.text
	}
	return strings.Join(texts, "\n")
}

// missingFrom returns the lines that the others do not have in any field.
func missingFrom(lines, others []line) (missing []line) {
	present := make(map[string]bool, len(others))
	for _, l := range others {
		present[l.text] = true
	}
	for _, l := range lines {
		if !present[l.text] {
			missing = append(missing, l)
		}
	}
	return missing
}

func byField(lines []line) map[field][]line {
	grouped := map[field][]line{}
	for _, l := range lines {
		grouped[l.field] = append(grouped[l.field], l)
	}
	return grouped
}
