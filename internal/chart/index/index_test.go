package index

import (
	"fmt"
	"math/rand/v2"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"
	"github.com/google/go-cmp/cmp/cmpopts"
	"github.com/pkg/errors"

	"github.com/providerhelm/provider-helm/test/charthost"
)

const byteOrderMark = "\uFEFF"

const helmIndex = `apiVersion: v1
entries:
  before:
  - description: |
      Looks like a chart:

      demo:
      - version: 9.9.9
    version: 0.1.0
  demo:
  - digest: abc
    urls:
    - demo-1.10.tgz
    version: 1.10
  after: []
generated: "2026-01-01T00:00:00Z"
`

// indexForms all say the same of the chart demo.
var indexForms = map[string]struct {
	text  string
	split bool
}{
	"Helm":          {helmIndex, true},
	"CRLF":          {strings.ReplaceAll(helmIndex, "\n", "\r\n"), true},
	"ByteOrderMark": {byteOrderMark + strings.TrimPrefix(helmIndex, "apiVersion: v1\n"), true},
	"DocumentStart": {"# An index\n---\n" + helmIndex, true},
	"Comments":      {strings.ReplaceAll(helmIndex, "\n  demo:\n", "\n# note: x\n\n  demo: # ours\n  # - version: 3\n"), true},
	"QuotedName":    {strings.ReplaceAll(helmIndex, "\n  demo:\n", "\n  \"demo\":\n"), true},
	"IndentedLists": {"entries:\n    demo:\n        -   version: '1.10'\n            digest: abc\n            urls: [demo-1.10.tgz]", true},
	"Aliases":       {"entries:\n  before:\n  - urls: &u [demo-1.10.tgz]\n  demo:\n  - {version: '1.10', digest: abc, urls: *u}\n", false},
	"Flow":          {"entries: {demo: [{version: '1.10', digest: abc, urls: [demo-1.10.tgz]}]}", false},
	"JSON":          {"{\n\t\"entries\": {\"demo\": [{\"version\": \"1.10\", \"digest\": \"abc\", \"urls\": [\"demo-1.10.tgz\"]}]}}", false},
	"Indented":      {"  " + strings.ReplaceAll(helmIndex, "\n", "\n  "), false},
	"LongLine":      {"# " + strings.Repeat("x", maxLineBytes) + "\n" + helmIndex, false},
	"QuoteSpansKey": {strings.ReplaceAll(helmIndex, "- digest: abc", "- home: \"a\n  fake:\n    b\"\n    digest: abc"), false},
}

func lookUp(text, name string, maxParse int64) (entries []Entry, split bool, err error) {
	x, err := Read(strings.NewReader(text), maxParse)
	if err != nil {
		return nil, false, err
	}
	charts, err := x.Chart(name).Parse()
	if x.IsSplit() && !errors.Is(err, ErrNotSplit) {
		return charts[name], true, err
	}
	charts, err = x.Whole().Parse()
	return charts[name], false, err
}

func TestAnIndexThatDoesNotCompressIsRefusedEarly(t *testing.T) {
	endless := rand.NewChaCha8([32]byte{})
	if _, err := Read(endless, 1<<20); err == nil || !strings.Contains(err.Error(), "limit of 1 MiB") {
		t.Errorf("got %v, want an error that names the limit", err)
	}
}

func TestIndexForms(t *testing.T) {
	want := []Entry{{Version: "1.10", Digest: "abc", URLs: []string{"demo-1.10.tgz"}}}
	for name, form := range indexForms {
		got, split, err := lookUp(form.text, "demo", 1<<20)
		if diff := cmp.Diff(want, got); err != nil || diff != "" || split != form.split {
			t.Errorf("%s: error %v, read chart by chart %t, -want, +got:\n%s", name, err, split, diff)
		}
	}
}

func TestIndexRefused(t *testing.T) {
	for name, tc := range map[string]struct{ text, hint string }{
		"Empty":        {"\r\n", "empty"},
		"WebPage":      {"<!doctype html>\n<p>Hello</p>", "chart.repository"},
		"OtherYAML":    {"kind: ConfigMap\n", "chart.repository"},
		"BrokenEntry":  {"entries:\n  demo:\n  - version: [\n", "line 3"},
		"LargeAndFlow": {"entries: {demo: [" + strings.Repeat("{},", 1000) + "]}", "--max-index-size"},
	} {
		if _, _, err := lookUp(tc.text, "demo", 1000); err == nil || !strings.Contains(err.Error(), tc.hint) {
			t.Errorf("%s: want an error that mentions %q, got %v", name, tc.hint, err)
		}
	}
}

func TestLongChartIsParsedInBatches(t *testing.T) {
	const versions = 1500
	entries, split, err := lookUp(string(charthost.LargeIndex(1, versions)), "chart-0", 2*batchBytes)
	if err != nil || !split || len(entries) != versions {
		t.Fatalf("got %d entries, read chart by chart %t, error %v", len(entries), split, err)
	}
	for i, e := range entries {
		if e.Version != fmt.Sprintf("1.0.%d", i) {
			t.Fatalf("entry %d is %s", i, e.Version)
		}
	}
}

// Cutting an index up must not change what it says of any chart.
func FuzzIndex(f *testing.F) {
	for name, form := range indexForms {
		if name != "LongLine" {
			f.Add(form.text)
		}
	}
	f.Add("entries:\n  a:\n  - version: 1\n  a:\n  - version: 2\n---\nentries:\n  b: []\n")
	f.Fuzz(func(t *testing.T, text string) {
		x, err := Read(strings.NewReader(text), 1<<20)
		if err != nil {
			t.Fatal(err)
		}
		whole, _ := x.Whole().Parse()
		for name := range x.sections {
			_, _ = x.Chart(name).Parse() // must not panic, whether or not the whole is valid
		}
		for name, want := range whole {
			got, err := x.Chart(name).Parse()
			if diff := cmp.Diff(want, got[name], cmpopts.EquateEmpty()); x.IsSplit() && !errors.Is(err, ErrNotSplit) && diff != "" {
				t.Errorf("%q: -whole, +split:\n%s", name, diff)
			}
		}
	})
}
