package source

import (
	"context"
	"fmt"
	"net/url"
	"time"

	"github.com/pkg/errors"
	"oras.land/oras-go/v2/registry/remote/auth"

	"github.com/providerhelm/provider-helm/internal/chart/transport"
)

// A urlSource gets a chart from the URL of its archive.
type urlSource struct{ *pull }

func (s urlSource) fetch(ctx context.Context, notBefore time.Time) (*Archive, error) {
	return s.download(ctx, s.ref.HTTPURL(), s.access.Credentials.lookup(s.ref), pin{s.ref.Digest, "chart.digest"}, notBefore)
}

// A pin is the digest that an archive must have, if any, and the field or file that says so.
type pin struct{ digest, from string }

// download returns the archive at an HTTP URL. If it is pinned, a cached copy of any age is used.
func (p *pull) download(ctx context.Context, u *url.URL, login auth.Credential, want pin, notBefore time.Time) (*Archive, error) {
	if want.digest != "" {
		notBefore = time.Time{}
	}
	key := p.key("archive", u.String(), fmt.Sprintf("%q", login), want.digest, p.signers)
	return cached(ctx, p.cache, key, notBefore, func(ctx context.Context) (*Archive, error) {
		r := transport.Request{URL: u, Login: login, Limit: p.archiveLimit()}
		known, ok := previous[*Archive](p.cache, key)
		if ok {
			r.Have = known.validators
		}
		data, v, err := p.client.GetFile(ctx, r)
		if errors.Is(err, transport.ErrNotModified) {
			return known, nil
		}
		if err != nil {
			return nil, err
		}
		if err := checkDigest(digestOf(data), want.digest, want.from); err != nil {
			return nil, err
		}
		archive, err := p.open(ctx, unverified{data: data, provenance: func(ctx context.Context) ([]byte, error) {
			signature, _, err := p.client.GetFile(ctx, transport.Request{URL: transport.WithSuffix(u, ".prov"), Login: login, Limit: transport.FixedLimit(maxProvenanceBytes)})
			return signature, err
		}})
		if err != nil {
			return nil, err
		}
		archive.validators = v
		return archive, nil
	})
}
