package examples_test

import (
	"encoding/json"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"testing"

	"github.com/Masterminds/semver/v3"
	"github.com/google/go-cmp/cmp"

	"github.com/providerhelm/provider-helm/cluster/local"
	"github.com/providerhelm/provider-helm/test/harness"
)

// renovated returns "ADDRESS/NAME:VERSION" for each chart that the rule finds. Renovate reads its expressions as RE2, as Go does.
func renovated(t *testing.T, text string) (charts []string) {
	t.Helper()
	data, err := os.ReadFile("operating/renovate.json")
	harness.Must(t, err)
	var config struct {
		CustomManagers []struct{ MatchStrings []string }
	}
	harness.Must(t, json.Unmarshal(data, &config))
	for _, manager := range config.CustomManagers {
		charts = append(charts, matchRecursively(text, manager.MatchStrings, "")...)
	}
	slices.Sort(charts)
	return charts
}

// matchRecursively applies each expression to the matches of the one before, and adds what they capture to found.
func matchRecursively(text string, expressions []string, found string) (charts []string) {
	if len(expressions) == 0 {
		return []string{found}
	}
	formats := map[string]string{"registryUrl": "$/", "registry": "$/", "depName": "$:", "currentValue": "$"}
	re := regexp.MustCompile(expressions[0])
	for _, match := range re.FindAllStringSubmatch(text, -1) {
		chart := found
		for i, group := range re.SubexpNames() {
			if match[i] != "" {
				chart += strings.Replace(formats[group], "$", match[i], 1)
			}
		}
		charts = append(charts, matchRecursively(match[0], expressions[1:], chart)...)
	}
	return charts
}

func TestRenovateFindsTheExactVersionsOfTheExamples(t *testing.T) {
	t.Parallel()
	found := 0
	for _, folder := range []string{"release", "features", "sources"} {
		files, err := filepath.Glob(folder + "/*.yaml")
		harness.Must(t, err)
		for _, file := range files {
			data, err := os.ReadFile(file)
			harness.Must(t, err)
			objs, err := local.Decode(data)
			harness.Must(t, err)
			var want []string
			for _, u := range objs {
				field := func(name string) string {
					return (&harness.Object{Unstructured: *u}).Field("spec.forProvider.chart." + name)
				}
				if _, err := semver.StrictNewVersion(field("version")); err == nil {
					want = append(want, field("repository")+"/"+field("name")+":"+field("version"))
				}
				if reference, isOCI := strings.CutPrefix(field("url"), "oci://"); isOCI {
					want = append(want, reference)
				}
			}
			slices.Sort(want)
			found += len(want)
			if diff := cmp.Diff(want, renovated(t, string(data))); diff != "" {
				t.Errorf("%s (-want +got):\n%s", file, diff)
			}
		}
	}
	if found == 0 {
		t.Error("no example has an exact version")
	}
}

func TestRenovateReadsAChartAsPeopleWriteIt(t *testing.T) {
	t.Parallel()
	const app = "https://example.org/app:1.2.3"
	for text, want := range map[string]string{
		"chart:\n  name: app\n  repository: https://example.org\n  version: 1.2.3\n":                                        app,
		"chart: # ours\r\n  # version: 0.9.0\r\n  version: '1.2.3'\r\n  repository: \"https://example.org\"\r\n  name: app": app,
		"chart: {repository: https://example.org, name: app, version: 1.2.3}":                                               app,
		"chart:\n  repository: https://example.org\n  name: app\n  version: 1.2.3\n  pullSecretRef:\n    name: login":       app,
		"chart: {repository: 'oci://example.org/charts/', name: app, version: v1.2.3-rc.1}":                                 "example.org/charts/app:v1.2.3-rc.1",
		"chart: {url: 'oci://example.org:5000/app:1.2.3'}":                                                                  "example.org:5000/app:1.2.3",
		"chart: {repository: https://example.org, name: app, version: ^1.2.3}":                                              "",
		"chart: {repository: https://example.org, name: app, version: 1.2.3, digest: 'sha256:ab'}":                          "",
		"chart: {url: 'oci://example.org/app:1.2.3@sha256:ab'}":                                                             "",
		"chart:\n  repository: https://example.org\n  name: app\nvalues:\n  version: 1.2.3":                                 "",
	} {
		if got := strings.Join(renovated(t, text), " "); got != want {
			t.Errorf("want %q, got %q from:\n%s", want, got, text)
		}
	}
}
