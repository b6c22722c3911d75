// Package cluster turns a ProviderConfig into a pooled connection to its
// target cluster. Releases with the same credentials share one transport, one
// discovery cache and one circuit breaker; different credentials, or the same
// ones impersonating different users, share none of these.
package cluster

import (
	"context"
	"net/http"
	"sync"
	"time"

	"github.com/pkg/errors"
	"k8s.io/client-go/rest"

	"github.com/providerhelm/provider-helm/apis/common"
	"github.com/providerhelm/provider-helm/internal/kube/cluster/identity"
)

// timing holds the durations that tests shorten.
type timing struct {
	// idle is how long a connection stays open after its last Release.
	idle time.Duration
	dial time.Duration
	// header bounds the wait for a response to begin. It leaves room for an
	// admission webhook's 30 s, and a watch begins at once.
	header time.Duration
	// probe is the pause between requests that an open breaker lets through.
	probe time.Duration
}

var defaultTiming = timing{idle: 5 * time.Minute, dial: 5 * time.Second, header: 45 * time.Second, probe: time.Second}

// A Pool holds the connections to target clusters. It is safe for concurrent use.
type Pool struct {
	// MaxResponse, if it is set before the first connection, bounds each answer of a cluster, in bytes.
	MaxResponse int64

	own    *rest.Config
	policy Policy
	timing timing
	// logins carries requests to the clouds' token endpoints.
	logins *http.Client
	oidc   *identity.OIDC

	mu          sync.Mutex
	connections map[key]*Connection
	stopped     bool
}

// NewPool returns an empty Pool. The provider's own connection serves the
// InjectedIdentity source.
func NewPool(own *rest.Config, p Policy) *Pool {
	return &Pool{
		own:    own,
		policy: p,
		timing: defaultTiming,
		logins: &http.Client{
			Timeout: 20 * time.Second,
			// A redirect would take along the credentials in the request's body.
			CheckRedirect: func(*http.Request, []*http.Request) error { return http.ErrUseLastResponse },
		},
		oidc:        identity.NewOIDC(),
		connections: map[key]*Connection{},
	}
}

// Start closes connections that nobody has held for five minutes, until ctx
// ends. It then closes the rest, each once its last holder has released it,
// so that an operation can still record how it ended.
func (p *Pool) Start(ctx context.Context) error {
	ticker := time.NewTicker(p.timing.idle / 5)
	defer ticker.Stop()
	for {
		select {
		case now := <-ticker.C:
			p.closeIdle(now.Add(-p.timing.idle))
		case <-ctx.Done():
			p.mu.Lock()
			p.stopped = true
			p.mu.Unlock()
			p.closeIdle(time.Now())
			return nil
		}
	}
}

func (p *Pool) closeIdle(since time.Time) {
	p.mu.Lock()
	defer p.mu.Unlock()
	for _, c := range p.connections {
		if c.holders == 0 && !c.released.After(since) {
			p.remove(c)
		}
	}
}

// remove closes a connection and drops it from the pool. The caller must hold p.mu.
func (p *Pool) remove(c *Connection) {
	if p.connections[c.key] == c {
		delete(p.connections, c.key)
	}
	c.close()
}

// Connect returns the connection for a ProviderConfig, held until Release. It
// reads the credentials on every call, so rotated ones give a new connection,
// and sends nothing to the target. If only the token in a Secret's kubeconfig
// has changed, those who hold the old connection get the new token too.
//
// The namespace is that of a namespaced ProviderConfig, and otherwise empty.
// If impersonate names a user, every request is made as that user.
func (p *Pool) Connect(ctx context.Context, spec common.ProviderConfigSpec, namespace, impersonate string, read SecretReader) (*Connection, error) {
	creds, err := p.policy.resolve(ctx, spec, namespace, read)
	if err != nil {
		return nil, err
	}
	k := creds.key(impersonate)
	if c := p.hold(k, creds.secret, nil); c != nil {
		return c, nil
	}

	cfg, err := p.restConfig(creds)
	if err != nil {
		return nil, err
	}
	if impersonate != "" {
		// Replacing the kubeconfig's impersonated user would bypass that user's RBAC.
		if cfg.Impersonate.UserName != "" {
			return nil, errors.New(`cannot use serviceAccountName with a kubeconfig that already impersonates a user: remove one, or the kubeconfig's "as"`)
		}
		cfg.Impersonate = rest.ImpersonationConfig{UserName: impersonate}
	}
	if p.MaxResponse > 0 {
		cfg.Wrap(func(rt http.RoundTripper) http.RoundTripper { return &sizeLimit{next: rt, limit: p.responseLimit()} })
	}
	token := extractToken(cfg, creds)
	fresh, err := p.newConnection(k, cfg, creds.restricted)
	if err != nil {
		return nil, err
	}
	fresh.token = token
	c := p.hold(k, creds.secret, fresh)
	if c != fresh {
		fresh.close()
	}
	return c, nil
}

// hold returns the pooled connection for k, with one more holder. If there is none,
// it adds fresh to the pool and returns that, or returns nil if fresh is nil.
func (p *Pool) hold(k key, from secretKey, fresh *Connection) *Connection {
	p.mu.Lock()
	defer p.mu.Unlock()
	c, ok := p.connections[k]
	if !ok {
		if fresh == nil {
			return nil
		}
		c = fresh
		p.rotateToken(c)
		p.connections[k] = c
	}
	if c.token != nil && c.token.from != from {
		c.token.shared = true
	}
	c.holders++
	return c
}
