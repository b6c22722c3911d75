package cluster

import (
	"maps"
	"net/http"
	"net/url"
	"slices"
	"strings"

	"github.com/pkg/errors"
	"k8s.io/apimachinery/pkg/runtime/schema"
	_ "k8s.io/client-go/plugin/pkg/client/auth/oidc" // for the provider's own kubeconfig only: see replaceOIDC
	"k8s.io/client-go/rest"
	"k8s.io/client-go/tools/clientcmd"
	clientcmdapi "k8s.io/client-go/tools/clientcmd/api"

	"github.com/providerhelm/provider-helm/internal/kube/cluster/identity"
	"github.com/providerhelm/provider-helm/internal/kube/manifest"
)

// maxAliasBytes is how much YAML aliases may add to a kubeconfig.
const maxAliasBytes = 256 << 10

// restConfig returns the configuration that the credentials describe.
func (p *Pool) restConfig(c credentials) (*rest.Config, error) {
	cfg, clusterName, err := p.baseConfig(c)
	if err != nil || c.identityType == "" {
		return cfg, err
	}
	login, err := identity.New(identity.Config{Type: c.identityType, Credentials: c.identity, Roles: c.roles, Cluster: clusterName, Exec: cfg.ExecProvider, Client: p.logins})
	if err == nil && c.restricted && login.Unsafe != "" {
		err = unsafeError(login.Unsafe)
	}
	if err != nil {
		return nil, errors.Wrapf(err, "cannot use the ProviderConfig's identity %s", c.identityType)
	}
	cfg.ExecProvider, cfg.AuthProvider = nil, nil
	cfg.BearerToken, cfg.BearerTokenFile, cfg.Username, cfg.Password = "", "", "", ""
	cfg.Wrap(login.Wrap)
	return cfg, nil
}

// baseConfig returns the configuration before any identity is applied, and
// the kubeconfig's name for the cluster.
func (p *Pool) baseConfig(c credentials) (cfg *rest.Config, clusterName string, err error) {
	if c.kubeconfig == nil {
		if p.own == nil {
			return nil, "", errors.New("cannot use source InjectedIdentity: the provider has no connection of its own")
		}
		return rest.CopyConfig(p.own), "", nil
	}
	cfg, clusterName, err = parseKubeconfig(c.kubeconfig)
	if err == nil && c.restricted {
		err = checkRestricted(cfg, c.identityType != "")
	}
	if err == nil && c.identityType == "" {
		err = p.replaceOIDC(cfg)
	}
	return cfg, clusterName, errors.Wrap(err, "cannot use the ProviderConfig's kubeconfig")
}

// replaceOIDC keeps a kubeconfig away from client-go's oidc plugin, which would
// mix up its users. As in the plugin, a token or password comes first.
func (p *Pool) replaceOIDC(cfg *rest.Config) error {
	provider := cfg.AuthProvider
	// client-go refuses an auth-provider beside exec.
	if provider == nil || provider.Name != "oidc" || cfg.ExecProvider != nil {
		return nil
	}
	cfg.AuthProvider = nil
	if cfg.BearerToken+cfg.BearerTokenFile+cfg.Username != "" {
		return nil
	}
	login, err := p.oidc.Login(provider.Config, p.logins)
	if err != nil {
		return errors.Wrap(err, "cannot use auth-provider oidc")
	}
	cfg.Wrap(login.Wrap)
	return nil
}

// parseKubeconfig reads the current context. Unlike clientcmd's loader, it
// opens no file, never falls back to the provider's own credentials, and
// never quotes the content in an error.
func parseKubeconfig(data []byte) (cfg *rest.Config, clusterName string, err error) {
	if manifest.Separators(string(data)) > manifest.MaxSeparators {
		return nil, "", errors.Errorf(`it is past the limit of %d punctuation marks: store what "kubectl config view --minify --flatten" prints`, manifest.MaxSeparators)
	}
	// Decode the file first to limit YAML aliases, and to get the line of a syntax error.
	var aliasBytes int64
	spend := func(n int64) error {
		if aliasBytes += n; aliasBytes > maxAliasBytes {
			return errors.Errorf("its YAML aliases exceed the size limit of %d bytes", maxAliasBytes)
		}
		return nil
	}
	if _, err := (manifest.YAML{Data: data, Secret: true}).Decode(spend); err != nil {
		return nil, "", errors.Wrap(err, "cannot read the file")
	}
	file, err := clientcmd.Load(data)
	if err != nil {
		return nil, "", errors.New(`it is not a valid kubeconfig: store what "kubectl config view --minify --flatten" prints, with no extra layer of base64`)
	}
	current := file.Contexts[file.CurrentContext]
	if file.CurrentContext == "" && len(file.Contexts) == 1 {
		current = slices.Collect(maps.Values(file.Contexts))[0]
	}
	if current == nil {
		return nil, "", errors.New("current-context must name one of its contexts")
	}
	cluster := file.Clusters[current.Cluster]
	if cluster == nil {
		return nil, "", errors.New("the current context must name one of its clusters")
	}
	if cfg, err = clusterConfig(cluster); err != nil {
		return nil, "", err
	}
	// The user may be missing, because a cloud identity can replace it.
	if user := file.AuthInfos[current.AuthInfo]; user != nil {
		setUser(cfg, user)
	}
	return cfg, current.Cluster, nil
}

func clusterConfig(c *clientcmdapi.Cluster) (*rest.Config, error) {
	// A server with no scheme is HTTPS, so that a token is not sent in the clear.
	server, _, err := rest.DefaultServerURL(strings.TrimSpace(c.Server), "", schema.GroupVersion{}, true)
	if err != nil || server.Scheme != "https" && server.Scheme != "http" || server.User != nil {
		return nil, errors.New("the cluster's server must be a URL such as https://host:6443, with no user name")
	}
	cfg := &rest.Config{
		Host:               server.String(),
		DisableCompression: c.DisableCompression,
		TLSClientConfig: rest.TLSClientConfig{
			Insecure:   c.InsecureSkipTLSVerify,
			ServerName: c.TLSServerName,
			CAData:     c.CertificateAuthorityData,
			CAFile:     unlessEmbedded(c.CertificateAuthority, c.CertificateAuthorityData),
		},
	}
	if c.ProxyURL != "" {
		proxy, err := url.Parse(c.ProxyURL)
		if err != nil || proxy.Host == "" {
			return nil, errors.New("the cluster's proxy-url must be a URL such as http://host:3128")
		}
		cfg.Proxy = http.ProxyURL(proxy)
	}
	return cfg, nil
}

func setUser(cfg *rest.Config, u *clientcmdapi.AuthInfo) {
	cfg.Username, cfg.Password = u.Username, u.Password
	cfg.BearerToken, cfg.BearerTokenFile = strings.TrimSpace(u.Token), u.TokenFile
	cfg.CertData, cfg.CertFile = u.ClientCertificateData, unlessEmbedded(u.ClientCertificate, u.ClientCertificateData)
	cfg.KeyData, cfg.KeyFile = u.ClientKeyData, unlessEmbedded(u.ClientKey, u.ClientKeyData)
	cfg.AuthProvider, cfg.ExecProvider = u.AuthProvider, u.Exec
	if u.Exec != nil {
		u.Exec.StdinUnavailable = true
	}
	cfg.Impersonate = rest.ImpersonationConfig{UserName: u.Impersonate, UID: u.ImpersonateUID, Groups: u.ImpersonateGroups, Extra: u.ImpersonateUserExtra}
}

func unlessEmbedded(path string, data []byte) string {
	if len(data) > 0 {
		return ""
	}
	return path
}

// checkRestricted refuses whatever would run a command or read a file. An
// identity replaces the user's plugins, which then never run.
func checkRestricted(cfg *rest.Config, hasIdentity bool) error {
	for _, field := range []struct {
		name string
		used bool
	}{
		{"exec", cfg.ExecProvider != nil && !hasIdentity},
		{"auth-provider", cfg.AuthProvider != nil && !hasIdentity},
		{"tokenFile", cfg.BearerTokenFile != ""},
		{"client-certificate", cfg.CertFile != ""},
		{"client-key", cfg.KeyFile != ""},
		{"certificate-authority", cfg.CAFile != ""},
	} {
		if field.used {
			return unsafeError("a kubeconfig with " + field.name)
		}
	}
	return nil
}
