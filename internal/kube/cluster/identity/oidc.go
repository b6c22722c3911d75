package identity

import (
	"context"
	"crypto/sha256"
	"encoding/base64"
	"encoding/json"
	"fmt"
	"io"
	"net/http"
	"strings"
	"sync"
	"time"

	"github.com/golang-jwt/jwt/v5"
	lru "github.com/hashicorp/golang-lru/v2"
	"github.com/pkg/errors"
	"golang.org/x/oauth2"
	"k8s.io/client-go/rest"
)

const (
	maxOIDCSessions = 1024
	// clockSkew is how long before its expiry a cluster may refuse an ID token.
	clockSkew = 10 * time.Second
)

// OIDC logs in as a kubeconfig's auth-provider oidc does. client-go's plugin
// cannot serve here: it gives every user of one cluster, issuer and client the
// tokens of the first, for the life of the process.
//
// An issuer may take a refresh token only once, so Logins with the very same
// settings share a session, which outlives them. OIDC is safe for concurrent use.
type OIDC struct {
	sessions *lru.Cache[[sha256.Size]byte, *oidcSession]
}

// NewOIDC returns an OIDC with no sessions.
func NewOIDC() *OIDC {
	// lru.New fails only for a capacity below one.
	sessions, _ := lru.New[[sha256.Size]byte, *oidcSession](maxOIDCSessions)
	return &OIDC{sessions: sessions}
}

// Login takes the auth-provider's config, which may name files and URLs, and a
// client as in Config. Errors never quote the tokens or the client's secret.
func (o *OIDC) Login(settings map[string]string, client *http.Client) (Login, error) {
	// fmt prints a map in the order of its keys.
	key := sha256.Sum256(fmt.Appendf(nil, "%q", settings))
	s, ok := o.sessions.Get(key)
	if !ok {
		var err error
		if s, err = newOIDCSession(settings, client); err != nil {
			return Login{}, err
		}
		if existing, found, _ := o.sessions.PeekOrAdd(key, s); found {
			s = existing
		}
	}
	var lastGiven string // guarded by s.mu
	return Login{fetch: func(ctx context.Context) (token, error) {
		s.mu.Lock()
		defer s.mu.Unlock()
		// A Login asks again only if its token is about to expire or was rejected.
		if s.id.value == lastGiven || time.Until(s.id.expiry) < clockSkew {
			if err := s.refresh(ctx); err != nil {
				return token{}, err
			}
		}
		lastGiven = s.id.value
		return s.id, nil
	}}, nil
}

type oidcSession struct {
	issuer, clientID, clientSecret string
	client                         *http.Client

	mu           sync.Mutex
	id           token
	refreshToken string
}

func newOIDCSession(settings map[string]string, client *http.Client) (*oidcSession, error) {
	s := &oidcSession{
		issuer: strings.TrimSuffix(settings["idp-issuer-url"], "/"), clientID: settings["client-id"], clientSecret: settings["client-secret"],
		client: client, id: idToken(settings["id-token"]), refreshToken: strings.TrimSpace(settings["refresh-token"]),
	}
	if s.issuer == "" || s.clientID == "" {
		return nil, errors.New("it needs idp-issuer-url and client-id")
	}
	ca, err := base64.StdEncoding.DecodeString(settings["idp-certificate-authority-data"])
	if err != nil {
		return nil, errors.New("idp-certificate-authority-data must be base64")
	}
	if file := settings["idp-certificate-authority"]; file != "" || len(ca) > 0 {
		trusting := *client
		if trusting.Transport, err = rest.TransportFor(&rest.Config{TLSClientConfig: rest.TLSClientConfig{CAFile: file, CAData: ca}}); err != nil {
			return nil, errors.Wrap(err, "cannot load the issuer's certificate authority")
		}
		s.client = &trusting
	}
	return s, nil
}

// idToken returns the zero token unless value is a JWT that expires. Verifying
// it is left to the cluster.
func idToken(value string) token {
	value = strings.TrimSpace(value)
	var claims jwt.RegisteredClaims
	if _, _, err := jwt.NewParser().ParseUnverified(value, &claims); err != nil || claims.ExpiresAt == nil {
		return token{}
	}
	return token{value: value, expiry: claims.ExpiresAt.Time}
}

// refresh gets a new ID token. With no refresh token, it keeps the current one until
// that expires. The caller must hold s.mu.
func (s *oidcSession) refresh(ctx context.Context) error {
	if s.refreshToken == "" {
		if time.Now().Before(s.id.expiry) {
			return nil
		}
		return errors.New("the kubeconfig's id-token has expired or is not valid, and it has no refresh-token")
	}
	endpoint, err := s.tokenEndpoint(ctx)
	if err != nil {
		return errors.Wrap(err, "cannot discover the OIDC issuer's token endpoint")
	}
	config := oauth2.Config{ClientID: s.clientID, ClientSecret: s.clientSecret, Endpoint: oauth2.Endpoint{TokenURL: endpoint}}
	answer, err := config.TokenSource(context.WithValue(ctx, oauth2.HTTPClient, s.client), &oauth2.Token{RefreshToken: s.refreshToken}).Token()
	if refused := (*oauth2.RetrieveError)(nil); errors.As(err, &refused) {
		err = refusal(refused.Response.StatusCode, oauthCode(refused.Body))
	}
	if err != nil {
		return errors.Wrap(err, "cannot use the kubeconfig's refresh-token")
	}
	// oauth2 returns the old refresh token if the issuer sends no new one.
	s.refreshToken = answer.RefreshToken
	value, _ := answer.Extra("id_token").(string)
	id := idToken(value)
	if id.value == "" {
		return errors.New("the OIDC issuer sent no ID token: get the kubeconfig's refresh-token with the scope openid")
	}
	s.id = id
	return nil
}

func (s *oidcSession) tokenEndpoint(ctx context.Context) (string, error) {
	req, err := http.NewRequestWithContext(ctx, http.MethodGet, s.issuer+"/.well-known/openid-configuration", nil)
	if err != nil {
		return "", errors.New("idp-issuer-url is not a valid URL")
	}
	resp, err := s.client.Do(req)
	if err != nil {
		return "", err
	}
	defer func() { _ = resp.Body.Close() }()
	if resp.StatusCode != http.StatusOK {
		return "", errors.Errorf("it answered %d", resp.StatusCode)
	}
	var metadata struct {
		TokenEndpoint string `json:"token_endpoint"`
	}
	if json.NewDecoder(io.LimitReader(resp.Body, maxAnswerBytes)).Decode(&metadata) != nil || metadata.TokenEndpoint == "" {
		return "", errors.New("its answer names none")
	}
	return metadata.TokenEndpoint, nil
}
