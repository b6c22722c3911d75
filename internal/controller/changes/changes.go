// Package changes tells controllers which objects in the manager's cache have changed.
package changes

import (
	"context"

	"github.com/pkg/errors"
	"k8s.io/apimachinery/pkg/runtime/schema"
	toolscache "k8s.io/client-go/tools/cache"
	"sigs.k8s.io/controller-runtime/pkg/cache"
	"sigs.k8s.io/controller-runtime/pkg/client"
)

// All lets every update matter.
func All(_, _ client.Object) bool { return true }

// Watch calls tell with the name of each object of a kind that is created, deleted, or updated in a way that matters.
func Watch(ctx context.Context, c cache.Cache, kind schema.GroupKind, of client.Object, matters func(before, after client.Object) bool, tell func(toolscache.ObjectName)) error {
	informer, err := c.GetInformer(ctx, of)
	if err != nil {
		return errors.Wrapf(err, "cannot watch %s", kind)
	}
	changed := func(obj any) {
		if name, err := toolscache.DeletionHandlingObjectToName(obj); err == nil {
			tell(name)
		}
	}
	_, err = informer.AddEventHandler(toolscache.ResourceEventHandlerFuncs{
		AddFunc:    changed,
		DeleteFunc: changed,
		UpdateFunc: func(before, after any) {
			if matters(before.(client.Object), after.(client.Object)) {
				changed(after)
			}
		},
	})
	return errors.Wrapf(err, "cannot watch %s", kind)
}
