package values

import (
	"bytes"
	"regexp"
	"strings"
)

var (
	lineBreaks = strings.NewReplacer("\r\n", "\n", "\r", "\n")
	// marker starts or ends a YAML document.
	marker  = regexp.MustCompile(`(?m)^(?:---|\.\.\.)(?:[ \t]|$)`)
	content = regexp.MustCompile(`(?m)^[ \t]*[^#%\s]`)
)

// Split returns the YAML documents in d, without those that have only comments and white space.
func (d Document) Split() (parts []Document) {
	for _, text := range marker.Split(lineBreaks.Replace(string(d.Data)), -1) {
		d.Data = []byte(text)
		if content.Match(d.Data) {
			parts = append(parts, d)
		}
		d.linesBefore += bytes.Count(d.Data, []byte("\n"))
	}
	return parts
}

// FirstOfEach cuts each of docs down to its first YAML document, which is all that Helm 3 reads of a file.
func FirstOfEach(docs []Document) (first []Document) {
	for _, d := range docs {
		parts := d.Split()
		first = append(first, parts[:min(len(parts), 1)]...)
	}
	return first
}
