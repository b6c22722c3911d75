// Package keychain finds the provider's own login for an OCI registry: in its
// Docker config, or from the cloud that runs the registry.
//
// A cloud's login is only ever asked for, and given to, that cloud's own hosts.
// Errors name the step that failed but not the SDK's cause, which can hold
// request IDs and response bodies, and should not be shown to a Release's author.
package keychain

import (
	"context"
	"encoding/json"
	"io"
	"net/http"
	"regexp"
	"time"

	lru "github.com/hashicorp/golang-lru/v2"
	"github.com/pkg/errors"
	"golang.org/x/sync/singleflight"
	"oras.land/oras-go/v2/registry/remote/auth"
	"oras.land/oras-go/v2/registry/remote/credentials"
)

const (
	// loginTimeout is short because, off its own cloud, an SDK waits for a
	// metadata service that is not there, while a public chart needs no login.
	loginTimeout = 8 * time.Second
	// renewBefore is how long before its expiry a token is replaced, so that it lasts
	// for a whole download.
	renewBefore = 5 * time.Minute

	maxTokens      = 256
	maxAnswerBytes = 1 << 20
)

type token struct {
	credential auth.Credential
	expires    time.Time
}

type cloud struct {
	name  string
	hosts *regexp.Regexp
	login func(ctx context.Context, client *http.Client, host string) (token, error)
}

var clouds = []cloud{
	{name: "Amazon ECR", hosts: ecrHosts, login: ecrLogin},
	{name: "Amazon ECR Public", hosts: ecrPublicHosts, login: ecrPublicLogin},
	{name: "Google Artifact Registry", hosts: googleHosts, login: googleLogin},
	{name: "Azure Container Registry", hosts: acrHosts, login: acrLogin},
}

// A Keychain keeps tokens in memory until shortly before they expire. It is
// safe for concurrent use.
type Keychain struct {
	client *http.Client
	tokens *lru.Cache[string, token]
	logins singleflight.Group
}

// New returns a Keychain that reaches token services through transport.
func New(transport http.RoundTripper) *Keychain {
	// lru.New fails only for a capacity below one.
	tokens, _ := lru.New[string, token](maxTokens)
	return &Keychain{tokens: tokens, client: &http.Client{
		Transport:     transport,
		CheckRedirect: func(*http.Request, []*http.Request) error { return http.ErrUseLastResponse },
	}}
}

// Credential returns the login for a registry host, or the empty credential if
// there is none. The Docker config comes first, and is read on every call. A
// cloud's login is given only if the connection is verified: anyone can pose as
// the host of one that is not.
func (k *Keychain) Credential(ctx context.Context, host string, verified bool) (auth.Credential, error) {
	credential, dockerErr := dockerLogin(ctx, host)
	if credential != auth.EmptyCredential || !verified {
		return credential, dockerErr
	}
	for _, c := range clouds {
		if c.hosts.MatchString(host) {
			credential, err := k.cloudLogin(ctx, c, host)
			return credential, errors.Wrapf(err, "the provider cannot log in to %s", c.name)
		}
	}
	return auth.EmptyCredential, dockerErr
}

func dockerLogin(ctx context.Context, host string) (auth.Credential, error) {
	ctx, cancel := context.WithTimeout(ctx, loginTimeout)
	defer cancel()
	store, err := credentials.NewStoreFromDocker(credentials.StoreOptions{})
	if err != nil {
		return auth.EmptyCredential, errors.New("the provider cannot read its Docker config")
	}
	credential, err := credentials.Credential(store)(ctx, host)
	if err != nil {
		return auth.EmptyCredential, errors.New("the entry or credential helper for this host in the provider's Docker config does not work")
	}
	return credential, nil
}

// cloudLogin returns a cached token, or logs in. Concurrent callers share one login
// and its error. With oauth2.ReuseTokenSource they would each wait out loginTimeout
// in turn.
func (k *Keychain) cloudLogin(ctx context.Context, c cloud, host string) (auth.Credential, error) {
	_, err, _ := k.logins.Do(host, func() (any, error) {
		if t, ok := k.tokens.Get(host); ok && time.Until(t.expires) > renewBefore {
			return nil, nil
		}
		// Others may be waiting for this login, so it outlives its caller.
		ctx, cancel := context.WithTimeout(context.WithoutCancel(ctx), loginTimeout)
		defer cancel()
		t, err := c.login(ctx, k.client, host)
		if err == nil {
			k.tokens.Add(host, t)
		}
		return nil, err
	})
	if err != nil {
		return auth.EmptyCredential, err
	}
	t, _ := k.tokens.Get(host)
	return t.credential, nil
}

// exchange sends a request to a token service, and decodes its JSON answer.
func exchange[T any](client *http.Client, req *http.Request) (T, error) {
	var answer T
	resp, err := client.Do(req)
	if err != nil {
		return answer, errUnreachable
	}
	defer func() { _ = resp.Body.Close() }()
	if resp.StatusCode != http.StatusOK {
		return answer, statusError(resp.StatusCode)
	}
	if json.NewDecoder(io.LimitReader(resp.Body, maxAnswerBytes)).Decode(&answer) != nil {
		return answer, errNoToken
	}
	return answer, nil
}

var (
	errUnreachable = errors.New("its token service cannot be reached")
	errNoToken     = errors.New("its token service sent no token")
)

func statusError(code int) error {
	return errors.Errorf("its token service answered %d %s", code, http.StatusText(code))
}
