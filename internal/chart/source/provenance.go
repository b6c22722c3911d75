package source

import (
	"bytes"
	"context"

	"github.com/ProtonMail/go-crypto/openpgp"
	"github.com/ProtonMail/go-crypto/openpgp/clearsign"
	pgperrors "github.com/ProtonMail/go-crypto/openpgp/errors"
	"github.com/pkg/errors"
	"go.yaml.in/yaml/v2"

	"github.com/providerhelm/provider-helm/internal/chart/reference"
	kubemanifest "github.com/providerhelm/provider-helm/internal/kube/manifest"
)

const maxProvenanceBytes = mebibyte

var errUnsigned = errors.New("chart.verify is set, but the chart has no provenance file: publish it with helm package --sign")

// A provenanceVerifier requires the signature of helm package --sign.
type provenanceVerifier struct{ keys openpgp.EntityList }

func (v provenanceVerifier) verify(ctx context.Context, c unverified) error {
	signature, err := c.provenance(ctx)
	if errors.Is(err, reference.ErrNotFound) {
		return errUnsigned
	}
	if err != nil {
		return errors.Wrap(err, "cannot download the provenance file")
	}
	return verifyProvenance(v.keys, signature, c.data)
}

// readKeyring reads binary keys, or any number of armored blocks.
func readKeyring(data []byte) (openpgp.EntityList, error) {
	const header = "-----BEGIN PGP "
	unusable := errors.New("the keyring of chart.verify holds no usable OpenPGP key: fill it with the output of gpg --export")

	blocks := bytes.Split(data, []byte(header))[1:]
	if len(blocks) == 0 {
		keys, err := openpgp.ReadKeyRing(bytes.NewReader(data))
		if err != nil || len(keys) == 0 {
			return nil, unusable
		}
		return keys, nil
	}
	var all openpgp.EntityList
	for _, block := range blocks {
		keys, err := openpgp.ReadArmoredKeyRing(bytes.NewReader(append([]byte(header), block...)))
		if err != nil || len(keys) == 0 {
			return nil, unusable
		}
		all = append(all, keys...)
	}
	return all, nil
}

// verifyProvenance checks that one of the keys signed the archive. Helm's own
// check works only on files, and insists on the archive's original file name.
func verifyProvenance(keys openpgp.EntityList, provenance, archive []byte) error {
	block, _ := clearsign.Decode(provenance)
	if block == nil {
		return errors.New("the chart's provenance file holds no signature")
	}
	_, err := block.VerifySignature(keys, nil)
	switch {
	case errors.Is(err, pgperrors.ErrUnknownIssuer):
		return errors.New("the chart is signed by a key that is not in the keyring of chart.verify")
	case err != nil:
		return errors.Wrap(err, "the chart's signature is not valid")
	}

	// The signed text is Chart.yaml, a document end marker, and the digests.
	_, sums, _ := bytes.Cut(block.Plaintext, []byte("\n...\n"))
	var signed struct {
		Files map[string]string `yaml:"files"`
	}
	if !kubemanifest.IsCheap(string(sums)) || yaml.Unmarshal(sums, &signed) != nil {
		return errors.New("the chart's provenance file lists no digests")
	}
	digest := digestOf(archive)
	for _, d := range signed.Files {
		if d == digest {
			return nil
		}
	}
	return errors.Errorf("the chart's signature is for another archive than this one (%s)", digest)
}
