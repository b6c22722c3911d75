package reference

import (
	"strings"
	"testing"
)

func TestParseGit(t *testing.T) {
	commit := strings.Repeat("ab", 20)
	for _, tc := range []struct {
		spec        Spec
		id, sshPath string
	}{
		{inGit("https://me:pw@Git.Example:443/ops.git/", "", ""), "https://git.example/ops.git git=. home=false", ""},
		{inGit("https://git.example/ops.git", "team/main", "./charts/web/"), "https://git.example/ops.git git=charts%2Fweb home=false ref=team%2Fmain", ""},
		{inGit("ssh://git@git.example:22/team/ops.git", commit, "/web"), "ssh://git.example/team/ops.git git=web home=false ref=" + commit, "/team/ops.git"},
		{inGit("git@git.example:team/my ops?.git", "", ""), "ssh://git.example/team/my%20ops%3F.git git=. home=true", "team/my ops?.git"},
		{inGit("git@[::1]:/srv/ops", "", ""), "ssh://[::1]/srv/ops git=. home=false", "/srv/ops"},
		{inGit("ssh://git.example/~me/ops", "", ""), "ssh://git.example/~me/ops git=. home=false", "~me/ops"},
	} {
		// IDs are stored on revisions, so these must never change.
		if r := mustParse(t, tc.spec); r.ID() != tc.id || tc.sshPath != "" && r.SSHPath() != tc.sshPath {
			t.Errorf("%+v: got %q, at %q", tc.spec.Git, r.ID(), r.SSHPath())
		}
	}
	if !mustParse(t, inGit("git@git.example:team/ops.git", "", "")).Under("ssh://git.example/team") {
		t.Error("a prefix does not cover the short form of an SSH URL")
	}
	for spec, field := range map[Spec]string{
		inGit("git.example/ops.git", "", ""):               "https://, http:// or ssh://",
		inGit("git.example:8443/ops.git", "", ""):          "https://, http:// or ssh://",
		inGit("git://git.example/ops.git", "", ""):         "chart.git.url",
		inGit("file:///srv/ops.git", "", ""):               "chart.git.url",
		inGit("https://git.example/ops?hunter2", "", ""):   "chart.git.ref",
		inGit("ssh://me:hunter2@git.example/ops", "", ""):  "identity",
		inGit("git@git.example:--upload-pack=x", "", ""):   "chart.git.url",
		inGit("ssh://git@169.254.10.10/ops", "", ""):       "link-local",
		inGit("git@169.254.10.10:ops", "", ""):             "link-local",
		inGit("https://git.example/ops", "main~1", ""):     "chart.git.ref",
		inGit("https://git.example/ops", "a\nb", ""):       "chart.git.ref",
		inGit("https://git.example/ops", "", "a/../../b"):  "chart.git.path",
		{Git: GitSpec{URL: "git@a:b"}, URL: "https://a/b"}: "one source",
	} {
		if _, err := Parse(spec); err == nil || !strings.Contains(err.Error(), field) || strings.Contains(err.Error(), "hunter2") {
			t.Errorf("%+v: want an error that mentions %q and no password, got %v", spec.Git, field, err)
		}
	}
}

func inGit(url, ref, path string) Spec { return Spec{Git: GitSpec{URL: url, Ref: ref, Path: path}} }
