package cluster

import (
	"bytes"
	"cmp"
	"context"
	"crypto/sha256"
	"fmt"
	"os"

	xpv2 "github.com/crossplane/crossplane/apis/v2/core/v2"
	"github.com/pkg/errors"

	"github.com/providerhelm/provider-helm/apis/common"
	"github.com/providerhelm/provider-helm/internal/kube/charset"
)

// A Policy says what a namespaced ProviderConfig may use. Cluster-scoped ones
// may use everything.
type Policy struct {
	// AllowUnsafeNamespacedCredentials admits credentials that read the
	// provider's files or environment, or run commands in its Pod.
	AllowUnsafeNamespacedCredentials bool
	// TrustedNamespaces may use the provider's own identity. Each is a name or a glob.
	TrustedNamespaces []string
	// MultiTenant trusts no namespace, whatever TrustedNamespaces lists.
	MultiTenant bool
}

// A SecretReader returns the data of a Secret on the control plane.
type SecretReader func(ctx context.Context, namespace, name string) (map[string][]byte, error)

// credentials are what a ProviderConfig resolves to.
type credentials struct {
	// restricted is true if the credentials may not read files, run commands or reach
	// metadata addresses from the provider's Pod.
	restricted bool
	// kubeconfig is nil for the provider's own connection.
	kubeconfig []byte
	// secret is where the kubeconfig was read, and zero for any other source.
	secret       secretKey
	identityType common.IdentityType
	// identity is nil for the provider's own cloud identity.
	identity []byte
	roles    []common.AssumeRole
}

// A secretKey names one key of one Secret.
type secretKey struct{ namespace, name, key string }

// A key is the hash of everything that a connection is built from.
type key [sha256.Size]byte

func (c credentials) key(impersonate string) key {
	header := fmt.Appendf(nil, "%t %q %q %q %x %x", c.restricted, impersonate, c.identityType, c.roles, sha256.Sum256(c.kubeconfig), sha256.Sum256(c.identity))
	return sha256.Sum256(header)
}

// resolve reads a ProviderConfig's credentials, and refuses sources that the Policy
// forbids. Their content is checked only when a connection is built, so restricted
// is part of the connection's key.
func (p Policy) resolve(ctx context.Context, spec common.ProviderConfigSpec, namespace string, read SecretReader) (credentials, error) {
	if err := p.checkOwnIdentity(spec, namespace); err != nil {
		return credentials{}, err
	}
	kubeconfig, err := p.read(ctx, spec.Credentials, namespace, read)
	if err != nil {
		return credentials{}, errors.Wrap(err, "cannot read the ProviderConfig's credentials")
	}
	c := credentials{restricted: p.restricts(namespace), kubeconfig: kubeconfig}
	if ref := spec.Credentials.SecretRef; spec.Credentials.Source == xpv2.CredentialsSourceSecret {
		c.secret = secretKey{namespace: cmp.Or(namespace, ref.Namespace), name: ref.Name, key: ref.Key}
	}
	id := spec.Identity
	if id == nil {
		return c, nil
	}
	c.identityType, c.roles = id.Type, cmp.Or(id.AWS, &common.AWSIdentity{}).AssumeRoleChain
	if c.identity, err = p.read(ctx, id.ProviderCredentials, namespace, read); err != nil {
		return credentials{}, errors.Wrap(err, "cannot read the ProviderConfig's identity")
	}
	return c, nil
}

// checkOwnIdentity refuses a namespaced ProviderConfig that acts as the provider, unless its namespace is trusted.
func (p Policy) checkOwnIdentity(spec common.ProviderConfigSpec, namespace string) error {
	const remedy = "put the namespace's own credentials in a Secret, or use a ClusterProviderConfig"
	field := ownIdentityField(spec)
	switch {
	case namespace == "" || field == "":
		return nil
	case p.MultiTenant:
		return errors.Errorf("%s is the provider's own identity, which --multi-tenant withholds from every namespace: %s", field, remedy)
	case !p.trusts(namespace):
		return errors.Errorf("%s is the provider's own identity, which the namespace %s may not use: %s, or add the namespace to the provider's flag --trusted-namespaces", field, namespace, remedy)
	default:
		return nil
	}
}

// ownIdentityField names the field that asks for the provider's own identity, if one does.
func ownIdentityField(spec common.ProviderConfigSpec) string {
	id := cmp.Or(spec.Identity, &common.Identity{})
	switch {
	case spec.Credentials.Source == xpv2.CredentialsSourceInjectedIdentity:
		return "credentials.source InjectedIdentity"
	case id.Source == xpv2.CredentialsSourceInjectedIdentity:
		return "identity.source InjectedIdentity"
	case id.Type == common.IdentityAzureWorkload:
		// Whatever its Secret holds, it logs in with the Pod's token.
		return "identity.type " + string(id.Type)
	default:
		return ""
	}
}

func (p Policy) trusts(namespace string) bool {
	return common.MatchesNamespace(p.TrustedNamespaces, namespace)
}

func (p Policy) restricts(namespace string) bool {
	return namespace != "" && !p.AllowUnsafeNamespacedCredentials
}

// CheckSource says what credentials lack to be read at all.
func CheckSource(c common.ProviderCredentials) error {
	needs := func(isSet bool, field string) error {
		if isSet {
			return nil
		}
		return errors.Errorf("source %s needs %s", c.Source, field)
	}
	switch c.Source {
	case xpv2.CredentialsSourceInjectedIdentity:
		return nil
	case xpv2.CredentialsSourceSecret:
		return needs(c.SecretRef != nil, "a secretRef")
	case xpv2.CredentialsSourceEnvironment:
		return needs(c.Env != nil, "env.name")
	case xpv2.CredentialsSourceFilesystem:
		return needs(c.Fs != nil, "fs.path")
	default:
		return errors.Errorf("source %q gives no credentials: use Secret, InjectedIdentity, Environment or Filesystem", c.Source)
	}
}

// read returns nil for InjectedIdentity, and otherwise never empty content.
func (p Policy) read(ctx context.Context, c common.ProviderCredentials, namespace string, read SecretReader) ([]byte, error) {
	if err := CheckSource(c); err != nil {
		return nil, err
	}
	switch {
	case c.Source == xpv2.CredentialsSourceInjectedIdentity:
		return nil, nil
	case c.Source == xpv2.CredentialsSourceSecret:
		return readSecret(ctx, c.SecretRef, namespace, read)
	case p.restricts(namespace):
		return nil, unsafeError("source " + string(c.Source))
	default:
		return readLocal(c)
	}
}

func readSecret(ctx context.Context, ref *xpv2.SecretKeySelector, namespace string, read SecretReader) ([]byte, error) {
	if namespace == "" {
		namespace = ref.Namespace
	}
	data, err := read(ctx, namespace, ref.Name)
	if err != nil {
		return nil, errors.Wrapf(err, "cannot get Secret %s/%s", namespace, ref.Name)
	}
	return requireContent(data[ref.Key], fmt.Sprintf("key %q of Secret %s/%s", ref.Key, namespace, ref.Name))
}

func readLocal(c common.ProviderCredentials) ([]byte, error) {
	if c.Source == xpv2.CredentialsSourceEnvironment {
		return requireContent([]byte(os.Getenv(c.Env.Name)), "environment variable "+c.Env.Name)
	}
	data, err := os.ReadFile(c.Fs.Path)
	if err != nil {
		return nil, err
	}
	return requireContent(data, "file "+c.Fs.Path)
}

// requireContent returns credentials as UTF-8. It refuses empty ones, because nil means the provider's own identity.
func requireContent(data []byte, what string) ([]byte, error) {
	text := charset.Decode(data)
	if len(bytes.TrimSpace(text)) == 0 {
		return nil, errors.Errorf("%s is missing or empty", what)
	}
	return text, nil
}

func unsafeError(what string) error {
	return errors.Errorf("a namespaced ProviderConfig may not use %s: put self-contained credentials in a Secret, use a ClusterProviderConfig, or run the provider with --allow-unsafe-namespaced-credentials", what)
}
