package transport

import (
	"context"
	"io"
	"net/http"
	"net/url"
	"time"

	"github.com/pkg/errors"
	"oras.land/oras-go/v2/registry/remote/auth"

	"github.com/providerhelm/provider-helm/internal/chart/loader"
)

// A Limit is the largest size of a download, and the error for a larger one.
type Limit struct {
	Bytes int64
	Err   error
}

// FixedLimit returns a limit that no flag raises.
func FixedLimit(bytes int64) Limit {
	return Limit{bytes, Failf("it is larger than the limit of %s", loader.ByteSize(bytes))}
}

// A LimitedBody returns an error past its limit. An io.LimitedReader would return
// io.EOF, and the truncated data would look complete.
type LimitedBody struct {
	io.ReadCloser
	Left Limit
}

func (b *LimitedBody) Read(p []byte) (int, error) {
	n, err := b.ReadCloser.Read(p)
	if b.Left.Bytes -= int64(n); b.Left.Bytes < 0 {
		return 0, b.Left.Err
	}
	return n, err
}

// A Request asks for one file over HTTP.
type Request struct {
	URL   *url.URL
	Login auth.Credential
	Limit Limit
	// Have describes a copy that the caller holds. If that is current, the answer is ErrNotModified.
	Have Validators
}

// ErrNotModified means that the host still has the version in the Request's Have.
var ErrNotModified = errors.New("not modified")

// Validators tell one version of a file from the next. The zero value has none.
type Validators struct{ etag, lastModified string }

func validatorsOf(h http.Header) (v Validators) {
	const maxETagBytes = 256
	if etag := h.Get("ETag"); len(etag) <= maxETagBytes {
		v.etag = etag
	}
	// The time is in whole seconds, so a file that was just written could change again unseen.
	modified, err := http.ParseTime(h.Get("Last-Modified"))
	if now, dateErr := http.ParseTime(h.Get("Date")); err == nil && dateErr == nil && now.Sub(modified) > time.Second {
		v.lastModified = modified.Format(http.TimeFormat)
	}
	return v
}

// GetFile downloads a whole file.
func (c *Client) GetFile(ctx context.Context, r Request) ([]byte, Validators, error) {
	body, v, err := c.Get(ctx, r, http.Header{
		// Without this, GitHub's API describes a release asset instead of sending it.
		"Accept": {"application/gzip, application/octet-stream, */*;q=0.5"},
		// Some hosts label a .tgz as gzip-encoded, and net/http would then unzip it.
		"Accept-Encoding": {"identity"},
	})
	if err != nil {
		return nil, v, err
	}
	defer func() { _ = body.Close() }()
	data, err := io.ReadAll(body)
	return data, v, err
}

// Get starts a download. The caller closes the body.
func (c *Client) Get(ctx context.Context, r Request, header http.Header) (io.ReadCloser, Validators, error) {
	req, err := http.NewRequestWithContext(ctx, http.MethodGet, r.URL.String(), nil)
	if err != nil {
		return nil, Validators{}, Failf("the URL is not valid")
	}
	req.Header = header
	Authorize(req, r.Login)
	switch {
	case r.Have.etag != "":
		req.Header.Set("If-None-Match", r.Have.etag)
	case r.Have.lastModified != "":
		req.Header.Set("If-Modified-Since", r.Have.lastModified)
	}

	resp, err := c.HTTP.Do(req)
	if err != nil {
		return nil, Validators{}, NetworkFailure(err)
	}
	switch {
	case resp.StatusCode == http.StatusNotModified && r.Have != Validators{}:
		err = ErrNotModified
	case resp.StatusCode != http.StatusOK:
		err = StatusFailure(resp.StatusCode)
	case resp.ContentLength > r.Limit.Bytes:
		err = r.Limit.Err
	default:
		return &LimitedBody{ReadCloser: resp.Body, Left: r.Limit}, validatorsOf(resp.Header), nil
	}
	_ = resp.Body.Close()
	return nil, Validators{}, err
}

// Authorize adds a login to a request, unless it is empty.
func Authorize(req *http.Request, login auth.Credential) {
	switch {
	case login.AccessToken != "":
		req.Header.Set("Authorization", "Bearer "+login.AccessToken)
	case login.Username+login.Password != "":
		req.SetBasicAuth(login.Username, login.Password)
	}
}

// WithSuffix lengthens a URL's path, and keeps its query.
func WithSuffix(u *url.URL, suffix string) *url.URL {
	longer := *u
	longer.Path, longer.RawPath = u.Path+suffix, u.EscapedPath()+suffix
	return &longer
}
