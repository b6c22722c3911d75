// Package forecast says what the provider would do to Releases, by running its passes without acting on them.
package forecast

import (
	"cmp"
	"context"
	"sync/atomic"

	"github.com/crossplane/crossplane-runtime/v2/pkg/meta"
	"github.com/pkg/errors"
	"golang.org/x/sync/errgroup"
	kerrors "k8s.io/apimachinery/pkg/api/errors"
	apimeta "k8s.io/apimachinery/pkg/api/meta"
	ctrlcluster "sigs.k8s.io/controller-runtime/pkg/cluster"

	"github.com/providerhelm/provider-helm/apis/namespaced/v1beta1"
	"github.com/providerhelm/provider-helm/internal/reconcile/decide"
	"github.com/providerhelm/provider-helm/internal/reconcile/inputs"
	"github.com/providerhelm/provider-helm/internal/reconcile/observe"
	"github.com/providerhelm/provider-helm/internal/reconcile/pass"
)

// ActionError is the action of a Release about which nothing could be decided.
const ActionError decide.Action = "Error"

const forecastWorkers = 8

// A Forecast is what the provider would do first to one Release.
type Forecast struct {
	Kind      string        `json:"kind"`
	Namespace string        `json:"namespace"`
	Name      string        `json:"name"`
	Action    decide.Action `json:"action"`
	Reason    string        `json:"reason"`
	// Changes is false if the Release would stay as it is, labels on its Helm
	// record aside.
	Changes bool `json:"changes"`
}

// A Forecaster runs the controller's passes without acting on them. It downloads charts where a
// decision needs them, and writes nothing.
type Forecaster struct {
	passes  *pass.Shared
	control ctrlcluster.Cluster
	budgets []v1beta1.UpgradeBudget
	// Stored are the control plane's Releases.
	Stored []inputs.Release
	// Progress is told how many Releases are done. It is called from several goroutines.
	Progress func(done, total int)
}

// NewForecaster lists the Releases of a control plane, whose cache must be running.
func NewForecaster(ctx context.Context, c ctrlcluster.Cluster, o pass.Options) (*Forecaster, error) {
	f := &Forecaster{passes: pass.NewShared(c, o), control: c, Progress: func(int, int) {}}
	served := false
	// No Release is to be put off for being one of too many.
	o.Clusters.MaxReaders = 0
	for _, s := range inputs.Scopes {
		if _, err := c.GetRESTMapper().RESTMapping(s.WithKind(inputs.KindRelease).GroupKind(), s.Version); apimeta.IsNoMatchError(err) {
			continue
		}
		if err := observe.Index(ctx, c.GetFieldIndexer(), s); err != nil {
			return nil, err
		}
		list := s.NewList()
		if err := c.GetClient().List(ctx, list); err != nil {
			return nil, errors.Wrap(err, "cannot list Releases")
		}
		for _, mg := range list.GetItems() {
			f.Stored = append(f.Stored, inputs.ReleaseOf(mg))
		}
		f.passes.AddScope(s)
		served = true
	}
	if !served {
		return nil, errors.New("this cluster serves no Release kind: point --kubeconfig or --context at the control plane")
	}
	// Whoever may not list budgets is still told what would change.
	budgets := &v1beta1.UpgradeBudgetList{}
	if err := c.GetAPIReader().List(ctx, budgets); err != nil && !apimeta.IsNoMatchError(err) && !kerrors.IsForbidden(err) {
		return nil, errors.Wrap(err, "cannot list UpgradeBudgets")
	}
	f.budgets = budgets.Items
	f.useBudgets(f.budgets)
	return f, nil
}

func (f *Forecaster) useBudgets(all []v1beta1.UpgradeBudget) {
	f.passes.UseBudgets(func(context.Context) ([]v1beta1.UpgradeBudget, error) { return all, nil })
}

// Preflight forecasts stored Releases.
func (f *Forecaster) Preflight(ctx context.Context, releases []inputs.Release) []Forecast {
	return forEach(f, releases, func(v inputs.Release) Forecast {
		return f.forecast(v, func(w *pass.Worker) (decide.Decision, error) {
			s, err := nextStep(ctx, w, w.ReadInputs(ctx, v, v.Status))
			return s.Decision, err
		})
	})
}

func forEach[R, T any](f *Forecaster, releases []R, work func(R) T) []T {
	results := make([]T, len(releases))
	var done atomic.Int64
	var g errgroup.Group
	g.SetLimit(forecastWorkers)
	for i, v := range releases {
		g.Go(func() error {
			results[i] = work(v)
			f.Progress(int(done.Add(1)), len(releases))
			return nil
		})
	}
	_ = g.Wait()
	return results
}

// forecast describes what next decides, unless the Release would get no pass. Its error must be redacted.
func (f *Forecaster) forecast(v inputs.Release, next func(*pass.Worker) (decide.Decision, error)) Forecast {
	out := Forecast{Kind: v.Key().Kind.String(), Namespace: v.GetNamespace(), Name: v.GetName(), Action: decide.Nothing}
	switch policy := f.passes.Policy(v.Managed); {
	case policy.IsPaused():
		out.Reason = "its managementPolicies are empty"
		return out
	case meta.WasDeleted(v) && !policy.ShouldDelete():
		out.Reason = "it is being orphaned"
		return out
	}

	w := f.passes.NewWorker(v, func() {}, func() {})
	defer w.Suspend(nil)
	x, err := next(w)
	if err != nil {
		out.Action, out.Reason = ActionError, err.Error()
		return out
	}
	out.Action, out.Reason = x.Action, cmp.Or(x.Message, "it is as its spec and policies ask")
	out.Changes = changes(x)
	if meta.IsPaused(v) {
		out.Reason += " (once it is no longer paused)"
	}
	return out
}

// changes reports whether a decision does more than put labels on a Helm record.
func changes(x decide.Decision) bool { return x.Action != decide.Nothing && !relabels(x) }

func relabels(x decide.Decision) bool { return x.Action == decide.Adopt && x.Steady }

// nextStep returns the first step that is not a download. Its error is redacted.
func nextStep(ctx context.Context, w *pass.Worker, in inputs.Inputs) (pass.Step, error) {
	switch s, err := w.StepAfterDownload(ctx, in); {
	case err != nil:
		return s, errors.New(in.Redactor.Clean(err.Error()))
	case s.Action == decide.Blocked:
		return s, errors.New(s.Message)
	default:
		return s, nil
	}
}
