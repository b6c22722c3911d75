package main

import (
	"context"
	"encoding/json"
	"fmt"
	"io"
	"os"
	"strings"
	"text/tabwriter"

	"github.com/crossplane/crossplane-runtime/v2/pkg/logging"
	"github.com/go-logr/logr"
	"github.com/pkg/errors"
	"golang.org/x/term"
	"k8s.io/client-go/tools/cache"
	"k8s.io/klog/v2"
	ctrl "sigs.k8s.io/controller-runtime"
	ctrlcluster "sigs.k8s.io/controller-runtime/pkg/cluster"

	"github.com/providerhelm/provider-helm/internal/controller/release"
)

// The exit codes of preflight.
const (
	exitUnchanged = 0
	exitError     = 1
	exitChanges   = 2
)

// preflight prints what the provider would do to each Release, and returns the exit code.
func preflight(ctx context.Context, f *flags, format string) (int, error) {
	ctrl.SetLogger(logr.Discard())
	klog.SetLogger(logr.Discard())
	forecasts, err := forecast(ctx, f)
	if err != nil {
		return exitError, err
	}
	code := exitUnchanged
	for _, fc := range forecasts {
		switch {
		case fc.Action == release.ActionError:
			code = exitError
		case fc.Changes && code == exitUnchanged:
			code = exitChanges
		}
	}
	if format == "json" {
		out := json.NewEncoder(os.Stdout)
		out.SetIndent("", "  ")
		return code, out.Encode(forecasts)
	}
	return code, printTable(os.Stdout, forecasts)
}

func forecast(ctx context.Context, f *flags) ([]release.Forecast, error) {
	cfg, err := ctrl.GetConfig()
	if err != nil {
		return nil, errors.Wrap(err, "cannot find the control plane")
	}
	o, err := f.options(cfg, logging.NewNopLogger())
	if err != nil {
		return nil, err
	}
	scheme, err := newScheme()
	if err != nil {
		return nil, err
	}

	// A cache would wait for ever for a list that is refused.
	ctx, stop := context.WithCancelCause(ctx)
	defer stop(nil)
	control, err := ctrlcluster.New(cfg, func(o *ctrlcluster.Options) {
		o.Scheme = scheme
		o.Cache.DefaultWatchErrorHandler = func(_ context.Context, _ *cache.Reflector, err error) { stop(err) }
	})
	if err != nil {
		return nil, errors.Wrap(err, "cannot connect to the control plane")
	}
	go func() { stop(control.Start(ctx)) }()
	control.GetCache().WaitForCacheSync(ctx)

	progress := func(int, int) {}
	if term.IsTerminal(int(os.Stderr.Fd())) {
		progress = func(done, total int) { fmt.Fprintf(os.Stderr, "\rChecked %d of %d Releases", done, total) }
		defer fmt.Fprint(os.Stderr, "\r\033[K")
	}
	forecasts, err := release.Preflight(ctx, control, o, progress)
	if cause := context.Cause(ctx); cause != nil {
		return nil, errors.Wrap(cause, "cannot read the control plane")
	}
	return forecasts, err
}

func printTable(out io.Writer, forecasts []release.Forecast) error {
	table := tabwriter.NewWriter(out, 0, 0, 3, ' ', 0)
	// A tabwriter keeps its first error for Flush.
	_, _ = fmt.Fprintln(table, "NAMESPACE\tRELEASE\tACTION\tWHY")
	for _, f := range forecasts {
		_, _ = fmt.Fprintf(table, "%s\t%s\t%s\t%s\n", f.Namespace, f.Name, f.Action, strings.Join(strings.Fields(f.Reason), " "))
	}
	return table.Flush()
}
