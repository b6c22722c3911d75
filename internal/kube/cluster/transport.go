package cluster

import (
	"context"
	"io"
	"net/http"
	"net/netip"
	"net/url"
	"syscall"
	"time"

	"github.com/pkg/errors"

	"github.com/providerhelm/provider-helm/internal/kube/cluster/address"
)

// A contextTransport cancels requests, and the reading of their responses, when ctx ends.
type contextTransport struct {
	ctx  context.Context
	next http.RoundTripper
}

func (t *contextTransport) RoundTrip(req *http.Request) (*http.Response, error) {
	if t.ctx.Err() != nil {
		return refuse(req, context.Cause(t.ctx))
	}
	ctx, cancel := context.WithCancelCause(req.Context())
	stop := context.AfterFunc(t.ctx, func() { cancel(context.Cause(t.ctx)) })
	return send(t.next, req.WithContext(ctx), func() {
		stop()
		cancel(nil)
	})
}

// A headerTimeout limits the wait for a response's headers. The body, such as that
// of a watch, may take any time.
type headerTimeout struct {
	next  http.RoundTripper
	limit time.Duration
}

func (t *headerTimeout) RoundTrip(req *http.Request) (*http.Response, error) {
	ctx, cancel := context.WithCancel(req.Context())
	timer := time.AfterFunc(t.limit, cancel)
	resp, err := send(t.next, req.WithContext(ctx), cancel)
	if timer.Stop() {
		return resp, err
	}
	if err == nil {
		_ = resp.Body.Close() // The timer has already cancelled the request.
	}
	return nil, headerTimeoutError(t.limit)
}

// A headerTimeoutError says how long a server was given to begin its response.
type headerTimeoutError time.Duration

func (e headerTimeoutError) Error() string { return "no answer within " + time.Duration(e).String() }
func (headerTimeoutError) Timeout() bool   { return true }

// A sameHostTransport refuses a redirect to another server. client-go adds the
// credentials to every request, so net/http cannot strip them from a redirect.
type sameHostTransport struct {
	server *url.URL
	next   http.RoundTripper
}

func (t *sameHostTransport) RoundTrip(req *http.Request) (*http.Response, error) {
	if req.URL.Scheme != t.server.Scheme || req.URL.Host != t.server.Host {
		return refuse(req, errors.New("the cluster redirected to another server, which gets no credentials: set the kubeconfig's server to the final address"))
	}
	return t.next.RoundTrip(req)
}

// refuseMetadata is a net.Dialer Control that keeps a namespace's kubeconfig
// away from the metadata service of the provider's node.
func refuseMetadata(_, hostPort string, _ syscall.RawConn) error {
	to, err := netip.ParseAddrPort(hostPort)
	if err != nil {
		return err
	}
	if address.IsMetadata(to.Addr()) {
		return unsafeError("a link-local or metadata address")
	}
	return nil
}

// refuse fails a request that is not sent. A RoundTripper must close its body.
func refuse(req *http.Request, err error) (*http.Response, error) {
	if req.Body != nil {
		_ = req.Body.Close()
	}
	return nil, err
}

// send calls done once the request has failed or its response is closed.
func send(rt http.RoundTripper, req *http.Request, done func()) (*http.Response, error) {
	resp, err := rt.RoundTrip(req)
	if err != nil {
		done()
		return nil, err
	}
	resp.Body = &notifyingBody{ReadCloser: resp.Body, done: done}
	return resp, nil
}

type notifyingBody struct {
	io.ReadCloser
	done func()
}

func (b *notifyingBody) Close() error {
	defer b.done()
	return b.ReadCloser.Close()
}
