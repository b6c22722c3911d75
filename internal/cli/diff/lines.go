package diff

import (
	"slices"
	"strings"

	"k8s.io/apimachinery/pkg/util/sets"

	"github.com/providerhelm/provider-helm/internal/redact"
)

// lines masks two versions of a text, and marks each line whose change the masks would hide.
func (m masker) lines(before, after string) (b, a string) {
	from, to := mapLines(before, m.text), mapLines(after, m.text)
	if before == after {
		return joinLines(from), joinLines(to)
	}
	maskReplaced(from, to)
	shown, present := sets.New(from...), sets.New(mapLines(before, m.random)...)
	for i, line := range mapLines(after, m.random) {
		if shown.Has(to[i]) && !present.Has(line) && strings.Contains(to[i], redact.Mask) {
			text, endsInReturn := strings.CutSuffix(to[i], "\r")
			if to[i] = text + changedMark; endsInReturn {
				to[i] += "\r"
			}
		}
	}
	return joinLines(from), joinLines(to)
}

// maskReplaced masks the live text that stands where a secret will. It is an earlier secret, even
// if no revision knows it, as after an edit by hand.
func maskReplaced(from, to []string) {
	before, after := sets.New(from...), sets.New(to...)
	for _, line := range to {
		start, mask := firstMask(line)
		if mask == "" || before.Has(line) || strings.TrimSpace(start) == "" && len(from) > 1 {
			continue
		}
		i := slices.IndexFunc(from, func(old string) bool { return strings.HasPrefix(old, start) && !after.Has(old) })
		if i < 0 {
			continue
		}
		for _, d := range slices.Backward(redact.Differences(from[i], line)) {
			_, hasMask := firstMask(from[i][d.Start:d.End])
			if _, mask := firstMask(d.Other); mask != "" && hasMask == "" {
				from[i] = from[i][:d.Start] + mask + from[i][d.End:]
			}
		}
		// It is no counterpart of another line.
		after.Insert(from[i])
	}
}

// firstMask returns the first mask in a text, if any, and all before it.
func firstMask(text string) (start, mask string) {
	start = text
	for _, candidate := range []string{redact.Mask, redact.RandomMask} {
		if before, _, found := strings.Cut(start, candidate); found {
			start, mask = before, candidate
		}
	}
	return start, mask
}

func mapLines(text string, change func(string) string) []string {
	lines := strings.Split(text, "\n")
	for i, line := range lines {
		lines[i] = change(line)
	}
	return lines
}

// joinLines gives a generated block, such as a key, one line, because its length varies.
func joinLines(lines []string) string {
	return strings.Join(slices.CompactFunc(lines, func(a, b string) bool {
		return a == b && strings.TrimSpace(a) == redact.RandomMask
	}), "\n")
}
