package commands

import (
	"cmp"
	"encoding/base64"
	"encoding/json"
	"fmt"
	"math/rand/v2"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"testing"

	"helm.sh/helm/v3/pkg/chart"
	"helm.sh/helm/v3/pkg/chart/loader"

	"github.com/providerhelm/provider-helm/internal/cli/forecast"
	"github.com/providerhelm/provider-helm/test/charthost"
	"github.com/providerhelm/provider-helm/test/harness"
)

// corpusValues make the charts install and upgrade on a bare cluster.
var corpusValues = map[string]string{
	"otel--opentelemetry-collector": "{mode: deployment, image: {repository: otel/collector}}",
	"otel--opentelemetry-operator":  "{admissionWebhooks: {certManager: {enabled: false}}, manager: {collectorImage: {repository: otel/collector}}}",
	"bitnami--mariadb":              "{auth: {rootPassword: Required4Upgrades}}",
	"elastic--elasticsearch":        "{maxUnavailable: 0}",
	"bitnami--seaweedfs":            "{security: {enabled: true}}",
}

// databaseCRD stands in for the operator that one chart needs.
const databaseCRD = `apiVersion: apiextensions.k8s.io/v1
kind: CustomResourceDefinition
metadata: {name: clusters.postgresql.cnpg.io}
spec:
  group: postgresql.cnpg.io
  names: {kind: Cluster, plural: clusters}
  scope: Namespaced
  versions: [{name: v1, served: true, storage: true, schema: {openAPIV3Schema: {type: object, x-kubernetes-preserve-unknown-fields: true}}}]`

// The diffs are in the test's log, so go test -v shows what a reviewer would see.
func TestDiffsOfPublicChartsShowNoSecretAndHideNoName(t *testing.T) {
	t.Parallel()
	olds, err := filepath.Glob(filepath.Join(harness.Corpus(t, "corpus"), "*", "old.tgz"))
	harness.Must(t, err)
	if os.Getenv("DIFFS") != "all" {
		rand.New(rand.NewPCG(1, 0)).Shuffle(len(olds), func(i, j int) { olds[i], olds[j] = olds[j], olds[i] })
		olds = olds[:2]
	}
	for _, old := range olds {
		name := filepath.Base(filepath.Dir(old))
		t.Run(name, func(t *testing.T) {
			c, host := harness.New(t, harness.OwnTarget), charthost.New(t, charthost.Options{})
			c.Target.Apply(t, databaseCRD)
			var public string
			publish := func(path string) string {
				data, err := os.ReadFile(path)
				harness.Must(t, err)
				loaded, err := loader.LoadFile(path)
				harness.Must(t, err)
				public += textOfChart(loaded)
				return fmt.Sprintf("chart: {url: %q}\n", host.Serve(filepath.Base(path), data))
			}
			r := c.Release(harness.Namespaced, "shop", publish(old)+"skipHooks: true\nvalues: "+cmp.Or(corpusValues[name], "{}"), externalName("shop"))
			r.Wait(harness.Revision(1), harness.Ready)
			upgrade := edited(c, r, externalName("shop"), forProvider(publish(filepath.Join(filepath.Dir(old), "chart.tgz"))+"skipHooks: false"))
			uninstall := edited(c, r, externalName("shop"), forProvider("installed: false"))
			secrets := liveSecrets(c, public)

			review(t, runDiff(c, upgrade, "-o", "json"), secrets)
			review(t, runDiff(c, uninstall, "-o", "json"), secrets)
			// Helm writes the record without its list of secrets.
			harness.Must(t, c.Target.HelmStorage(c.Namespace).Update(r.History()[0]))
			review(t, runDiff(c, upgrade, "-o", "json"), secrets)
		})
	}
}

func textOfChart(c *chart.Chart) string {
	var text strings.Builder
	for _, f := range c.Raw {
		text.Write(f.Data)
	}
	for _, sub := range c.Dependencies() {
		text.WriteString(textOfChart(sub))
	}
	return text.String()
}

// generated matches what a chart's random functions make.
var generated = regexp.MustCompile(`[A-Za-z0-9+/]{10,}`)

// liveSecrets returns the generated text in the release's Secrets, as it is and in base64.
func liveSecrets(c *harness.Case, public string) (secrets []string) {
	for _, secret := range c.Target.List(c.T, c.Ref("v1", "Secret", "")) {
		var data map[string][]byte
		if secret.Field("type") == "helm.sh/release.v1" || json.Unmarshal([]byte(secret.Field("data")), &data) != nil {
			continue
		}
		for _, value := range data {
			texts := slices.DeleteFunc(generated.FindAllString(string(value), -1), func(text string) bool {
				return strings.Contains(public, text) || strings.ToLower(text) == text
			})
			if len(texts) > 0 {
				secrets = append(append(secrets, texts...), base64.StdEncoding.EncodeToString(value))
			}
		}
	}
	return secrets
}

var (
	masked = regexp.MustCompile(`\[(redacted|random)\]`)
	// maskedField matches a line of a diff with a mask in an image, a name or a key.
	maskedField = regexp.MustCompile(`(?m)^.[ -]*('?[^\s:]*\[(redacted|random)\][^\s:@]*: .*|(image|key|\w*[nN]ame): .*\[(redacted|random)\].*)$`)
	// randomSuffix matches the part of a name that a chart generates.
	randomSuffix = regexp.MustCompile(`(\w)-\[random\]`)
)

func review(t *testing.T, out harness.Output, secrets []string) {
	t.Helper()
	out.Hides(t, secrets...)
	var diffs []forecast.Diff
	harness.Must(t, json.Unmarshal([]byte(out.Stdout), &diffs))
	d := diffs[0]
	if len(d.Objects) == 0 {
		t.Fatalf("the diff lists no object:\n%s%s", out.Stdout, out.Stderr)
	}
	check := func(kind, name, diff string, paths ...string) {
		t.Logf("%s %s\n%s", kind, name, diff)
		hidden := masked.FindAllString(randomSuffix.ReplaceAllString(fmt.Sprint(name, paths), "$1"), -1)
		if kind != "Secret" {
			hidden = append(hidden, maskedField.FindAllString(randomSuffix.ReplaceAllString(diff, "$1"), -1)...)
		}
		if len(hidden) > 0 {
			t.Errorf("%s %s hides %q", kind, name, hidden)
		}
	}
	for _, o := range d.Objects {
		check(o.Kind, o.Name, o.Diff, o.Paths...)
	}
	for _, h := range d.Hooks {
		check(h.Kind, h.Name, h.Diff)
	}
	for _, warning := range d.Warnings {
		if strings.Contains(warning, "unknown origin") {
			t.Error(warning)
		}
	}
}
