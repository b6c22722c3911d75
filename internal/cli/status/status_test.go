package status

import (
	"strings"
	"testing"
	"time"
	"unicode/utf8"

	"github.com/google/go-cmp/cmp"
	"sigs.k8s.io/yaml"

	"github.com/providerhelm/provider-helm/internal/reconcile/inputs"
)

// rowOf describes a Release at generation 2, with each YAML text decoded over it.
func rowOf(t *testing.T, layers ...string) Release {
	t.Helper()
	r := inputs.Namespaced.NewRelease()
	base := "{metadata: {namespace: shop, name: web, generation: 2}, spec: {providerConfigRef: {kind: ProviderConfig, name: east}}}"
	for _, text := range append([]string{base}, layers...) {
		if err := yaml.UnmarshalStrict([]byte(text), r); err != nil {
			t.Fatal(err)
		}
	}
	return describe(inputs.ReleaseOf(r))
}

func TestTheConditionThatMattersMostIsShown(t *testing.T) {
	const (
		available = `{type: Ready, status: "True", reason: Available, observedGeneration: 2}`
		outdated  = `{type: Ready, status: "True", reason: Available, observedGeneration: 1}`
		upgrading = `{type: Ready, status: "False", reason: Upgrading, message: waiting, observedGeneration: 2}`
		exhausted = `{type: Ready, status: "False", reason: RetriesExhausted, message: "broken; edit it", observedGeneration: 2}`
		broken    = `{type: Synced, status: "False", reason: ReconcileError, message: broken}`
	)
	for name, tc := range map[string]struct {
		conditions, more string
		urgency          urgency
		want             string
	}{
		"Ready":             {available, "", ready, "True Available"},
		"WrittenByUpstream": {`{type: Ready, status: "True", reason: Available}`, "", ready, "True Available"},
		"NoStatus":          {"", "", unfinished, "Unknown Pending"},
		"ReadyForAnOldSpec": {outdated, "", unfinished, "Unknown Pending"},
		"ClusterIsDown":     {available + "," + broken, "", failing, "True ReconcileError broken"},
		"Retrying":          {upgrading + "," + broken, "", failing, "False Upgrading broken"},
		"WithItsRemedy":     {exhausted + "," + broken, "", failing, "False RetriesExhausted broken; edit it"},
		"Paused":            {available + "," + broken, `metadata: {annotations: {crossplane.io/paused: "true"}}`, stopped, "True ReconcilePaused"},
		"UnhealthyCanary":   {available, "status: {atProvider: {rollout: {state: Failed, unhealthy: crashing}}}", failing, "True Unhealthy crashing"},
	} {
		t.Run(name, func(t *testing.T) {
			row := rowOf(t, "status: {conditions: ["+tc.conditions+"]}", tc.more)
			got := strings.Join([]string{string(row.Ready), string(row.Reason), row.Cause}, " ")
			if row.urgency != tc.urgency || !strings.HasPrefix(got, tc.want) {
				t.Errorf("want %q at urgency %d, got %q at %d", tc.want, tc.urgency, got, row.urgency)
			}
		})
	}
}

func TestTheWantedVersionIsTakenFromAnySource(t *testing.T) {
	digest := "sha256:" + strings.Repeat("a", 64)
	for forProvider, want := range map[string]string{
		"chart: {repository: 'https://a.example', name: web, version: 1.x}":                "1.x",
		"chart: {repository: 'https://a.example', name: web}":                              "*",
		"chart: {url: 'oci://a.example/web:1.0.0_b', version: 2.0.0}":                      "1.0.0+b",
		"chart: {url: 'oci://a.example/web', digest: '" + digest + "'}":                    "sha256:aaaaaaa",
		"chart: {url: 'https://me:secret@a.example/web-1.0.0-rc.1.tgz?token=secret'}":      "1.0.0-rc.1",
		"chart: {url: 'https://a.example/download'}":                                       "",
		"chart: {git: {url: 'https://a.example/r', ref: main}}":                            "main",
		"chart: {git: {url: 'https://a.example/r', ref: " + strings.Repeat("b", 40) + "}}": "bbbbbbb",
		"chart: {url: 'oci://a.example/web:1.0.0'}, installed: false":                      "none",
		"chart: {}": "",
	} {
		if got := rowOf(t, "spec: {forProvider: {"+forProvider+"}}").Wanted; got != want {
			t.Errorf("%s: want %q, got %q", forProvider, want, got)
		}
	}
}

func TestAReleaseThatMovesIsOnBothConfigs(t *testing.T) {
	row := rowOf(t, "status: {atProvider: {target: {providerConfig: west, namespace: shop, name: web}}}")
	var got []string
	for _, config := range []string{"west", "east", "north"} {
		if (Query{ProviderConfig: config}).matches(row) {
			got = append(got, config)
		}
	}
	if diff := cmp.Diff([]string{"west", "east", "west→east"}, append(got, Table{}.config(row))); diff != "" {
		t.Errorf("-want +got:\n%s", diff)
	}
}

func TestACauseStaysOneLineThatFitsTheTerminal(t *testing.T) {
	row := rowOf(t)
	row.Cause = "start\t\x1b[2J\n" + strings.Repeat("é", 500) + " end"
	for table, wantWidth := range map[Table]int{{Width: 160}: 160, {Width: 160, Wide: true}: 0} {
		var out strings.Builder
		table.Now = time.Now()
		if err := table.Print(&out, Report{Releases: []Release{row}}); err != nil {
			t.Fatal(err)
		}
		_, line, _ := strings.Cut(strings.TrimSpace(out.String()), "\n")
		fits := utf8.RuneCountInString(line) == wantWidth
		if table.Wide {
			fits = strings.Count(line, "é") == 500
		}
		if !fits || strings.ContainsAny(line, "\n\t\x1b") || !strings.Contains(line, "start") || !strings.HasSuffix(line, " end") {
			t.Errorf("%+v prints %q", table, line)
		}
	}
}
