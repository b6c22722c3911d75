package cluster

import (
	"context"
	"fmt"
	"io"
	"net/http"

	"github.com/pkg/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"k8s.io/client-go/dynamic"
	"k8s.io/client-go/metadata"
)

const (
	// maxPageBytes bounds one page of a list. It holds any single object.
	maxPageBytes = 4 << 20
	maxPageItems = 500
)

// A sizeLimit fails the reading of a response that is longer than limit. A watch may go on for
// any length, and client-go bounds each of its events.
type sizeLimit struct {
	next  http.RoundTripper
	limit tooLargeError
}

func (t *sizeLimit) RoundTrip(req *http.Request) (*http.Response, error) {
	resp, err := t.next.RoundTrip(req)
	if err == nil && req.URL.Query().Get("watch") != "true" {
		resp.Body = &limitedBody{ReadCloser: resp.Body, limit: t.limit}
	}
	return resp, err
}

// A limitedBody fails only the read after the one that passes the limit. So a caller with the same
// limit of its own sees that it is passed, and can say so in its own words.
type limitedBody struct {
	io.ReadCloser
	limit tooLargeError
	read  int64
}

func (b *limitedBody) Read(p []byte) (int, error) {
	if b.read > b.limit.bytes {
		return 0, b.limit
	}
	n, err := b.ReadCloser.Read(p)
	b.read += int64(n)
	return n, err
}

// A tooLargeError is a limit on responses, and the error of one that passes it.
type tooLargeError struct {
	bytes int64
	// origin says where the limit comes from.
	origin string
}

func (e tooLargeError) Error() string {
	return fmt.Sprintf("the cluster's answer is past the limit of %d MiB %s", e.bytes>>20, e.origin)
}

var errPageTooLarge = tooLargeError{maxPageBytes, "for one page of metadata"}

func (p *Pool) responseLimit() tooLargeError {
	return tooLargeError{p.MaxResponse, "that the provider's flag --render-memory raises"}
}

// ListPage returns the first page of a list of whole objects. It fails if that is larger than a few MiB.
func (c *Connection) ListPage(ctx context.Context, resource schema.GroupVersionResource, namespace string, opts metav1.ListOptions) (*unstructured.UnstructuredList, error) {
	client, err := dynamic.NewForConfigAndClient(c.config(), c.pageClient())
	if err != nil {
		return nil, err
	}
	return client.Resource(resource).Namespace(namespace).List(ctx, opts)
}

func (c *Connection) pageClient() *http.Client {
	return &http.Client{Transport: &sizeLimit{next: c.transport, limit: errPageTooLarge}}
}

// ListMetadata calls each for the metadata of every object that opts selects, and returns the list's
// resource version. One request is enough for most lists. A large one is read in pages, however
// large its objects are, so that no more than one page is in memory.
func (c *Connection) ListMetadata(ctx context.Context, resource schema.GroupVersionResource, namespace string, opts metav1.ListOptions, each func(*metav1.ObjectMeta) error) (string, error) {
	client, err := metadata.NewForConfigAndClient(c.config(), c.pageClient())
	if err != nil {
		return "", err
	}
	for {
		page, err := client.Resource(resource).Namespace(namespace).List(ctx, opts)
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
