package cluster

import (
	"context"
	"net/http"

	"github.com/pkg/errors"
	"k8s.io/apimachinery/pkg/api/meta"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"k8s.io/client-go/dynamic"
	"k8s.io/client-go/metadata"
)

// A Collection reads the objects of one resource in one namespace, or in all. It is comparable.
type Collection struct {
	Resource schema.GroupVersionResource

	conn      *Connection
	namespace string
}

// Collection returns that of a resource in a namespace, or in all if that is empty.
func (c *Connection) Collection(resource schema.GroupVersionResource, namespace string) Collection {
	return Collection{conn: c, Resource: resource, namespace: namespace}
}

// CollectionOf is Collection for a kind. The namespace does not count if the kind has none.
func (c *Connection) CollectionOf(kind *meta.RESTMapping, namespace string) Collection {
	if kind.Scope.Name() == meta.RESTScopeNameRoot {
		namespace = ""
	}
	return c.Collection(kind.Resource, namespace)
}

// Get returns one object.
func (c Collection) Get(ctx context.Context, name string) (*unstructured.Unstructured, error) {
	return c.conn.dynamic.Resource(c.Resource).Namespace(c.namespace).Get(ctx, name, metav1.GetOptions{})
}

// GetMetadata returns the metadata of one object.
func (c Collection) GetMetadata(ctx context.Context, name string) (*metav1.PartialObjectMetadata, error) {
	return c.conn.metadata.Resource(c.Resource).Namespace(c.namespace).Get(ctx, name, metav1.GetOptions{})
}

// ListMetadataPage is ListPage for the objects' metadata.
func (c Collection) ListMetadataPage(ctx context.Context, opts metav1.ListOptions) (*metav1.PartialObjectMetadataList, error) {
	client, err := metadata.NewForConfigAndClient(c.conn.config(), c.conn.pageClient())
	if err != nil {
		return nil, err
	}
	return client.Resource(c.Resource).Namespace(c.namespace).List(ctx, opts)
}

// ListPage returns the first page of a list of whole objects. It fails if that is larger than a few MiB.
func (c Collection) ListPage(ctx context.Context, opts metav1.ListOptions) (*unstructured.UnstructuredList, error) {
	client, err := dynamic.NewForConfigAndClient(c.conn.config(), c.conn.pageClient())
	if err != nil {
		return nil, err
	}
	return client.Resource(c.Resource).Namespace(c.namespace).List(ctx, opts)
}

func (c *Connection) pageClient() *http.Client {
	return &http.Client{Transport: &sizeLimit{next: c.transport, limit: errPageTooLarge}}
}

// ListMetadata calls each for the metadata of every object that opts selects, and returns the list's
// resource version. One request is enough for most lists. A large one is read in pages, however
// large its objects are, so that no more than one page is in memory.
func (c Collection) ListMetadata(ctx context.Context, opts metav1.ListOptions, each func(*metav1.ObjectMeta) error) (string, error) {
	for {
		page, err := c.ListMetadataPage(ctx, opts)
		tooLarge := errors.As(err, &tooLargeError{})
		switch {
		case tooLarge && (opts.Limit == 0 || opts.ResourceVersion != ""):
			// The server ignores the limit of a list that it may answer at any version.
			opts.Limit, opts.ResourceVersion = maxPageItems, ""
			continue
		case tooLarge && opts.Limit > 1:
			opts.Limit = max(opts.Limit/8, 1)
			continue
		case err != nil:
			return "", err
		}
		for i := range page.Items {
			if err := each(&page.Items[i].ObjectMeta); err != nil {
				return "", err
			}
		}
		if page.Continue == "" {
			return page.ResourceVersion, nil
		}
		opts.Continue, opts.ResourceVersion, opts.Limit = page.Continue, "", min(2*opts.Limit, maxPageItems)
	}
}
