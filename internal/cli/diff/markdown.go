package diff

import (
	"cmp"
	"fmt"
	"html"
	"io"
	"regexp"
	"slices"
	"strings"

	"github.com/providerhelm/provider-helm/apis/common"
	"github.com/providerhelm/provider-helm/internal/clients/helm/plan"
)

// maxMarkdown keeps the text within the 65,536 characters of a comment on GitHub.
const maxMarkdown = 60000

// maxNamedInCell is how many objects of one action a cell of the table names.
const maxNamedInCell = 5

// Markdown writes a report for a pull request: a table of the Releases, and then each note and diff once. If that
// would be too long, it leaves out the longest diffs first, and then the end.
func Markdown(w io.Writer, r Report) {
	sections := slices.Clone(r.Sections)
	slices.SortStableFunc(sections, func(a, b Section) int { return cmp.Compare(b.harm(), a.harm()) })
	head, groups := table(sections), groupsOf(sections)
	for _, note := range r.Notes {
		head += code(note) + "\n\n"
	}

	text := head + details(groups, len(sections), maxMarkdown)
	for limit := maxMarkdown / 2; len(text) > maxMarkdown && limit > 100; limit /= 2 {
		text = head + details(groups, len(sections), limit)
	}
	if len(text) > maxMarkdown {
		text = head + details(groups, len(sections), 0)
	}
	if len(text) > maxMarkdown {
		text = text[:strings.LastIndex(text[:maxMarkdown], "\n")] + "\n\nThe rest is left out: see the output without `-o markdown`.\n"
	}
	fmt.Fprint(w, text)
}

// harm puts failures first, and then the Releases that lose objects.
func (s Section) harm() int {
	switch {
	case s.Fails:
		return 2
	case s.losses() != "":
		return 1
	default:
		return 0
	}
}

func table(sections []Section) string {
	if len(sections) == 0 {
		return ""
	}
	hasPlans := slices.ContainsFunc(sections, func(s Section) bool { return s.PlanID != "" })
	var out strings.Builder
	row := func(cells ...string) {
		if !hasPlans {
			cells = cells[:len(cells)-1]
		}
		fmt.Fprintf(&out, "| %s |\n", strings.Join(cells, " | "))
	}
	row("Release", "Cluster", "Action", "Version", "Deleted, retained or recreated", "Plan to approve")
	row("---", "---", "---", "---", "---", "---")
	for _, s := range sections {
		action := s.Action
		switch {
		case s.Fails:
			action = "**" + action + "** (fails)"
		case s.Waits:
			action += " (waits)"
		}
		row(code(s.Release), code(s.Cluster), action, code(s.Version), s.losses(), code(s.PlanID))
	}
	out.WriteString("\n")
	if hasPlans {
		out.WriteString("To approve a plan, set the annotation `" + common.AnnotationApprove + "` of its Release to the ID.\n\n")
	}
	return out.String()
}

// losses is the cell that names what is deleted, retained or recreated.
func (s Section) losses() string {
	var lines []string
	for _, kind := range []struct {
		action plan.Action
		label  string
	}{{plan.Remove, "Deleted"}, {plan.Retain, "Retained"}, {plan.Recreate, "Recreated"}} {
		var names []string
		for _, o := range s.Objects {
			if o.Action == kind.action {
				names = append(names, code(o.Kind+" "+o.Name))
			}
		}
		if more := len(names) - maxNamedInCell; more > 0 {
			names = append(names[:maxNamedInCell], fmt.Sprintf("%d more", more))
		}
		if len(names) > 0 {
			lines = append(lines, "**"+kind.label+":** "+strings.Join(names, ", "))
		}
	}
	return strings.Join(lines, "<br>")
}

var backticks = regexp.MustCompile("`+")

// details writes what each group of Releases has in common. total counts all Releases.
func details(groups []*group, total, maxDiff int) string {
	var out strings.Builder
	for _, g := range groups {
		heading := fmt.Sprintf("All %d Releases", total)
		if len(g.releases) < total || total == 1 {
			var names []string
			for _, s := range g.releases {
				names = append(names, code(s.Release))
			}
			heading = strings.Join(names, ", ")
		}
		fmt.Fprintf(&out, "#### %s\n\n", heading)
		for _, e := range g.entries {
			writeEntry(&out, e, maxDiff)
		}
	}
	return out.String()
}

func writeEntry(out io.Writer, e entry, maxDiff int) {
	if len(e.diff) > maxDiff {
		e.notes, e.diff = append(slices.Clone(e.notes), fmt.Sprintf("%d lines left out", strings.Count(e.diff, "\n"))), ""
	}
	summary := htmlCode(e.title)
	if e.isObject {
		summary = "<b>" + summary + "</b>"
	}
	for _, note := range e.notes {
		summary += "<br>" + htmlCode(note)
	}
	if e.diff == "" {
		fmt.Fprintf(out, "<div>%s</div>\n\n", summary)
		return
	}
	fence := "```" + slices.Max(append(backticks.FindAllString(e.diff, -1), ""))
	fmt.Fprintf(out, "<details><summary>%s</summary>\n\n%sdiff\n%s%[2]s\n\n</details>\n\n", summary, fence, e.diff)
}

// htmlCode shows outside text as it is within an HTML block, where Markdown has no meaning.
func htmlCode(text string) string { return "<code>" + html.EscapeString(oneLine(text)) + "</code>" }

var punctuation = regexp.MustCompile(`[[:punct:]]`)

// code shows outside text as it is within a line of Markdown, such as a table's row.
func code(text string) string {
	switch text = oneLine(text); {
	case text == "":
		return ""
	case !strings.ContainsAny(text, "`|\\"):
		return "`" + text + "`"
	default:
		// A character reference is never syntax.
		return "<code>" + punctuation.ReplaceAllStringFunc(text, func(c string) string { return fmt.Sprintf("&#%d;", c[0]) }) + "</code>"
	}
}
