package helm

import (
	"context"
	"iter"

	"github.com/pkg/errors"
	kerrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/apimachinery/pkg/runtime/schema"

	"github.com/providerhelm/provider-helm/internal/kube/apply"
	"github.com/providerhelm/provider-helm/internal/kube/manifest"
)

// pageSize bounds how many objects of a list are held at once.
const pageSize = 500

// list yields the metadata of a kind's objects that have the selector's labels, in one namespace or
// in all. A kind that is no longer served has none. An error ends the list.
func (s *session) list(ctx context.Context, resource schema.GroupVersionResource, kind schema.GroupVersionKind, namespace, selector string) iter.Seq2[*manifest.Object, error] {
	return func(yield func(*manifest.Object, error) bool) {
		options := metav1.ListOptions{LabelSelector: selector, Limit: pageSize}
		for {
			page, err := apply.Retried(ctx, s.retrier, func() (*metav1.PartialObjectMetadataList, error) {
				return s.conn.Metadata().Resource(resource).Namespace(namespace).List(ctx, options)
			})
			if kerrors.IsNotFound(err) {
				return
			}
			if err != nil {
				yield(nil, errors.Wrapf(err, "cannot list %s", resource.GroupResource()))
				return
			}
			for _, item := range page.Items {
				item.SetGroupVersionKind(kind)
				fields, err := runtime.DefaultUnstructuredConverter.ToUnstructured(&item)
				if !yield(&manifest.Object{Object: fields}, err) {
					return
				}
			}
			if page.Continue == "" {
				return
			}
			options.Continue = page.Continue
		}
	}
}

// listKind is list for a kind whose resource is yet to be looked up.
func (s *session) listKind(ctx context.Context, kind schema.GroupVersionKind, namespace, selector string) iter.Seq2[*manifest.Object, error] {
	mapping, err := s.conn.ServedMapping(ctx, kind)
	if err != nil {
		return func(yield func(*manifest.Object, error) bool) { yield(nil, err) }
	}
	return s.list(ctx, mapping.Resource, mapping.GroupVersionKind, namespace, selector)
}
