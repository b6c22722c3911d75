package main

import (
	"slices"
	"strings"
	"testing"

	"github.com/alecthomas/kingpin/v2"
)

func TestCommandLines(t *testing.T) {
	for line, want := range map[string]string{
		"": "run", "-d -l --poll 1m": "run", "--no-enable-management-policies": "run", "--debug run": "run", "--shard-selector preflight": "run",
		"--helm-version 4 -l preflight -o json": "preflight", "preflight --poll=1m -l": "preflight", "preflight -l team=shop web": "preflight",
		"diff -f - -f a.yaml --context x -n shop --poll 1m": "diff", "import -A": "import", "template -Rf releases": "template",
	} {
		app, _ := newApp()
		if got, err := app.Parse(modernize(strings.Fields(line))); got != want || err != nil {
			t.Errorf("%q: want the command %s, got %q and %v", line, want, got, err)
		}
	}
}

func TestEarlierCommandLinesKeepTheirMeaning(t *testing.T) {
	for line, want := range map[string]string{
		"-ld preflight":                        "preflight --leader-election --debug",
		"preflight -dl -ojson":                 "preflight --debug --leader-election --output=json",
		"--shard-selector preflight preflight": "preflight --shard-selector=preflight",
		"--no-enable-secret-cache -s 1h run":   "run --no-enable-secret-cache --sync=1h",
		"preflight -l team=shop":               "preflight -l team=shop",
		"--completion-bash preflight --":       "--completion-bash preflight --",
		"help preflight":                       "help preflight",
	} {
		if got := strings.Join(modernize(strings.Fields(line)), " "); got != want {
			t.Errorf("%q: want %q, got %q", line, want, got)
		}
	}
}

func TestEachCommandShowsOnlyItsFlagsAndExamples(t *testing.T) {
	app, _ := newApp()
	for flag, want := range map[string]string{
		"poll": "run", "helm-version": "run template diff import preflight", "multi-tenant": "run diff preflight", "kubeconfig": "diff import preflight",
		"trusted-namespaces": "run diff preflight",
	} {
		var got []string
		for _, c := range app.Model().Commands {
			if slices.ContainsFunc(c.Flags, func(f *kingpin.FlagModel) bool { return f.Name == flag && !f.Hidden }) {
				got = append(got, c.Name)
			}
			if c.Name != "run" && !strings.Contains(c.HelpLong, "provider "+c.Name) {
				t.Errorf("%s has no example", c.Name)
			}
		}
		if strings.Join(got, " ") != want {
			t.Errorf("want --%s shown by %s, got %v", flag, want, got)
		}
	}
}
