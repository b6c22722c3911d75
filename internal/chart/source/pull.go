package source

import (
	"cmp"
	"context"
	"crypto/sha256"
	"fmt"
	"net/url"
	"time"

	"github.com/pkg/errors"

	"github.com/providerhelm/provider-helm/internal/chart/cosign"
	"github.com/providerhelm/provider-helm/internal/chart/reference"
	"github.com/providerhelm/provider-helm/internal/chart/transport"
)

// A source gets a pull's chart from one kind of host, and passes it through open. The
// Archive may be shared with other pulls. notBefore is as in Fetch.
type source interface {
	fetch(ctx context.Context, notBefore time.Time) (*Archive, error)
}

// A verifier returns nil only if a chart has a trusted signature of one kind.
type verifier interface {
	verify(ctx context.Context, chart unverified) error
}

// An unverified chart has been downloaded, and not yet unpacked.
type unverified struct {
	data []byte
	// provenance downloads its provenance file, or returns ErrNotFound.
	provenance func(context.Context) ([]byte, error)
	// registry is nil unless it came from one. digest is then that of its manifest.
	registry *registryPull
	digest   string
}

// A pull is one Fetch. It has connections and registry tokens of its own, so no
// login outlives it or is shared. It does not change once it is made, because
// the downloads that it starts can outlast it.
type pull struct {
	*Fetcher
	// cache is the Fetcher's, but keeps entries until the reference's next refresh.
	cache *cache
	// ref is what is asked of a host. It is another than spec if it is mirrored.
	ref, spec reference.Reference
	mirrored  bool
	// access.Credentials are those for the reference's host, wherever they came from.
	access        Access
	loginIsShared bool
	scope         [sha256.Size]byte

	verifiers []verifier
	// signers is a hash of whom the verifiers trust. The key of each cached archive covers
	// it, so an archive is found only by callers for whom it was verified.
	signers string

	client *transport.Client
}

func (f *Fetcher) newPull(spec reference.Reference, access Access) (*pull, error) {
	ref, mirrored, err := access.Mirrors.Rewrite(spec)
	if err != nil {
		return nil, err
	}
	if mirrored {
		access = access.atMirror(ref)
	}
	p := &pull{Fetcher: f, cache: f.cache.keptLonger(ref.RefreshInterval), ref: ref, spec: spec, mirrored: mirrored}
	switch shared := access.SharedLogins.For(ref); {
	case access.Credentials.given:
	case shared.Err != nil:
		return nil, shared.Err
	case shared.Credentials.given:
		access.Credentials, p.loginIsShared = shared.Credentials, true
	case ref.Username+ref.Password != "" && ref.Scheme != reference.SchemeSSH:
		access.Credentials = basicCredentials(ref.Username, ref.Password)
	}
	p.access, p.scope = access, access.hash()
	tlsConfig, err := access.tlsConfig()
	if err != nil {
		return nil, err
	}
	if err := p.addVerifiers(); err != nil {
		return nil, err
	}

	p.client = transport.NewClient(transport.ClientOptions{
		TLS: tlsConfig, Proxy: f.proxy, AllowHTTP: ref.Scheme == reference.SchemeHTTP, PlainHTTP: access.PlainHTTP,
		Timeout: f.options.Timeout, Throttle: f.throttle, LoginAt: p.loginAt,
	})
	return p, nil
}

func (p *pull) addVerifiers() error {
	if keyring := p.access.Keyring; keyring != nil {
		keys, err := readKeyring(keyring)
		if err != nil {
			return err
		}
		p.verifiers, p.signers = append(p.verifiers, provenanceVerifier{keys}), "keyring "+digestOf(keyring)
	}
	if policy := p.access.Cosign; policy != nil {
		v, err := cosign.New(*policy)
		if err != nil {
			return err
		}
		p.verifiers, p.signers = append(p.verifiers, cosignVerifier{p.Fetcher, v}), p.signers+" cosign "+digestOf(fmt.Appendf(nil, "%q", *policy))
	}
	return nil
}

func (p *pull) source() (source, error) {
	switch p.ref.Kind {
	case reference.KindArchive:
		return urlSource{p}, nil
	case reference.KindRepository:
		return repositorySource{p}, nil
	case reference.KindOCI:
		return registrySource{p}, nil
	case reference.KindGit:
		return gitSource{p}, nil
	}
	return nil, errors.New("the reference is empty")
}

func (p *pull) run(ctx context.Context, notBefore time.Time) (*Archive, error) {
	from, err := p.source()
	if err != nil {
		return nil, err
	}
	shared, err := from.fetch(ctx, notBefore)
	if err != nil {
		return nil, err
	}
	if !p.isAskedFor(shared) {
		return nil, notAskedFor(shared)
	}
	// The archive may be kept for long, and must not keep the pull's transport with it.
	archive, f, ref, access := *shared, p.Fetcher, p.ref, p.access
	access.Mirrors = nil
	archive.Source = cmp.Or(archive.Source, ref.Location())
	archive.Schema = func(ctx context.Context, url string) ([]byte, error) { return f.schema(ctx, ref, access, url) }
	if p.spec.Kind != reference.KindOCI {
		archive.Digest = p.spec.Digest
	}
	if p.spec.Digest != p.ref.Digest {
		// The digest is that of an archive, which a registry cannot be asked for.
		return &archive, checkDigest(archive.sum, p.spec.Digest, "chart.digest")
	}
	return &archive, nil
}

// runPart runs a pull of its own for a part of this one's chart.
func (p *pull) runPart(ctx context.Context, part *pull, notBefore time.Time) (*Archive, error) {
	defer part.client.Close()
	archive, err := part.run(ctx, notBefore)
	if part.client.Used.Load() {
		p.client.Used.Store(true)
	}
	if errors.Is(err, transport.ErrDenied) {
		err = deniedElsewhere(err, part.ref.Host)
	}
	return archive, errors.Wrap(err, part.ref.String())
}

// isAskedFor is false if a host passes off one signed chart as another.
func (p *pull) isAskedFor(a *Archive) bool {
	ref, version := p.ref, reference.TagVersion(p.ref.Tag)
	switch {
	case len(p.verifiers) > 0 && ref.Versioned():
		return a.Name == ref.ChartName && ref.Admits(a.Version)
	case p.access.Cosign != nil && ref.Digest == "" && ref.Tag != "":
		// A signature covers a digest, and not the tag or the repository that leads to it.
		return a.Name == ref.ChartName && (!reference.IsExact(version) || reference.Satisfies(a.Version, version))
	}
	return true
}

// checkListed refuses a signed chart that an index or a tag list offers as another version. Being
// in the range is not enough: an old chart could pass for the newest, and lower the release.
func (p *pull) checkListed(a *Archive, listed string) error {
	if len(p.verifiers) > 0 && a.Version != listed && !reference.Satisfies(a.Version, listed) {
		return notAskedFor(a)
	}
	return nil
}

func notAskedFor(a *Archive) error {
	return errors.Errorf("the signed chart is %s %s, which is not the one asked for", a.Name, a.Version)
}

// open verifies a downloaded archive, and only then unpacks it.
func (p *pull) open(ctx context.Context, chart unverified) (*Archive, error) {
	for _, v := range p.verifiers {
		if err := v.verify(ctx, chart); err != nil {
			return nil, err
		}
	}
	info, err := p.parser().Inspect(ctx, chart.data, p.options.MaxUnpackedBytes)
	if err != nil {
		return nil, err
	}
	return &Archive{Data: chart.data, Info: info, sum: digestOf(chart.data)}, nil
}

// key names a cache entry. It covers the Access, and the reference's origin,
// which decides where credentials are sent.
func (p *pull) key(parts ...string) cacheKey {
	return sha256.Sum256(fmt.Appendf(nil, "%x %q %q %q %q", p.scope, p.ref.Scheme, p.ref.Host, p.access.Credentials.lookup(p.ref), parts))
}

// loginAt identifies whom a URL's host takes the pull for, whatever its other settings.
func (p *pull) loginAt(u *url.URL) string {
	login := p.access.Credentials.lookup(p.ref)
	if host := reference.CanonicalHost(u); loginHost(host) != loginHost(p.ref.Host) && p.ref.LeadsElsewhere() {
		// A login that cannot be read is reported before any request.
		login, _ = p.otherHostLogin(reference.At(u))
	}
	ambient := p.ref.Kind == reference.KindOCI && p.ownHostLogin().ambient
	return digestOf(fmt.Appendf(nil, "%q %t %s", login, ambient, p.access.ClientCertificate.id()))
}

func (p *pull) archiveLimit() transport.Limit {
	return transport.Limit{Bytes: p.options.MaxArchiveBytes, Err: transport.TooLarge("the archive", p.options.MaxArchiveBytes, "--max-chart-size")}
}

func (p *pull) indexLimit() transport.Limit {
	return transport.Limit{Bytes: p.options.MaxIndexBytes, Err: transport.TooLarge("it", p.options.MaxIndexBytes, "--max-index-size")}
}
