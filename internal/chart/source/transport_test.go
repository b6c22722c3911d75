package source

import (
	"io"
	"net"
	"net/http"
	"net/http/httptest"
	"net/url"
	"strconv"
	"strings"
	"sync/atomic"
	"testing"
	"time"

	"github.com/providerhelm/provider-helm/internal/chart/reference"
	"github.com/providerhelm/provider-helm/test/charthost"
)

func serve(t *testing.T, handler http.HandlerFunc) *httptest.Server {
	t.Helper()
	s := httptest.NewServer(handler)
	t.Cleanup(s.Close)
	return s
}

// specsAt names a chart of each kind on a server.
func specsAt(s *httptest.Server) map[string]reference.Spec {
	oci := "oci://" + s.Listener.Addr().String() + "/demo"
	return map[string]reference.Spec{
		"URL":        {URL: s.URL + "/demo.tgz"},
		"Repository": {Repository: s.URL, Name: "demo"},
		"OCITag":     {URL: oci + ":1.0.0"},
		"OCIRange":   {URL: oci},
	}
}

func TestTLS(t *testing.T) {
	forEachSource(t, charthost.Options{TLS: true}, func(t *testing.T, h *charthost.Host, spec reference.Spec, _ func(charthost.Chart)) {
		f := NewFetcher(Options{})
		mustFetch(t, f, spec, Access{InsecureSkipTLSVerify: true}, anyAge)
		saved := strings.ReplaceAll(string(h.CABundle()), "\n", "\r\n")
		mustFetch(t, f, spec, Access{CABundle: []byte(saved)}, anyAge)

		// What those two cached is not for a caller who does not trust the host.
		_ = mustFail(t, f, spec, Access{}, "caBundle")
		_ = mustFail(t, f, spec, Access{CABundle: []byte("junk")}, "caBundle")
	})
}

func TestHTTPSNeverFallsBackToHTTP(t *testing.T) {
	plain, secure := charthost.New(t, charthost.Options{}), charthost.New(t, charthost.Options{TLS: true})
	archive := plain.Add(demo)
	oci, _ := plain.Push(demo)
	secure.List("demo", "1.0.0", archive, "")
	secureOCI, _ := secure.Push(demo)
	secure.Redirect("/v2/charts/demo/blobs/"+charthost.Digest(demo.Archive()), archive)
	redirect := reference.Spec{URL: secure.Redirect("/demo.tgz", archive)}

	f, access := NewFetcher(Options{}), Access{CABundle: secure.CABundle()}
	for name, spec := range map[string]reference.Spec{
		"Redirect":     redirect,
		"Index":        {Repository: secure.URL, Name: "demo"},
		"Registry":     {URL: oci + ":1.0.0"},
		"BlobRedirect": {URL: secureOCI + ":1.0.0"},
	} {
		t.Run(name, func(t *testing.T) { _ = mustFail(t, f, spec, access, "plainHTTP") })
	}
	if n := plain.Requests(); n != 0 {
		t.Errorf("%d requests went over HTTP", n)
	}
	access.PlainHTTP = true
	mustFetch(t, f, redirect, access, anyAge)
}

func TestOnlyHTTPIsFollowed(t *testing.T) {
	h := charthost.New(t, charthost.Options{})
	h.List("demo", "1.0.0", "file:///demo.tgz", "")
	f := NewFetcher(Options{})
	_ = mustFail(t, f, reference.Spec{Repository: h.URL, Name: "demo"}, Access{}, "https://")
	_ = mustFail(t, f, reference.Spec{URL: h.Redirect("/file", "file:///demo.tgz")}, Access{}, "https://")
	_ = mustFail(t, f, reference.Spec{URL: h.Redirect("/loop", "/loop")}, Access{}, "redirected")
}

func TestProxy(t *testing.T) {
	proxy := serve(t, func(w http.ResponseWriter, r *http.Request) {
		if r.URL.String() != "http://charts.invalid/demo.tgz" {
			http.NotFound(w, r)
			return
		}
		_, _ = w.Write(demo.Archive())
	})
	f := NewFetcher(Options{})
	f.proxy = http.ProxyURL(&url.URL{Scheme: reference.SchemeHTTP, Host: proxy.Listener.Addr().String()})
	mustFetch(t, f, reference.Spec{URL: "http://charts.invalid/demo.tgz"}, Access{}, anyAge)
}

func TestHTTPSIsTunnelledThroughAProxyWithItsLogin(t *testing.T) {
	host := charthost.New(t, charthost.Options{TLS: true})
	archive := host.Add(demo)
	oci, _ := host.Push(demo)
	var tunnels atomic.Int64
	proxy := serve(t, func(w http.ResponseWriter, r *http.Request) {
		if r.Method != http.MethodConnect || "https://"+r.Host != host.URL || r.Header.Get("Proxy-Authorization") != "Basic dXNlcjpwYXNz" {
			w.WriteHeader(http.StatusProxyAuthRequired)
			return
		}
		far, err := new(net.Dialer).DialContext(r.Context(), "tcp", r.Host)
		if err != nil {
			w.WriteHeader(http.StatusBadGateway)
			return
		}
		tunnels.Add(1)
		near, _, _ := w.(http.Hijacker).Hijack()
		_, _ = io.WriteString(near, "HTTP/1.1 200 OK\r\n\r\n")
		relay := func(to, from net.Conn) {
			_, _ = io.Copy(to, from)
			_ = to.Close()
		}
		go relay(near, far)
		relay(far, near)
	})
	for _, spec := range []reference.Spec{{URL: archive}, {Repository: host.URL, Name: demo.Name}, {URL: oci}} {
		f := NewFetcher(Options{})
		f.proxy = http.ProxyURL(&url.URL{Scheme: reference.SchemeHTTP, User: url.UserPassword("user", "pass"), Host: proxy.Listener.Addr().String()})
		mustFetch(t, f, spec, Access{CABundle: host.CABundle()}, anyAge)
		if tunnels.Swap(0) == 0 {
			t.Errorf("%+v went past the proxy", spec)
		}
	}
}

func TestProxyRefusesATunnel(t *testing.T) {
	host := charthost.New(t, charthost.Options{TLS: true})
	for _, code := range []int{http.StatusForbidden, http.StatusProxyAuthRequired} {
		proxy := serve(t, func(w http.ResponseWriter, _ *http.Request) { http.Error(w, "hunter2", code) })
		f := NewFetcher(Options{})
		f.proxy = http.ProxyURL(&url.URL{Scheme: reference.SchemeHTTP, User: url.UserPassword("user", "hunter2"), Host: proxy.Listener.Addr().String()})
		for _, spec := range []reference.Spec{{URL: host.URL + "/demo.tgz"}, {URL: host.OCI + "/demo"}} {
			err := mustFail(t, f, spec, Access{}, strconv.Itoa(code)+" "+http.StatusText(code))
			_, cause, _ := strings.Cut(err.Error(), "proxy")
			if !strings.Contains(cause, strings.TrimPrefix(host.URL, "https://")) || strings.Contains(err.Error(), "hunter2") || strings.Contains(cause, "pullSecretRef") {
				t.Errorf("want the blocked host, and nothing about logins: %v", err)
			}
		}
	}
}

func TestArchiveLabelledAsGzipEncoded(t *testing.T) {
	s := serve(t, func(w http.ResponseWriter, _ *http.Request) {
		w.Header().Set("Content-Encoding", "gzip")
		_, _ = w.Write(demo.Archive())
	})
	mustFetch(t, NewFetcher(Options{}), reference.Spec{URL: s.URL, Digest: charthost.Digest(demo.Archive())}, Access{}, anyAge)
}

func TestSlowHostsTimeOut(t *testing.T) {
	begin := func(w http.ResponseWriter) {
		w.Header().Set("Content-Type", "application/json")
		w.Header().Set("Docker-Content-Digest", digestA)
		w.Header().Set("Content-Length", "1000000")
	}
	for name, handler := range map[string]http.HandlerFunc{
		"Silent": func(_ http.ResponseWriter, r *http.Request) { <-r.Context().Done() },
		"Dripping": func(w http.ResponseWriter, r *http.Request) {
			for begin(w); r.Context().Err() == nil; time.Sleep(5 * time.Millisecond) {
				_, _ = io.WriteString(w, " ")
				_ = http.NewResponseController(w).Flush()
			}
		},
	} {
		for kind, spec := range specsAt(serve(t, handler)) {
			t.Run(name+kind, func(t *testing.T) {
				t.Parallel()
				_, err := NewFetcher(Options{Timeout: 100 * time.Millisecond}).Fetch(t.Context(), mustParse(t, spec), overHTTP, anyAge)
				if err == nil || !strings.Contains(err.Error(), "timed out") {
					t.Errorf("want a time-out, got %v", err)
				}
			})
		}
	}
}

func TestErrorsEchoNothing(t *testing.T) {
	const secret = "hunter2"
	answer := func(code int, body string) http.HandlerFunc {
		return func(w http.ResponseWriter, _ *http.Request) {
			w.WriteHeader(code)
			_, _ = io.WriteString(w, body)
		}
	}
	raw := func(text string) http.HandlerFunc {
		return func(w http.ResponseWriter, _ *http.Request) {
			if conn, _, err := http.NewResponseController(w).Hijack(); err == nil {
				_, _ = io.WriteString(conn, text)
				_ = conn.Close()
			}
		}
	}
	for name, handler := range map[string]http.HandlerFunc{
		"ErrorBody":    answer(http.StatusForbidden, `{"errors":[{"code":"hunter2","message":"hunter2"}]}`),
		"Text":         answer(http.StatusOK, secret),
		"WrongYAML":    answer(http.StatusOK, "entries:\n  demo: hunter2\n"),
		"NotHTTP":      raw(secret + "\r\n\r\n"),
		"StatusLine":   raw("HTTP/1.1 500 hunter2\r\n\r\n"),
		"BadLocation":  raw("HTTP/1.1 302 Found\r\nLocation: http://[hunter2\r\n\r\n"),
		"BadChallenge": raw("HTTP/1.1 401 No\r\nConnection: close\r\nWWW-Authenticate: Bearer realm=\"hunter2:x\"\r\n\r\n"),
		"CutShort":     raw("HTTP/1.1 200 OK\r\nContent-Length: 99\r\n\r\nhunter2"),
	} {
		for kind, spec := range specsAt(serve(t, handler)) {
			t.Run(name+kind, func(t *testing.T) {
				for _, u := range []*string{&spec.URL, &spec.Repository} {
					if strings.HasPrefix(*u, reference.SchemeHTTP) {
						*u = strings.Replace(*u, "://", "://me:"+secret+"@", 1) + "?token=" + secret
					}
				}
				if err := mustFail(t, NewFetcher(Options{}), spec, overHTTP, ""); strings.Contains(err.Error(), secret) {
					t.Error(err)
				}
			})
		}
	}
}

func TestSizeLimits(t *testing.T) {
	forEachSource(t, charthost.Options{}, func(t *testing.T, _ *charthost.Host, spec reference.Spec, _ func(charthost.Chart)) {
		size := int64(len(demo.Archive()))
		mustFetch(t, NewFetcher(Options{MaxArchiveBytes: size}), spec, overHTTP, anyAge)
		_ = mustFail(t, NewFetcher(Options{MaxArchiveBytes: size - 1}), spec, overHTTP, "--max-chart-size")
		_ = mustFail(t, NewFetcher(Options{MaxUnpackedBytes: 100}), spec, overHTTP, "--max-unpacked-size")
	})

	endless := specsAt(serve(t, func(w http.ResponseWriter, r *http.Request) {
		for r.Context().Err() == nil {
			_, _ = io.WriteString(w, strings.Repeat("# more\n", 1000))
		}
	}))
	f := NewFetcher(Options{MaxArchiveBytes: mebibyte, MaxIndexBytes: mebibyte})
	_ = mustFail(t, f, endless["URL"], Access{}, "--max-chart-size")
	_ = mustFail(t, f, endless["Repository"], Access{}, "--max-index-size")
}
