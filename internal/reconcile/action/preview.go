package action

import (
	"context"
	"slices"

	"github.com/crossplane/crossplane-runtime/v2/pkg/event"

	"github.com/providerhelm/provider-helm/apis/common"
	"github.com/providerhelm/provider-helm/internal/clients/helm"
	"github.com/providerhelm/provider-helm/internal/clients/helm/plan"
	"github.com/providerhelm/provider-helm/internal/clients/helm/render"
	"github.com/providerhelm/provider-helm/internal/kube/manifest"
	"github.com/providerhelm/provider-helm/internal/reconcile/decide"
	"github.com/providerhelm/provider-helm/internal/reconcile/hooks"
	"github.com/providerhelm/provider-helm/internal/redact"
	"github.com/providerhelm/provider-helm/internal/schedule/operation"
)

// Preview says what Start would do for a request, and which of the text that it renders is secret.
// It writes nothing to the target.
func (r *Runner) Preview(ctx context.Context, req Request) (p plan.Plan, secrets redact.Found, err error) {
	err = r.do(ctx, req.Seen.Client(req.Decision.Release.Place), req, func(ctx context.Context, j *job) (err error) {
		p, err = j.preview(ctx, req.Decision.Action)
		secrets = j.rendered
		return err
	})
	return p, secrets, err
}

// RenderAsStored is helm.Client.RenderAsStored for the spec and the chart of a request.
func (r *Runner) RenderAsStored(ctx context.Context, c *helm.Client, req Request, hide func(render.Lookup) bool) (objs []*manifest.Object, err error) {
	err = r.do(ctx, c, req, func(ctx context.Context, j *job) (err error) {
		objs, err = j.client.RenderAsStored(ctx, j.deployment(), hide)
		return err
	})
	return objs, err
}

func (r *Runner) do(ctx context.Context, c *helm.Client, req Request, work func(context.Context, *job) error) error {
	req.Announce = func(event.Event) {}
	return r.Operations.Do(ctx, req.Inputs.Desired.Owner, func(ctx context.Context, op *operation.Operation) error {
		return work(ctx, &job{Request: req, op: op, client: c})
	})
}

// preview says what an action would do, with the Release's own hooks around it.
func (j *job) preview(ctx context.Context, a decide.Action) (p plan.Plan, err error) {
	switch ns := j.Inputs.NamespaceMetadata(); {
	case a == decide.Install || a == decide.Upgrade:
		p, err = j.client.PreviewDeploy(ctx, j.deployPreview(common.Operation(a)))
		return j.withHooks(p, common.Operation(a)), err
	case a == decide.Uninstall:
		p, err = j.client.PreviewUninstall(ctx, j.removal())
		return j.withHooks(p, common.OperationUninstall), err
	case a == decide.Undo:
		return j.client.PreviewUninstall(ctx, j.removal())
	case a == decide.Rollback:
		return j.client.PreviewRollback(ctx, j.options(), j.Decision.Revision)
	case a == decide.DryRun:
		return j.previewMove(ctx)
	case a == decide.Adopt && ns != nil:
		return j.client.PreviewAdopt(ctx, j.options(), *ns)
	case a == decide.RunHooks:
		return j.withHooks(p, j.Decision.HookRun.Operation), nil
	default:
		return p, nil
	}
}

// previewMove joins the uninstall of the old release and the deployment of the new one.
func (j *job) previewMove(ctx context.Context) (plan.Plan, error) {
	old, err := j.preview(ctx, decide.Uninstall)
	if err != nil {
		return old, err
	}
	p, err := j.Seen.Client(j.Seen.Wanted.Place).PreviewDeploy(ctx, j.movePreview())
	p = j.withHooks(p, j.moveOperation())
	p.Objects, p.Hooks = append(old.Objects, p.Objects...), append(old.Hooks, p.Hooks...)
	return p, err
}

func (j *job) withHooks(p plan.Plan, op common.Operation) plan.Plan {
	planned := func(due []hooks.Result) (all []plan.Hook) {
		for _, h := range due {
			all = append(all, plan.Hook{Event: h.Event, Kind: manifest.Job.Kind, Name: h.Name})
		}
		return all
	}
	before, after := hooks.HookRun{Hooks: j.hooks(), Operation: op, AfterHelm: j.Decision.HookRun != nil && j.Decision.HookRun.AfterHelm}.Due()
	p.Hooks = slices.Concat(planned(before), p.Hooks, planned(after))
	return p
}
