package reference

import (
	"cmp"
	"net/url"
	"path"
)

// Label returns the chart's name and the version that is asked for, short enough for a table. The version
// may be a range, a tag, a Git ref, or the start of a digest. Either is empty if only the chart can tell it.
func (r Reference) Label() (name, version string) {
	const shortDigest, shortCommit = len("sha256:") + 7, 7
	digest := r.Digest[:min(len(r.Digest), shortDigest)]
	switch {
	case r.Kind == KindGit:
		return "", cmp.Or(r.Git.Commit[:min(len(r.Git.Commit), shortCommit)], r.Git.Name, "HEAD")
	case r.Kind == KindArchive:
		file, _ := url.PathUnescape(path.Base(r.Path)) // It came from EscapedPath.
		if m := archiveName.FindStringSubmatch(file); m != nil {
			return m[1], m[2]
		}
		return "", digest
	case r.Versioned():
		return r.ChartName, cmp.Or(r.Version, digest, "*")
	default:
		return r.ChartName, cmp.Or(TagVersion(r.Tag), digest)
	}
}
