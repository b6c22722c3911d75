package inputs

import (
	"cmp"
	"context"
	"fmt"

	"github.com/pkg/errors"
	kerrors "k8s.io/apimachinery/pkg/api/errors"

	"github.com/providerhelm/provider-helm/apis/cluster/v1beta1"
	"github.com/providerhelm/provider-helm/internal/chart/cosign"
	"github.com/providerhelm/provider-helm/internal/chart/reference"
	"github.com/providerhelm/provider-helm/internal/chart/source"
	"github.com/providerhelm/provider-helm/internal/clients/helm/values"
	"github.com/providerhelm/provider-helm/internal/kube/charset"
)

// access reads what a download needs. A release that is up to date needs none of it.
func (r reader) access(ctx context.Context) (source.Access, error) {
	params := r.rel.Params
	a := source.Access{
		InsecureSkipTLSVerify: params.InsecureSkipTLSVerify, PlainHTTP: params.PlainHTTP,
		Ambient: !r.MultiTenant || r.rel.Scope == Cluster, PassCredentials: params.Chart.PassCredentials,
	}
	config, err := r.config(ctx)
	if err != nil {
		return a, err
	}
	for _, m := range config.ChartMirrors {
		a.Mirrors = append(a.Mirrors, reference.Mirror(m))
	}
	chart, mirrored, err := a.Mirrors.Rewrite(r.Chart)
	if err != nil {
		return a, err
	}
	if params.CABundle != nil {
		doc, err := r.document(ctx, "caBundle", *params.CABundle, "ca.crt")
		if err != nil {
			return a, err
		}
		if doc != nil {
			a.CABundle = charset.Decode(doc.Data)
		}
	}
	if c := params.ClientCertificate; c != nil {
		d, err := r.secret(ctx, c.SecretRef.Namespace, c.SecretRef.Name)
		if err == nil {
			a.ClientCertificate, err = source.ClientCertificateFromSecret(d.Values)
		}
		if err != nil {
			return a, errors.Wrapf(err, "clientCertificate: cannot use Secret %s/%s", c.SecretRef.Namespace, c.SecretRef.Name)
		}
	}
	if v := params.Chart.Verify; v != nil {
		if a.Keyring, a.Cosign, err = r.signers(ctx, *v); err != nil {
			return a, err
		}
	}

	if a.SharedLogins, err = r.sharedLogins(ctx, config, chart, mirrored); err != nil || !r.hasPullSecret() {
		return a, cmp.Or(err, a.SharedLogins.For(chart).Err)
	}
	ref := params.Chart.PullSecretRef
	d, err := r.secret(ctx, ref.Namespace, ref.Name)
	if err == nil {
		a.Credentials, err = source.CredentialsFromSecret(d.Values)
	}
	return a, errors.Wrapf(err, "chart.pullSecretRef: cannot use Secret %s/%s", ref.Namespace, ref.Name)
}

// signers reads whose signatures chart.verify trusts.
func (r reader) signers(ctx context.Context, v v1beta1.Verify) (keyring []byte, policy *cosign.Policy, err error) {
	// Even an optional reference must be there, or a chart would pass unverified.
	read := func(field string, s *v1beta1.Source, defaultKey, content string) []byte {
		if s == nil || err != nil {
			return nil
		}
		var doc *values.Document
		if doc, err = r.document(ctx, field, *s, defaultKey); doc != nil {
			if keys := charset.Decode(doc.Data); len(keys) > 0 {
				return keys
			}
		}
		err = cmp.Or(err, errors.Errorf("%s is missing or empty: supply %s, or remove chart.verify", field, content))
		return nil
	}
	if v.Cosign == nil || v.Keyring != (v1beta1.Source{}) {
		keyring = read("chart.verify.keyring", &v.Keyring, "keyring.gpg", "the public keys")
	}
	if c := v.Cosign; c != nil {
		policy = &cosign.Policy{
			Keys:        read("chart.verify.cosign.key", c.Key, "cosign.pub", "the public key"),
			TrustedRoot: read("chart.verify.cosign.trustedRoot", c.TrustedRoot, "trusted_root.json", "the trusted root"),
			Identities:  cosignIdentities(c),
		}
	}
	return keyring, policy, err
}

func cosignIdentities(c *v1beta1.Cosign) (all []cosign.Identity) {
	for _, identity := range c.Identities {
		all = append(all, cosign.Identity(identity))
	}
	return all
}

// config reads the Release's ProviderConfig. It and its kubeconfig count as inputs, so that
// correcting either ends a backoff.
func (r reader) config(ctx context.Context) (Config, error) {
	c, err := ReadConfig(ctx, r.cp, r.rel, r.rel.Target())
	if err != nil {
		return c, err
	}
	fmt.Fprint(r.sum, c.version)
	if ref := c.Credentials.SecretRef; ref != nil {
		// Connecting reports a Secret that cannot be read.
		_, _ = r.secret(ctx, cmp.Or(c.Namespace, ref.Namespace), ref.Name)
	}
	return c, nil
}

func (r reader) secret(ctx context.Context, namespace, name string) (Data, error) {
	d, err := r.cp.Data(ctx, Key{Kind: KindSecret, Namespace: namespace, Name: name})
	fmt.Fprintf(r.sum, "%q", d.Values)
	return d, err
}

// sharedLogins reads those of the ProviderConfig's chartCredentials that the download may need.
// A Secret that is missing or unusable matters only if its login turns out to be needed.
func (r reader) sharedLogins(ctx context.Context, c Config, chart reference.Reference, mirrored bool) (logins source.SharedLogins, _ error) {
	params := r.rel.Params
	// These would let the Release's author read the ProviderConfig's logins off the wire.
	if params.PlainHTTP || params.InsecureSkipTLSVerify || params.CABundle != nil {
		return nil, nil
	}
	for _, entry := range c.ChartCredentials {
		servesChart := chart.Under(entry.Prefix) && (mirrored || !r.hasPullSecret())
		if !servesChart && !chart.LeadsElsewhere() {
			continue
		}
		login, namespace := source.SharedLogin{Prefix: entry.Prefix}, cmp.Or(c.Namespace, entry.SecretRef.Namespace)
		d, err := r.secret(ctx, namespace, entry.SecretRef.Name)
		// No watch tells when an outage is over, so only an AccessErr gets the Secret read again.
		outage := err != nil && namespace != "" && !kerrors.IsNotFound(err) && !kerrors.IsForbidden(err)
		if err == nil {
			login.Credentials, err = source.CredentialsFromSecret(d.Values)
		}
		if login.Err = errors.Wrapf(err, "the ProviderConfig's chartCredentials: cannot use Secret %s/%s", namespace, entry.SecretRef.Name); outage {
			return nil, login.Err
		}
		logins = append(logins, login)
	}
	return logins, nil
}

func (r reader) hasPullSecret() bool {
	ref := r.rel.Params.Chart.PullSecretRef
	return ref != nil && ref.Name != ""
}
