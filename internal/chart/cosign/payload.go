package cosign

import (
	"crypto/sha256"
	"encoding/base64"
	"encoding/hex"
	"encoding/json"
	"encoding/pem"

	protobundle "github.com/sigstore/protobuf-specs/gen/pb-go/bundle/v1"
	protocommon "github.com/sigstore/protobuf-specs/gen/pb-go/common/v1"
	protorekor "github.com/sigstore/protobuf-specs/gen/pb-go/rekor/v1"
	"github.com/sigstore/sigstore-go/pkg/bundle"
	"github.com/sigstore/sigstore/pkg/signature/payload"
)

// MediaTypePayload is the media type of the layers under a .sig tag.
const MediaTypePayload = "application/vnd.dev.cosign.simplesigning.v1+json"

// The annotations of such a layer.
const (
	annotationSignature   = "dev.cosignproject.cosign/signature"
	annotationCertificate = "dev.sigstore.cosign/certificate"
	annotationLogEntry    = "dev.sigstore.cosign/bundle"
	annotationTimestamp   = "dev.sigstore.cosign/rfc3161timestamp"
)

// bundleOfPayload checks that a payload names the digest, and puts its annotations into a
// bundle, which is the only form that sigstore-go verifies. Unless keyless, it takes only the signature.
func bundleOfPayload(s Signature, digest string, keyless bool) (*bundle.Bundle, error) {
	var claim payload.SimpleContainerImage
	signature, err := base64.StdEncoding.DecodeString(s.Annotations[annotationSignature])
	if err != nil || json.Unmarshal(s.Data, &claim) != nil || claim.Critical.Type != payload.CosignSignatureType {
		return nil, errMalformed
	}
	if claim.Critical.Image.DockerManifestDigest != digest {
		return nil, errOtherChart
	}

	material := &protobundle.VerificationMaterial{Content: &protobundle.VerificationMaterial_PublicKey{PublicKey: &protocommon.PublicKeyIdentifier{}}}
	if keyless && !addKeyless(material, s.Annotations) {
		return nil, errMalformed
	}
	sum := sha256.Sum256(s.Data)
	b, err := bundle.NewBundle(&protobundle.Bundle{
		// Later versions need a proof of inclusion, where the annotation has only the log's promise.
		MediaType:            "application/vnd.dev.sigstore.bundle+json;version=0.1",
		VerificationMaterial: material,
		Content: &protobundle.Bundle_MessageSignature{MessageSignature: &protocommon.MessageSignature{
			MessageDigest: &protocommon.HashOutput{Algorithm: protocommon.HashAlgorithm_SHA2_256, Digest: sum[:]},
			Signature:     signature,
		}},
	})
	if err != nil {
		return nil, errMalformed
	}
	return b, nil
}

// addKeyless adds the certificate, timestamp and log entry that there are, and reports whether
// they can be read. The signature's own chain is left out: only the trusted root's counts.
func addKeyless(material *protobundle.VerificationMaterial, annotations map[string]string) bool {
	if block, _ := pem.Decode([]byte(annotations[annotationCertificate])); block != nil {
		material.Content = &protobundle.VerificationMaterial_X509CertificateChain{
			X509CertificateChain: &protocommon.X509CertificateChain{Certificates: []*protocommon.X509Certificate{{RawBytes: block.Bytes}}},
		}
	}
	if text := annotations[annotationTimestamp]; text != "" {
		var stamp struct{ SignedRFC3161Timestamp []byte }
		if json.Unmarshal([]byte(text), &stamp) != nil {
			return false
		}
		material.TimestampVerificationData = &protobundle.TimestampVerificationData{
			Rfc3161Timestamps: []*protocommon.RFC3161SignedTimestamp{{SignedTimestamp: stamp.SignedRFC3161Timestamp}},
		}
	}
	if text := annotations[annotationLogEntry]; text != "" {
		entry := logEntry(text)
		material.TlogEntries = []*protorekor.TransparencyLogEntry{entry}
		return entry != nil
	}
	return true
}

// logEntry returns nil if the annotation cannot be read.
func logEntry(annotation string) *protorekor.TransparencyLogEntry {
	var promise struct {
		SignedEntryTimestamp []byte
		Payload              struct {
			Body                     []byte
			IntegratedTime, LogIndex int64
			LogID                    string
		}
	}
	var body struct{ Kind, APIVersion string }
	if json.Unmarshal([]byte(annotation), &promise) != nil || json.Unmarshal(promise.Payload.Body, &body) != nil {
		return nil
	}
	logID, err := hex.DecodeString(promise.Payload.LogID)
	if err != nil {
		return nil
	}
	return &protorekor.TransparencyLogEntry{
		LogIndex: promise.Payload.LogIndex, LogId: &protocommon.LogId{KeyId: logID}, IntegratedTime: promise.Payload.IntegratedTime,
		KindVersion:       &protorekor.KindVersion{Kind: body.Kind, Version: body.APIVersion},
		InclusionPromise:  &protorekor.InclusionPromise{SignedEntryTimestamp: promise.SignedEntryTimestamp},
		CanonicalizedBody: promise.Payload.Body,
	}
}
