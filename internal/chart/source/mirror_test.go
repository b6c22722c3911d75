package source

import (
	"fmt"
	"net/http"
	"strings"
	"testing"

	"github.com/providerhelm/provider-helm/internal/chart/cosign"
	"github.com/providerhelm/provider-helm/internal/chart/reference"
	"github.com/providerhelm/provider-helm/test/charthost"
	"github.com/providerhelm/provider-helm/test/githost"
)

func TestMirrors(t *testing.T) {
	t.Parallel()
	const original, password = "https://127.0.0.1:1/public", "of-the-mirror"
	mirror := charthost.New(t, charthost.Options{Username: "mirror", Password: password})
	mirror.Add(demo)
	_, manifest := mirror.Push(demo)
	sum := charthost.Digest(demo.Archive())
	// Its index was copied as it is, so it lists the original's archives.
	copied := charthost.New(t, charthost.Options{})
	copied.List("demo", "1.0.0", original+"/archives/demo-1.0.0.tgz", sum)
	git := githost.New(t)
	git.Commit(map[string]string{"Chart.yaml": `{apiVersion: v2, name: web, version: 1.0.0, dependencies: [{name: demo, version: 1.x, repository: "` + original + `"}]}`})

	registry, inRepository := mirror.OCI+"/charts", reference.Spec{Repository: original, Name: "demo", Version: "1.x"}
	pinned := func(digest string) reference.Spec {
		return reference.Spec{Repository: original, Name: "demo", Version: "1.0.0", Digest: digest}
	}
	for name, tc := range map[string]struct {
		spec            reference.Spec
		mirrors         reference.Mirrors
		source, refusal string
	}{
		"RepositoryToRepository": {spec: inRepository, mirrors: reference.Mirrors{{Prefix: original, Replacement: mirror.URL}}, source: mirror.URL},
		"RepositoryToRegistry":   {spec: inRepository, mirrors: reference.Mirrors{{Prefix: original + "/", Replacement: registry}}, source: registry + "/demo"},
		"ArchiveToArchive":       {spec: reference.Spec{URL: original + "/demo-1.0.0.tgz?token=of-the-original"}, mirrors: reference.Mirrors{{Prefix: original, Replacement: mirror.URL}}, source: mirror.URL + "/demo-1.0.0.tgz"},
		"ArchiveToRegistry":      {spec: reference.Spec{URL: original + "/demo-1.0.0.tgz"}, mirrors: reference.Mirrors{{Prefix: original, Replacement: registry}}, source: registry + "/demo"},
		"RegistryToRegistry":     {spec: reference.Spec{URL: "oci://127.0.0.1:1/a/demo@" + manifest}, mirrors: reference.Mirrors{{Prefix: "oci://127.0.0.1:1/a", Replacement: registry}}, source: registry + "/demo"},
		"LongestPrefixAndListedArchive": {
			spec: inRepository, mirrors: reference.Mirrors{{Prefix: original, Replacement: copied.URL}, {Prefix: original + "/archives", Replacement: mirror.URL}}, source: mirror.URL + "/demo-1.0.0.tgz",
		},
		"Dependency":         {spec: inGit(git.HTTPS, "", ""), mirrors: reference.Mirrors{{Prefix: original, Replacement: registry}}, source: git.HTTPS},
		"DigestOfTheArchive": {spec: pinned(sum), mirrors: reference.Mirrors{{Prefix: original, Replacement: registry}}, source: registry + "/demo"},
		"WrongDigest":        {spec: pinned(manifest), mirrors: reference.Mirrors{{Prefix: original, Replacement: registry}}, refusal: "chart.digest"},
		"PartOfASegment":     {spec: inRepository, mirrors: reference.Mirrors{{Prefix: strings.TrimSuffix(original, "lic"), Replacement: mirror.URL}}, refusal: "index.yaml"},
		"RegistryToHTTP":     {spec: reference.Spec{URL: "oci://127.0.0.1:1/a/demo"}, mirrors: reference.Mirrors{{Prefix: "oci://127.0.0.1:1", Replacement: mirror.URL}}, refusal: "chartMirrors"},
	} {
		t.Run(name, func(t *testing.T) {
			login := withSecret(t, map[string]string{"username": "mirror", "password": password}).Credentials
			access := gitAccess(t, git)
			access.Mirrors, access.PlainHTTP, access.PassCredentials = tc.mirrors, true, true
			access.SharedLogins = SharedLogins{{Prefix: mirror.URL, Credentials: login}, {Prefix: mirror.OCI, Credentials: login}}
			if tc.refusal != "" {
				_ = mustFail(t, NewFetcher(Options{}), tc.spec, access, tc.refusal)
			} else if got := mustFetch(t, NewFetcher(Options{}), tc.spec, access, anyAge); got.Source != tc.source || got.Unusable != "" {
				t.Errorf("it came from %s, and not %s: %s", got.Source, tc.source, got.Unusable)
			}
		})
	}
	for _, r := range append(mirror.Log(), copied.Log()...) {
		if _, sent, _ := (&http.Request{Header: r.Header}).BasicAuth(); sent != "" && sent != password || strings.Contains(fmt.Sprint(r), "of-the-original") {
			t.Errorf("%s was sent a login of the original", r.Path)
		}
	}

	unsigned := Access{Mirrors: reference.Mirrors{{Prefix: original, Replacement: copied.URL}}, Cosign: &cosign.Policy{Keys: charthost.NewKeyPair().PublicKey()}}
	copied.Add(charthost.Sample("plain", "1.0.0"))
	_ = mustFail(t, NewFetcher(Options{}), reference.Spec{Repository: original, Name: "plain"}, unsigned, "cosign")
}
