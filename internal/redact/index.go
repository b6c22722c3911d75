package redact

import (
	"encoding/base64"
	"encoding/binary"
	"fmt"
	"math"
	"slices"
	"strconv"
	"strings"
	"unicode/utf8"

	"golang.org/x/text/language"
	"golang.org/x/text/message"
)

const (
	// windowLen and minToken are the lengths in the package overview.
	windowLen = 8
	minToken  = 4
	// minEmbedded is the length of the shortest secret that is looked for inside
	// longer base64. Shorter ones would be found there by chance.
	minEmbedded = 6

	// A word is at most maxWord bytes long, and is looked up by its first prefixLen.
	prefixLen = 3
	maxWord   = 63
)

// A rule says where a word is redacted. A greater rule redacts more.
type rule uint8

const (
	asToken rule = iota + 1
	anywhere
)

// An index holds the texts that reveal a set of secrets.
type index struct {
	// windows is every run of windowLen bytes in a secret, sorted.
	windows []uint64
	// words must match whole: short secrets, and reformatted ones such as numbers.
	words map[string]rule
	// lengths maps a prefix to a bit for the length of each word that has it.
	lengths map[string]uint64
	// shortLengths has those bits for the words that are shorter than a prefix.
	shortLengths uint64
}

func newIndex(secrets, whole []string) *index {
	secrets = slices.Compact(slices.Sorted(slices.Values(secrets)))
	size := 0
	for _, secret := range secrets {
		size += len(secret)
	}
	x := &index{windows: make([]uint64, 0, size), words: map[string]rule{}, lengths: map[string]uint64{}}
	for _, secret := range secrets {
		x.addSecret(secret)
		if !utf8.ValidString(secret) {
			x.addSecret(string([]rune(secret))) // JSON writes U+FFFD for each invalid byte.
		}
	}
	for _, text := range whole {
		x.addWhole(text)
	}
	slices.Sort(x.windows)
	x.windows = slices.Compact(x.windows)
	return x
}

// window returns the first windowLen bytes of s as a number.
func window(s string) uint64 { return binary.BigEndian.Uint64([]byte(s[:windowLen])) }

func (x *index) addSecret(secret string) {
	trimmed := strings.TrimSpace(secret)
	if trivial(trimmed) {
		return
	}
	if len(trimmed) < minEmbedded {
		for _, s := range []string{secret, trimmed} {
			x.addWord(base64.StdEncoding.EncodeToString([]byte(s)), asToken)
			if len(s) >= minToken {
				x.addWord(base64.RawStdEncoding.EncodeToString([]byte(s)), asToken)
				x.addWord(base64.RawURLEncoding.EncodeToString([]byte(s)), asToken)
			}
		}
	}
	if len(trimmed) < minToken {
		for _, quote := range []string{`"`, `'`, "`"} {
			x.addWord(quote+trimmed+quote, anywhere)
		}
		return
	}
	for i := 0; i+windowLen <= len(secret); i++ {
		x.windows = append(x.windows, window(secret[i:]))
	}
	x.addShort(secret)
	x.addShort(trimmed)
	for line := range strings.FieldsFuncSeq(trimmed, func(c rune) bool { return c == '\r' || c == '\n' }) {
		x.addShort(strings.TrimSpace(line))
	}
	x.addNumber(trimmed)
}

// addWhole adds a text whose parts are no secrets. A long one becomes several words.
func (x *index) addWhole(text string) {
	if len(text) < windowLen {
		x.addWord(text, asToken)
		return
	}
	for ; len(text) > 2*maxWord; text = text[maxWord:] {
		x.addWord(text[:maxWord], anywhere)
	}
	size := min(len(text), maxWord)
	x.addWord(text[:size], anywhere)
	x.addWord(text[len(text)-size:], anywhere)
}

func trivial(s string) bool {
	return s == "" || strings.EqualFold(s, "true") || strings.EqualFold(s, "false") || strings.EqualFold(s, "null")
}

// addShort adds the echoes of s that are too short to contain a window.
func (x *index) addShort(s string) {
	switch {
	case len(s) > 10:
		// YAML errors print the first seven bytes of a value of more than ten.
		x.addWord(s[:7]+"...", anywhere)
	case len(s) >= minToken && len(s) < windowLen && !trivial(s):
		x.addWord(s, asToken)
	}
}

// addNumber adds the ways in which s is printed if it is a number. Helm reads
// numbers as floats, so a template prints 12345678 as 1.2345678e+07. The schema
// validator formats them for English readers: 482,913 or 1.2345678 × 10⁰⁷.
func (x *index) addNumber(s string) {
	f, err := strconv.ParseFloat(s, 64)
	if err != nil || math.IsInf(f, 0) {
		return
	}
	for _, printed := range []string{fmt.Sprint(f), message.NewPrinter(language.English).Sprintf("%v", f)} {
		if len(printed) >= windowLen {
			x.addWord(printed, anywhere)
		} else if len(printed) >= minToken {
			x.addWord(printed, asToken)
		}
	}
}

func (x *index) addWord(word string, where rule) {
	if word == "" || len(word) > maxWord {
		return
	}
	x.words[word] = max(x.words[word], where)
	if len(word) < prefixLen {
		x.shortLengths |= 1 << len(word)
	} else {
		x.lengths[word[:prefixLen]] |= 1 << len(word)
	}
}
