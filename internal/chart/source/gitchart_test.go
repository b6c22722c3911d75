package source

import (
	"bytes"
	"fmt"
	"maps"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"
	"github.com/pkg/errors"
	"helm.sh/helm/v3/pkg/chart"
	"helm.sh/helm/v3/pkg/chart/loader"

	"github.com/providerhelm/provider-helm/internal/chart/reference"
	"github.com/providerhelm/provider-helm/test/charthost"
	"github.com/providerhelm/provider-helm/test/githost"
	"github.com/providerhelm/provider-helm/test/program"
)

func TestGitRefusesWhatLeavesTheRepositoryOrPassesALimit(t *testing.T) {
	t.Parallel()
	h := githost.New(t)
	dependingOn := func(repository string) string {
		return fmt.Sprintf("{apiVersion: v2, name: demo, version: 1.0.0, dependencies: [{name: demo, version: 1.x, repository: %q}]}", repository)
	}
	cases := map[string]struct{ file, content, refusal string }{
		"absolute-link":   {"templates/a.yaml", githost.Link + "/outside/a.yaml", "out of the repository"},
		"climbing-link":   {"templates/a.yaml", githost.Link + "../../../a.yaml", "out of the repository"},
		"linked-ignore":   {".helmignore", githost.Link + "../../ignore", "out of the repository"},
		"dangling-link":   {"templates/a.yaml", githost.Link + "gone", "templates/a.yaml"},
		"link-to-itself":  {"a", githost.Link + "a", "too many links"},
		"link-to-parent":  {"templates/up", githost.Link + "..", "link to a folder above"},
		"submodule":       {"charts/sub", githost.Submodule + strings.Repeat("1", 40), "submodule"},
		"absolute-path":   {"Chart.yaml", dependingOn("file:///outside"), "out of the repository"},
		"climbing-path":   {"Chart.yaml", dependingOn("file://../../outside"), "out of the repository"},
		"cycle":           {"Chart.yaml", dependingOn("file://."), "depends on itself"},
		"repository-name": {"Chart.yaml", dependingOn("@stable"), "helm repo add"},
		"plain-http":      {"Chart.yaml", dependingOn("http://127.0.0.1:1"), "plainHTTP"},
		"not-a-chart":     {"Chart.yaml", "name: [", "not a valid chart"},
		"in-lfs":          {"files/a.bin", "version https://git-lfs.github.com/spec/v1\noid sha256:0\nsize 1\n", "Git LFS"},
		"bad-ignore":      {".helmignore", "a/**/b", ".helmignore"},
		"long-ignore":     {".helmignore", strings.Repeat("a\n", maxIgnoreBytes), "limit"},
		"packs-large":     {"data", randomText(64 << 10), "--max-chart-size"},
		"unpacks-large":   {"data", strings.Repeat("a", 300<<10), "--max-unpacked-size"},
		"large-object":    {"data", strings.Repeat("b", 600<<10), "--max-git-size"},
	}
	files := map[string]string{"linked": githost.Link + "../outside"}
	for dir, tc := range cases {
		maps.Copy(files, versionIn(dir, "1.0.0"))
		files[dir+"/"+tc.file] = tc.content
	}
	h.Commit(files, versionIn("good", "1.0.0"), map[string]string{"good/.helmignore": "out\nsub/", "good/out": githost.Link + "/outside", "good/sub": cases["submodule"].content})

	f, access := NewFetcher(Options{MaxGitBytes: mebibyte, MaxArchiveBytes: 32 << 10, MaxUnpackedBytes: 256 << 10}), gitAccess(t, h)
	mustFetch(t, f, inGit(h.HTTPS, "", "good"), access, anyAge)
	_ = mustFail(t, f, inGit(h.HTTPS, "", "linked"), access, "out of the repository")
	for dir, tc := range cases {
		t.Run(dir, func(t *testing.T) {
			if err := mustFail(t, f, inGit(h.HTTPS, "", dir), access, tc.refusal); errors.Is(err, reference.ErrNotFound) {
				t.Errorf("it passes for a commit that is gone: %v", err)
			}
		})
	}

	// Nine small trees hold a billion files.
	tree := h.Git.Run(t, "rev-parse", "main:good/templates")
	for range 9 {
		var entries strings.Builder
		for i := range 10 {
			fmt.Fprintf(&entries, "040000 tree %s\t%d\n", tree, i)
		}
		tree = h.Git.Feed(t, entries.String(), "mktree")
	}
	tree = h.Git.Feed(t, fmt.Sprintf("040000 tree %s\tfiles\n100644 blob %s\tChart.yaml\n", tree, h.Git.Run(t, "rev-parse", "main:good/Chart.yaml")), "mktree")
	h.Git.Run(t, "branch", "billion", h.Git.Run(t, "commit-tree", "-m", "Many", tree))
	_ = mustFail(t, f, inGit(h.HTTPS, "billion", ""), access, "files and folders")

	// A large folder holds itself, and would be listed again at each level.
	many := map[string]string{"Chart.yaml": versionIn("", "1.0.0")["Chart.yaml"], "0": githost.Link + "."}
	for i := range 2000 {
		many[fmt.Sprint("file-", i)] = ""
	}
	h.CommitTo("nested", many)
	_ = mustFail(t, f, inGit(h.HTTPS, "nested", ""), access, "files and folders")
}

// flatten returns what rendering sees of a chart and its subcharts, by path.
func flatten(c *chart.Chart, into map[string]string) map[string]string {
	prefix := c.ChartFullPath() + "@" + c.Metadata.Version + "/"
	into[prefix+"values"] += fmt.Sprint(c.Values)
	for _, f := range append(c.Templates, c.Files...) {
		into[prefix+f.Name] += string(f.Data)
	}
	for _, sub := range c.Dependencies() {
		flatten(sub, into)
	}
	return into
}

func TestAGitChartIsWhatHelmWouldBuildAndPackage(t *testing.T) {
	t.Parallel()
	for _, cli := range []string{"helm3", "helm4"} {
		t.Run(cli, func(t *testing.T) {
			t.Parallel()
			h, repository, helm := githost.New(t), charthost.New(t, charthost.Options{}), program.New(t, cli)
			repository.Add(charthost.Sample("db", "1.0.0"))
			repository.Push(charthost.Sample("cache", "2.0.0"))
			const dependencies = `
- {name: db, version: 1.x, repository: %[1]q}
- {name: db, version: 1.x, repository: %[1]q, alias: second, condition: second.enabled, import-values: [data]}
- {name: cache, version: 2.0.0, repository: "%[2]s/charts"}
- {name: common, version: ">=0.1", repository: "file://../../lib/common"}
- {name: vendored, version: 1.0.0}`
			h.Commit(versionIn("apps/web", "1.0.0"), charthost.Sample("common", "0.2.0").Folder("lib/common"), charthost.Sample("vendored", "1.0.0").Folder("apps/web/charts/vendored"),
				map[string]string{
					"apps/web/Chart.yaml":          asSavedOnWindows("apiVersion: v2\nname: demo\nversion: 1.0.0\ndependencies:" + fmt.Sprintf(dependencies, repository.URL, repository.OCI)),
					"apps/web/.helmignore":         asSavedOnWindows("# Not for users\n*.md\nci/\n/top.txt\n"),
					"apps/web/README.md":           "ignored",
					"apps/web/ci/values.yaml":      "ignored",
					"apps/web/top.txt":             "ignored",
					"apps/web/templates/.hidden":   "ignored by default",
					"apps/web/files/top.txt":       "kept",
					"apps/web/files/grüße 1.txt":   "kept",
					"apps/web/files/linked.txt":    githost.Link + "../../../shared/one.txt",
					"apps/web/shared":              githost.Link + "../../shared",
					"apps/web/charts/db-0.1.0.tgz": string(charthost.Sample("db", "0.1.0").Archive()),
					"lib/common/.helmignore":       "notes",
					"lib/common/notes":             "ignored",
					"shared/one.txt":               "one",
					"shared/again.txt":             githost.Link + "one.txt",
				})
			access := gitAccess(t, h)
			access.PlainHTTP = true
			web := filepath.Join(helm.Dir, "clone", "apps", "web")
			compare := func(dependencyCommand, wantDB string) *Archive {
				t.Helper()
				check(t, os.RemoveAll(filepath.Join(helm.Dir, "clone")))
				h.Git.Run(t, "clone", "--quiet", ".", filepath.Join(helm.Dir, "clone"))
				helm.Run(t, "dependency", dependencyCommand, "--plain-http", web)
				helm.Run(t, "package", web)
				want, err := loader.LoadFile(filepath.Join(helm.Dir, "demo-1.0.0.tgz"))
				check(t, err)
				archive := mustFetch(t, NewFetcher(Options{}), inGit(h.SSH, "", "apps/web"), access, anyAge)
				got, err := loader.LoadArchive(bytes.NewReader(archive.Data))
				check(t, err)
				files := flatten(got, map[string]string{})
				if diff := cmp.Diff(flatten(want, map[string]string{}), files); diff != "" || files["demo/charts/db@"+wantDB+"/values"] == "" {
					t.Errorf("with db %s: -helm, +ours:\n%s", wantDB, diff)
				}
				return archive
			}

			helm.Run(t, "repo", "add", "test", repository.URL)
			unlocked := compare("build", "1.0.0")
			lock, err := os.ReadFile(filepath.Join(web, "Chart.lock"))
			check(t, err)
			repository.Add(charthost.Sample("db", "1.1.0"))
			if newer := compare("build", "1.1.0"); newer.OwnContent != unlocked.OwnContent || newer.Content == unlocked.Content {
				t.Error("a newer dependency must change Content, and not OwnContent")
			}
			h.Commit(map[string]string{"apps/web/Chart.lock": string(lock)})
			locked := compare("build", "1.0.0")

			fetch := func() string {
				return mustFetch(t, NewFetcher(Options{}), inGit(h.SSH, "", "apps/web"), access, anyAge).OwnContent
			}
			if h.Commit(map[string]string{"apps/web/README.md": "edited", "lib/common/notes": "edited"}); fetch() != locked.OwnContent {
				t.Error("ignored files changed OwnContent")
			}
			if h.Commit(map[string]string{"lib/common/values.yaml": "message: edited"}); fetch() == locked.OwnContent {
				t.Error("a dependency in the repository did not change OwnContent")
			}
			h.Commit(charthost.Sample("common", "0.3.0").Folder("lib/common"))
			_ = mustFail(t, NewFetcher(Options{}), inGit(h.SSH, "", "apps/web"), access, "helm dependency update")
		})
	}
}

func TestGitDependenciesBeyondHelm(t *testing.T) {
	t.Parallel()
	h := githost.New(t)
	chartOf := func(name, dependencies string) string {
		return fmt.Sprintf("{apiVersion: v2, name: %s, version: 1.0.0, dependencies: [%s]}", name, dependencies)
	}
	h.Commit(charthost.Sample("base", "1.0.0").Folder("base"), map[string]string{
		"web/Chart.yaml":          chartOf("web", `{name: app, version: 1.0.0, repository: "file://../app"}, {name: db, version: 1.0.0, repository: "https://127.0.0.1:1"}`),
		"web/charts/db-1.0.0.tgz": string(charthost.Sample("db", "1.0.0").Archive()),
		"app/Chart.yaml":          chartOf("app", `{name: base, version: 1.0.0, repository: "file://../base"}`),
	})
	archive := mustFetch(t, NewFetcher(Options{}), inGit(h.HTTPS, "", "web"), gitAccess(t, h), anyAge)
	c, err := loader.LoadArchive(bytes.NewReader(archive.Data))
	check(t, err)
	if files := flatten(c, map[string]string{}); files["web/charts/app/charts/base@1.0.0/values"] == "" || files["web/charts/db@1.0.0/values"] == "" {
		t.Errorf("want the dependency's own dependency, and the committed archive with no download; got %v", files)
	}
	// It is stored on revisions, so this must never change.
	if got := mustFetch(t, NewFetcher(Options{}), inGit(h.HTTPS, "", "base"), gitAccess(t, h), anyAge).OwnContent; got != "bf6c668a88f6be5a4d367a668a60eda512e0f5a31ac90ad4facaf26a9f9eef6e" {
		t.Errorf("OwnContent is %s", got)
	}
}

func TestDownloadedDependenciesCountAgainstTheLimits(t *testing.T) {
	t.Parallel()
	h, repository := githost.New(t), charthost.New(t, charthost.Options{TLS: true})
	for name, data := range map[string]string{
		"large": randomText(48 << 10), "half-a": randomText(20 << 10), "half-b": randomText(20 << 10),
		"airy-a": strings.Repeat("a", 150<<10), "airy-b": strings.Repeat("b", 150<<10),
	} {
		c := charthost.Sample(name, "1.0.0")
		c.Files = map[string]string{"data": data}
		repository.Add(c)
	}
	f, access := NewFetcher(Options{MaxArchiveBytes: 32 << 10, MaxUnpackedBytes: 256 << 10}), gitAccess(t, h)
	for names, refusal := range map[string]string{"half-a airy-a": "", "large": "--max-chart-size", "half-a half-b": "--max-chart-size", "airy-a airy-b": "--max-unpacked-size"} {
		metadata := "apiVersion: v2\nname: web\nversion: 1.0.0\ndependencies:"
		for _, name := range strings.Fields(names) {
			metadata += fmt.Sprintf("\n- {name: %s, version: 1.0.0, repository: %q}", name, repository.URL)
		}
		if spec := inGit(h.HTTPS, h.Commit(map[string]string{"Chart.yaml": metadata}), ""); refusal == "" {
			mustFetch(t, f, spec, access, anyAge)
		} else {
			_ = mustFail(t, f, spec, access, refusal)
		}
	}
}

func TestLoginForAGitChartsDependency(t *testing.T) {
	t.Parallel()
	h, repository := githost.New(t), charthost.New(t, charthost.Options{TLS: true, Username: githost.Username, Password: githost.Password})
	repository.Add(demo)
	h.Commit(map[string]string{"Chart.yaml": fmt.Sprintf("{apiVersion: v2, name: web, version: 1.0.0, dependencies: [{name: demo, version: 1.0.0, repository: %q}]}", repository.URL)})
	own := gitAccess(t, h).Credentials
	named := gitAccess(t, h, map[string]string{dockerConfigKey: dockerConfig(repository.OCI, fmt.Sprintf(`{"username":%q,"password":%q}`, githost.Username, githost.Password))})

	f, spec := NewFetcher(Options{}), inGit(h.HTTPS, "", "")
	for _, access := range []Access{
		{Credentials: own, PassCredentials: true}, named, {Credentials: own, SharedLogins: SharedLogins{{Prefix: repository.URL, Credentials: own}}},
	} {
		access.CABundle = h.CABundle
		mustFetch(t, f, spec, access, anyAge)
	}
	before := repository.Requests()
	for _, access := range []Access{{Credentials: own}, {PassCredentials: true, SharedLogins: SharedLogins{{Prefix: h.HTTPS, Credentials: own}}}} {
		access.CABundle = h.CABundle
		_ = mustFail(t, f, spec, access, "passCredentials")
	}
	for _, r := range repository.Log()[before:] {
		if r.Header.Get("Authorization") != "" {
			t.Errorf("%s was sent the login for Git", r.Path)
		}
	}

	// A forge serves charts at the very host and port of its repositories.
	forge, err := NewFetcher(Options{}).newPull(mustParse(t, inGit("https://forge.example/ops.git", "", "")), Access{Credentials: own})
	check(t, err)
	for repository, sent := range map[string]bool{
		"https://forge.example/api/helm": true, "oci://forge.example/charts": true, "https://forge.example:8443": false, "http://forge.example": false,
	} {
		ref := mustParse(t, reference.Spec{Repository: repository, Name: "demo"})
		if got := (gitSource{forge}).dependencyAccess(ref).Credentials.lookup(ref) != noCredential; got != sent {
			t.Errorf("%s gets the login: %t", repository, got)
		}
	}
}

func TestWhatHelmWouldLeaveToChanceIsSettledOrRefused(t *testing.T) {
	t.Parallel()
	h := githost.New(t)
	web := func(dir, dependencies string) map[string]string {
		return map[string]string{dir + "/Chart.yaml": "{apiVersion: v2, name: web, version: 1.0.0, dependencies: [" + dependencies + "]}"}
	}
	db := func(version, message string) charthost.Chart {
		c := charthost.Sample("db", version)
		c.Values = "message: " + message
		return c
	}
	const remote = `{name: db, version: 1.x, repository: "https://127.0.0.1:1"}`
	h.Commit(db("1.0.0", "east").Folder("east"), db("1.0.0", "west").Folder("west"),
		web("twins", `{name: db, version: 1.0.0, alias: a, repository: "file://../east"}, {name: db, version: 1.0.0, alias: b, repository: "file://../west"}`),
		web("both", remote), db("1.0.0", "folder").Folder("both/charts/db"), map[string]string{"both/charts/db-1.0.0.tgz": string(db("1.0.0", "archive").Archive())},
		web("unlisted", ""), db("1.0.0", "one").Folder("unlisted/charts/one"), db("2.0.0", "two").Folder("unlisted/charts/two"),
		web("outdated", `{name: db, version: 1.x, repository: "file://../east"}`), db("0.1.0", "old").Folder("outdated/charts/db"),
		web("stale-lock", remote), map[string]string{"stale-lock/Chart.lock": "digest: sha256:0"})
	f, access := NewFetcher(Options{}), gitAccess(t, h)
	for dir, refusal := range map[string]string{"both": "remove one", "unlisted": "cannot tell apart", "outdated": "0.1.0", "stale-lock": "helm dependency update"} {
		_ = mustFail(t, f, inGit(h.HTTPS, "", dir), access, refusal)
	}

	helm := program.New(t, "helm3")
	check(t, os.WriteFile(filepath.Join(helm.Dir, "twins.tgz"), mustFetch(t, f, inGit(h.HTTPS, "", "twins"), access, anyAge).Data, 0o600))
	for alias, want := range map[string]string{"a": "east", "b": "west"} {
		if got := helm.Run(t, "template", "twins.tgz", "--show-only", "charts/"+alias+"/templates/configmap.yaml"); !strings.Contains(got, want) {
			t.Errorf("%s is not built from %s:\n%s", alias, want, got)
		}
	}
}
