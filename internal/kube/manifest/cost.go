package manifest

import (
	"regexp"
	"strings"
	"unicode/utf8"
)

// Parsing a text within both of these limits takes about 20 MiB at worst.
const (
	maxCheapBytes      = 1 << 20
	maxCheapSeparators = 16_000
)

// MaxSeparators is the limit for a document that no worker parses, and that holds no other large documents.
const MaxSeparators = 30_000

// Separators counts the characters with which YAML or JSON can begin a value. Parsing takes up to
// a KiB for each, and little for the rest. Those inside text are counted too.
func Separators(text string) (count int) {
	for _, separator := range []string{",", ":", "-", "?", "[", "{"} {
		count += strings.Count(text, separator)
	}
	return count
}

// IsCheap reports whether YAML or JSON texts are sure to take little memory to parse, all together.
func IsCheap(texts ...string) bool {
	var length, separators int
	for _, text := range texts {
		length += len(text)
		separators += Separators(text)
		if length > maxCheapBytes || separators > maxCheapSeparators || mayExpand(text) {
			return false
		}
	}
	return true
}

var (
	anchor = regexp.MustCompile(`&[\w-]`)
	alias  = regexp.MustCompile(`\*[\w-]`)
)

// mayExpand reports whether YAML text may have aliases, with which a short text can stand for
// values of any size.
func mayExpand(text string) bool {
	// The parser also reads UTF-16, in which the patterns do not match.
	if !utf8.ValidString(text) {
		return true
	}
	return anchor.MatchString(text) && alias.MatchString(text)
}
