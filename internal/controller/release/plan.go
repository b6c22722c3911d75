package release

import (
	"context"
	"fmt"

	"github.com/crossplane/crossplane-runtime/v2/pkg/event"

	"github.com/providerhelm/provider-helm/apis/common"
	"github.com/providerhelm/provider-helm/internal/clients/helm"
	"github.com/providerhelm/provider-helm/internal/clients/helm/values"
	"github.com/providerhelm/provider-helm/internal/operation"
	"github.com/providerhelm/provider-helm/internal/plan"
	"github.com/providerhelm/provider-helm/internal/revision"
)

const maxPlanValues = 50

// plan returns the work of filling in the decision's plan.
func (p *pass) plan(t *task) work {
	c, options, announce, out := p.site.client, p.options(), p.announcer(), t.Plan.DeepCopy()
	base, hasBase := p.site.history.Settled()
	preview := func(ctx context.Context, op *operation.Operation, _ values.Values) (helm.Preview, error) {
		return c.PreviewUninstall(ctx, options(op))
	}
	if out.Action != common.OperationUninstall {
		d := p.deployment()
		out.ToVersion = d.Chart.Version
		if p.mem.chart.refreshed {
			out.RefreshedFor = p.planBasis()
		}
		preview = func(ctx context.Context, op *operation.Operation, deployed values.Values) (helm.Preview, error) {
			if out.Values = values.Diff(deployed, d.Values); len(out.Values) > maxPlanValues {
				out.Values, out.Omitted = out.Values[:maxPlanValues], len(out.Values)-maxPlanValues
			}
			d.Options = options(op)
			return c.PreviewDeploy(ctx, d, out.Action == common.OperationInstall)
		}
	}

	return func(ctx context.Context, op *operation.Operation) error {
		var deployed values.Values
		if hasBase {
			summary, err := c.Summary(ctx, base)
			if err != nil {
				return err
			}
			out.FromVersion, deployed = summary.Version, summary.Values
		}
		objects, err := preview(ctx, op, deployed)
		if err != nil {
			return err
		}
		made := plan.Between(objects.Before, objects.After, objects.Tried...)
		out.Summary, out.Omitted = made.Summary, out.Omitted+made.Omitted
		for _, c := range made.Changes {
			out.Changes = append(out.Changes, common.Change{
				Action: c.Action, Paths: each(c.Paths, t.clean),
				Object: common.Object{APIVersion: c.APIVersion, Kind: c.Kind, Namespace: t.clean(c.Namespace), Name: t.clean(c.Name)},
			})
		}
		t.plan = out
		announce(event.Normal(eventPlanned, fmt.Sprintf("Plan %s (%s): %s", out.ID, out.Action, out.Summary)))
		return nil
	}
}

// planBasis changes when a plan is outdated by anything but its chart.
func (p *pass) planBasis() string {
	return revision.Hash(p.desired.Change, p.site.history.Last().UID)
}

func each(in []string, fn func(string) string) (out []string) {
	for _, s := range in {
		out = append(out, fn(s))
	}
	return out
}
