package cli

import (
	"slices"
	"strings"
	"testing"

	"github.com/alecthomas/kingpin/v2"
)

func TestCommandLines(t *testing.T) {
	for line, want := range map[string]string{
		"": "run", "-d -l --poll 1m": "run", "--no-enable-management-policies": "run", "run --debug": "run", "--shard-selector preflight": "run",
		"preflight --helm-version 4 -o json": "preflight", "preflight --poll=1m --leader-election": "preflight", "preflight -l team=shop web": "preflight",
		"diff -f - -f a.yaml --context x -n shop --poll 1m": "diff", "import -A": "import", "template -Rf releases": "template",
		"status -A -o=json -lteam=shop --not-ready": "status", "validate -f=- --helm-version 4 --poll 1m": "validate",
	} {
		app, _ := newApp()
		if got, err := app.Parse(withoutEquals(strings.Fields(line))); got != want || err != nil {
			t.Errorf("%q: want the command %s, got %q and %v", line, want, got, err)
		}
	}
}

func TestEachCommandShowsOnlyItsFlagsAndExamples(t *testing.T) {
	app, _ := newApp()
	for flag, want := range map[string]string{
		"poll": "run", "helm-version": "run validate template diff import preflight", "multi-tenant": "run diff preflight", "kubeconfig": "status diff import preflight",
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
