package forecast

import (
	"context"
	"maps"
	"slices"

	"github.com/crossplane/crossplane-runtime/v2/pkg/meta"

	"github.com/providerhelm/provider-helm/internal/cli/diff"
	"github.com/providerhelm/provider-helm/internal/cli/files"
	"github.com/providerhelm/provider-helm/internal/kube/manifest"
	"github.com/providerhelm/provider-helm/internal/reconcile/decide"
	"github.com/providerhelm/provider-helm/internal/reconcile/inputs"
	"github.com/providerhelm/provider-helm/internal/reconcile/pass"
)

// The actions that only a Diff has.
const (
	// ActionMove uninstalls one Helm release and deploys another.
	ActionMove decide.Action = "Move"
	// ActionUnknown says that the Release may change, in a way that cannot be shown.
	ActionUnknown decide.Action = "Unknown"
)

// maxTries bounds the previews of a release whose records keep changing, as the heartbeat of an operation makes them.
const maxTries = 5

// A Diff is all that applying some manifests would do to one Release.
type Diff struct {
	Forecast
	// Cause says how the manifests bear on a Release that is not among them.
	Cause string `json:"cause,omitempty"`
	// Deleted is true if the Release itself would be deleted.
	Deleted bool `json:"deleted,omitempty"`
	// ProviderConfig is the one that leads to the target, and FromProviderConfig the one before, if that is another.
	ProviderConfig     string `json:"providerConfig"`
	FromProviderConfig string `json:"fromProviderConfig,omitempty"`
	// HelmRelease names the release on the target.
	HelmRelease manifest.Release `json:"-"`
	// WaitsFor is the first thing that has to happen before the action starts, if anything.
	WaitsFor string `json:"waitsFor,omitempty"`
	// PlanID is the value of the annotation that approves the action, if it needs one and that is known.
	PlanID string `json:"planID,omitempty"`
	// Chart is the chart's name, with its version before and after the action.
	Chart       string `json:"chart,omitempty"`
	FromVersion string `json:"fromVersion,omitempty"`
	ToVersion   string `json:"toVersion,omitempty"`
	diff.Details
}

// Diff forecasts each Release that an input bears on, as if all of it had been applied at once. The notes are
// sentences on its other objects. It returns files.ErrNoRelease for an input that says nothing of any Release.
func (f *Forecaster) Diff(ctx context.Context, in Input) (diffs []Diff, notes []string, err error) {
	c, err := f.newChange(ctx, in)
	if err != nil {
		return nil, nil, err
	}
	edits, err := c.edits(ctx)
	if err != nil {
		return nil, nil, err
	}
	if len(edits) == 0 && !c.mayBearOnReleases() {
		return nil, nil, files.ErrNoRelease
	}
	if notes, err = c.configNotes(ctx); err != nil {
		return nil, nil, err
	}
	f.useBudgets(slices.Collect(maps.Values(c.budgetsAfter)))
	peers := withApplied{c.now, map[inputs.Key]inputs.Release{}}
	for _, e := range edits {
		peers.releases[e.after.Key()] = e.after
	}
	return forEach(f, edits, func(e edit) Diff { return c.diff(ctx, e, peers) }), notes, nil
}

// diff makes the Diff of one Release. peers has the other Releases, and the ProviderConfigs to connect through.
func (c *change) diff(ctx context.Context, e edit, peers inputs.ControlPlane) Diff {
	t := e.after.Target()
	known := Diff{Cause: e.cause, Deleted: meta.WasDeleted(e.after), ProviderConfig: t.ProviderConfig, HelmRelease: manifest.Release{Namespace: t.Namespace, Name: t.Name}}
	if e.before != nil && e.before.Target().ProviderConfig != t.ProviderConfig {
		known.FromProviderConfig = e.before.Target().ProviderConfig
	}
	var run *diffRun
	for range maxTries {
		run = &diffRun{Diff: known, edit: e, passes: c.passes, cp: c.afterwards()}
		run.Forecast = c.forecast(e.after, func(w *pass.Worker) (decide.Decision, error) {
			w.Overlay(run.cp, peers)
			run.worker = w
			return run.decide(ctx)
		})
		if !run.stale {
			break
		}
	}
	run.Changes = run.Action != ActionError && (run.Changes || run.Summary != "")
	return run.Diff
}
