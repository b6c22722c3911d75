package source

import (
	"context"
	"crypto/sha256"
	"fmt"
	"net/url"
	"time"

	"github.com/pkg/errors"

	"github.com/providerhelm/provider-helm/internal/chart/loader"
	"github.com/providerhelm/provider-helm/internal/chart/reference"
	"github.com/providerhelm/provider-helm/internal/chart/transport"
)

const (
	maxSchemaBytes = 8 * mebibyte
	// schemaTTL is how long a downloaded schema is reused.
	schemaTTL = time.Minute
)

// An Archive is a packaged chart that has passed every check its Reference and
// Access asked for.
type Archive struct {
	// Data is shared with other callers, and must not be changed.
	Data []byte
	loader.Info
	// Digest is that of the OCI manifest or of the image index above it, or the
	// one that the spec pins, or empty.
	Digest string
	// Commit and OwnContent are set for a chart from Git. OwnContent is a hash of the
	// chart's files in the repository, without the dependencies that were downloaded.
	// It is stored on Helm revisions, so the way it is computed must never change.
	Commit, OwnContent string
	// Dependencies lists the versions that were taken for those of its dependencies that have a range.
	Dependencies string
	// Source is the address that it came from, which may be a mirror's. It holds no login.
	Source string
	// Published is its date in an index or a manifest, or zero.
	Published time.Time
	// TooNew is what the reference's minimum age kept from being chosen.
	TooNew reference.TooNew
	// Schema fetches a URL that the chart's values schema refers to. The rules and
	// the Access of the chart's own download apply.
	Schema func(ctx context.Context, url string) ([]byte, error)

	sum        string // the digest of Data
	validators transport.Validators
}

// Size is about how many bytes it holds.
func (a *Archive) Size() int64 { return int64(cap(a.Data)) }

// A schema is the text of a downloaded JSON schema.
type schema []byte

func (s schema) Size() int64 { return int64(cap(s)) }

func (f *Fetcher) schema(ctx context.Context, ref reference.Reference, access Access, address string) ([]byte, error) {
	u, err := url.Parse(address)
	if err != nil {
		return nil, transport.Failf("the URL is not valid")
	}
	p, err := f.newPull(ref, access)
	if err != nil {
		return nil, err
	}
	defer p.client.Close()
	return cached(ctx, f.cache, p.key("schema", address), time.Now().Add(-schemaTTL), func(ctx context.Context) (schema, error) {
		r := transport.Request{URL: u, Limit: transport.FixedLimit(maxSchemaBytes)}
		if reference.SameOrigin(u, ref.HTTPURL()) {
			r.Login = p.access.Credentials.lookup(ref)
		}
		data, _, err := p.client.GetFile(ctx, r)
		return data, err
	})
}

func digestOf(data []byte) string {
	return fmt.Sprintf("sha256:%x", sha256.Sum256(data))
}

func checkDigest(got, want, digestSource string) error {
	if want == "" || got == want {
		return nil
	}
	return &transport.Failure{Text: fmt.Sprintf("the archive's digest is %s, but %s says %s", got, digestSource, want), Cause: errDigestMismatch}
}

// listed returns a copy of a shared archive with its date, and the versions that were passed over for it.
func (a *Archive) listed(published time.Time, held reference.TooNew) *Archive {
	archive := *a
	archive.Published, archive.TooNew = published, held
	return &archive
}

var errDigestMismatch = errors.New("digest mismatch")
