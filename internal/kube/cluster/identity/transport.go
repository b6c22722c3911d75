package identity

import (
	"context"
	"net/http"
	"sync"
	"time"

	"github.com/pkg/errors"
)

const (
	fetchTimeout = 20 * time.Second
	// refreshMargin is how long before its expiry a token is replaced.
	refreshMargin = 2 * time.Minute
	// fetchPause is the least time between two fetches, also after a failure.
	fetchPause = 5 * time.Second
)

// Wrap returns a transport that adds a bearer token to each request. It
// fetches one on first use, before it expires, and after the cluster has
// rejected it, once for all concurrent requests.
//
// oauth2.ReuseTokenSource does not fit: it cannot drop a rejected token, and it
// blocks every request during a refresh, whatever the request's context says.
func (l Login) Wrap(next http.RoundTripper) http.RoundTripper {
	return &transport{next: next, fetch: l.fetch, now: time.Now}
}

type transport struct {
	next  http.RoundTripper
	fetch func(context.Context) (token, error)
	now   func() time.Time

	mu       sync.Mutex
	current  token
	rejected bool
	// err and fetched describe the last fetch that ended.
	err     error
	fetched time.Time
	// running is closed when the fetch in progress ends.
	running chan struct{}
}

func (t *transport) RoundTrip(req *http.Request) (*http.Response, error) {
	value, err := t.token(req.Context())
	if err != nil {
		if req.Body != nil {
			_ = req.Body.Close()
		}
		return nil, errors.Wrap(err, "cannot log in with the ProviderConfig's identity")
	}
	req = req.Clone(req.Context())
	req.Header.Set("Authorization", "Bearer "+value)
	resp, err := t.next.RoundTrip(req)
	if err == nil && resp.StatusCode == http.StatusUnauthorized {
		t.mu.Lock()
		defer t.mu.Unlock()
		t.rejected = t.rejected || t.current.value == value
	}
	return resp, err
}

func (t *transport) token(ctx context.Context) (string, error) {
	if wait := t.refresh(); wait != nil {
		select {
		case <-ctx.Done():
			return "", context.Cause(ctx)
		case <-wait:
		}
	}
	t.mu.Lock()
	defer t.mu.Unlock()
	if t.err != nil && !t.validFor(0) {
		return "", t.err
	}
	return t.current.value, nil
}

// refresh starts a fetch if one is due. If the caller has no usable token and must
// wait, it returns a channel that is closed when the fetch ends.
func (t *transport) refresh() <-chan struct{} {
	t.mu.Lock()
	defer t.mu.Unlock()
	if t.running == nil && !t.validFor(refreshMargin) && t.now().Sub(t.fetched) >= fetchPause {
		t.running = make(chan struct{})
		go t.run()
	}
	// After a recent failure, return that error at once instead of waiting for the
	// next fetch, which may also time out.
	if t.validFor(0) || t.err != nil && t.now().Sub(t.fetched) < fetchTimeout+fetchPause {
		return nil
	}
	return t.running
}

// run fetches a token. Requests share the fetch, so it uses none of their contexts.
func (t *transport) run() {
	ctx, cancel := context.WithTimeout(context.Background(), fetchTimeout)
	defer cancel()
	fresh, err := t.fetch(ctx)

	t.mu.Lock()
	defer t.mu.Unlock()
	if err == nil {
		t.current, t.rejected = fresh, false
	}
	defer close(t.running)
	t.err, t.fetched, t.running = err, t.now(), nil
}

// validFor reports whether the token is still usable after d. The caller must hold t.mu.
func (t *transport) validFor(d time.Duration) bool {
	return t.current.value != "" && !t.rejected && (t.current.expiry.IsZero() || t.now().Add(d).Before(t.current.expiry))
}
