package helm

import (
	"context"
	"encoding/json"

	"github.com/providerhelm/provider-helm/internal/chart/source"
	"github.com/providerhelm/provider-helm/internal/clients/helm/render"
	"github.com/providerhelm/provider-helm/internal/clients/helm/revision"
	"github.com/providerhelm/provider-helm/internal/kube/manifest"
	"github.com/providerhelm/provider-helm/internal/redact"
)

// RenderAsStored renders a deployment under the number of the last revision, and returns its objects as
// Manifest returns those of a revision. A lookup for which hide is true finds nothing.
func (c *Client) RenderAsStored(ctx context.Context, d Deployment, hide func(render.Lookup) bool) ([]*manifest.Object, error) {
	s, err := c.begin(ctx, d.Options)
	if err != nil {
		return nil, err
	}
	defer s.end()
	last := s.History.Last()
	r, err := s.request(d, last.Number == 1)
	if err != nil {
		return nil, err
	}
	r.Revision, s.hideLookup = last.Number, hide
	result, err := s.render(d, r)
	if err != nil {
		return nil, err
	}
	s.mark(result.Objects)
	if _, err := s.setNamespaces(s.ctx, result.Objects); err != nil {
		return nil, err
	}
	objs, _ := manifest.Distinct(result.Objects)
	return objs, nil
}

// FindSecrets searches a stored revision as a deployment searches what it renders. d is what the
// revision was made from. If its Chart is nil, the copy in the record is rendered.
func (c *Client) FindSecrets(ctx context.Context, d Deployment, stored revision.Revision) (redact.Found, error) {
	s, err := c.begin(ctx, d.Options)
	if err != nil {
		return redact.Found{}, err
	}
	defer s.end()
	record, err := s.store.Load(s.ctx, stored)
	if err != nil {
		return redact.Found{}, err
	}
	if d.Chart == nil {
		d.Chart = &source.Archive{}
	}
	r, err := s.request(d, stored.Number == 1)
	if err != nil {
		return redact.Found{}, err
	}
	r.Revision = stored.Number
	r.Stored = &render.Stored{Manifest: record.Manifest, Hooks: record.Hooks, Notes: record.Info.Notes}
	if r.Stored.Chart, err = json.Marshal(record.Chart); err != nil {
		return redact.Found{}, err
	}
	result, err := s.render(d, r)
	if err != nil {
		return redact.Found{}, err
	}
	return result.Secrets, nil
}
