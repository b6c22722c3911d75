package patch

import (
	"encoding/json"
	"fmt"
	"net/http"
	"net/http/httptest"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"sync"
	"testing"

	"github.com/google/go-cmp/cmp"

	"github.com/providerhelm/provider-helm/internal/clients/helm/values"
	"github.com/providerhelm/provider-helm/internal/kube/manifest"
)

const (
	rendered = `---
# Source: demo/templates/service.yaml
apiVersion: v1
kind: Service
metadata:
  name: web
---
# Source: demo/templates/disabled.yaml
---
apiVersion: apps/v1
kind: Deployment
metadata:
  name: web
spec:
  template:
    spec:
      containers:
      - image: web:1
        name: web
      - image: proxy:1
        name: proxy
`
	label = `patches:
- target: {kind: Service}
  patch: |-
    - {op: add, path: /metadata/labels, value: {tier: first}}
`
	relabelAndMerge = `patches:
- target: {labelSelector: tier=first}
  patch: '[{"op": "replace", "path": "/metadata/labels/tier", "value": "second"}]'
- patch: |
    apiVersion: apps/v1
    kind: Deployment
    metadata: {name: web}
    spec:
      template:
        spec:
          containers:
          - {name: web, image: "web:2"}
`
	patched = `apiVersion: v1
kind: Service
metadata:
  labels:
    tier: second
  name: web
---
apiVersion: apps/v1
kind: Deployment
metadata:
  name: web
spec:
  template:
    spec:
      containers:
      - image: web:2
        name: web
      - image: proxy:1
        name: proxy
`
)

func docs(secret bool, texts ...string) []values.Document {
	out := make([]values.Document, len(texts))
	for i, text := range texts {
		out[i] = values.Document{Field: fmt.Sprintf("patchesFrom[%d]", i), Data: []byte(text), Secret: secret}
	}
	return out
}

func parse(t *testing.T, texts ...string) Set {
	t.Helper()
	s, secrets, warnings, err := Parse(docs(false, texts...))
	if err != nil || s.Check() != nil || len(secrets)+len(warnings) > 0 {
		t.Fatalf("error %v, refusal %v, secrets %q, warnings %q", err, s.Check(), secrets, warnings)
	}
	return s
}

func withPatch(text string) string {
	return fmt.Sprintf("patches:\n- target: {kind: Service}\n  patch: %q", text)
}

// run applies patches to a manifest.
func run(s Set, text string) (string, error) {
	objs, err := manifest.Parse(text)
	if err == nil {
		objs, _, err = s.Apply(objs)
	}
	if err != nil {
		return "", err
	}
	return manifest.Format(slices.DeleteFunc(objs, func(o *manifest.Object) bool { return o == nil }))
}

func TestAPatchChangesOnlyWhatItNames(t *testing.T) {
	const service = "{apiVersion: v1, kind: Service, metadata: {name: web}, spec: {since: 2026-01-02, type: %s, a: 1, a: 2}}"
	bystanders := []string{
		"{apiVersion: v1, kind: Secret, metadata: {name: date}, stringData: {since: 2026-01-02, mode: on}}",
		"{apiVersion: v1, kind: ConfigMap, metadata: {name: repeated}, data: {a: x, a: z}}",
		"{apiVersion: v1, kind: ConfigMap, metadata: {name: repeated, namespace: default, labels: {}, annotations: {a: null}}}",
		"{apiVersion: v1, kind: ConfigMap, metadata: {name: local, annotations: {config.kubernetes.io/local-config: 'true'}}}",
		"{apiVersion: batch/v1, kind: Job, metadata: {generateName: job-}}",
		"{apiVersion: batch/v1, kind: Job, metadata: {generateName: job-}}",
	}
	objs, err := manifest.Parse("---\n" + strings.Join(append(bystanders, fmt.Sprintf(service, "First"), fmt.Sprintf(service, "Second")), "\n---\n"))
	if err != nil {
		t.Fatal(err)
	}
	got, warnings, err := parse(t, label).Apply(objs)
	if err != nil || len(warnings) > 0 {
		t.Fatalf("error %v, warnings %q", err, warnings)
	}
	for i, o := range objs {
		if i < len(bystanders) {
			if got[i] != o {
				t.Errorf("%s became %v", bystanders[i], got[i])
			}
			continue
		}
		o.SetLabels(map[string]string{"tier": "first"})
		if diff := cmp.Diff(o, got[i]); diff != "" {
			t.Errorf("-want +got:\n%s", diff)
		}
	}
}

func TestAPatchedObjectKeepsItsOtherFields(t *testing.T) {
	const pod = `{apiVersion: v1, kind: Pod, metadata: {name: a}, spec: {activeDeadlineSeconds: 9007199254740993, containers: [%s
  {name: a, image: %s, env: [{name: A, value: x}, {name: B, value: $(A)}, {name: A, value: z}]}]}}`
	for patch, want := range map[string]string{
		"- {op: replace, path: /spec/containers/0/image, value: new}":                                         fmt.Sprintf(pod, "", "new"),
		"{apiVersion: v1, kind: Pod, metadata: {name: a}, spec: {containers: [{name: b}]}}":                   fmt.Sprintf(pod, "{name: b},", "old"),
		"{kind: Pod, metadata: {name: a}, spec: {containers: [{name: a, env: [{name: C}]}]}}":                 strings.Replace(fmt.Sprintf(pod, "", "old"), "env: [", "env: [{name: C},", 1),
		"{kind: Pod, metadata: {name: a}, spec: {containers: [{name: a, env: [{name: A, $patch: delete}]}]}}": strings.NewReplacer("{name: A, value: x},", "", ", {name: A, value: z}", "").Replace(fmt.Sprintf(pod, "", "old")),
	} {
		got, err := run(parse(t, fmt.Sprintf("patches: [{target: {kind: Pod}, patch: %q}]", patch)), fmt.Sprintf(pod, "", "old"))
		want, _ = run(Set{}, want)
		if diff := cmp.Diff(want, got); err != nil || diff != "" {
			t.Errorf("%s: error %v (-want +got):\n%s", patch, err, diff)
		}
	}
}

func TestPatchesDeleteAndRename(t *testing.T) {
	got, err := run(parse(t, `patches:
- patch: '{$patch: delete, apiVersion: v1, kind: Service, metadata: {name: web}}'
- target: {kind: Deployment}
  patch: '[{"op": "replace", "path": "/metadata/name", "value": "other"}, {"op": "remove", "path": "/spec"}]'
`), rendered)
	if want := "apiVersion: apps/v1\nkind: Deployment\nmetadata:\n  name: other\n"; err != nil || got != want {
		t.Errorf("got %q, %v; want %q", got, err, want)
	}
}

func TestATargetThatMatchesNothingEarnsAWarning(t *testing.T) {
	objs, err := manifest.Parse(rendered)
	if err != nil {
		t.Fatal(err)
	}
	_, warnings, err := parse(t, label, relabelAndMerge, strings.Replace(label, "Service", "service", 1)).Apply(objs)
	if err != nil || len(warnings) != 1 || !strings.Contains(warnings[0], "patches[0] of patchesFrom[2]") {
		t.Errorf("got %q, %v; want one warning, about the last patch", warnings, err)
	}
}

func TestRun(t *testing.T) {
	s := parse(t, label, relabelAndMerge)
	var wg sync.WaitGroup
	for range 8 {
		wg.Go(func() {
			got, err := run(s, rendered)
			if diff := cmp.Diff(patched, got); diff != "" || err != nil {
				t.Errorf("error %v (-want +got):\n%s", err, diff)
			}
		})
	}
	wg.Wait()
}

func TestRunWithNothingToDo(t *testing.T) {
	for _, tc := range []struct {
		set      Set
		in, want string
	}{
		{Set{}, patched, patched},
		{parse(t, label), "", ""},
		{parse(t, label), "---\n# Source: demo/templates/disabled.yaml\n", ""},
	} {
		if got, err := run(tc.set, tc.in); err != nil || got != tc.want {
			t.Errorf("Run(%q) = %q, %v", tc.in, got, err)
		}
	}
}

func TestRunFails(t *testing.T) {
	var doubling strings.Builder
	for i := range 40 {
		fmt.Fprintf(&doubling, "- {op: copy, from: /metadata, path: /metadata/a%d}\n", i)
	}
	for reason, doc := range map[string]string{
		"a missing path":     withPatch("- {op: replace, path: /a/b/c, value: 1}"),
		"a missing object":   "patches:\n- patch: '{apiVersion: v1, kind: Pod, metadata: {name: absent}}'",
		"copies that double": withPatch(doubling.String()),
	} {
		if _, err := run(parse(t, doc), rendered); err == nil {
			t.Errorf("%s: want an error", reason)
		}
	}
}

func TestSHA(t *testing.T) {
	if s := parse(t, "", "# none", "patches: []", "patches:"); !s.Empty() || s.SHA() != "" {
		t.Errorf("no patches have the SHA %q", s.SHA())
	}
	want := parse(t, label).SHA()
	for _, saved := range []string{"---\n# generated\n---\n" + label, "# mine\n---\n" + label + "---\n", strings.ReplaceAll("---\n"+label, "\n", "\r\n")} {
		if parse(t, saved).SHA() != want {
			t.Errorf("%q has another SHA", saved)
		}
	}
	if parse(t, label, relabelAndMerge).SHA() == parse(t, relabelAndMerge, label).SHA() {
		t.Error("order does not change the SHA")
	}
}

func TestSHAMatchesUpstream(t *testing.T) {
	corpus := os.Getenv("TEST_CORPUS")
	if corpus == "" {
		t.Skip("TEST_CORPUS is unset, so there is no state written by crossplane-contrib/provider-helm")
	}
	data, err := os.ReadFile(filepath.Join(corpus, "upstream", "snapshot", "control.json"))
	if err != nil {
		t.Fatal(err)
	}
	var list struct {
		Items []struct {
			Data   map[string]string
			Status struct{ PatchesSha string }
		}
	}
	if err := json.Unmarshal(data, &list); err != nil {
		t.Fatal(err)
	}
	// The snapshot has one patch document, and one Release that uses it.
	var doc, want string
	for _, o := range list.Items {
		doc, want = doc+o.Data["patch.yaml"], want+o.Status.PatchesSha
	}
	if got := parse(t, doc).SHA(); got != want || want == "" {
		t.Errorf("SHA is %q, want %q", got, want)
	}
}

func TestWhatWouldBeDroppedIsRefused(t *testing.T) {
	for doc, mention := range map[string]string{
		"patch: []":            `"patches:"`,
		label + "  option: {}": "patches[0]",
		strings.Replace(label, "kind:", "kinds:", 1):                                                 "kinds",
		label + "  options: {allowRename: true}":                                                     "allowRename",
		label + "---\n" + relabelAndMerge:                                                            "documents",
		`patches: [{patch: "{kind: A, spec: {a: 1}, spec: {b: 1}}"}]`:                                "twice",
		`patches: [{target: {kind: A}, patch: "[{op: add, path: /id, value: 123456789012345678}]"}]`: "quotes",
		label + relabelAndMerge:                                                                      "twice",
		"apiVersion: v1\nkind: Service\nmetadata: {}\n":                                              `"patches:"`,
	} {
		s, _, _, err := Parse(docs(false, doc))
		if got := fmt.Sprint(s.Check()); err != nil || !strings.Contains(got, mention) || !strings.Contains(got, "patchesFrom[0]") {
			t.Errorf("%q: want a refusal about %s, got %s, %v", doc, mention, got, err)
		}
	}
	if s, _, _, _ := Parse(docs(true, label+"  hunter2: 1")); s.Check() == nil || strings.Contains(s.Check().Error(), "hunter2") {
		t.Errorf("want a refusal that shows nothing of the Secret, got %v", s.Check())
	}
}

func TestOtherKeysOfAKustomizationEarnAWarning(t *testing.T) {
	for _, secret := range []bool{false, true} {
		s, _, got, err := Parse(docs(secret, label+"resources: []"))
		if err != nil || s.Check() != nil || len(got) != 1 || strings.Contains(got[0], "resources") == secret {
			t.Errorf("from a Secret: %t: got %q, %v, %v", secret, got, s.Check(), err)
		}
	}
}

func TestNoFilesOrNetwork(t *testing.T) {
	server := httptest.NewServer(http.HandlerFunc(func(http.ResponseWriter, *http.Request) { t.Error("a patch used the network") }))
	defer server.Close()
	for _, path := range []string{server.URL + "/patch.yaml", filepath.Join(t.TempDir(), "patch.yaml"), manifestFile} {
		if _, _, _, err := Parse(docs(false, fmt.Sprintf("patches: [{Path: %q}]", path))); err == nil {
			t.Errorf("path %s is accepted", path)
		}
	}
	for _, key := range []string{"resources", "transformers", "components", "crds", "patchesStrategicMerge"} {
		s, _, _, err := Parse(docs(false, fmt.Sprintf("%s%s: [%q]", label, key, server.URL)))
		if err != nil {
			t.Fatal(err)
		}
		if _, err := run(s, rendered); err != nil {
			t.Errorf("%s had an effect: %v", key, err)
		}
	}
}

func TestParseRefuses(t *testing.T) {
	bomb := "a: &a " + strings.Repeat("x", 1<<18) + "\nb: [" + strings.Repeat("*a,", 1<<10) + "]"
	for reason, doc := range map[string]string{
		"not YAML":                  "patches: *hunter2",
		"a bare list":               "- patch: hunter2",
		"a patch that is not text":  "patches:\n- patch: [{op: hunter2}]",
		"no patch":                  "patches:\n- target: {name: hunter2}",
		"a patch that is not YAML":  withPatch("a: *hunter2"),
		"a patch that is a word":    withPatch("hunter2"),
		"a JSON patch, no target":   "patches:\n- patch: '[{op: hunter2}]'",
		"aliases in the document":   bomb,
		"aliases in a patch":        withPatch(bomb),
		"aliases in a later object": withPatch("a: 1\n---\n" + bomb),
	} {
		if _, _, _, err := Parse(docs(true, doc)); err == nil || !strings.Contains(err.Error(), "patchesFrom[0]") || strings.Contains(err.Error(), "hunter") {
			t.Errorf("%s: want an error that names the field and hides the content, got %v", reason, err)
		}
	}
}

func TestSecrets(t *testing.T) {
	_, secrets, _, err := Parse(docs(true, label, relabelAndMerge))
	if err != nil {
		t.Fatal(err)
	}
	for value, want := range map[string]bool{"first": true, "second": true, "web:2": true, "Deployment": false, "replace": false} {
		if slices.ContainsFunc(secrets, func(s string) bool { return strings.Contains(s, value) }) != want {
			t.Errorf("%q is a secret: %t, want %t", value, !want, want)
		}
	}
}

func TestErrorsNameAPatchWithoutQuotingIt(t *testing.T) {
	const object = "apiVersion: v1\nkind: Service\nmetadata: {name: web}\n"
	for reason, text := range map[string]string{
		"kustomize cannot parse it":     "# `hunter2`: \nspec: {hunter2: 1}",
		"several objects have a target": "# hunter2\n" + object + "---\n" + strings.ReplaceAll(object, "web", "db"),
	} {
		_, err := run(parse(t, withPatch(text)), rendered)
		if err == nil || !strings.Contains(err.Error(), "patches[0] of patchesFrom[0]") || strings.Contains(err.Error(), "hunter2") {
			t.Errorf("%s: want an error that names the patch and hides its text, got %v", reason, err)
		}
	}
}

// No document may panic, and one that is accepted names no path.
func FuzzPatch(f *testing.F) {
	for _, seed := range []string{label, relabelAndMerge, "patches: [{path: /a}]", "patches: [null]", withPatch("# none"), withPatch("[]"), withPatch("{}"), withPatch("- {op: remove, path: ''}"), withPatch("{kind: List, items: [1]}")} {
		f.Add(seed)
	}
	f.Fuzz(func(t *testing.T, doc string) {
		s, _, _, err := Parse(docs(true, doc))
		if err != nil {
			return
		}
		for _, p := range s.patches {
			if p.Path != "" {
				t.Fatalf("accepted the path %q", p.Path)
			}
		}
		if out, err := run(s, rendered); out != "" && err != nil {
			t.Errorf("want a manifest or an error, got %v, %v", out, err)
		}
	})
}
