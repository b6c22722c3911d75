package status

import (
	"bufio"
	"cmp"
	"fmt"
	"io"
	"path"
	"strconv"
	"strings"
	"text/tabwriter"
	"time"
	"unicode"
	"unicode/utf8"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/util/duration"

	"github.com/providerhelm/provider-helm/apis/common"
)

const (
	padding = 3
	// The last column holds a message. It is cut to what a terminal has left, but to no less than
	// minMessage, and elsewhere to pipedMessage.
	minMessage, pipedMessage = 40, 120
)

// A Table prints a Report as kubectl would.
type Table struct {
	// Wide adds columns, and shows messages whole.
	Wide bool
	// Namespaces adds the column NAMESPACE.
	Namespaces bool
	// Width is that of the terminal, or 0 if there is none.
	Width int
	Now   time.Time
}

// A column of rows of type T is printed if it is shown.
type column[T any] struct {
	header string
	shown  bool
	cell   func(T) string
}

// Print writes a table of the Releases and one of the budgets, unless that is empty.
func (t Table) Print(w io.Writer, r Report) error {
	// The buffer keeps its first error for Flush.
	out := bufio.NewWriter(w)
	t.write(out, cells(t.releaseColumns(), r.Releases))
	if len(r.Releases) > 0 && len(r.Budgets) > 0 {
		fmt.Fprintln(out)
	}
	t.write(out, cells(t.budgetColumns(), r.Budgets))
	return out.Flush()
}

func (t Table) releaseColumns() []column[Release] {
	deployed := func(r Release) common.DeployedRevision { return *cmp.Or(r.Deployed, &common.DeployedRevision{}) }
	drift := map[corev1.ConditionStatus]string{corev1.ConditionTrue: "Yes", corev1.ConditionFalse: "No", corev1.ConditionUnknown: "Unknown"}
	return []column[Release]{
		{"NAMESPACE", t.Namespaces, func(r Release) string { return r.Namespace }},
		{"NAME", true, func(r Release) string { return r.Name }},
		{"CONFIG", true, t.config},
		{"HELM-RELEASE", t.Wide, func(r Release) string { return path.Join(r.Target.Namespace, r.Target.Name) }},
		{"CHART", true, func(r Release) string { return r.Chart }},
		{"DEPLOYED", true, deployedVersion},
		{"WANTED", true, func(r Release) string { return r.Wanted }},
		{"APP-VERSION", t.Wide, func(r Release) string { return deployed(r).AppVersion }},
		{"REVISION", t.Wide, func(r Release) string { return revisionNumber(deployed(r)) }},
		{"SYNCED", t.Wide, func(r Release) string { return string(r.Synced) }},
		{"READY", true, func(r Release) string { return string(r.Ready) }},
		{"REASON", true, func(r Release) string { return string(r.Reason) }},
		{"SINCE", true, func(r Release) string { return t.age(r.Since) }},
		{"DRIFT", true, func(r Release) string { return drift[r.Drifted] }},
		{"CAUSE", true, func(r Release) string { return r.Cause }},
	}
}

func (t Table) budgetColumns() []column[Budget] {
	return []column[Budget]{
		{"BUDGET", true, func(b Budget) string { return b.Name }},
		{"MAX", true, func(b Budget) string { return strconv.Itoa(b.Places) }},
		{"SELECTED", true, func(b Budget) string { return strconv.Itoa(b.Selected) }},
		{"WAITING", true, func(b Budget) string { return strconv.Itoa(b.Waiting) }},
		{"TAKEN", true, func(b Budget) string { return strconv.Itoa(len(b.Holders)) }},
		{"HOLDERS", t.Wide, holders},
		{"STATUS", true, func(b Budget) string { return b.Message }},
	}
}

func (t Table) config(r Release) string {
	config := r.Target.ProviderConfig
	if t.Wide {
		config = path.Join(r.Target.ProviderConfigKind, config)
	}
	if r.MovesTo != "" {
		config += "→" + r.MovesTo
	}
	return config
}

// deployedVersion tells a release whose version is not in status from one that is not installed.
func deployedVersion(r Release) string {
	if r.Deployed == nil {
		return ""
	}
	return cmp.Or(r.Deployed.Version, "unknown")
}

func revisionNumber(d common.DeployedRevision) string {
	if d.Revision == 0 {
		return ""
	}
	return strconv.Itoa(d.Revision)
}

func (t Table) age(since time.Time) string {
	if since.IsZero() {
		return ""
	}
	return duration.HumanDuration(max(t.Now.Sub(since), 0))
}

func holders(b Budget) string {
	var all []string
	for _, h := range b.Holders {
		all = append(all, path.Join(h.Namespace, h.Name)+"="+string(h.State))
	}
	return strings.Join(all, ",")
}

// cells returns the headers and a line for each row, or nothing if there is no row.
func cells[T any](columns []column[T], rows []T) [][]string {
	if len(rows) == 0 {
		return nil
	}
	lines := make([][]string, 1+len(rows))
	for _, c := range columns {
		if !c.shown {
			continue
		}
		lines[0] = append(lines[0], c.header)
		for i, row := range rows {
			lines[i+1] = append(lines[i+1], cmp.Or(plain(c.cell(row)), "-"))
		}
	}
	return lines
}

// plain makes a text one line that cannot steer the terminal. Tenants and their charts write these texts.
func plain(text string) string {
	return strings.Join(strings.FieldsFunc(text, func(r rune) bool { return r == ' ' || !unicode.IsPrint(r) }), " ")
}

func (t Table) write(out *bufio.Writer, lines [][]string) {
	if len(lines) == 0 {
		return
	}
	last, room := len(lines[0])-1, t.roomForMessages(lines)
	table := tabwriter.NewWriter(out, 0, 0, padding, ' ', 0)
	for _, line := range lines {
		if !t.Wide {
			line[last] = cutMiddle(line[last], room)
		}
		fmt.Fprintln(table, strings.Join(line, "\t"))
	}
	_ = table.Flush() // Only out can fail.
}

func (t Table) roomForMessages(lines [][]string) int {
	if t.Width == 0 {
		return pipedMessage
	}
	room := t.Width
	for i := range len(lines[0]) - 1 {
		widest := 0
		for _, line := range lines {
			widest = max(widest, utf8.RuneCountInString(line[i]))
		}
		room -= widest + padding
	}
	return max(room, minMessage)
}

// cutMiddle keeps both ends, because a message starts with what failed and ends with why.
func cutMiddle(text string, limit int) string {
	runes := []rune(text)
	if len(runes) <= limit {
		return text
	}
	start := limit / 2
	end := limit - start - 1
	return string(runes[:start]) + "…" + string(runes[len(runes)-end:])
}

// Summary counts the Releases by how they are doing. The first lines of a long table have scrolled away by its end.
func (r Report) Summary() string {
	counts := map[urgency]int{}
	for _, row := range r.Releases {
		counts[row.urgency]++
	}
	var parts []string
	for u, words := range []string{failing: "failing", stopped: "waiting for a person", unfinished: "working or waiting", drifted: "drifted", ready: "ready"} {
		if n := counts[urgency(u)]; n > 0 {
			parts = append(parts, fmt.Sprintf("%d %s", n, words))
		}
	}
	return "Releases: " + strings.Join(parts, ", ")
}
