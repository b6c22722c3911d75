package helm

import (
	"context"
	"slices"
	"time"

	"github.com/pkg/errors"
	"k8s.io/apimachinery/pkg/api/meta"
	"k8s.io/apimachinery/pkg/runtime/schema"

	"github.com/providerhelm/provider-helm/internal/clients/helm/revision"
	"github.com/providerhelm/provider-helm/internal/kube/manifest"
)

// Objects lists a revision's objects.
func (c *Client) Objects(ctx context.Context, r revision.Revision) ([]manifest.Ref, error) {
	c.mu.Lock()
	listed, ok := c.listed, c.listedOf == r.UID
	c.mu.Unlock()
	if ok {
		return listed, nil
	}
	objs, complete, err := c.load(ctx, r)
	if err != nil || !complete {
		return manifest.Refs(objs), err
	}
	return c.cacheRefs(r, objs), nil
}

// cacheRefs keeps a revision's objects for Objects.
func (c *Client) cacheRefs(r revision.Revision, objs []*manifest.Object) []manifest.Ref {
	listed := manifest.Refs(objs)
	c.mu.Lock()
	defer c.mu.Unlock()
	c.listed, c.listedOf = listed, r.UID
	return listed
}

// Manifest returns a revision's objects as they were applied. Once the namespace of each is known,
// they are kept for the next call.
func (c *Client) Manifest(ctx context.Context, r revision.Revision) ([]*manifest.Object, error) {
	c.mu.Lock()
	packed, ok := c.manifest, c.manifestOf == r.UID
	c.mu.Unlock()
	if ok {
		return packed.Unpack()
	}
	objs, complete, err := c.load(ctx, r)
	if err != nil || !complete {
		return objs, err
	}
	if packed, err = manifest.Pack(objs); err != nil {
		return nil, err
	}
	c.mu.Lock()
	defer c.mu.Unlock()
	c.manifest, c.manifestOf = packed, r.UID
	return objs, nil
}

// load returns a revision's objects, and whether the namespace of each is known.
func (c *Client) load(ctx context.Context, r revision.Revision) (objs []*manifest.Object, complete bool, err error) {
	record, err := c.store.Load(ctx, r)
	if err != nil {
		return nil, false, err
	}
	objs, unserved, err := c.parseStored(ctx, record.Manifest)
	if err != nil {
		return nil, false, err
	}
	objs, _ = manifest.Distinct(objs)
	return objs, !slices.ContainsFunc(objs, func(o *manifest.Object) bool { return unserved.has(o) && o.GetNamespace() == "" }), nil
}

// parseStored returns the objects of a stored manifest, as they are applied.
func (c *Client) parseStored(ctx context.Context, text string) ([]*manifest.Object, kinds, error) {
	objs, err := c.workers.Parse(ctx, text)
	if err != nil {
		return nil, nil, err
	}
	c.mark(objs)
	unserved, err := c.setNamespaces(ctx, objs)
	return objs, unserved, err
}

// mark makes objects the release's, as Helm does on applying them.
func (c *Client) mark(objs []*manifest.Object) {
	marks := c.release.Marks()
	for _, o := range objs {
		marks.AddTo(o)
	}
}

// kinds is a set of kinds.
type kinds map[schema.GroupKind]bool

func (k kinds) has(o *manifest.Object) bool { return k[o.GroupVersionKind().GroupKind()] }

// setNamespaces gives each object the release's namespace, or none, as its kind needs.
// It returns the kinds that the cluster serves in no version. Objects of those are
// scoped as a CRD among objs says, or else left as they are.
func (c *Client) setNamespaces(ctx context.Context, objs []*manifest.Object) (unserved kinds, err error) {
	unserved, namespaced := kinds{}, kinds{}
	for _, o := range objs {
		kind := o.GroupVersionKind().GroupKind()
		if _, known := namespaced[kind]; known || unserved[kind] {
			continue
		}
		mapping, err := c.conn.RESTMapping(ctx, kind.WithVersion(""))
		if unserved[kind] = meta.IsNoMatchError(err); err == nil {
			namespaced[kind] = mapping.Scope.Name() == meta.RESTScopeNameNamespace
		} else if !unserved[kind] {
			return nil, errors.Wrapf(err, "cannot find the API of %s", manifest.RefTo(o))
		}
	}
	for _, o := range objs {
		if kind := (schema.GroupKind{Group: manifest.Text(o, "spec", "group"), Kind: manifest.Text(o, "spec", "names", "kind")}); manifest.Is(o, manifest.CRD) && unserved[kind] {
			namespaced[kind] = manifest.Text(o, "spec", "scope") == "Namespaced"
		}
	}
	for _, o := range objs {
		switch needs, known := namespaced[o.GroupVersionKind().GroupKind()]; {
		case !known:
		case !needs:
			o.SetNamespace("")
		case o.GetNamespace() == "":
			o.SetNamespace(c.release.Namespace)
		}
	}
	return unserved, nil
}

// setServedNamespaces is setNamespaces for objects that are about to be applied.
// It refuses one whose own API version is not served.
func (c *Client) setServedNamespaces(ctx context.Context, objs []*manifest.Object) error {
	for _, o := range objs {
		if _, err := c.conn.RESTMapping(ctx, o.GroupVersionKind()); err != nil {
			return errors.Wrapf(err, "cannot find the API of %s", manifest.RefTo(o))
		}
	}
	_, err := c.setNamespaces(ctx, objs)
	return err
}

// served returns the objects whose API version was served at the last discovery.
func (s *session) served(objs []*manifest.Object) []*manifest.Object {
	apis, err := s.conn.APIs(s.ctx, time.Time{})
	return slices.DeleteFunc(slices.Clone(objs), func(o *manifest.Object) bool {
		return err != nil || !slices.Contains(apis.Versions, apiOf(o))
	})
}
