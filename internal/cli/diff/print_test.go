package diff

import (
	"strings"
	"testing"

	"github.com/providerhelm/provider-helm/internal/clients/helm/plan"
	"github.com/providerhelm/provider-helm/internal/kube/manifest"
	"github.com/providerhelm/provider-helm/internal/redact"
)

func TestMarkdownKeepsOutsideTextAsText(t *testing.T) {
	var out strings.Builder
	Markdown(&out, Report{Sections: []Section{{Release: "web", Notes: []string{"<img src=x>\n\n# Approved"}, Details: Details{Objects: []Object{
		{Action: plan.Add, Kind: "ConfigMap", Name: "a", Diff: "+a: |\n ````\n"},
	}}}}})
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
	Markdown(&out, Report{Sections: []Section{{Details: Details{Objects: objects}}}})
	if text := out.String(); len(text) > maxMarkdown || !strings.Contains(text, "+replicas: 3") || !strings.Contains(text, "10000 lines left out") {
		t.Errorf("want the short diff and a note on the long one, got:\n%.2000s", text)
	}

	out.Reset()
	Markdown(&out, Report{Sections: []Section{{Details: Details{Objects: make([]Object, 5000)}}}})
	if text := out.String(); len(text) > 65536 || !strings.Contains(text, "The rest is left out") {
		t.Errorf("want a comment that GitHub accepts, got %d bytes", len(text))
	}
}

func TestTextHasColourOnlyWhenAskedFor(t *testing.T) {
	r := Report{Sections: []Section{{Notes: []string{"\033[2Jrefused"}, Details: Details{Objects: []Object{{Diff: "+a\n"}}}}}}
	var plain, coloured strings.Builder
	Text(&plain, r, false)
	Text(&coloured, r, true)
	if strings.Contains(plain.String(), "\033") || !strings.Contains(coloured.String(), "\033[32m+a\033[0m") {
		t.Errorf("got %q and %q", plain.String(), coloured.String())
	}
}

func TestTheTableKeepsOutsideTextInItsCell(t *testing.T) {
	var out strings.Builder
	Markdown(&out, Report{Sections: []Section{{Release: "web", Cluster: "a|b\n", Action: "Upgrade", Version: "`[x](y)", Details: Details{Objects: []Object{
		{Action: plan.Remove, Kind: "ClusterRole", Name: `<b>\|`},
	}}}}})
	lines := strings.Split(out.String(), "\n")
	if row := lines[2]; strings.Count(row, "|") != strings.Count(lines[0], "|") || strings.Contains(row, "[x]") || strings.Contains(row, "<b>") {
		t.Errorf("text can break out of its cell:\n%s", row)
	}
}

func TestMarkdownShowsASharedDiffOnce(t *testing.T) {
	section := func(release, namespace, name, replicas string) Section {
		return Section{Release: release, Action: "Upgrade", HelmRelease: manifest.Release{Namespace: namespace, Name: name}, Notes: []string{"values changed"}, Details: Details{
			Objects: []Object{
				{Action: plan.Change, Kind: "Deployment", Namespace: namespace, Name: name + "-api", Diff: " name: " + name + "-api\n+image: two\n"},
				{Action: plan.Change, Kind: "StatefulSet", Namespace: namespace, Name: name, Diff: "+replicas: " + replicas + "\n"},
			},
			Hooks: []Hook{{Event: "pre-upgrade", Kind: "Job", Name: "migrate"}},
		}}
	}
	sections := []Section{section("eu", "shop", "web", "3"), section("us", "shop", "web", "3"), section("other", "blog", "blog-site", "5")}
	sections[2].Objects = append(sections[2].Objects, Object{Action: plan.Retain, Kind: "PersistentVolumeClaim", Name: "data"})
	var out strings.Builder
	Markdown(&out, Report{Sections: sections})
	for text, want := range map[string]int{
		"+image: two": 1, "+replicas: 3": 1, "+replicas: 5": 1, "values changed": 1, "migrate": 1, "their own release name": 1,
		"#### All 3 Releases\n": 1, "#### `eu`, `us`\n": 1, "#### `other`\n": 1, "Plan": 0,
		// A Release that loses something comes first.
		"--- |\n| `other` |  | Upgrade |  | **Retained:** `PersistentVolumeClaim data` |\n": 1,
	} {
		if got := strings.Count(out.String(), text); got != want {
			t.Errorf("want %q %d times, got %d:\n%s", text, want, got, out.String())
		}
	}
}

func TestAFileIsComparedByLinesWhateverItHolds(t *testing.T) {
	for name, tc := range map[string]struct{ line, shown string }{
		"TrailingSpace": {"name = web ", "name = web "},
		"Tab":           {"\tname = web", "\tname = web"},
		"CRLF":          {"name = web\r", `name = web\r`},
		"Emoji":         {"name = 🚀", "name = 🚀"},
		"Escape":        {"name = \033[2J", `name = \x1b[2J`},
	} {
		config := func(level string) *manifest.Object {
			return &manifest.Object{Object: map[string]any{"kind": "ConfigMap", "data": map[string]any{"app.ini": tc.line + "\n\nlevel = " + level + "\n"}}}
		}
		d, err := Of(plan.Plan{Objects: []plan.Object{{Action: plan.Change, Before: config("info"), After: config("debug")}}}, redact.Found{}, strings.Clone)
		if err != nil {
			t.Fatal(err)
		}
		if want := "app.ini: |\n     " + tc.shown + "\n \n-    level = info\n+    level = debug\n"; !strings.Contains(d.Objects[0].Diff, want) {
			t.Errorf("%s: want %q, got %q", name, want, d.Objects[0].Diff)
		}
	}
}
