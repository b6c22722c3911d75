package validate

import (
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"
	"testing/fstest"

	"github.com/providerhelm/provider-helm/internal/cli/files"
	"github.com/providerhelm/provider-helm/internal/reconcile/inputs"
)

var options = inputs.Options{ManagementPolicies: true, HelmVersion: 3}

// release returns a manifest of 7 lines, after which more lines of forProvider can follow.
func release(name, forProvider string) string {
	return fmt.Sprintf(`apiVersion: helm.m.crossplane.io/v1beta1
kind: Release
metadata: {name: %s, labels: {wave: %.1s}}
spec:
  forProvider:
    namespace: shop
    chart: {url: "https://charts.example/web-1.0.0.tgz"}
    %s
---
`, name, name, strings.ReplaceAll(forProvider, "\n", "\n    "))
}

// check returns the lines that the command would print for one file, without the file's name.
func check(t *testing.T, text string) (lines []string) {
	t.Helper()
	file := filepath.Join(t.TempDir(), "a.yaml")
	if err := os.WriteFile(file, []byte(text), 0o600); err != nil {
		t.Fatal(err)
	}
	for _, line := range linesOf(t, files.ReadAll(files.Options{Paths: []string{file}, Namespace: "shop"})) {
		lines = append(lines, strings.TrimPrefix(line, file+":"))
	}
	return lines
}

func linesOf(t *testing.T, s files.Survey) (lines []string) {
	for _, r := range Check(t.Context(), s, options) {
		for _, text := range slices.Concat(r.Errors, r.Warnings) {
			lines = append(lines, strings.Split(text, "\n")...)
		}
	}
	return lines
}

func TestEachMistakeIsNamedWithItsLine(t *testing.T) {
	const (
		configMap = "{apiVersion: v1, kind: ConfigMap, metadata: {name: settings}, data: {values.yaml: 'a: ['}}\n"
		config    = "{apiVersion: helm.m.crossplane.io/v1beta1, kind: ClusterProviderConfig, metadata: {name: default}, spec: {%s}}\n"
		hook      = "hooks: [{name: a, events: [PreSync], image: a, podTemplate: {spec: {%s}}}]"
		patch     = "patches: [{target: {%s}, patch: '- {op: %s, path: /a, value: 1}'}]"
	)
	web := func(forProvider string) string { return release("web", forProvider) }
	edit := func(from, to string) string { return strings.Replace(web(""), from, to, 1) }
	after := func(wave string) string { return "rollout: {after: {matchLabels: {wave: " + wave + "}}}" }
	// Each wanted line is its number, and a text that it holds.
	for name, tc := range map[string]struct {
		text string
		want []string
	}{
		"AllOfTheServers":  {web("wiat: true\napproval: manual"), []string{"8 wiat", "9 approval"}},
		"AllOfOurs":        {web("commonMetadata: {labels: {a: b c}}\nwindows: [{schedule: daily, duration: 1h}]"), []string{"8 commonMetadata", "9 windows[0].schedule"}},
		"InEachObject":     {web("wiat: true") + release("db", "waitTimeout: soon"), []string{"8 wiat", "17 waitTimeout"}},
		"RemedyOfARule":    {web("applyInterval: 5 minutes"), []string{"8 such as 300s"}},
		"RepeatedKey":      {web("values: {a: 1}\nvalues: {b: 1}"), []string{"9 line 8"}},
		"MistypedGroup":    {edit("crossplane.io", "crosplane.io"), []string{"1 apiVersion"}},
		"NoVersion":        {edit("/v1beta1", ""), []string{"1 apiVersion"}},
		"ChartAddress":     {edit("https:", "ftp:"), []string{"7 chart.url"}},
		"Namespace":        {edit("namespace: shop", "namespace: Shop"), []string{"6 Shop"}},
		"ConfigKind":       {edit("spec:\n", "spec:\n  providerConfigRef: {kind: Config, name: a}\n"), []string{"5 providerConfigRef.kind"}},
		"Policies":         {edit("spec:\n", "spec:\n  managementPolicies: [Create]\n"), []string{"5 managementPolicies"}},
		"Details":          {edit("spec:\n", "spec:\n  connectionDetails: [{kind: Service}]\n"), []string{"5 connectionDetails[0]"}},
		"Signer":           {edit(`tgz"}`, `tgz", verify: {cosign: {identities: [{issuer: "(", subject: a}]}}}`), []string{"7 identities[0]"}},
		"TimeZone":         {web(`windows: [{schedule: "0 2 * * *", duration: 1h, timeZone: Mars/Olympus}]`), []string{"8 timeZone"}},
		"HealthRule":       {web(`healthRules: [{apiVersion: v1, kind: Service, current: "status.("}]`), []string{"8 healthRules[0]"}},
		"SetName":          {web(`set: [{name: "a[x]", valueFrom: {secretKeyRef: {name: absent}}}]`), []string{"8 set[0]"}},
		"PodTemplate":      {web(fmt.Sprintf(hook, "nodeSelecter: {}")), []string{"8 hooks[0]"}},
		"PatchText":        {web("patches: [{patch: 'a: ['}]"), []string{"8 patches[0]"}},
		"PatchOfNoObject":  {web("patches: [{patch: 'spec: {replicas: 1}'}]"), []string{"8 patches[0]"}},
		"PatchOperation":   {web(fmt.Sprintf(patch, "kind: Service", "relpace")), []string{"8 operation 1"}},
		"PatchPattern":     {web(fmt.Sprintf(patch, "name: '('", "add")), []string{"8 regexp"}},
		"PatchSelector":    {web(fmt.Sprintf(patch, "labelSelector: 'a in'", "add")), []string{"8 selector"}},
		"ConfigMapInFiles": {web("valuesFrom: [{configMapKeyRef: {name: settings}}]") + configMap, []string{"8 valuesFrom[0]"}},
		"ConfigInFiles":    {web("") + fmt.Sprintf(config, "credentials: {source: InjectedIdentity}, allowedNamespaces: [other]"), []string{"6 allowedNamespaces"}},
		"Credentials":      {fmt.Sprintf(config, "credentials: {source: Secret}"), []string{"1 secretRef"}},
		"Budget":           {"{apiVersion: helm.m.crossplane.io/v1beta1, kind: UpgradeBudget, metadata: {name: a}, spec: {selector: {}, maxUnavailable: 1, namespaces: ['[']}}", []string{"1 namespaces[0]"}},

		"DependsOnItself": {web("dependsOn: [{name: web}]"), []string{"8 web → web"}},
		"DependsOnCycle":  {release("in", "dependsOn: [{name: a}]") + release("a", "dependsOn: [{name: b}]") + release("b", "dependsOn: [{name: a}]"), []string{"17 a → b → a"}},
		"RolloutCycle":    {release("a", after("b")) + release("b", after("a")), []string{"8 a → b → a"}},
		"WaveAfterItself": {release("a1", after("a")) + release("a2", after("a")), []string{"8 a1 → a2 → a1"}},
		"MixedCycle":      {release("a", after("b")) + release("b", "dependsOn: [{name: a}]"), []string{"8 a → b → a"}},

		"Waves":             {text: release("a", "") + release("b1", after("a")) + release("b2", after("a")) + release("c", after("b")+"\ndependsOn: [{name: a}]")},
		"AloneInItsWave":    {text: release("a", after("a"))},
		"OtherNamespace":    {text: release("a", "dependsOn: [{name: b}]") + strings.Replace(release("b", "dependsOn: [{name: a}]"), "{name: b,", "{name: b, namespace: other,", 1)},
		"SoundPatches":      {text: web(fmt.Sprintf(patch, "kind: Service", "add")) + release("db", "patches: [{patch: '{apiVersion: v1, kind: Service, metadata: {name: a}}'}]")},
		"SourcesElsewhere":  {text: web("valuesFrom: [{secretKeyRef: {name: a}}, {configMapKeyRef: {name: a}}]\nset: [{name: a, type: JSON, valueFrom: {targetFieldRef: {apiVersion: v1, kind: Service, name: a, fieldPath: spec}}}]")},
		"EncryptedSecret":   {text: web("valuesFrom: [{secretKeyRef: {name: a}}]") + "{apiVersion: v1, kind: Secret, metadata: {name: a}, data: {values.yaml: 'ENC[AES256_GCM,data:x]'}}"},
		"RenderedComposite": {text: edit("name: web,", "generateName: web-, annotations: {crossplane.io/composition-resource-name: web}, ownerReferences: [{apiVersion: a/v1, kind: A, name: a, uid: ''}],")},
	} {
		t.Run(name, func(t *testing.T) {
			got := check(t, tc.text)
			t.Log(strings.Join(got, "\n"))
			matches := func(got, want string) bool {
				line, text, _ := strings.Cut(want, " ")
				return strings.HasPrefix(got, line+": ") && strings.Contains(got, text)
			}
			if !slices.EqualFunc(got, tc.want, matches) {
				t.Errorf("want the lines %q", tc.want)
			}
		})
	}
}

func TestEveryExampleIsValid(t *testing.T) {
	survey := files.ReadAll(files.Options{Paths: []string{"../../../examples"}, Recursive: true})
	if lines := linesOf(t, survey); len(lines) > 0 || len(survey.Wanted) == 0 {
		t.Errorf("found %d Releases, and:\n%s", len(survey.Wanted), strings.Join(lines, "\n"))
	}
}

func TestOnlyWhatIsNoManifestIsSkippedInAFolder(t *testing.T) {
	dir := t.TempDir()
	err := os.CopyFS(dir, fstest.MapFS{
		"values.yaml":            {Data: []byte("replicas: 2")},
		"chart/Chart.yaml":       {Data: []byte("apiVersion: v2")},
		"chart/templates/a.yaml": {Data: []byte("apiVersion: {{ .Values.api }}")},
		"releases/a.yaml":        {Data: []byte(strings.Replace(release("a", ""), "apiVersion", "apiversion", 1))},
		"releases/b.yaml":        {Data: []byte(release("b", "wiat: true"))},
	})
	if err != nil {
		t.Fatal(err)
	}
	for path, want := range map[string][2]int{dir + "/": {3, 2}, filepath.Join(dir, "values.yaml"): {0, 1}} {
		survey := files.ReadAll(files.Options{Paths: []string{path}, Recursive: true})
		if lines := linesOf(t, survey); [2]int{survey.Skipped, len(lines)} != want {
			t.Errorf("%s: want %d skipped and %d errors, got %d and %q", path, want[0], want[1], survey.Skipped, lines)
		}
	}
}
