// Package identity logs in to a cloud or an OIDC issuer, and authenticates
// requests to a cluster with the resulting token. It does in process what
// kubeconfig plugins do, and reads a plugin's arguments without ever running it.
package identity

import (
	"bytes"
	"context"
	"encoding/json"
	"net/http"
	"time"

	"github.com/pkg/errors"
	clientcmdapi "k8s.io/client-go/tools/clientcmd/api"

	"github.com/providerhelm/provider-helm/apis/common"
)

// A Config is an identity and what the kubeconfig says about its cluster.
type Config struct {
	Type common.IdentityType
	// Credentials is nil for the provider's own identity.
	Credentials []byte
	// Roles are assumed in turn, for AWS.
	Roles []common.AssumeRole

	// Cluster is the kubeconfig's name for the cluster.
	Cluster string
	// Exec is the plugin that the identity replaces, if there is one.
	Exec *clientcmdapi.ExecConfig

	// Client carries requests to token endpoints, except those of AWS, whose
	// SDK builds its own. It must have a time-out.
	Client *http.Client
}

// A Login fetches the bearer tokens of one identity.
type Login struct {
	// Unsafe describes what in the credentials makes the provider read a file
	// or call a URL of their author's choice. It is empty if nothing does.
	Unsafe string

	fetch func(context.Context) (token, error)
}

// A token with a zero expiry does not expire.
type token struct {
	value  string
	expiry time.Time
}

// New checks c and returns its Login. It does no I/O, so that a caller can
// refuse an Unsafe one first. Errors never quote the credentials.
func New(c Config) (Login, error) {
	if c.Credentials != nil {
		c.Credentials = bytes.TrimSpace(c.Credentials)
	}
	if c.Exec == nil {
		c.Exec = &clientcmdapi.ExecConfig{}
	}
	switch c.Type {
	case common.IdentityGoogle:
		return newGoogle(c)
	case common.IdentityAzureServicePrincipal:
		return newAzureServicePrincipal(c)
	case common.IdentityAzureWorkload:
		return newAzureWorkload(c)
	case common.IdentityAWS:
		return newAWS(c)
	case common.IdentityUpbound:
		return newUpbound(c)
	case common.IdentityNebius:
		return newNebius(c)
	}
	return Login{}, errors.New("this type is not supported")
}

var errNeedsCredentials = errors.New("source InjectedIdentity is not supported for this type: use a Secret")

// decode parses the credentials as JSON. It drops the parser's error, which quotes them.
func (c Config) decode(into any) error {
	if c.Credentials == nil {
		return errNeedsCredentials
	}
	if json.Unmarshal(c.Credentials, into) != nil {
		return errors.New("the credentials must be a JSON object whose values are strings")
	}
	return nil
}

// refusal describes a token endpoint's error by its code alone. The rest of
// the answer can echo credentials, and has a trace ID that changes each time.
func refusal(status int, code string) error {
	if code == "" {
		return errors.Errorf("the token endpoint answered %d", status)
	}
	return errors.Errorf("the token endpoint answered %d (%s)", status, code)
}
