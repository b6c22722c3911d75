package identity

import (
	"cmp"
	"context"
	"os"
	"regexp"
	"slices"
	"strings"

	"github.com/Azure/azure-sdk-for-go/sdk/azcore"
	"github.com/Azure/azure-sdk-for-go/sdk/azcore/cloud"
	"github.com/Azure/azure-sdk-for-go/sdk/azcore/policy"
	"github.com/Azure/azure-sdk-for-go/sdk/azidentity"
	"github.com/pkg/errors"
)

// aksServerID is the ID of the Microsoft Entra application that all AKS clusters share.
const aksServerID = "6dae42f8-4368-4678-94ff-3960e28e3630"

var entraCode = regexp.MustCompile(`AADSTS\d+`)

type azureCredentials struct {
	TenantID            string `json:"tenantId"`
	ClientID            string `json:"clientId"`
	ClientSecret        string `json:"clientSecret"`
	Certificate         string `json:"clientCertificate"`
	CertificatePassword string `json:"clientCertificatePassword"`
	FederatedTokenFile  string `json:"federatedTokenFile"`
	AuthorityHost       string `json:"authorityHost"`
	ServerID            string `json:"serverId"`
}

func newAzureServicePrincipal(c Config) (Login, error) {
	var a azureCredentials
	if err := c.decode(&a); err != nil {
		return Login{}, err
	}
	if a.TenantID == "" || a.ClientID == "" || a.ClientSecret == "" && a.Certificate == "" {
		return Login{}, errors.New("the credentials need tenantId, clientId, and clientSecret or clientCertificate")
	}
	if a.Certificate == "" {
		return a.login(c, func(o azcore.ClientOptions) (azcore.TokenCredential, error) {
			return azidentity.NewClientSecretCredential(a.TenantID, a.ClientID, a.ClientSecret,
				&azidentity.ClientSecretCredentialOptions{ClientOptions: o, DisableInstanceDiscovery: true})
		}), nil
	}
	l := a.login(c, a.certificateCredential)
	if a.certificateIsFile() {
		l.Unsafe = "a clientCertificate that is a file's path"
	}
	return l, nil
}

func (a azureCredentials) certificateIsFile() bool {
	return !strings.Contains(a.Certificate, "-----BEGIN")
}

func (a azureCredentials) certificateCredential(o azcore.ClientOptions) (azcore.TokenCredential, error) {
	data := []byte(a.Certificate)
	if a.certificateIsFile() {
		var err error
		// The error would quote the path, which may be a private key pasted by mistake.
		if data, err = os.ReadFile(a.Certificate); err != nil {
			return nil, errors.New("clientCertificate must be PEM, or the path of a readable PEM or PKCS#12 file")
		}
	}
	certificates, key, err := azidentity.ParseCertificates(data, []byte(a.CertificatePassword))
	if err != nil {
		return nil, errors.Wrap(err, "cannot parse clientCertificate")
	}
	// An application that trusts a subject name and issuer, not a thumbprint, needs the chain.
	return azidentity.NewClientCertificateCredential(a.TenantID, a.ClientID, certificates, key,
		&azidentity.ClientCertificateCredentialOptions{ClientOptions: o, DisableInstanceDiscovery: true, SendCertificateChain: true})
}

// newAzureWorkload takes what the credentials leave out from the variables
// that Azure's webhook sets in the Pod.
func newAzureWorkload(c Config) (Login, error) {
	var a azureCredentials
	if c.Credentials != nil {
		if err := c.decode(&a); err != nil {
			return Login{}, err
		}
	}
	l := a.login(c, func(o azcore.ClientOptions) (azcore.TokenCredential, error) {
		return azidentity.NewWorkloadIdentityCredential(&azidentity.WorkloadIdentityCredentialOptions{
			ClientOptions: o, DisableInstanceDiscovery: true,
			TenantID: a.TenantID, ClientID: a.ClientID, TokenFilePath: a.FederatedTokenFile,
		})
	})
	if a.FederatedTokenFile != "" && a.FederatedTokenFile != os.Getenv("AZURE_FEDERATED_TOKEN_FILE") {
		l.Unsafe = "a federatedTokenFile other than the provider's own"
	}
	return l, nil
}

func (a azureCredentials) login(c Config, build func(azcore.ClientOptions) (azcore.TokenCredential, error)) Login {
	scope := cmp.Or(a.ServerID, flagValue(c.Exec.Args, "--server-id"), aksServerID) + "/.default"
	l := Login{fetch: func(ctx context.Context) (token, error) {
		credential, err := build(azcore.ClientOptions{Transport: c.Client, Cloud: cloud.Configuration{ActiveDirectoryAuthorityHost: a.AuthorityHost}})
		if err != nil {
			return token{}, errors.Wrap(err, "cannot load Azure credentials")
		}
		t, err := credential.GetToken(ctx, policy.TokenRequestOptions{Scopes: []string{scope}})
		if refused := (*azidentity.AuthenticationFailedError)(nil); errors.As(err, &refused) && refused.RawResponse != nil {
			return token{}, refusal(refused.RawResponse.StatusCode, entraCode.FindString(refused.Error()))
		}
		return token{value: t.Token, expiry: t.ExpiresOn}, err
	}}
	if !isAzureAuthority(a.AuthorityHost) {
		l.Unsafe = "an authorityHost that is not Microsoft's"
	}
	return l
}

func isAzureAuthority(host string) bool {
	known := []string{
		"",
		os.Getenv("AZURE_AUTHORITY_HOST"),
		cloud.AzurePublic.ActiveDirectoryAuthorityHost,
		cloud.AzureGovernment.ActiveDirectoryAuthorityHost,
		cloud.AzureChina.ActiveDirectoryAuthorityHost,
	}
	return slices.Contains(known, host) || slices.Contains(known, host+"/")
}

// flagValue returns the value of "--flag value" or "--flag=value".
func flagValue(args []string, flag string) string {
	for i, arg := range args {
		if value, ok := strings.CutPrefix(arg, flag+"="); ok {
			return value
		}
		if arg == flag && i+1 < len(args) {
			return args[i+1]
		}
	}
	return ""
}
