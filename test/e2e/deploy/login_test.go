package deploy_test

import (
	"encoding/base64"
	"fmt"
	"strings"
	"testing"

	"github.com/providerhelm/provider-helm/test/charthost"
	"github.com/providerhelm/provider-helm/test/harness"
)

const username, password = "robot", "right-password"

func login(password string) map[string]string {
	return map[string]string{"username": username, "password": password}
}

func TestAPrivateHostIsReachedWithItsLoginAndCertificate(t *testing.T) {
	t.Parallel()
	c := harness.New(t)
	host := charthost.New(t, charthost.Options{TLS: true, Username: username, Password: password, Bearer: true})
	url := host.Add(sample("1.0.0"))
	oci, _ := host.Push(sample("1.0.0"))
	c.Secret("login", login(password))
	c.ConfigMap("ca", map[string]string{"ca.crt": string(host.CABundle())})
	c.Control.Apply(t, fmt.Sprintf(`{apiVersion: v1, kind: Secret, type: kubernetes.io/dockerconfigjson, metadata: {name: docker, namespace: %s},
		stringData: {.dockerconfigjson: '{"auths": {%q: {"auth": %q}}}'}}`,
		c.Namespace, strings.TrimPrefix(host.OCI, "oci://"), base64.StdEncoding.EncodeToString([]byte(username+":"+password))))

	repository := c.Release(harness.ClusterScoped, "repository", fields(
		fmt.Sprintf("chart: {repository: %q, name: sample, pullSecretRef: %s}", host.URL, harness.ClusterScoped.KeyRef("login", "")),
		"caBundle: {configMapKeyRef: "+harness.ClusterScoped.KeyRef("ca", "")+"}"))
	registry := c.Release(harness.Namespaced, "registry", fields(
		fmt.Sprintf("chart: {url: %q, pullSecretRef: {name: docker}}", oci), "caBundle: {configMapKeyRef: {name: ca}}"))
	repository.Wait(at(1, "1.0.0"))
	registry.Wait(at(1, "1.0.0"))

	// What others have downloaded is no way round the checks.
	archive := c.Release(harness.Namespaced, "archive", fromURL(url))
	archive.Wait(harness.NotSynced("certificate"), harness.History())
	archive.Edit(`insecureSkipTLSVerify: true`)
	archive.Wait(harness.NotSynced("401"), harness.History())
	archive.Edit(`chart: {pullSecretRef: {name: login}}`)
	archive.Wait(at(1, "1.0.0"))
}

func TestARotatedPullSecretTakesEffect(t *testing.T) {
	t.Parallel()
	c := harness.New(t)
	host := charthost.New(t, charthost.Options{Username: username, Password: password})
	c.Secret("login", login("expired-password"))
	r := c.Release(harness.Namespaced, "web", fmt.Sprintf("chart: {url: %q, pullSecretRef: {name: login}}", host.Add(sample("1.0.0"))))
	r.Wait(harness.NotSynced("401"), harness.History())

	c.Secret("login", login(password))
	r.Wait(at(1, "1.0.0"))
	if shown := r.Describe(); strings.Contains(shown, "-password") {
		t.Errorf("a password is shown:\n%s", shown)
	}
}

func TestChartCredentials(t *testing.T) {
	t.Parallel()
	c := harness.New(t)
	host := charthost.New(t, charthost.Options{Username: username, Password: password})
	c.Secret("right", login(password))
	c.Secret("wrong", login("other"))
	c.ConfigMap("ca", map[string]string{"ca.crt": string(charthost.New(t, charthost.Options{TLS: true}).CABundle())})
	for _, scope := range harness.Scopes {
		c.EditConfig(scope, "ProviderConfig", fmt.Sprintf(`
			chartCredentials:
			- {prefix: "%[1]s", secretRef: {name: wrong, namespace: %[2]s}}
			- {prefix: "%[1]s/team/charts", secretRef: {name: right, namespace: %[2]s}}
			- {prefix: "%[1]s/team", secretRef: {name: wrong, namespace: %[2]s}}`, host.URL, c.Namespace))
	}

	for name, tc := range map[string]struct {
		scope                  harness.Scope
		folder, options, sends string
	}{
		"longest-prefix":      {harness.ClusterScoped, "/team/charts", "{}", password},
		"namespaced":          {harness.Namespaced, "/team/charts", "{}", password},
		"path-boundary":       {harness.ClusterScoped, "/team/charts-old", "{}", "other"},
		"pull-secret-wins":    {harness.Namespaced, "/team/charts", "{chart: {pullSecretRef: {name: wrong}}}", "other"},
		"withheld-plain-http": {harness.ClusterScoped, "/team/charts", "{plainHTTP: true}", ""},
		"withheld-insecure":   {harness.Namespaced, "/team/charts", "{insecureSkipTLSVerify: true}", ""},
		"withheld-ca-bundle":  {harness.Namespaced, "/team/charts", "{caBundle: {configMapKeyRef: {name: ca}}}", ""},
	} {
		t.Run(name, func(t *testing.T) {
			c, path := share(t, c), tc.folder+"/"+name+".tgz"
			r := c.Release(tc.scope, name, fromURL(host.Serve(path, sample("1.0.0").Archive())), "spec: {forProvider: "+tc.options+"}")
			if tc.sends == password {
				r.Wait(at(1, "1.0.0"))
			} else {
				r.Wait(harness.NotSynced("401"), harness.History())
			}

			var want, got string
			if tc.sends != "" {
				want = "Basic " + base64.StdEncoding.EncodeToString([]byte(username+":"+tc.sends))
			}
			for _, request := range host.Log() {
				if sent := request.Header.Get("Authorization"); request.Path == path && sent != "" {
					got = sent
				}
			}
			equal(t, "the login that the host saw", want, got)
		})
	}
}
