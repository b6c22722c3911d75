package redact

import (
	"encoding/base64"
	"iter"
	"net/url"
	"strconv"
	"strings"
)

// An escaping is one way in which a message writes special characters.
type escaping struct {
	// starts holds the characters with which an escape sequence can start.
	starts string
	// read decodes the sequence at the start of s. Its size is zero if there is none.
	read func(s string) (plain string, size int)
}

var escapings = []escaping{
	{starts: `\`, read: readBackslash},
	{starts: "'", read: readDoubledQuote},
	{starts: "~", read: readPointerEscape},
	// A plus is a space in a URL's query, and itself in a path.
	{starts: "%", read: readURLEscape},
	{starts: "%+", read: readURLEscape},
}

// undo returns text without its escapes, and the offset in text of each byte of
// the result and of its end. The offsets are nil if nothing is escaped.
func (e escaping) undo(text string) (string, []int) {
	if !strings.ContainsAny(text, e.starts) {
		return text, nil
	}
	var out strings.Builder
	offsets := make([]int, 0, len(text)+1)
	for i := 0; i < len(text); {
		plain, size := text[i:i+1], 1
		if strings.Contains(e.starts, plain) {
			if decoded, n := e.read(text[i:]); n > 0 {
				plain, size = decoded, n
			}
		}
		out.WriteString(plain)
		for range len(plain) {
			offsets = append(offsets, i)
		}
		i += size
	}
	if out.String() == text {
		return text, nil
	}
	return out.String(), append(offsets, len(text))
}

// readBackslash reads the escapes of Go, JSON and the schema validator.
func readBackslash(s string) (string, int) {
	if len(s) > 1 && strings.ContainsAny(s[1:2], `"'/`) {
		return s[1:2], 2
	}
	c, multibyte, rest, err := strconv.UnquoteChar(s, 0)
	switch {
	case err != nil:
		return "", 0
	case multibyte:
		return string(c), len(s) - len(rest)
	}
	return string([]byte{byte(c)}), len(s) - len(rest)
}

// readDoubledQuote reads the escape of YAML's single-quoted strings.
func readDoubledQuote(s string) (string, int) {
	if strings.HasPrefix(s, "''") {
		return "'", 2
	}
	return "", 0
}

// readPointerEscape reads the escapes of a key in a JSON pointer.
func readPointerEscape(s string) (string, int) {
	switch {
	case strings.HasPrefix(s, "~0"):
		return "~", 2
	case strings.HasPrefix(s, "~1"):
		return "/", 2
	}
	return "", 0
}

func readURLEscape(s string) (string, int) {
	if s[0] == '+' {
		return " ", 1
	}
	plain, err := url.PathUnescape(s[:min(len(s), 3)])
	if err != nil {
		return "", 0
	}
	return plain, 3
}

// base64Runs yields the start and end of each stretch of text that could be the
// base64 of minEmbedded bytes or more, with its padding.
func base64Runs(text string) iter.Seq2[int, int] {
	return func(yield func(start, end int) bool) {
		for start := 0; start < len(text); {
			end := start
			for end < len(text) && (isAlphanumeric(text[end]) || strings.IndexByte("+/-_", text[end]) >= 0) {
				end++
			}
			long := end-start >= base64.RawStdEncoding.EncodedLen(minEmbedded)
			for end < len(text) && text[end] == '=' {
				end++
			}
			if long && !yield(start, end) {
				return
			}
			start = max(end, start+1)
		}
	}
}

var toStandardBase64 = strings.NewReplacer("-", "+", "_", "/")

// decodeBase64 decodes a run in either alphabet.
func decodeBase64(run string) string {
	run = toStandardBase64.Replace(strings.TrimRight(run, "="))
	// The only possible error is a spare last character. All before it is decoded.
	decoded, _ := base64.RawStdEncoding.DecodeString(run)
	return string(decoded)
}
