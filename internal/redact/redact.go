// Package redact removes secrets from text. It finds them in
// the forms that Helm, YAML parsers and the API server echo: whole or in part,
// quoted, URL-escaped, in base64, and as formatted numbers.
//
// A short value is also an ordinary word or number, so length decides what is
// redacted:
//
//	8 bytes or more   any 8 consecutive bytes of it, wherever they occur
//	4 to 7 bytes      the value, where no letter or digit adjoins it
//	1 to 3 bytes      the value, where it stands alone between quotes
//	true, false, null never
//
// Text that a chart has made is hidden only whole: anywhere if it has 8 bytes or more,
// and otherwise where no letter or digit adjoins it.
package redact

import (
	"math/bits"
	"slices"
	"strings"
	"sync"
	"unicode/utf8"
)

const (
	// Mask replaces each redacted stretch of a text.
	Mask = "[redacted]"
	// RandomMask replaces generated text in an object.
	RandomMask = "[random]"
)

// maxEscapes is how many layers of escaping are undone. The API server quotes a
// rejected patch, which is JSON already.
const maxEscapes = 2

// A Redactor redacts a fixed set of secrets. It is safe for concurrent use,
// and a nil Redactor redacts nothing.
type Redactor struct {
	// Where layers overlap, the later one gives the mask.
	layers []layer
}

// A layer is the secrets that have one mask.
type layer struct {
	mask  string
	index func() *index
}

// layerOf returns no layer if there is nothing to hide.
func layerOf(mask string, secrets, whole []string) []layer {
	if len(secrets)+len(whole) == 0 {
		return nil
	}
	return []layer{{mask: mask, index: sync.OnceValue(func() *index { return newIndex(secrets, whole) })}}
}

// New returns a Redactor for the secrets. It indexes them on first use, which
// takes about eight bytes of memory for each of theirs.
func New(secrets ...string) *Redactor { return &Redactor{layers: layerOf(Mask, secrets, nil)} }

// String returns s with every secret replaced by its mask, in time linear in s.
func (r *Redactor) String(s string) string {
	if r == nil || len(r.layers) == 0 {
		return s
	}
	// hiddenBy has for each byte the number of its layer, counted from 1.
	hiddenBy := make([]uint8, len(s))
	for n, l := range r.layers {
		l.index().search(s, maxEscapes, func(start, end int) {
			for i := start; i < end; i++ {
				hiddenBy[i] = uint8(n + 1)
			}
		})
	}

	var out strings.Builder
	var previous uint8
	for i := 0; i < len(s); {
		// Whole characters are masked, so that valid UTF-8 stays valid.
		_, size := utf8.DecodeRuneInString(s[i:])
		n := slices.Max(hiddenBy[i : i+size])
		if n == 0 {
			out.WriteString(s[i : i+size])
		} else if n != previous {
			out.WriteString(r.layers[n-1].mask)
		}
		i, previous = i+size, n
	}
	return out.String()
}

// search calls found for each range of text that shows a secret, as it stands or
// under the given number of layers of escaping. It decodes the message, because
// an index of every encoding would be dozens of times the size of the secrets.
func (x *index) search(text string, layers int, found func(start, end int)) {
	// What has matched as it stands is no part of a run of base64, or the words beside it would go too.
	rest := []byte(text)
	x.match(text, true, func(start, end int) {
		found(start, end)
		if end-start >= windowLen {
			clear(rest[start:end])
		}
	})
	for start, end := range base64Runs(string(rest)) {
		if x.inBase64(text[start:end]) {
			found(start, end)
		}
	}
	if layers == 0 {
		return
	}
	for _, e := range escapings {
		if plain, offsets := e.undo(text); offsets != nil {
			x.search(plain, layers-1, func(start, end int) { found(offsets[start], offsets[end]) })
		}
	}
}

// match calls found for each window and each word in text. Without tokens, a word
// counts whatever adjoins it.
func (x *index) match(text string, tokens bool, found func(start, end int)) {
	for i := range len(text) {
		if i+windowLen <= len(text) {
			if _, ok := slices.BinarySearch(x.windows, window(text[i:])); ok {
				found(i, i+windowLen)
			}
		}
		prefix := text[i:min(i+prefixLen, len(text))]
		for lengths := x.lengths[prefix] | x.shortLengths; lengths != 0; lengths &= lengths - 1 {
			end := i + bits.TrailingZeros64(lengths)
			if end > len(text) {
				break
			}
			if rule := x.words[text[i:end]]; rule == anywhere || rule == asToken && (!tokens || isToken(text, i, end)) {
				found(i, end)
			}
		}
	}
}

// inBase64 reports whether a run of base64 encodes a secret, among whatever else.
func (x *index) inBase64(run string) (found bool) {
	// The encoded text may start anywhere in the run, and so at any place in a group of four.
	for skip := 0; skip < 4 && !found; skip++ {
		x.match(decodeBase64(run[skip:]), false, func(start, end int) { found = found || end-start >= minEmbedded })
	}
	return found
}

// isToken reports whether text[start:end] neither starts nor ends inside a run of letters and digits.
func isToken(text string, start, end int) bool {
	splitsWord := func(i int) bool {
		return 0 < i && i < len(text) && isAlphanumeric(text[i-1]) && isAlphanumeric(text[i])
	}
	return !splitsWord(start) && !splitsWord(end)
}

func isAlphanumeric(c byte) bool {
	return 'a' <= c && c <= 'z' || 'A' <= c && c <= 'Z' || '0' <= c && c <= '9'
}
