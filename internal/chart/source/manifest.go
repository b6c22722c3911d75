package source

import (
	"bytes"
	"context"
	"encoding/json"
	"time"

	ocispec "github.com/opencontainers/image-spec/specs-go/v1"
	"github.com/pkg/errors"
	"oras.land/oras-go/v2/errdef"

	"github.com/providerhelm/provider-helm/internal/chart/reference"
	"github.com/providerhelm/provider-helm/internal/chart/transport"
)

const (
	mediaTypeHelmConfig  = "application/vnd.cncf.helm.config.v1+json"
	mediaTypeChart       = "application/vnd.cncf.helm.chart.content.v1.tar+gzip"
	mediaTypeLegacyChart = "application/tar+gzip"
	mediaTypeProvenance  = "application/vnd.cncf.helm.chart.provenance.v1.prov"

	maxManifestBytes = 4 * mebibyte
	// maxManifestItems bounds what is parsed. An empty layer takes forty times its text.
	maxManifestItems = 50_000
	// maxChildren bounds the manifests read below an image index, at any depth.
	maxChildren = 16
)

// A manifest holds the layers of a chart's OCI manifest. provenance is nil if the
// chart is unsigned. One with no chart is cached too, so that it is not downloaded again.
type manifest struct {
	// digest is what the reference leads to, which may be an image index.
	digest            string
	chart, provenance *ocispec.Descriptor
	// created is when the chart was published, or zero if the manifest does not say.
	created time.Time
}

func (*manifest) Size() int64 { return entryOverhead }

// notAChart is the error for a tag or a digest that leads to something else.
type notAChart struct{ tag string }

func (notAChart) Error() string {
	return "the artifact is not a Helm chart: check that the URL does not name a container image"
}

// An ociManifest is an OCI manifest, which has layers, or an image index, which has manifests.
type ociManifest struct {
	Config      ocispec.Descriptor   `json:"config"`
	Layers      []ocispec.Descriptor `json:"layers"`
	Manifests   []ocispec.Descriptor `json:"manifests"`
	Annotations map[string]string    `json:"annotations"`

	digest string
}

// manifestAt returns the manifest at a tag or digest. Of a tag that it has read before, it first
// asks only for the digest, because registries such as Docker Hub count each GET as a pull.
func (r *registryPull) manifestAt(ctx context.Context, tagOrDigest string, notBefore time.Time) (*manifest, error) {
	if reference.DigestPattern.MatchString(tagOrDigest) {
		notBefore = time.Time{}
	}
	key := r.registryKey("manifest", tagOrDigest)
	m, err := cached(ctx, r.cache, key, notBefore, func(ctx context.Context) (*manifest, error) {
		if known, ok := previous[*manifest](r.cache, key); ok {
			desc, err := r.repo.Resolve(ctx, tagOrDigest)
			if network := (*transport.Failure)(nil); errors.As(err, &network) {
				return nil, network
			}
			if err == nil && string(desc.Digest) == known.digest {
				return known, nil
			}
		}
		return r.readManifest(ctx, tagOrDigest)
	})
	if err == nil && m.chart == nil {
		return nil, notAChart{tagOrDigest}
	}
	return m, err
}

// readManifest returns the chart at a tag or digest, or the first one below the
// image index there.
func (r *registryPull) readManifest(ctx context.Context, tagOrDigest string) (*manifest, error) {
	n, err := r.readOCIManifest(ctx, tagOrDigest, "the registry has no such chart, tag or digest")
	if err != nil {
		return nil, err
	}
	m := &manifest{digest: n.digest}
	var children []string
	for read := 0; ; read++ {
		if created := reference.ParseCreated(n.Annotations[ocispec.AnnotationCreated]); created.After(m.created) {
			m.created = created
		}
		if m.chart, m.provenance = n.chartLayers(); m.chart != nil {
			return m, nil
		}
		for _, child := range n.Manifests {
			if reference.DigestPattern.MatchString(string(child.Digest)) && len(children) <= maxChildren {
				children = append(children, string(child.Digest))
			}
		}
		switch read {
		case len(children):
			return m, nil
		case maxChildren:
			return nil, errors.Errorf("the image index has no Helm chart among its first %d manifests: name the chart's own manifest by its digest", maxChildren)
		}
		if n, err = r.readOCIManifest(ctx, children[read], "the registry lacks a manifest that the image index lists"); err != nil {
			return nil, err
		}
	}
}

// readOCIManifest downloads a manifest or an image index, and verifies its digest.
// missing is the error message for one that the registry does not have.
func (r *registryPull) readOCIManifest(ctx context.Context, tagOrDigest, missing string) (*ociManifest, error) {
	desc, body, err := r.repo.FetchReference(ctx, tagOrDigest)
	if errors.Is(err, errdef.ErrNotFound) {
		err = &transport.Failure{Text: missing, Cause: reference.ErrNotFound}
	}
	if err != nil {
		return nil, r.explain(err)
	}
	data, err := readVerified(body, desc, transport.FixedLimit(maxManifestBytes))
	if err != nil {
		return nil, errors.Wrap(err, "cannot download the manifest")
	}
	n := &ociManifest{digest: digestOf(data)}
	if bytes.Count(data, []byte(",")) > maxManifestItems || json.Unmarshal(data, n) != nil {
		return nil, errors.New("the registry sent a manifest that is not valid")
	}
	return n, nil
}

// chartLayers returns the chart and provenance layers, or nil for one that is absent.
func (n *ociManifest) chartLayers() (chart, provenance *ocispec.Descriptor) {
	for _, layer := range n.Layers {
		// Annotations and embedded data would take up room in the cache.
		bare := &ocispec.Descriptor{Digest: layer.Digest, Size: layer.Size}
		switch {
		case !reference.DigestPattern.MatchString(string(layer.Digest)):
		case layer.MediaType == mediaTypeChart, layer.MediaType == mediaTypeLegacyChart && n.Config.MediaType == mediaTypeHelmConfig:
			chart = bare
		case layer.MediaType == mediaTypeProvenance:
			provenance = bare
		}
	}
	return chart, provenance
}
