package secret

import (
	"regexp"
	"slices"
	"strings"
	"unicode/utf8"

	"github.com/providerhelm/provider-helm/internal/redact"
)

// A piece is secret text within a line.
type piece struct {
	field
	text string
	// inTwin is what the twin has in its place, if that is known.
	inTwin string
}

// A comparison holds a rendering against its twin, which has no lines if it failed.
type comparison struct {
	lines, twin     []line
	public, release string
	// twinText is the text of the twin's lines.
	twinText string
}

// isKnown reports whether text is public, or in the twin.
func (c comparison) isKnown(text string) bool {
	return redact.Holds(c.public, text) || redact.Holds(c.twinText, text)
}

// pieces returns the text that is neither in the twin nor public.
func (c comparison) pieces() (found []piece) {
	c.twinText = textOf(c.twin)
	counterparts := byField(missingFrom(c.twin, c.lines))
	for at, lines := range byField(missingFrom(c.lines, c.twin)) {
		for i, l := range lines {
			switch others := counterparts[at]; {
			case strings.Contains(l.text, "\n"):
				found = append(found, pemPieces(l, others)...)
			case len(others) == len(lines):
				found = append(found, c.differing(l, others[i])...)
			case !at.isKey:
				found = append(found, c.unknown(l)...)
			}
		}
	}
	return found
}

// pemPieces returns every line of a PEM block's body.
func pemPieces(body line, others []line) (found []piece) {
	var inTwin string
	if i := slices.IndexFunc(others, func(l line) bool { return strings.Contains(l.text, "\n") }); i >= 0 {
		inTwin = others[i].text
	}
	for _, text := range redact.Lines(body.text) {
		found = append(found, piece{field: body.field, text: text, inTwin: inTwin})
	}
	return found
}

// padding matches the end of base64, which a twin has too, but only by chance.
var padding = regexp.MustCompile(`^(=+)(?:$|[\s"'])`)

// differing returns the stretches in which a line differs from the twin's.
func (c comparison) differing(l, other line) (found []piece) {
	for _, d := range redact.Differences(l.text, other.text) {
		if m := padding.FindStringSubmatch(l.text[d.End:]); m != nil {
			d.End += len(m[1])
		}
		text, inTwin := strings.TrimSpace(l.text[d.Start:d.End]), strings.TrimSpace(d.Other)
		if !c.isKnown(text) {
			found = append(found, piece{field: l.field, text: c.withoutPublicEnds(text, inTwin), inTwin: inTwin})
		}
	}
	return found
}

// withoutPublicEnds cuts off the public text that a template has joined to a secret with no separator.
func (c comparison) withoutPublicEnds(text, inTwin string) string {
	// Two hashes may share a shorter end by chance.
	const minEnd, maxEnd = 4, 63
	longest := func() int { return min(len(text)-redact.MinAnywhere, maxEnd) }
	for n := longest(); n >= minEnd; n-- {
		if strings.HasPrefix(inTwin, text[:n]) && redact.Holds(c.public, text[:n]) && utf8.RuneStart(text[n]) {
			text = text[n:]
			break
		}
	}
	for n := longest(); n >= minEnd; n-- {
		cut := len(text) - n
		if strings.HasSuffix(inTwin, text[cut:]) && redact.Holds(c.public, text[cut:]) && utf8.RuneStart(text[cut]) {
			return text[:cut]
		}
	}
	return text
}

// term matches what stands between the separators of URLs and configuration files. It is longer
// than a word, because the words of a passphrase may each be public.
var term = regexp.MustCompile(`[^\s"'/:@=,;&?()\[\]{}<>]+`)

// unknown returns the stretches of terms that are not public, in a line that has no counterpart.
func (c comparison) unknown(l line) (found []piece) {
	start, end := -1, -1
	flush := func() {
		if start >= 0 {
			found = append(found, piece{field: l.field, text: l.text[start:end]})
		}
		start = -1
	}
	for _, place := range term.FindAllStringIndex(l.text, -1) {
		if c.isPublicTerm(l.text[place[0]:place[1]]) {
			flush()
			continue
		}
		if start < 0 {
			start = place[0]
		}
		end = place[1]
	}
	flush()
	return found
}

// isPublicTerm also accepts a name that is made of the release's name and public words.
func (c comparison) isPublicTerm(text string) bool {
	words := redact.Word.FindAllString(text, -1)
	if len(words) == 0 || c.isKnown(text) {
		return true
	}
	isUnknown := func(word string) bool { return !c.isKnown(word) }
	return strings.HasPrefix(text, c.release+"-") && !slices.ContainsFunc(words, isUnknown)
}
