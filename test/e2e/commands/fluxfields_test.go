package commands

import (
	"cmp"
	"encoding/json"
	"fmt"
	"maps"
	"reflect"
	"regexp"
	"slices"
	"strings"
	"testing"

	jsonpatch "github.com/evanphx/json-patch/v5"
	helmv2 "github.com/fluxcd/helm-controller/api/v2"
	helmv2beta1 "github.com/fluxcd/helm-controller/api/v2beta1" //nolint:staticcheck // It is deprecated, and still in use.
	helmv2beta2 "github.com/fluxcd/helm-controller/api/v2beta2"
	sourcev1 "github.com/fluxcd/source-controller/api/v1"
	sourcev1beta2 "github.com/fluxcd/source-controller/api/v1beta2"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"sigs.k8s.io/yaml"

	"github.com/providerhelm/provider-helm/internal/kube/manifest"
	"github.com/providerhelm/provider-helm/test/charthost"
	"github.com/providerhelm/provider-helm/test/githost"
	"github.com/providerhelm/provider-helm/test/harness"
)

// fluxSpecs are Flux's own types, in each version that a cluster may serve.
var fluxSpecs = map[string][]any{
	"HelmRelease":    {helmv2.HelmReleaseSpec{}, helmv2beta2.HelmReleaseSpec{}, helmv2beta1.HelmReleaseSpec{}},
	"HelmChart":      {sourcev1.HelmChartSpec{}, sourcev1beta2.HelmChartSpec{}},
	"HelmRepository": {sourcev1.HelmRepositorySpec{}, sourcev1beta2.HelmRepositorySpec{}},
	"OCIRepository":  {sourcev1.OCIRepositorySpec{}, sourcev1beta2.OCIRepositorySpec{}},
	"GitRepository":  {sourcev1.GitRepositorySpec{}, sourcev1beta2.GitRepositorySpec{}},
}

// A fluxFieldCase is what the test must know of the fields at and below its key, which is KIND.path.
type fluxFieldCase struct {
	// beside is merged over the spec first, because the field means nothing without it.
	beside string
	// value replaces the sample of the field's type.
	value any
	// noEffect says why the field may change nothing in the output.
	noEffect string
}

var fluxFieldCases = map[string]fluxFieldCase{
	"HelmRelease.values":                                 {noEffect: "The values are those of Helm's record."},
	"HelmRelease.persistentClient":                       {noEffect: "It tunes Flux's own process."},
	"HelmRelease.install.replace":                        {noEffect: "A Release always reuses the name of an uninstalled release."},
	"HelmRelease.chart.metadata":                         {noEffect: "It is for the HelmChart that Flux makes."},
	"HelmRelease.chart.spec.sourceRef.apiVersion":        {noEffect: "Flux finds a source by its kind."},
	"HelmRelease.chart.spec.reconcileStrategy":           {value: "Revision", beside: `chart: {spec: {sourceRef: {kind: GitRepository}}}`},
	"HelmRelease.chartRef":                               {beside: `{chart: null, chartRef: {kind: HelmChart, name: shared}}`},
	"HelmRelease.chartRef.apiVersion":                    {noEffect: "Flux finds a source by its kind."},
	"HelmRelease.dependsOn":                              {beside: `dependsOn: [{name: NAME}]`},
	"HelmRelease.driftDetection":                         {beside: `driftDetection: {mode: enabled, ignore: [{paths: [/data]}]}`},
	"HelmRelease.driftDetection.mode":                    {value: "warn"},
	"HelmRelease.healthCheckExprs":                       {beside: `healthCheckExprs: [{apiVersion: v1, kind: Secret, current: "true"}]`},
	"HelmRelease.postRenderers.kustomize.patches":        {beside: `postRenderers: [{kustomize: {patches: [{target: {kind: None}, patch: "[]"}]}}]`},
	"HelmRelease.test":                                   {beside: `test: {enable: true, filters: [{name: smoke}]}`},
	"HelmRelease.test.enable":                            {value: false},
	"HelmRelease.upgrade.remediation.ignoreTestFailures": {beside: `test: {enable: true}`},
	"HelmRelease.upgrade.strategy.name":                  {value: "RetryOnFailure"},
	"HelmRelease.upgrade.strategy.retryInterval":         {beside: `upgrade: {strategy: {name: RetryOnFailure}}`},

	"HelmChart.accessFrom":           {noEffect: "Flux does not implement it."},
	"HelmChart.sourceRef.apiVersion": {noEffect: "Flux finds a source by its kind."},
	"HelmChart.reconcileStrategy":    {value: "Revision", beside: `sourceRef: {kind: GitRepository}`},

	"HelmRepository.accessFrom": {noEffect: "Flux does not implement it."},
	"HelmRepository.interval":   {noEffect: "The chart's interval counts."},
	"HelmRepository.type":       {noEffect: "The URL says the same."},

	"OCIRepository.insecure":                {value: false},
	"OCIRepository.layerSelector.operation": {noEffect: "It is about how Flux stores the chart."},
	"OCIRepository.ref.semverFilter":        {beside: `ref: {semver: 1.x}`},

	"GitRepository.accessFrom":        {noEffect: "Flux does not implement it."},
	"GitRepository.gitImplementation": {noEffect: "It chooses Flux's Git library."},
	"GitRepository.sparseCheckout":    {noEffect: "A Release fetches only the chart's files."},
}

// caseOf merges the cases that cover a field. A longer key wins.
func caseOf(field string, sample any) (besides []string, value any, noEffect string) {
	value = sample
	for _, key := range slices.Sorted(maps.Keys(fluxFieldCases)) {
		if !strings.HasPrefix(strings.ReplaceAll(field, "[]", "")+".", key+".") {
			continue
		}
		fc := fluxFieldCases[key]
		if fc.beside != "" {
			besides = append(besides, fc.beside)
		}
		value, noEffect = cmp.Or(fc.value, value), fc.noEffect
	}
	return besides, value, noEffect
}

// sampleFields adds a value that is no default for each leaf of a type, by paths such as .dependsOn[].name.
func sampleFields(t reflect.Type, path string, samples map[string]any) {
	switch {
	case t.Kind() == reflect.Pointer:
		sampleFields(t.Elem(), path, samples)
	case t == reflect.TypeFor[metav1.Duration]():
		samples[path] = "7m"
	case t.Kind() == reflect.Map, reflect.PointerTo(t).Implements(reflect.TypeFor[json.Unmarshaler]()):
		samples[path] = map[string]any{"a": "b"}
	case t.Kind() == reflect.Slice:
		sampleFields(t.Elem(), path+"[]", samples)
	case t.Kind() == reflect.Struct:
		for field := range t.Fields() {
			name, _, _ := strings.Cut(field.Tag.Get("json"), ",")
			sampleFields(field.Type, strings.TrimSuffix(path+"."+name, "."), samples)
		}
	case t.Kind() == reflect.Bool:
		samples[path] = true
	case t.Kind() == reflect.String:
		samples[path] = "other"
	default:
		samples[path] = int64(7)
	}
}

// withField returns a decoded value with the field at a path of sampleFields set. A list gets it in its first item.
func withField(in any, path string, value any) any {
	if path == "" {
		return value
	}
	if rest, ok := strings.CutPrefix(path, "[]"); ok {
		items, _ := in.([]any)
		return []any{withField(append(items, nil)[0], rest, value)}
	}
	name, _, _ := strings.Cut(path[1:], ".")
	name = strings.TrimSuffix(name, "[]")
	fields, _ := in.(map[string]any)
	out := map[string]any{}
	maps.Copy(out, fields)
	out[name] = withField(fields[name], path[1+len(name):], value)
	return out
}

var importedAnnotation = regexp.MustCompile(`helm.crossplane.io/imported: .*`)

// outputOf returns the manifests and messages of the release of a name, without what differs between any two.
func outputOf(out harness.Output, name string) string {
	var parts []string
	for _, part := range slices.Concat(strings.Split(out.Stdout, "---\n"), strings.Split(out.Stderr, "\n")) {
		if strings.Contains(part, name) {
			parts = append(parts, part)
		}
	}
	text := strings.ReplaceAll(strings.Join(parts, "\n"), name, "NAME")
	return importedAnnotation.ReplaceAllString(text, "")
}

// Each field gets a Helm release, whose import is compared with that of one without the field.
func TestEveryFieldOfFluxIsCarriedOverOrNoted(t *testing.T) {
	t.Parallel()
	c, host, git := harness.New(t), charthost.New(t, charthost.Options{}), githost.New(t)
	serveFluxKinds(c)
	chart := chartOf("1.0.0", `{apiVersion: v1, kind: ConfigMap, metadata: {name: app}}`)
	host.Add(chart)
	registry, _ := host.Push(chart, "1.0.0", "latest")
	git.CommitTo("master", chart.Folder("app"))
	c.Target.Apply(t, secretOf(c, "git", map[string]string{"username": githost.Username, "password": githost.Password, "caFile": string(git.CABundle)}))
	c.Target.Apply(t, secretOf(c, "other", map[string]string{"username": "other", "password": "the-password"}))
	c.Helm(harness.Helm3, "install", "model", write(t, chart.FileName(), string(chart.Archive())))
	record := c.Target.HelmHistory(t, c.Namespace, "model")[0]
	c.Helm(harness.Helm3, "uninstall", "model")

	specs := map[string]string{
		"HelmRelease":    `{interval: 10m, chart: {spec: {chart: app, version: 1.x, sourceRef: {kind: HelmRepository, name: shared}}}}`,
		"HelmChart":      `{interval: 10m, chart: app, version: 1.x, sourceRef: {kind: HelmRepository, name: shared}}`,
		"HelmRepository": fmt.Sprintf(`{url: %q}`, host.URL),
		"OCIRepository":  fmt.Sprintf(`{url: %q, insecure: true}`, registry),
		"GitRepository":  fmt.Sprintf(`{url: %q, secretRef: {name: git}}`, git.HTTPS),
	}
	// These make a HelmRelease use the object of a kind that has its name.
	users := map[string]string{
		"HelmChart":      `{chart: null, chartRef: {kind: HelmChart, name: NAME}}`,
		"HelmRepository": `chart: {spec: {sourceRef: {name: NAME}}}`,
		"OCIRepository":  `{chart: null, chartRef: {kind: OCIRepository, name: NAME}}`,
		"GitRepository":  `chart: {spec: {reconcileStrategy: Revision, sourceRef: {kind: GitRepository, name: NAME}}}`,
	}
	create := func(kind, name string, patches []string, path string, value any) {
		text := []byte("{}")
		for _, patch := range append([]string{specs[kind]}, patches...) {
			changes, err := yaml.YAMLToJSON([]byte(strings.ReplaceAll(patch, "NAME", name)))
			harness.Must(t, err)
			text, err = jsonpatch.MergePatch(text, changes)
			harness.Must(t, err)
		}
		o := manifest.Ref{APIVersion: fluxGroups[kind] + "/v1", Kind: kind, Namespace: c.Namespace, Name: name}.Object()
		var spec map[string]any
		harness.Must(t, yaml.Unmarshal(text, &spec))
		o.Object["spec"] = spec
		if path != "" {
			o.Object["spec"] = withField(spec, path, value)
		}
		harness.Must(t, c.Target.Client.Create(t.Context(), o))
	}
	for _, kind := range []string{"HelmChart", "HelmRepository", "GitRepository"} {
		create(kind, "shared", nil, "", nil)
	}

	// deploy makes a Helm release whose object of a kind has the patches, and the value if there is a path.
	count := 0
	deploy := func(kind string, patches []string, path string, value any) string {
		count++
		record.Name = fmt.Sprintf("release-%03d", count)
		harness.Must(t, c.Target.HelmStorage(c.Namespace).Create(record))
		if kind != "HelmRelease" {
			create("HelmRelease", record.Name, []string{users[kind]}, "", nil)
		}
		create(kind, record.Name, patches, path, value)
		return record.Name
	}
	type trial struct{ field, with, without, noEffect string }
	var trials []trial
	baselines := map[string]string{}
	for kind, versions := range fluxSpecs {
		samples := map[string]any{}
		for _, spec := range versions {
			sampleFields(reflect.TypeOf(spec), "", samples)
		}
		for path, sample := range samples {
			besides, value, noEffect := caseOf(kind+path, sample)
			key := fmt.Sprint(kind, besides)
			if baselines[key] == "" {
				baselines[key] = deploy(kind, besides, "", nil)
			}
			trials = append(trials, trial{field: kind + path, with: deploy(kind, besides, path, value), without: baselines[key], noEffect: noEffect})
		}
	}

	out := runImport(c, nil)
	for _, trial := range trials {
		switch with, without := outputOf(out, trial.with), outputOf(out, trial.without); {
		case with == "", !strings.Contains(without, "kind: Release"):
			t.Errorf("%s was not imported:\n%s\n%s", trial.field, with, without)
		case strings.Contains(with, "does not know this field"):
			t.Errorf("%s has no rule in import", trial.field)
		case with == without && trial.noEffect == "":
			t.Errorf("%s changes nothing in the Release, and gets no note:\n%s", trial.field, with)
		case with != without && trial.noEffect != "":
			t.Errorf("%s changes the output. %s\n%s", trial.field, trial.noEffect, with)
		}
	}
	t.Logf("%d fields", len(trials))
}
