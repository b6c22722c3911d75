package source

import (
	"bytes"
	"crypto/sha256"
	"crypto/tls"
	"crypto/x509"
	"fmt"

	"github.com/pkg/errors"

	"github.com/providerhelm/provider-helm/internal/chart/cosign"
	"github.com/providerhelm/provider-helm/internal/chart/reference"
	"github.com/providerhelm/provider-helm/internal/kube/charset"
)

// Access is how a caller reaches a chart host, and what it trusts. It applies
// to every request that a Fetch makes.
type Access struct {
	Credentials Credentials
	// PassCredentials also sends a username and password in Credentials to the
	// hosts that an index or a chart's dependencies name.
	PassCredentials bool
	// SharedLogins serve a URL for which Credentials has no login.
	SharedLogins SharedLogins
	// Ambient allows the provider's own registry logins when there are no
	// Credentials, and for a registry that an index lists and they do not name.
	Ambient bool
	// CABundle holds PEM certificates to trust besides the system's.
	CABundle              []byte
	InsecureSkipTLSVerify bool
	ClientCertificate     ClientCertificate
	// PlainHTTP talks HTTP to a registry, and lets an HTTPS host send the
	// download on to an http:// URL.
	PlainHTTP bool
	// Keyring, unless nil, holds the OpenPGP keys of which one must have signed
	// the chart.
	Keyring []byte
	// Cosign, unless nil, says who must have signed the chart with cosign.
	Cosign *cosign.Policy
	// Mirrors rewrite the address of the chart, of its dependencies and of the archives that an index lists.
	Mirrors reference.Mirrors
	// Tenant is whose turn the Fetch takes when it has to wait for a parser or a worker.
	Tenant string
}

// Secrets returns the strings to redact from anything that is shown.
func (a Access) Secrets() []string {
	secrets := a.Credentials.Secrets()
	for _, l := range a.SharedLogins {
		secrets = append(secrets, l.Credentials.Secrets()...)
	}
	return secrets
}

// A ClientCertificate is a TLS certificate with its key. The zero value holds none.
type ClientCertificate struct{ pair *tls.Certificate }

// ClientCertificateFromSecret reads the keys tls.crt and tls.key.
func ClientCertificateFromSecret(data map[string][]byte) (ClientCertificate, error) {
	certificate, key := charset.Decode(data["tls.crt"]), charset.Decode(data["tls.key"])
	switch {
	case len(certificate) == 0 || len(key) == 0:
		return ClientCertificate{}, errors.New("the Secret must hold the keys tls.crt and tls.key: make it with kubectl create secret tls")
	case bytes.Contains(key, []byte("ENCRYPTED")):
		return ClientCertificate{}, errors.New("its tls.key is encrypted: store the key without a passphrase")
	}
	pair, err := tls.X509KeyPair(certificate, key)
	if err != nil {
		// The library's error can quote the Secret.
		return ClientCertificate{}, errors.New("its tls.crt must be a PEM certificate, and its tls.key the PEM private key of that certificate")
	}
	return ClientCertificate{&pair}, nil
}

// id is empty for no certificate. Only the holder of the key can have a pair with this id.
func (c ClientCertificate) id() string {
	if c.pair == nil {
		return ""
	}
	return digestOf(bytes.Join(c.pair.Certificate, nil))
}

// hash covers every field that can change what the chart's own host answers, for use in
// cache keys. Keys add the verifiers, and the logins for other hosts, where those matter.
func (a Access) hash() [sha256.Size]byte {
	return sha256.Sum256(fmt.Appendf(nil, "%t %t %t %q %q %s", a.Ambient, a.InsecureSkipTLSVerify, a.PlainHTTP, a.CABundle, a.ClientCertificate.id(), a.Credentials.id()))
}

func (a Access) tlsConfig() (*tls.Config, error) {
	config := &tls.Config{MinVersion: tls.VersionTLS12, InsecureSkipVerify: a.InsecureSkipTLSVerify}
	if pair := a.ClientCertificate.pair; pair != nil {
		// With Certificates, one from an authority that the host does not name would not be sent.
		config.GetClientCertificate = func(*tls.CertificateRequestInfo) (*tls.Certificate, error) { return pair, nil }
	}
	if len(a.CABundle) == 0 {
		return config, nil
	}
	roots, err := x509.SystemCertPool()
	if err != nil {
		return nil, errors.Wrap(err, "cannot read the system's certificates")
	}
	if !roots.AppendCertsFromPEM(a.CABundle) {
		return nil, errors.New("caBundle holds no certificate: it must be PEM, starting with -----BEGIN CERTIFICATE-----")
	}
	config.RootCAs = roots
	return config, nil
}

// atMirror returns the Access for a chart whose address a mirror has replaced. Of the Release's own logins
// it keeps only those that name their host: the others were meant for the original.
func (a Access) atMirror(ref reference.Reference) Access {
	a.Credentials, a.PassCredentials = a.Credentials.named(), false
	a.Credentials.given = a.Credentials.lookup(ref) != noCredential
	return a
}
