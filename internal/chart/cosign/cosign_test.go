package cosign

import (
	"crypto/sha256"
	"encoding/base64"
	"encoding/hex"
	"encoding/json"
	"fmt"
	"strings"
	"testing"
	"time"

	"github.com/pkg/errors"
	"github.com/sigstore/sigstore-go/pkg/root"
	"github.com/sigstore/sigstore-go/pkg/testing/ca"
	"github.com/sigstore/sigstore-go/pkg/testing/data"
	"github.com/sigstore/sigstore-go/pkg/tlog"
	"github.com/sigstore/sigstore/pkg/cryptoutils"

	"github.com/providerhelm/provider-helm/test/charthost"
)

// Signatures that the cosign program makes are tested in package source. It uses no logs there.

func must[T any](value T, err error) T {
	if err != nil {
		panic(err)
	}
	return value
}

func verifyKeyless(s Signature, digest string, who Identity, trusted *root.TrustedRoot) error {
	v := must(New(Policy{Identities: []Identity{who}, TrustedRoot: must(trusted.MarshalJSON())}))
	return v.Verify(s, digest, func() ([]byte, error) { return nil, errors.New("the public root was asked for") })
}

// The bundle is one of sigstore-go's, from a real Fulcio, Rekor and certificate log.
func TestABundleNeedsEachLogOfItsRoot(t *testing.T) {
	b, trusted, public := data.Bundle(t, "othername.sigstore.json"), data.TrustedRoot(t, "scaffolding.json"), data.TrustedRoot(t, "public-good.json")
	s := Signature{MediaType: b.MediaType, Data: must(b.MarshalJSON())}
	digest, who := fmt.Sprintf("sha256:%x", b.GetMessageSignature().GetMessageDigest().GetDigest()), Identity{"http://oidc.local:8080", "foo!oidc.local"}
	if err := verifyKeyless(s, digest, who, trusted); err != nil {
		t.Fatal(err)
	}
	if verifyKeyless(s, "sha256:"+strings.Repeat("0", 64), who, trusted) == nil {
		t.Error("it holds for another digest")
	}
	for step, other := range map[string]*root.TrustedRoot{
		"log inclusion":                must(root.NewTrustedRoot(root.TrustedRootMediaType01, trusted.FulcioCertificateAuthorities(), trusted.CTLogs(), nil, public.RekorLogs())),
		"signed certificate timestamp": must(root.NewTrustedRoot(root.TrustedRootMediaType01, trusted.FulcioCertificateAuthorities(), public.CTLogs(), nil, trusted.RekorLogs())),
		"leaf certificate":             must(root.NewTrustedRoot(root.TrustedRootMediaType01, public.FulcioCertificateAuthorities(), trusted.CTLogs(), nil, trusted.RekorLogs())),
	} {
		if err := verifyKeyless(s, digest, who, other); err == nil || !strings.Contains(err.Error(), step) {
			t.Errorf("want an error about the %s, got %v", step, err)
		}
	}
}

func TestAPayloadWithALogEntry(t *testing.T) {
	sigstore, who := must(ca.NewVirtualSigstore()), Identity{"https://login.example", "release@example.com"}
	digest := fmt.Sprintf("sha256:%x", sha256.Sum256(nil))
	payload := fmt.Appendf(nil, `{"critical": {"type": "cosign container image signature", "image": {"docker-manifest-digest": %q}}}`, digest)
	signed := must(sigstore.SignAtTime(who.Subject, who.Issuer, payload, time.Now().Add(time.Minute)))
	entry := must(signed.TlogEntries())[0]
	logID := hex.EncodeToString([]byte(entry.LogKeyID()))
	promise := must(sigstore.RekorSignPayload(tlog.RekorPayload{Body: entry.Body(), IntegratedTime: entry.IntegratedTime().Unix(), LogIndex: entry.LogIndex(), LogID: logID}))
	logged := func(at time.Time) string {
		return fmt.Sprintf(`{"SignedEntryTimestamp": %s, "Payload": {"body": %q, "integratedTime": %d, "logIndex": %d, "logID": %q}}`,
			must(json.Marshal(promise)), entry.Body(), at.Unix(), entry.LogIndex(), logID)
	}
	logs := sigstore.RekorLogs()
	logs[logID].ID = []byte(entry.LogKeyID())
	trusted := must(root.NewTrustedRoot(root.TrustedRootMediaType01, sigstore.FulcioCertificateAuthorities(), nil, nil, logs))

	for annotation, holds := range map[string]bool{logged(entry.IntegratedTime()): true, logged(entry.IntegratedTime().Add(time.Second)): false, "": false, "{}": false} {
		s := Signature{MediaType: MediaTypePayload, Data: payload, Annotations: map[string]string{
			"dev.cosignproject.cosign/signature": base64.StdEncoding.EncodeToString(must(signed.SignatureContent()).Signature()),
			"dev.sigstore.cosign/certificate":    string(must(cryptoutils.MarshalCertificateToPEM(must(signed.VerificationContent()).Certificate()))),
			"dev.sigstore.cosign/bundle":         annotation,
		}}
		if err := verifyKeyless(s, digest, who, trusted); (err == nil) != holds {
			t.Errorf("with the log entry %.40q: got %v", annotation, err)
		}
	}
}

func TestPolicyRefused(t *testing.T) {
	pair, anyone := charthost.NewKeyPair(), []Identity{{".*", ".*"}}
	for hint, p := range map[string]Policy{
		"either key or identities": {},
		"BEGIN PUBLIC KEY":         {Keys: []byte("hunter2")},
		"private key":              {Keys: pair.Key},
		"cosign public-key":        {Keys: pair.Certificate},
		"identities[0]":            {Identities: []Identity{{".*", "*@example.com"}}},
		"identities[1]":            {Identities: append(anyone, Identity{".*", "a)|(b"})},
		"trustedRoot":              {Identities: anyone, TrustedRoot: []byte(`{"hunter2": 1}`)},
	} {
		if _, err := New(p); err == nil || !strings.Contains(err.Error(), hint) || strings.Contains(err.Error(), "hunter2") {
			t.Errorf("want an error that mentions %q and quotes no Secret, got %v", hint, err)
		}
	}
}
