// Package examples_test applies the manifests of release/ and provider-config/.
// `make test-crossplane` applies those that need Crossplane.
package examples_test

import (
	"encoding/base64"
	"maps"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/pkg/errors"

	"github.com/providerhelm/provider-helm/cluster/local"
	"github.com/providerhelm/provider-helm/test/charthost"
	"github.com/providerhelm/provider-helm/test/harness"
)

func TestMain(m *testing.M) { harness.Main(m) }

// expect waits for a field of an object to have a value.
func expect(t *testing.T, c *harness.Cluster, r harness.Ref, path, want string) {
	t.Helper()
	harness.Eventually(t, func() error {
		if got := c.Get(t, r).Field(path); got != want {
			return errors.Errorf("%s: want %s = %q, got %q", r, path, want, got)
		}
		return nil
	})
}

// The Releases run as written, on the real podinfo chart, but for its host's address.
func TestReleases(t *testing.T) {
	t.Parallel()
	host := charthost.New(t, charthost.Options{})
	for _, version := range []string{"6.14.0", "6.14.1"} {
		archive, err := os.ReadFile(harness.Corpus(t, "charts", "podinfo-"+version+".tgz"))
		harness.Must(t, err)
		host.AddArchive("podinfo", version, archive)
		host.PushArchive("stefanprodan/charts/podinfo", archive, nil, version)
	}
	loopback := strings.NewReplacer(
		"https://stefanprodan.github.io/podinfo", host.URL,
		"chart:\n      url: oci://ghcr.io", "plainHTTP: true\n    chart:\n      url: "+host.OCI)

	c := harness.New(t, harness.OwnProvider)
	c.Target = c.Control
	configs, err := local.Read("provider-config/provider-config-incluster.yaml")
	harness.Must(t, err)
	for _, u := range configs {
		if strings.HasSuffix(u.GetKind(), "ProviderConfig") {
			c.Control.ApplyObjects(t, u)
		}
	}
	c.StartProvider()

	deployment := func(namespace, name string) harness.Ref {
		return harness.Ref{APIVersion: "apps/v1", Kind: "Deployment", Namespace: namespace, Name: name}
	}
	const chartLabel = "metadata.labels[helm.sh/chart]"
	type effect struct {
		on         harness.Ref
		path, want string
	}
	effects := map[string][]effect{
		"repository.yaml": {{deployment("podinfo", "podinfo"), chartLabel, "podinfo-6.14.1"}},
		"oci.yaml":        {{deployment("podinfo", "podinfo-oci"), chartLabel, "podinfo-6.14.1"}},
		"namespaced.yaml": {{deployment("default", "podinfo-namespaced"), chartLabel, "podinfo-6.14.1"}},
		"patches.yaml":    {{deployment("podinfo", "podinfo-patches"), "spec.minReadySeconds", "10"}},
		"values.yaml": {
			{deployment("podinfo", "podinfo-values"), "spec.replicas", "2"},
			{deployment("podinfo", "podinfo-values"), "spec.template.spec.containers[0].env[0].value", "Hello, from a Secret"},
		},
		"connection-details.yaml": {{
			harness.Ref{APIVersion: "v1", Kind: "Secret", Namespace: "default", Name: "podinfo-connection"},
			"data.port", base64.StdEncoding.EncodeToString([]byte("9898")),
		}},
	}

	files, err := filepath.Glob("release/*.yaml")
	harness.Must(t, err)
	for _, file := range files {
		name := filepath.Base(file)
		if name == "url.yaml" { // The tests of cluster/demo run it.
			continue
		}
		if effects[name] == nil {
			t.Errorf("%s has no expected effect", file)
		}
		b, err := os.ReadFile(file)
		harness.Must(t, err)
		objs, err := local.Decode([]byte(loopback.Replace(string(b))))
		harness.Must(t, err)
		c.Control.ApplyObjects(t, objs...)
		defer c.Track(objs[len(objs)-1]).Wait(harness.Ready, harness.History("deployed"))
	}
	for _, all := range effects {
		for _, e := range all {
			expect(t, c.Control, e.on, e.path, e.want)
		}
	}
}

// The manual tells users to copy this step from any example.
func TestEveryCompositionEndsInTheSameStep(t *testing.T) {
	files, err := filepath.Glob(local.Path("examples", "*", "*", "composition.yaml"))
	harness.Must(t, err)
	filesByStep := map[string][]string{}
	for _, file := range files {
		text, err := os.ReadFile(file)
		harness.Must(t, err)
		_, step, _ := strings.Cut(string(text), "step: report-releases")
		filesByStep[step] = append(filesByStep[step], file)
	}
	if _, lacking := filesByStep[""]; lacking || len(filesByStep) != 1 {
		t.Errorf("want one step report-releases in all, got these groups: %v", slices.Collect(maps.Values(filesByStep)))
	}
}

func TestKubeconfigProviderConfigs(t *testing.T) {
	t.Parallel()
	url := charthost.New(t, charthost.Options{}).Add(charthost.Sample("sample", "1.0.0"))
	c := harness.New(t, harness.OwnProvider)
	c.StartProvider()
	c.Control.Apply(t, `{apiVersion: v1, kind: Secret, metadata: {namespace: default, name: staging-kubeconfig},
		data: {kubeconfig: `+base64.StdEncoding.EncodeToString(c.Target.Kubeconfig())+`}}`)
	configs, err := local.Read("provider-config/provider-config-kubeconfig.yaml")
	harness.Must(t, err)
	c.Control.ApplyObjects(t, configs...)

	chart := `{namespace: "${NS}", chart: {url: "` + url + `"}}`
	for _, r := range []*harness.Release{
		c.Release(harness.ClusterScoped, "a", chart, `spec: {providerConfigRef: {name: staging}}`),
		c.Release(harness.Namespaced, "b", chart, `spec: {providerConfigRef: {kind: ClusterProviderConfig, name: staging}}`),
		c.Release(harness.Namespaced, "c", chart, `{metadata: {namespace: default}, spec: {providerConfigRef: {kind: ProviderConfig, name: staging}}}`),
	} {
		r.Wait(harness.Ready, harness.History("deployed"))
	}
}
