// Package cosign judges cosign signatures, by key or keyless, with sigstore-go. It does no
// I/O of its own. Its errors are fit for a status condition.
package cosign

import (
	"bytes"
	"crypto"
	"encoding/hex"
	"encoding/pem"
	"fmt"
	"regexp"
	"strings"
	"time"

	"github.com/pkg/errors"
	"github.com/sigstore/sigstore-go/pkg/bundle"
	"github.com/sigstore/sigstore-go/pkg/fulcio/certificate"
	"github.com/sigstore/sigstore-go/pkg/root"
	"github.com/sigstore/sigstore-go/pkg/verify"
	"github.com/sigstore/sigstore/pkg/cryptoutils"
	"github.com/sigstore/sigstore/pkg/signature"
)

// signPredicate marks a statement of cosign sign. Any other is an attestation, such as a
// scanner's report, whose signer has not thereby approved the chart.
const signPredicate = "https://sigstore.dev/cosign/sign/v1"

const maxKeys = 32

var (
	errMalformed  = errors.New("a signature is malformed")
	errOtherChart = errors.New("a signature is for another digest")
)

// A Policy says who must have signed. It has Keys or Identities.
type Policy struct {
	// Keys holds PEM public keys.
	Keys       []byte
	Identities []Identity
	// TrustedRoot is the trusted_root.json for Identities, or nil for Sigstore's public one.
	TrustedRoot []byte
}

// An Identity holds regular expressions for the whole of a certificate's issuer and subject.
type Identity struct{ Issuer, Subject string }

// A Signature is a layer of an OCI manifest: a Sigstore bundle, or a payload whose signature is
// in its annotations.
type Signature struct {
	MediaType   string
	Annotations map[string]string
	Data        []byte
}

// IsBundle reports whether a media type is that of a Sigstore bundle.
func IsBundle(mediaType string) bool {
	return strings.HasPrefix(mediaType, "application/vnd.dev.sigstore.bundle")
}

// A Verifier applies a Policy.
type Verifier struct {
	keys       []signature.Verifier
	identities []verify.PolicyOption
	root       *root.TrustedRoot
}

// New checks a Policy. Its errors name the field of chart.verify.cosign that is wrong.
func New(p Policy) (v *Verifier, err error) {
	v = &Verifier{}
	if (p.Keys == nil) == (len(p.Identities) == 0) {
		return nil, errors.New("chart.verify.cosign must have either key or identities")
	}
	if p.Keys != nil {
		v.keys, err = readKeys(p.Keys)
		return v, errors.Wrap(err, "cannot use chart.verify.cosign.key")
	}
	for i, identity := range p.Identities {
		// An expression must be valid on its own, or "a)|(b" could undo the anchors.
		for _, pattern := range []string{identity.Issuer, identity.Subject} {
			if _, err := regexp.Compile(pattern); err != nil || pattern == "" {
				return nil, errors.Errorf("chart.verify.cosign.identities[%d]: %.200q is not a regular expression: for any text write .*, and escape special characters with \\", i, pattern)
			}
		}
		matcher, err := verify.NewShortCertificateIdentity("", `^(?:`+identity.Issuer+`)$`, "", `^(?:`+identity.Subject+`)$`)
		if err != nil {
			return nil, errors.Wrapf(err, "chart.verify.cosign.identities[%d]", i)
		}
		v.identities = append(v.identities, verify.WithCertificateIdentity(matcher))
	}
	if p.TrustedRoot != nil {
		// The parser's error can quote a Secret.
		if v.root, err = root.NewTrustedRootFromJSON(p.TrustedRoot); err != nil {
			return nil, errors.New("chart.verify.cosign.trustedRoot is not a trusted_root.json: make one with cosign trusted-root create")
		}
	}
	return v, nil
}

func readKeys(text []byte) (keys []signature.Verifier, err error) {
	// The decoder skips a block that it cannot read.
	unread := bytes.Count(text, []byte("-----BEGIN"))
	for block, rest := pem.Decode(text); block != nil; block, rest = pem.Decode(rest) {
		unread--
		if strings.Contains(block.Type, "PRIVATE") {
			return nil, errors.New("it holds a private key: supply the file cosign.pub instead")
		}
		public, err := cryptoutils.UnmarshalPEMToPublicKey(pem.EncodeToMemory(block))
		var key signature.Verifier
		if err == nil {
			key, err = signature.LoadDefaultVerifier(public)
		}
		if err != nil {
			return nil, errors.Errorf("its PEM block %d is not an ECDSA, RSA or Ed25519 public key: supply the output of cosign public-key", len(keys)+1)
		}
		// Cosign 2 hashes with SHA-256 whatever the curve, and cosign 3 prehashes for Ed25519.
		keys = append(keys, key)
		if other, err := signature.LoadVerifier(public, crypto.SHA256); err == nil {
			keys = append(keys, other)
		}
		if len(keys) > 2*maxKeys {
			return nil, errors.Errorf("it holds more than the limit of %d keys", maxKeys)
		}
	}
	if len(keys) == 0 {
		return nil, errors.New("it holds no key: it must be PEM, starting with -----BEGIN PUBLIC KEY-----")
	}
	if unread > 0 {
		return nil, errors.New("one of its PEM blocks is damaged: each -----BEGIN must start a line, with no space or invisible character before it")
	}
	return keys, nil
}

// Verify returns nil if a trusted signer made the signature for the OCI manifest with this
// digest. publicRoot returns Sigstore's trusted_root.json. It is called only if that is needed.
func (v *Verifier) Verify(s Signature, digest string, publicRoot func() ([]byte, error)) error {
	signed, artifact, err := v.parse(s, digest)
	if err != nil {
		return err
	}
	if v.keys != nil {
		return v.verifyByKey(signed, artifact)
	}
	trusted := v.root
	if trusted == nil {
		text, err := publicRoot()
		if err != nil {
			return err
		}
		if trusted, err = root.NewTrustedRootFromJSON(text); err != nil {
			return errors.New("the public root of trust has a form that the provider cannot read: set trustedRoot")
		}
	}
	return v.verifyKeyless(signed, artifact, trusted)
}

// parse returns a signature as a bundle, and what that must be a signature of.
func (v *Verifier) parse(s Signature, digest string) (*bundle.Bundle, verify.ArtifactPolicyOption, error) {
	if !IsBundle(s.MediaType) {
		b, err := bundleOfPayload(s, digest, v.keys == nil)
		return b, func(c *verify.PolicyConfig) error { return verify.WithArtifact(bytes.NewReader(s.Data))(c) }, err
	}
	sum, err := hex.DecodeString(strings.TrimPrefix(digest, "sha256:"))
	b := &bundle.Bundle{}
	if err != nil || b.UnmarshalJSON(s.Data) != nil {
		return nil, nil, errMalformed
	}
	if envelope, err := b.Envelope(); err == nil {
		statement, err := envelope.Statement()
		if err != nil || statement.GetPredicateType() != signPredicate {
			return nil, nil, errors.New("an attestation does not count as a signature")
		}
		about := false
		for _, subject := range statement.GetSubject() {
			about = about || "sha256:"+subject.GetDigest()["sha256"] == digest
		}
		if !about {
			return nil, nil, errOtherChart
		}
	}
	return b, verify.WithArtifactDigest("sha256", sum), nil
}

// verifyByKey asks for no transparency log: a key is trusted at any time, so no date is needed.
func (v *Verifier) verifyByKey(signed *bundle.Bundle, artifact verify.ArtifactPolicyOption) error {
	for _, key := range v.keys {
		material := root.NewTrustedPublicKeyMaterial(func(string) (root.TimeConstrainedVerifier, error) {
			return root.NewExpiringKey(key, time.Time{}, time.Time{}), nil
		})
		verifier, err := verify.NewVerifier(material, verify.WithNoObserverTimestamps())
		if err != nil {
			return err
		}
		if _, err := verifier.Verify(signed, verify.NewPolicy(artifact, verify.WithKey())); err == nil {
			return nil
		}
	}
	return errors.New("a signature was not made by the key")
}

// verifyKeyless requires a trusted time for the signature, and an entry in each kind of log
// that the root of trust has.
func (v *Verifier) verifyKeyless(signed *bundle.Bundle, artifact verify.ArtifactPolicyOption, trusted *root.TrustedRoot) error {
	content, err := signed.VerificationContent()
	if err != nil {
		return errMalformed
	}
	if content.Certificate() == nil {
		return errors.New("a signature was made with a key, and not keyless")
	}
	options := []verify.VerifierOption{verify.WithObserverTimestamps(1)}
	if len(trusted.RekorLogs()) > 0 {
		options = append(options, verify.WithTransparencyLog(1))
	}
	if len(trusted.CTLogs()) > 0 {
		options = append(options, verify.WithSignedCertificateTimestamps(1))
	}
	verifier, err := verify.NewVerifier(trusted, options...)
	if err != nil {
		return err
	}
	_, err = verifier.Verify(signed, verify.NewPolicy(artifact, v.identities...))
	if err == nil {
		return nil
	}
	if mismatch := (*verify.ErrNoMatchingCertificateIdentity)(nil); errors.As(err, &mismatch) {
		// The certificate has been verified by now, so its authority vouches for these names.
		signer, _ := certificate.SummarizeCertificate(content.Certificate())
		return fmt.Errorf("a signature is by the subject %.300q of the issuer %.200q, which identities does not list", signer.SubjectAlternativeName, signer.Issuer)
	}
	// The library's error starts with the step that failed. The rest can quote the signature.
	step, _, _ := strings.Cut(err.Error(), ":")
	return errors.Errorf("a signature does not hold under the trusted root (%.100s)", step)
}
