package helm

import (
	"context"
	"encoding/json"
	"maps"
	"strings"

	"github.com/providerhelm/provider-helm/internal/chart/source"
	"github.com/providerhelm/provider-helm/internal/clients/helm/plan"
	"github.com/providerhelm/provider-helm/internal/clients/helm/render"
	"github.com/providerhelm/provider-helm/internal/clients/helm/revision"
	"github.com/providerhelm/provider-helm/internal/kube/manifest"
	"github.com/providerhelm/provider-helm/internal/redact"
)

// DiffersFromStored renders a deployment as the last revision was rendered, and returns the objects in which
// the two differ, as they do after a post-renderer. Labels with the prefix foreignLabels do not count.
func (c *Client) DiffersFromStored(ctx context.Context, d Deployment, foreignLabels string) ([]manifest.Ref, error) {
	s, err := c.begin(ctx, d.Options)
	if err != nil {
		return nil, err
	}
	defer s.end()
	last := s.History.Last()
	stored, _, err := s.load(s.ctx, last)
	if err != nil {
		return nil, err
	}
	for _, o := range stored {
		labels := o.GetLabels()
		maps.DeleteFunc(labels, func(key, _ string) bool { return strings.HasPrefix(key, foreignLabels) })
		o.SetLabels(labels)
	}
	r, err := s.request(d, last.Number == 1)
	if err != nil {
		return nil, err
	}
	r.Revision = last.Number
	first, err := s.renderObjects(d, r)
	if err != nil {
		return nil, err
	}
	second, err := s.renderObjects(d, r)
	if err != nil {
		return nil, err
	}
	return plan.DiffersFromStored(stored, first, second), nil
}

// renderObjects returns a chart's objects, each once, with their marks and namespaces.
func (s *session) renderObjects(d Deployment, r render.Request) ([]*manifest.Object, error) {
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
