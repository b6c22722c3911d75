package cli

import (
	"context"
	"encoding/json"
	"fmt"
	"os"
	"strings"
	"time"

	"github.com/alecthomas/kingpin/v2"
	"github.com/go-logr/logr"
	"github.com/pkg/errors"
	"golang.org/x/term"
	"k8s.io/apimachinery/pkg/labels"
	"k8s.io/client-go/rest"
	"k8s.io/klog/v2"
	ctrl "sigs.k8s.io/controller-runtime"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/providerhelm/provider-helm/internal/cli/status"
)

const statusHelp = `It reads only the control plane, and needs only the right to list Releases. Without -n or -A it shows
the context's namespace and the cluster-scoped Releases.

Examples:
  provider status -A --not-ready
  provider status -A --provider-config production -l app=postgres
  provider status -n shop web -o wide
`

func defineStatus(c *kingpin.CmdClause) command {
	conn, q := &connection{}, status.Query{}
	c.Arg("names", "Releases to show. Default: all.").StringsVar(&q.Names)
	all := c.Flag("all-namespaces", "Show the Releases of all namespaces, and the cluster-scoped ones.").Short('A').Bool()
	selector := c.Flag("selector", "Label selector of the Releases to show.").Short('l').String()
	c.Flag("provider-config", "Show only the Releases on a ProviderConfig of this name.").PlaceHolder("NAME").StringVar(&q.ProviderConfig)
	c.Flag("not-ready", "Show only the Releases that are not Ready, fail or are paused.").BoolVar(&q.NotReady)
	format := c.Flag("output", "Format: table, wide or json.").Short('o').Default("table").Enum("table", "wide", "json")
	conn.register(c, "the control plane", "Show only the namespaced Releases in this namespace.")

	return func(ctx context.Context) (_ int, err error) {
		if q.Selector, err = labels.Parse(*selector); err != nil {
			return exitError, errors.Wrap(err, "cannot parse --selector")
		}
		cfg, namespace, err := conn.open()
		if err != nil {
			return exitError, err
		}
		if !*all {
			q.Namespace, q.OnlyNamespaced = namespace, conn.namespace != ""
		}
		report, err := readStatus(ctx, cfg, q)
		if err != nil {
			return exitError, err
		}
		if *format == "json" {
			out := json.NewEncoder(os.Stdout)
			out.SetIndent("", "  ")
			out.SetEscapeHTML(false)
			err = out.Encode(report)
		} else {
			width, _, _ := term.GetSize(int(os.Stdout.Fd())) // It is 0 for a pipe or a file.
			err = status.Table{Wide: *format == "wide", Namespaces: !q.OnlyNamespaced, Width: max(width, 0), Now: time.Now()}.Print(os.Stdout, report)
			fmt.Fprint(os.Stderr, statusFooter(report, q))
		}
		if len(report.Forbidden) > 0 {
			fmt.Fprintf(os.Stderr, "Not shown, because you may not list them: %s\n", strings.Join(report.Forbidden, ", "))
		}
		if err != nil {
			return exitError, err
		}
		return exitUnchanged, report.Missing(q)
	}
}

func readStatus(ctx context.Context, cfg *rest.Config, q status.Query) (status.Report, error) {
	ctrl.SetLogger(logr.Discard())
	klog.SetLogger(logr.Discard())
	scheme, err := newScheme()
	if err != nil {
		return status.Report{}, err
	}
	c, err := client.New(cfg, client.Options{Scheme: scheme, Mapper: status.Mapper()})
	if err != nil {
		return status.Report{}, errors.Wrap(err, "cannot connect to the control plane")
	}
	return status.Read(ctx, c, q)
}

// statusFooter is what goes to standard error after a table.
func statusFooter(r status.Report, q status.Query) string {
	switch {
	case len(r.Releases) > 1:
		return "\n" + r.Summary() + "\n"
	case len(r.Releases) == 1:
		return ""
	case q.Namespace == "":
		return "No Releases found.\n"
	default:
		return fmt.Sprintf("No Releases found in the namespace %s. -A looks in all.\n", q.Namespace)
	}
}
