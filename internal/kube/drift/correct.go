package drift

import (
	"context"

	"github.com/pkg/errors"
	kerrors "k8s.io/apimachinery/pkg/api/errors"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/util/sets"

	"github.com/providerhelm/provider-helm/internal/kube/apply"
	"github.com/providerhelm/provider-helm/internal/kube/cluster"
	"github.com/providerhelm/provider-helm/internal/kube/manifest"
)

// Correct brings the drifted objects back to the manifest, in its order, and
// creates those that are missing. It goes by each object as it is now, and
// leaves alone ignored paths, fields that others added and objects that another
// release has taken. An object that cannot be repaired does not hold up the rest;
// the error names the first.
func Correct(ctx context.Context, a apply.Applier, objs []*unstructured.Unstructured, drifts []Drift) error {
	checked, err := checkedObjects(objs, a.Ignore)
	if err != nil {
		return err
	}
	drifted := sets.New[manifest.Ref]()
	for _, d := range drifts {
		drifted.Insert(d.Ref)
	}
	// The field managers of an object that has not drifted show whether the release
	// was applied server-side.
	var sibling *object
	for i, obj := range checked {
		if sibling == nil || (drifted.Has(sibling.id) && !drifted.Has(obj.id)) {
			sibling = &checked[i]
		}
	}

	var first error
	for _, obj := range checked {
		if !drifted.Has(obj.id) {
			continue
		}
		if err := obj.correct(ctx, a, sibling); err != nil && first == nil {
			first = errors.Wrapf(obj.withoutValues(err), "cannot correct %s", obj.id)
		}
	}
	return first
}

// correct repairs or recreates one object.
func (obj object) correct(ctx context.Context, a apply.Applier, sibling *object) error {
	c, err := obj.collection(ctx, a.Conn)
	if err != nil {
		return err
	}
	if !obj.comparableIn(c) {
		if _, err := c.GetMetadata(ctx, obj.id.Name); !kerrors.IsNotFound(err) {
			return err
		}
		return errors.Errorf("the cluster no longer serves it as %s: upgrade to a chart that uses %s", obj.id.APIVersion, c.Resource.GroupVersion())
	}
	live, err := c.Get(ctx, obj.id.Name)
	var manager string
	switch missing := kerrors.IsNotFound(err); {
	case missing && obj.expires(), err == nil && obj.exempt(live):
		return nil
	case missing:
		live = nil
	case err != nil:
		return err
	default:
		manager = apply.ServerSideManager(live)
	}
	replaced := live == nil || manifest.OwnerOf(live) != manifest.OwnerOf(obj.manifest)
	if manager == "" && replaced {
		manager = sibling.serverSideManager(ctx, a.Conn)
	}
	return a.Repair(ctx, obj.manifest, live, manager)
}

// serverSideManager is that of the live object, or "" if that cannot be read.
func (obj object) serverSideManager(ctx context.Context, conn *cluster.Connection) string {
	c, err := obj.collection(ctx, conn)
	if err != nil {
		return ""
	}
	live, err := c.GetMetadata(ctx, obj.id.Name)
	if err != nil {
		return ""
	}
	return apply.ServerSideManager(live)
}
