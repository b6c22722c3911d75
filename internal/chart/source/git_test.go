package source

import (
	"crypto/rand"
	"fmt"
	"maps"
	"net/http"
	"net/http/httptest"
	"slices"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/pkg/errors"

	"github.com/providerhelm/provider-helm/internal/chart/reference"
	"github.com/providerhelm/provider-helm/test/charthost"
	"github.com/providerhelm/provider-helm/test/githost"
)

func gitAccess(t *testing.T, h *githost.Host, changes ...map[string]string) Access {
	t.Helper()
	secret := h.Secret()
	for _, change := range changes {
		maps.Copy(secret, change)
	}
	return Access{Credentials: withSecret(t, secret).Credentials, CABundle: h.CABundle}
}

func inGit(url, ref, path string) reference.Spec {
	return reference.Spec{Git: reference.GitSpec{URL: url, Ref: ref, Path: path}}
}

func versionIn(dir, version string) map[string]string {
	return charthost.Sample("demo", version).Folder(dir)
}

// forEachProtocol runs a test against a new host for HTTPS and for SSH.
func forEachProtocol(t *testing.T, test func(t *testing.T, h *githost.Host, url string)) {
	t.Parallel()
	for name, url := range map[string]func(*githost.Host) string{
		"HTTPS": func(h *githost.Host) string { return h.HTTPS },
		"SSH":   func(h *githost.Host) string { return h.SSH },
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			h := githost.New(t)
			test(t, h, url(h))
		})
	}
}

func randomText(n int) string {
	data := make([]byte, n)
	_, _ = rand.Read(data)
	return string(data)
}

func TestGitRefs(t *testing.T) {
	forEachProtocol(t, func(t *testing.T, h *githost.Host, url string) {
		access := gitAccess(t, h)
		_ = mustFail(t, NewFetcher(Options{}), inGit(url, "", ""), access, "empty")

		first, second := h.Commit(versionIn("web", "1.0.0")), h.Commit(versionIn("web", "2.0.0"))
		third, fourth := h.Commit(versionIn("web", "3.0.0")), h.Commit(versionIn("web", "4.0.0"))
		sideOld, side := h.CommitTo("team/side", versionIn("web", "5.0.0")), h.CommitTo("team/side", versionIn("web", "6.0.0"))
		h.Git.Run(t, "tag", "light", second)
		h.Git.Run(t, "tag", "-m", "Release", "v3.0.0", third)
		h.Git.Run(t, "tag", "twin", second)
		h.Git.Run(t, "branch", "twin", fourth)
		for ref, want := range map[string][2]string{
			"": {"4.0.0", fourth}, "HEAD": {"4.0.0", fourth}, "main": {"4.0.0", fourth}, "team/side": {"6.0.0", side},
			"light": {"2.0.0", second}, "v3.0.0": {"3.0.0", third}, "refs/tags/twin": {"2.0.0", second}, "refs/heads/twin": {"4.0.0", fourth},
			first: {"1.0.0", first}, strings.ToUpper(third): {"3.0.0", third}, sideOld: {"5.0.0", sideOld},
		} {
			if got := mustFetch(t, NewFetcher(Options{}), inGit(url, ref, "web"), access, anyAge); [2]string{got.Version, got.Commit} != want {
				t.Errorf("%q: want %s, got %s at %s", ref, want, got.Version, got.Commit)
			}
		}

		f := NewFetcher(Options{})
		for ref, hint := range map[string]string{"missing": "chart.git.ref", first[:7]: "40 digits", strings.Repeat("1", 40): "no such commit"} {
			if err := mustFail(t, f, inGit(url, ref, "web"), access, hint); !errors.Is(err, reference.ErrNotFound) {
				t.Errorf("want ErrNotFound, got %v", err)
			}
		}
		_ = mustFail(t, f, inGit(url, "twin", "web"), access, "refs/tags/twin")
		_ = mustFail(t, f, inGit(url, "", ""), access, "Chart.yaml")
		_ = mustFail(t, f, inGit(url, "", "web/Chart.yaml"), access, "chart.git.path")
		_ = mustFail(t, f, inGit(url+"-missing", "", "web"), access, "no such repository")
		_ = mustFail(t, f, inGit(url+"'; echo '", "", "web"), access, "no such repository")
	})
}

func TestGitFetchesLittle(t *testing.T) {
	forEachProtocol(t, func(t *testing.T, h *githost.Host, url string) {
		const charts = 8
		// The history is too large for the limit, so only a shallow fetch can work.
		old := h.Commit(versionIn("chart-0", "0.1.0"), map[string]string{"large": randomText(2 * mebibyte)})
		files := map[string]string{"large": "no longer"}
		for i := range charts {
			maps.Copy(files, versionIn(fmt.Sprint("chart-", i), fmt.Sprintf("1.0.%d", i)))
		}
		h.Commit(files)
		f, access := NewFetcher(Options{MaxGitBytes: mebibyte}), gitAccess(t, h)
		expect := func(what string, listings, fetches int, do func()) {
			t.Helper()
			listings, fetches = listings+h.Listings(), fetches+h.Fetches()
			if do(); h.Listings() != listings || h.Fetches() != fetches {
				t.Errorf("%s: %d listings and %d fetches too many", what, h.Listings()-listings, h.Fetches()-fetches)
			}
		}

		expect("many charts at once", 2, 1, func() {
			var wg sync.WaitGroup
			for i := range charts {
				ref := mustParse(t, inGit(url, "main", fmt.Sprint("chart-", i)))
				wg.Go(func() {
					if a, err := f.Fetch(t.Context(), ref, access, anyAge); err != nil || a.Version != fmt.Sprintf("1.0.%d", i) {
						t.Errorf("%s: %v", ref, err)
					}
				})
			}
			wg.Wait()
		})
		spec := inGit(url, "main", "chart-0")
		var before *Archive
		expect("a refresh", 1, 0, func() { before = mustFetch(t, f, spec, access, time.Now()) })
		expect("another ProviderConfig", 0, 0, func() {
			other := access
			other.SharedLogins = shared(t, "oci://example.com", "hunter2")
			mustFetch(t, f, spec, other, anyAge)
		})
		expect("another login", 2, 1, func() {
			mustFetch(t, f, spec, gitAccess(t, h, map[string]string{"known_hosts": h.KnownHosts + "\n"}), anyAge)
		})

		elsewhere := h.Commit(versionIn("chart-1", "2.0.0"))
		if got := mustFetch(t, f, spec, access, time.Now()); got.Commit != elsewhere || got.OwnContent != before.OwnContent {
			t.Errorf("a commit elsewhere gave %s with the content %s, and not %s", got.Commit, got.OwnContent, before.OwnContent)
		}
		h.Commit(map[string]string{"chart-0/values.yaml": "message: changed"})
		if got := mustFetch(t, f, spec, access, time.Now()); got.OwnContent == before.OwnContent {
			t.Error("a change to the chart left its content as it was")
		}
		_ = mustFail(t, f, inGit(url, old, "chart-0"), access, "--max-git-size")
		expect("what was too large", 0, 0, func() { _ = mustFail(t, f, inGit(url, old, "chart-1"), access, "--max-git-size") })

		// A host that sends any commit does so without its history.
		h.Git.Run(t, "config", "uploadpack.allowReachableSHA1InWant", "true")
		expect("a kept commit", 1, 1, func() {
			got, err := NewFetcher(Options{MaxGitBytes: mebibyte}).Fetch(t.Context(), mustParse(t, spec).PinCommit(before.Commit, ""), access, time.Now())
			if err != nil || got.OwnContent != before.OwnContent {
				t.Errorf("got %v", err)
			}
		})
	})
}

func TestAChartInALargeRepositoryNeedsOnlyItsOwnFiles(t *testing.T) {
	forEachProtocol(t, func(t *testing.T, h *githost.Host, url string) {
		old := h.Commit(versionIn("web", "1.0.0"), charthost.Sample("common", "1.0.0").Folder("lib"), map[string]string{
			"web/Chart.yaml":  `{apiVersion: v2, name: demo, version: 1.0.0, dependencies: [{name: common, version: 1.x, repository: "file://../lib"}]}`,
			"web/.helmignore": "ignored", "web/ignored": randomText(2 * mebibyte), "large": randomText(2 * mebibyte),
			"web/linked": githost.Link + "../shared", "shared/again": githost.Link + "file", "shared/file": "text",
		})
		proposed := h.Commit(map[string]string{"web/values.yaml": "message: proposed"})
		h.Git.Run(t, "update-ref", "refs/pull/7/head", proposed)
		h.Commit(map[string]string{"README.md": "Later"})
		access := gitAccess(t, h)
		whole := mustFetch(t, NewFetcher(Options{}), inGit(url, "refs/pull/7/head", "web"), access, anyAge)
		_ = mustFail(t, NewFetcher(Options{MaxGitBytes: mebibyte}), inGit(url, "", "web"), access, "--max-git-size")

		h.Git.Run(t, "config", "uploadpack.allowFilter", "true")
		f := NewFetcher(Options{MaxGitBytes: mebibyte})
		if got := mustFetch(t, f, inGit(url, "refs/pull/7/head", "web"), access, anyAge); got.Commit != proposed || got.Content != whole.Content {
			t.Errorf("got other content than without a filter, or the commit %s", got.Commit)
		}
		mustFetch(t, f, inGit(url, old, "web"), access, anyAge)
		if err := mustFail(t, f, inGit(url, strings.Repeat("1", 40), "web"), access, ""); !errors.Is(err, reference.ErrNotFound) {
			t.Errorf("want ErrNotFound, got %v", err)
		}
	})
}

func TestANameWithNoPasswordIsSentOnlyIfTheHostAsks(t *testing.T) {
	t.Parallel()
	var names []string
	host := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		name, _, _ := r.BasicAuth()
		names = append(names, name)
		w.WriteHeader(http.StatusUnauthorized)
	}))
	_ = mustFail(t, NewFetcher(Options{}), inGit(strings.Replace(host.URL, "//", "//me@", 1), "", ""), Access{}, "")
	if host.Close(); !slices.Equal(names[:2], []string{"", "me"}) {
		t.Errorf("the requests had the names %q", names)
	}
}
