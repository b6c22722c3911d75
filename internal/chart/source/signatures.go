package source

import (
	"cmp"
	"context"
	"net/http"
	"slices"
	"strings"
	"time"

	"github.com/opencontainers/go-digest"
	ocispec "github.com/opencontainers/image-spec/specs-go/v1"
	"github.com/pkg/errors"
	"oras.land/oras-go/v2/registry/remote"
	"oras.land/oras-go/v2/registry/remote/errcode"

	"github.com/providerhelm/provider-helm/internal/chart/cosign"
	"github.com/providerhelm/provider-helm/internal/chart/reference"
	"github.com/providerhelm/provider-helm/internal/chart/transport"
)

const (
	// maxSignatures bounds those that are tried of each form, and the referrers read to find them.
	maxSignatures     = 32
	maxSignatureBytes = mebibyte
	maxReferrersBytes = 256 << 10
	// publicRootTTL is how long Sigstore's root of trust is used before it is read again.
	publicRootTTL = 24 * time.Hour
)

// A cosignVerifier finds a chart's cosign signatures in its registry, and has package cosign judge them.
type cosignVerifier struct {
	fetcher *Fetcher
	*cosign.Verifier
}

func (v cosignVerifier) verify(ctx context.Context, chart unverified) error {
	r := chart.registry
	if r == nil {
		return errors.New("chart.verify.cosign needs a chart in an OCI registry: for an archive, use chart.verify.keyring")
	}
	var problems []error
	// Each form is tried even if the other cannot be read, because registries differ in what they deny.
	for _, find := range []func(context.Context, string) ([]ocispec.Descriptor, error){r.bundleLayers, r.signatureTagLayers} {
		layers, err := find(ctx, chart.digest)
		if err != nil {
			problems = append(problems, errors.Wrap(err, "cannot read its signatures"))
		}
		for _, layer := range layers[:min(len(layers), maxSignatures)] {
			err := v.verifyLayer(ctx, r, layer, chart.digest)
			if err == nil {
				return nil
			}
			problems = append(problems, err)
		}
	}
	if len(problems) == 0 {
		return errors.Errorf("chart.verify.cosign is set, but %s has no cosign signature: sign it with cosign sign", chart.digest)
	}
	// The causes are kept as text, or a signature that is missing would pass for a chart that is.
	var causes []string
	for _, err := range problems {
		causes = append(causes, err.Error())
	}
	slices.Sort(causes)
	const shown = 3
	causes = slices.Compact(causes)
	return errors.Errorf("%s has no signature that chart.verify.cosign trusts: %s", chart.digest, strings.Join(causes[:min(len(causes), shown)], "; "))
}

func (v cosignVerifier) verifyLayer(ctx context.Context, r *registryPull, layer ocispec.Descriptor, chartDigest string) error {
	data, err := r.readLayer(ctx, &layer, transport.FixedLimit(maxSignatureBytes))
	if err != nil {
		return errors.Wrap(err, "cannot download a signature")
	}
	signature := cosign.Signature{MediaType: layer.MediaType, Annotations: layer.Annotations, Data: data}
	return v.Verify(signature, chartDigest, func() ([]byte, error) { return v.fetcher.publicRoot(ctx) })
}

// bundleLayers returns the Sigstore bundles that refer to a manifest, as cosign 3 stores them.
func (r *registryPull) bundleLayers(ctx context.Context, subject string) (layers []ocispec.Descriptor, err error) {
	referrers, err := r.referrers(ctx, subject)
	for _, referrer := range referrers {
		n, readErr := r.readOCIManifest(ctx, string(referrer.Digest), "the referrer is gone")
		if readErr == nil {
			layers = append(layers, n.signatureLayers()...)
		} else if !errors.Is(readErr, reference.ErrNotFound) {
			return layers, readErr
		}
	}
	return layers, err
}

// referrers returns those that may hold a signature, the likeliest first. It does not filter by
// artifact type, because where a registry lacks the API, clients list them under a wrong one.
func (r *registryPull) referrers(ctx context.Context, subject string) (found []ocispec.Descriptor, err error) {
	const maxPages = 16
	errEnough := errors.New("enough pages")
	rank := func(d ocispec.Descriptor) int {
		if cosign.IsBundle(d.ArtifactType) {
			return 0
		}
		return 1
	}
	pages := 0
	collect := func(page []ocispec.Descriptor) error {
		found = append(found, slices.DeleteFunc(page, func(d ocispec.Descriptor) bool { return !reference.DigestPattern.MatchString(string(d.Digest)) })...)
		slices.SortStableFunc(found, func(a, b ocispec.Descriptor) int { return cmp.Compare(rank(a), rank(b)) })
		found = slices.Clone(found[:min(len(found), maxSignatures)])
		if pages++; pages == maxPages {
			return errEnough
		}
		return nil
	}
	// A page takes many times its size once it is parsed.
	repo := &remote.Repository{Reference: r.repo.Reference, PlainHTTP: r.repo.PlainHTTP, Client: r.registry, MaxMetadataBytes: maxReferrersBytes}
	desc := ocispec.Descriptor{Digest: digest.Digest(subject)}
	err = repo.Referrers(ctx, desc, "", collect)
	// oras turns to the fallback tag only after 404, but registries without the API refuse in other ways too.
	if refusal := (*errcode.ErrorResponse)(nil); errors.As(err, &refusal) && refusal.StatusCode/100 == 4 && repo.SetReferrersCapability(false) == nil {
		err = repo.Referrers(ctx, desc, "", collect)
	}
	if errors.Is(err, errEnough) {
		return found, nil
	}
	return found, r.explain(err)
}

// signatureTagLayers returns the signatures under the tag sha256-….sig, as cosign 2 stores them.
func (r *registryPull) signatureTagLayers(ctx context.Context, subject string) ([]ocispec.Descriptor, error) {
	n, err := r.readOCIManifest(ctx, strings.Replace(subject, ":", "-", 1)+".sig", "there is no such tag")
	if errors.Is(err, reference.ErrNotFound) {
		return nil, nil
	}
	if err != nil {
		return nil, err
	}
	return n.signatureLayers(), nil
}

// signatureLayers returns the last layers first, because cosign adds a new signature at the end.
func (n *ociManifest) signatureLayers() (layers []ocispec.Descriptor) {
	for _, layer := range slices.Backward(n.Layers) {
		if !reference.DigestPattern.MatchString(string(layer.Digest)) || len(layers) == maxSignatures {
			continue
		}
		if cosign.IsBundle(layer.MediaType) {
			// A bundle needs no annotations, and many manifests of those would add up.
			return []ocispec.Descriptor{{MediaType: layer.MediaType, Digest: layer.Digest, Size: layer.Size}}
		}
		if layer.MediaType == cosign.MediaTypePayload {
			layers = append(layers, layer)
		}
	}
	return layers
}

// A trustedRoot is the text of a trusted_root.json.
type trustedRoot []byte

func (r trustedRoot) Size() int64 { return int64(cap(r)) }

// publicRoot returns Sigstore's root of trust. All Releases share it, so no Release's TLS
// settings or logins have a part in getting it.
func (f *Fetcher) publicRoot(ctx context.Context) ([]byte, error) {
	p, err := f.newPull(reference.Reference{}, Access{PlainHTTP: strings.HasPrefix(f.sigstore.URL, "http:")})
	if err != nil {
		return nil, err
	}
	defer p.client.Close()
	root, err := cached(ctx, f.cache.keptLonger(publicRootTTL), p.key("sigstore"), time.Now().Add(-publicRootTTL), func(ctx context.Context) (trustedRoot, error) {
		root, err := f.sigstore.TrustedRoot(func(req *http.Request) (*http.Response, error) { return p.client.HTTP.Do(req.WithContext(ctx)) })
		if network := (*transport.Failure)(nil); errors.As(err, &network) {
			return nil, network
		}
		if err != nil {
			return nil, transport.Failf("its answer is missing, expired or not signed by Sigstore")
		}
		return root, nil
	})
	if err != nil {
		return nil, errors.Errorf("cannot get Sigstore's root of trust from %s (%s): let the provider reach it, or set trustedRoot", f.sigstore.URL, err)
	}
	return root, nil
}
