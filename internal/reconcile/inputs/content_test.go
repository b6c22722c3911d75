package inputs

import (
	"context"
	"testing"

	"github.com/google/go-cmp/cmp"
	"golang.org/x/text/encoding"
	"golang.org/x/text/encoding/unicode"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/providerhelm/provider-helm/internal/clients/helm/values"
)

// withConfig also has every ProviderConfig, empty.
type withConfig struct{ dataOnly }

func (withConfig) Get(context.Context, Key, client.Object) error { return nil }

func TestFilesAreReadInEveryEncodingThatAMarkNames(t *testing.T) {
	const (
		ref  = "{secretKeyRef: {name: files}}"
		spec = `{metadata: {namespace: team, name: web}, spec: {providerConfigRef: {kind: ProviderConfig, name: default}, forProvider: {
  chart: {url: "oci://registry.example.org/web:1.0.0", verify: {keyring: ` + ref + `, cosign: {key: ` + ref + `, trustedRoot: ` + ref + `}}},
  caBundle: ` + ref + `, valuesFrom: [` + ref + `], patchesFrom: [` + ref + `], helmVersion: 4,
  set: [{name: json, type: JSON, valueFrom: ` + ref + `}, {name: bytes, type: Literal, valueFrom: ` + ref + `}]}}}`
	)
	files := map[string]string{
		"values.yaml": "---\r\n# generated\r\n---\r\ngreeting: grüß\r\n---\r\nsecond: true\r\n",
		"patch.yaml":  "---\r\n---\r\npatches: [{patch: '{kind: ConfigMap, metadata: {name: a}}'}]\r\n",
		"value":       "[true]", "ca.crt": "authority", "keyring.gpg": "keyring", "cosign.pub": "key", "trusted_root.json": "root",
	}
	for name, saved := range map[string]encoding.Encoding{
		"UTF-8": unicode.UTF8, "UTF-8 with a mark": unicode.UTF8BOM,
		"UTF-16LE": unicode.UTF16(unicode.LittleEndian, unicode.UseBOM), "UTF-16BE": unicode.UTF16(unicode.BigEndian, unicode.UseBOM),
	} {
		data := map[string][]byte{}
		for key, text := range files {
			data[key], _ = saved.NewEncoder().Bytes([]byte(text)) // Each of them can hold all text.
		}
		in := inputsOf(t, Namespaced, withConfig{dataOnly{"files": data}}, spec)
		if in.Err != nil || in.AccessErr != nil || in.altered != nil || in.Patches.Empty() {
			t.Fatalf("%s: errors %v, %v, %v; no patches: %t", name, in.Err, in.AccessErr, in.altered, in.Patches.Empty())
		}
		wantValues := values.Values{"greeting": "grüß", "second": true, "json": []any{true}, "bytes": string(data["value"])}
		a := in.Access
		keys := []string{string(a.CABundle), string(a.Keyring), string(a.Cosign.Keys), string(a.Cosign.TrustedRoot)}
		if diff := cmp.Diff(wantValues, in.Values) + cmp.Diff([]string{"authority", "keyring", "key", "root"}, keys); diff != "" {
			t.Errorf("%s (-want +got):\n%s", name, diff)
		}
	}
}
