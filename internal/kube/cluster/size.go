package cluster

import (
	"fmt"
	"io"
	"net/http"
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
