package identity

import (
	"context"
	"crypto/hmac"
	"crypto/rand"
	"crypto/rsa"
	"crypto/sha256"
	"crypto/x509"
	"encoding/base64"
	"encoding/json"
	"encoding/pem"
	"fmt"
	"math/big"
	"net/http"
	"net/http/httptest"
	"net/url"
	"os"
	"path/filepath"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/golang-jwt/jwt/v5"
	"github.com/google/go-cmp/cmp"
	clientcmdapi "k8s.io/client-go/tools/clientcmd/api"

	"github.com/providerhelm/provider-helm/apis/common"
)

const password = "hunter2-hunter2"

// TestMain names a dead proxy, which loopback bypasses, so that an SDK with a
// client of its own cannot leave the machine. net/http reads these only once.
func TestMain(m *testing.M) {
	for name, value := range map[string]string{"HTTP_PROXY": "http://127.0.0.1:1", "HTTPS_PROXY": "http://127.0.0.1:1", "NO_PROXY": "localhost"} {
		if err := os.Setenv(name, value); err != nil {
			panic(err)
		}
	}
	m.Run()
}

type roundTripper func(*http.Request) (*http.Response, error)

func (f roundTripper) RoundTrip(r *http.Request) (*http.Response, error) { return f(r) }

func must[T any](v T, err error) T {
	if err != nil {
		panic(err)
	}
	return v
}

// isolate hides the developer's cloud credentials, and the metadata services.
func isolate(t *testing.T) {
	t.Helper()
	for _, entry := range os.Environ() {
		name, _, _ := strings.Cut(entry, "=")
		if strings.HasPrefix(name, "AWS_") || strings.HasPrefix(name, "AZURE_") || strings.HasPrefix(name, "GOOGLE_") {
			t.Setenv(name, "")
		}
	}
	t.Setenv("HOME", t.TempDir())
	t.Setenv("AWS_CONFIG_FILE", os.DevNull)
	t.Setenv("AWS_SHARED_CREDENTIALS_FILE", os.DevNull)
	t.Setenv("AWS_EC2_METADATA_DISABLED", "true")
	t.Setenv("GCE_METADATA_HOST", "127.0.0.1:1")
}

func writeFile(t *testing.T, content string) string {
	t.Helper()
	path := filepath.Join(t.TempDir(), "file")
	if err := os.WriteFile(path, []byte(content), 0o600); err != nil {
		t.Fatal(err)
	}
	return path
}

// A fakeCloud stands in for every token endpoint, on loopback.
type fakeCloud struct {
	client *http.Client
	key    *rsa.PrivateKey

	mu     sync.Mutex
	refuse bool
	// asked holds the URL, the Authorization header and the form of each token
	// request, with a JWT that key signed replaced by its issuer.
	asked []map[string]string
}

func newFakeCloud(t *testing.T, key *rsa.PrivateKey) *fakeCloud {
	t.Helper()
	c := &fakeCloud{key: key}
	server := httptest.NewServer(c)
	t.Cleanup(server.Close)
	c.client = &http.Client{Transport: roundTripper(func(r *http.Request) (*http.Response, error) {
		r = r.Clone(r.Context())
		r.Host, r.URL.Scheme, r.URL.Host = r.URL.Host, "http", server.Listener.Addr().String()
		return server.Client().Transport.RoundTrip(r)
	})}
	return c
}

func (c *fakeCloud) ServeHTTP(w http.ResponseWriter, r *http.Request) {
	w.Header().Set("Content-Type", "application/json")
	if tenant, ok := strings.CutSuffix(r.URL.Path, "/v2.0/.well-known/openid-configuration"); ok {
		base := "https://" + r.Host + tenant
		_, _ = fmt.Fprintf(w, `{"issuer":"%[1]s/v2.0","authorization_endpoint":"%[1]s/authorize","token_endpoint":"%[1]s/token"}`, base)
		return
	}
	_ = r.ParseForm()
	seen := map[string]string{"url": r.Host + r.URL.Path, "authorization": r.Header.Get("Authorization")}
	for name, list := range r.PostForm {
		seen[name] = strings.Join(list, " ")
		if signed, err := jwt.Parse(list[0], func(*jwt.Token) (any, error) { return &c.key.PublicKey, nil }); err == nil {
			seen[name] = "signed by " + must(signed.Claims.GetIssuer())
			seen["kid"], _ = signed.Header["kid"].(string)
			seen["x5c"] = fmt.Sprint(signed.Header["x5c"])
		}
	}
	c.mu.Lock()
	defer c.mu.Unlock()
	c.asked = append(c.asked, seen)
	if c.refuse {
		w.WriteHeader(http.StatusBadRequest)
		_, _ = fmt.Fprintf(w, `{"error":"invalid_client","error_description":"AADSTS7000215: %s, trace %d"}`, password, len(c.asked))
		return
	}
	_, _ = fmt.Fprintf(w, `{"access_token":"token-%d","token_type":"Bearer","expires_in":3600}`, len(c.asked))
}

// A session sends requests through a Login to a cluster that echoes the token.
type session struct {
	*transport
	url  string
	skew time.Duration
}

func newSession(t *testing.T, l Login) *session {
	t.Helper()
	cluster := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		w.Header().Set("Token", strings.TrimPrefix(r.Header.Get("Authorization"), "Bearer "))
		if r.URL.Path == "/reject" {
			w.WriteHeader(http.StatusUnauthorized)
		}
	}))
	t.Cleanup(cluster.Close)
	s := &session{transport: l.Wrap(cluster.Client().Transport).(*transport), url: cluster.URL}
	s.now = func() time.Time { return time.Now().Add(s.skew) }
	return s
}

// advance moves the clock, once any fetch has ended.
func (s *session) advance(d time.Duration) {
	s.mu.Lock()
	running := s.running
	s.mu.Unlock()
	if running != nil {
		<-running
	}
	s.skew += d
}

func (s *session) get(ctx context.Context, path string) (string, error) {
	resp, err := s.RoundTrip(must(http.NewRequestWithContext(ctx, http.MethodGet, s.url+path, nil)))
	if err != nil {
		return "", err
	}
	return resp.Header.Get("Token"), resp.Body.Close()
}

func (s *session) expect(t *testing.T, path, want, reason string) {
	t.Helper()
	if got, err := s.get(t.Context(), path); err != nil || got != want {
		t.Errorf("%s: the cluster got %q (error: %v), want %q", reason, got, err, want)
	}
}

func TestLogins(t *testing.T) {
	isolate(t)
	key := must(rsa.GenerateKey(rand.Reader, 2048))
	keyPEM := string(pem.EncodeToMemory(&pem.Block{Type: "PRIVATE KEY", Bytes: must(x509.MarshalPKCS8PrivateKey(key))}))
	template := &x509.Certificate{SerialNumber: big.NewInt(1), NotAfter: time.Now().Add(time.Hour)}
	leaf := must(x509.CreateCertificate(rand.Reader, template, template, &key.PublicKey, key))
	issuer := must(x509.CreateCertificate(rand.Reader, template, template, &must(rsa.GenerateKey(rand.Reader, 2048)).PublicKey, key))
	certificate, chain := keyPEM, []string{}
	for _, der := range [][]byte{leaf, issuer} {
		certificate += string(pem.EncodeToMemory(&pem.Block{Type: "CERTIFICATE", Bytes: der}))
		chain = append(chain, base64.StdEncoding.EncodeToString(der))
	}

	type fields = map[string]string
	asJSON := func(f fields) []byte { return must(json.Marshal(f)) }
	googleKey := asJSON(fields{"type": "service_account", "client_email": "ci@example.com", "private_key": keyPEM})
	t.Setenv("GOOGLE_APPLICATION_CREDENTIALS", writeFile(t, string(googleKey)))
	t.Setenv("AZURE_FEDERATED_TOKEN_FILE", writeFile(t, "pod-token"))
	t.Setenv("AZURE_TENANT_ID", "pod-tenant")
	t.Setenv("AZURE_CLIENT_ID", "pod-client")
	const oidc = " openid offline_access profile"

	for name, tc := range map[string]struct {
		config Config
		want   fields
	}{
		"Google key": {
			Config{Type: common.IdentityGoogle, Credentials: []byte(googleKey)},
			fields{"url": "oauth2.googleapis.com/token", "assertion": "signed by ci@example.com"},
		},
		"Google default credentials": {
			Config{Type: common.IdentityGoogle},
			fields{"assertion": "signed by ci@example.com"},
		},
		"Azure secret, for the plugin's server": {
			Config{
				Type:        common.IdentityAzureServicePrincipal,
				Credentials: asJSON(fields{"tenantId": "t", "clientId": "c", "clientSecret": password}),
				Exec:        &clientcmdapi.ExecConfig{Args: []string{"get-token", "--server-id", "server"}},
			},
			fields{"url": "login.microsoftonline.com/t/token", "client_id": "c", "client_secret": password, "scope": "server/.default" + oidc},
		},
		"Azure certificate": {
			Config{Type: common.IdentityAzureServicePrincipal, Credentials: asJSON(fields{"tenantId": "t", "clientId": "c", "clientCertificate": certificate})},
			fields{"client_assertion": "signed by c", "x5c": fmt.Sprint(chain), "scope": aksServerID + "/.default" + oidc},
		},
		"Azure certificate file": {
			Config{Type: common.IdentityAzureServicePrincipal, Credentials: asJSON(fields{"tenantId": "t", "clientId": "c", "clientCertificate": writeFile(t, certificate)})},
			fields{"client_assertion": "signed by c"},
		},
		"Azure workload": {
			Config{Type: common.IdentityAzureWorkload, Credentials: asJSON(fields{
				"tenantId": "t", "clientId": "c", "serverId": "server", "authorityHost": "https://login.microsoftonline.us/", "federatedTokenFile": writeFile(t, "federated"),
			})},
			fields{"url": "login.microsoftonline.us/t/token", "client_id": "c", "client_assertion": "federated", "scope": "server/.default" + oidc},
		},
		"Azure workload from the Pod": {
			Config{Type: common.IdentityAzureWorkload},
			fields{"url": "login.microsoftonline.com/pod-tenant/token", "client_id": "pod-client", "client_assertion": "pod-token"},
		},
		"Upbound token with a newline": {
			Config{Type: common.IdentityUpbound, Credentials: []byte(password + "\n"), Exec: &clientcmdapi.ExecConfig{Args: []string{"organization", "token", "a&b"}}},
			fields{
				"url": "auth.upbound.io/apis/tokenexchange.upbound.io/v1alpha1/orgscopedtokens", "authorization": "Bearer " + password,
				"subject_token": password, "scope": "upbound:org:a&b", "audience": "upbound:spaces:api upbound:spaces:controlplanes",
			},
		},
		"Upbound organization from the variable": {
			Config{Type: common.IdentityUpbound, Credentials: []byte(password), Exec: &clientcmdapi.ExecConfig{
				Args: []string{"org", "token", "other"}, Env: []clientcmdapi.ExecEnvVar{{Name: "ORGANIZATION", Value: "acme"}},
			}},
			fields{"scope": "upbound:org:acme"},
		},
		"Nebius": {
			Config{Type: common.IdentityNebius, Credentials: asJSON(fields{"account_id": "account", "public_key_id": "key", "private_key": keyPEM})},
			fields{"url": "auth.eu.nebius.com/oauth2/token/exchange", "subject_token": "signed by account", "kid": "key", "grant_type": "urn:ietf:params:oauth:grant-type:token-exchange"},
		},
	} {
		t.Run(name, func(t *testing.T) {
			cloud := newFakeCloud(t, key)
			tc.config.Client = cloud.client
			s := newSession(t, must(New(tc.config)))
			if len(cloud.asked) != 0 {
				t.Fatal("New fetched a token")
			}

			var wg sync.WaitGroup
			for range 5 {
				wg.Go(func() { s.expect(t, "/", "token-1", "concurrent requests share a token") })
			}
			wg.Wait()
			if len(cloud.asked) != 1 {
				t.Fatalf("made %d token requests, want 1", len(cloud.asked))
			}
			got := fields{}
			for k := range tc.want {
				got[k] = cloud.asked[0][k]
			}
			if diff := cmp.Diff(tc.want, got); diff != "" {
				t.Errorf("token request (-want +got):\n%s", diff)
			}
			s.advance(30 * time.Minute)
			s.expect(t, "/", "token-1", "a valid token is kept")
			s.advance(time.Hour)
			s.expect(t, "/", "token-2", "an expired token is replaced")

			cloud.refuse = true
			s.advance(time.Hour)
			_, first := s.get(t.Context(), "/")
			s.advance(time.Hour)
			_, second := s.get(t.Context(), "/")
			if first == nil || second == nil || first.Error() != second.Error() || strings.Contains(first.Error(), password) {
				t.Errorf("refusals must be stable and show no credentials, got %v and %v", first, second)
			}
		})
	}
}

func TestGoogleAccessToken(t *testing.T) {
	s := newSession(t, must(New(Config{Type: common.IdentityGoogle, Credentials: []byte("ya29.token\n")})))
	s.expect(t, "/", "ya29.token", "credentials that are not JSON are the token")
}

func TestAWS(t *testing.T) {
	isolate(t)
	var assumed int
	sts := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		if r.FormValue("WebIdentityToken") != "pod-token" || r.FormValue("RoleArn") != os.Getenv("AWS_ROLE_ARN") {
			w.WriteHeader(http.StatusForbidden)
			return
		}
		assumed++
		_, _ = fmt.Fprintf(w, `<AssumeRoleWithWebIdentityResponse><AssumeRoleWithWebIdentityResult><Credentials>
<AccessKeyId>KEY%d</AccessKeyId><SecretAccessKey>secret</SecretAccessKey><SessionToken>session</SessionToken><Expiration>%s</Expiration>
</Credentials></AssumeRoleWithWebIdentityResult></AssumeRoleWithWebIdentityResponse>`, assumed, time.Now().Add(time.Hour).UTC().Format(time.RFC3339))
	}))
	defer sts.Close()
	t.Setenv("AWS_ENDPOINT_URL_STS", sts.URL)
	t.Setenv("AWS_ROLE_ARN", "arn:aws:iam::111122223333:role/deployer")
	t.Setenv("AWS_WEB_IDENTITY_TOKEN_FILE", writeFile(t, "pod-token"))

	s := newSession(t, must(New(Config{Type: common.IdentityAWS, Cluster: "arn:aws:eks:eu-west-1:111122223333:cluster/prod"})))
	for _, step := range []struct {
		after time.Duration
		key   string
	}{{0, "KEY1"}, {10 * time.Minute, "KEY1"}, {10 * time.Minute, "KEY2"}} {
		s.advance(step.after)
		encoded, ok := strings.CutPrefix(must(s.get(t.Context(), "/")), "k8s-aws-v1.")
		if !ok {
			t.Fatalf("not an EKS token: %s", encoded)
		}
		signed := must(url.Parse(string(must(base64.RawURLEncoding.DecodeString(encoded)))))
		query := signed.Query()
		scope := strings.Split(query.Get("X-Amz-Credential"), "/")
		want := []string{"GetCallerIdentity", "host;x-k8s-aws-id", "60", step.key, "eu-west-1", awsSignature(signed, "prod")}
		got := []string{query.Get("Action"), query.Get("X-Amz-SignedHeaders"), query.Get("X-Amz-Expires"), scope[0], scope[2], query.Get("X-Amz-Signature")}
		if diff := cmp.Diff(want, got); diff != "" {
			t.Errorf("signed request (-want +got):\n%s", diff)
		}
	}

	const eksctl = "prod.eu-west-1.eksctl.io"
	for reason, tc := range map[string]struct{ cluster, args, ownRegion, region string }{
		"eksctl with the AWS CLI":       {eksctl, "eks get-token --cluster-name prod --region eu-west-1", "", "eu-west-1"},
		"eksctl with the authenticator": {eksctl, "token -i prod", "", "us-east-1"},
		"the authenticator's long flag": {eksctl, "token --cluster-id=prod", "", "us-east-1"},
		"the provider's region wins":    {eksctl, "eks get-token --cluster-name prod --region eu-west-1", "us-west-2", "us-west-2"},
		"an ARN beats stale arguments":  {"arn:aws:eks:eu-west-1:111122223333:cluster/prod", "--cluster-name old --region eu-west-2", "", "eu-west-1"},
		"a name beats stale arguments":  {"prod", "--cluster-name old --region eu-west-2", "", "us-east-1"},
	} {
		t.Setenv("AWS_REGION", tc.ownRegion)
		login := must(New(Config{Type: common.IdentityAWS, Cluster: tc.cluster, Exec: &clientcmdapi.ExecConfig{Args: strings.Fields(tc.args)}}))
		encoded := strings.TrimPrefix(must(newSession(t, login).get(t.Context(), "/")), "k8s-aws-v1.")
		signed := must(url.Parse(string(must(base64.RawURLEncoding.DecodeString(encoded)))))
		got := []string{strings.Split(signed.Query().Get("X-Amz-Credential"), "/")[2], signed.Query().Get("X-Amz-Signature")}
		if diff := cmp.Diff([]string{tc.region, awsSignature(signed, "prod")}, got); diff != "" {
			t.Errorf("%s: region and signature (-want +got):\n%s", reason, diff)
		}
	}
}

func TestAWSRoleChain(t *testing.T) {
	isolate(t)
	const hub, spoke = "arn:aws:iam::111122223333:role/hub", "arn:aws:iam::444455556666:role/spoke"
	// Each role trusts the key before it, and the last needs an external ID too.
	keys := map[string]string{"OWN " + hub + " ": "HUB", "HUB " + spoke + " agreed": "SPOKE"}
	sts := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		_, caller, _ := strings.Cut(r.Header.Get("Authorization"), "Credential=")
		caller, _, _ = strings.Cut(caller, "/")
		key := keys[caller+" "+r.FormValue("RoleArn")+" "+r.FormValue("ExternalId")]
		if key == "" {
			http.Error(w, `<ErrorResponse><Error><Code>AccessDenied</Code></Error></ErrorResponse>`, http.StatusForbidden)
			return
		}
		_, _ = fmt.Fprintf(w, `<AssumeRoleResponse><AssumeRoleResult><Credentials>
<AccessKeyId>%s</AccessKeyId><SecretAccessKey>secret</SecretAccessKey><SessionToken>session</SessionToken><Expiration>%s</Expiration>
</Credentials></AssumeRoleResult></AssumeRoleResponse>`, key, time.Now().Add(time.Hour).UTC().Format(time.RFC3339))
	}))
	defer sts.Close()
	t.Setenv("AWS_ENDPOINT_URL_STS", sts.URL)
	t.Setenv("AWS_ACCESS_KEY_ID", "OWN")
	t.Setenv("AWS_SECRET_ACCESS_KEY", "own")
	login := func(externalID string) (string, error) {
		roles := []common.AssumeRole{{RoleARN: hub}, {RoleARN: spoke, ExternalID: externalID}}
		return newSession(t, must(New(Config{Type: common.IdentityAWS, Cluster: "prod", Roles: roles}))).get(t.Context(), "/")
	}

	signed := must(url.Parse(string(must(base64.RawURLEncoding.DecodeString(strings.TrimPrefix(must(login("agreed")), "k8s-aws-v1."))))))
	if query := signed.Query(); !strings.HasPrefix(query.Get("X-Amz-Credential"), "SPOKE/") || query.Get("X-Amz-Signature") != awsSignature(signed, "prod") {
		t.Errorf("want a token that the last role has signed, got %s", signed)
	}
	if _, err := login("wrong"); err == nil || !strings.Contains(err.Error(), "assumeRoleChain[1] (AccessDenied)") {
		t.Errorf("got %v", err)
	}
}

// awsSignature is the signature that STS expects when EKS forwards a token.
func awsSignature(signed *url.URL, cluster string) string {
	query := signed.Query()
	query.Del("X-Amz-Signature")
	request := fmt.Sprintf("GET\n/\n%s\nhost:%s\nx-k8s-aws-id:%s\n\nhost;x-k8s-aws-id\n%x", query.Encode(), signed.Host, cluster, sha256.Sum256(nil))
	_, scope, _ := strings.Cut(query.Get("X-Amz-Credential"), "/")
	text := fmt.Sprintf("AWS4-HMAC-SHA256\n%s\n%s\n%x", query.Get("X-Amz-Date"), scope, sha256.Sum256([]byte(request)))
	sum := []byte("AWS4secret")
	for _, part := range append(strings.Split(scope, "/"), text) {
		mac := hmac.New(sha256.New, sum)
		mac.Write([]byte(part))
		sum = mac.Sum(nil)
	}
	return fmt.Sprintf("%x", sum)
}

func TestRefresh(t *testing.T) {
	cloud := newFakeCloud(t, must(rsa.GenerateKey(rand.Reader, 2048)))
	s := newSession(t, must(New(Config{
		Type: common.IdentityUpbound, Credentials: []byte(password), Client: cloud.client,
		Exec: &clientcmdapi.ExecConfig{Args: []string{"org", "token", "acme"}},
	})))
	s.expect(t, "/reject", "token-1", "the first request fetches")
	s.advance(fetchPause)
	s.expect(t, "/", "token-2", "a rejected token is replaced")

	cloud.refuse = true
	s.advance(time.Hour - refreshMargin/2)
	s.expect(t, "/", "token-2", "a token that is about to expire still serves")
	s.advance(0)
	s.expect(t, "/", "token-2", "it outlasts a failed refresh")
	if len(cloud.asked) != 3 {
		t.Errorf("made %d token requests, want 3: one early refresh", len(cloud.asked))
	}
}

func TestBadCredentials(t *testing.T) {
	for name, c := range map[string]Config{
		"unknown type":             {Type: "Other"},
		"Google, not JSON":         {Type: common.IdentityGoogle, Credentials: []byte(`{"private_key": ` + password)},
		"Google, no type":          {Type: common.IdentityGoogle, Credentials: []byte(`{}`)},
		"Azure, injected":          {Type: common.IdentityAzureServicePrincipal},
		"Azure, no tenant":         {Type: common.IdentityAzureServicePrincipal, Credentials: []byte(`{"clientSecret":"` + password + `"}`)},
		"AWS, from a Secret":       {Type: common.IdentityAWS, Cluster: "prod", Credentials: []byte(password)},
		"AWS, no cluster name":     {Type: common.IdentityAWS},
		"Upbound, injected":        {Type: common.IdentityUpbound},
		"Upbound, no organization": {Type: common.IdentityUpbound, Credentials: []byte(password)},
		"Nebius, no PEM":           {Type: common.IdentityNebius, Credentials: []byte(`{"account_id":"a","public_key_id":"k","private_key":"` + password + `"}`)},
	} {
		if _, err := New(c); err == nil || strings.Contains(err.Error(), password) {
			t.Errorf("%s: want an error that shows no credentials, got %v", name, err)
		}
	}
}
