package reference

import (
	"cmp"
	"net/url"
	"path"
	"regexp"
	"strings"
	"unicode"

	"github.com/pkg/errors"
)

var (
	gitSchemes    = []string{SchemeHTTPS, SchemeHTTP, SchemeSSH}
	commitPattern = regexp.MustCompile(`^[a-f0-9]{40}$`)
	// scpLike matches user@host:path. Git does not need the user, but without it a URL that
	// only lacks its scheme, such as host:8443/path, would be taken for SSH.
	scpLike = regexp.MustCompile(`^([^@/:\s]+)@([^@/:\s\[]+|\[[^/\]]+\]):(.+)$`)
)

// GitSpec holds the fields of spec.forProvider.chart.git.
type GitSpec struct{ URL, Ref, Path string }

// A GitReference is the part of a Reference that only Git has.
type GitReference struct {
	// Name is a branch or tag, or empty for HEAD. commit wins over it.
	Name, Commit string
	// Dir is the chart's folder, or "." for the root.
	Dir string
	// InHome is true if the path of an SSH URL starts at the user's home.
	InHome bool
	// Dependencies are the versions to take for dependencies with a range, as a download has reported them.
	Dependencies string
}

func (g GitReference) describe(location string) string {
	if g.Dir != "." {
		location = g.Dir + " in " + location
	}
	return location + " at " + cmp.Or(g.Commit, g.Name, "HEAD")
}

func (r *Reference) setGit(s GitSpec) error {
	if err := r.setGitURL(strings.TrimSpace(s.URL)); err != nil {
		return errors.Wrap(err, "cannot use chart.git.url")
	}
	r.Kind, r.Git.Name = KindGit, strings.TrimSpace(s.Ref)
	if commit := strings.ToLower(r.Git.Name); commitPattern.MatchString(commit) {
		r.Git.Name, r.Git.Commit = "", commit
	}
	if strings.ContainsFunc(r.Git.Name, unicode.IsControl) || strings.ContainsAny(r.Git.Name, ` ~^:?*[\`) {
		return errors.New("chart.git.ref must be one branch, tag or commit: it takes no range, pattern or expression")
	}
	r.Git.Dir = path.Clean(strings.TrimLeft(strings.TrimSpace(s.Path), "/"))
	if strings.HasPrefix(r.Git.Dir+"/", "../") {
		return errors.New("chart.git.path leads out of the repository: give the chart's folder from the repository's root")
	}
	return nil
}

func (r *Reference) setGitURL(raw string) error {
	if m := scpLike.FindStringSubmatch(raw); m != nil {
		r.Git.InHome = !strings.HasPrefix(m[3], "/")
		raw = (&url.URL{Scheme: SchemeSSH, User: url.User(m[1]), Host: m[2], Path: "/" + strings.TrimPrefix(m[3], "/")}).String()
	}
	u, err := r.setHost(raw, gitSchemes)
	if err != nil {
		return err
	}
	r.Path = strings.TrimRight(u.EscapedPath(), "/")
	switch {
	case u.RawQuery != "" || u.Fragment != "":
		return errors.New("a Git URL takes no ? or #: the branch goes in chart.git.ref, and the folder in chart.git.path")
	case u.Scheme != SchemeSSH:
	case r.Password != "":
		return errors.New("an SSH URL takes no password: put identity and known_hosts into the Secret of chart.pullSecretRef")
	case r.Path == "" || strings.HasPrefix(r.SSHPath(), "-") || strings.ContainsFunc(u.Path, unicode.IsControl):
		return errors.New("it must end in the repository's path, as in ssh://git@host/team/charts.git")
	}
	return nil
}

// SSHPath is the repository's path as git-upload-pack takes it.
func (r Reference) SSHPath() string {
	p := r.HTTPURL().Path
	if r.Git.InHome || strings.HasPrefix(p, "/~") {
		return strings.TrimPrefix(p, "/")
	}
	return p
}
