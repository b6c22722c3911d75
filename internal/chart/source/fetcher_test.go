package source

import (
	"context"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/google/go-cmp/cmp"
	"github.com/pkg/errors"

	"github.com/providerhelm/provider-helm/internal/chart/reference"
	"github.com/providerhelm/provider-helm/test/charthost"
)

const byteOrderMark = "\uFEFF"

// anyAge accepts whatever the cache holds.
var anyAge time.Time

var (
	overHTTP = Access{PlainHTTP: true}
	demo     = charthost.Sample("demo", "1.0.0")
)

// sources publish a chart in each way that one can be fetched.
var sources = map[string]func(*charthost.Host, charthost.Chart) reference.Spec{
	"URL": func(h *charthost.Host, c charthost.Chart) reference.Spec {
		return reference.Spec{URL: h.Serve("/download", c.Archive())}
	},
	"Repository": func(h *charthost.Host, c charthost.Chart) reference.Spec {
		h.Add(c)
		return reference.Spec{Repository: h.URL, Name: c.Name}
	},
	"OCITag": func(h *charthost.Host, c charthost.Chart) reference.Spec {
		url, _ := h.Push(c, "latest")
		return reference.Spec{URL: url + ":latest"}
	},
	"OCIRange": func(h *charthost.Host, c charthost.Chart) reference.Spec {
		h.Push(c)
		return reference.Spec{Repository: h.OCI + "/charts", Name: c.Name, Version: "*"}
	},
}

// forEachSource runs a test against a new host for each source, with demo published.
func forEachSource(t *testing.T, o charthost.Options, test func(t *testing.T, h *charthost.Host, spec reference.Spec, publish func(charthost.Chart))) {
	t.Helper()
	for name, publish := range sources {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			h := charthost.New(t, o)
			test(t, h, publish(h, demo), func(c charthost.Chart) { publish(h, c) })
		})
	}
}

func mustFetch(t testing.TB, f *Fetcher, spec reference.Spec, access Access, notBefore time.Time) *Archive {
	t.Helper()
	a, err := f.Fetch(t.Context(), mustParse(t, spec), access, notBefore)
	if err != nil {
		t.Fatal(err)
	}
	return a
}

// mustFail returns the error of a Fetch, having checked that it mentions hint,
// names the reference, and comes out the same a second time.
func mustFail(t *testing.T, f *Fetcher, spec reference.Spec, access Access, hint string) error {
	t.Helper()
	ref := mustParse(t, spec)
	_, err := f.Fetch(t.Context(), ref, access, anyAge)
	if err == nil || !strings.Contains(err.Error(), hint) || !strings.Contains(err.Error(), ref.String()) {
		t.Fatalf("want an error that mentions %q and %q, got %v", hint, ref, err)
	}
	if _, again := f.Fetch(t.Context(), ref, access, anyAge); again == nil || again.Error() != err.Error() {
		t.Fatalf("the error is not stable:\n%v\n%v", err, again)
	}
	return err
}

func eventually(t *testing.T, what string, done func() bool) {
	t.Helper()
	for deadline := time.Now().Add(time.Minute); !done(); time.Sleep(2 * time.Millisecond) {
		if time.Now().After(deadline) {
			t.Fatalf("gave up waiting until %s", what)
		}
	}
}

func (c *cache) waiting() int {
	c.mu.Lock()
	defer c.mu.Unlock()
	n := 0
	for _, l := range c.loads {
		n += l.waiters
	}
	return n
}

func TestFetchChoosesVersion(t *testing.T) {
	h := charthost.New(t, charthost.Options{})
	for _, v := range []string{"1.10.0", "v1.0.0", "1.9.0", "2.0.0", "1.5.0+build", "3.0.0-rc.1"} {
		h.Add(charthost.Sample("demo", v))
		h.Push(charthost.Sample("demo", v), "latest", "20240101")
	}
	chosen := map[string]string{
		"": "2.0.0", "1.x": "1.10.0", "1.9.0": "1.9.0", "v1.9.0": "1.9.0", "1.0.0": "v1.0.0", "<1.1": "v1.0.0",
		"1.5.0": "1.5.0+build", "1.5.0+build": "1.5.0+build", ">0.0.0-0": "3.0.0-rc.1",
	}
	f := NewFetcher(Options{})
	for _, repository := range []string{h.URL, h.OCI + "/charts"} {
		for version, want := range chosen {
			if got := mustFetch(t, f, reference.Spec{Repository: repository, Name: "demo", Version: version}, overHTTP, anyAge); got.Version != want {
				t.Errorf("%s %q: want %s, got %s", repository, version, want, got.Version)
			}
		}
	}
}

func TestFetchNotFound(t *testing.T) {
	h := charthost.New(t, charthost.Options{})
	h.Add(demo)
	oci, _ := h.Push(demo)
	for name, spec := range map[string]reference.Spec{
		"URL":        {URL: h.URL + "/missing.tgz"},
		"Chart":      {Repository: h.URL, Name: "missing"},
		"Version":    {Repository: h.URL, Name: "demo", Version: "2.0.0"},
		"OCIChart":   {URL: oci + "-missing"},
		"OCITag":     {URL: oci + ":missing"},
		"OCIVersion": {URL: oci, Version: "2.0.0"},
		"OCIRange":   {URL: oci, Version: "2.x"},
		"OCIDigest":  {URL: oci + ":1.0.0", Digest: digestA},
	} {
		t.Run(name, func(t *testing.T) {
			if err := mustFail(t, NewFetcher(Options{}), spec, overHTTP, ""); !errors.Is(err, reference.ErrNotFound) {
				t.Errorf("want ErrNotFound, got %v", err)
			}
		})
	}
}

func TestFetchKeepsNamesakesApart(t *testing.T) {
	one, two := charthost.New(t, charthost.Options{}), charthost.New(t, charthost.Options{})
	other := charthost.Sample("demo", "1.0.0")
	other.AppVersion = "other"
	f := NewFetcher(Options{})
	pairs := [][2]reference.Spec{{{URL: one.Serve("/a/demo.tgz", demo.Archive())}, {URL: one.Serve("/b/demo.tgz", other.Archive())}}}
	for _, publish := range sources {
		pairs = append(pairs, [2]reference.Spec{publish(one, demo), publish(two, other)})
	}
	for _, pair := range pairs {
		got := []string{mustFetch(t, f, pair[0], overHTTP, anyAge).AppVersion, mustFetch(t, f, pair[1], overHTTP, anyAge).AppVersion}
		if diff := cmp.Diff([]string{"1.0.0", "other"}, got); diff != "" {
			t.Errorf("%+v: -want, +got:\n%s", pair, diff)
		}
	}
}

func TestFetchReadsAgainOnlyWhenAsked(t *testing.T) {
	forEachSource(t, charthost.Options{}, func(t *testing.T, h *charthost.Host, spec reference.Spec, publish func(charthost.Chart)) {
		var hits []bool
		f := NewFetcher(Options{OnCache: func(hit bool) { hits = append(hits, hit) }})
		mustFetch(t, f, spec, overHTTP, anyAge)
		publish(charthost.Sample("demo", "2.0.0"))

		before := h.Requests()
		if got := mustFetch(t, f, spec, overHTTP, anyAge); got.Version != "1.0.0" || h.Requests() != before {
			t.Errorf("want the cached 1.0.0, got %s after %d requests", got.Version, h.Requests()-before)
		}
		if got := mustFetch(t, f, spec, overHTTP, time.Now()); got.Version != "2.0.0" {
			t.Errorf("want a fresh 2.0.0, got %s", got.Version)
		}
		if diff := cmp.Diff([]bool{false, true, false}, hits); diff != "" {
			t.Errorf("OnCache: -want, +got:\n%s", diff)
		}
	})
}

func TestFetchRereadsAListingThatLeadsNowhere(t *testing.T) {
	for _, name := range []string{"Repository", "OCIRange"} {
		h, f := charthost.New(t, charthost.Options{}), NewFetcher(Options{})
		mustFetch(t, f, sources[name](h, demo), overHTTP, anyAge)
		spec := sources[name](h, charthost.Sample("demo", "2.0.0"))
		spec.Version = "2.x"
		if got := mustFetch(t, f, spec, overHTTP, anyAge); got.Version != "2.0.0" {
			t.Errorf("%s: got %s", name, got.Version)
		}
	}

	// A chart published again no longer has the digest that the cached index gives.
	h, f := charthost.New(t, charthost.Options{}), NewFetcher(Options{})
	other := charthost.Sample("other", "1.0.0")
	h.Add(other)
	mustFetch(t, f, sources["Repository"](h, demo), Access{}, anyAge)
	other.AppVersion = "again"
	if got := mustFetch(t, f, sources["Repository"](h, other), Access{}, anyAge); got.AppVersion != "again" {
		t.Errorf("got %s", got.AppVersion)
	}
}

func TestFetchDoesNotCacheFailures(t *testing.T) {
	forEachSource(t, charthost.Options{}, func(t *testing.T, h *charthost.Host, spec reference.Spec, _ func(charthost.Chart)) {
		f := NewFetcher(Options{})
		if spec.URL == h.URL+"/download" {
			h.Down()
		} else {
			h.FailAfter(1)
		}
		if err := mustFail(t, f, spec, overHTTP, "503"); errors.Is(err, reference.ErrNotFound) {
			t.Errorf("an outage is not ErrNotFound: %v", err)
		}
		h.Up()
		mustFetch(t, f, spec, overHTTP, anyAge)
	})

	h, f := charthost.New(t, charthost.Options{}), NewFetcher(Options{})
	h.Serve("/demo.tgz", demo.Archive())
	h.Serve("/index.yaml", []byte("<html>maintenance</html>"))
	spec := reference.Spec{Repository: h.URL, Name: "demo"}
	_ = mustFail(t, f, spec, Access{}, "chart.repository")
	h.Serve("/index.yaml", []byte("entries: {demo: [{version: 1.0.0, urls: [demo.tgz]}]}"))
	mustFetch(t, f, spec, Access{}, anyAge)
}

func TestConcurrentAskersShareOneDownload(t *testing.T) {
	asked := time.Now()
	forEachSource(t, charthost.Options{}, func(t *testing.T, h *charthost.Host, spec reference.Spec, _ func(charthost.Chart)) {
		const askers = 8
		f, ref := NewFetcher(Options{Timeout: time.Minute}), mustParse(t, spec)
		h.Hang()

		// The one who started the download gives up.
		ctx, cancel := context.WithCancel(t.Context())
		quitter := make(chan error)
		go func() {
			_, err := f.Fetch(ctx, ref, overHTTP, asked)
			quitter <- err
		}()
		eventually(t, "the download starts", func() bool { return h.Requests() == 1 })
		var wg sync.WaitGroup
		for range askers {
			wg.Go(func() {
				if _, err := f.Fetch(t.Context(), ref, overHTTP, asked); err != nil {
					t.Error(err)
				}
			})
		}
		eventually(t, "all are waiting", func() bool { return f.cache.waiting() == askers+1 })
		cancel()
		if err := <-quitter; !errors.Is(err, context.Canceled) {
			t.Errorf("want context.Canceled, got %v", err)
		}
		h.Up()
		wg.Wait()

		for _, r := range h.Log() {
			if n := h.RequestsFor(r.Path); n != 1 {
				t.Errorf("%s was requested %d times", r.Path, n)
			}
		}
	})
}

func TestFetchVerifiesDigests(t *testing.T) {
	h := charthost.New(t, charthost.Options{})
	url, sum := h.Add(demo), charthost.Digest(demo.Archive())
	oci, manifest := h.Push(demo)
	h.Add(charthost.Sample("demo", "1.1.0"))
	h.Push(charthost.Sample("demo", "1.1.0"))
	h.List("corrupt", "1.0.0", url, digestA)
	h.List("unlisted", "1.0.0", url, "")
	h.List("linked", "1.0.0", oci+":1.0.0", sum)
	h.List("mislinked", "1.0.0", oci+":1.1.0", sum)

	swapped := charthost.Sample("swapped", "1.0.0")
	swappedURL, _ := h.Push(swapped)
	forged := swapped.Archive()
	forged[4]++ // the gzip header's time stamp
	h.Serve("/v2/charts/swapped/blobs/"+charthost.Digest(swapped.Archive()), forged)
	h.Serve("/v2/charts/demo/manifests/"+digestB, []byte(`{"layers":[]}`))

	f := NewFetcher(Options{})
	for name, tc := range map[string]struct {
		spec reference.Spec
		want string
	}{
		"URL":              {reference.Spec{URL: url, Digest: sum}, sum},
		"URLUnpinned":      {reference.Spec{URL: url}, ""},
		"WithinRange":      {reference.Spec{Repository: h.URL, Name: "demo", Version: "1.x", Digest: sum}, sum},
		"IndexHasNone":     {reference.Spec{Repository: h.URL, Name: "unlisted", Digest: sum}, sum},
		"IndexLinksToOCI":  {reference.Spec{Repository: h.URL, Name: "linked"}, ""},
		"OCIReportsDigest": {reference.Spec{URL: oci, Version: "1.0.0"}, manifest},
		"OCIDigestWins":    {reference.Spec{URL: oci + ":1.1.0@" + manifest}, manifest},
	} {
		if got := mustFetch(t, f, tc.spec, overHTTP, anyAge); got.Version != "1.0.0" || got.Digest != tc.want {
			t.Errorf("%s: got version %s, digest %q", name, got.Version, got.Digest)
		}
	}
	for name, spec := range map[string]reference.Spec{
		"WrongForURL":        {URL: url, Digest: digestA},
		"WrongForRepository": {Repository: h.URL, Name: "demo", Version: "1.1.0", Digest: sum},
		"WrongInIndex":       {Repository: h.URL, Name: "corrupt"},
		"WrongOCIInIndex":    {Repository: h.URL, Name: "mislinked"},
		"ForgedLayer":        {URL: swappedURL + ":1.0.0"},
		"ForgedManifest":     {URL: oci, Digest: digestB},
	} {
		t.Run(name, func(t *testing.T) { _ = mustFail(t, f, spec, overHTTP, "digest") })
	}
}

func TestPinnedDigestOverridesTheIndex(t *testing.T) {
	h, sum := charthost.New(t, charthost.Options{}), charthost.Digest(demo.Archive())
	oci, manifest := h.Push(demo)
	h.List("archive", "1.0.0", h.Add(demo), digestA)
	h.List("registry", "1.0.0", oci+":1.0.0", digestA)

	f := NewFetcher(Options{})
	for name, pins := range map[string][]string{"archive": {sum}, "registry": {sum, manifest}} {
		spec := reference.Spec{Repository: h.URL, Name: name, Version: "1.0.0"}
		for _, spec.Digest = range pins {
			if got := mustFetch(t, f, spec, overHTTP, anyAge); got.Digest != spec.Digest {
				t.Errorf("%s: want digest %s, got %s", name, spec.Digest, got.Digest)
			}
		}
		// What a pin let into the cache serves nobody without it.
		for _, spec.Digest = range []string{"", digestA, digestB} {
			_ = mustFail(t, f, spec, overHTTP, "chart.digest")
		}
	}
}
func mustParse(t testing.TB, s reference.Spec) reference.Reference {
	t.Helper()
	r, err := reference.Parse(s)
	if err != nil {
		t.Fatalf("Parse(%+v): %v", s, err)
	}
	return r
}

var (
	digestA = "sha256:" + strings.Repeat("a", 64)
	digestB = "sha256:" + strings.Repeat("b", 64)
)
