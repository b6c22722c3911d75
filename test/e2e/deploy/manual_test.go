package deploy_test

import (
	"fmt"
	"os"
	"path/filepath"
	"regexp"
	"strings"
	"testing"

	"github.com/pkg/errors"

	"github.com/providerhelm/provider-helm/cluster/local"
	"github.com/providerhelm/provider-helm/test/charthost"
	"github.com/providerhelm/provider-helm/test/harness"
)

var shellBlock = regexp.MustCompile("(?s)```sh\n(.*?)```")

// commandsOf returns the blocks of commands in a section of the manual, which must have so many.
func commandsOf(t *testing.T, page, heading string, want int) (blocks []string) {
	t.Helper()
	text, err := os.ReadFile(local.Path("docs", page))
	harness.Must(t, err)
	_, section, _ := strings.Cut(string(text), "\n## "+heading+"\n")
	section, _, _ = strings.Cut(section, "\n## ")
	for _, match := range shellBlock.FindAllStringSubmatch(section, -1) {
		// A busy machine needs longer than kubectl waits by default.
		blocks = append(blocks, strings.ReplaceAll(match[1], "kubectl wait", "kubectl wait --timeout "+harness.Timeout.String()))
	}
	if len(blocks) != want {
		t.Fatalf("want %d blocks of commands under %q in %s, got %q", want, heading, page, blocks)
	}
	return blocks
}

// unchangedSinceNow passes while a Release's Helm history and its ConfigMap are as they are now.
func unchangedSinceNow(c *harness.Case, r *harness.Release) harness.Check {
	ref := c.Ref("v1", "ConfigMap", r.HelmName)
	version := c.Target.Get(c.T, ref).GetResourceVersion()
	return harness.All(revisions(len(r.History())), func(*harness.Release, *harness.Object) error {
		if o := c.Target.Get(c.T, ref); o.Field("metadata.resourceVersion") != version {
			return errors.Errorf("%s has changed:\n%s", ref, o)
		}
		return nil
	})
}

func TestTheGuideMovesAReleaseToTheNamespacedKind(t *testing.T) {
	harness.NeedControllers(t)
	c, host := setup(t)
	steps := commandsOf(t, "migration.md", "From the cluster-scoped to the namespaced kind", 2)
	chart := sample("1.0.0")
	chart.Files["large.yaml"] = "size: large"
	host.Add(chart)
	c.Secret("values", map[string]string{"values.yaml": "message: from-a-secret"})
	spec := func(s harness.Scope, config, secret string) string {
		return c.Expand(fmt.Sprintf(`spec: {providerConfigRef: %s, writeConnectionSecretToRef: %s,
  connectionDetails: [{apiVersion: v1, kind: ConfigMap, name: "web-${NS}", fieldPath: data.version, toConnectionSecretKey: version}],
  forProvider: {namespace: "${NS}", chart: {repository: %q, name: sample, version: 1.x, valuesFiles: [large.yaml]}, valuesFrom: [{secretKeyRef: %s}],
    commonMetadata: {labels: {team: shop}}, namespaceMetadata: {labels: {team: shop}},
    patches: [{target: {kind: ConfigMap}, patch: "- {op: add, path: /data/patched, value: here}"}]}}`, config, secret, host.URL, s.KeyRef("values", "")))
	}
	old := c.Release(harness.ClusterScoped, "web", "", spec(harness.ClusterScoped, `{name: "${NS}"}`, `{namespace: "${NS}", name: connection}`))
	old.Wait(at(1, "1.0.0"))
	old.Annotate("helm.crossplane.io/force-upgrade", "once")
	old.Wait(at(2, "1.0.0"))
	// The new Release must not take the range for a reason to upgrade.
	host.Add(sample("1.1.0"))
	same := unchangedSinceNow(c, old)

	dir := t.TempDir()
	text := fmt.Sprintf("apiVersion: helm.m.crossplane.io/v1beta1\nkind: Release\nmetadata: {namespace: %s, name: %s}\n%s\n",
		c.Namespace, old.Name, spec(harness.Namespaced, `{kind: ClusterProviderConfig, name: "${NS}"}`, `{name: connection}`))
	harness.Must(t, os.WriteFile(filepath.Join(dir, "web.yaml"), []byte(text), 0o600))
	c.Control.Shell(t, dir, strings.ReplaceAll(steps[0], "/web", "/"+old.Name))
	old.Stays(0, harness.Gone, same)
	c.Control.Shell(t, dir, steps[1])

	moved := c.Track(&c.Control.Get(t, c.Ref(harness.Namespaced.APIVersion(), "Release", old.Name)).Unstructured)
	moved.Wait(at(2, "1.0.0"), harness.Event("Adopted"), func(_ *harness.Release, o *harness.Object) error {
		if secret := c.Control.Get(t, c.Ref("v1", "Secret", "connection")); secret.Field("metadata.ownerReferences[0].uid") != o.Field("metadata.uid") {
			return errors.Errorf("the connection Secret is not the new Release's:\n%s", secret)
		}
		return nil
	})
	moved.Stays(rest, at(2, "1.0.0"), same)
	moved.Edit(`values: {a: b}`)
	moved.Wait(at(3, "1.0.0"))
	moved.Delete()
	moved.Wait(harness.Gone, harness.History())
}

func TestTheManualRemovesTheProviderAndKeepsEveryRelease(t *testing.T) {
	harness.NeedControllers(t)
	t.Parallel()
	steps := commandsOf(t, "install.md", "Remove the provider", 3)
	cluster := harness.NewCluster(t, local.Options{CRDs: []string{harness.CRDs()}, Controllers: true})
	c, host := &harness.Case{T: t, Namespace: "default", Control: cluster, Target: cluster}, charthost.New(t, charthost.Options{})
	url := host.Add(sample("1.0.0"))
	install := func() []*harness.Release {
		c.ProviderConfigs(c.Namespace, cluster.Kubeconfig())
		c.ProviderConfigs("lost", cluster.Kubeconfig())
		c.StartProvider()
		releases := []*harness.Release{
			c.Release(harness.ClusterScoped, "plain", fromURL(url)),
			// Here deletionPolicy: Orphan would not be enough.
			c.Release(harness.ClusterScoped, "policies", fromURL(url), `spec: {managementPolicies: [Observe, Create, Update, Delete]}`),
			c.Release(harness.Namespaced, "paused", fromURL(url)),
			c.Release(harness.Namespaced, "dependent", fields(fromURL(url), "helmVersion: 4", "dependsOn: [{name: paused-default}]")),
			c.Release(harness.Namespaced, "unreachable", fromURL(url), `spec: {providerConfigRef: {kind: ClusterProviderConfig, name: lost}}`),
		}
		for _, r := range releases {
			r.Wait(at(1, "1.0.0"))
		}
		return releases
	}
	releases := install()
	releases[2].Annotate("crossplane.io/paused", "true")
	releases[2].Wait(harness.NotSynced("Paused"))
	cluster.Delete(t, c.Ref("v1", "Secret", "lost"))
	releases[4].Wait(harness.NotSynced("lost"))
	same := map[*harness.Release]harness.Check{}
	for _, r := range releases {
		same[r] = unchangedSinceNow(c, r)
	}

	dir := t.TempDir()
	cluster.Shell(t, dir, steps[0])
	cluster.Shell(t, dir, steps[1])
	// Crossplane does not run here. For the last step it stops the provider, and then deletes its CRDs, which any finalizer would hold up.
	c.Provider.Terminate(t)
	cluster.Shell(t, dir, "kubectl delete --timeout "+harness.Timeout.String()+" -f "+harness.CRDs())
	for r, check := range same {
		r.Stays(0, harness.Gone, check)
	}

	harness.Must(t, local.InstallCRDs(t.Context(), cluster.Config(), harness.CRDs()))
	install()
	for r, check := range same {
		r.Stays(0, harness.Ready, check)
	}
	c.Provider.Terminate(t)
	c.Helm(harness.Helm3, "upgrade", releases[0].HelmName, url, "--set", "message=by-hand")
	releases[0].Stays(0, revisions(2))
}
