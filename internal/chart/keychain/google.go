package keychain

import (
	"context"
	"net/http"
	"regexp"

	"github.com/pkg/errors"
	"golang.org/x/oauth2"
	"golang.org/x/oauth2/google"
	"oras.land/oras-go/v2/registry/remote/auth"
)

var googleHosts = regexp.MustCompile(`^(?:(?:[a-z0-9-]+\.)?gcr\.io|(?:[a-z0-9-]+-)?docker\.pkg\.dev)$`)

// googleLogin uses Application Default Credentials.
func googleLogin(ctx context.Context, client *http.Client, _ string) (token, error) {
	// Some of oauth2's flows ignore the context's deadline.
	bounded := *client
	bounded.Timeout = loginTimeout
	ctx = context.WithValue(ctx, oauth2.HTTPClient, &bounded)

	source, err := google.DefaultTokenSource(ctx, "https://www.googleapis.com/auth/cloud-platform")
	if err != nil {
		return token{}, errors.New("it has no Google credentials")
	}
	t, err := source.Token()
	if err != nil {
		return token{}, errors.New("its Google credentials got no token")
	}
	return token{auth.Credential{Username: "oauth2accesstoken", Password: t.AccessToken}, t.Expiry}, nil
}
