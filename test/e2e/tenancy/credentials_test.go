package tenancy_test

import (
	"encoding/base64"
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/providerhelm/provider-helm/test/charthost"
	"github.com/providerhelm/provider-helm/test/harness"
)

// namespacedConfig applies a ProviderConfig, and returns the patch that uses it.
func namespacedConfig(c *harness.Case, name, credentials string) string {
	c.Control.Apply(c.T, c.Expand(`{apiVersion: helm.m.crossplane.io/v1beta1, kind: ProviderConfig,
		metadata: {namespace: "${NS}", name: `+name+`}, spec: {credentials: `+credentials+`}}`))
	return using("ProviderConfig", name)
}

// kubeconfigAs returns a kubeconfig for the target with another user.
func kubeconfigAs(c *harness.Case, user string) []byte {
	cfg := c.Target.Config()
	return fmt.Appendf(nil, `{apiVersion: v1, kind: Config, current-context: a, contexts: [{name: a, context: {cluster: a, user: a}}],
  clusters: [{name: a, cluster: {server: %q, certificate-authority-data: %s}}], users: [{name: a, user: %s}]}`,
		cfg.Host, base64.StdEncoding.EncodeToString(cfg.CAData), user)
}

// The same credentials work in a cluster-scoped config, and with the flag.
func TestNamespacedConfigCannotReachIntoTheProvidersPod(t *testing.T) {
	t.Parallel()
	c, dir, chart := ownProvider(t), t.TempDir(), served(t, sample())
	token, reply, ran := filepath.Join(dir, "token"), filepath.Join(dir, "reply"), filepath.Join(dir, "ran")
	bearer := c.Target.Config().BearerToken
	harness.Must(t, os.WriteFile(token, []byte(bearer), 0o600))
	harness.Must(t, os.WriteFile(reply, []byte(`{"apiVersion": "client.authentication.k8s.io/v1", "kind": "ExecCredential", "status": {"token": "`+bearer+`"}}`), 0o600))
	c.ProviderConfigs("exec", kubeconfigAs(c, `{exec: {apiVersion: client.authentication.k8s.io/v1, interactiveMode: Never, command: sh, args: [-c, "touch `+ran+`; cat `+reply+`"]}}`))
	c.ProviderConfigs("file", kubeconfigAs(c, `{tokenFile: "`+token+`"}`))
	env := []string{"TARGET=" + string(c.Target.Kubeconfig())}
	c.StartProviderWith(harness.ProviderOptions{Env: env})

	// Its connection is in the pool by the time that the namespaced one is tried.
	c.Release(harness.Namespaced, "trusted", chart, using("ClusterProviderConfig", "file")).Wait(harness.Ready)
	var releases []*harness.Release
	for cause, config := range map[string]string{
		"exec":        using("ProviderConfig", "exec"),
		"tokenFile":   using("ProviderConfig", "file"),
		"Filesystem":  namespacedConfig(c, "filesystem", `{source: Filesystem, fs: {path: "`+c.Target.KubeconfigPath+`"}}`),
		"Environment": namespacedConfig(c, "environment", `{source: Environment, env: {name: TARGET}}`),
	} {
		r := c.Release(harness.Namespaced, strings.ToLower(cause), chart, config)
		r.Wait(refused(cause, "--allow-unsafe-namespaced-credentials"))
		releases = append(releases, r)
	}
	if _, err := os.Stat(ran); !os.IsNotExist(err) {
		t.Errorf("the kubeconfig's command ran: %v", err)
	}

	c.Provider.Terminate(t)
	c.StartProviderWith(harness.ProviderOptions{Env: env, Args: []string{"--allow-unsafe-namespaced-credentials"}})
	for _, r := range releases {
		r.Wait(harness.Ready, harness.History("deployed"))
	}
}

func TestNamespacedConfigReadsOnlyItsOwnSecrets(t *testing.T) {
	t.Parallel()
	c, other := harness.New(t), harness.New(t)
	config := namespacedConfig(c, "borrowed", other.Expand(`{source: Secret, secretRef: {namespace: "${NS}", name: "${NS}", key: kubeconfig}}`))
	c.Release(harness.Namespaced, "web", served(t, sample()), config).Wait(refused(c.Namespace + "/" + other.Namespace))
}

func TestOnlyTrustedNamespacesUseTheProvidersOwnIdentity(t *testing.T) {
	t.Parallel()
	host := charthost.New(t, charthost.Options{TLS: true, Username: "provider", Password: chartPassword, Bearer: true})
	oci, _ := host.Push(sample())
	docker := t.TempDir()
	harness.Must(t, os.WriteFile(filepath.Join(docker, "config.json"),
		fmt.Appendf(nil, `{"auths": {%q: {"username": "provider", "password": %q}}}`, strings.TrimPrefix(host.OCI, "oci://"), chartPassword), 0o600))

	c := ownProvider(t)
	c.Target = c.Control
	c.ProviderConfigs(c.Namespace, c.Control.Kubeconfig())
	c.ConfigMap("ca", map[string]string{"ca.crt": string(host.CABundle())})
	private := func(s harness.Scope) string {
		return at(oci+":1.0.0") + `caBundle: {configMapKeyRef: ` + s.KeyRef("ca", "") + `}`
	}
	c.InNamespace("victim").Secret("private", map[string]string{"password": chartPassword})
	prying := served(t, sampleWith(c.Expand(`{apiVersion: v1, kind: Secret, metadata: {name: copy}, data: {{ toJson (lookup "v1" "Secret" "${NS}-victim" "private").data }} }`)))
	public, injected := served(t, sample()), namespacedConfig(c, "injected", `{source: InjectedIdentity}`)
	c.Control.Apply(t, `{apiVersion: helm.m.crossplane.io/v1beta1, kind: ClusterProviderConfig, metadata: {name: injected}, spec: {credentials: {source: InjectedIdentity}}}`)
	env := []string{"DOCKER_CONFIG=" + docker}

	restart := func(args ...string) {
		c.Provider.Terminate(t)
		c.StartProviderWith(harness.ProviderOptions{Env: env, Args: args})
	}
	copied := c.Ref("v1", "Secret", "copy")

	c.StartProviderWith(harness.ProviderOptions{Env: env, Args: []string{"--multi-tenant", "--trusted-namespaces=*"}})
	c.Release(harness.ClusterScoped, "admin", private(harness.ClusterScoped)).Wait(harness.Ready)
	c.Release(harness.Namespaced, "granted", public, using("ClusterProviderConfig", "injected")).Wait(harness.Ready)
	registry := c.Release(harness.Namespaced, "registry", private(harness.Namespaced))
	identity := c.Release(harness.Namespaced, "identity", prying, injected)
	registry.Wait(refused("401"))
	identity.Wait(refused("--multi-tenant"))

	restart()
	registry.Wait(harness.Ready)
	identity.Wait(refused("InjectedIdentity", "--trusted-namespaces"))
	if c.Target.Get(t, copied) != nil {
		t.Fatal("the tenant got another namespace's Secret")
	}

	const trust = "--trusted-namespaces=other, case-*"
	restart(trust)
	identity.Wait(harness.Ready)
	preflight := harness.Command{Kubeconfig: c.Control.Kubeconfig()}
	preflight.Run(t, "preflight", identity.Name, trust).Expect(t, 0)
	preflight.Run(t, "preflight", identity.Name).Expect(t, 1, "--trusted-namespaces")

	// Trust that is withdrawn stops upgrades and uninstalls alike.
	restart()
	identity.Wait(harness.NotSynced("--trusted-namespaces"), harness.Condition("Ready", "True"))
	identity.Delete()
	identity.Wait(harness.NotSynced("cannot uninstall", "--trusted-namespaces"), harness.History("deployed"))
	if c.Target.Get(t, copied) == nil {
		t.Error("the refusal removed the release's objects")
	}
}
