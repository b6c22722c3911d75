package tenancy_test

import (
	"bytes"
	"os"
	"path/filepath"
	"testing"

	"github.com/ProtonMail/go-crypto/openpgp"

	"github.com/providerhelm/provider-helm/cluster/local"
	"github.com/providerhelm/provider-helm/test/charthost"
	"github.com/providerhelm/provider-helm/test/harness"
)

func newKey(t *testing.T) (public string, private []byte) {
	t.Helper()
	key, err := openpgp.NewEntity("signer", "", "signer@example.com", nil)
	harness.Must(t, err)
	var pub, priv bytes.Buffer
	harness.Must(t, key.SerializePrivate(&priv, nil))
	harness.Must(t, key.Serialize(&pub))
	return pub.String(), priv.Bytes()
}

// sign packages the example chart hello 0.1.0 with the real Helm CLI.
func sign(c *harness.Case, privateKey []byte) (archive, provenance []byte) {
	dir := c.T.TempDir()
	keyring, packaged := filepath.Join(dir, "secring.gpg"), filepath.Join(dir, "hello-0.1.0.tgz")
	harness.Must(c.T, os.WriteFile(keyring, privateKey, 0o600))
	c.Helm(harness.Helm3, "package", local.Path("examples", "charts", "hello-0.1.0"), "--destination", dir, "--sign", "--key", "signer", "--keyring", keyring)
	archive, err := os.ReadFile(packaged)
	harness.Must(c.T, err)
	provenance, err = os.ReadFile(packaged + ".prov")
	harness.Must(c.T, err)
	return archive, provenance
}

func TestVerifyDeploysOnlyWhatTheKeyringSigned(t *testing.T) {
	t.Parallel()
	key, privateKey := newKey(t)
	stranger, _ := newKey(t)
	archive, provenance := sign(harness.New(t), privateKey)

	for name, tc := range map[string]struct {
		scope harness.Scope
		chart func(h *charthost.Host) string
	}{
		"URL":        {harness.Namespaced, func(h *charthost.Host) string { return `url: "` + h.URL + `/hello-0.1.0.tgz"` }},
		"Repository": {harness.ClusterScoped, func(h *charthost.Host) string { return `repository: "` + h.URL + `", name: hello` }},
		"OCI":        {harness.Namespaced, func(h *charthost.Host) string { return `url: "` + h.OCI + `/hello:0.1.0"` }},
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			unsigned, signed := charthost.New(t, charthost.Options{}), charthost.New(t, charthost.Options{})
			for host, provenance := range map[*charthost.Host][]byte{unsigned: nil, signed: provenance} {
				host.AddArchive("hello", "0.1.0", archive)
				host.PushArchive("hello", archive, provenance, "0.1.0")
			}
			signed.Serve("hello-0.1.0.tgz.prov", provenance)
			c := harness.New(t, harness.Proxied)

			r := c.Release(tc.scope, "web", `{plainHTTP: true, chart: {`+tc.chart(unsigned)+`, verify: {keyring: {secretKeyRef: `+tc.scope.KeyRef("keys", "")+`}}}}`)
			r.Wait(refused("chart.verify.keyring"))
			c.Secret("keys", map[string]string{"keyring.gpg": stranger})
			r.Wait(refused("no provenance"))
			r.Edit(`chart: {` + tc.chart(signed) + `}`)
			r.Wait(refused("not in the keyring"))
			if writes := c.Proxy.Requests(harness.IsWrite); len(writes) > 0 {
				t.Errorf("an unverified chart led to %v", writes)
			}

			c.Secret("keys", map[string]string{"keyring.gpg": key})
			r.Wait(harness.Ready, harness.History("deployed"))
		})
	}
}
