// Package redact removes the values of Secrets from messages, in the forms
// that Helm, YAML parsers and the API server echo them: plain, quoted,
// URL-escaped, base64, line by line and truncated.
//
// A short value is also an ordinary word or number, so length decides where
// a value is redacted:
//
//	8 bytes or more   wherever it occurs
//	4 to 7 bytes      where no letter or digit adjoins it
//	1 to 3 bytes      where it stands alone between quotes
//	true, false, null never
package redact

import (
	"math/bits"
	"strings"
	"sync"
)

// Mask replaces each redacted stretch of a message.
const Mask = "[redacted]"

// A rule says where a form is redacted. A greater rule redacts more.
type rule uint8

const (
	asToken rule = iota + 1
	anywhere
	// withBase64 takes the base64 text around the form too, because the
	// characters at its edges hold some of the secret's bits.
	withBase64
)

// Forms are between prefixLen and maxForm bytes long. A longer one is split
// into pieces, which keeps a search linear and finds parts of it.
const (
	prefixLen = 3
	maxForm   = 63
	pieceLen  = 32
)

// A Redactor redacts a fixed set of secrets. It is safe for concurrent use,
// and a nil Redactor redacts nothing.
type Redactor struct {
	secrets []string

	once  sync.Once
	forms map[string]rule
	// lengths maps a prefix to a bit for the length of each form that has it.
	lengths map[string]uint64
}

// New returns a Redactor for the secrets. It does no work until first used.
func New(secrets ...string) *Redactor {
	return &Redactor{secrets: secrets}
}

// String returns s with every secret replaced by Mask, in time linear in s.
func (r *Redactor) String(s string) string {
	if r == nil || len(r.secrets) == 0 || s == "" {
		return s
	}
	r.once.Do(r.build)

	var out strings.Builder
	done := 0 // s[:done] is written or masked.
	for i := 0; i+prefixLen <= len(s); i++ {
		for lengths := r.lengths[s[i:i+prefixLen]]; lengths != 0; lengths &= lengths - 1 {
			start, end, ok := r.match(s, i, i+bits.TrailingZeros64(lengths), done)
			if !ok {
				continue
			}
			if start > done || done == 0 {
				out.WriteString(s[done:start])
				out.WriteString(Mask)
			}
			done = end
		}
	}
	if done == 0 {
		return s
	}
	return out.String() + s[done:]
}

// match returns the stretch to mask if s[start:end] is a form that reaches
// past done.
func (r *Redactor) match(s string, start, end, done int) (from, to int, ok bool) {
	if end > len(s) || end <= done {
		return 0, 0, false
	}
	switch r.forms[s[start:end]] {
	case asToken:
		return start, end, startsToken(s[:start]) && (end == len(s) || !isAlphanumeric(s[end]))
	case anywhere:
		return start, end, true
	case withBase64:
		for start > done && isBase64(s[start-1]) {
			start--
		}
		for end < len(s) && (isBase64(s[end]) || s[end] == '=') {
			end++
		}
		return start, end, true
	}
	return 0, 0, false
}

// startsToken reports whether a token can start after before. An escape such
// as \n or %3D ends in a letter and still separates tokens.
func startsToken(before string) bool {
	n := len(before)
	return n == 0 || !isAlphanumeric(before[n-1]) || n >= 2 && before[n-2] == '\\' || n >= 3 && before[n-3] == '%'
}

func isAlphanumeric(c byte) bool {
	return 'a' <= c && c <= 'z' || 'A' <= c && c <= 'Z' || '0' <= c && c <= '9'
}

func isBase64(c byte) bool {
	return isAlphanumeric(c) || c == '+' || c == '/'
}
