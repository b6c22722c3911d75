package reference

import (
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"
)

var (
	digestA = "sha256:" + strings.Repeat("a", 64)
	digestB = "sha256:" + strings.Repeat("b", 64)
)

func mustParse(t testing.TB, s Spec) Reference {
	t.Helper()
	r, err := Parse(s)
	if err != nil {
		t.Fatalf("Parse(%+v): %v", s, err)
	}
	return r
}

// Hashes of these IDs are stored on Helm revisions. Never edit one to make the
// test pass.
func TestParse(t *testing.T) {
	type facts struct {
		ID, Origin, Name, Digest    string
		Versioned, Ranged, Floating bool
	}
	const repo, oci = "https://example.com/charts chart=demo", "oci://example.com/charts/demo"
	cases := map[string]struct {
		reason string
		specs  []Spec
		want   facts
	}{
		"Archive": {
			reason: "Name, version, repository, login, fragment and the host's spelling do not count beside a URL.",
			specs: []Spec{
				{URL: "https://example.com/demo.tgz"},
				{URL: " HTTPS://me:pw@Example.com:443/demo.tgz#x\n", Repository: "nonsense", Name: "stale", Version: "not a version"},
			},
			want: facts{ID: "https://example.com/demo.tgz", Origin: "https://example.com/demo.tgz"},
		},
		"ArchiveWithQuery": {
			reason: "A query counts, but is not shown.",
			specs:  []Spec{{URL: "http://example.com:8080/get?abc"}},
			want: facts{
				ID:     "http://example.com:8080/get query=ba7816bf8f01cfea414140de5dae2223b00361a396177a9cb410ff61f20015ad",
				Origin: "http://example.com:8080/get query=ba7816bf8f01cfea414140de5dae2223b00361a396177a9cb410ff61f20015ad",
			},
		},
		"ArchiveWithDigest": {
			reason: "A new digest beside the same URL is a change.",
			specs:  []Spec{{URL: "https://example.com/demo.tgz", Digest: digestA}},
			want:   facts{ID: "https://example.com/demo.tgz digest=" + digestA, Origin: "https://example.com/demo.tgz", Digest: digestA},
		},
		"RepositoryExact": {
			reason: "A leading v and a trailing slash do not count.",
			specs: []Spec{
				{Repository: "https://example.com/charts", Name: "demo", Version: "1.2.3"},
				{Repository: "https://example.com/charts/", Name: "demo", Version: "v1.2.3"},
			},
			want: facts{ID: repo + " version=1.2.3", Origin: repo, Name: "demo", Versioned: true},
		},
		"RepositoryRange": {
			reason: "A range is escaped, so it cannot pose as another part of the ID.",
			specs:  []Spec{{Repository: "https://example.com/charts", Name: "demo", Version: ">=1 <2"}},
			want:   facts{ID: repo + " version=%3E%3D1+%3C2", Origin: repo, Name: "demo", Versioned: true, Ranged: true},
		},
		"RepositoryNoVersion": {
			reason: "No version is the widest range.",
			specs:  []Spec{{Repository: "https://example.com/charts", Name: "demo"}},
			want:   facts{ID: repo, Origin: repo, Name: "demo", Versioned: true, Ranged: true},
		},
		"RepositoryDigest": {
			reason: "A range beside a digest cannot move.",
			specs:  []Spec{{Repository: "https://example.com/charts", Name: "demo", Version: "1.x", Digest: digestA}},
			want:   facts{ID: repo + " version=1.x digest=" + digestA, Origin: repo, Name: "demo", Digest: digestA, Versioned: true},
		},
		"OCIVersion": {
			reason: "Both ways to name an OCI chart are one reference, and _ is +.",
			specs: []Spec{
				{URL: oci, Name: "stale", Version: "1.2.3+b"},
				{Repository: "oci://example.com/charts/", Name: "demo", Version: "1.2.3_b"},
			},
			want: facts{ID: oci + " version=1.2.3%2Bb", Origin: oci, Name: "demo", Versioned: true},
		},
		"OCITag": {
			reason: "A tag beats the version.",
			specs:  []Spec{{URL: oci + ":1.2.3_b", Version: "9.9.9"}, {URL: oci + ":1.2.3+b"}},
			want:   facts{ID: oci + " tag=1.2.3_b", Origin: oci},
		},
		"OCIFloating": {
			reason: "A tag that is no version moves.",
			specs:  []Spec{{URL: oci + ":latest"}},
			want:   facts{ID: oci + " tag=latest", Origin: oci, Floating: true},
		},
		"OCIDigest": {
			reason: "A digest beats the tag and the version, wherever it is written.",
			specs: []Spec{
				{URL: oci + "@" + digestA},
				{URL: oci + ":latest@" + digestA, Digest: digestA},
				{Repository: "oci://example.com/charts", Name: "demo", Version: "1.0.0", Digest: digestA},
			},
			want: facts{ID: oci + " digest=" + digestA, Origin: oci, Digest: digestA},
		},
	}
	for name, tc := range cases {
		t.Run(name, func(t *testing.T) {
			for _, spec := range tc.specs {
				r := mustParse(t, spec)
				got := facts{r.ID(), r.Origin(), r.Name(), r.Digest, r.Versioned(), r.Ranged(), r.Floating()}
				if diff := cmp.Diff(tc.want, got); diff != "" {
					t.Errorf("%s\n%+v: -want, +got:\n%s", tc.reason, spec, diff)
				}
			}
		})
	}
}

func TestParseRefuses(t *testing.T) {
	cases := map[string]struct {
		spec  Spec
		field string
	}{
		"Nothing":          {Spec{Name: "demo"}, "chart.url"},
		"NoName":           {Spec{Repository: "https://example.com"}, "chart.name"},
		"File":             {Spec{URL: "file:///etc/passwd"}, "chart.url"},
		"LocalPath":        {Spec{URL: "./demo"}, "chart.url"},
		"OtherScheme":      {Spec{Repository: "s3://bucket", Name: "demo"}, "chart.repository"},
		"NoHost":           {Spec{URL: "https:///demo.tgz"}, "chart.url"},
		"Unparsable":       {Spec{URL: "https://me:hunter2/x@example.com/demo.tgz"}, "chart.url"},
		"LinkLocal":        {Spec{URL: "http://169.254.10.10/demo.tgz"}, "chart.url"},
		"BadVersion":       {Spec{URL: "oci://example.com/demo", Version: "latest"}, "chart.version"},
		"BadDigest":        {Spec{URL: "oci://example.com/demo", Digest: "sha256:abc"}, "chart.digest"},
		"BadDigestInURL":   {Spec{URL: "oci://example.com/demo@sha256:abc"}, "chart.url"},
		"TwoDigests":       {Spec{URL: "oci://example.com/demo@" + digestA, Digest: digestB}, "chart.digest"},
		"RangeAsTag":       {Spec{URL: "oci://example.com/demo:^1.0"}, "chart.version"},
		"NoOCIPath":        {Spec{URL: "oci://example.com"}, "chart.url"},
		"OCIQuery":         {Spec{URL: "oci://example.com/demo?hunter2"}, "chart.url"},
		"NameClimbsOut":    {Spec{Repository: "oci://example.com/mine", Name: "../theirs/demo"}, "chart.repository"},
		"NameStartsAQuery": {Spec{Repository: "oci://example.com/mine", Name: "demo?x=y"}, "chart.repository"},
	}
	for name, tc := range cases {
		t.Run(name, func(t *testing.T) {
			_, err := Parse(tc.spec)
			if err == nil || !strings.Contains(err.Error(), tc.field) || strings.Contains(err.Error(), "hunter2") {
				t.Errorf("want an error that names %s and no password, got %v", tc.field, err)
			}
		})
	}
}

func TestAdmits(t *testing.T) {
	cases := []struct {
		want, version string
		admits        bool
	}{
		{"1.0.0", "v1.0.0", true},
		{"v1.0.0", "1.0.0", true},
		{"1.0.0", "1.0.1", false},
		{"1.0.0", "1.0.0+a", true},
		{"1.0.0+a", "1.0.0+b", false},
		{"2024.01.05", "2024.01.05", true},
		{"1.x", "1.9.0", true},
		{"1.x", "2.0.0", false},
		{"1.2", "1.2.7", true},
		{"1.x", "1.1.0-rc.1", false},
		{">0.0.0-0", "1.1.0-rc.1", true},
		{"", "1.1.0-rc.1", true},
		{"1.x", "junk", false},
	}
	for _, tc := range cases {
		r := mustParse(t, Spec{Repository: "https://example.com", Name: "demo", Version: tc.want})
		if got := r.Admits(tc.version); got != tc.admits {
			t.Errorf("%q admits %q: got %t", tc.want, tc.version, got)
		}
	}
}

func TestPin(t *testing.T) {
	const oci = "oci://example.com/demo"
	cases := map[string]struct {
		from, want Spec
		digest     string
	}{
		"RangeBecomesVersion": {from: Spec{URL: oci, Version: "1.x"}, digest: digestA, want: Spec{URL: oci, Version: "1.2.3"}},
		"TagBecomesDigest":    {from: Spec{URL: oci + ":latest"}, digest: digestA, want: Spec{URL: oci + "@" + digestA}},
		"TagNeedsADigest":     {from: Spec{URL: oci + ":latest"}, digest: "../x", want: Spec{URL: oci + ":latest"}},
		"ExactStays":          {from: Spec{URL: oci, Version: "2.0.0"}, digest: digestA, want: Spec{URL: oci, Version: "2.0.0"}},
		"SpecDigestStays":     {from: Spec{URL: oci + ":x", Digest: digestB}, digest: digestA, want: Spec{URL: oci, Digest: digestB}},
		"ArchiveStays":        {from: Spec{URL: "https://example.com/a"}, digest: digestA, want: Spec{URL: "https://example.com/a"}},
	}
	for name, tc := range cases {
		if diff := cmp.Diff(mustParse(t, tc.want).ID(), mustParse(t, tc.from).Pin("1.2.3", tc.digest).ID()); diff != "" {
			t.Errorf("%s: -want, +got:\n%s", name, diff)
		}
	}
}

func TestDisagreement(t *testing.T) {
	cases := map[string]struct {
		spec Spec
		want bool
	}{
		"NothingIgnored":      {Spec{URL: "https://example.com/a"}, false},
		"IgnoredButRight":     {Spec{URL: "https://example.com/a", Name: "demo", Version: "v1.2.3"}, false},
		"StaleVersion":        {Spec{URL: "https://example.com/a", Version: "1.0.0"}, true},
		"StaleName":           {Spec{URL: "https://example.com/a", Name: "old"}, true},
		"VersionBesideTag":    {Spec{URL: "oci://example.com/demo:1.2.3", Version: "1.0.0"}, true},
		"NameBesideOCIURL":    {Spec{URL: "oci://example.com/demo", Name: "old"}, true},
		"NameChoseTheChart":   {Spec{Repository: "https://example.com", Name: "alias"}, false},
		"NameChoseTheOCIPath": {Spec{Repository: "oci://example.com", Name: "team/alias", Digest: digestA}, false},
	}
	for name, tc := range cases {
		if got := mustParse(t, tc.spec).Disagreement("demo", "1.2.3"); (got != "") != tc.want {
			t.Errorf("%s: got %q", name, got)
		}
	}
}

func TestUnder(t *testing.T) {
	cases := []struct {
		url, prefix string
		want        bool
	}{
		{"https://example.com/team/a.tgz", "https://example.com", true},
		{"https://example.com/team/a.tgz", "https://EXAMPLE.com:443/team/", true},
		{"oci://example.com/team/demo:1.0.0", "oci://example.com/team/demo", true},
		{"https://example.com/team-b/a.tgz", "https://example.com/team", false},
		{"https://example.com.evil.test/a.tgz", "https://example.com", false},
		{"https://example.com@evil.test/a.tgz", "https://example.com", false},
		{"https://example.com:8443/a.tgz", "https://example.com", false},
		{"http://example.com/a.tgz", "https://example.com", false},
		{"https://example.com/team/../other/a.tgz", "https://example.com/team", false},
		{"https://example.com/team/%2e%2e%2fother/a.tgz", "https://example.com/team", false},
		{"https://example.com/team/..;/other/a.tgz", "https://example.com/team", false},
		{"https://example.com/a.tgz", "", false},
	}
	for _, tc := range cases {
		if got := mustParse(t, Spec{URL: tc.url}).Under(tc.prefix); got != tc.want {
			t.Errorf("%s under %s: got %t", tc.url, tc.prefix, got)
		}
	}
}

func FuzzParse(f *testing.F) {
	f.Add("https://me:pw@example.com:443/a%2Fb.tgz?token=x#f", "", "demo", "1.0.0", "")
	f.Add("oci://example.com:5000/a/b:1.0.0_x@"+digestA, "", "", "", digestA)
	f.Add("", "oci://[::1]:5000/a/", "b", ">=1 <2 || 3.x", "")
	f.Add("", "http://example.com/a b/", "de mo", "v1.2.3-rc.1+b", digestB)
	f.Fuzz(func(t *testing.T, url, repository, name, version, digest string) {
		r, err := Parse(Spec{URL: url, Repository: repository, Name: name, Version: version, Digest: digest})
		if err != nil {
			return
		}
		other := r
		other.Username, other.Password = "someone", "else"
		if r.ID() != other.ID() || r.String() != other.String() {
			t.Errorf("the login shows in %q or %q", r.ID(), r)
		}
		if !strings.HasPrefix(r.ID(), r.Origin()) || r.Pin("1.2.3", digestA).Origin() != r.Origin() {
			t.Errorf("%q has no steady origin", r.ID())
		}
		if pinned := r.Pin("1.2.3", digestA); pinned.Ranged() || pinned.Floating() {
			t.Errorf("%q still moves when pinned", r.ID())
		}
		if r.Exact && !r.Admits(r.Version) {
			t.Errorf("%q does not admit its own version", r.ID())
		}
	})
}
