package diff

import (
	"fmt"
	"io"
	"slices"
	"strings"
	"unicode"

	"github.com/providerhelm/provider-helm/apis/common"
	"github.com/providerhelm/provider-helm/internal/clients/helm/plan"
	"github.com/providerhelm/provider-helm/internal/kube/manifest"
)

// A Report is all that a change would do.
type Report struct {
	Sections []Section
	// Notes are sentences on what has no section.
	Notes []string
}

// A Section is what would happen to one Release.
type Section struct {
	// Release and Cluster are names. Version has the chart, with its versions before and after.
	Release, Cluster, Action, Version string
	HelmRelease                       manifest.Release
	// Fails is true if the action would fail, and Waits if it would not start at once.
	Fails, Waits bool
	// PlanID is set if the action needs that plan approved.
	PlanID string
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

// An entry is one object or hook, or a note on a whole Release.
type entry struct {
	title, diff string
	notes       []string
	isObject    bool
}

func (d Details) entries() (all []entry) {
	for _, o := range d.Objects {
		e := entry{title: fmt.Sprintf("%s %s", o.Action, o.ref()), diff: o.Diff, isObject: true}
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
		all = append(all, entry{title: fmt.Sprintf("Run the %s hook %s %s", h.Event, h.Kind, h.Name), diff: h.Diff, isObject: true})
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

// Text writes a report for a terminal.
func Text(w io.Writer, r Report, colour bool) {
	line := func(code, text string) {
		if colour && code != "" {
			text = "\033[" + code + "m" + text + "\033[0m"
		}
		fmt.Fprintln(w, text)
	}
	for i, s := range r.Sections {
		if i > 0 {
			line("", "")
		}
		line(bold, oneLine(fmt.Sprintf("Release %s: %s %s", s.Release, s.Action, s.Version)))
		for _, note := range s.notes() {
			line("", "  "+oneLine(note))
		}
		if s.PlanID != "" {
			line("", "  "+"to approve its plan, set the annotation "+common.AnnotationApprove+" to "+s.PlanID)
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
	if len(r.Sections) > 0 && len(r.Notes) > 0 {
		line("", "")
	}
	for _, note := range r.Notes {
		line(bold, oneLine(note))
	}
}
