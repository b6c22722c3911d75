// Package keychain finds the provider's own login for an OCI registry.
package keychain

import (
	"context"
	"net/http"

	"github.com/pkg/errors"
	"oras.land/oras-go/v2/registry/remote/auth"
	"oras.land/oras-go/v2/registry/remote/credentials"
)

// A Keychain is safe for concurrent use.
type Keychain struct{ client *http.Client }

// New returns a Keychain that reaches token services through transport.
func New(transport http.RoundTripper) *Keychain {
	return &Keychain{client: &http.Client{Transport: transport}}
}

// Credential returns the login for a registry host from the Docker config.
func (k *Keychain) Credential(ctx context.Context, host string, _ bool) (auth.Credential, error) {
	store, err := credentials.NewStoreFromDocker(credentials.StoreOptions{})
	if err != nil {
		return auth.EmptyCredential, errors.New("cannot read the provider's Docker config")
	}
	return credentials.Credential(store)(ctx, host)
}
