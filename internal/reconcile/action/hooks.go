package action

import (
	"context"
	"fmt"
	"slices"

	"github.com/crossplane/crossplane-runtime/v2/pkg/event"

	"github.com/providerhelm/provider-helm/apis/common"
	"github.com/providerhelm/provider-helm/internal/clients/helm/revision"
	"github.com/providerhelm/provider-helm/internal/reconcile/decide"
	"github.com/providerhelm/provider-helm/internal/reconcile/hooks"
)

const runIDLength = 8

// A hookError says that one of the Release's hooks failed, and its action did not.
type hookError struct{ error }

// runHooks makes one attempt of the decision's apply, with the action between the hooks.
func (j *job) runHooks(ctx context.Context) error {
	// A hook must not run for a decision that is out of date.
	err := j.client.Confirm(ctx, j.options())
	if j.op.ReleaseSlot(); err != nil {
		return err
	}
	out := j.attempt(ctx)
	j.showHooks(out.Results)
	for _, r := range out.Results {
		if r.Logs != "" {
			j.Announce(event.Normal("HookLogs", fmt.Sprintf("Hook %s (%s, %s):\n%s", r.Name, r.Event, r.Result, r.Logs)))
		}
	}
	if out.HookErr == nil {
		return out.HelmErr
	}
	if j.task.result.HookError = j.clean(out.HookErr); !out.HelmRan {
		j.task.result.Outcome = decide.Skipped
	}
	if out.HelmErr != nil {
		return out.HelmErr
	}
	return hookError{out.HookErr}
}

func (j *job) attempt(ctx context.Context) hooks.Outcome {
	a, h := j.hookRun(), j.Decision.Release.History
	if ns := j.Inputs.NamespaceMetadata(); ns != nil && h.Absent() && !a.AfterHelm && a.Runs() {
		if err := j.client.EnsureNamespace(ctx, *ns, h); err != nil {
			return hooks.Outcome{HookErr: err}
		}
	}
	if j.Decision.Action == decide.RunHooks {
		return hooks.Run(ctx, j.client.Connection(), a, nil)
	}
	return hooks.Run(ctx, j.client.Connection(), a, func(ctx context.Context) error {
		j.task.inHelm.Store(true)
		defer j.task.inHelm.Store(false)
		defer j.op.ReleaseSlot()
		j.op.Report("")
		return j.act(ctx)
	})
}

// showHooks publishes the attempt's results. If it runs only the hooks after Helm, the results of
// those before stay in view.
func (j *job) showHooks(results []hooks.Result) {
	all := slices.DeleteFunc(slices.Clone(j.Decision.EarlierHooks), func(r common.HookResult) bool {
		return !j.Decision.HookRun.AfterHelm || r.Event == hooks.EventPostUninstall || r.Event == hooks.EventPostSync || r.Event == hooks.EventCleanup
	})
	for _, r := range results {
		all = append(all, common.HookResult(r))
	}
	j.task.hooks.Store(&all)
}

func (j *job) hookRun() hooks.HookRun {
	saved, rel := j.Decision.HookRun, j.Decision.Release
	a := hooks.HookRun{
		Operation: saved.Operation, Attempt: saved.Attempt, AfterHelm: saved.AfterHelm,
		ID:         revision.Hash(saved.Inputs, string(saved.StartedAt))[:runIDLength],
		HelmFailed: saved.AfterHelm && rel.Summary.State == revision.Failed,
		Owner:      j.Inputs.Desired.Owner, ProviderConfig: rel.Place.ProviderConfig, Namespace: rel.Place.Namespace, Release: rel.Place.Name,
		ChartName: saved.Chart, ChartVersion: saved.ChartVersion,
		Redact: func(text string) string { return j.redactor().String(text) },
		Progress: func(message string, results []hooks.Result) {
			j.showHooks(results)
			j.op.Report(message)
		},
	}
	a.Hooks = j.hooks()
	return a
}

func (j *job) hooks() []hooks.Hook { return hooks.Of(j.Inputs.Params.Hooks) }
