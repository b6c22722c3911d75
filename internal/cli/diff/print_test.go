package diff

import (
	"strings"
	"testing"

	"github.com/providerhelm/provider-helm/internal/clients/helm/plan"
)

func TestMarkdownKeepsOutsideTextAsText(t *testing.T) {
	var out strings.Builder
	Markdown(&out, []Section{{Title: "Release web", Notes: []string{"<img src=x>\n\n# Approved"}, Details: Details{Objects: []Object{
		{Action: plan.Add, Kind: "ConfigMap", Name: "a", Diff: "+a: |\n ````\n"},
	}}}})
	if text := out.String(); strings.Contains(text, "<img") || strings.Contains(text, "\n# ") || !strings.Contains(text, "\n```````diff\n") {
		t.Errorf("text can break out of its place:\n%s", text)
	}
}

func TestLongMarkdownLeavesOutTheLongestDiffs(t *testing.T) {
	objects := []Object{
		{Action: plan.Add, Kind: "CustomResourceDefinition", Name: "large", Diff: strings.Repeat("+description: long\n", 10000)},
		{Action: plan.Change, Kind: "Deployment", Name: "web", Diff: "+replicas: 3\n"},
	}
	var out strings.Builder
	Markdown(&out, []Section{{Details: Details{Objects: objects}}})
	if text := out.String(); len(text) > maxMarkdown || !strings.Contains(text, "+replicas: 3") || !strings.Contains(text, "10000 lines left out") {
		t.Errorf("want the short diff and a note on the long one, got:\n%.2000s", text)
	}

	out.Reset()
	Markdown(&out, []Section{{Details: Details{Objects: make([]Object, 5000)}}})
	if text := out.String(); len(text) > 65536 || !strings.Contains(text, "The rest is left out") {
		t.Errorf("want a comment that GitHub accepts, got %d bytes", len(text))
	}
}

func TestTextHasColourOnlyWhenAskedFor(t *testing.T) {
	sections := []Section{{Notes: []string{"\033[2Jrefused"}, Details: Details{Objects: []Object{{Diff: "+a\n"}}}}}
	var plain, coloured strings.Builder
	Text(&plain, sections, false)
	Text(&coloured, sections, true)
	if strings.Contains(plain.String(), "\033") || !strings.Contains(coloured.String(), "\033[32m+a\033[0m") {
		t.Errorf("got %q and %q", plain.String(), coloured.String())
	}
}
