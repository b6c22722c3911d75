package source

import (
	"encoding/base64"
	"fmt"
	"net/http"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"
	"oras.land/oras-go/v2/registry/remote/auth"

	"github.com/providerhelm/provider-helm/internal/chart/reference"
	"github.com/providerhelm/provider-helm/test/charthost"
)

var private = charthost.Options{Username: "me", Password: "hunter2"}

func withSecret(t *testing.T, data map[string]string) Access {
	t.Helper()
	c, err := CredentialsFromSecret(secretOf(data))
	if err != nil {
		t.Fatal(err)
	}
	return Access{Credentials: c, PlainHTTP: true}
}

func withPassword(t *testing.T, password string) Access {
	t.Helper()
	return withSecret(t, map[string]string{"username": "me", "password": password})
}

func dockerConfig(server, entry string) string {
	return fmt.Sprintf(`{"auths":{%q:%s}}`, strings.TrimPrefix(server, "oci://"), entry)
}

var authEntry = fmt.Sprintf(`{"auth":%q}`, base64.StdEncoding.EncodeToString([]byte("me:hunter2")))

func TestPrivateChartNeedsItsLogin(t *testing.T) {
	for name, bearer := range map[string]bool{"Basic": false, "Bearer": true} {
		t.Run(name, func(t *testing.T) {
			o := private
			o.Bearer = bearer
			forEachSource(t, o, func(t *testing.T, h *charthost.Host, spec reference.Spec, _ func(charthost.Chart)) {
				f := NewFetcher(Options{})
				mustFetch(t, f, spec, withPassword(t, "hunter2\n"), anyAge)
				mustFetch(t, f, spec, withSecret(t, map[string]string{dockerConfigKey: dockerConfig(h.OCI, authEntry)}), anyAge)

				// Neither the cache nor a token serves those who lack the login.
				_ = mustFail(t, f, spec, overHTTP, "pullSecretRef")
				_ = mustFail(t, f, spec, withPassword(t, "wrong"), "401")
				_ = mustFail(t, f, spec, withSecret(t, map[string]string{dockerConfigKey: dockerConfig("other.invalid", authEntry)}), "no login for")
			})
		})
	}
}

func TestLoginInURL(t *testing.T) {
	h, f := charthost.New(t, private), NewFetcher(Options{})
	h.Add(demo)
	mustFetch(t, f, reference.Spec{Repository: strings.Replace(h.URL, "://", "://me:hunter2@", 1), Name: "demo"}, Access{}, anyAge)
	_ = mustFail(t, f, reference.Spec{Repository: h.URL, Name: "demo"}, Access{}, "401")
}

func TestRegistryTokens(t *testing.T) {
	h := charthost.New(t, charthost.Options{Bearer: true, IdentityToken: "refresh-me"})
	spec, f := sources["OCIRange"](h, demo), NewFetcher(Options{})
	with := func(entry string) Access {
		return withSecret(t, map[string]string{dockerConfigKey: dockerConfig(h.OCI, entry)})
	}
	mustFetch(t, f, spec, with(`{"identitytoken":"refresh-me"}`), anyAge)
	mustFetch(t, f, spec, with(`{"registrytoken":"`+charthost.BearerToken+`"}`), anyAge)
	_ = mustFail(t, f, spec, with(`{"identitytoken":"revoked"}`), "401")
}

// setAmbient gives the provider a Docker config with one entry.
func setAmbient(t *testing.T, h *charthost.Host, entry string) {
	t.Helper()
	dir := t.TempDir()
	t.Setenv("DOCKER_CONFIG", dir)
	check(t, os.WriteFile(filepath.Join(dir, "config.json"), []byte(dockerConfig(h.OCI, entry)), 0o600))
}

func TestAmbientLogin(t *testing.T) {
	h := charthost.New(t, private)
	setAmbient(t, h, authEntry)
	spec, f := sources["OCITag"](h, demo), NewFetcher(Options{})
	mustFetch(t, f, spec, Access{Ambient: true, PlainHTTP: true}, anyAge)

	_ = mustFail(t, f, spec, overHTTP, "pullSecretRef")
	own := withPassword(t, "wrong")
	own.Ambient = true
	_ = mustFail(t, f, spec, own, "401")
}

func TestRejectedAmbientLogin(t *testing.T) {
	const wrongPassword = `{"username":"me","password":"expired"}`
	ambient := Access{Ambient: true, PlainHTTP: true}
	for _, entry := range []string{wrongPassword, `{"identitytoken":"expired"}`, `{"registrytoken":"expired"}`} {
		h := charthost.New(t, charthost.Options{Username: "me", Password: "hunter2", Bearer: true, Public: true})
		setAmbient(t, h, entry)
		oci, _ := h.Push(charthost.Sample("demo", "v1.0.0"))
		for _, spec := range []reference.Spec{{URL: oci + ":v1.0.0"}, {URL: oci}, {URL: oci, Version: "1.0.0"}} {
			mustFetch(t, NewFetcher(Options{}), spec, ambient, anyAge)
		}
		// A registry may hide a private chart from strangers as a missing one.
		_ = mustFail(t, NewFetcher(Options{}), reference.Spec{URL: oci + ":hidden"}, ambient, "provider's own login")
		// Whoever names a Secret wants to hear that it is wrong.
		_ = mustFail(t, NewFetcher(Options{}), reference.Spec{URL: oci}, withPassword(t, "wrong"), "401")
	}

	for _, bearer := range []bool{false, true} {
		h := charthost.New(t, charthost.Options{Username: "me", Password: "hunter2", Bearer: bearer})
		setAmbient(t, h, wrongPassword)
		_ = mustFail(t, NewFetcher(Options{}), sources["OCITag"](h, demo), ambient, "provider's own login")
	}
}

func TestLoginForARegistryThatAnIndexLists(t *testing.T) {
	h, registry := charthost.New(t, charthost.Options{}), charthost.New(t, private)
	oci, _ := registry.Push(demo)
	h.List("demo", "1.0.0", oci+":1.0.0", "")
	setAmbient(t, registry, authEntry)
	spec, f := reference.Spec{Repository: h.URL, Name: "demo"}, NewFetcher(Options{})
	naming := func(server, entry string) Access {
		return withSecret(t, map[string]string{dockerConfigKey: dockerConfig(server, entry)})
	}

	mustFetch(t, f, spec, naming(registry.OCI+"/charts", authEntry), anyAge)
	for _, access := range []Access{withPassword(t, "hunter2"), naming(h.OCI, authEntry), naming(registry.OCI+"/other", authEntry)} {
		access.Ambient = true
		mustFetch(t, f, spec, access, anyAge)
		// Neither the cache nor a login for something else serves in its place.
		access.Ambient = false
		_ = mustFail(t, f, spec, access, strings.TrimPrefix(registry.OCI, "oci://"))
	}
	wrong := naming(registry.OCI, `{"username":"me","password":"wrong"}`)
	wrong.Ambient = true
	_ = mustFail(t, f, spec, wrong, "401")
}

// The mirror differs from the host only in its port, which net/http overlooks.
func TestCredentialsStayOnTheirHost(t *testing.T) {
	h, mirror := charthost.New(t, private), charthost.New(t, charthost.Options{})
	twoHops := mirror.Redirect("/hop", mirror.Add(demo))
	mirrorOCI, _ := mirror.Push(demo)
	h.List("demo", "1.0.0", twoHops, "")
	h.List("schemeless", "1.0.0", strings.TrimPrefix(twoHops, "http:"), "")
	h.List("registry", "1.0.0", mirrorOCI+":1.0.0", "")
	oci, _ := h.Push(demo)
	h.Redirect("/v2/charts/demo/blobs/"+charthost.Digest(demo.Archive()), twoHops)

	for name, spec := range map[string]reference.Spec{
		"Redirect":       {URL: h.Redirect("/demo.tgz", twoHops) + "?token=hunter2"},
		"OwnRedirect":    {URL: h.Redirect("/moved", h.Serve("/here", demo.Archive()))},
		"Index":          {Repository: h.URL + "?token=hunter2", Name: "demo"},
		"IndexNoScheme":  {Repository: h.URL + "?token=hunter2", Name: "schemeless"},
		"IndexToOCI":     {Repository: h.URL, Name: "registry"},
		"BlobRedirected": {URL: oci + ":1.0.0"},
	} {
		t.Run(name, func(t *testing.T) { mustFetch(t, NewFetcher(Options{}), spec, withPassword(t, "hunter2"), anyAge) })
	}
	for _, r := range mirror.Log() {
		if r.Header.Get("Authorization") != "" || strings.Contains(fmt.Sprint(r), "hunter2") {
			t.Errorf("the mirror was sent credentials: %v", r)
		}
	}

	// Nor is a login given to a registry that the index names, if it asks.
	asking := charthost.New(t, private)
	askingOCI, _ := asking.Push(demo)
	h.List("asking", "1.0.0", askingOCI+":1.0.0", "")
	_ = mustFail(t, NewFetcher(Options{}), reference.Spec{Repository: h.URL, Name: "asking"}, withPassword(t, "hunter2"), "login")
}

func TestIdentityTokenIsNotRedirected(t *testing.T) {
	other := charthost.New(t, charthost.Options{})
	s := serve(t, func(w http.ResponseWriter, r *http.Request) {
		if r.URL.Path == "/token" {
			http.Redirect(w, r, other.URL, http.StatusTemporaryRedirect)
			return
		}
		w.Header().Set("WWW-Authenticate", `Bearer realm="http://`+r.Host+`/token"`)
		w.WriteHeader(http.StatusUnauthorized)
	})
	access := withSecret(t, map[string]string{dockerConfigKey: dockerConfig(s.URL, `{"identitytoken":"hunter2"}`)})
	_ = mustFail(t, NewFetcher(Options{}), specsAt(s)["OCITag"], access, "another host")
	if other.Requests() != 0 {
		t.Error("the token was sent on")
	}
}

func TestRepositoryQueryOpensRelativeURLs(t *testing.T) {
	h := charthost.New(t, charthost.Options{})
	h.Serve("/stable/index.yaml", []byte("entries:\n  demo:\n  - {version: 1.0.0, urls: [files/demo.tgz]}\n"))
	h.Serve("/stable/files/demo.tgz", demo.Archive())
	mustFetch(t, NewFetcher(Options{}), reference.Spec{Repository: h.URL + "/stable/?sig=x", Name: "demo"}, Access{}, anyAge)
	for _, r := range h.Log() {
		if r.Query != "sig=x" {
			t.Errorf("%s had the query %q", r.Path, r.Query)
		}
	}
}

func TestDockerConfigLookup(t *testing.T) {
	c := withSecret(t, map[string]string{dockerConfigKey: byteOrderMark + `{"auths": {
		"https://index.docker.io/v1/": {"username": "hub", "password": "p1"},
		"example.com": {"username": "host", "password": "p2"},
		"example.com/team": {"identitytoken": "t3"},
		"": {"username": "anyone", "password": "p4"}}}`}).Credentials
	for url, want := range map[string]auth.Credential{
		"oci://registry-1.docker.io/a/b": {Username: "hub", Password: "p1"},
		"oci://docker.io/a/b":            {Username: "hub", Password: "p1"},
		"oci://example.com/teammate/a":   {Username: "host", Password: "p2"},
		"oci://example.com/team/a":       {RefreshToken: "t3"},
		"oci://example.com:5000/a":       {},
		"oci://sub.example.com/a":        {},
	} {
		if diff := cmp.Diff(want, c.lookup(mustParse(t, reference.Spec{URL: url}))); diff != "" {
			t.Errorf("%s: -want, +got:\n%s", url, diff)
		}
	}
	if diff := cmp.Diff([]string{"p2", "aG9zdDpwMg==", "t3", "p1", "aHViOnAx"}, c.Secrets()); diff != "" {
		t.Errorf("Secrets: -want, +got:\n%s", diff)
	}
}

func TestCredentialsFromSecretRefuses(t *testing.T) {
	for name, data := range map[string]map[string][]byte{
		"Empty":      {},
		"NoUsername": {"password": []byte("hunter2")},
		"NotJSON":    {dockerConfigKey: []byte("hunter2")},
		"OnlyHelper": {dockerConfigKey: []byte(`{"credsStore":"hunter2"}`)},
	} {
		if _, err := CredentialsFromSecret(data); err == nil || strings.Contains(err.Error(), "hunter2") {
			t.Errorf("%s: got %v", name, err)
		}
	}
}
