package keychain

import (
	"encoding/base64"
	"fmt"
	"net/http"
	"net/http/httptest"
	"os"
	"path/filepath"
	"strings"
	"sync/atomic"
	"testing"
	"time"

	"github.com/google/go-cmp/cmp"
	"oras.land/oras-go/v2/registry/remote/auth"
)

const (
	ecrHost = "123456789012.dkr.ecr.eu-west-1.amazonaws.com"
	garHost = "europe-west1-docker.pkg.dev"
	acrHost = "team.azurecr.io"
)

// fakeClouds plays every token service on loopback. As a transport, it sends
// each request there, whatever host the request names.
type fakeClouds struct {
	server   *httptest.Server
	dir      string
	requests atomic.Int64
	deny     atomic.Bool
	last     atomic.Pointer[http.Request]
	lifetime atomic.Int64 // of an ECR token, in seconds
}

func (f *fakeClouds) RoundTrip(req *http.Request) (*http.Response, error) {
	local := req.Clone(req.Context())
	local.Host, local.URL.Scheme, local.URL.Host = req.URL.Host, "http", f.server.Listener.Addr().String()
	return f.server.Client().Transport.RoundTrip(local)
}

func (f *fakeClouds) ServeHTTP(w http.ResponseWriter, r *http.Request) {
	f.requests.Add(1)
	f.last.Store(r)
	const entra = "https://login.microsoftonline.com/tenant"
	signature := r.Header.Get("Authorization")
	var answer string
	switch at := r.Host + r.URL.Path; {
	case f.deny.Load():
	case at == "api.ecr.eu-west-1.amazonaws.com/" && strings.Contains(signature, "Credential=AKID/") && strings.Contains(signature, "/eu-west-1/ecr/aws4_request"):
		answer = fmt.Sprintf(`{"authorizationData":[{"authorizationToken":%q,"expiresAt":%d.5}]}`,
			base64.StdEncoding.EncodeToString([]byte("AWS:ecr-token")), time.Now().Unix()+f.lifetime.Load())
	case at == "api.ecr-public.us-east-1.amazonaws.com/" && strings.Contains(signature, "/us-east-1/ecr-public/aws4_request"):
		answer = fmt.Sprintf(`{"authorizationData":{"authorizationToken":%q,"expiresAt":%d}}`,
			base64.StdEncoding.EncodeToString([]byte("AWS:public-token")), time.Now().Unix()+f.lifetime.Load())
	case at == "google.invalid/token" && r.PostFormValue("refresh_token") == "google-secret":
		answer = `{"access_token":"google-token","expires_in":3600}`
	case strings.HasSuffix(at, "/.well-known/openid-configuration"):
		answer = fmt.Sprintf(`{"issuer":"%s/v2.0","authorization_endpoint":"%[1]s/authorize","token_endpoint":"%[1]s/token"}`, entra)
	case "https://"+at == entra+"/token" && r.PostFormValue("client_secret") == "azure-secret" && strings.Contains(r.PostFormValue("scope"), acrScope):
		answer = `{"access_token":"entra-token","expires_in":3600}`
	case at == acrHost+"/oauth2/exchange" && r.PostFormValue("access_token") == "entra-token":
		answer = `{"refresh_token":"acr-token"}`
	}
	if answer == "" {
		http.Error(w, "private detail", http.StatusForbidden)
		return
	}
	w.Header().Set("Content-Type", "application/json")
	_, _ = fmt.Fprint(w, answer)
}

func (f *fakeClouds) write(t *testing.T, name, text string) string {
	t.Helper()
	path := filepath.Join(f.dir, name)
	if err := os.WriteFile(path, []byte(text), 0o600); err != nil {
		t.Fatal(err)
	}
	return path
}

// newFakeClouds gives each SDK fixed credentials, so that none looks further,
// at the developer's own or at a metadata service.
func newFakeClouds(t *testing.T) *fakeClouds {
	t.Helper()
	f := &fakeClouds{dir: t.TempDir()}
	f.lifetime.Store(3600)
	f.server = httptest.NewServer(f)
	t.Cleanup(f.server.Close)

	for _, variable := range os.Environ() {
		if name, _, _ := strings.Cut(variable, "="); strings.HasPrefix(name, "AWS_") || strings.HasPrefix(name, "AZURE_") {
			t.Setenv(name, "")
		}
	}
	for name, value := range map[string]string{
		"DOCKER_CONFIG":               f.dir,
		"AWS_CONFIG_FILE":             f.write(t, "aws", ""),
		"AWS_SHARED_CREDENTIALS_FILE": f.write(t, "aws", ""),
		"AWS_EC2_METADATA_DISABLED":   "true",
		"AWS_ACCESS_KEY_ID":           "AKID",
		"AWS_SECRET_ACCESS_KEY":       "aws-secret",
		"AZURE_TOKEN_CREDENTIALS":     "EnvironmentCredential",
		"AZURE_TENANT_ID":             "tenant",
		"AZURE_CLIENT_ID":             "client",
		"AZURE_CLIENT_SECRET":         "azure-secret",
		"GOOGLE_APPLICATION_CREDENTIALS": f.write(t, "google.json",
			`{"type":"authorized_user","client_id":"c","client_secret":"s","refresh_token":"google-secret","token_uri":"https://google.invalid/token"}`),
	} {
		t.Setenv(name, value)
	}
	return f
}

func TestCloudLogins(t *testing.T) {
	for host, want := range map[string]auth.Credential{
		ecrHost: {Username: "AWS", Password: "ecr-token"},
		garHost: {Username: "oauth2accesstoken", Password: "google-token"},
		acrHost: {RefreshToken: "acr-token"},

		"public.ecr.aws":     {Username: "AWS", Password: "public-token"},
		"ecr-public.aws.com": {Username: "AWS", Password: "public-token"},
	} {
		t.Run(host, func(t *testing.T) {
			f := newFakeClouds(t)
			k := New(f)

			f.deny.Store(true)
			if _, err := k.Credential(t.Context(), host, true); err == nil || strings.Contains(err.Error(), "private detail") {
				t.Errorf("want an error without the service's answer, got %v", err)
			}
			f.deny.Store(false)

			var requests [2]int64
			for i := range requests {
				got, err := k.Credential(t.Context(), host, true)
				if diff := cmp.Diff(want, got); err != nil || diff != "" {
					t.Fatalf("error %v, -want, +got:\n%s", err, diff)
				}
				requests[i] = f.requests.Load()
			}
			if requests[0] != requests[1] {
				t.Error("the token was not cached")
			}
			if got, _ := k.Credential(t.Context(), host, false); got != auth.EmptyCredential {
				t.Error("the token was given out for an unverified connection")
			}
		})
	}
}

func TestTokenIsRenewedBeforeItExpires(t *testing.T) {
	f := newFakeClouds(t)
	f.lifetime.Store(60)
	k := New(f)
	for range 2 {
		if _, err := k.Credential(t.Context(), ecrHost, true); err != nil {
			t.Fatal(err)
		}
	}
	if n := f.requests.Load(); n != 2 {
		t.Errorf("want 2 logins, got %d", n)
	}
}

func TestOtherHostsGetNoCloudLogin(t *testing.T) {
	f := newFakeClouds(t)
	for _, host := range []string{
		"ghcr.io", "notgcr.io", "gcr.io.evil.invalid", "gcr.io:8443", "evilpkg.dev", "notazurecr.io", acrHost + ".evil.invalid",
		ecrHost + ".evil.invalid", "123456789012.dkr.ecr.s3.amazonaws.com", "123456789012.dkr.ecr.s3-us-west-2.amazonaws.com",
		"123456789012.dkr.ecr.eu-west-1.amazonaws.org", "public.ecr.aws.evil.invalid", "notpublic.ecr.aws",
	} {
		if got, err := New(f).Credential(t.Context(), host, true); err != nil || got != auth.EmptyCredential || f.requests.Load() != 0 {
			t.Errorf("%s: got %v, %v after %d requests", host, got, err, f.requests.Load())
		}
	}
}

func TestDockerConfigComesFirstAndRotates(t *testing.T) {
	f := newFakeClouds(t)
	k := New(f)
	for _, password := range []string{"old", "new"} {
		f.write(t, "config.json", fmt.Sprintf(`{"auths":{%q:{"username":"me","password":%q}}}`, ecrHost, password))
		if got, err := k.Credential(t.Context(), ecrHost, true); err != nil || got.Password != password {
			t.Errorf("want %s, got %v, %v", password, got, err)
		}
	}
}

func TestECREndpoint(t *testing.T) {
	for host, want := range map[string]struct{ region, endpoint, configured string }{
		"dkr.ecr.cn-north-1.amazonaws.com.cn":            {region: "cn-north-1", endpoint: "api.ecr.cn-north-1.amazonaws.com.cn"},
		"dkr.ecr-fips.us-gov-west-1.amazonaws.com":       {region: "us-gov-west-1", endpoint: "api.ecr-fips.us-gov-west-1.amazonaws.com"},
		"dkr-ecr.eu-west-1.on.aws":                       {region: "eu-west-1", endpoint: "ecr.eu-west-1.api.aws"},
		"dkr-ecr-fips.us-east-1.on.aws":                  {region: "us-east-1", endpoint: "ecr-fips.us-east-1.api.aws"},
		"dkr-ecr.cn-north-1.on.amazonwebservices.com.cn": {region: "cn-north-1", endpoint: "ecr.cn-north-1.api.amazonwebservices.com.cn"},
		"dkr.ecr.eusc-de-east-1.amazonaws.eu":            {region: "eusc-de-east-1", endpoint: "api.ecr.eusc-de-east-1.amazonaws.eu"},
		"dkr.ecr.us-iso-east-1.c2s.ic.gov":               {region: "us-iso-east-1", endpoint: "api.ecr.us-iso-east-1.c2s.ic.gov"},
		"dkr.ecr.us-isob-east-1.sc2s.sgov.gov":           {region: "us-isob-east-1", endpoint: "api.ecr.us-isob-east-1.sc2s.sgov.gov"},
		"dkr.ecr.eu-isoe-west-1.cloud.adc-e.uk":          {region: "eu-isoe-west-1", endpoint: "api.ecr.eu-isoe-west-1.cloud.adc-e.uk"},
		"dkr.ecr.us-isof-south-1.csp.hci.ic.gov":         {region: "us-isof-south-1", endpoint: "api.ecr.us-isof-south-1.csp.hci.ic.gov"},
		"dkr.ecr-fips.us-east-2.amazonaws.com":           {region: "us-east-2", endpoint: "private.invalid", configured: "https://private.invalid"},
	} {
		t.Run(host, func(t *testing.T) {
			f := newFakeClouds(t)
			if want.configured != "" {
				t.Setenv("AWS_ENDPOINT_URL_ECR", want.configured)
			}
			f.deny.Store(true)
			if _, err := New(f).Credential(t.Context(), "123456789012."+host, true); err == nil || !strings.Contains(err.Error(), "403") {
				t.Fatalf("want the token service's refusal, got %v", err)
			}
			asked := f.last.Load()
			if signature := asked.Header.Get("Authorization"); asked.Host != want.endpoint || !strings.Contains(signature, "/"+want.region+"/ecr/") {
				t.Errorf("want a request to %s signed for %s, got one to %s with %s", want.endpoint, want.region, asked.Host, signature)
			}
		})
	}
}
