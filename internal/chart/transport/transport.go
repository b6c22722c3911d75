// Package transport makes the requests to chart hosts: to safe addresses only, under limits on size
// and time, and with errors that are fit for a status condition.
package transport

import (
	"cmp"
	"context"
	"crypto/tls"
	"io"
	"net"
	"net/http"
	"net/url"
	"sync/atomic"
	"syscall"
	"time"

	"github.com/pkg/errors"

	"github.com/providerhelm/provider-helm/internal/chart/reference"
)

const (
	// UserAgent names the provider to a host.
	UserAgent    = "provider-helm"
	maxRedirects = 10
	// minProgress is what a response must deliver within each time-out, so that a
	// host cannot hold a download open by sending a few bytes at a time.
	minProgress = 16 << 10
)

func checkAddress(host string) error {
	if err := reference.CheckHost(host); err != nil {
		return Failf("%s", err)
	}
	return nil
}

// checkDial checks a name once it is resolved.
func checkDial(_, hostPort string, _ syscall.RawConn) error {
	host, _, err := net.SplitHostPort(hostPort)
	if err != nil {
		return err
	}
	return checkAddress(host)
}

// checkTunnel names a proxy's refusal, of which net/http would report only the
// proxy's own words.
func checkTunnel(_ context.Context, _ *url.URL, connect *http.Request, resp *http.Response) error {
	if resp.StatusCode == http.StatusOK {
		return nil
	}
	return Failf("the proxy answered %s when asked to connect to %s", statusText(resp.StatusCode), connect.Host)
}

// checkRedirect keeps credentials on the scheme, host and port that they were
// sent to. net/http alone would pass them to another port or a subdomain.
func checkRedirect(req *http.Request, via []*http.Request) error {
	if len(via) > maxRedirects {
		return Failf("the host redirected more than %d times", maxRedirects)
	}
	req.Header.Del("Referer") // it would hold the query string
	if reference.SameOrigin(req.URL, via[0].URL) {
		return nil
	}
	if req.Method == http.MethodPost {
		return Failf("the host redirected a login or a Git fetch to another host")
	}
	req.Header.Del("Authorization")
	return nil
}

// ClientOptions say how a Client reaches chart hosts.
type ClientOptions struct {
	TLS   *tls.Config
	Proxy func(*http.Request) (*url.URL, error)
	// AllowHTTP allows http:// URLs, unless an HTTPS host has redirected to one. PlainHTTP allows all.
	AllowHTTP, PlainHTTP bool
	// Timeout is how long a host may stay silent or stall.
	Timeout  time.Duration
	Throttle *Throttle
	// LoginAt identifies the login that is used at a URL's host.
	LoginAt func(*url.URL) string
}

// A Client checks the scheme and address of every request, and applies the time-out. That includes
// URLs from an index, a redirect or a registry's challenge. All of its errors are Failures.
type Client struct {
	HTTP   *http.Client
	Dialer *net.Dialer
	// Next sends the requests that pass the checks.
	Next http.RoundTripper
	// Used is true once a request has been made.
	Used atomic.Bool

	options     ClientOptions
	connections *http.Transport
}

// NewClient returns a Client with connections of its own. The caller closes it.
func NewClient(o ClientOptions) *Client {
	// The Client times a request out first. This longer time-out ends the dials and
	// idle connections that outlive their request.
	connectionTimeout := 2 * o.Timeout
	c := &Client{options: o, Dialer: &net.Dialer{Timeout: connectionTimeout, Control: checkDial}}
	c.connections = &http.Transport{
		Proxy:                  o.Proxy,
		OnProxyConnectResponse: checkTunnel,
		DialContext:            c.Dialer.DialContext,
		TLSClientConfig:        o.TLS,
		TLSHandshakeTimeout:    connectionTimeout,
		IdleConnTimeout:        connectionTimeout,
	}
	c.Next = c.connections
	c.HTTP = &http.Client{Transport: c, CheckRedirect: checkRedirect}
	return c
}

// Close ends the idle connections.
func (c *Client) Close() { c.connections.CloseIdleConnections() }

func (c *Client) check(req *http.Request) error {
	leftTLS := req.Response != nil && req.Response.Request.URL.Scheme == reference.SchemeHTTPS
	switch {
	case req.URL.Scheme != reference.SchemeHTTP && req.URL.Scheme != reference.SchemeHTTPS:
		return Failf("the host points to a URL that is neither https:// nor http://")
	case req.URL.Scheme == reference.SchemeHTTP && !c.options.PlainHTTP && (leftTLS || !c.options.AllowHTTP):
		return Failf("an HTTPS host points to an http:// URL: fix the host, or set plainHTTP to allow it")
	}
	return checkAddress(req.URL.Hostname())
}

// RoundTrip sends one request.
func (c *Client) RoundTrip(req *http.Request) (*http.Response, error) {
	if err := c.check(req); err != nil {
		return nil, err
	}
	client := throttleKey{host: reference.CanonicalHost(req.URL), login: c.options.LoginAt(req.URL)}
	if err := c.options.Throttle.check(client); err != nil {
		return nil, err
	}
	body := c.Watch(req.Context())
	req = req.Clone(body.Context)
	req.Header.Set("User-Agent", cmp.Or(req.UserAgent(), UserAgent))
	resp, err := c.Next.RoundTrip(req)
	if err != nil {
		defer body.Release()
		return nil, body.Explain(err)
	}
	body.Body, resp.Body = resp.Body, body
	if err := c.options.Throttle.note(client, resp); err != nil {
		_ = body.Close()
		return nil, err
	}
	return resp, nil
}

// Watch starts the time-out of one exchange. The caller sets the body, or releases it.
func (c *Client) Watch(ctx context.Context) *StallTimeoutBody {
	c.Used.Store(true)
	ctx, cancel := context.WithCancelCause(ctx)
	timer := time.AfterFunc(c.options.Timeout, func() {
		cancel(Failf("timed out: the host was silent or stalled for %s (the provider's flag --chart-timeout)", c.options.Timeout))
	})
	return &StallTimeoutBody{Context: ctx, cancel: cancel, timer: timer, timeout: c.options.Timeout}
}

// A StallTimeoutBody cancels its request when it stops making progress.
type StallTimeoutBody struct {
	Body     io.ReadCloser
	Context  context.Context
	cancel   context.CancelCauseFunc
	timer    *time.Timer
	timeout  time.Duration
	progress int
}

func (b *StallTimeoutBody) Read(p []byte) (int, error) {
	n, err := b.Body.Read(p)
	if b.progress += n; b.progress >= minProgress {
		b.progress = 0
		b.timer.Reset(b.timeout)
	}
	if err == nil || errors.Is(err, io.EOF) && b.Context.Err() == nil {
		return n, err
	}
	return n, b.Explain(err)
}

// Close ends the exchange.
func (b *StallTimeoutBody) Close() error {
	defer b.Release()
	return b.Body.Close()
}

// Release ends the exchange of one that has no Body.
func (b *StallTimeoutBody) Release() {
	b.timer.Stop()
	b.cancel(nil)
}

// Explain returns the Failure for an error of the exchange.
func (b *StallTimeoutBody) Explain(err error) error {
	if b.Context.Err() != nil {
		err = context.Cause(b.Context)
	}
	return NetworkFailure(err)
}
