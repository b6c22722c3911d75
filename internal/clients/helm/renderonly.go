package helm

import (
	"context"
	"maps"
	"path"
	"slices"
	"strings"
	"time"

	"github.com/providerhelm/provider-helm/internal/clients/helm/plan"
	"github.com/providerhelm/provider-helm/internal/clients/helm/render"
	"github.com/providerhelm/provider-helm/internal/kube/apply"
	"github.com/providerhelm/provider-helm/internal/kube/manifest"
)

// A rendering is what a deployment would apply. Its objects have their marks and namespaces.
type rendering struct {
	*render.Result
	request   render.Request
	inventory *inventory
	// crds are the objects of the crds folders that would be written.
	crds []plan.Object
}

// renderOnly renders the chart as if its CRDs had been installed, and writes nothing.
func (s *session) renderOnly(d Deployment, install bool) (r rendering, err error) {
	if r.request, err = s.request(d, install); err != nil {
		return r, err
	}
	if r.inventory, err = s.loadInventory(s.History.Applied()); err != nil {
		return r, err
	}
	crds, err := s.pendingCRDs(d, r.request)
	if err != nil {
		return r, err
	}
	for _, o := range crds {
		crd, written, err := s.previewCRD(o, d.ReplaceCRDs)
		if err != nil {
			return r, err
		}
		if written {
			r.crds = append(r.crds, crd)
		}
		// Templates see the kinds that a deployment would wait for.
		for _, kind := range manifest.DeclaredKinds(crd.After) {
			r.request.Capabilities.APIVersions = append(slices.Clip(r.request.Capabilities.APIVersions), kind, path.Dir(kind))
		}
	}
	if r.Result, err = s.render(d, r.request); err != nil {
		return r, err
	}
	if err := checkOnImmutable(r.Objects); err != nil {
		return r, err
	}
	s.mark(r.Objects)
	_, err = s.setNamespaces(s.ctx, slices.Concat(crds, r.Objects))
	return r, err
}

// served returns the objects whose API version was served at the last discovery.
func (s *session) served(objs []*manifest.Object) []*manifest.Object {
	apis, err := s.conn.APIs(s.ctx, time.Time{})
	return slices.DeleteFunc(slices.Clone(objs), func(o *manifest.Object) bool {
		return err != nil || !slices.Contains(apis.Versions, apiOf(o))
	})
}

// previewCRD says how an object of a crds folder would end up, and whether it would be written.
func (s *session) previewCRD(want *manifest.Object, replace bool) (plan.Object, bool, error) {
	a := apply.Applier{Conn: s.conn, Warn: func(_, _ string) {}}
	live, err := a.Read(s.ctx, want)
	if err != nil || live != nil && !replace {
		return plan.Object{Before: live, After: live}, false, err
	}
	if live == nil {
		o := plan.Object{Action: plan.Add, After: want}
		return o, true, noteAnswer(&o, a.DryRunCreate(s.ctx, want))
	}
	// Only the server knows which differences are its own defaults.
	o := plan.Object{Action: plan.Change, Before: live}
	if o.After, err = a.Overwrite(s.ctx, want, true); err != nil {
		o.After = a.Estimate(want, live, apply.History{}).Object
	}
	return o, true, noteAnswer(&o, err)
}

// Unexplained renders a deployment as the last revision was rendered, and returns the objects in which
// the two differ, as they do after a post-renderer. Labels with the prefix foreignLabels do not count.
func (c *Client) Unexplained(ctx context.Context, d Deployment, foreignLabels string) ([]manifest.Ref, error) {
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
	return plan.Unexplained(stored, first, second), nil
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
