package cli

import (
	"cmp"
	"context"
	"fmt"
	"os"
	"path"
	"slices"
	"strings"

	"github.com/alecthomas/kingpin/v2"
	"github.com/pkg/errors"
	"golang.org/x/term"

	"github.com/providerhelm/provider-helm/internal/cli/diff"
	"github.com/providerhelm/provider-helm/internal/cli/files"
	"github.com/providerhelm/provider-helm/internal/cli/forecast"
	"github.com/providerhelm/provider-helm/internal/reconcile/decide"
)

const diffHelp = `It compares with the live objects, by dry runs where the credential allows them, and changes
nothing. Secrets are masked. It also shows the Releases that read a Secret, ConfigMap or ProviderConfig
of the files, and those that a rendered composite no longer composes. It exits 0 if nothing would
change, 2 if something would or may, and 1 on an error or if an object would be refused.

Examples:
  provider diff -f release.yaml
  provider diff -R -f releases/ --base main/releases/ --context control-plane -o markdown > comment.md
  crossplane render xr.yaml composition.yaml functions.yaml | provider diff -f -
`

func defineDiff(c *kingpin.CmdClause) command {
	f, conn, manifests := &flags{}, &connection{}, registerPaths(c)
	base := c.Flag("base", "What the files were before: a file or a folder. Objects that are only there count as deleted. Can be repeated.").PlaceHolder("PATH").Strings()
	format := c.Flag("output", "Format: text, markdown or json.").Short('o').Default("text").Enum("text", "markdown", "json")
	conn.register(c, "the control plane", fileNamespaceHelp+" Default: the context's.")
	f.register(c.Flag, useDecisions)

	return func(ctx context.Context) (int, error) {
		cfg, namespace, err := conn.open()
		if err != nil {
			return exitError, err
		}
		in, err := readInput(manifests(namespace), *base)
		if err != nil {
			return exitError, err
		}
		var diffs []forecast.Diff
		var notes []string
		if err := withForecaster(ctx, cfg, f, func(ctx context.Context, forecaster *forecast.Forecaster) (err error) {
			diffs, notes, err = forecaster.Diff(ctx, in)
			return err
		}); err != nil {
			return exitError, err
		}
		switch *format {
		case "json":
			err = printJSON(diffs)
			for _, note := range notes {
				fmt.Fprintln(os.Stderr, note)
			}
		case "markdown":
			diff.Markdown(os.Stdout, report(diffs, notes))
		default:
			diff.Text(os.Stdout, report(diffs, notes), term.IsTerminal(int(os.Stdout.Fd())) && os.Getenv("NO_COLOR") == "")
		}
		return diffExitCode(diffs), err
	}
}

// readInput reads the files and their base. Neither needs to hold a Release.
func readInput(o files.Options, base []string) (forecast.Input, error) {
	in := forecast.Input{Namespace: o.Namespace}
	// The flag parser turns a lone dash into nothing.
	if slices.Contains(base, "") || slices.Contains(base, files.Stdin) {
		return in, errors.New("--base cannot be empty or standard input: name a file or a folder")
	}
	set, err := files.Read(o)
	if err != nil && !errors.Is(err, files.ErrNoRelease) {
		return in, err
	}
	if len(set.Objects) == 0 && slices.Contains(o.Paths, files.Stdin) {
		// The program before the pipe has failed, and nobody means to delete all of the base.
		return in, err
	}
	// The change may be what corrects the base.
	o.Paths, o.Unchecked = base, true
	before, err := files.Read(o)
	if !errors.Is(err, files.ErrNoRelease) {
		return in, errors.Wrap(err, "--base")
	}
	in.Files, in.Base = set, before.Objects
	return in, nil
}

func fails(d forecast.Diff) bool {
	return d.Action == forecast.ActionError || slices.ContainsFunc(d.Objects, func(o diff.Object) bool { return o.Refusal != "" })
}

func diffExitCode(diffs []forecast.Diff) int {
	switch {
	case slices.ContainsFunc(diffs, fails):
		return exitError
	case slices.ContainsFunc(diffs, func(d forecast.Diff) bool { return d.Changes }):
		return exitChanges
	default:
		return exitUnchanged
	}
}

// report has a section for each Release that would change, fail or be deleted, and a note that counts the others.
func report(diffs []forecast.Diff, notes []string) diff.Report {
	r := diff.Report{Notes: notes}
	for _, d := range diffs {
		if d.Changes || d.Deleted || fails(d) {
			r.Sections = append(r.Sections, section(d))
		}
	}
	switch unchanged := len(diffs) - len(r.Sections); {
	case len(diffs) == 0:
		r.Notes = append(r.Notes, "No Release would change")
	case unchanged == 1:
		r.Notes = append(r.Notes, "1 Release would not change")
	case unchanged > 1:
		r.Notes = append(r.Notes, fmt.Sprintf("%d Releases would not change", unchanged))
	}
	return r
}

func section(d forecast.Diff) diff.Section {
	s := diff.Section{
		Release: path.Join(d.Namespace, d.Name), Cluster: fromTo(d.FromProviderConfig, d.ProviderConfig), HelmRelease: d.HelmRelease,
		Action: string(d.Action), Version: d.Chart + " " + fromTo(d.FromVersion, d.ToVersion),
		Fails: fails(d), Waits: d.WaitsFor != "", PlanID: d.PlanID, Details: d.Details,
	}
	if d.Cause != "" && !strings.Contains(d.Reason, d.Cause) {
		s.Notes = append(s.Notes, d.Cause)
	}
	if !strings.HasSuffix(d.WaitsFor, d.Reason) {
		s.Notes = append(s.Notes, d.Reason)
	}
	if d.Summary == "" && d.Action == decide.Upgrade {
		s.Notes = append(s.Notes, "a new revision, in which no object changes")
	}
	if d.WaitsFor != "" {
		s.Notes = append(s.Notes, "would wait for "+d.WaitsFor)
	}
	return s
}

// fromTo shows a change of a value. Either side may be empty.
func fromTo(from, to string) string {
	if from == "" || to == "" || from == to {
		return cmp.Or(to, from)
	}
	return from + " → " + to
}
