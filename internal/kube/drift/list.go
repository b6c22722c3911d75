package drift

import (
	"context"
	"maps"

	kerrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/labels"
	"k8s.io/apimachinery/pkg/util/sets"

	"github.com/providerhelm/provider-helm/internal/kube/cluster"
	"github.com/providerhelm/provider-helm/internal/kube/manifest"
)

// minListed is the number of objects from which a list is worth the server's search.
const minListed = 3

// withListed calls fn for each object, with its live one if a list has it, and else with nil. It
// lists the collections that hold several of the objects, and keeps only one list at a time.
func withListed(ctx context.Context, conn *cluster.Connection, objs []object, fn func(obj object, live *manifest.Object)) {
	done := sets.New[manifest.Ref]()
	for c, members := range byCollection(ctx, conn, objs) {
		if len(members) < minListed {
			continue
		}
		listed, err := listMembers(ctx, c, members)
		if kerrors.IsForbidden(err) {
			// Such credentials are likely to be refused the other lists too.
			break
		}
		for _, obj := range members {
			done.Insert(obj.id)
			fn(obj, listed[obj.id.Name])
		}
	}
	for _, obj := range objs {
		if !done.Has(obj.id) {
			fn(obj, nil)
		}
	}
}

// listMembers returns some members by name. It may return others, or fewer.
func listMembers(ctx context.Context, c cluster.Collection, members []object) (map[string]*manifest.Object, error) {
	selector, err := selectorOf(members)
	if err != nil {
		return nil, err
	}
	list, err := c.ListPage(ctx, metav1.ListOptions{LabelSelector: selector.String(), Limit: int64(2 * len(members))})
	if err != nil {
		return nil, err
	}
	byName := make(map[string]*manifest.Object, len(list.Items))
	for _, item := range list.Items {
		byName[item.GetName()] = &item
	}
	return byName, nil
}

// byCollection groups the objects whose own API version is served.
func byCollection(ctx context.Context, conn *cluster.Connection, objs []object) map[cluster.Collection][]object {
	members := map[cluster.Collection][]object{}
	for _, obj := range objs {
		if c, err := obj.collection(ctx, conn); err == nil && obj.comparableIn(c) {
			members[c] = append(members[c], obj)
		}
	}
	return members
}

// selectorOf selects by the labels that all the objects have, which keeps most others out of a list.
func selectorOf(objs []object) (labels.Selector, error) {
	shared := objs[0].manifest.GetLabels()
	for _, obj := range objs[1:] {
		own := obj.manifest.GetLabels()
		maps.DeleteFunc(shared, func(k, v string) bool { return own[k] != v })
	}
	return labels.ValidatedSelectorFromSet(shared)
}
