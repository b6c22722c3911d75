package source

import (
	"fmt"
	"net/http"
	"strconv"
	"strings"
	"testing"
	"time"

	"github.com/pkg/errors"

	"github.com/providerhelm/provider-helm/internal/chart/reference"
	"github.com/providerhelm/provider-helm/test/charthost"
)

func TestChartBehindAnImageIndex(t *testing.T) {
	const repository = "charts/demo"
	h, f := charthost.New(t, charthost.Options{}), NewFetcher(Options{})
	oci, chart := h.PushArchive(repository, demo.Archive(), nil)
	image := h.PushImage(repository, "app")
	index := h.PushIndex(repository, []string{image, chart}, "1.0.0")
	nested := h.PushIndex(repository, []string{index}, "nested")
	for spec, want := range map[reference.Spec]string{
		{URL: oci + ":1.0.0"}:     index,
		{URL: oci}:                index,
		{URL: oci, Digest: index}: index,
		{URL: oci + ":nested"}:    nested,
	} {
		if got := mustFetch(t, f, spec, overHTTP, anyAge); got.Version != "1.0.0" || got.Digest != want {
			t.Errorf("%+v: got version %s, digest %s", spec, got.Version, got.Digest)
		}
	}

	h.PushIndex(repository, []string{image}, "image")
	_ = mustFail(t, f, reference.Spec{URL: oci + ":image"}, overHTTP, "not a Helm chart")

	var many []string
	for i := range 16 {
		many = append(many, h.PushImage(repository, strconv.Itoa(i)))
	}
	h.PushIndex(repository, append(many[1:], chart), "full")
	mustFetch(t, f, reference.Spec{URL: oci + ":full"}, overHTTP, anyAge)
	h.PushIndex(repository, append(many, chart), "overfull")
	_ = mustFail(t, f, reference.Spec{URL: oci + ":overfull"}, overHTTP, "first 16")

	_, other := h.Push(charthost.Sample("demo", "2.0.0"))
	h.Redirect("/v2/"+repository+"/manifests/"+chart, "/v2/"+repository+"/manifests/"+other)
	_ = mustFail(t, NewFetcher(Options{}), reference.Spec{URL: oci, Digest: index}, overHTTP, "match")
}

func TestTagListLimit(t *testing.T) {
	h := charthost.New(t, charthost.Options{})
	h.Push(demo)
	for name, tc := range map[string]struct {
		pages, pageBytes int
		tooLarge         bool
	}{
		"OnePageWithinIt": {pages: 1, pageBytes: 15 * mebibyte},
		"PagesWithinIt":   {pages: 3, pageBytes: 5 * mebibyte},
		"OnePagePastIt":   {pages: 1, pageBytes: 17 * mebibyte, tooLarge: true},
		"PagesPastIt":     {pages: 4, pageBytes: 5 * mebibyte, tooLarge: true},
	} {
		t.Run(name, func(t *testing.T) {
			const filler = `"commit-0123456789abcdef0123456789abcdef01234567",`
			registry := serve(t, func(w http.ResponseWriter, r *http.Request) {
				if !strings.HasSuffix(r.URL.Path, "/tags/list") {
					http.Redirect(w, r, strings.Replace(h.OCI, "oci://", "http://", 1)+r.URL.Path, http.StatusTemporaryRedirect)
					return
				}
				if page, _ := strconv.Atoi(r.FormValue("page")); page+1 < tc.pages {
					w.Header().Set("Link", fmt.Sprintf(`<%s?page=%d>; rel="next"`, r.URL.Path, page+1))
				}
				_, _ = fmt.Fprintf(w, `{"tags":[%s%q]}`, strings.Repeat(filler, tc.pageBytes/len(filler)), demo.Version)
			})
			spec := reference.Spec{URL: strings.Replace(registry.URL, "http://", "oci://", 1) + "/charts/demo"}
			if tc.tooLarge {
				_ = mustFail(t, NewFetcher(Options{}), spec, overHTTP, "limit of 16 MiB")
			} else if got := mustFetch(t, NewFetcher(Options{}), spec, overHTTP, anyAge); got.Version != demo.Version {
				t.Errorf("got version %s", got.Version)
			}
		})
	}
}

func TestPartialVersionPrefersItsTag(t *testing.T) {
	h, f := charthost.New(t, charthost.Options{}), NewFetcher(Options{})
	publish := func(version string, tags ...string) {
		h.PushArchive("demo", charthost.Sample("demo", version).Archive(), nil, tags...)
	}
	publish("1.2.9", "1.2.9")
	publish("1.2.5", "1.2")
	publish("1.3.1", "1.3.1")
	publish("1.4", "1.4")
	publish("2", "2")
	publish("3.1-rc.1+b", "v3.1-rc.1_b")
	partial := func(version string) reference.Reference {
		return mustParse(t, reference.Spec{URL: h.OCI + "/demo", Version: version})
	}
	expect := func(ref reference.Reference, want string) {
		t.Helper()
		if got, err := f.Fetch(t.Context(), ref, overHTTP, time.Now()); err != nil {
			t.Error(err)
		} else if got.Version != want {
			t.Errorf("%s: want %s, got %s", ref, want, got.Version)
		}
	}

	for version, want := range map[string]string{"1.2": "1.2.5", "1.2.x": "1.2.9", "1.3": "1.3.1", "1.4": "1.4", "2": "2", "v3.1-rc.1+b": "3.1-rc.1+b"} {
		ref := partial(version)
		expect(ref, want)
		// The release rests, and finds its chart again when its values change.
		if !ref.Admits(want) {
			t.Errorf("%s does not admit %s", version, want)
		}
		expect(ref.Pin(want, ""), want)
	}

	// A version that is kept does not follow the tag.
	expect(partial("1.2").Pin("1.2.9", ""), "1.2.9")
	if _, err := f.Fetch(t.Context(), partial("1.2").Pin("1.2.4", ""), overHTTP, time.Now()); !errors.Is(err, reference.ErrNotFound) {
		t.Errorf("want ErrNotFound, got %v", err)
	}
}

func TestARangePassesOverImagesAndReadsFewUndatedManifests(t *testing.T) {
	t.Parallel()
	h := charthost.New(t, charthost.Options{})
	url, _ := h.Push(demo)
	h.PushIndex("charts/demo", []string{h.PushImage("charts/demo", "application")}, "v1.0.1")
	spec, access := reference.Spec{URL: url, Version: "1.x"}, Access{PlainHTTP: true}
	if got := mustFetch(t, NewFetcher(Options{}), spec, access, anyAge); got.Version != "1.0.0" {
		t.Errorf("got %s", got.Version)
	}

	var tags []string
	for i := range 120 {
		tags = append(tags, fmt.Sprint("2.0.", i))
	}
	h.PushArchive("charts/demo", demo.Archive(), nil, tags...)
	before := h.Requests()
	spec.Version, spec.MinAge = "2.x", time.Hour
	_ = mustFail(t, NewFetcher(Options{}), spec, access, "no date")
	if n := h.Requests() - before; n > 8 {
		t.Errorf("it took %d requests", n)
	}
}
