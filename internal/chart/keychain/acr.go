package keychain

import (
	"context"
	"net/http"
	"net/url"
	"regexp"
	"strings"
	"time"

	"github.com/Azure/azure-sdk-for-go/sdk/azcore"
	"github.com/Azure/azure-sdk-for-go/sdk/azcore/policy"
	"github.com/Azure/azure-sdk-for-go/sdk/azidentity"
	"github.com/pkg/errors"
	"oras.land/oras-go/v2/registry/remote/auth"
)

// acrScope gives access to registries only. ACR also accepts the management scope,
// which gives far more.
const acrScope = "https://containerregistry.azure.net/.default"

var acrHosts = regexp.MustCompile(`^[a-z0-9-]+(?:\.[a-z0-9]+\.geo)?\.azurecr\.(?:io|cn|us)$`)

// acrLogin trades an Entra ID token for the registry's own refresh token.
func acrLogin(ctx context.Context, client *http.Client, host string) (token, error) {
	identity, err := azidentity.NewDefaultAzureCredential(&azidentity.DefaultAzureCredentialOptions{
		ClientOptions: azcore.ClientOptions{Transport: client},
	})
	if err != nil {
		return token{}, errors.New("its Azure configuration is not valid")
	}
	entra, err := identity.GetToken(ctx, policy.TokenRequestOptions{Scopes: []string{acrScope}})
	if err != nil {
		return token{}, errors.New("it has no working Azure credentials")
	}

	form := url.Values{"grant_type": {"access_token"}, "service": {host}, "access_token": {entra.Token}}
	req, err := http.NewRequestWithContext(ctx, http.MethodPost, "https://"+host+"/oauth2/exchange", strings.NewReader(form.Encode()))
	if err != nil {
		return token{}, errors.Wrap(err, "cannot make the request")
	}
	req.Header.Set("Content-Type", "application/x-www-form-urlencoded")
	answer, err := exchange[struct {
		RefreshToken string `json:"refresh_token"`
	}](client, req)
	if err != nil {
		return token{}, err
	}
	if answer.RefreshToken == "" {
		return token{}, errNoToken
	}
	// The answer gives no expiry. ACR documents three hours.
	return token{auth.Credential{RefreshToken: answer.RefreshToken}, time.Now().Add(time.Hour)}, nil
}
