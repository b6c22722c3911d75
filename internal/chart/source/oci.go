package source

import (
	"cmp"
	"context"
	"fmt"
	"io"
	"slices"
	"strings"
	"time"

	ocispec "github.com/opencontainers/image-spec/specs-go/v1"
	"github.com/pkg/errors"
	"oras.land/oras-go/v2/content"
	"oras.land/oras-go/v2/errdef"
	"oras.land/oras-go/v2/registry"
	"oras.land/oras-go/v2/registry/remote"
	"oras.land/oras-go/v2/registry/remote/auth"
	"oras.land/oras-go/v2/registry/remote/errcode"

	"github.com/providerhelm/provider-helm/internal/chart/loader"
	"github.com/providerhelm/provider-helm/internal/chart/reference"
	"github.com/providerhelm/provider-helm/internal/chart/transport"
)

// maxTagListBytes bounds a repository's tag list, whether it comes in one page or many.
const maxTagListBytes = 16 * mebibyte

// A registrySource gets a chart from an OCI registry.
type registrySource struct{ *pull }

func (s registrySource) fetch(ctx context.Context, notBefore time.Time) (*Archive, error) {
	return s.fromRegistry(ctx, s.ref, s.ownHostLogin(), notBefore)
}

// A registryPull is the part of a pull that reads one OCI repository.
type registryPull struct {
	*pull
	chart    reference.Reference
	login    registryLogin
	repo     *remote.Repository
	registry *registryClient
}

func (p *pull) fromRegistry(ctx context.Context, ref reference.Reference, login registryLogin, notBefore time.Time) (*Archive, error) {
	name := registry.Reference{Registry: ref.Host, Repository: strings.TrimPrefix(ref.Path, "/")}
	r := &registryPull{pull: p, chart: ref, login: login, registry: p.newRegistryClient(name.Host(), login)}
	r.repo = &remote.Repository{Reference: name, PlainHTTP: p.access.PlainHTTP, Client: r.registry, MaxMetadataBytes: maxTagListBytes}

	switch {
	case !ref.Versioned():
		return r.fromManifest(ctx, cmp.Or(ref.Digest, ref.Tag), notBefore)
	case !ref.Exact:
		return r.fromRange(ctx, notBefore)
	}
	archive, err := r.fromVersion(ctx, notBefore)
	tag := ref.PartialTag()
	if tag == "" || !transport.MissingOrDenied(err) {
		return archive, err
	}
	// The version may have been pinned from a tag such as 1.2, with no tag 1.2.3.
	tagged, tagErr := r.fromManifest(ctx, tag, notBefore)
	if transport.MissingOrDenied(tagErr) || tagErr == nil && tagged.Version != ref.Version {
		return nil, err
	}
	return tagged, tagErr
}

// registryKey names a cache entry for the repository. An index may have chosen its login.
func (r *registryPull) registryKey(parts ...string) cacheKey {
	return r.key(append(parts, r.chart.Location(), fmt.Sprintf("%q %t", r.login.credential, r.login.ambient))...)
}

// fromRange prefers a tag that is spelled like the range, as Helm does. Such a tag moves, so
// it is passed over where versions have to wait.
func (r *registryPull) fromRange(ctx context.Context, notBefore time.Time) (*Archive, error) {
	if tag := r.chart.PartialTag(); tag != "" && !r.chart.WaitsForAge() {
		if archive, err := r.fromManifest(ctx, tag, notBefore); !transport.MissingOrDenied(err) {
			return archive, err
		}
	}
	return r.fromTagList(ctx, notBefore)
}

// fromVersion tries the tag that equals the version first, because not every login
// may list tags. The list finds other spellings, such as v1.2.3.
func (r *registryPull) fromVersion(ctx context.Context, notBefore time.Time) (*Archive, error) {
	archive, err := r.fromManifest(ctx, reference.VersionTag(r.chart.Version), notBefore)
	if !errors.Is(err, reference.ErrNotFound) {
		return archive, err
	}
	archive, listErr := r.fromTagList(ctx, notBefore)
	if errors.Is(listErr, transport.ErrDenied) {
		return nil, err
	}
	return archive, listErr
}

type tagList []string

func (l tagList) Size() int64 {
	const stringHeader = 16
	n := 0
	for _, tag := range l {
		n += stringHeader + len(tag)
	}
	return int64(n)
}

// maxImages bounds the tags that are passed over because they are no charts.
const maxImages = 20

// fromTagList passes over the container images that may share the chart's repository.
func (r *registryPull) fromTagList(ctx context.Context, notBefore time.Time) (*Archive, error) {
	return findInListing(ctx, r.cache, r.registryKey("tags"), notBefore, r.readTags, func(tags tagList) (*Archive, error) {
		for images := 0; ; images++ {
			archive, err := r.fromTags(ctx, tags, notBefore)
			var image notAChart
			if !errors.As(err, &image) || images == maxImages || len(tags) == 1 {
				return archive, err
			}
			tags = slices.DeleteFunc(slices.Clone(tags), func(tag string) bool { return tag == image.tag })
		}
	})
}

func (r *registryPull) fromTags(ctx context.Context, tags tagList, notBefore time.Time) (*Archive, error) {
	versions := make([]string, len(tags))
	for i, tag := range tags {
		versions[i] = reference.TagVersion(tag)
	}
	// The manifest whose date was judged is the one to deploy, even if its tag moves meanwhile.
	manifests := map[int]*manifest{}
	i, held, err := r.chart.Choose(versions, r.now(), func(i int) (created time.Time, err error) {
		if manifests[i], err = r.manifestAt(ctx, tags[i], notBefore); err != nil {
			return created, err
		}
		return manifests[i].created, nil
	})
	if err == nil && manifests[i] == nil {
		manifests[i], err = r.manifestAt(ctx, tags[i], notBefore)
	}
	if err != nil {
		return nil, err
	}
	archive, err := r.archiveOf(ctx, manifests[i])
	if err != nil {
		return nil, err
	}
	return archive.listed(manifests[i].created, held), r.checkListed(archive, versions[i])
}

// readTags keeps only whole versions: a tag such as 1.2 moves, and one such as
// 20240101 is not a chart version.
func (r *registryPull) readTags(ctx context.Context) (tagList, error) {
	var tags tagList
	read := 0
	err := r.repo.Tags(ctx, "", func(page []string) error {
		// Count the pages as JSON, and charge for each so that empty ones end too.
		read += entryOverhead
		for _, tag := range page {
			read += len(tag) + len(`"",`)
		}
		if read > maxTagListBytes {
			return transport.FixedLimit(maxTagListBytes).Err
		}
		tags = append(tags, slices.DeleteFunc(page, func(tag string) bool { return !reference.IsExact(reference.TagVersion(tag)) })...)
		return nil
	})
	if errors.Is(err, io.ErrUnexpectedEOF) {
		// oras stops reading a page at MaxMetadataBytes, and then fails to parse it.
		err = transport.Failf("the list is incomplete, or larger than the limit of %s", loader.ByteSize(maxTagListBytes))
	}
	return tags, errors.Wrap(r.explain(err), "cannot list tags")
}

func (r *registryPull) fromManifest(ctx context.Context, tagOrDigest string, notBefore time.Time) (*Archive, error) {
	m, err := r.manifestAt(ctx, tagOrDigest, notBefore)
	if err != nil {
		return nil, err
	}
	return r.archiveOf(ctx, m)
}

// archiveOf downloads the layer that a manifest names by its digest, so what is verified
// of the manifest holds for the archive.
func (r *registryPull) archiveOf(ctx context.Context, m *manifest) (*Archive, error) {
	return cached(ctx, r.cache, r.registryKey("archive", m.digest, r.signers), time.Time{}, func(ctx context.Context) (*Archive, error) {
		data, err := r.readLayer(ctx, m.chart, r.archiveLimit())
		if err != nil {
			return nil, err
		}
		archive, err := r.open(ctx, unverified{data: data, registry: r, digest: m.digest, provenance: func(ctx context.Context) ([]byte, error) {
			if m.provenance == nil {
				return nil, reference.ErrNotFound
			}
			return r.readLayer(ctx, m.provenance, transport.FixedLimit(maxProvenanceBytes))
		}})
		if err != nil {
			return nil, err
		}
		archive.Digest, archive.Published = m.digest, m.created
		return archive, nil
	})
}

func (r *registryPull) readLayer(ctx context.Context, desc *ocispec.Descriptor, l transport.Limit) ([]byte, error) {
	if desc.Size > l.Bytes {
		return nil, l.Err
	}
	body, err := r.repo.Blobs().Fetch(ctx, *desc)
	if err != nil {
		return nil, r.explain(err)
	}
	return readVerified(body, *desc, l)
}

// readVerified reads and closes a body that must have the descriptor's size and digest.
func readVerified(body io.ReadCloser, desc ocispec.Descriptor, l transport.Limit) ([]byte, error) {
	defer func() { _ = body.Close() }()
	if desc.Size > l.Bytes {
		return nil, l.Err
	}
	data, err := content.ReadAll(body, desc)
	if network := (*transport.Failure)(nil); errors.As(err, &network) {
		return nil, network
	}
	if err != nil {
		return nil, transport.Failf("the registry sent content that does not match its digest %s", desc.Digest)
	}
	// oras's buffer can be twice the size of the data, and the cache would keep all of it.
	return slices.Clone(data), nil
}

// explain turns an error of oras into a failure.
func (r *registryPull) explain(err error) error {
	var known *transport.Failure
	var response *errcode.ErrorResponse
	switch {
	case err == nil:
		return nil
	case errors.As(err, &known):
		err = known
	case errors.As(err, &response):
		err = transport.StatusFailure(response.StatusCode)
	case errors.Is(err, errdef.ErrNotFound):
		err = reference.NotFoundf("the registry lacks a layer of the chart")
	case errors.Is(err, auth.ErrBasicCredentialNotFound):
		err = &transport.Failure{Text: "the registry asks for a login", Cause: transport.ErrDenied}
	default:
		err = transport.Failf("the host's answer is not that of an OCI registry, names an unsafe login URL, or does not match the digest asked for")
	}
	return r.registry.annotate(err)
}
