package reference

import (
	"net/url"
	"path"
	"regexp"
	"strings"

	"github.com/pkg/errors"
)

// A Mirror replaces the start of a chart's address.
type Mirror struct{ Prefix, Replacement string }

// Mirrors are those of one ProviderConfig.
type Mirrors []Mirror

// archiveName is the name that helm package gives an archive.
var archiveName = regexp.MustCompile(`^(.+?)-(v?\d+\.\d+\.\d+.*)\.tgz$`)

// Rewrite returns the reference at the mirror with the longest prefix, without the login and the query of
// the original. With no such mirror it returns the reference as it is, and false.
func (ms Mirrors) Rewrite(r Reference) (_ Reference, mirrored bool, err error) {
	var m Mirror
	for _, candidate := range ms {
		if len(candidate.Prefix) > len(m.Prefix) && r.Under(candidate.Prefix) {
			m = candidate
		}
	}
	if m.Prefix == "" || r.Under(m.Replacement) {
		return r, false, nil
	}
	prefix, _ := url.Parse(strings.TrimSpace(m.Prefix)) // Under has parsed it.
	address := strings.TrimRight(m.Replacement, "/") + strings.TrimPrefix(r.Path, strings.TrimRight(prefix.EscapedPath(), "/"))
	out, err := r.at(address)
	if err != nil {
		return r, false, errors.Wrapf(err, "cannot use the ProviderConfig's chartMirrors for %s", m.Prefix)
	}
	return out, true, nil
}

// at returns the same chart at another address. In a registry, a digest that is that of an archive is left out.
func (r Reference) at(address string) (out Reference, err error) {
	out = r
	out.Git.InHome = false
	toRegistry := strings.HasPrefix(address, SchemeOCI+"://")
	if toRegistry && r.Kind != KindOCI {
		out.Digest = ""
	}
	switch {
	case r.Kind == KindGit:
		err = out.setGitURL(address)
	case r.Kind == KindRepository:
		err = out.setRepository(address)
	case r.Kind == KindOCI && !toRegistry:
		err = errors.New("a chart in a registry needs a replacement that starts with oci://")
	case r.Kind == KindArchive && toRegistry:
		dir, file := path.Split(address)
		file, _ = url.PathUnescape(file) // It came from EscapedPath.
		m := archiveName.FindStringSubmatch(file)
		if m == nil {
			return out, errors.New("an archive is found in a registry only if its file is named NAME-VERSION.tgz")
		}
		err = out.setURL(dir + m[1] + ":" + m[2])
	default:
		err = out.setURL(address)
		out.Tag = r.Tag
	}
	return out, err
}
