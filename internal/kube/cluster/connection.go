package cluster

import (
	"context"
	"net"
	"net/http"
	"time"

	"github.com/pkg/errors"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/client-go/discovery"
	"k8s.io/client-go/dynamic"
	"k8s.io/client-go/kubernetes"
	"k8s.io/client-go/metadata"
	"k8s.io/client-go/rest"
	"k8s.io/client-go/util/connrotation"
)

// userAgent is also the field manager of writes that name none.
const userAgent = "provider-helm"

var errClosed = errors.New("the connection to the cluster is closed")

// A Connection is one identity's access to one cluster. It is safe for
// concurrent use.
type Connection struct {
	pool *Pool
	// key, holders and released are guarded by pool.mu.
	key      key
	holders  int
	released time.Time
	// token is nil unless the bearer token comes from a Secret and can be rotated.
	token *secretToken

	ctx       context.Context
	cancel    context.CancelCauseFunc
	dialer    *connrotation.Dialer
	host      string
	transport http.RoundTripper
	breaker   breaker

	dynamic    dynamic.Interface
	metadata   metadata.Interface
	kubernetes kubernetes.Interface
	discovery  discoveryCache
}

// newConnection takes ownership of cfg.
func (p *Pool) newConnection(k key, cfg *rest.Config, restricted bool) (*Connection, error) {
	server, _, err := rest.DefaultServerUrlFor(cfg)
	if err != nil {
		return nil, errors.New("cannot parse the cluster's address")
	}
	dialer := &net.Dialer{Timeout: p.timing.dial, KeepAlive: 30 * time.Second}
	if restricted {
		dialer.Control = refuseMetadata
	}
	c := &Connection{breaker: breaker{pause: p.timing.probe}, pool: p, key: k, host: server.String(), dialer: connrotation.NewDialer(dialer.DialContext)}

	// The breaker sits below authentication, so that a failed cloud login does not
	// count as an unreachable cluster.
	authenticate := cfg.WrapTransport
	cfg.WrapTransport = func(rt http.RoundTripper) http.RoundTripper {
		c.breaker.next = &headerTimeout{next: rt, limit: p.timing.header}
		return &c.breaker
	}
	cfg.Wrap(authenticate)
	cfg.Dial, cfg.UserAgent = c.dialer.DialContext, userAgent
	authenticated, err := rest.TransportFor(cfg)
	if err != nil {
		return nil, errors.Wrap(err, "cannot use the ProviderConfig's credentials")
	}

	var transport http.RoundTripper = &sameHostTransport{server: server, next: authenticated}
	if user := cfg.Impersonate.UserName; user != "" {
		if transport, err = confirmImpersonation(user, c.config(), transport); err != nil {
			return nil, errors.Wrap(err, "cannot create clients for the cluster")
		}
	}
	c.ctx, c.cancel = context.WithCancelCause(context.Background())
	c.transport = &contextTransport{ctx: c.ctx, next: &notFoundTransport{conn: c, prefix: server.Path, next: transport}}
	if err := c.makeClients(); err != nil {
		c.close()
		return nil, errors.Wrap(err, "cannot create clients for the cluster")
	}
	return c, nil
}

func (c *Connection) makeClients() (err error) {
	cfg, client := c.config(), &http.Client{Transport: c.transport}
	if c.dynamic, err = dynamic.NewForConfigAndClient(cfg, client); err != nil {
		return err
	}
	if c.metadata, err = metadata.NewForConfigAndClient(cfg, client); err != nil {
		return err
	}
	if c.discovery.client, err = discovery.NewDiscoveryClientForConfigAndClient(cfg, client); err != nil {
		return err
	}
	cfg.ContentType = runtime.ContentTypeProtobuf
	cfg.AcceptContentTypes = runtime.ContentTypeProtobuf + "," + runtime.ContentTypeJSON
	c.kubernetes, err = kubernetes.NewForConfigAndClient(cfg, client)
	return err
}

func (c *Connection) close() {
	c.cancel(errClosed)
	c.dialer.CloseAll()
}

// Hold keeps the connection open until a matching call of Release. The caller must
// already hold the connection, from Connect or an earlier Hold.
func (c *Connection) Hold() {
	c.pool.mu.Lock()
	defer c.pool.mu.Unlock()
	c.holders++
}

// Release undoes one Connect or Hold. The pool closes a connection that stays unheld.
func (c *Connection) Release() {
	c.pool.mu.Lock()
	defer c.pool.mu.Unlock()
	c.holders = max(c.holders-1, 0)
	c.released = time.Now()
	if c.holders == 0 && c.pool.stopped {
		c.pool.remove(c)
	}
}

// Stalled reports whether the cluster has left all requests unanswered for a while. It is false once
// the cluster counts as unreachable, because requests then fail at once.
func (c *Connection) Stalled() bool { return c.breaker.stalled() }

// Context ends when the pool closes the connection.
func (c *Connection) Context() context.Context { return c.ctx }

// config sets no client-side rate limit, because the API server has its own.
func (c *Connection) config() *rest.Config {
	return &rest.Config{Host: c.host, UserAgent: userAgent, QPS: -1, WarningHandler: rest.NoWarnings{}, Transport: c.transport}
}

// Host returns the address of the cluster.
func (c *Connection) Host() string { return c.host }

// Dynamic returns a client for objects of any kind.
func (c *Connection) Dynamic() dynamic.Interface { return c.dynamic }

// DynamicWithWarnings is Dynamic with the server's warnings passed to warn.
func (c *Connection) DynamicWithWarnings(warn func(text string)) (dynamic.Interface, error) {
	cfg := c.config()
	cfg.WarningHandler = warningFunc(warn)
	return dynamic.NewForConfigAndClient(cfg, &http.Client{Transport: c.transport})
}

type warningFunc func(text string)

func (f warningFunc) HandleWarningHeader(_ int, _, text string) { f(text) }

// Metadata returns a client that fetches only the metadata of objects.
func (c *Connection) Metadata() metadata.Interface { return c.metadata }

// Kubernetes returns a client for the built-in kinds, which speaks protobuf.
func (c *Connection) Kubernetes() kubernetes.Interface { return c.kubernetes }
