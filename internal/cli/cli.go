// Package cli holds the commands of the provider's binary. run is the provider itself.
package cli

import (
	"context"
	"fmt"
	"os"
	"regexp"
	"runtime/debug"
	"strings"

	"github.com/alecthomas/kingpin/v2"
	ctrl "sigs.k8s.io/controller-runtime"

	"github.com/providerhelm/provider-helm/internal/clients/helm/worker"
)

const name = "provider-helm"

// version is set once, by Main.
var version string

// The exit codes.
const (
	exitUnchanged = 0
	exitError     = 1
	exitChanges   = 2
)

// A command does its work once its flags are set, and returns the exit code.
type command func(ctx context.Context) (int, error)

// Main runs the command line, and exits. Without a version it reports that of the Go module.
func Main(stamped string) {
	worker.ServeIfWorker()
	version = stamped
	if info, ok := debug.ReadBuildInfo(); ok && version == "" {
		version = info.Main.Version
	}
	app, commands := newApp()
	args := withoutEquals(os.Args[1:])
	if len(args) == 2 && args[0] == "--completion-bash" && !strings.HasPrefix(args[1], "-") {
		// The parser would take half a command's name for an argument of the default command.
		args = args[:1]
	}
	chosen, err := app.Parse(args)
	if err != nil {
		app.Fatalf("%s, try --help", err)
	}
	code, err := commands[chosen](ctrl.SetupSignalHandler())
	app.FatalIfError(err, "")
	os.Exit(code)
}

// shortWithEquals matches a short flag as kubectl's users write it, such as -o=json.
var shortWithEquals = regexp.MustCompile(`^(-[A-Za-z])=(.+)`)

// withoutEquals rewrites -n=shop as -nshop. The parser would take the sign for a part of the value.
func withoutEquals(args []string) (out []string) {
	for _, arg := range args {
		out = append(out, shortWithEquals.ReplaceAllString(arg, "$1$2"))
	}
	return out
}

func newApp() (*kingpin.Application, map[string]command) {
	app := kingpin.New("provider", "Keeps Helm releases in the state that Release objects describe.").Version(version).UsageWriter(os.Stdout)
	app.HelpFlag.Short('h')
	commands := map[string]command{}
	for _, c := range []struct {
		name, help, details string
		define              func(*kingpin.CmdClause) command
	}{
		{"run", "Run the provider. This is the default; run --help lists its flags.", "", defineRun},
		{"status", "List what runs where, with the Releases that need attention first.", statusHelp, defineStatus},
		{"validate", "Check manifests. Needs no cluster, network or Secret.", validateHelp, defineValidate},
		{"template", "Print what Releases would apply. Needs no cluster.", templateHelp, defineTemplate},
		{"diff", "Show what applying Releases would change on their clusters.", diffHelp, defineDiff},
		{"import", "Print Releases that adopt a cluster's Helm releases.", importHelp, defineImport},
		{"preflight", "Say what the provider would do to the Releases of a control plane.", preflightHelp, definePreflight},
		{"completion", "Print the script that completes commands and flags in a shell.", completionHelp, defineCompletion},
	} {
		commands[c.name] = c.define(app.Command(c.name, c.help).HelpLong(c.details))
	}
	const afterFlags = "{{with .Context.SelectedCommand}}{{.HelpLong}}{{end}}"
	return app.UsageTemplate(kingpin.DefaultUsageTemplate + afterFlags), commands
}

const completionHelp = `Examples:
  source <(provider completion bash)
  provider completion zsh > "${fpath[1]}/_provider"
`

func defineCompletion(c *kingpin.CmdClause) command {
	shell := c.Arg("shell", "bash or zsh.").Required().Enum("bash", "zsh")
	return func(context.Context) (int, error) {
		script := map[string]string{"bash": kingpin.BashCompletionTemplate, "zsh": kingpin.ZshCompletionTemplate}[*shell]
		_, err := fmt.Print(strings.ReplaceAll(script, "{{.App.Name}}", "provider"))
		return exitUnchanged, err
	}
}
