package reference

import (
	"cmp"
	"net/netip"
	"net/url"
	"path"
	"regexp"
	"slices"
	"strings"
	"time"

	"github.com/Masterminds/semver/v3"
	"github.com/pkg/errors"
	"oras.land/oras-go/v2/registry"

	"github.com/providerhelm/provider-helm/internal/kube/cluster/address"
)

// The schemes of a Reference.
const (
	SchemeHTTP  = "http"
	SchemeHTTPS = "https"
	SchemeOCI   = "oci"
	SchemeSSH   = "ssh"
)

var chartSchemes = []string{SchemeHTTPS, SchemeHTTP, SchemeOCI}

// DigestPattern matches a SHA-256 digest.
var DigestPattern = regexp.MustCompile(`^sha256:[a-f0-9]{64}$`)

// Spec holds the fields of spec.forProvider.chart that choose a chart.
type Spec struct {
	URL, Repository, Name, Version, Digest string
	Git                                    GitSpec
	MinAge                                 time.Duration
	// RefreshInterval is when the caller will ask again. What makes that cheap is kept until then.
	RefreshInterval time.Duration
}

// Parse checks a Spec, without I/O. URL beats Repository.
func Parse(s Spec) (Reference, error) {
	r := Reference{
		specName:        strings.TrimSpace(s.Name),
		specVersion:     strings.TrimSpace(s.Version),
		Digest:          s.Digest,
		minAge:          s.MinAge,
		RefreshInterval: s.RefreshInterval,
	}
	if r.Digest != "" && !DigestPattern.MatchString(r.Digest) {
		return Reference{}, errors.New(`chart.digest must be "sha256:" and 64 lower-case hexadecimal digits`)
	}

	var err error
	switch {
	case s.Git != GitSpec{} && s.URL+s.Repository+s.Digest != "":
		err = errors.New("a chart has one source: beside chart.git, remove chart.url, chart.repository and chart.digest")
	case s.Git != GitSpec{}:
		err = r.setGit(s.Git)
	case s.URL != "":
		err = errors.Wrap(r.setURL(s.URL), "cannot use chart.url")
	case s.Repository == "":
		err = errors.New("no chart is given: set chart.url, chart.git, or chart.repository and chart.name")
	case r.specName == "":
		err = errors.New("chart.name is missing: set it to the name of a chart in chart.repository")
	default:
		err = errors.Wrap(r.setRepository(s.Repository), "cannot use chart.repository")
	}
	if err != nil {
		return Reference{}, err
	}
	if !r.Versioned() || r.specVersion == "" {
		return r, nil
	}

	r.Version = r.specVersion
	if r.Kind == KindOCI {
		r.Version = TagVersion(r.Version)
	}
	r.Exact = IsExact(r.Version)
	if _, err := semver.NewConstraint(r.Version); err != nil && !r.Exact {
		return Reference{}, errors.Errorf("chart.version %.80q is neither a version (1.2.3) nor a range (1.x, >=1.2.0 <2.0.0); any other OCI tag goes in chart.url, as in oci://host/chart:tag", r.specVersion)
	}
	return r, nil
}

func (r *Reference) setURL(raw string) error {
	u, err := r.setHost(raw, chartSchemes)
	if err != nil {
		return err
	}
	if u.Scheme == SchemeOCI {
		return r.setOCIPath(u.Path)
	}
	r.Kind, r.Path = KindArchive, u.EscapedPath()
	return nil
}

func (r *Reference) setRepository(raw string) error {
	u, err := r.setHost(raw, chartSchemes)
	if err != nil {
		return err
	}
	if u.Scheme == SchemeOCI {
		return r.setOCIPath(strings.TrimRight(u.Path, "/") + "/" + r.specName)
	}
	r.Kind, r.Path, r.ChartName = KindRepository, strings.TrimRight(u.EscapedPath(), "/"), r.specName
	return nil
}

// setHost takes everything but the path from a URL.
func (r *Reference) setHost(raw string, schemes []string) (*url.URL, error) {
	u, err := parseURL(raw, schemes)
	if err != nil {
		return nil, err
	}
	if u.Scheme == SchemeOCI && u.RawQuery != "" {
		return nil, errors.New("an oci:// URL takes no query string: remove it")
	}
	r.Scheme, r.Host, r.query = u.Scheme, CanonicalHost(u), u.RawQuery
	r.Username = u.User.Username()
	r.Password, _ = u.User.Password()
	return u, nil
}

// setOCIPath takes "/repository[:tag][@digest]".
func (r *Reference) setOCIPath(p string) error {
	p, digest, digested := strings.Cut(strings.Trim(p, "/"), "@")
	p, tag, tagged := strings.Cut(p, ":")
	ref := registry.Reference{Registry: r.Host, Repository: p, Reference: VersionTag(tag)}

	switch {
	case ref.ValidateRepository() != nil:
		return errors.New("an OCI chart is oci://host/path/name, where path and name hold only lower-case letters, digits and . _ -")
	case tagged && ref.ValidateReferenceAsTag() != nil:
		return errors.New("an OCI tag holds up to 128 letters, digits and . _ -; a range goes in chart.version")
	case digested && !DigestPattern.MatchString(digest):
		return errors.New(`the digest after @ must be "sha256:" and 64 lower-case hexadecimal digits`)
	case digested && r.Digest != "" && r.Digest != digest:
		return errors.New("its digest differs from chart.digest: remove one of them")
	}
	r.Kind, r.Path, r.ChartName = KindOCI, "/"+p, path.Base(p)
	r.Tag, r.Digest = ref.Reference, cmp.Or(digest, r.Digest)
	return nil
}

// parseURL accepts a URL with one of the schemes. Its errors never quote the input,
// which may hold a password.
func parseURL(raw string, schemes []string) (*url.URL, error) {
	raw = strings.TrimSpace(raw)
	if scheme, _, ok := strings.Cut(raw, "://"); !ok || !slices.Contains(schemes, strings.ToLower(scheme)) {
		last := len(schemes) - 1
		return nil, errors.Errorf("it must start with %s:// or %s://", strings.Join(schemes[:last], "://, "), schemes[last])
	}
	u, err := url.Parse(raw)
	if err != nil {
		return nil, errors.New("it is not a valid URL: check the port, and percent-encode special characters")
	}
	if u.Hostname() == "" {
		return nil, errors.New("it names no host: write scheme://host/path")
	}
	return u, CheckHost(u.Hostname())
}

// CanonicalHost is the host in lower case, without its scheme's default port.
func CanonicalHost(u *url.URL) string {
	host := strings.ToLower(u.Host)
	switch u.Scheme {
	case SchemeHTTP:
		return strings.TrimSuffix(host, ":80")
	case SchemeHTTPS:
		return strings.TrimSuffix(host, ":443")
	case SchemeSSH:
		return strings.TrimSuffix(host, ":22")
	}
	return host
}

// CheckHost refuses the addresses at which clouds serve a machine's credentials. A name passes.
func CheckHost(host string) error {
	if addr, err := netip.ParseAddr(host); err == nil && address.IsMetadata(addr) {
		return errors.New("charts are never fetched from a link-local or metadata address: serve the chart elsewhere")
	}
	return nil
}

// SameOrigin reports whether two URLs have the same scheme, host and port.
func SameOrigin(a, b *url.URL) bool {
	return a.Scheme == b.Scheme && CanonicalHost(a) == CanonicalHost(b)
}
