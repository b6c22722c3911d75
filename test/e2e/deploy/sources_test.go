package deploy_test

import (
	"encoding/json"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/providerhelm/provider-helm/cluster/local"
	"github.com/providerhelm/provider-helm/test/charthost"
	"github.com/providerhelm/provider-helm/test/githost"
	"github.com/providerhelm/provider-helm/test/harness"
	"github.com/providerhelm/provider-helm/test/registryhost"
	"github.com/providerhelm/provider-helm/test/signer"
)

func publishedAgo(c charthost.Chart, ago time.Duration) charthost.Chart {
	c.Published = time.Now().Add(-ago).Truncate(time.Second)
	return c
}

// The examples run as written, but for their hosts' addresses, their namespace and their
// ProviderConfig, and with a caBundle for the hosts.
func TestExamplesOfSourcesAndTheirPreflight(t *testing.T) {
	t.Parallel()
	shop := publishedAgo(charthost.Sample("shop", "1.4.0"), 100*time.Hour)
	shop.Files = map[string]string{"values-production.yaml": "message: production"}
	git, registry, key, authority := githost.New(t), registryhost.New(t, registryhost.Options{}), signer.NewKey(t), signer.NewAuthority(t)
	commit := git.Commit(shop.Folder("charts/shop"))
	git.Git.Run(t, "tag", "v1.4.0", commit)
	url, digest := registry.Push(t, "helm4", "charts", shop)
	key.Sign(t, signer.Bundle, signer.In(registry, url, digest))
	authority.Sign(t, signer.Bundle, "https://login.example.com", "release@example.com", signer.In(registry, url, digest))
	public := charthost.New(t, charthost.Options{TLS: true})
	public.Add(shop)
	public.Add(publishedAgo(charthost.Sample("shop", "1.5.0"), time.Hour))
	strict := charthost.New(t, charthost.Options{TLS: true, ClientCertificate: true, Username: username, Password: password})
	strict.List("shop", "1.4.0", charthost.New(t, charthost.Options{TLS: true, Username: username, Password: password}).Add(shop), "")

	c := harness.New(t, harness.OwnProvider)
	c.Secret("git-login", map[string]string{"username": githost.Username, "password": githost.Password})
	c.Secret("git-key", map[string]string{"identity": git.Identity, "known_hosts": git.KnownHosts})
	c.Secret("chart-login", login(password))
	c.Secret("chart-client", strict.ClientCertificate().Secret())
	c.ConfigMap("chart-key", map[string]string{"cosign.pub": key.Public})
	c.ConfigMap("sigstore", map[string]string{"trusted_root.json": authority.TrustedRoot})
	c.ConfigMap("ca", map[string]string{"ca.crt": string(slices.Concat(git.CABundle, registry.CABundle, public.CABundle()))})
	loopback := strings.NewReplacer(
		"https://git.example.com/team/ops.git", git.HTTPS, "ssh://git@git.example.com/team/ops.git", git.SSH, "registry.example.com", registry.Address,
		"https://charts.example.com", public.URL, "https://private.example.com", strict.URL, ": default", ": "+c.Namespace,
		"  forProvider:\n", "  forProvider:\n    caBundle: {configMapKeyRef: {name: ca}}\n")

	effects := map[string]harness.Check{
		"git.yaml":            atCommit(commit),
		"git-ssh.yaml":        atCommit(commit),
		"cosign-key.yaml":     harness.Field("status.atProvider.digest", digest),
		"cosign-keyless.yaml": harness.Field("status.atProvider.digest", digest),
		"min-age.yaml":        harness.Field("status.atProvider.newerVersion.version", "1.5.0"),
		"values-files.yaml":   shows(c, "message", "production"),
		"strict-host.yaml":    harness.Ready,
	}
	files, err := filepath.Glob(local.Path("examples", "sources", "*.yaml"))
	harness.Must(t, err)
	equal(t, "examples, each with its expected effect", len(effects), len(files))
	releases := map[string]*harness.Release{}
	for _, file := range files {
		text, err := os.ReadFile(file)
		harness.Must(t, err)
		objs, err := local.Decode([]byte(loopback.Replace(string(text))))
		harness.Must(t, err)
		c.Control.ApplyObjects(t, objs...)
		releases[filepath.Base(file)] = c.Track(objs[0])
	}

	foretells := func(wantCode int, others string, named map[string]string) {
		t.Helper()
		stdout, stderr, code := preflight(t, c.Control.Kubeconfig(), "-o", "json")
		var rows []struct{ Name, Action string }
		harness.Must(t, json.Unmarshal([]byte(stdout), &rows))
		want, got := map[string]string{}, map[string]string{}
		for _, r := range releases {
			if want[r.Name] = named[r.Name]; want[r.Name] == "" {
				want[r.Name] = others
			}
		}
		for _, row := range rows {
			got[row.Name] = row.Action
		}
		equal(t, "actions in "+stdout+stderr, want, got)
		equal(t, "exit code", wantCode, code)
	}
	c.ConfigMap("chart-key", map[string]string{"cosign.pub": string(charthost.NewKeyPair().PublicKey())})
	foretells(1, "Install", map[string]string{"shop-cosign": "Error"})

	c.ConfigMap("chart-key", map[string]string{"cosign.pub": key.Public})
	provider := c.StartProvider()
	for file, r := range releases {
		r.Wait(at(1, "1.4.0"), shows(c, "version", "1.4.0"), effects[file])
	}
	provider.Kill()
	foretells(0, "Nothing", nil)
	git.Commit(map[string]string{"charts/shop/values.yaml": "message: new"})
	foretells(2, "Nothing", map[string]string{"shop-git": "Upgrade"})
}

func TestChartFieldsThatContradictAreRefused(t *testing.T) {
	c, _ := setup(t)
	const git, oci = `git: {url: "https://127.0.0.1:1/ops.git"}`, `url: "oci://127.0.0.1:1/web"`
	for _, scope := range harness.Scopes {
		source, identities := "{secretKeyRef: "+scope.KeyRef("keys", "")+"}", "identities: [{issuer: a, subject: b}]"
		for chart, mention := range map[string]string{
			git + ", " + oci: "one source",
			git + `, repository: "https://127.0.0.1:1", name: web`: "one source",
			git + ", minAge: 1h":                        "minAge",
			git + ", verify: {keyring: " + source + "}": "remove verify",
			"git: {ref: main}":                          "git.url",
			oci + ", minAge: 3d":                        "minAge",
			oci + ", verify: {}":                        "keyring or cosign",
			oci + ", verify: {cosign: {}}":              "either key or identities",
			fmt.Sprintf("%s, verify: {cosign: {key: %s, %s}}", oci, source, identities):     "either key or identities",
			fmt.Sprintf("%s, verify: {cosign: {key: %s, trustedRoot: %[2]s}}", oci, source): "keyless",
			oci + ", verify: {cosign: {identities: [{issuer: a}]}}":                         "subject",
		} {
			if _, err := c.TryRelease(scope, "web", "chart: {"+chart+"}"); err == nil || !strings.Contains(err.Error(), mention) {
				t.Errorf("%s, %s: want an error that mentions %q, got %v", scope, chart, mention, err)
			}
		}
	}
}

func TestOnlyASignedChartReplacesTheRunningOne(t *testing.T) {
	t.Parallel()
	registry, key, stranger := registryhost.New(t, registryhost.Options{}), signer.NewKey(t), signer.NewKey(t)
	for scope, form := range map[harness.Scope]signer.Form{harness.ClusterScoped: signer.Bundle, harness.Namespaced: signer.Tag} {
		t.Run(string(form), func(t *testing.T) {
			t.Parallel()
			c, folder := harness.New(t), strings.ToLower(string(form))
			url, first := registry.Push(t, "helm3", folder, sample("1.0.0"))
			key.Sign(t, form, signer.In(registry, url, first))
			registry.Tag(t, url, first, "stable")
			c.ConfigMap("ca", map[string]string{"ca.crt": string(registry.CABundle)})
			r := c.Release(scope, "web", fmt.Sprintf(`{caBundle: {configMapKeyRef: %s}, chart: {url: "%s:stable", verify: {cosign: {key: {secretKeyRef: %s}}}}}`,
				scope.KeyRef("ca", ""), url, scope.KeyRef("keys", "")))
			r.Wait(harness.NotSynced("chart.verify.cosign.key"), harness.History())
			c.Secret("keys", map[string]string{"cosign.pub": stranger.Public})
			r.Wait(harness.NotSynced("not made by the key"), harness.History())
			c.Secret("keys", map[string]string{"cosign.pub": key.Public})
			r.Wait(at(1, "1.0.0"), harness.Field("status.atProvider.digest", first))

			// The tag is moved to another chart. New values still go with the digest that was verified.
			_, second := registry.Push(t, "helm4", folder, sample("2.0.0"))
			registry.Tag(t, url, second, "stable")
			r.Edit(`values: {message: new}`)
			running := harness.All(revisions(2), shows(c, "version", "1.0.0"), shows(c, "message", "new"), harness.Field("status.atProvider.digest", first))
			r.Wait(harness.Ready, running)

			r.Annotate(refreshRequest, "unsigned")
			r.Wait(harness.NotSynced("no cosign signature", second), running)
			stranger.Sign(t, form, signer.In(registry, url, second))
			r.Annotate(refreshRequest, "wrongly signed")
			r.Wait(harness.NotSynced("not made by the key", second), running)
			key.Sign(t, form, signer.In(registry, url, second))
			r.Annotate(refreshRequest, "signed")
			r.Wait(at(3, "2.0.0"), shows(c, "version", "2.0.0"), harness.Field("status.atProvider.digest", second))
		})
	}
}

func TestMinAgeWaitsAndNeverDowngrades(t *testing.T) {
	c, host := setup(t)
	const waiting = "status.atProvider.newerVersion"
	young := publishedAgo(sample("1.1.0"), time.Hour)
	for _, chart := range []charthost.Chart{publishedAgo(sample("1.0.0"), 100*time.Hour), young, sample("1.2.0")} {
		host.Add(chart)
	}
	heldBack := harness.Field(waiting, fmt.Sprintf(`{"published":%q,"undated":["1.2.0"],"until":%q,"version":"1.1.0"}`,
		young.Published.UTC().Format(time.RFC3339), young.Published.Add(72*time.Hour).UTC().Format(time.RFC3339)))
	r := c.Release(harness.ClusterScoped, "web", fromRepository(host, "sample", "1.x"), `spec: {forProvider: {chart: {minAge: 72h, refreshInterval: 24h}}}`)
	r.Wait(at(1, "1.0.0"), heldBack)
	r.Edit(`values: {message: new}`)
	r.Wait(at(2, "1.0.0"), heldBack)

	// A version is taken when it comes of age, long before the next refresh.
	host.Add(publishedAgo(sample("1.0.1"), 72*time.Hour-3*time.Second))
	r.Annotate(refreshRequest, "1")
	r.Wait(at(3, "1.0.1"), heldBack)

	// An exact version does not wait, and the range then keeps it.
	r.Edit(`chart: {version: 1.1.0}`)
	r.Wait(at(4, "1.1.0"), harness.Field(waiting, ""), harness.Event("IgnoredInput", "chart.minAge"))
	r.Patch(fmt.Sprintf(`{metadata: {annotations: {%s: "2"}}, spec: {forProvider: {chart: {version: 1.x}}}}`, refreshRequest))
	r.Wait(at(4, "1.1.0"), harness.Field(waiting, `{"undated":["1.2.0"]}`))
	r.Edit(`chart: {minAge: null}`)
	r.Wait(at(4, "1.1.0"), harness.Field(waiting, ""))
}

func TestTheFlagsForHostsReachTheDownload(t *testing.T) {
	t.Parallel()
	git, silent, c := githost.New(t), charthost.New(t, charthost.Options{}), harness.New(t, harness.OwnProvider)
	git.Commit(sample("1.0.0").Folder(""))
	silent.Hang()
	c.Secret("login", git.Secret())
	c.StartProvider("--chart-timeout=1s", "--max-git-size=100B")
	slow := c.Release(harness.Namespaced, "slow", fromRepository(silent, "sample", "1.0.0"))
	large := c.Release(harness.Namespaced, "large", fmt.Sprintf("chart: {git: {url: %q}, pullSecretRef: {name: login}}", git.SSH))
	slow.Wait(harness.NotSynced("for 1s", "--chart-timeout"), harness.History())
	large.Wait(harness.NotSynced("--max-git-size"), harness.History())
}

func TestAHostsRetryAfterHoldsForEveryRelease(t *testing.T) {
	c, host := setup(t)
	host.Throttle("3600")
	first := c.Release(harness.Namespaced, "first", fromURL(host.Add(sample("1.0.0"))))
	first.Wait(harness.NotSynced("429", "not asked again"))
	second := c.Release(harness.ClusterScoped, "second", fromRepository(host, "sample", "1.0.0"))
	restsAt(second, harness.NotSynced("429", "not asked again"), harness.History())
	equal(t, "requests to the host", 1, host.Requests())
}
