package source

import (
	"fmt"
	"io"
	"maps"
	"net/http"
	"slices"
	"strings"
	"sync/atomic"
	"testing"
	"testing/synctest"
	"time"

	"github.com/google/go-cmp/cmp"
	"github.com/pkg/errors"
	"golang.org/x/text/encoding/unicode"

	"github.com/providerhelm/provider-helm/internal/chart/reference"
	"github.com/providerhelm/provider-helm/test/charthost"
)

func secretOf(data map[string]string) map[string][]byte {
	secret := map[string][]byte{}
	for k, v := range data {
		secret[k] = []byte(v)
	}
	return secret
}

// asSavedOnWindows adds a byte-order mark and carriage returns.
func asSavedOnWindows(text string) string {
	return byteOrderMark + strings.ReplaceAll(text, "\n", "\r\n")
}

// asPowerShellWrites returns text as > writes it in Windows PowerShell.
func asPowerShellWrites(text string) string {
	encoded, _ := unicode.UTF16(unicode.LittleEndian, unicode.IgnoreBOM).NewEncoder().String(asSavedOnWindows(text))
	return encoded
}

func shared(t *testing.T, prefix, password string) SharedLogins {
	t.Helper()
	return SharedLogins{{Prefix: prefix, Credentials: withPassword(t, password).Credentials}}
}

func TestLoginForAnArchiveOnAnotherHost(t *testing.T) {
	t.Parallel()
	o := private
	o.TLS = true
	h, mirror := charthost.New(t, o), charthost.New(t, o)
	oci, _ := mirror.Push(demo)
	h.List("archive", "1.0.0", mirror.Serve("/team/demo.tgz", demo.Archive()), "")
	h.List("registry", "1.0.0", oci+":1.0.0", "")
	own := withPassword(t, "hunter2").Credentials
	naming := func(server string) Credentials {
		return withSecret(t, map[string]string{"username": "me", "password": "hunter2", dockerConfigKey: dockerConfig(server, authEntry)}).Credentials
	}
	both := func(password string) SharedLogins {
		return append(shared(t, mirror.URL+"/team", password), shared(t, mirror.OCI+"/charts", password)...)
	}

	// All share a Fetcher, and the refusals come last, so nothing may reach them through its cache.
	f := NewFetcher(Options{})
	for _, tc := range []struct {
		name    string
		access  Access
		refusal string
	}{
		{"PassCredentials", Access{Credentials: own, PassCredentials: true}, ""},
		{"DockerConfig", Access{Credentials: naming(mirror.OCI)}, ""},
		{"ProviderConfig", Access{Credentials: own, SharedLogins: both("hunter2")}, ""},
		{"Nothing", Access{Credentials: own}, "passCredentials"},
		{"DockerConfigForOtherPath", Access{Credentials: naming(mirror.OCI + "/other")}, "passCredentials"},
		{"ProviderConfigForOtherPath", Access{Credentials: own, SharedLogins: shared(t, mirror.URL+"/other", "hunter2")}, "passCredentials"},
		{"WrongProviderConfig", Access{Credentials: own, SharedLogins: both("wrong")}, "401"},
		{"ProviderConfigIsNeverPassedOn", Access{SharedLogins: shared(t, h.URL, "hunter2"), PassCredentials: true}, "passCredentials"},
		{"UnreadableProviderConfig", Access{Credentials: own, SharedLogins: SharedLogins{
			{Prefix: mirror.URL, Err: errors.New("no such Secret")}, {Prefix: mirror.OCI, Err: errors.New("no such Secret")},
		}}, "no such Secret"},
	} {
		for _, name := range []string{"archive", "registry"} {
			t.Run(tc.name+"/"+name, func(t *testing.T) {
				tc.access.CABundle = h.CABundle()
				if spec := (reference.Spec{Repository: h.URL, Name: name}); tc.refusal == "" {
					mustFetch(t, f, spec, tc.access, anyAge)
				} else {
					_ = mustFail(t, f, spec, tc.access, tc.refusal)
				}
			})
		}
	}
}

func TestPassCredentialsStopsAtARedirect(t *testing.T) {
	t.Parallel()
	h, mirror, last := charthost.New(t, private), charthost.New(t, private), charthost.New(t, charthost.Options{})
	h.List("demo", "1.0.0", mirror.Redirect("/demo.tgz", last.Add(demo)), "")
	access := withPassword(t, "hunter2")
	access.PassCredentials = true
	mustFetch(t, NewFetcher(Options{}), reference.Spec{Repository: h.URL, Name: "demo"}, access, anyAge)
	if sent := last.Log()[0].Header.Get("Authorization"); sent != "" {
		t.Errorf("the redirect's target was sent %q", sent)
	}
}

func TestAnHTTPIndexCannotHaveANamedLoginSentInTheClear(t *testing.T) {
	t.Parallel()
	h, named := charthost.New(t, charthost.Options{}), charthost.New(t, private)
	h.List("demo", "1.0.0", named.Add(demo), "")
	access := withSecret(t, map[string]string{dockerConfigKey: dockerConfig(named.OCI, authEntry)})
	mustFetch(t, NewFetcher(Options{}), reference.Spec{Repository: h.URL, Name: "demo"}, access, anyAge)
	access.PlainHTTP = false
	_ = mustFail(t, NewFetcher(Options{}), reference.Spec{Repository: h.URL, Name: "demo"}, access, "401")
}

func TestClientCertificate(t *testing.T) {
	t.Parallel()
	forEachSource(t, charthost.Options{TLS: true, ClientCertificate: true}, func(t *testing.T, h *charthost.Host, spec reference.Spec, _ func(charthost.Chart)) {
		f := NewFetcher(Options{})
		presenting := func(secret map[string]string) Access {
			certificate, err := ClientCertificateFromSecret(secretOf(secret))
			check(t, err)
			return Access{CABundle: h.CABundle(), ClientCertificate: certificate}
		}
		saved := h.ClientCertificate().Secret()
		mustFetch(t, f, spec, presenting(saved), anyAge)
		saved["tls.crt"], saved["tls.key"] = asSavedOnWindows(saved["tls.crt"]), asSavedOnWindows("Bag Attributes\n"+saved["tls.key"])
		mustFetch(t, f, spec, presenting(saved), time.Now())

		// The cache serves nobody who lacks it. The host may close the connection before its refusal is read.
		for _, access := range []Access{{CABundle: h.CABundle()}, presenting(charthost.NewKeyPair().Secret())} {
			_, err := f.Fetch(t.Context(), mustParse(t, spec), access, anyAge)
			if err == nil || !strings.Contains(err.Error(), "clientCertificate") && !strings.Contains(err.Error(), "closed") {
				t.Errorf("want a refusal that names clientCertificate, got %v", err)
			}
		}
	})
}

func TestClientCertificateRefused(t *testing.T) {
	one, other := charthost.NewKeyPair(), charthost.NewKeyPair()
	for hint, secret := range map[string]map[string][]byte{
		"kubectl create secret tls": {"tls.crt": one.Certificate},
		"of that certificate":       {"tls.crt": one.Certificate, "tls.key": other.Key},
		"PEM certificate":           {"tls.crt": one.Key, "tls.key": one.Certificate},
		"passphrase":                {"tls.crt": one.Certificate, "tls.key": []byte("-----BEGIN ENCRYPTED PRIVATE KEY-----")},
	} {
		if _, err := ClientCertificateFromSecret(secret); err == nil || !strings.Contains(err.Error(), hint) {
			t.Errorf("want an error that mentions %q, got %v", hint, err)
		}
	}
}

// stopClock gives a Fetcher a clock that moves only by the returned function.
func stopClock(f *Fetcher, at time.Time) (advance func(time.Duration)) {
	var passed atomic.Int64
	f.now = func() time.Time { return at.Add(time.Duration(passed.Load())) }
	return func(d time.Duration) { passed.Add(int64(d)) }
}

func TestRetryAfterHoldsBackAllWithThatLogin(t *testing.T) {
	t.Parallel()
	forEachSource(t, charthost.Options{}, func(t *testing.T, h *charthost.Host, spec reference.Spec, _ func(charthost.Chart)) {
		f, access := NewFetcher(Options{}), withPassword(t, "hunter2")
		advance := stopClock(f, time.Date(2026, 1, 1, 12, 0, 0, 0, time.UTC))
		h.Throttle("60")
		_ = mustFail(t, f, spec, access, "2026-01-01T12:01:00Z")
		h.Throttle("")

		advance(59 * time.Second)
		otherSettings := access
		otherSettings.InsecureSkipTLSVerify = true
		_ = mustFail(t, f, spec, access, "429")
		_ = mustFail(t, f, reference.Spec{URL: h.URL + "/other.tgz"}, otherSettings, "429")
		if n := h.Requests(); n != 1 {
			t.Errorf("the host got %d requests", n)
		}
		mustFetch(t, f, spec, withPassword(t, "other"), anyAge)
		advance(time.Second)
		mustFetch(t, f, spec, access, anyAge)
	})
}

func TestARefreshOfAnUnchangedChartDownloadsNothing(t *testing.T) {
	t.Parallel()
	forEachSource(t, charthost.Options{}, func(t *testing.T, h *charthost.Host, spec reference.Spec, publish func(charthost.Chart)) {
		f := NewFetcher(Options{})
		mustFetch(t, f, spec, overHTTP, anyAge)
		before := h.Requests()
		mustFetch(t, f, spec, overHTTP, time.Now())
		if h.Requests() == before {
			t.Error("the host was not asked")
		}
		for _, r := range h.Log()[before:] {
			if !r.NotModified && r.Method != http.MethodHead && !strings.HasSuffix(r.Path, "/tags/list") {
				t.Errorf("%s %s was answered in full", r.Method, r.Path)
			}
		}

		changed := demo
		changed.AppVersion = "changed"
		publish(changed)
		if got := mustFetch(t, f, spec, overHTTP, time.Now()); got.AppVersion != "changed" {
			t.Errorf("got %s", got.AppVersion)
		}
	})
}

func TestAnIndexIsRevalidatedByItsDate(t *testing.T) {
	t.Parallel()
	archive := charthost.New(t, charthost.Options{}).Add(demo)
	for name, tc := range map[string]struct {
		age         time.Duration
		conditional bool
	}{"Old": {time.Hour, true}, "WrittenThisSecond": {0, false}} {
		var asked atomic.Bool
		now := time.Now()
		s := serve(t, func(w http.ResponseWriter, r *http.Request) {
			asked.Store(r.Header.Get("If-Modified-Since") != "")
			w.Header().Set("Date", now.UTC().Format(http.TimeFormat))
			http.ServeContent(w, r, "index.yaml", now.Add(-tc.age), strings.NewReader(fmt.Sprintf("entries: {demo: [{version: 1.0.0, urls: [%q]}]}", archive)))
		})
		f := NewFetcher(Options{})
		for range 2 {
			mustFetch(t, f, reference.Spec{Repository: s.URL, Name: "demo"}, Access{}, time.Now())
		}
		if asked.Load() != tc.conditional {
			t.Errorf("%s: conditional: %t", name, asked.Load())
		}
	}
}

func TestWhatARefreshNeedsIsKeptUntilThen(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		c := newCache(mebibyte, cacheIdleTime, time.Hour)
		hourly := c.keptLonger(time.Hour)
		ask(t, hourly, 'a', 1)
		ask(t, c, 'a', 1)
		ask(t, c, 'b', 1)
		time.Sleep(time.Hour + time.Minute)
		if ask(t, hourly, 'a', 1) || !ask(t, c, 'b', 1) {
			t.Error("want only the entry of the hourly caller kept")
		}
		time.Sleep(2 * time.Hour)
		if !ask(t, c, 'a', 1) {
			t.Error("the entry outlived its refresh")
		}
	})
}

// A slowHost starts each answer after that long.
type slowHost time.Duration

func (h slowHost) RoundTrip(req *http.Request) (*http.Response, error) {
	select {
	case <-time.After(time.Duration(h)):
		return &http.Response{StatusCode: http.StatusOK, Body: io.NopCloser(strings.NewReader("entries: {}")), Request: req}, nil
	case <-req.Context().Done():
		return nil, req.Context().Err()
	}
}

func TestAnIndexMayTakeAsLongToStartAsWithHelm(t *testing.T) {
	for delay, want := range map[time.Duration]string{119 * time.Second: "no chart of that name", 121 * time.Second: "--chart-timeout"} {
		synctest.Test(t, func(t *testing.T) {
			p, err := NewFetcher(Options{}).newPull(mustParse(t, reference.Spec{Repository: "https://127.0.0.1:1", Name: "demo"}), Access{})
			check(t, err)
			p.client.Next = slowHost(delay)
			if _, err := p.run(t.Context(), anyAge); err == nil || !strings.Contains(err.Error(), want) {
				t.Errorf("after %s: want an error that mentions %q, got %v", delay, want, err)
			}
		})
	}
}

func TestAMissingSchemeIsNamed(t *testing.T) {
	for _, repository := range []string{"charts.example.com", "ghcr.io/team/charts", "10.0.0.1:5000/charts", "localhost:8080", "me:hunter2@example.com"} {
		if _, err := reference.Parse(reference.Spec{Repository: repository, Name: "demo"}); err == nil || !strings.Contains(err.Error(), "https://, http:// or oci://") {
			t.Errorf("%s: got %v", repository, err)
		}
	}
}

func TestAMissingVersionListsTheNearest(t *testing.T) {
	t.Parallel()
	h := charthost.New(t, charthost.Options{})
	for _, v := range []string{"1.0.0", "1.1.0", "1.2.0", "1.9.0", "1.10.0", "2.0.0", "3.0.0", "4.0.0"} {
		h.Add(charthost.Sample("demo", v))
		h.Push(charthost.Sample("demo", v))
	}
	h.List("demo", "hunter2", "demo.tgz", "")
	for _, repository := range []string{h.URL, h.OCI + "/charts"} {
		for version, want := range map[string]string{
			"1.9.5": "1.1.0, 1.2.0, 1.9.0, 1.10.0, 2.0.0", "0.x": "1.0.0, 1.1.0, 1.2.0, 1.9.0, 1.10.0", ">=9": "1.9.0, 1.10.0, 2.0.0, 3.0.0, 4.0.0",
		} {
			_ = mustFail(t, NewFetcher(Options{}), reference.Spec{Repository: repository, Name: "demo", Version: version}, overHTTP, "are "+want)
		}
	}
}

func TestMinAge(t *testing.T) {
	t.Parallel()
	const day = 24 * time.Hour
	now := time.Date(2026, 6, 10, 0, 0, 0, 0, time.UTC)
	h := charthost.New(t, charthost.Options{})
	dates := map[string]time.Time{
		"1.0.0": now.Add(-9 * day), "1.1.0": now.Add(-3 * day), "1.2.0": now.Add(-2 * day), "1.3.0": now.Add(-day).In(time.FixedZone("", 5*3600)),
		"1.4.0": {}, "1.5.0": time.Unix(0, 0), "1.6.0-rc.1": now.Add(-9 * day), "2.0.0": now.Add(-time.Hour),
	}
	for _, version := range slices.Sorted(maps.Keys(dates)) {
		c := charthost.Sample("demo", version)
		c.Published = dates[version]
		h.Add(c)
		h.Push(c, "1")
	}
	undated := []string{"1.5.0", "1.4.0"}
	for name, tc := range map[string]struct {
		version, deployed string
		later             time.Duration
		want, refusal     string
		held              reference.TooNew
	}{
		"ExactlyOldEnough":    {version: "1.x", want: "1.1.0", held: reference.TooNew{Version: "1.2.0", Published: dates["1.2.0"], Undated: undated}},
		"NoVersion":           {want: "1.1.0", held: reference.TooNew{Version: "1.2.0", Published: dates["1.2.0"], Undated: undated}},
		"TagSpelledLikeRange": {version: "1", want: "1.1.0", held: reference.TooNew{Version: "1.2.0", Published: dates["1.2.0"], Undated: undated}},
		"ADayLater":           {version: "1.x", later: day, want: "1.2.0", held: reference.TooNew{Version: "1.3.0", Published: dates["1.3.0"], Undated: undated}},
		"AllDatedAreOld":      {version: "1.x", later: 9 * day, want: "1.3.0", held: reference.TooNew{Undated: undated}},
		"NothingNewer":        {version: "<1.2", want: "1.1.0"},
		"NeverDowngrades":     {version: "1.x", deployed: "1.3.0", want: "1.3.0", held: reference.TooNew{Undated: undated}},
		"KeepsUndated":        {version: "1.x", deployed: "1.5.0", want: "1.5.0"},
		"KeepsPreRelease":     {deployed: "1.6.0-rc.1", want: "1.6.0-rc.1", held: reference.TooNew{Version: "2.0.0", Published: dates["2.0.0"]}},
		"UpgradesFromFloor":   {version: "<1.2", deployed: "1.0.0", want: "1.1.0"},
		"RangeWasLowered":     {version: "<1.2", deployed: "2.0.0", want: "1.1.0"},
		"RangeExcludesIt":     {version: "1.x", deployed: "1.2.0-rc.1", refusal: "excludes the deployed version 1.2.0-rc.1"},
		"LeavesPreRelease":    {version: "1.x", deployed: "1.2.0-rc.1", later: day, want: "1.2.0", held: reference.TooNew{Version: "1.3.0", Published: dates["1.3.0"], Undated: undated}},
		"ExactDoesNotWait":    {version: "2.0.0", want: "2.0.0"},
		"DeployedIsWithdrawn": {version: "1.x", deployed: "1.2.5", refusal: "no longer has the deployed version 1.2.5"},
		"NoneOldEnough":       {version: "2.x", refusal: "2.0.0 will be at 2026-06-12T23:00:00Z"},
		"OnlyUndated":         {version: "1.4.x", refusal: "no date: 1.4.0"},
	} {
		for _, repository := range []string{h.URL, h.OCI + "/charts"} {
			f := NewFetcher(Options{})
			stopClock(f, now.Add(tc.later))
			ref := mustParse(t, reference.Spec{Repository: repository, Name: "demo", Version: tc.version, MinAge: 3 * day}).NotBelow(tc.deployed)
			got, err := f.Fetch(t.Context(), ref, overHTTP, anyAge)
			if tc.refusal != "" || err != nil {
				if err == nil || tc.refusal == "" || !strings.Contains(err.Error(), tc.refusal) {
					t.Errorf("%s, %s: want the error %q, got %v", name, repository, tc.refusal, err)
				}
			} else if diff := cmp.Diff(tc.held, got.TooNew); diff != "" || got.Version != tc.want {
				t.Errorf("%s, %s: want %s, got %s; held back -want, +got:\n%s", name, repository, tc.want, got.Version, diff)
			}
		}
	}
}

func TestMinAgeBesideAnExactVersionIsSaidToBeIgnored(t *testing.T) {
	spec := reference.Spec{Repository: "https://example.com", Name: "demo", Version: "1.x", MinAge: time.Hour}
	if got := mustParse(t, spec).Disagreement("demo", "1.0.0"); got != "" {
		t.Errorf("for a range: %s", got)
	}
	spec.Version = "1.0.0"
	if got := mustParse(t, spec).Disagreement("demo", "1.0.0"); !strings.Contains(got, "chart.minAge") {
		t.Errorf("for an exact version: %q", got)
	}
}
