package diff

import (
	"fmt"
	"html"
	"io"
	"regexp"
	"slices"
	"strings"
	"unicode"

	"github.com/providerhelm/provider-helm/internal/clients/helm/plan"
	"github.com/providerhelm/provider-helm/internal/kube/manifest"
)

// A Section is what would happen to one Release.
type Section struct {
	Title string
	// Notes are sentences on why and when.
	Notes []string
	Details
}

func (s Section) notes() []string {
	notes := slices.Clone(s.Notes)
	if s.Summary != "" {
		notes = append(notes, s.Summary)
	}
	for _, w := range s.Warnings {
		notes = append(notes, "Warning: "+w)
	}
	return notes
}

// An entry is one object or hook.
type entry struct {
	title, diff string
	notes       []string
}

func (d Details) entries() (all []entry) {
	for _, o := range d.Objects {
		e := entry{title: fmt.Sprintf("%s %s", o.Action, o.ref()), diff: o.Diff}
		if o.Reason != "" {
			e.notes = append(e.notes, "Not deleted, because "+o.Reason)
		}
		if o.Refusal != "" {
			e.notes = append(e.notes, "Would fail: "+o.Refusal)
		}
		switch {
		case o.Action == plan.Add && len(o.Reset) > 0:
			e.notes = append(e.notes, "Someone has deleted it, and it is created again")
		case len(o.Reset) > 0:
			e.notes = append(e.notes, "Resets the live edit at "+manifest.SomePaths(o.Reset))
		}
		if len(o.Random) > 0 {
			e.notes = append(e.notes, "Random on every upgrade: "+manifest.SomePaths(o.Random))
		}
		if o.Unchecked != "" {
			e.notes = append(e.notes, "Not checked by the server: "+o.Unchecked)
		}
		all = append(all, e)
	}
	for _, h := range d.Hooks {
		all = append(all, entry{title: fmt.Sprintf("Run the %s hook %s %s", h.Event, h.Kind, h.Name), diff: h.Diff})
	}
	return all
}

// oneLine keeps text from a chart or a server from breaking the layout, or steering a terminal.
func oneLine(text string) string {
	return strings.Join(strings.FieldsFunc(text, func(r rune) bool { return unicode.IsSpace(r) || unicode.IsControl(r) }), " ")
}

// The terminal's codes for bold text and for colours.
const (
	bold, red, green, yellow, cyan = "1", "31", "32", "33", "36"
)

// Text writes sections for a terminal.
func Text(w io.Writer, sections []Section, colour bool) {
	line := func(code, text string) {
		if colour && code != "" {
			text = "\033[" + code + "m" + text + "\033[0m"
		}
		fmt.Fprintln(w, text)
	}
	for i, s := range sections {
		if i > 0 {
			line("", "")
		}
		line(bold, oneLine(s.Title))
		for _, note := range s.notes() {
			line("", "  "+oneLine(note))
		}
		for _, e := range s.entries() {
			line("", "")
			line(bold, "# "+oneLine(e.title))
			for _, note := range e.notes {
				line(yellow, "# "+oneLine(note))
			}
			for text := range strings.Lines(e.diff) {
				line(map[byte]string{'-': red, '+': green, '@': cyan}[text[0]], strings.TrimSuffix(text, "\n"))
			}
		}
	}
}

// maxMarkdown keeps the text within the 65,536 characters of a comment on GitHub.
const maxMarkdown = 60000

var backticks = regexp.MustCompile("`+")

// Markdown writes sections for a pull request. If that would be too long, it leaves out the
// longest diffs first, and then the last entries.
func Markdown(w io.Writer, sections []Section) {
	text := markdown(sections, maxMarkdown)
	for limit := maxMarkdown / 2; len(text) > maxMarkdown && limit > 100; limit /= 2 {
		text = markdown(sections, limit)
	}
	if len(text) > maxMarkdown {
		text = markdown(sections, 0)
	}
	if len(text) > maxMarkdown {
		text = text[:strings.LastIndex(text[:maxMarkdown], "\n")] + "\n\nThe rest is left out: see the output without `-o markdown`.\n"
	}
	fmt.Fprint(w, text)
}

// markdown puts all outside text into HTML blocks or code blocks, where Markdown has no meaning.
func markdown(sections []Section, maxDiff int) string {
	var out strings.Builder
	code := func(text string) string { return "<code>" + html.EscapeString(oneLine(text)) + "</code>" }
	for _, s := range sections {
		fmt.Fprintf(&out, "<h3>%s</h3>\n", code(s.Title))
		for _, note := range s.notes() {
			fmt.Fprintf(&out, "<div>%s</div>\n", code(note))
		}
		out.WriteString("<br>\n\n")
		for _, e := range s.entries() {
			if len(e.diff) > maxDiff {
				e.notes, e.diff = append(e.notes, fmt.Sprintf("%d lines left out", strings.Count(e.diff, "\n"))), ""
			}
			summary := "<b>" + code(e.title) + "</b>"
			for _, note := range e.notes {
				summary += "<br>" + code(note)
			}
			if e.diff == "" {
				fmt.Fprintf(&out, "<div>%s</div>\n\n", summary)
				continue
			}
			fence := "```" + slices.Max(append(backticks.FindAllString(e.diff, -1), ""))
			fmt.Fprintf(&out, "<details><summary>%s</summary>\n\n%sdiff\n%s%[2]s\n\n</details>\n\n", summary, fence, e.diff)
		}
	}
	return out.String()
}
