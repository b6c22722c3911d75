package main

import (
	"cmp"
	"fmt"
	"io"
	"maps"
	"runtime"
	"slices"
	"strconv"
	"time"
)

const mib = 1 << 20

// A row is one piece of work, done by the provider or by the CLI.
type row struct {
	work, by, note string
	// units is how many releases or polls share the cost.
	units int
	wall  time.Duration
	cost
	// control is nil for the CLI, which has no control plane.
	target, control tally
}

// each returns one unit's share of n.
func (r *row) each(n int) string {
	if n%r.units == 0 {
		return strconv.Itoa(n / r.units)
	}
	// Never rounded to 0, which is a claim of its own.
	return fmt.Sprintf("%.2f", max(0.01, float64(n)/float64(r.units)))
}

type report struct {
	rows []*row
	// remarks say which scenarios are missing, and why.
	remarks []string
}

func (rep *report) add(rows ...*row) { rep.rows = append(rep.rows, rows...) }

func (rep *report) print(w io.Writer, breakdown bool) {
	if len(rep.rows) > 0 {
		rep.printTable(w)
	}
	for _, remark := range slices.Concat(rep.medians(), rep.remarks) {
		fmt.Fprintf(w, "\n%s\n", remark)
	}
	if !breakdown {
		return
	}
	for _, r := range rep.rows {
		if len(r.target)+len(r.control) == 0 {
			continue
		}
		fmt.Fprintf(w, "\n### %s (%s)\n\n| Cluster | Request | Count | Each |\n|---|---|--:|--:|\n", r.work, r.by)
		r.printRequests(w, "target", r.target)
		r.printRequests(w, "control", r.control)
	}
}

// medians compares the provider's CPU with each other's, for work that both have done more than once.
func (rep *report) medians() (remarks []string) {
	type series struct{ work, by string }
	cpu := map[series][]time.Duration{}
	for _, r := range rep.rows {
		s := series{r.work, r.by}
		cpu[s] = append(cpu[s], r.cpu)
	}
	for s, theirs := range cpu {
		own := cpu[series{s.work, ours}]
		// After a failed run, the rest would be paired wrongly.
		if s.by == ours || len(own) < 2 || len(own) != len(theirs) {
			continue
		}
		var ratios []float64
		for i := range own {
			ratios = append(ratios, own[i].Seconds()/theirs[i].Seconds())
		}
		slices.Sort(ratios)
		n := len(ratios)
		median := (ratios[(n-1)/2] + ratios[n/2]) / 2
		remarks = append(remarks, fmt.Sprintf("%s: the provider takes %.2f of the CPU of %s, as the median of %.2f.", s.work, median, s.by, ratios))
	}
	slices.Sort(remarks)
	return remarks
}

func (rep *report) printTable(w io.Writer) {
	fmt.Fprintln(w, "| Work | By | Time | CPU each | Peak memory | Target requests each | Control-plane writes each | Notes |")
	fmt.Fprintln(w, "|---|---|--:|--:|--:|--:|--:|---|")
	for _, r := range rep.rows {
		writes := ""
		if r.control != nil {
			writes = r.each(r.control.writes())
		}
		fmt.Fprintf(w, "| %s | %s | %s | %s | %d MiB | %s | %s | %s |\n",
			r.work, r.by, duration(r.wall), duration(r.cpu/time.Duration(r.units)), r.peak/mib, r.each(r.target.total()), writes, r.note)
	}
	fmt.Fprintf(w, "\nMeasured on %d cores (%s), shared with the API servers. \"Each\" is per release unless noted. Requests are counted at the API server, watches aside. "+
		"CPU and peak memory (proportional set size) count the provider's workers. The CLI's memory is that of one process, of up to %d at once.\n", runtime.NumCPU(), runtime.GOARCH, cliProcesses)
}

func (r *row) printRequests(w io.Writer, cluster string, t tally) {
	mostFirst := func(a, b request) int { return cmp.Or(t[b]-t[a], cmp.Compare(a.String(), b.String())) }
	for _, req := range slices.SortedFunc(maps.Keys(t), mostFirst) {
		fmt.Fprintf(w, "| %s | %s | %d | %s |\n", cluster, req, t[req], r.each(t[req]))
	}
}

func (r request) String() string {
	s := r.verb + " " + r.resource
	if r.dryRun {
		s += ", dry run"
	}
	if r.refusal != 0 {
		s += fmt.Sprintf(" (%d)", r.refusal)
	}
	return s
}

func duration(d time.Duration) string {
	switch ms := d.Seconds() * 1000; {
	case ms < 10:
		return fmt.Sprintf("%.2f ms", ms)
	case ms < 1000:
		return fmt.Sprintf("%.0f ms", ms)
	default:
		return fmt.Sprintf("%.1f s", d.Seconds())
	}
}
