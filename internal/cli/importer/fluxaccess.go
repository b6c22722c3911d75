package importer

import (
	"cmp"
	"context"
	"maps"
	"slices"
	"strings"

	"github.com/pkg/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/providerhelm/provider-helm/apis/common"
)

// A fluxVerify is the field verify of a HelmChart or a source.
type fluxVerify struct {
	Provider             string                  `json:"provider"`
	SecretRef            fluxRef                 `json:"secretRef"`
	TrustedRootSecretRef fluxRef                 `json:"trustedRootSecretRef"`
	Identities           []common.CosignIdentity `json:"matchOIDCIdentity"`
}

// fluxKeys has the keys of Source.Secret that a source's Secrets can hold, each with Flux's older name.
var fluxKeys = map[string]string{
	"username": "", "password": "", ".dockerconfigjson": "", "identity": "", "known_hosts": "",
	keyCA: "caFile", "tls.crt": "certFile", "tls.key": "keyFile",
}

// fluxAccess returns a Source with the logins, the certificates and the signers of one of Flux's.
func (r *release) fluxAccess(ctx context.Context, namespace string, from fluxSource, verify *fluxVerify) (Source, error) {
	s := Source{PlainHTTP: from.Insecure, Secret: map[string][]byte{}}
	for _, ref := range []fluxRef{from.SecretRef, from.CertSecretRef} {
		data, err := r.readSecret(ctx, namespace, ref)
		if err != nil {
			return s, err
		}
		for key, older := range fluxKeys {
			if value := cmp.Or(string(data[key]), string(data[older])); value != "" {
				s.Secret[key] = []byte(value)
			}
		}
		if len(data["bearerToken"]) > 0 {
			r.note("not carried over: the source's bearerToken: set chart.pullSecretRef, with the token as the password")
		}
	}
	switch {
	case verify == nil:
	case !strings.HasPrefix(from.URL, "oci://") || cmp.Or(verify.Provider, "cosign") != "cosign":
		r.note("not carried over: verify, which is not cosign in an OCI registry: the Release checks no signature")
	default:
		return s, r.addSigners(ctx, namespace, *verify, &s)
	}
	return s, nil
}

// addSigners makes a Source trust those whom Flux does: the keys of a Secret, or else some identities.
func (r *release) addSigners(ctx context.Context, namespace string, v fluxVerify, s *Source) error {
	if v.SecretRef.Name != "" {
		data, err := r.readSecret(ctx, namespace, v.SecretRef)
		for _, key := range slices.Sorted(maps.Keys(data)) {
			if strings.HasSuffix(key, ".pub") {
				s.Secret[keyCosign] = slices.Concat(s.Secret[keyCosign], data[key], []byte("\n"))
			}
		}
		if err == nil && len(s.Secret[keyCosign]) == 0 {
			return errors.Errorf("Secret %s/%s has no key that ends in .pub", namespace, v.SecretRef.Name)
		}
		return err
	}
	if len(v.Identities) == 0 {
		r.note("as with Flux, anyone may have signed its chart: narrow chart.verify.cosign.identities")
		v.Identities = []common.CosignIdentity{{}}
	}
	for _, identity := range v.Identities {
		s.Identities = append(s.Identities, common.CosignIdentity{Issuer: anywhere(identity.Issuer), Subject: anywhere(identity.Subject)})
	}
	data, err := r.readSecret(ctx, namespace, v.TrustedRootSecretRef)
	if root, ok := data[keyTrustedRoot]; ok {
		s.Secret[keyTrustedRoot] = root
	}
	return err
}

// anywhere turns one of Flux's regular expressions, which may match a part of a name, into one that
// matches the whole of the same names.
func anywhere(pattern string) string {
	switch {
	case pattern == "":
		return ".*"
	case strings.HasPrefix(pattern, "^") && strings.HasSuffix(pattern, "$") && !strings.Contains(pattern, "|"):
		return pattern
	default:
		return ".*(?:" + pattern + ").*"
	}
}

// readSecret returns nothing for an empty reference.
func (r *release) readSecret(ctx context.Context, namespace string, ref fluxRef) (map[string][]byte, error) {
	if ref.Name == "" {
		return nil, nil
	}
	secret, err := r.Conn.Kubernetes().CoreV1().Secrets(namespace).Get(ctx, ref.Name, metav1.GetOptions{})
	if err != nil {
		return nil, errors.Wrap(err, "cannot read a Secret of its source")
	}
	return secret.Data, nil
}
