package source

import (
	"cmp"
	"context"
	"net/http"
	"net/url"
	"slices"
	"strings"
	"time"

	"github.com/pkg/errors"

	"github.com/providerhelm/provider-helm/internal/chart/index"
	"github.com/providerhelm/provider-helm/internal/chart/reference"
	"github.com/providerhelm/provider-helm/internal/chart/transport"
)

// Parsing YAML takes many times its size in memory, so only this fraction of the largest
// index is ever parsed in one piece.
const indexToParseRatio = 4

// A repositorySource gets a chart through the index of a Helm repository.
type repositorySource struct{ *pull }

// A servedIndex is an index, and what its host said of its version.
type servedIndex struct {
	*index.Index
	validators transport.Validators
}

func (p repositorySource) fetch(ctx context.Context, notBefore time.Time) (*Archive, error) {
	u := transport.WithSuffix(p.ref.HTTPURL(), "/index.yaml")
	key := p.key("index", u.String())
	read := func(ctx context.Context) (servedIndex, error) {
		known, _ := previous[listing[servedIndex]](p.cache, key)
		r := transport.Request{URL: u, Login: p.access.Credentials.lookup(p.ref), Limit: p.indexLimit(), Have: known.value.validators}
		body, v, err := p.client.Get(ctx, r, http.Header{})
		if errors.Is(err, transport.ErrNotModified) {
			return known.value, nil
		}
		if err != nil {
			return servedIndex{}, errors.Wrap(err, "cannot download index.yaml")
		}
		defer func() { _ = body.Close() }()
		idx, err := index.Read(body, p.options.MaxIndexBytes/indexToParseRatio)
		return servedIndex{Index: idx, validators: v}, errors.Wrap(err, "cannot download index.yaml")
	}
	return findInListing(ctx, p.cache, key, notBefore, read, func(idx servedIndex) (*Archive, error) {
		entries, err := p.entriesOf(ctx, idx.Index)
		if err != nil {
			// Drop an index that cannot be parsed, so that the next try downloads it again.
			if ctx.Err() == nil {
				p.cache.forget(key)
			}
			return nil, errors.Wrap(err, "cannot read index.yaml")
		}
		entry, held, err := p.chooseEntry(entries)
		if err != nil {
			return nil, err
		}
		archive, err := p.fromEntry(ctx, entry, notBefore)
		if err != nil {
			return nil, err
		}
		return archive.listed(reference.ParseCreated(entry.Created), held), p.checkListed(archive, entry.Version)
	})
}

// entriesOf returns the wanted chart's entries. It parses only that chart's section
// of the index where possible, and caches the result.
func (p repositorySource) entriesOf(ctx context.Context, idx *index.Index) ([]index.Entry, error) {
	parse := func(key cacheKey, e index.Excerpt) (index.Catalog, error) {
		// Each new index leaves such an entry behind, so these are not kept until a refresh.
		return cached(ctx, p.Fetcher.cache, key, time.Time{}, func(ctx context.Context) (index.Catalog, error) { return p.parser().ParseIndex(ctx, e) })
	}
	name := p.ref.ChartName
	charts, err := index.Catalog(nil), index.ErrNotSplit
	if idx.IsSplit() {
		charts, err = parse(p.key("chart", idx.Digest(), name), idx.Chart(name))
	}
	if errors.Is(err, index.ErrNotSplit) {
		charts, err = parse(p.key("catalog", idx.Digest()), idx.Whole())
	}
	return charts[name], err
}

func (p repositorySource) chooseEntry(entries []index.Entry) (index.Entry, reference.TooNew, error) {
	if len(entries) == 0 {
		return index.Entry{}, reference.TooNew{}, reference.NotFoundf("the repository has no chart of that name")
	}
	// Within a range, a pinned digest says which version is meant.
	if i := slices.IndexFunc(entries, func(e index.Entry) bool {
		return p.ref.Digest != "" && entryDigest(e) == p.ref.Digest && p.ref.Admits(e.Version)
	}); i >= 0 {
		return entries[i], reference.TooNew{}, nil
	}
	versions := make([]string, len(entries))
	for i, e := range entries {
		versions[i] = e.Version
	}
	i, held, err := p.ref.Choose(versions, p.now(), func(i int) (time.Time, error) { return reference.ParseCreated(entries[i].Created), nil })
	if err != nil {
		return index.Entry{}, held, err
	}
	return entries[i], held, nil
}

func (p repositorySource) fromEntry(ctx context.Context, entry index.Entry, notBefore time.Time) (*Archive, error) {
	if len(entry.URLs) == 0 {
		return nil, errors.New("index.yaml gives no URL for that version")
	}
	link, err := url.Parse(entry.URLs[0])
	if err != nil {
		return nil, errors.New("index.yaml gives a URL for that version that is not valid")
	}

	// chart.digest overrides the index's digest, so that users can work around a wrong one.
	digest, digestSource := p.ref.Digest, "chart.digest"
	if digest == "" {
		digest, digestSource = entryDigest(entry), "index.yaml"
	}
	var archive *Archive
	if link.Scheme == reference.SchemeOCI {
		archive, err = p.fromListedRegistry(ctx, entry, notBefore)
		// The digest may be that of the OCI manifest or of the archive, so accept either.
		if err == nil && archive.Digest != digest {
			err = checkDigest(archive.sum, digest, digestSource)
		}
	} else {
		base := transport.WithSuffix(p.ref.HTTPURL(), "/")
		u := base.ResolveReference(link)
		if link.Host == "" {
			// Pass on the repository's query, which may hold a token that archives need too.
			u.RawQuery = cmp.Or(u.RawQuery, base.RawQuery)
		}
		archive, err = p.fromListedURL(ctx, u, pin{digest, digestSource}, notBefore)
	}
	if errors.Is(err, errDigestMismatch) && p.ref.Digest == "" {
		err = &transport.Failure{Text: err.Error() + "; if you trust the archive, set chart.digest to its digest and chart.version to its version", Cause: err}
	}
	if err != nil {
		return nil, errors.Wrap(err, "cannot use the archive that index.yaml lists")
	}
	return archive, nil
}

// fromListedURL follows an index entry to an archive.
func (p repositorySource) fromListedURL(ctx context.Context, u *url.URL, want pin, notBefore time.Time) (*Archive, error) {
	if listed, err := reference.Parse(reference.Spec{URL: u.String()}); err == nil && p.hasMirror(listed) {
		archive, err := p.fromMirror(ctx, listed, notBefore)
		if err != nil {
			return nil, err
		}
		return archive, checkDigest(archive.sum, want.digest, want.from)
	}
	login, err := p.listedFileLogin(u)
	if err != nil {
		return nil, err
	}
	archive, err := p.download(ctx, u, login, want, notBefore)
	if errors.Is(err, transport.ErrDenied) && !reference.SameOrigin(u, p.ref.HTTPURL()) {
		return nil, deniedElsewhere(err, u.Host)
	}
	return archive, err
}

// fromListedRegistry follows an index entry into an OCI registry.
func (p repositorySource) fromListedRegistry(ctx context.Context, entry index.Entry, notBefore time.Time) (*Archive, error) {
	ref, err := reference.Parse(reference.Spec{URL: entry.URLs[0], Version: entry.Version})
	if err != nil {
		return nil, errors.New("it is not a valid OCI reference")
	}
	if p.hasMirror(ref) {
		return p.fromMirror(ctx, ref, notBefore)
	}
	login, err := p.listedLogin(ref)
	if err != nil {
		return nil, err
	}
	archive, err := p.fromRegistry(ctx, ref, login, notBefore)
	if errors.Is(err, transport.ErrDenied) && ref.Host != p.ref.Host {
		return nil, deniedElsewhere(err, ref.Host)
	}
	return archive, err
}

// hasMirror reports whether an address that the index lists is not to be used as it is.
func (p repositorySource) hasMirror(listed reference.Reference) bool {
	_, mirrored, err := p.access.Mirrors.Rewrite(listed)
	return mirrored || err != nil
}

func (p repositorySource) fromMirror(ctx context.Context, listed reference.Reference, notBefore time.Time) (*Archive, error) {
	part, err := p.newPull(listed, p.access)
	if err != nil {
		return nil, err
	}
	return p.runPart(ctx, part, notBefore)
}

// entryDigest is the entry's SHA-256 digest, or empty if it has none.
func entryDigest(e index.Entry) string {
	d := "sha256:" + strings.TrimPrefix(strings.ToLower(e.Digest), "sha256:")
	if !reference.DigestPattern.MatchString(d) {
		return ""
	}
	return d
}
