package redact

import (
	"encoding/base64"
	"encoding/json"
	"fmt"
	"net/url"
	"strconv"
	"strings"
)

// The lengths from which the rules in the package overview apply.
const (
	minToken    = 4
	minAnywhere = 8
	// minEmbedded is the shortest secret whose base64 is told from chance
	// inside longer base64.
	minEmbedded = 6
)

func (r *Redactor) build() {
	r.forms, r.lengths = map[string]rule{}, map[string]uint64{}
	seen := map[string]bool{}
	for _, secret := range r.secrets {
		if seen[secret] {
			continue
		}
		seen[secret] = true
		r.addSecret(secret)
	}
}

func (r *Redactor) addSecret(secret string) {
	trimmed := strings.TrimSpace(secret)
	if trivial(trimmed) {
		return
	}
	if len(trimmed) < minToken {
		for _, quote := range []string{`"`, `\"`, `'`, "`"} {
			r.add(quote+trimmed+quote, anywhere)
		}
		r.add(base64.StdEncoding.EncodeToString([]byte(secret)), asToken)
		return
	}
	r.addBase64(secret)
	r.addBase64(trimmed)
	r.addText(trimmed)
	if strings.ContainsAny(trimmed, "\r\n") {
		for line := range strings.FieldsFuncSeq(trimmed, func(c rune) bool { return c == '\r' || c == '\n' }) {
			r.addText(strings.TrimSpace(line))
		}
	}
	// Helm reads numbers as floats, and prints 12345678 as 1.2345678e+07.
	if f, err := strconv.ParseFloat(trimmed, 64); err == nil {
		r.addText(fmt.Sprint(f))
	}
}

func trivial(s string) bool {
	return s == "" || strings.EqualFold(s, "true") || strings.EqualFold(s, "false") || strings.EqualFold(s, "null")
}

func (r *Redactor) addText(s string) {
	if len(s) < minToken || trivial(s) {
		return
	}
	where := anywhere
	if len(s) < minAnywhere {
		where = asToken
	}
	r.add(s, where)
	// YAML errors print the first seven bytes of a value of more than ten.
	if len(s) > 10 {
		r.add(s[:7]+"...", anywhere)
	}
	if !strings.ContainsFunc(s, func(c rune) bool { return c > 'z' || !isAlphanumeric(byte(c)) }) {
		return // Nothing escapes letters and digits.
	}
	for _, form := range escaped(s) {
		r.add(form, where)
		// The API server quotes a rejected patch, which is JSON already.
		r.add(unwrap(strconv.Quote(form)), where)
	}
}

// escaped returns s as it appears inside quotes and URLs.
func escaped(s string) []string {
	quoted := unwrap(strconv.Quote(s))
	return []string{
		quoted,
		unwrap(strconv.QuoteToASCII(s)),
		jsonEscape(s, true),
		jsonEscape(s, false),
		strings.ReplaceAll(s, "'", "''"), // YAML's single quotes.
		strings.ReplaceAll(strings.ReplaceAll(quoted, `\"`, `"`), "'", `\'`), // Schema errors.
		url.QueryEscape(s),
		url.PathEscape(s),
		url.User(s).String(),
		(&url.URL{Path: s}).EscapedPath(),
	}
}

func jsonEscape(s string, html bool) string {
	var out strings.Builder
	enc := json.NewEncoder(&out)
	enc.SetEscapeHTML(html)
	if err := enc.Encode(s); err != nil {
		return s
	}
	return unwrap(strings.TrimSuffix(out.String(), "\n"))
}

func unwrap(quoted string) string { return quoted[1 : len(quoted)-1] }

// addBase64 adds s encoded alone and, for each of the three places where it
// can start in a base64 group, the characters that depend on s only.
func (r *Redactor) addBase64(s string) {
	for _, enc := range []*base64.Encoding{base64.RawStdEncoding, base64.RawURLEncoding} {
		if len(s) < minEmbedded {
			r.add(enc.EncodeToString([]byte(s)), asToken)
			continue
		}
		for offset := range 3 {
			text := enc.EncodeToString(append(make([]byte, offset), s...))
			r.add(text[(offset*8+5)/6:(offset+len(s))*8/6], withBase64)
		}
	}
}

func (r *Redactor) add(form string, where rule) {
	if len(form) > maxForm {
		for i := 0; i < len(form); i += pieceLen {
			start := min(i, len(form)-pieceLen)
			r.add(form[start:start+pieceLen], max(where, anywhere))
		}
		return
	}
	r.forms[form] = max(r.forms[form], where)
	r.lengths[form[:prefixLen]] |= 1 << len(form)
}
