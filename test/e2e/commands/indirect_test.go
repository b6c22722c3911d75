package commands

import (
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"sigs.k8s.io/yaml"

	"github.com/providerhelm/provider-helm/test/charthost"
	"github.com/providerhelm/provider-helm/test/harness"
)

func decode(t testing.TB, manifest string) *harness.Object {
	t.Helper()
	o := &harness.Object{}
	harness.Must(t, yaml.Unmarshal([]byte(manifest), &o.Unstructured))
	return o
}

// configOf returns the manifest of a namespaced ProviderConfig whose kubeconfig is in a Secret.
func configOf(c *harness.Case, name, secret, more string) string {
	return c.Expand(fmt.Sprintf(`{apiVersion: helm.m.crossplane.io/v1beta1, kind: ProviderConfig, metadata: {name: "%s", namespace: "${NS}"},`+
		` spec: {credentials: {source: Secret, secretRef: {namespace: "${NS}", name: "%s", key: kubeconfig}}, %s}}`+"\n", name, secret, more))
}

func valuesOf(c *harness.Case, values string) string {
	return c.Expand(fmt.Sprintf(`{apiVersion: v1, kind: ConfigMap, metadata: {name: values, namespace: "${NS}"}, data: {values.yaml: %q}}`+"\n", values))
}

func TestADiffShowsTheReadersOfAConfigMap(t *testing.T) {
	t.Parallel()
	c, chart := harness.New(t), serve(t, chartOf("1.0.0", messageChart))
	c.ConfigMap("values", map[string]string{"values.yaml": "message: hello"})
	readers := []*harness.Release{
		c.Release(harness.Namespaced, "one", chart+"valuesFrom: [{configMapKeyRef: {name: values}}]"),
		c.Release(harness.ClusterScoped, "two", chart+`valuesFrom: [{configMapKeyRef: {name: values, namespace: "${NS}", optional: true}}]`),
	}
	other := c.Release(harness.Namespaced, "other", chart)
	for _, r := range append(readers, other) {
		r.Wait(harness.Ready)
	}
	runDiff(c, valuesOf(c, "message: changed")).
		Expect(t, 2, readers[0].Name+": Upgrade", readers[1].Name+": Upgrade", newMessage, "it reads ConfigMap "+c.Namespace+"/values").Hides(t, other.Name)
	runDiff(c, valuesOf(c, "message: hello # as before")).Expect(t, 0, "2 Releases would not change")
	runDiff(c, valuesOf(c, "message: hello")).Expect(t, 0, "No Release would change")
	equal(t, "JSON", "[]\n", runDiff(c, valuesOf(c, "message: hello"), "-o", "json").Stdout)
	runDiff(c, edited(c, other), "--base", write(t, "values.yaml", valuesOf(c, ""))).Expect(t, 1, readers[0].Name+": Error", "does not exist", readers[1].Name+": Upgrade")
	runDiff(c, "{apiVersion: v1, kind: Service, metadata: {name: a}}").Expect(t, 1, "hold no Release")
}

func TestADiffNamesAConfigThatDiffersAndNeverConnectsThroughIt(t *testing.T) {
	t.Parallel()
	c := harness.New(t)
	r := c.Release(harness.Namespaced, "web", serve(t, chartOf("1.0.0", messageChart)))
	r.Wait(harness.Ready)
	elsewhere, err := harness.NewProxy(c.Target.Config())
	harness.Must(t, err)
	t.Cleanup(elsewhere.Close)
	kubeconfig := map[string]string{"kubeconfig": string(elsewhere.Kubeconfig())}
	c.Secret("elsewhere", kubeconfig)
	redirected := configOf(c, "${NS}", "elsewhere", "")

	runDiff(c, configOf(c, "${NS}", "${NS}", "")).Expect(t, 0).Hides(t, "differs")
	runDiff(c, configOf(c, "${NS}", "${NS}", "chartMirrors: [{prefix: 'https://charts.example.org', replacement: 'oci://127.0.0.1/charts'}]")).
		Expect(t, 0, "differs from the control plane's in chartMirrors")
	runDiff(c, redirected).Expect(t, 2, r.Name+": Unknown", "another cluster", "differs from the control plane's in credentials")
	runDiff(c, redirected+"---\n"+edited(c, r, forProvider("values: {message: changed}"))).Expect(t, 2, newMessage, "compared with today's cluster")
	runDiff(c, secretOf(c, c.Namespace, kubeconfig)).Expect(t, 2, r.Name+": Unknown", "change in Secret")
	runDiff(c, configOf(c, "new", "elsewhere", "")+"---\n"+edited(c, r, "spec: {providerConfigRef: {name: new}}")).Expect(t, 2, r.Name+": Unknown")
	equal(t, "requests", 0, len(elsewhere.Requests()))

	shared := c.Release(harness.Namespaced, "shared", serve(t, chartOf("1.0.0", messageChart)), "spec: {providerConfigRef: {kind: ClusterProviderConfig}}")
	shared.Wait(harness.Ready)
	closed := strings.Replace(configOf(c, "${NS}", "${NS}", "allowedNamespaces: [others]"), "kind: ProviderConfig", "kind: ClusterProviderConfig", 1)
	runDiff(c, closed).Expect(t, 1, shared.Name+": Error", "allowedNamespaces")
}

func TestADiffWithABaseShowsDeletions(t *testing.T) {
	t.Parallel()
	c, chart := harness.New(t, harness.Proxied), serve(t, chartOf("1.0.0", messageChart))
	stays := c.Release(harness.Namespaced, "stays", chart)
	goes := c.Release(harness.Namespaced, "goes", chart, "metadata: {finalizers: [example.org/backup]}")
	orphan := c.Release(harness.ClusterScoped, "orphan", chart, "spec: {deletionPolicy: Orphan}")
	for _, r := range []*harness.Release{stays, goes, orphan} {
		r.Wait(harness.Ready)
	}
	c.Proxy.Reset()
	// The base has a mistake, and a Release that was never applied.
	base := filepath.Dir(write(t, "stays.yaml", edited(c, stays, forProvider("wiat: true"))+"---\n"+edited(c, stays, "metadata: {name: never}")))
	harness.Must(t, os.Mkdir(filepath.Join(base, "more"), 0o700))
	harness.Must(t, os.WriteFile(filepath.Join(base, "more", "goes.yaml"), []byte("\ufeff# Gone\r\n---\r\n"+edited(c, goes)), 0o600))

	runDiff(c, edited(c, stays), "--base", base).Expect(t, 0, "1 Release would not change")
	runDiff(c, edited(c, stays), "--base", write(t, "orphan.yaml", edited(c, orphan))).Expect(t, 0, orphan.Name+": Nothing", "no longer in the files", "orphaned")
	runDiff(c, edited(c, stays), "--base", base, "-R").
		Expect(t, 2, goes.Name+": Uninstall", "Remove ConfigMap "+c.Namespace+"/"+goes.HelmName, "would wait for a finalizer", "example.org/backup")
	runDiff(c, "", "--base", base).Expect(t, 1, "hold no Release")
	runDiff(c, edited(c, stays), "--base", filepath.Join(base, "missing")).Expect(t, 1, "--base", "missing")
	equal(t, "writes", 0, len(c.Proxy.Requests(harness.IsWrite)))
}

func TestADiffShowsWhatAChangeLetsThrough(t *testing.T) {
	t.Parallel()
	c, chart := harness.New(t), serve(t, charthost.Sample("app", "1.0.0"))
	frozen := c.Release(harness.Namespaced, "frozen", chart)
	frozen.Wait(harness.Ready)
	budget := func(n int) string {
		return c.Expand(fmt.Sprintf(`{apiVersion: helm.m.crossplane.io/v1beta1, kind: UpgradeBudget, metadata: {name: "${NS}"}, spec: {selector: {}, namespaces: ["${NS}"], maxUnavailable: %d}}`, n))
	}
	c.Control.Apply(t, budget(0))
	frozen.Wait(harness.Field("status.atProvider.rollout.state", "Proved"))
	frozen.Edit("values: {message: changed}")
	frozen.Wait(harness.NotReady("WaitingForBudget"))
	runDiff(c, budget(0)).Expect(t, 0)
	runDiff(c, budget(1)).Expect(t, 2, frozen.Name+": Upgrade", newMessage).Hides(t, "maxUnavailable is 0")

	waiting := c.Release(harness.Namespaced, "waiting", chart+"dependsOn: [{name: database}]")
	waiting.Wait(harness.NotReady("WaitingForRelease"))
	runDiff(c, edited(c, frozen, "metadata: {name: database}")).Expect(t, 2, "database: Install", waiting.Name+": Install")
}

func TestADiffLooksPastTheLabellingOfARecord(t *testing.T) {
	t.Parallel()
	c, chart := harness.New(t), chartOf("1.0.0", messageChart)
	r := c.Release(harness.Namespaced, "web", serve(t, chart))
	r.Wait(harness.Ready)
	c.Target.Patch(t, c.Ref("v1", "ConfigMap", r.HelmName), "data: {message: edited}")
	sameChart := serve(t, chart)
	runDiff(c, edited(c, r, forProvider(sameChart))).Expect(t, 0)
	runDiff(c, edited(c, r, forProvider(sameChart+"driftDetection: {mode: Correct}"))).Expect(t, 2, "Repair")
}
