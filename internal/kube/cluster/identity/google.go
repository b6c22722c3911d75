package identity

import (
	"bytes"
	"context"
	"net/http"
	"slices"

	"github.com/pkg/errors"
	"golang.org/x/oauth2"
	"golang.org/x/oauth2/google"
)

var (
	googleScopes = []string{"https://www.googleapis.com/auth/cloud-platform", "https://www.googleapis.com/auth/userinfo.email"}
	// googleTokenURLs are those found in the keys that Google issues.
	googleTokenURLs = []string{"", "https://oauth2.googleapis.com/token", "https://accounts.google.com/o/oauth2/token"}
)

func newGoogle(c Config) (Login, error) {
	if c.Credentials == nil {
		return googleLogin(c.Client, func(ctx context.Context) (*google.Credentials, error) {
			return google.FindDefaultCredentials(ctx, googleScopes...)
		}), nil
	}
	if !bytes.ContainsAny(c.Credentials, "{\" \r\n") {
		// Credentials that are one word are an access token.
		return Login{fetch: func(context.Context) (token, error) { return token{value: string(c.Credentials)}, nil }}, nil
	}

	var file struct {
		Type     google.CredentialsType `json:"type"`
		TokenURL string                 `json:"token_uri"`
	}
	if err := c.decode(&file); err != nil {
		return Login{}, err
	}
	if file.Type == "" {
		return Login{}, errors.New(`the credentials have no "type": use a service account's JSON key`)
	}
	l := googleLogin(c.Client, func(ctx context.Context) (*google.Credentials, error) {
		return google.CredentialsFromJSONWithType(ctx, c.Credentials, file.Type, googleScopes...)
	})
	switch {
	case file.Type != google.ServiceAccount && file.Type != google.AuthorizedUser:
		l.Unsafe = "Google credentials that name files or URLs, such as external_account"
	case !slices.Contains(googleTokenURLs, file.TokenURL):
		l.Unsafe = "a token_uri that is not Google's"
	}
	return l, nil
}

func googleLogin(client *http.Client, load func(context.Context) (*google.Credentials, error)) Login {
	return Login{fetch: func(ctx context.Context) (token, error) {
		creds, err := load(context.WithValue(ctx, oauth2.HTTPClient, client))
		if err != nil {
			return token{}, errors.Wrap(err, "cannot load Google credentials")
		}
		t, err := creds.TokenSource.Token()
		if refused := (*oauth2.RetrieveError)(nil); errors.As(err, &refused) {
			return token{}, refusal(refused.Response.StatusCode, oauthCode(refused.Body))
		}
		if err != nil {
			return token{}, err
		}
		return token{value: t.AccessToken, expiry: t.Expiry}, nil
	}}
}
