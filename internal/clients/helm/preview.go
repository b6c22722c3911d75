package helm

import (
	"context"
	"path"
	"slices"

	"github.com/pkg/errors"
	"helm.sh/helm/v3/pkg/release"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
)

// A Preview is the objects of a release before and after an action.
type Preview struct {
	// Before are those of the last revision that took full effect, and Tried
	// those of the attempts since, which may or may not have been applied.
	Before, Tried, After []*unstructured.Unstructured
}

// PreviewDeploy renders what an install or upgrade would apply, CRDs included.
// It changes nothing on the target and runs no hook.
func (c *Client) PreviewDeploy(ctx context.Context, d Deployment, install bool) (Preview, error) {
	s, err := c.begin(ctx, d.Options)
	if err != nil {
		return Preview{}, err
	}
	defer s.end()
	s.kube.planning = true

	ch, records, err := s.prepare(d)
	if err != nil {
		return Preview{}, err
	}
	p, err := s.present(records)
	if err != nil {
		return Preview{}, err
	}
	crds, err := s.pendingCRDs(d, ch)
	if err != nil {
		return Preview{}, err
	}
	for _, o := range crds {
		if err := s.previewCRD(&p, o, d.ReplaceCRDs); err != nil {
			return Preview{}, err
		}
	}

	run := (*session).upgrade
	if install {
		run = (*session).install
	}
	rel, err := run(s, d, ch, records, true)
	if err != nil {
		return Preview{}, err
	}
	after, err := c.place(ctx, rel.Manifest)
	p.After = append(p.After, after...)
	c.placeNewKinds(p.After)
	return p, err
}

// placeNewKinds gives a namespace to the objects whose kind is not served until
// a CRD among them is.
func (c *Client) placeNewKinds(objs []*unstructured.Unstructured) {
	namespaced := map[string]bool{}
	for i, kinds := range declarations(objs) {
		scope, _, _ := unstructured.NestedString(objs[i].Object, "spec", "scope")
		for _, kind := range kinds {
			namespaced[kind] = scope == "Namespaced"
		}
	}
	for _, o := range objs {
		if o.GetNamespace() == "" && namespaced[o.GetAPIVersion()+"/"+o.GetKind()] {
			o.SetNamespace(c.namespace)
		}
	}
}

// PreviewUninstall lists what an uninstall would remove.
func (c *Client) PreviewUninstall(ctx context.Context, o Options) (Preview, error) {
	s, err := c.begin(ctx, o)
	if err != nil {
		return Preview{}, err
	}
	defer s.end()
	records, err := s.recall(o.History.Applied())
	if err != nil {
		return Preview{}, err
	}
	return s.present(records)
}

// present returns copies of the objects of the applied revisions' records.
func (s *session) present(records []*release.Release) (Preview, error) {
	var p Preview
	settled, _ := s.History.Settled()
	for _, rel := range records {
		objs, err := s.kube.build(rel.Manifest, false)
		if err != nil {
			return Preview{}, err
		}
		list := &p.Tried
		if rel.Version == settled.Number {
			list = &p.Before
		}
		for _, o := range objs {
			// What is not served cannot exist.
			if o.mapping != nil {
				*list = append(*list, o.DeepCopy())
			}
		}
	}
	return p, nil
}

// previewCRD adds a CRD that would be written to p, and its kinds to those that
// templates see.
func (s *session) previewCRD(p *Preview, o object, replace bool) error {
	live, err := s.read(s.ctx, o)
	if err != nil || live != nil && !replace {
		return err
	}
	apis := slices.Clone(s.cfg.Capabilities.APIVersions)
	for _, kind := range declarations(plain([]object{o}))[0] {
		apis = append(apis, kind, path.Dir(kind))
	}
	s.cfg.Capabilities.APIVersions = apis
	if live == nil {
		p.After = append(p.After, o.Unstructured)
		return nil
	}

	// Only the server knows which differences are its own defaults.
	next, err := s.api(o).Apply(s.ctx, o.GetName(), o.Unstructured, metav1.ApplyOptions{FieldManager: fieldManager, Force: true, DryRun: []string{metav1.DryRunAll}})
	if err != nil {
		return errors.Wrapf(err, "cannot try %s", describe(o.Unstructured))
	}
	for _, u := range []*unstructured.Unstructured{live, next} {
		u.SetManagedFields(nil)
		u.SetGeneration(0)
		u.SetResourceVersion("")
		delete(u.Object, "status")
	}
	p.Before, p.After = append(p.Before, live), append(p.After, next)
	return nil
}
