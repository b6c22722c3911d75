package source

import (
	"cmp"
	"context"
	"net/http"
	"net/url"
	"time"

	"github.com/pkg/errors"

	"github.com/providerhelm/provider-helm/internal/chart/cosign"
	"github.com/providerhelm/provider-helm/internal/chart/keychain"
	"github.com/providerhelm/provider-helm/internal/chart/reference"
	"github.com/providerhelm/provider-helm/internal/chart/transport"
	"github.com/providerhelm/provider-helm/internal/schedule/fair"
)

const mebibyte = 1 << 20

// The defaults of Options.
const (
	DefaultMaxIndexBytes    = 128 * mebibyte
	DefaultMaxArchiveBytes  = 32 * mebibyte
	DefaultMaxUnpackedBytes = 128 * mebibyte
	DefaultCacheBytes       = 64 * mebibyte
	DefaultMaxGitBytes      = 32 * mebibyte
	DefaultTimeout          = 120 * time.Second
)

const (
	cacheIdleTime = 15 * time.Minute
	// maxDownloadTime ends even a download that keeps making progress. It is at least
	// twice the time-out.
	maxDownloadTime = 5 * time.Minute
	// maxParsers bounds how many indexes and Git repositories are expanded in memory at once.
	maxParsers = 2
)

// Options configure a Fetcher. A zero field means its default.
type Options struct {
	MaxIndexBytes, MaxArchiveBytes, MaxUnpackedBytes, MaxGitBytes, CacheBytes int64
	// Timeout is how long a host may stay silent or stall.
	Timeout time.Duration
	// OnCache is called once for each Fetch. It is a hit if the Fetch succeeded
	// without a request of its own.
	OnCache func(hit bool)
	// ParserFor returns a tenant's Parser. By default this process parses, with no limit on memory or time.
	ParserFor func(tenant string) Parser
}

// A Fetcher downloads and caches charts. It is safe for concurrent use.
type Fetcher struct {
	options  Options
	cache    *cache
	parsers  *fair.Slots
	keychain *keychain.Keychain
	throttle *transport.Throttle
	proxy    func(*http.Request) (*url.URL, error)
	// sigstore is where Sigstore's public root of trust is published.
	sigstore cosign.Mirror
	now      func() time.Time
}

// NewFetcher returns a Fetcher with an empty cache. It needs no closing.
func NewFetcher(o Options) *Fetcher {
	o.MaxIndexBytes = cmp.Or(o.MaxIndexBytes, DefaultMaxIndexBytes)
	o.MaxArchiveBytes = cmp.Or(o.MaxArchiveBytes, DefaultMaxArchiveBytes)
	o.MaxUnpackedBytes = cmp.Or(o.MaxUnpackedBytes, DefaultMaxUnpackedBytes)
	o.MaxGitBytes = cmp.Or(o.MaxGitBytes, DefaultMaxGitBytes)
	o.CacheBytes = cmp.Or(o.CacheBytes, DefaultCacheBytes)
	o.Timeout = cmp.Or(o.Timeout, DefaultTimeout)
	if o.ParserFor == nil {
		o.ParserFor = func(string) Parser { return inProcess{} }
	}
	f := &Fetcher{
		options:  o,
		cache:    newCache(o.CacheBytes, cacheIdleTime, max(maxDownloadTime, 2*o.Timeout)),
		parsers:  fair.NewSlots(maxParsers),
		keychain: keychain.New(http.DefaultTransport),
		proxy:    http.ProxyFromEnvironment,
		sigstore: cosign.PublicMirror(),
		now:      time.Now,
	}
	f.throttle = transport.NewThrottle(func() time.Time { return f.now() })
	return f
}

// Fetch returns the chart that ref names.
//
// Whatever can change on the host (a URL's content, an index, a tag list, a tag, a branch)
// is taken from the cache only if its download began at or after notBefore. A
// cached index or tag list that does not lead to the chart is read again.
// Failures are not cached, except that a Git commit is too large.
func (f *Fetcher) Fetch(ctx context.Context, ref reference.Reference, access Access, notBefore time.Time) (*Archive, error) {
	archive, requested, err := f.fetch(ctx, ref, access, notBefore)
	if f.options.OnCache != nil {
		f.options.OnCache(err == nil && !requested)
	}
	return archive, errors.Wrapf(err, "cannot get chart %s", ref)
}

func (f *Fetcher) fetch(ctx context.Context, ref reference.Reference, access Access, notBefore time.Time) (archive *Archive, requested bool, err error) {
	p, err := f.newPull(ref, access)
	if err != nil {
		return nil, false, err
	}
	defer p.client.Close()
	archive, err = p.run(ctx, notBefore)
	if errors.Is(err, transport.ErrDenied) {
		err = errors.Errorf("%s: %s", err, p.loginAdvice())
	}
	if p.mirrored {
		err = errors.Wrapf(err, "from its mirror %s", p.ref.Location())
	}
	return archive, p.client.Used.Load(), err
}
