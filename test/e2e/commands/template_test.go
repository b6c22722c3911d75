package commands

import (
	"fmt"
	"os"
	"path/filepath"
	"regexp"
	"strings"
	"testing"

	"github.com/providerhelm/provider-helm/test/charthost"
	"github.com/providerhelm/provider-helm/test/harness"
)

func releaseOf(name, fields string) string {
	return "---\napiVersion: helm.crossplane.io/v1beta1\nkind: Release\nmetadata: {name: " + name + "}\n" + forProvider("namespace: shop\n"+fields) + "\n"
}

func TestTemplateEqualsHelmTemplateOnPublicCharts(t *testing.T) {
	t.Parallel()
	archives, err := filepath.Glob(filepath.Join(harness.Corpus(t, "charts"), "*.tgz"))
	if err != nil || len(archives) == 0 {
		t.Fatalf("no chart was found: %v", err)
	}
	// One chart requires a value. Passwords are random unless given, and the names of podinfo's tests always are.
	needed := map[string]string{"redis": `auth: {password: fixed}`, "kube": `grafana: {adminPassword: fixed}`, "external": `policy: sync`}
	randomName := regexp.MustCompile(`(?m)-test-\w{5}$`)
	lines := func(text string) []string { return strings.Split(randomName.ReplaceAllString(text, ""), "\n") }
	c, host := harness.New(t), charthost.New(t, charthost.Options{})
	for _, archive := range archives {
		data, err := os.ReadFile(archive)
		harness.Must(t, err)
		url := host.Serve("/"+filepath.Base(archive), data)
		values := "{" + needed[strings.Split(filepath.Base(archive), "-")[0]] + "}"
		for version, cli := range clis {
			t.Run(fmt.Sprint(filepath.Base(archive), version), func(t *testing.T) {
				t.Parallel()
				flags := []string{"--kube-version", "1.33.2", "--api-versions", "monitoring.coreos.com/v1"}
				want, err := c.HelmCommand(cli, append([]string{"template", "web", archive, "-n", "shop", "-f", write(t, "values.yaml", values)}, flags...)...).Output()
				harness.Must(t, err)
				manifest := releaseOf("web", fmt.Sprintf("chart: {url: %q}\nhelmVersion: %d\nvalues: %s", url, version, values))
				got := harness.Command{Stdin: manifest}.Run(t, append([]string{"template", "-f", "-"}, flags...)...).Expect(t, 0)
				equal(t, "lines", lines(string(want)), lines(got.Stdout))
				equal(t, "warnings", "", got.Stderr)
			})
		}
	}
}

func TestTemplateReadsAVendorsKubeVersionAsHelmDoes(t *testing.T) {
	t.Parallel()
	c := harness.New(t)
	chart := chartOf("1.0.0", `{apiVersion: v1, kind: ConfigMap, metadata: {name: a}, data: {seen: "{{ .Capabilities.KubeVersion.Version }} {{ .Capabilities.KubeVersion }}"}}`)
	chart.Files["Chart.yaml"] = `{apiVersion: v2, name: app, version: 1.0.0, kubeVersion: ">=1.25.0"}`
	url := charthost.New(t, charthost.Options{}).Add(chart)
	for version, cli := range clis {
		run := func(kubeVersion string) harness.Output {
			manifest := releaseOf("web", fmt.Sprintf("chart: {url: %q}\nhelmVersion: %d", url, version))
			return harness.Command{Stdin: manifest}.Run(t, "template", "-f", "-", "--kube-version", kubeVersion)
		}
		const eks = "v1.33.4-eks-1a2b3c"
		want, err := c.HelmCommand(cli, "template", "web", url, "--kube-version", eks).Output()
		harness.Must(t, err)
		equal(t, string(cli), string(want), run(eks).Expect(t, 0).Stdout)
		run("v1.24.9-eks-1a2b3c").Expect(t, 1, "needs kubeVersion >=1.25.0")
	}
}

func TestTemplateTakesWhatCrossplaneRenders(t *testing.T) {
	t.Parallel()
	chart := chartOf("1.0.0", `{apiVersion: v1, kind: ConfigMap, metadata: {name: "{{ .Release.Name }}"}, data: {level: "{{ .Values.logLevel }}", token: "{{ .Values.token }}"}}`)
	chart.Values = "logLevel: info\ntoken: none"
	chart.Files["crds/widget.yaml"] = crd("example.org", "Widget")
	rendered := `---
apiVersion: example.org/v1
kind: XSite
metadata: {name: shop}
---
apiVersion: helm.m.crossplane.io/v1beta1
kind: Release
metadata:
  generateName: shop-
  annotations: {crossplane.io/composition-resource-name: web, crossplane.io/external-name: web}
  ownerReferences: [{apiVersion: example.org/v1, kind: XSite, name: shop, uid: ""}]
` + forProvider(serve(t, chart)+`values: {logLevle: debug}
set: [{name: token, valueFrom: {secretKeyRef: {name: login}}}]
commonMetadata: {labels: {team: shop}}
patches: [{target: {kind: ConfigMap}, patch: '- {op: add, path: /data/patched, value: here}'}]`)
	secret := write(t, "secret.yaml", `{apiVersion: v1, kind: Secret, metadata: {name: login}, stringData: {value: from-a-secret}}`)

	run := func(args ...string) harness.Output {
		return harness.Command{Stdin: rendered}.Run(t, append([]string{"template", "-f", "-"}, args...)...)
	}
	out := run("-f", filepath.Dir(secret)).Expect(t, 0, "name: web", "patched: here", "team: shop", "token: from-a-secret", "level: info")
	out.Hides(t, "CustomResourceDefinition")
	if !strings.Contains(out.Stderr, "logLevle; did you mean logLevel?") || strings.Contains(out.Stdout, "logLevle") {
		t.Errorf("want the warning on standard error alone, got %q", out.Stderr)
	}
	run("-f", secret, "--include-crds").Expect(t, 0, "CustomResourceDefinition")
	run().Expect(t, 1, "standard input:6", "set[0].valueFrom", "Secret default/login does not exist")
}

func TestOneBadReleaseDoesNotHideTheOthers(t *testing.T) {
	t.Parallel()
	good := releaseOf("good", serve(t, charthost.Sample("sample", "1.0.0")))
	bad := releaseOf("bad", serve(t, chartOf("1.0.0", `{{ fail "no way" }}`)))
	harness.Command{Stdin: bad + good}.Run(t, "template", "-f", "-").Expect(t, 1, "Release bad", "no way", "name: good")
}

func TestCompletionOffersCommandsFlagsAndContexts(t *testing.T) {
	t.Parallel()
	cmd := harness.Command{Kubeconfig: []byte(`{apiVersion: v1, kind: Config, contexts: [{name: production, context: {}}]}`)}
	cmd.Run(t, "completion", "bash").Expect(t, 0, "complete -F", " provider\n")
	cmd.Run(t, "--completion-bash", "").Expect(t, 0, "template", "import")
	cmd.Run(t, "--completion-bash", "diff", "--").Expect(t, 0, "--filename").Hides(t, "--poll")
	cmd.Run(t, "--completion-bash", "diff", "--context", "").Expect(t, 0, "production")
	cmd.Run(t, "diff", "--help").Expect(t, 0, "Examples:", "--kubeconfig").Hides(t, "--poll")
}

func TestTemplateAndDiffKnowValuesFilesAndBudgets(t *testing.T) {
	t.Parallel()
	c := harness.New(t, harness.Proxied)
	chart := chartOf("1.0.0", `{apiVersion: v1, kind: ConfigMap, metadata: {name: a}, data: {size: "{{ .Values.size }}"}}`)
	chart.Values, chart.Files["large.yaml"] = "size: small", "{size: large, sise: mistyped}"
	r := c.Release(harness.Namespaced, "web", serve(t, chart))
	r.Wait(harness.Ready)
	patch := forProvider("chart: {valuesFiles: [large.yaml]}")
	harness.Command{Stdin: edited(c, r, patch)}.Run(t, "template", "-f", "-").Expect(t, 0, "large", "does not read the value sise")
	comesTrue(c, r, patch, harness.All(harness.Ready, harness.Revision(2)))

	c.Control.Apply(t, c.Expand(`{apiVersion: helm.m.crossplane.io/v1beta1, kind: UpgradeBudget, metadata: {name: "${NS}"}, spec: {selector: {}, namespaces: ["${NS}"], maxUnavailable: 0}}`))
	runDiff(c, edited(c, r, forProvider("chart: {valuesFiles: null}"))).Expect(t, 2, "would wait for an UpgradeBudget", "maxUnavailable is 0", "small")
}
