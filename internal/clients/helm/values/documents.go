package values

import (
	"bytes"
	"encoding/json"
	"regexp"
	"strconv"
	"strings"
)

var (
	lineBreaks = strings.NewReplacer("\r\n", "\n", "\r", "\n")
	// marker starts or ends a YAML document.
	marker = regexp.MustCompile(`^(?:---|\.\.\.)(?:[ \t]|(?m:$))`)
	// jsonOnly matches every escape in a JSON string, and the characters that only JSON takes as they are.
	jsonOnly = regexp.MustCompile(`(?:\\u[0-9a-fA-F]{4})+|\\.|[\x{7f}-\x{9f}\x{2028}\x{2029}\x{feff}\x{fffe}\x{ffff}]`)
	content  = regexp.MustCompile(`(?m)^[ \t]*[^#%\s]`)
)

// Split returns the YAML documents in d, without those that have only comments and white space.
func (d Document) Split() (parts []Document) {
	for _, text := range betweenMarkers(lineBreaks.Replace(asYAML(d.Data))) {
		d.Data = []byte(text)
		if content.Match(d.Data) {
			parts = append(parts, d)
		}
		d.linesBefore += bytes.Count(d.Data, []byte("\n"))
	}
	return parts
}

// betweenMarkers goes line by line, which is many times faster than one search of the whole text.
func betweenMarkers(text string) (parts []string) {
	start, end := 0, 0
	for line := range strings.Lines(text) {
		if found := marker.FindString(line); found != "" {
			parts = append(parts, text[start:end])
			start = end + len(found)
		}
		end += len(line)
	}
	return append(parts, text[start:])
}

// asYAML respells the few things in JSON that a YAML 1.1 parser refuses or reads otherwise, such as
// the escapes that Python writes for an emoji. Any other text is YAML already.
func asYAML(data []byte) string {
	if !json.Valid(data) {
		return string(data)
	}
	return jsonOnly.ReplaceAllStringFunc(string(data), func(piece string) string {
		var text string
		_ = json.Unmarshal([]byte(`"`+piece+`"`), &text) // It is a part of a valid string.
		quoted := strconv.Quote(text)
		return quoted[1 : len(quoted)-1]
	})
}

// FirstOfEach cuts each of docs down to its first YAML document, which is all that Helm 3 reads of a file.
func FirstOfEach(docs []Document) (first []Document) {
	for _, d := range docs {
		parts := d.Split()
		first = append(first, parts[:min(len(parts), 1)]...)
	}
	return first
}
