package source

import (
	"cmp"
	"context"
	"encoding/json"
	"io"
	"slices"
	"strings"
	"sync/atomic"
	"time"

	ocispec "github.com/opencontainers/image-spec/specs-go/v1"
	"github.com/pkg/errors"
	"oras.land/oras-go/v2/errdef"
	"oras.land/oras-go/v2/registry"
	"oras.land/oras-go/v2/registry/remote"
	"oras.land/oras-go/v2/registry/remote/auth"
	"oras.land/oras-go/v2/registry/remote/errcode"
)

const (
	mediaTypeHelmConfig  = "application/vnd.cncf.helm.config.v1+json"
	mediaTypeChart       = "application/vnd.cncf.helm.chart.content.v1.tar+gzip"
	mediaTypeLegacyChart = "application/tar+gzip"
	mediaTypeProvenance  = "application/vnd.cncf.helm.chart.provenance.v1.prov"

	maxManifestBytes = 4 * mebibyte
	maxTagListBytes  = 16 * mebibyte
)

var noCredential = auth.EmptyCredential

// A registryPull is the part of a pull that reads one OCI repository.
type registryPull struct {
	*pull
	chart Reference
	repo  *remote.Repository
	// loginErr is why the provider's own login could not be had.
	loginErr atomic.Pointer[error]
}

func (p *pull) fromRegistry(ctx context.Context, ref Reference, credential auth.Credential, notBefore time.Time) (*Archive, error) {
	r := &registryPull{pull: p, chart: ref}
	name := registry.Reference{Registry: ref.host, Repository: strings.TrimPrefix(ref.path, "/")}
	r.repo = &remote.Repository{Reference: name, PlainHTTP: p.access.PlainHTTP, Client: &auth.Client{
		Client:   p.client,
		ClientID: userAgent,
		Cache:    auth.NewCache(),
		Credential: func(ctx context.Context, host string) (auth.Credential, error) {
			if host != name.Host() {
				return noCredential, nil
			}
			if p.access.Credentials.given || !p.access.Ambient {
				return credential, nil
			}
			return r.ambientLogin(ctx, host), nil
		},
	}}

	if !ref.Versioned() {
		return r.fromManifest(ctx, cmp.Or(ref.digest, ref.tag), notBefore)
	}
	if !ref.exact {
		return r.fromTagList(ctx, notBefore)
	}
	// Not every login may list tags, so the obvious tag is tried first. The list
	// finds other spellings, such as v1.2.3.
	archive, err := r.fromManifest(ctx, versionTag(ref.version), notBefore)
	if !errors.Is(err, ErrNotFound) {
		return archive, err
	}
	archive, listErr := r.fromTagList(ctx, notBefore)
	if errors.Is(listErr, errDenied) {
		return nil, err
	}
	return archive, listErr
}

// ambientLogin falls back to no login, because public charts live on the
// clouds' registries too.
func (r *registryPull) ambientLogin(ctx context.Context, host string) auth.Credential {
	credential, err := r.keychain.Credential(ctx, host, !r.access.PlainHTTP && !r.access.InsecureSkipTLSVerify)
	if err != nil {
		r.loginErr.Store(&err)
	}
	return credential
}

type tagList []string

func (l tagList) size() int64 {
	const stringHeader = 16
	n := 0
	for _, tag := range l {
		n += stringHeader + len(tag)
	}
	return int64(n)
}

func (r *registryPull) fromTagList(ctx context.Context, notBefore time.Time) (*Archive, error) {
	return viaListing(ctx, r.cache, r.key("tags", r.chart.location()), notBefore, r.readTags, func(tags tagList) (*Archive, error) {
		versions := make([]string, len(tags))
		for i, tag := range tags {
			versions[i] = tagVersion(tag)
		}
		i := choose(versions, r.chart.version)
		if i < 0 {
			return nil, noVersion("registry", r.chart)
		}
		return r.fromManifest(ctx, tags[i], notBefore)
	})
}

// readTags keeps only whole versions: a tag such as 1.2 moves, and one such as
// 20240101 is no chart's version.
func (r *registryPull) readTags(ctx context.Context) (tagList, error) {
	var tags tagList
	var read int64
	err := r.repo.Tags(ctx, "", func(page []string) error {
		if read += entryOverhead + tagList(page).size(); read > maxTagListBytes {
			return fixedLimit(maxTagListBytes).err
		}
		tags = append(tags, slices.DeleteFunc(page, func(tag string) bool { return !isExact(tagVersion(tag)) })...)
		return nil
	})
	return tags, errors.Wrap(r.explain(err), "cannot list tags")
}

// A manifest is what matters of an OCI manifest. Its provenance may be nil.
type manifest struct {
	digest            string
	chart, provenance *ocispec.Descriptor
}

func (*manifest) size() int64 { return entryOverhead }

func (r *registryPull) fromManifest(ctx context.Context, tagOrDigest string, notBefore time.Time) (*Archive, error) {
	if digestPattern.MatchString(tagOrDigest) {
		notBefore = time.Time{}
	}
	m, err := cached(ctx, r.cache, r.key("manifest", r.chart.location(), tagOrDigest), notBefore, func(ctx context.Context) (*manifest, error) {
		return r.readManifest(ctx, tagOrDigest)
	})
	if err != nil {
		return nil, err
	}
	return cached(ctx, r.cache, r.archiveKey(r.chart.location(), m.digest), time.Time{}, func(ctx context.Context) (*Archive, error) {
		data, err := r.readLayer(ctx, m.chart, r.archiveLimit())
		if err != nil {
			return nil, err
		}
		archive, err := r.open(ctx, data, func() ([]byte, error) {
			if m.provenance == nil {
				return nil, ErrNotFound
			}
			return r.readLayer(ctx, m.provenance, fixedLimit(maxProvenanceBytes))
		})
		if err != nil {
			return nil, err
		}
		archive.Digest = m.digest
		return archive, nil
	})
}

func (r *registryPull) readManifest(ctx context.Context, tagOrDigest string) (*manifest, error) {
	desc, body, err := r.repo.FetchReference(ctx, tagOrDigest)
	if errors.Is(err, errdef.ErrNotFound) {
		return nil, notFoundf("the registry has no such chart, tag or digest")
	}
	if err != nil {
		return nil, r.explain(err)
	}
	data, err := readVerified(body, desc, fixedLimit(maxManifestBytes))
	if err != nil {
		return nil, errors.Wrap(err, "cannot download the manifest")
	}

	var parsed ocispec.Manifest
	if json.Unmarshal(data, &parsed) != nil {
		return nil, errors.New("the registry sent a manifest that is not valid")
	}
	m := &manifest{digest: digestOf(data)}
	for _, layer := range parsed.Layers {
		// Annotations and embedded data would take up room in the cache.
		bare := &ocispec.Descriptor{Digest: layer.Digest, Size: layer.Size}
		switch {
		case !digestPattern.MatchString(string(layer.Digest)):
		case layer.MediaType == mediaTypeChart, layer.MediaType == mediaTypeLegacyChart && parsed.Config.MediaType == mediaTypeHelmConfig:
			m.chart = bare
		case layer.MediaType == mediaTypeProvenance:
			m.provenance = bare
		}
	}
	if m.chart == nil {
		return nil, errors.New("the artifact is not a Helm chart: check that the URL does not name a container image")
	}
	return m, nil
}

func (r *registryPull) readLayer(ctx context.Context, desc *ocispec.Descriptor, l limit) ([]byte, error) {
	if desc.Size > l.bytes {
		return nil, l.err
	}
	body, err := r.repo.Blobs().Fetch(ctx, *desc)
	if err != nil {
		return nil, r.explain(err)
	}
	return readVerified(body, *desc, l)
}

// readVerified reads and closes a body that must have the descriptor's digest.
func readVerified(body io.ReadCloser, desc ocispec.Descriptor, l limit) ([]byte, error) {
	defer func() { _ = body.Close() }()
	data, err := io.ReadAll(&limitedBody{ReadCloser: body, left: l})
	if err != nil {
		return nil, err
	}
	if desc.Digest.Algorithm().FromBytes(data) != desc.Digest {
		return nil, failf("the registry sent content that does not match its digest %s", desc.Digest)
	}
	return data, nil
}

// explain turns an error of oras into a failure.
func (r *registryPull) explain(err error) error {
	var known *failure
	var response *errcode.ErrorResponse
	switch {
	case err == nil:
		return nil
	case errors.As(err, &known):
		err = known
	case errors.As(err, &response):
		err = statusFailure(response.StatusCode)
	case errors.Is(err, errdef.ErrNotFound):
		err = notFoundf("the registry lacks a layer of the chart")
	case errors.Is(err, auth.ErrBasicCredentialNotFound):
		err = &failure{text: "the registry asks for a login", is: errDenied}
	default:
		err = failf("the host's answer is not that of an OCI registry, names an unsafe login URL, or does not match the digest asked for")
	}
	if loginErr := r.loginErr.Load(); loginErr != nil && errors.Is(err, errDenied) {
		return &failure{text: err.Error() + " (" + (*loginErr).Error() + ")", is: errDenied}
	}
	return err
}
