package importer

import (
	"maps"
	"net/url"

	xpv2 "github.com/crossplane/crossplane/apis/v2/core/v2"

	"github.com/providerhelm/provider-helm/apis/cluster/v1beta1"
	"github.com/providerhelm/provider-helm/apis/common"
)

// The keys of Source.Secret that a Release names one by one.
const (
	keyCA          = "ca.crt"
	keyCosign      = "cosign.pub"
	keyTrustedRoot = "trusted_root.json"
)

// A Source is a chart, and how to reach its host.
type Source struct {
	Chart                            common.Chart
	PlainHTTP, InsecureSkipTLSVerify bool
	// Identities are those of whom one must have signed the chart keyless.
	Identities []common.CosignIdentity
	// Secret has any of the keys of a pull Secret or a client certificate, and of those above.
	Secret map[string][]byte
}

// withLoginInSecret moves a login out of the chart's URL, because more people can read a Release
// than its Secret.
func (s Source) withLoginInSecret() Source {
	locations := []*string{&s.Chart.Repository, &s.Chart.URL}
	if s.Chart.Git != nil {
		s.Chart.Git = new(*s.Chart.Git)
		locations = append(locations, &s.Chart.Git.URL)
	}
	secret := map[string][]byte{}
	maps.Copy(secret, s.Secret)
	for _, location := range locations {
		u, err := url.Parse(*location)
		if err != nil {
			continue
		}
		if password, _ := u.User.Password(); password != "" && u.User.Username() != "" {
			secret["username"], secret["password"] = []byte(u.User.Username()), []byte(password)
			u.User = nil
			*location = u.String()
		}
	}
	s.Secret = secret
	return s
}

// addTo sets the fields of a Release that say where its chart is. secret is to hold s.Secret.
func (s Source) addTo(p *v1beta1.ReleaseParameters, secret xpv2.SecretReference) {
	has := func(key string) bool { return len(s.Secret[key]) > 0 }
	selected := func(key string) *v1beta1.Source {
		if !has(key) {
			return nil
		}
		return keyOf(secret, key)
	}
	p.Chart, p.CABundle = v1beta1.Chart{Chart: s.Chart}, selected(keyCA)
	p.PlainHTTP, p.InsecureSkipTLSVerify = s.PlainHTTP, s.InsecureSkipTLSVerify
	if has("password") || has(".dockerconfigjson") || has("identity") {
		p.Chart.PullSecretRef = &secret
	}
	if has("tls.crt") && has("tls.key") {
		p.ClientCertificate = &v1beta1.ClientCertificate{SecretRef: secret}
	}
	if has(keyCosign) || len(s.Identities) > 0 {
		p.Chart.Verify = &v1beta1.Verify{Cosign: &v1beta1.Cosign{Key: selected(keyCosign), Identities: s.Identities, TrustedRoot: selected(keyTrustedRoot)}}
	}
}

func keyOf(secret xpv2.SecretReference, key string) *v1beta1.Source {
	return &v1beta1.Source{SecretKeyRef: &v1beta1.KeySelector{Namespace: secret.Namespace, KeySelector: common.KeySelector{Name: secret.Name, Key: key}}}
}
