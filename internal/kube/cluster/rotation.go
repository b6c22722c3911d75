package cluster

import (
	"crypto/rand"
	"crypto/sha256"
	"fmt"
	"net/http"
	"net/url"
	"sync/atomic"

	"k8s.io/client-go/rest"
)

// A secretToken is the bearer token of a kubeconfig in a Secret. A Helm
// operation keeps one connection and can run past the token's expiry, so the token
// is replaced in place when the Secret changes.
type secretToken struct {
	value atomic.Pointer[string]
	from  secretKey
	// settings is the hash of everything else that the connection is built from.
	settings [sha256.Size]byte
	// shared is set, under pool.mu, once another Secret with the same kubeconfig has
	// used the connection. The token is then no longer rotated, because the users of
	// that Secret must not get this Secret's later tokens.
	shared bool
}

// extractToken moves cfg's token into a secretToken. It returns nil, and leaves
// cfg alone, unless that token is from a Secret and nothing else sets the header.
func extractToken(cfg *rest.Config, c credentials) *secretToken {
	if c.secret == (secretKey{}) || cfg.BearerToken == "" || cfg.BearerTokenFile+cfg.Username != "" || cfg.ExecProvider != nil || cfg.AuthProvider != nil {
		return nil
	}
	var proxy *url.URL
	if cfg.Proxy != nil {
		// A kubeconfig's proxy is the same for every request.
		proxy, _ = cfg.Proxy(nil)
	}
	settings := fmt.Appendf(nil, "%t %t %t %q %q %q %v", c.restricted, cfg.Insecure, cfg.DisableCompression,
		[]string{cfg.Host, cfg.ServerName, cfg.CAFile, cfg.CertFile, cfg.KeyFile}, [][]byte{cfg.CAData, cfg.CertData, cfg.KeyData}, cfg.Impersonate, proxy)

	t := &secretToken{from: c.secret, settings: sha256.Sum256(settings)}
	t.value.Store(new(cfg.BearerToken))
	cfg.BearerToken = ""
	cfg.Wrap(func(next http.RoundTripper) http.RoundTripper { return &bearer{token: t, next: next} })
	return t
}

// rotateToken gives the token of fresh, which is not pooled yet, to the
// connections that differ from it in nothing else. The caller must hold p.mu.
func (p *Pool) rotateToken(fresh *Connection) {
	if fresh.token == nil {
		return
	}
	var older []*Connection
	for _, c := range p.connections {
		if t := c.token; t != nil && !t.shared && t.from == fresh.token.from && t.settings == fresh.token.settings {
			older = append(older, c)
		}
	}
	for _, c := range older {
		// The old token must not find a connection that now has the new one. A random
		// key keeps the connection in the pool, so that it is closed once idle.
		delete(p.connections, c.key)
		_, _ = rand.Read(c.key[:]) // never fails
		p.connections[c.key] = c
		c.token.value.Store(fresh.token.value.Load())
	}
}

type bearer struct {
	token *secretToken
	next  http.RoundTripper
}

func (t *bearer) RoundTrip(req *http.Request) (*http.Response, error) {
	req = req.Clone(req.Context())
	req.Header.Set("Authorization", "Bearer "+*t.token.value.Load())
	return t.next.RoundTrip(req)
}
