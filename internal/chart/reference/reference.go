// Package reference says where a chart comes from, and which of its versions is meant. It does no I/O.
package reference

import (
	"cmp"
	"crypto/sha256"
	"fmt"
	"net/url"
	"slices"
	"strings"
	"time"

	"github.com/Masterminds/semver/v3"
)

// A Kind is a kind of host.
type Kind int

// The kinds.
const (
	KindArchive Kind = iota + 1
	KindRepository
	KindOCI
	KindGit
)

// A Reference says where a chart comes from. It is comparable.
type Reference struct {
	Kind Kind

	// The path is escaped, and for OCI ends in the chart's name.
	Scheme, Host, Path, query string
	// The login that the URL itself holds.
	Username, Password string

	ChartName string
	Version   string // set only when Versioned
	Exact     bool   // version is one version, not a range
	Tag       string
	Digest    string
	Git       GitReference

	minAge, RefreshInterval time.Duration
	// floor is set by NotBelow.
	floor string

	// The spec's chart.name and chart.version, even where the URL overrides them.
	specName, specVersion string
}

// Location is the URL without login, query, tag or digest.
func (r Reference) Location() string {
	return r.Scheme + "://" + r.Host + r.Path
}

// String describes the reference for people. It holds no credentials.
func (r Reference) String() string {
	s := r.Location()
	if r.Tag != "" {
		s += ":" + r.Tag
	}
	switch {
	case r.Kind == KindGit:
		s = r.Git.describe(s)
	case r.Kind == KindRepository && r.Version != "":
		s = r.ChartName + " " + r.Version + " from " + s
	case r.Kind == KindRepository:
		s = r.ChartName + " from " + s
	case r.Version != "":
		s += " version " + r.Version
	}
	if r.Digest != "" {
		s += " (" + r.Digest + ")"
	}
	return s
}

// ID is the canonical identity of the reference. Ignored fields and logins do
// not count. Its hash is stored on Helm revisions, so its form must never change.
func (r Reference) ID() string {
	id := r.Origin()
	if r.Version != "" {
		version := r.Version
		if r.Exact {
			version = strings.TrimPrefix(version, "v")
		}
		id += " version=" + url.QueryEscape(version)
	}
	if r.Digest != "" {
		return id + " digest=" + r.Digest
	}
	if r.Tag != "" {
		return id + " tag=" + r.Tag
	}
	if ref := cmp.Or(r.Git.Commit, r.Git.Name); ref != "" {
		return id + " ref=" + url.QueryEscape(ref)
	}
	return id
}

// Origin is the ID without version, tag, digest or Git ref.
func (r Reference) Origin() string {
	origin := r.Location()
	if r.query != "" {
		// A query may choose the chart, and may as well hold a token.
		origin += fmt.Sprintf(" query=%x", sha256.Sum256([]byte(r.query)))
	}
	if r.Kind == KindRepository {
		origin += " chart=" + url.QueryEscape(r.ChartName)
	}
	if r.Kind == KindGit {
		origin += fmt.Sprintf(" git=%s home=%t", url.QueryEscape(r.Git.Dir), r.Git.InHome)
	}
	return origin
}

// Versioned reports whether the version field (exact, a range, or empty)
// chooses the chart. In a Helm repository it does so even beside a digest,
// which is then only checked.
func (r Reference) Versioned() bool {
	return r.Kind == KindRepository || r.Kind == KindOCI && r.Tag == "" && r.Digest == ""
}

// Ranged reports whether a newer version could be chosen later: the reference
// is Versioned by a range or by no version, and pins no digest.
func (r Reference) Ranged() bool {
	return r.Versioned() && !r.Exact && r.Digest == ""
}

// WaitsForAge reports whether a minimum age applies, which it does only to a range.
func (r Reference) WaitsForAge() bool { return r.minAge > 0 && r.Ranged() }

// Floating reports whether the reference is an OCI tag or a Git ref that is not a
// Version, such as latest or main, with no digest or commit.
func (r Reference) Floating() bool {
	if r.Kind == KindGit {
		return r.Git.Commit == "" && !IsExact(r.Git.Name)
	}
	return r.Tag != "" && r.Digest == "" && !IsExact(TagVersion(r.Tag))
}

// InGit reports whether the chart is a folder of a Git repository.
func (r Reference) InGit() bool { return r.Kind == KindGit }

// LeadsElsewhere reports whether the download may go on to a URL that needs another
// login: one in an index, or that of a dependency.
func (r Reference) LeadsElsewhere() bool { return r.Kind == KindRepository || r.Kind == KindGit }

// PartialTag is the spec's version as an OCI tag if it has fewer than three
// numbers, such as 1.2, and otherwise empty. Pin does not change it.
func (r Reference) PartialTag() string {
	version := TagVersion(r.specVersion)
	if _, err := semver.NewVersion(version); err != nil || IsExact(version) {
		return ""
	}
	return VersionTag(version)
}

// Name is the chart's name if the reference is Versioned, and otherwise empty.
func (r Reference) Name() string {
	if !r.Versioned() {
		return ""
	}
	return r.ChartName
}

// Admits reports whether a Versioned reference is satisfied by a chart version.
// With no version it admits anything. Other references admit nothing.
func (r Reference) Admits(version string) bool {
	return r.Versioned() && (r.Version == "" || Satisfies(version, r.Version))
}

// Pin narrows the reference so that it keeps what is deployed: a range becomes
// that exact version, and an OCI tag that digest, if one is given. Other
// references are returned unchanged.
func (r Reference) Pin(version, digest string) Reference {
	if _, err := semver.NewVersion(version); err == nil && r.Ranged() {
		r.Version, r.Exact = version, true
	}
	if r.Tag != "" && r.Digest == "" && DigestPattern.MatchString(digest) {
		r.Digest = digest
	}
	return r
}

// PinCommit narrows a Git branch or tag to the commit that it gave, and the ranges of that commit's
// dependencies to their versions. Other references are returned unchanged.
func (r Reference) PinCommit(commit, dependencies string) Reference {
	if r.Kind == KindGit && commitPattern.MatchString(commit) {
		r.Git.Commit, r.Git.Dependencies = cmp.Or(r.Git.Commit, commit), dependencies
	}
	return r
}

// PinDigest narrows a version in a registry to the manifest that it gave.
func (r Reference) PinDigest(digest string) Reference {
	r.Digest = digest
	return r
}

// NotBelow keeps a range that admits the deployed version from choosing a lower one, and a minimum age
// from being the cause of one. The deployed version counts as old enough.
func (r Reference) NotBelow(deployed string) Reference {
	if r.Ranged() && parseListed(deployed) != nil {
		r.floor = deployed
	}
	return r
}

// Disagreement returns a sentence if fields that the reference ignores disagree
// with the name or version of the real chart, and otherwise nothing.
func (r Reference) Disagreement(name, version string) string {
	var ignored []string
	chosenByName := r.Versioned() && r.specName == r.ChartName || strings.HasSuffix(r.Path, "/"+r.specName) && r.Kind == KindOCI
	if r.specName != "" && r.specName != name && !chosenByName {
		ignored = append(ignored, fmt.Sprintf("chart.name %q", r.specName))
	}
	if r.specVersion != "" && !r.Versioned() && !Satisfies(version, TagVersion(r.specVersion)) {
		ignored = append(ignored, fmt.Sprintf("chart.version %q", r.specVersion))
	}
	if r.minAge > 0 && !r.Ranged() {
		ignored = append(ignored, "chart.minAge (only a range waits)")
	}
	if len(ignored) == 0 {
		return ""
	}
	return fmt.Sprintf("Ignoring %s: the chart at %s is %s %s", strings.Join(ignored, " and "), r, name, version)
}

// Under reports whether the reference's URL starts with prefix: the same
// Scheme, host and port, and a path that matches on a path boundary. A URL that
// could climb out of the prefix with ".." is under none.
func (r Reference) Under(prefix string) bool {
	p, err := parseURL(prefix, append([]string{SchemeSSH}, chartSchemes...))
	if err != nil || p.Scheme != r.Scheme || CanonicalHost(p) != r.Host {
		return false
	}
	decoded, err := url.PathUnescape(r.Path)
	if err != nil {
		return false
	}
	// Some servers read a backslash as a slash, or cut a segment at a semicolon.
	segments := strings.FieldsFunc(decoded, func(c rune) bool { return c == '/' || c == '\\' || c == ';' })
	return !slices.Contains(segments, "..") && PathUnder(r.Path, p.EscapedPath())
}

// PathUnder reports whether a path starts with a prefix, by whole segments.
func PathUnder(path, prefix string) bool {
	return strings.HasPrefix(path+"/", strings.TrimRight(prefix, "/")+"/")
}

// HTTPURL is the URL of an archive or of a Helm or Git repository, without its login.
func (r Reference) HTTPURL() *url.URL {
	// The path came from EscapedPath, so it unescapes.
	decoded, _ := url.PathUnescape(r.Path)
	return &url.URL{Scheme: r.Scheme, Host: r.Host, Path: decoded, RawPath: r.Path, RawQuery: r.query}
}

// At returns a reference that has only the location of a URL, to look up its login.
func At(u *url.URL) Reference {
	return Reference{Scheme: u.Scheme, Host: CanonicalHost(u), Path: u.EscapedPath()}
}
