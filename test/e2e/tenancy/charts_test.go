package tenancy_test

import (
	"fmt"
	"net/http"
	"net/http/httptest"
	"os"
	"path/filepath"
	"testing"

	"github.com/providerhelm/provider-helm/test/charthost"
	"github.com/providerhelm/provider-helm/test/harness"
)

const chartPassword = "password-of-the-chart-host"

var chartLogin = map[string]string{"username": "team", "password": chartPassword}

func TestPrivateChartStaysWithTheNamespaceThatHasTheLogin(t *testing.T) {
	t.Parallel()
	host := charthost.New(t, charthost.Options{Username: "team", Password: chartPassword, Bearer: true})
	url := host.Add(sample())
	oci, digest := host.Push(sample())
	owner, other := harness.New(t), harness.New(t)
	owner.Secret("login", chartLogin)

	for name, chart := range map[string]string{
		"url":        `url: "` + url + `"`,
		"repository": `repository: "` + host.URL + `", name: sample, version: 1.0.0`,
		"oci":        `url: "` + oci + `@` + digest + `"`,
	} {
		anonymous, withLogin := `{plainHTTP: true, chart: {`+chart+`}}`, `{plainHTTP: true, chart: {pullSecretRef: {name: login}, `+chart+`}}`
		owner.Release(harness.Namespaced, name, withLogin).Wait(harness.Ready, hides(owner, chartPassword))
		other.Release(harness.Namespaced, name, anonymous).Wait(refused("401"))
		other.Release(harness.Namespaced, name+"-namesake", withLogin).Wait(refused(other.Namespace + "/login"))
	}
}

func TestChartCredentialsOfANamespacedConfigAreItsOwn(t *testing.T) {
	t.Parallel()
	host := charthost.New(t, charthost.Options{Username: "team", Password: chartPassword})
	chart := at(host.Add(sample()))
	owner, other := harness.New(t), harness.New(t)
	owner.Secret("login", chartLogin)
	credentials := `chartCredentials: [{prefix: "` + host.URL + `", secretRef: {name: login, namespace: ` + owner.Namespace + `}}]`
	for _, c := range []*harness.Case{owner, other} {
		c.EditConfig(harness.Namespaced, "ProviderConfig", credentials)
	}

	owner.Release(harness.Namespaced, "web", chart).Wait(harness.Ready)
	owner.Release(harness.Namespaced, "insecure", chart+"insecureSkipTLSVerify: true").Wait(refused("401"))
	other.Release(harness.Namespaced, "web", chart).Wait(refused(other.Namespace + "/login"))
}

func TestLoginGoesOnlyToItsOwnHost(t *testing.T) {
	t.Parallel()
	host, mirror := charthost.New(t, charthost.Options{Username: "team", Password: chartPassword}), charthost.New(t, charthost.Options{})
	mirrored := mirror.Add(sample())
	host.List("sample", "1.0.0", mirrored, "")
	c := harness.New(t)
	c.Secret("login", chartLogin)

	for name, chart := range map[string]string{
		"index":    `repository: "` + host.URL + `", name: sample`,
		"redirect": `url: "` + host.Redirect("moved.tgz", mirrored) + `"`,
	} {
		c.Release(harness.Namespaced, name, `chart: {pullSecretRef: {name: login}, `+chart+`}`).Wait(harness.Ready)
	}
	for _, r := range mirror.Log() {
		if r.Header.Get("Authorization") != "" {
			t.Errorf("the mirror got a login with %s", r.Path)
		}
	}
}

func TestHTTPSNeverFallsBackToHTTP(t *testing.T) {
	t.Parallel()
	secure, plain := charthost.New(t, charthost.Options{TLS: true}), charthost.New(t, charthost.Options{})
	redirect := secure.Redirect("moved.tgz", plain.Add(sample()))
	oci, _ := plain.Push(sample())
	c := harness.New(t)
	c.ConfigMap("ca", map[string]string{"ca.crt": string(secure.CABundle())})

	c.Release(harness.Namespaced, "redirect", at(redirect)+`caBundle: {configMapKeyRef: {name: ca}}`).Wait(refused("plainHTTP"))
	c.Release(harness.Namespaced, "registry", at(oci+":1.0.0")).Wait(refused("plainHTTP"))
	if n := plain.Requests(); n > 0 {
		t.Errorf("%d requests were sent without TLS", n)
	}
}

func TestAHostsAnswerIsNeverQuoted(t *testing.T) {
	t.Parallel()
	const page = "page-for-insiders"
	host := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		if r.URL.Path == "/error.tgz" {
			w.WriteHeader(http.StatusInternalServerError)
		}
		_, _ = fmt.Fprintf(w, "apiVersion: v1\nentries: %s\n", page)
	}))
	t.Cleanup(host.Close)
	c := harness.New(t)

	for name, chart := range map[string]string{
		"error":   at(host.URL + "/error.tgz"),
		"archive": at(host.URL + "/page.tgz"),
		"index":   `chart: {repository: "` + host.URL + `", name: sample}`,
	} {
		c.Release(harness.Namespaced, name, chart).Wait(refused(), harness.NotReady("ChartUnavailable"), harness.Event("Warning"), hides(c, page))
	}
}

// Each input names a file that the provider could read, and that would deploy.
func TestInputsCannotReadTheProvidersFiles(t *testing.T) {
	t.Parallel()
	dir := t.TempDir()
	file := func(name string, data []byte) string {
		path := filepath.Join(dir, name)
		harness.Must(t, os.WriteFile(path, data, 0o600))
		return path
	}
	withSchema := sample()
	withSchema.Files["values.schema.json"] = `{"$ref": "file://` + file("schema.json", []byte("{}")) + `"}`
	c := harness.New(t)
	c.ConfigMap("patches", map[string]string{
		"patch.yaml": `patches: [{target: {kind: ConfigMap}, path: "` + file("patch.yaml", []byte(`[{"op": "add", "path": "/data/a", "value": "b"}]`)) + `"}]`,
	})

	for name, tc := range map[string]struct{ forProvider, cause string }{
		"chart":  {at("file://" + file("sample.tgz", sample().Archive())), "oci"},
		"patch":  {served(t, sample()) + `patchesFrom: [{configMapKeyRef: {name: patches}}]`, "path"},
		"schema": {served(t, withSchema), "$ref"},
		"env":    {served(t, sampleWith(`# {{ env "KUBECONFIG" }}`)), `"env"`},
	} {
		c.Release(harness.Namespaced, name, tc.forProvider).Wait(refused(tc.cause))
	}
}
