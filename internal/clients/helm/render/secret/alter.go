package secret

import (
	"encoding/base64"
	"regexp"
	"strings"

	"github.com/providerhelm/provider-helm/internal/redact"
)

// keeping says how much of a secret's form its altered version has.
type keeping int

const (
	keepNothing keeping = iota
	// keepPunctuation suits a chart that parses a URL, or a document.
	keepPunctuation
	// keepPublicWords also keeps the keys of a document, and the prefix of a token.
	keepPublicWords
)

var (
	// action matches a template within a value, which has to stay valid, and literal the text in one.
	action      = regexp.MustCompile(`(?s)\{\{.*?\}\}`)
	literal     = regexp.MustCompile("\"[^\"\\\\%]*\"|`[^`]*`")
	punctuation = regexp.MustCompile(`[[:punct:] ]`)
	// readable matches text, as against the bytes that any word gives if it is taken for base64.
	readable = regexp.MustCompile(`^[[:print:][:space:]]{6,}$`)
)

// alter returns another text of the same form, so that a chart is likely to accept it. Public
// lines stay: a value that the chart itself names may choose what it renders.
func (t *twin) alter(text string) string {
	if decoded, err := base64.StdEncoding.DecodeString(text); err == nil && readable.Match(decoded) && !t.isPublic(text) {
		if altered := t.alter(string(decoded)); altered != string(decoded) {
			return base64.StdEncoding.EncodeToString([]byte(altered))
		}
	}
	var out strings.Builder
	secret := false
	isStructured := strings.Contains(strings.TrimSpace(text), "\n") || action.MatchString(text)
	for line := range strings.Lines(text) {
		if lines := redact.Lines(line); len(lines) > 0 && !t.isPublic(lines[0]) {
			secret = true
			line = t.alterLine(line)
			if t.keeps == keepNothing && !isStructured {
				line = punctuation.ReplaceAllString(line, "x")
			}
		}
		out.WriteString(line)
	}
	t.altered = t.altered || secret
	if secret && out.String() == text && t.keeps != keepPublicWords {
		// It has no letter or digit to change.
		out.WriteString("x")
	}
	return out.String()
}

func (t *twin) alterLine(line string) string {
	var out strings.Builder
	from := 0
	for _, place := range action.FindAllStringIndex(line, -1) {
		out.WriteString(t.alterWords(line[from:place[0]]))
		out.WriteString(literal.ReplaceAllStringFunc(line[place[0]:place[1]], t.alterLiteral))
		from = place[1]
	}
	return out.String() + t.alterWords(line[from:])
}

func (t *twin) alterLiteral(quoted string) string {
	if t.isPublic(quoted[1 : len(quoted)-1]) {
		return quoted
	}
	return t.alterWords(quoted)
}

func (t *twin) alterWords(text string) string {
	out := []byte(text)
	for _, place := range redact.Word.FindAllStringIndex(text, -1) {
		start, end := place[0], place[1]
		if t.keeps == keepPublicWords && t.isPublic(text[start:end]) {
			continue
		}
		if t.keeps == keepPublicWords && strings.HasSuffix(text[:start], `\`) {
			// An escape has to stay valid.
			start++
		}
		for i := start; i < end; i++ {
			out[i] = nextOfItsKind(text[i])
		}
	}
	return string(out)
}

// nextOfItsKind keeps hexadecimal digits hexadecimal and UTF-8 valid, and makes no leading zero.
func nextOfItsKind(c byte) byte {
	const lastContinuation = 0xbf
	switch {
	case c == '9':
		return '8'
	case c == 'f' || c == 'F':
		return c - ('f' - 'a')
	case c == 'z' || c == 'Z':
		return c - ('z' - 'g')
	case c <= 'z':
		return c + 1
	case c <= lastContinuation:
		return c ^ 1
	default:
		return c
	}
}
