package cli

import (
	"context"
	"fmt"
	"os"
	"path"
	"slices"
	"strings"

	"github.com/alecthomas/kingpin/v2"
	"golang.org/x/term"

	"github.com/providerhelm/provider-helm/internal/cli/diff"
	"github.com/providerhelm/provider-helm/internal/cli/forecast"
	"github.com/providerhelm/provider-helm/internal/reconcile/decide"
)

const diffHelp = `It compares with the live objects, by dry runs where the credential allows them, and changes
nothing. Secrets are masked. ProviderConfigs, and the Secrets and ConfigMaps that the files lack,
come from the control plane. It exits 0 if nothing would change, 2 if something would, and 1 on
an error or if an object would be refused.

Examples:
  provider diff -f release.yaml
  provider diff -R -f releases/ --context control-plane -o markdown > comment.md
  crossplane render xr.yaml composition.yaml functions.yaml | provider diff -f -
`

func defineDiff(c *kingpin.CmdClause) command {
	f, conn, read := &flags{}, &connection{}, registerFiles(c)
	format := c.Flag("output", "Format: text, markdown or json.").Short('o').Default("text").Enum("text", "markdown", "json")
	conn.register(c, "the control plane", fileNamespaceHelp+" Default: the context's.")
	f.register(c.Flag, useDecisions)

	return func(ctx context.Context) (int, error) {
		cfg, namespace, err := conn.open()
		if err != nil {
			return exitError, err
		}
		set, err := read(namespace)
		if err != nil {
			return exitError, err
		}
		var diffs []forecast.Diff
		if err := withForecaster(ctx, cfg, f, func(ctx context.Context, forecaster *forecast.Forecaster) error {
			diffs = forecaster.Diff(ctx, set)
			return nil
		}); err != nil {
			return exitError, err
		}
		switch *format {
		case "json":
			err = printJSON(diffs)
		case "markdown":
			diff.Markdown(os.Stdout, sections(diffs))
		default:
			diff.Text(os.Stdout, sections(diffs), term.IsTerminal(int(os.Stdout.Fd())) && os.Getenv("NO_COLOR") == "")
		}
		return diffExitCode(diffs), err
	}
}

func diffExitCode(diffs []forecast.Diff) int {
	var forecasts []forecast.Forecast
	for _, d := range diffs {
		if slices.ContainsFunc(d.Objects, func(o diff.Object) bool { return o.Refusal != "" }) {
			return exitError
		}
		forecasts = append(forecasts, d.Forecast)
	}
	return exitCode(forecasts)
}

// sections has one for each Release that would change or fail, and one that counts the others.
func sections(diffs []forecast.Diff) (all []diff.Section) {
	for _, d := range diffs {
		if !d.Changes && d.Action != forecast.ActionError {
			continue
		}
		s := diff.Section{Title: fmt.Sprintf("Release %s: %s", path.Join(d.Namespace, d.Name), d.Action), Details: d.Details}
		if !strings.HasSuffix(d.WaitsFor, d.Reason) {
			s.Notes = []string{d.Reason}
		}
		switch {
		case d.FromVersion != "" && d.ToVersion != "" && d.FromVersion != d.ToVersion:
			s.Title += fmt.Sprintf(" %s %s → %s", d.Chart, d.FromVersion, d.ToVersion)
		case d.ToVersion != "":
			s.Title += fmt.Sprintf(" %s %s", d.Chart, d.ToVersion)
		}
		if d.Summary == "" && d.Action == decide.Upgrade {
			s.Notes = append(s.Notes, "a new revision, in which no object changes")
		}
		if d.WaitsFor != "" {
			s.Notes = append(s.Notes, "would wait for "+d.WaitsFor)
		}
		all = append(all, s)
	}
	switch unchanged := len(diffs) - len(all); {
	case unchanged == 1:
		all = append(all, diff.Section{Title: "1 Release would not change"})
	case unchanged > 1:
		all = append(all, diff.Section{Title: fmt.Sprintf("%d Releases would not change", unchanged)})
	}
	return all
}
