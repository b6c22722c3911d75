package helm

import (
	"context"
	"slices"

	"github.com/providerhelm/provider-helm/internal/clients/helm/plan"
	"github.com/providerhelm/provider-helm/internal/kube/manifest"
)

// The previews say what an action would do to the live objects. They write nothing to the target,
// and run no hook.

// A Preview is the deployment to preview.
type Preview struct {
	Deployment
	Install bool
	// Replaces is the release that a move uninstalls first, if any.
	Replaces manifest.Release
}

// PreviewDeploy previews an install or an upgrade.
func (c *Client) PreviewDeploy(ctx context.Context, p Preview) (plan.Plan, error) {
	s, err := c.begin(ctx, p.Options)
	if err != nil {
		return plan.Plan{}, err
	}
	defer s.end()

	d, v := p.Deployment, upgrading
	if p.Install {
		v = installing
	}
	r, err := s.renderOnly(d, p.Install)
	if err != nil {
		return plan.Plan{}, err
	}
	ch := change{verb: v, engine: d.Engine, inventory: r.inventory, takeOwnership: d.TakeOwnership}
	ch.objects, _ = manifest.Distinct(r.Objects)
	if ch.record, err = s.newRecord(d, v, r.inventory, r.Result); err != nil {
		return plan.Plan{}, err
	}
	if err := s.dropFor(d, r.request, &ch); err != nil {
		return plan.Plan{}, err
	}

	f := s.newForecast(ch)
	f.Warnings = slices.Concat(r.Warnings, r.IgnoredValueWarnings())
	if p.Replaces != (manifest.Release{}) {
		f.replaced = s.uninstallOf(p.Replaces)
	}
	if d.Namespace != nil {
		if err := f.namespace(*d.Namespace); err != nil {
			return plan.Plan{}, err
		}
	}
	for _, crd := range r.crds {
		f.include(crd)
	}
	if err := f.revision(); err != nil {
		return plan.Plan{}, err
	}
	return f.result(), nil
}

// PreviewRollback previews a rollback to the revision with the given number.
func (c *Client) PreviewRollback(ctx context.Context, o Options, to int) (plan.Plan, error) {
	return c.preview(ctx, o, func(s *session) (*forecast, error) {
		ch, err := s.prepareRollback(to, o.History.Last().Facts)
		if err != nil {
			return nil, err
		}
		f := s.newForecast(ch)
		return f, f.revision()
	})
}

// PreviewUninstall previews an uninstall.
func (c *Client) PreviewUninstall(ctx context.Context, r Removal) (plan.Plan, error) {
	return c.preview(ctx, r.Options, func(s *session) (*forecast, error) {
		ch, err := s.prepareUninstall(r)
		if err != nil {
			return nil, err
		}
		f := s.newForecast(ch)
		f.Warnings = ch.warnings
		return f, f.revision()
	})
}

// PreviewAdopt previews an adoption, which changes at most the namespace's metadata.
func (c *Client) PreviewAdopt(ctx context.Context, o Options, ns manifest.Metadata) (plan.Plan, error) {
	return c.preview(ctx, o, func(s *session) (*forecast, error) {
		f := s.newForecast(change{inventory: &inventory{}})
		return f, f.namespace(ns)
	})
}

func (c *Client) preview(ctx context.Context, o Options, fill func(*session) (*forecast, error)) (plan.Plan, error) {
	s, err := c.begin(ctx, o)
	if err != nil {
		return plan.Plan{}, err
	}
	defer s.end()
	f, err := fill(s)
	if err != nil {
		return plan.Plan{}, err
	}
	return f.result(), nil
}
