package redact

import (
	"regexp"
	"strings"

	"github.com/aymanbagabas/go-udiff/lcs"
)

// MinAnywhere is the length from which a text is hidden even within a word.
const MinAnywhere = windowLen

// Word matches a run of letters and digits. All that is not ASCII counts as a letter.
var Word = regexp.MustCompile(`[[:alnum:][:^ascii:]]+`)

// Holds reports whether text has part in a place where a Redactor would hide it.
func Holds(text, part string) bool {
	for from := 0; from < len(text); {
		i := strings.Index(text[from:], part)
		if i < 0 {
			return false
		}
		start := from + i
		if len(part) >= MinAnywhere || isToken(text, start, start+len(part)) {
			return true
		}
		from = start + 1
	}
	return false
}

// A Difference is a stretch of one text, and what another text has in its place.
type Difference struct {
	Start, End int
	Other      string
}

// Differences compares two texts word by word. It returns the stretches of the first that have
// words which the second lacks, with the punctuation around them that the second lacks too.
func Differences(text, other string) (found []Difference) {
	a, b := wordsOf(text), wordsOf(other)
	for _, d := range lcs.DiffLines(a.words, b.words) {
		if d.Start == d.End {
			continue
		}
		start, end := a.around(d.Start, d.End)
		from, to := b.around(d.ReplStart, d.ReplEnd)
		for start < a.places[d.Start][0] && from < to && text[start] == other[from] {
			start++
			from++
		}
		for end > a.places[d.End-1][1] && to > from && text[end-1] == other[to-1] {
			end--
			to--
		}
		found = append(found, Difference{Start: start, End: end, Other: other[from:to]})
	}
	return found
}

// A splitText has the words of a text, and the start and end of each.
type splitText struct {
	words  []string
	places [][]int
	size   int
}

func wordsOf(text string) splitText {
	s := splitText{places: Word.FindAllStringIndex(text, -1), size: len(text)}
	for _, place := range s.places {
		s.words = append(s.words, text[place[0]:place[1]])
	}
	return s
}

// around returns the stretch between the word before first and the word at next.
func (s splitText) around(first, next int) (start, end int) {
	if first > 0 {
		start = s.places[first-1][1]
	}
	if next < len(s.places) {
		return start, s.places[next][0]
	}
	return start, s.size
}
