package source

import (
	"context"
	"net/http"
	"net/url"
	"sync/atomic"

	"github.com/pkg/errors"
	"oras.land/oras-go/v2/registry/remote/auth"
	"oras.land/oras-go/v2/registry/remote/errcode"

	"github.com/providerhelm/provider-helm/internal/chart/reference"
	"github.com/providerhelm/provider-helm/internal/chart/transport"
)

var noCredential = auth.EmptyCredential

var errOwnLoginRejected = errors.New("the registry rejected the provider's own login")

// A registryLogin says how to log in to one registry.
type registryLogin struct {
	credential auth.Credential
	// ambient means the provider's own login is used instead of credential.
	ambient bool
}

// ownHostLogin is the login for the host that the spec names.
func (p *pull) ownHostLogin() registryLogin {
	c := p.access.Credentials
	return registryLogin{credential: c.lookup(p.ref), ambient: p.access.Ambient && !c.given}
}

// otherHostLogin is the login for a URL that an index or a chart's dependency names, if that is
// not on the spec's host. It is a login that names the URL, or else the one that is passed on.
func (p *pull) otherHostLogin(r reference.Reference) (auth.Credential, error) {
	if named := p.namedLogin(r); named != noCredential {
		return named, nil
	}
	if shared := p.access.SharedLogins.For(r); shared.Prefix != "" {
		return shared.Credentials.lookup(r), shared.Err
	}
	if p.access.PassCredentials && !p.loginIsShared {
		return p.access.Credentials.lookup(p.ref), nil
	}
	return noCredential, nil
}

// namedLogin is the entry of a Docker config for a URL.
func (p *pull) namedLogin(r reference.Reference) auth.Credential {
	// Whoever can change an http:// index could otherwise have a login sent in the clear.
	if r.Scheme == reference.SchemeHTTP && !p.access.PlainHTTP {
		return noCredential
	}
	return p.access.Credentials.named().lookup(r)
}

// listedFileLogin is the login for an archive that an index names.
func (p *pull) listedFileLogin(u *url.URL) (auth.Credential, error) {
	if reference.SameOrigin(u, p.ref.HTTPURL()) {
		return p.access.Credentials.lookup(p.ref), nil
	}
	return p.otherHostLogin(reference.At(u))
}

// listedLogin is the login for a registry that an index names.
func (p *pull) listedLogin(listed reference.Reference) (registryLogin, error) {
	if own := p.ownHostLogin(); own.credential != noCredential && p.onOwnHost(listed) {
		return own, nil
	}
	credential, err := p.otherHostLogin(listed)
	ambient := p.access.Ambient && credential == noCredential && (listed.Host != p.ref.Host || !p.access.Credentials.given)
	return registryLogin{credential: credential, ambient: ambient}, err
}

// onOwnHost reports whether a reference is reached at the scheme, host and port of the spec's.
func (p *pull) onOwnHost(r reference.Reference) bool {
	scheme := r.Scheme
	if scheme == reference.SchemeOCI {
		if scheme = reference.SchemeHTTPS; p.access.PlainHTTP {
			scheme = reference.SchemeHTTP
		}
	}
	return scheme == p.ref.Scheme && r.Host == p.ref.Host
}

// loginAdvice says what to do if the spec's host denies access.
func (p *pull) loginAdvice() string {
	switch {
	case p.mirrored:
		return "check that the mirror has the chart, and the ProviderConfig's chartCredentials for it"
	case p.ref.Scheme == reference.SchemeSSH:
		return "check chart.git.url, and that the host lets the pull Secret's identity read the repository"
	case !p.access.Credentials.given:
		return "check the chart's path, and if it is private set chart.pullSecretRef"
	case p.access.Credentials.lookup(p.ref) == noCredential:
		return "the pull Secret holds no login for " + p.ref.Host + p.ref.Path
	}
	return "check the pull Secret's login for " + p.ref.Host
}

// deniedElsewhere says what to do if a host that the spec does not name denies access.
func deniedElsewhere(err error, host string) error {
	return errors.Errorf("%s: %s needs a valid login: add one to the pull Secret's %s or to the ProviderConfig's chartCredentials, "+
		"or set chart.passCredentials to send it the pull Secret's username and password", err, host, dockerConfigKey)
}

// A registryClient sends the requests to one registry. It does without the
// provider's own login if that cannot be had or is rejected, because nobody
// asked for it and the chart may be public.
type registryClient struct {
	loggedIn, anonymous *auth.Client

	ambientSent atomic.Bool
	// public is set once the registry has rejected the login but answered anonymously.
	public atomic.Bool
	// ambientErr is what went wrong with the provider's own login.
	ambientErr atomic.Pointer[error]
}

func (p *pull) newRegistryClient(registryHost string, login registryLogin) *registryClient {
	c := &registryClient{
		loggedIn:  &auth.Client{Client: p.client.HTTP, ClientID: transport.UserAgent, Cache: auth.NewCache()},
		anonymous: &auth.Client{Client: p.client.HTTP, ClientID: transport.UserAgent, Cache: auth.NewCache()},
	}
	c.loggedIn.Credential = func(ctx context.Context, host string) (auth.Credential, error) {
		if host != registryHost {
			return noCredential, nil
		}
		if !login.ambient {
			return login.credential, nil
		}
		credential, err := p.keychain.Credential(ctx, host, !p.access.PlainHTTP && !p.access.InsecureSkipTLSVerify)
		if err != nil {
			c.ambientErr.Store(&err)
		}
		c.ambientSent.Store(credential != noCredential)
		return credential, nil
	}
	return c
}

// Do sends req with the login, and again anonymously if the provider's own login is
// rejected. req must therefore have no body.
func (c *registryClient) Do(req *http.Request) (*http.Response, error) {
	if c.public.Load() {
		return c.anonymous.Do(req)
	}
	resp, err := c.loggedIn.Do(req)
	if !c.ambientSent.Load() || !rejected(resp, err) {
		return resp, err
	}
	if err == nil {
		_ = resp.Body.Close()
	}
	c.ambientErr.Store(&errOwnLoginRejected)
	resp, err = c.anonymous.Do(req)
	if err == nil && resp.StatusCode == http.StatusOK {
		c.public.Store(true)
	}
	return resp, err
}

// rejected reports whether a registry, or its token service, refused a login.
func rejected(resp *http.Response, err error) bool {
	if err == nil {
		return errors.Is(transport.StatusFailure(resp.StatusCode), transport.ErrDenied)
	}
	// OAuth refuses with 400, and some services with 429 after too many attempts.
	var tokenService *errcode.ErrorResponse
	return errors.As(err, &tokenService) && tokenService.StatusCode/100 == 4
}

// annotate adds what went wrong with the provider's own login to a failure that
// it could have caused. Some registries answer an anonymous request with "not found".
func (c *registryClient) annotate(err error) error {
	if cause := c.ambientErr.Load(); cause != nil && transport.MissingOrDenied(err) {
		return &transport.Failure{Text: err.Error() + " (" + (*cause).Error() + ")", Cause: err}
	}
	return err
}
