package apply

import (
	"context"
	"slices"

	"github.com/pkg/errors"
	kerrors "k8s.io/apimachinery/pkg/api/errors"
	"k8s.io/apimachinery/pkg/api/meta"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/providerhelm/provider-helm/internal/kube/manifest"
)

// Delete asks for the deletion of an object, as it was just read or written, if
// MayDelete allows that. It reports whether the object goes. The request names its
// UID, so another object that has taken its name is read and judged on its own.
func (a Applier) Delete(ctx context.Context, live *manifest.Object) (deleted bool, err error) {
	if allowed, err := a.MayDelete(ctx, live); !allowed || a.DryRun {
		return allowed, err
	}
	// A second request replaces the first one's propagation policy, and so could delete what that spares.
	// A deletion in the foreground spares nothing.
	if live.GetDeletionTimestamp() != nil && !slices.Contains(live.GetFinalizers(), metav1.FinalizerDeleteDependents) {
		return true, nil
	}
	propagation := metav1.DeletePropagationBackground
	if a.Foreground != nil && a.Foreground(ctx, live) {
		propagation = metav1.DeletePropagationForeground
	}
	client, err := a.client(ctx, live)
	if err == nil {
		err = client.Delete(ctx, live.GetName(), metav1.DeleteOptions{
			PropagationPolicy: &propagation, Preconditions: metav1.NewUIDPreconditions(string(live.GetUID())),
		})
	}
	if kerrors.IsNotFound(err) {
		return false, nil
	}
	if kerrors.IsConflict(err) {
		current, err := a.Find(ctx, live)
		if current == nil {
			return false, err
		}
		if current.GetUID() != live.GetUID() {
			return a.Delete(ctx, current)
		}
	}
	return err == nil, errors.Wrapf(asRefusal(err), "cannot delete %s", manifest.RefTo(live))
}

// Find is Read through whichever version of the object's API is served. It returns
// nil if none is.
func (a Applier) Find(ctx context.Context, o *manifest.Object) (live *manifest.Object, err error) {
	if o.GetName() == "" {
		return nil, nil
	}
	read := func(mapping *meta.RESTMapping) (err error) {
		live, err = a.get(ctx, mapping, o)
		return err
	}
	err = a.Retrier.Do(ctx, func() error { return a.Conn.ReadServed(ctx, o.GroupVersionKind(), read) })
	if kerrors.IsNotFound(err) || meta.IsNoMatchError(err) {
		return nil, nil
	}
	return live, errors.Wrapf(asRefusal(err), "cannot read %s", manifest.RefTo(o))
}
