package source

import (
	"context"
	"crypto/sha256"
	"fmt"
	"net"
	"net/http"
	"net/url"
	"time"

	"github.com/pkg/errors"

	"github.com/providerhelm/provider-helm/internal/clients/helm/source/cosign"
)

// A source gets a pull's chart from one kind of host, and passes it through open. The
// Archive may be shared with other pulls. notBefore is as in Fetch.
type source interface {
	fetch(ctx context.Context, notBefore time.Time) (*Archive, error)
}

// A verifier returns nil only if a chart has a trusted signature of one kind.
type verifier interface {
	verify(ctx context.Context, chart unverified) error
}

// An unverified chart has been downloaded, and not yet unpacked.
type unverified struct {
	data []byte
	// provenance downloads its provenance file, or returns ErrNotFound.
	provenance func(context.Context) ([]byte, error)
	// registry is nil unless it came from one. digest is then that of its manifest.
	registry *registryPull
	digest   string
}

// A pull is one Fetch. It has connections and registry tokens of its own, so no
// login outlives it or is shared. It does not change once it is made, because
// the downloads that it starts can outlast it.
type pull struct {
	*Fetcher
	// cache is the Fetcher's, but keeps entries until the reference's next refresh.
	cache *cache
	ref   Reference
	// access.Credentials are those for the reference's host, wherever they came from.
	access        Access
	loginIsShared bool
	scope         [sha256.Size]byte

	verifiers []verifier
	// signers is a hash of whom the verifiers trust. The key of each cached archive covers
	// it, so an archive is found only by callers for whom it was verified.
	signers string

	dialer    *net.Dialer
	transport *http.Transport
	guard     *guard
	client    *http.Client
}

func (f *Fetcher) newPull(ref Reference, access Access) (*pull, error) {
	p := &pull{Fetcher: f, cache: f.cache.keptLonger(ref.refreshInterval), ref: ref}
	switch shared := access.SharedLogins.For(ref); {
	case access.Credentials.given:
	case shared.Err != nil:
		return nil, shared.Err
	case shared.Credentials.given:
		access.Credentials, p.loginIsShared = shared.Credentials, true
	case ref.username+ref.password != "" && ref.scheme != schemeSSH:
		access.Credentials = basicCredentials(ref.username, ref.password)
	}
	p.access, p.scope = access, access.hash()
	tlsConfig, err := access.tlsConfig()
	if err != nil {
		return nil, err
	}
	if err := p.addVerifiers(); err != nil {
		return nil, err
	}

	// The guard times a request out first. This longer time-out ends the dials and
	// idle connections that outlive their request.
	connectionTimeout := 2 * f.options.Timeout
	p.dialer = &net.Dialer{Timeout: connectionTimeout, Control: checkDial}
	p.transport = &http.Transport{
		Proxy:                  f.proxy,
		OnProxyConnectResponse: checkTunnel,
		DialContext:            p.dialer.DialContext,
		TLSClientConfig:        tlsConfig,
		TLSHandshakeTimeout:    connectionTimeout,
		IdleConnTimeout:        connectionTimeout,
	}
	p.guard = &guard{
		next: p.transport, allowHTTP: ref.scheme == schemeHTTP, plainHTTP: access.PlainHTTP,
		timeout: f.options.Timeout, throttle: f.throttle, loginAt: p.loginAt,
	}
	p.client = &http.Client{Transport: p.guard, CheckRedirect: checkRedirect}
	return p, nil
}

func (p *pull) addVerifiers() error {
	if keyring := p.access.Keyring; keyring != nil {
		keys, err := readKeyring(keyring)
		if err != nil {
			return err
		}
		p.verifiers, p.signers = append(p.verifiers, provenanceVerifier{keys}), "keyring "+digestOf(keyring)
	}
	if policy := p.access.Cosign; policy != nil {
		v, err := cosign.New(*policy)
		if err != nil {
			return err
		}
		p.verifiers, p.signers = append(p.verifiers, cosignVerifier{p.Fetcher, v}), p.signers+" cosign "+digestOf(fmt.Appendf(nil, "%q", *policy))
	}
	return nil
}

func (p *pull) source() (source, error) {
	switch p.ref.kind {
	case kindArchive:
		return urlSource{p}, nil
	case kindRepository:
		return repositorySource{p}, nil
	case kindOCI:
		return registrySource{p}, nil
	case kindGit:
		return gitSource{p}, nil
	}
	return nil, errors.New("the reference is empty")
}

func (p *pull) run(ctx context.Context, notBefore time.Time) (*Archive, error) {
	from, err := p.source()
	if err != nil {
		return nil, err
	}
	shared, err := from.fetch(ctx, notBefore)
	if err != nil {
		return nil, err
	}
	if !p.isAskedFor(shared) {
		return nil, notAskedFor(shared)
	}
	// The archive may be kept for long, and must not keep the pull's transport with it.
	archive, f, ref, access := *shared, p.Fetcher, p.ref, p.access
	archive.Schema = func(ctx context.Context, url string) ([]byte, error) { return f.schema(ctx, ref, access, url) }
	if p.ref.kind != kindOCI {
		archive.Digest = p.ref.digest
	}
	return &archive, nil
}

// isAskedFor is false if a host passes off one signed chart as another.
func (p *pull) isAskedFor(a *Archive) bool {
	ref, version := p.ref, tagVersion(p.ref.tag)
	switch {
	case len(p.verifiers) > 0 && ref.Versioned():
		return a.Name == ref.name && ref.Admits(a.Version)
	case p.access.Cosign != nil && ref.digest == "" && ref.tag != "":
		// A signature covers a digest, and not the tag or the repository that leads to it.
		return a.Name == ref.name && (!isExact(version) || satisfies(a.Version, version))
	}
	return true
}

// checkListed refuses a signed chart that an index or a tag list offers as another version. Being
// in the range is not enough: an old chart could pass for the newest, and lower the release.
func (p *pull) checkListed(a *Archive, listed string) error {
	if len(p.verifiers) > 0 && a.Version != listed && !satisfies(a.Version, listed) {
		return notAskedFor(a)
	}
	return nil
}

func notAskedFor(a *Archive) error {
	return errors.Errorf("the signed chart is %s %s, which is not the one asked for", a.Name, a.Version)
}

// open verifies a downloaded archive, and only then unpacks it.
func (p *pull) open(ctx context.Context, chart unverified) (*Archive, error) {
	for _, v := range p.verifiers {
		if err := v.verify(ctx, chart); err != nil {
			return nil, err
		}
	}
	info, err := p.inspect(ctx, chart.data)
	if err != nil {
		return nil, err
	}
	return &Archive{Data: chart.data, Info: info, sum: digestOf(chart.data)}, nil
}

// key names a cache entry. It covers the Access, and the reference's origin,
// which decides where credentials are sent.
func (p *pull) key(parts ...string) cacheKey {
	return sha256.Sum256(fmt.Appendf(nil, "%x %q %q %q %q", p.scope, p.ref.scheme, p.ref.host, p.access.Credentials.lookup(p.ref), parts))
}

// loginAt identifies whom a URL's host takes the pull for, whatever its other settings.
func (p *pull) loginAt(u *url.URL) string {
	login := p.access.Credentials.lookup(p.ref)
	if host := canonicalHost(u); loginHost(host) != loginHost(p.ref.host) && p.ref.LeadsElsewhere() {
		// A login that cannot be read is reported before any request.
		login, _ = p.otherHostLogin(Reference{scheme: u.Scheme, host: host, path: u.EscapedPath()})
	}
	ambient := p.ref.kind == kindOCI && p.ownHostLogin().ambient
	return digestOf(fmt.Appendf(nil, "%q %t %s", login, ambient, p.access.ClientCertificate.id()))
}
