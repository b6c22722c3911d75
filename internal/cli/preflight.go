package cli

import (
	"cmp"
	"context"
	"encoding/json"
	"fmt"
	"os"
	"slices"
	"strings"
	"text/tabwriter"

	"github.com/alecthomas/kingpin/v2"
	"github.com/pkg/errors"
	"k8s.io/apimachinery/pkg/labels"

	"github.com/providerhelm/provider-helm/internal/cli/forecast"
	"github.com/providerhelm/provider-helm/internal/reconcile/inputs"
)

const preflightHelp = `It changes nothing. It exits 0 if nothing would change, 2 if something would, and 1 on an error.

Examples:
  provider preflight --context control-plane
  provider preflight -l team=shop -o json
  provider preflight -n shop web database
`

func definePreflight(c *kingpin.CmdClause) command {
	f, conn := &flags{}, &connection{}
	names := c.Arg("names", "Releases to check. Default: all.").Strings()
	selector := c.Flag("selector", "Label selector of the Releases to check.").Short('l').String()
	format := c.Flag("output", "Format: table or json.").Short('o').Default("table").Enum("table", "json")
	conn.register(c, "the control plane", "Check only the namespaced Releases in this namespace.")
	f.register(c.Flag, useDecisions)

	return func(ctx context.Context) (int, error) {
		cfg, _, err := conn.open()
		if err != nil {
			return exitError, err
		}
		var forecasts []forecast.Forecast
		if err := withForecaster(ctx, cfg, f, func(ctx context.Context, forecaster *forecast.Forecaster) error {
			chosen, err := choose(forecaster.Stored, conn.namespace, *selector, *names)
			forecasts = forecaster.Preflight(ctx, chosen)
			return err
		}); err != nil {
			return exitError, err
		}
		if *format == "json" {
			return exitCode(forecasts), printJSON(forecasts)
		}
		return exitCode(forecasts), printTable(forecasts)
	}
}

// choose returns the Releases that match, sorted. An empty namespace, selector or list of names matches all.
func choose(all []inputs.Release, namespace, selector string, names []string) ([]inputs.Release, error) {
	matches, err := labels.Parse(selector)
	if err != nil {
		return nil, errors.Wrap(err, "cannot parse --selector")
	}
	chosen := slices.DeleteFunc(slices.Clone(all), func(r inputs.Release) bool {
		return namespace != "" && r.GetNamespace() != namespace || !matches.Matches(labels.Set(r.GetLabels())) || len(names) > 0 && !slices.Contains(names, r.GetName())
	})
	for _, name := range names {
		if !slices.ContainsFunc(chosen, func(r inputs.Release) bool { return r.GetName() == name }) {
			return nil, errors.Errorf("no Release named %s was found", name)
		}
	}
	slices.SortFunc(chosen, func(a, b inputs.Release) int {
		return cmp.Or(cmp.Compare(a.GetNamespace(), b.GetNamespace()), cmp.Compare(a.GetName(), b.GetName()))
	})
	return chosen, nil
}

func exitCode(forecasts []forecast.Forecast) int {
	switch {
	case slices.ContainsFunc(forecasts, func(f forecast.Forecast) bool { return f.Action == forecast.ActionError }):
		return exitError
	case slices.ContainsFunc(forecasts, func(f forecast.Forecast) bool { return f.Changes }):
		return exitChanges
	default:
		return exitUnchanged
	}
}

func printJSON[T forecast.Forecast | forecast.Diff](rows []T) error {
	out := json.NewEncoder(os.Stdout)
	out.SetIndent("", "  ")
	return out.Encode(rows)
}

func printTable(forecasts []forecast.Forecast) error {
	table := tabwriter.NewWriter(os.Stdout, 0, 0, 3, ' ', 0)
	// A tabwriter keeps its first error for Flush.
	fmt.Fprintln(table, "NAMESPACE\tRELEASE\tACTION\tWHY")
	for _, f := range forecasts {
		fmt.Fprintf(table, "%s\t%s\t%s\t%s\n", f.Namespace, f.Name, f.Action, strings.Join(strings.Fields(f.Reason), " "))
	}
	return table.Flush()
}
