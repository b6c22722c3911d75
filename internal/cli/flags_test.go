package cli

import (
	"flag"
	"fmt"
	"os"
	"strings"
	"testing"

	"github.com/alecthomas/kingpin/v2"
	"github.com/google/go-cmp/cmp"
)

var update = flag.Bool("update", false, "rewrite docs/flags.md")

const flagsPreface = `# Flags

<!-- Generated from the program by make generate. -->

Set them in a DeploymentRuntimeConfig, as arguments or variables. Each switch has a form with ` + "`--no-`" + `.
With no command the binary runs the provider, which finds its control plane through ` + "`KUBECONFIG`" + `, else in-cluster.
[The other commands](commands.md) accept these flags too, and list those that bear on them in their help.

| Flag | Variable | Default | Meaning |
|---|---|---|---|
`

func TestFlagsAreDocumented(t *testing.T) {
	const page = "../../docs/flags.md"
	app := kingpin.New(name, "")
	(&flags{}).register(app.Flag, useRun)
	var want strings.Builder
	want.WriteString(flagsPreface)
	for _, f := range app.Model().Flags {
		if f.Hidden || f.Name == "help" {
			continue
		}
		short := ""
		if f.Short != 0 {
			short = fmt.Sprintf(", `-%c`", f.Short)
		}
		fmt.Fprintf(&want, "| `--%s`%s | `%s` | %s | %s |\n", f.Name, short, f.Envar, strings.Join(f.Default, ""), f.Help)
	}
	if *update {
		if err := os.WriteFile(page, []byte(want.String()), 0o644); err != nil {
			t.Fatal(err)
		}
	}
	got, err := os.ReadFile(page)
	if err != nil {
		t.Fatal(err)
	}
	if diff := cmp.Diff(want.String(), string(got)); diff != "" {
		t.Errorf("%s is stale; run make generate (-want +got):\n%s", page, diff)
	}
}
