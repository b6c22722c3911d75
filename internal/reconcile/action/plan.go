package action

import (
	"context"

	"github.com/providerhelm/provider-helm/apis/common"
	"github.com/providerhelm/provider-helm/internal/clients/helm/values"
	"github.com/providerhelm/provider-helm/internal/kube/manifest"
	"github.com/providerhelm/provider-helm/internal/reconcile/decide"
)

// The limits of what a plan in status lists.
const (
	maxPlanValues  = 50
	maxPlanChanges = 100
	maxPlanHooks   = 50
	maxPlanPaths   = 20
)

// plan fills in the decision's plan.
func (j *job) plan(ctx context.Context) error {
	out := j.Decision.Plan.DeepCopy()
	var deployed values.Values
	if base, ok := j.Decision.Release.History.Settled(); ok {
		summary, err := j.client.Summary(ctx, base)
		if err != nil {
			return err
		}
		out.FromVersion, deployed = summary.Version, summary.Values
	}
	if out.Action != common.OperationUninstall {
		out.Values = first(values.Diff(deployed, j.Inputs.Values), maxPlanValues, &out.Omitted)
	}
	p, err := j.preview(ctx, decide.Action(out.Action))
	if err != nil {
		return err
	}

	redactor := j.redactor()
	paths := func(all []string) []string { return redactor.CleanAll(manifest.AtMost(maxPlanPaths, all)) }
	out.Summary = p.Summary()
	for _, o := range first(p.Objects, maxPlanChanges, &out.Omitted) {
		out.Changes = append(out.Changes, common.Change{
			Action: string(o.Action), Object: redactor.Object(o.Ref()), Paths: paths(o.Paths()), Reset: paths(o.Reset),
			Reason: redactor.Clean(o.Reason), Refusal: redactor.Clean(o.Refusal), Unchecked: o.Unchecked,
		})
	}
	for _, h := range first(p.Hooks, maxPlanHooks, &out.Omitted) {
		out.Hooks = append(out.Hooks, common.PlannedHook{Event: h.Event, Kind: h.Kind, Name: redactor.Clean(h.Name)})
	}
	j.task.result.Plan = out
	return j.announce(nil, "Planned", "Plan %s (%s): %s", out.ID, out.Action, out.Summary)
}

// first returns at most n items, and adds the number of the others to omitted.
func first[T any](items []T, n int, omitted *int) []T {
	*omitted += max(len(items)-n, 0)
	return items[:min(len(items), n)]
}
