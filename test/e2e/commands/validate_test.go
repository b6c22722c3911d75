package commands

import (
	"encoding/json"
	"fmt"
	"maps"
	"math/rand/v2"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	jsonpatch "github.com/evanphx/json-patch/v5"
	"github.com/santhosh-tekuri/jsonschema/v6"
	kerrors "k8s.io/apimachinery/pkg/api/errors"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"sigs.k8s.io/yaml"

	"github.com/providerhelm/provider-helm/cluster/local"
	"github.com/providerhelm/provider-helm/internal/cli/files"
	"github.com/providerhelm/provider-helm/test/harness"
)

// oddValues take the place of each field of the examples in turn.
var oddValues = []string{
	`null`, `""`, `"x"`, `"Not valid!"`, `"1s"`, `"10%"`, `"` + strings.Repeat("a", 300) + `"`,
	`0`, `-1`, `1.5`, `3000000000`, `true`, `[]`, `[null]`, `["x"]`, `[{}]`, `{}`, `{"unknown": "x"}`,
}

// oddHeaders are merged over an example of each kind.
var oddHeaders = []string{
	`metadata: {name: Web}`, `metadata: {name: null}`, `metadata: {name: null, generateName: web-}`, `metadata: {name: null, generateName: Web-}`,
	`metadata: {lables: {a: b}}`, `metadata: {labels: {a: 1}}`, `metadata: {labels: {a: "b c"}}`, `metadata: {labels: {"a/b/c": d}}`, `metadata: {Labels: {a: b}}`,
	`metadata: {annotations: {a: true}}`, `metadata: {annotations: {"a b": c}}`, `metadata: {annotations: {a: ` + strings.Repeat("a", 300<<10) + `}}`,
	`metadata: {finalizers: ["a b"]}`, `metadata: {finalizers: [a]}`, `metadata: {generation: -1}`, `metadata: {creationTimestamp: soon}`,
	`metadata: {ownerReferences: [{apiVersion: v1, kind: A, name: a}]}`, `metadata: null`, `metadata: []`, `spec: null`, `unknown: 1`,
	`status: {unknown: 1}`, `status: {conditions: 1}`, `status: null`, `apiVersion: helm.crossplane.io/v1alpha1`, `apiVersion: helm.m.crossplane.io/v1alpha1`,
}

// An edit is an example with one change.
type edit struct {
	what string
	text []byte
}

// exampleEdits returns the edits of the examples' specs, with one example for each field of each kind, and those of their headers.
func exampleEdits(t *testing.T, namespace string) (specs, headers []edit) {
	paths, err := filepath.Glob(local.Path("examples", "*", "*.yaml"))
	harness.Must(t, err)
	budgets := local.Path("examples", "compositions", "budget", "budget.yaml")
	seen := map[string]bool{}
	for _, path := range append(paths, budgets) {
		text, err := os.ReadFile(path)
		harness.Must(t, err)
		objs, err := local.Decode(text)
		harness.Must(t, err)
		for _, o := range objs {
			if !strings.HasPrefix(o.GetAPIVersion(), "helm.") {
				continue
			}
			o.SetName(namespace + "-edited")
			o.SetNamespace(namespace)
			kind := o.GetAPIVersion() + " " + o.GetKind()
			for _, pointer := range pointers("/spec", o.Object["spec"]) {
				if !seen[kind+pointer] {
					specs = append(specs, fieldEdits(t, o, pointer)...)
				}
				seen[kind+pointer] = true
			}
			if !seen[kind] {
				headers = append(headers, headerEdits(t, o)...)
			}
			seen[kind] = true
		}
	}
	return specs, headers
}

// pointers returns those of a value and of all within it, but for the inside of a chart's values.
func pointers(at string, value any) []string {
	all := []string{at}
	switch value := value.(type) {
	case []any:
		for i, item := range value {
			all = append(all, pointers(fmt.Sprint(at, "/", i), item)...)
		}
	case map[string]any:
		for _, key := range slices.Sorted(maps.Keys(value)) {
			if !strings.HasSuffix(at, "/values") {
				all = append(all, pointers(at+"/"+strings.ReplaceAll(key, "/", "~1"), value[key])...)
			}
		}
	}
	return all
}

func fieldEdits(t *testing.T, o *unstructured.Unstructured, pointer string) (edits []edit) {
	original, err := o.MarshalJSON()
	harness.Must(t, err)
	operations := []string{fmt.Sprintf(`{"op": "remove", "path": %q}`, pointer)}
	if strings.HasSuffix(pointer, "/0") {
		operations = append(operations, fmt.Sprintf(`{"op": "copy", "from": %q, "path": %[1]q}`, pointer))
	}
	for _, value := range oddValues {
		operations = append(operations, fmt.Sprintf(`{"op": "replace", "path": %q, "value": %s}`, pointer, value))
	}
	for _, operation := range operations {
		patch, err := jsonpatch.DecodePatch([]byte("[" + operation + "]"))
		harness.Must(t, err)
		text, err := patch.Apply(original)
		harness.Must(t, err)
		edits = append(edits, edit{fmt.Sprintf("%s %s %.150s", o.GetAPIVersion(), o.GetKind(), operation), text})
	}
	return edits
}

func headerEdits(t *testing.T, o *unstructured.Unstructured) (edits []edit) {
	original, err := o.MarshalJSON()
	harness.Must(t, err)
	for _, header := range oddHeaders {
		patch, err := yaml.YAMLToJSON([]byte(header))
		harness.Must(t, err)
		text, err := jsonpatch.MergePatch(original, patch)
		harness.Must(t, err)
		edits = append(edits, edit{fmt.Sprintf("%s %s %.100s", o.GetAPIVersion(), o.GetKind(), header), text})
	}
	return edits
}

// dryCreate returns the server's refusal of a manifest, with the strictness of kubectl.
func dryCreate(c *harness.Case, text []byte) error {
	var header struct{ APIVersion, Kind string }
	harness.Must(c.T, json.Unmarshal(text, &header))
	path := []string{"apis", header.APIVersion}
	if strings.HasPrefix(header.APIVersion, "helm.m.") && (header.Kind == "Release" || header.Kind == "ProviderConfig") {
		path = append(path, "namespaces", c.Namespace)
	}
	err := c.Control.Clientset.CoreV1().RESTClient().Post().AbsPath(append(path, strings.ToLower(header.Kind)+"s")...).
		Param("dryRun", "All").Param("fieldValidation", "Strict").SetHeader("Content-Type", "application/json").Body(text).Do(c.T.Context()).Error()
	if err != nil && !kerrors.IsInvalid(err) && !kerrors.IsBadRequest(err) && !kerrors.IsNotFound(err) {
		c.T.Fatalf("the server gave no verdict: %v", err)
	}
	return err
}

// By default it tries a seeded few of the edits, and with ORACLE=all each.
func TestFilesAreAdmittedExactlyAsByTheServer(t *testing.T) {
	t.Parallel()
	c := harness.New(t)
	c.Control.NeedRatcheting(t)
	schema, err := jsonschema.NewCompiler().Compile(local.Path("schemas", "all.json"))
	harness.Must(t, err)
	specs, headers := exampleEdits(t, c.Namespace)
	if os.Getenv("ORACLE") != "all" {
		random := rand.New(rand.NewPCG(1, 1))
		random.Shuffle(len(specs), func(i, j int) { specs[i], specs[j] = specs[j], specs[i] })
		specs, headers = specs[:200], headers[:2*len(oddHeaders)]
	}

	file := filepath.Join(t.TempDir(), "edit.json")
	var accepted, refused, refusedBySchema int
	for _, e := range slices.Concat(specs, headers) {
		harness.Must(t, os.WriteFile(file, e.text, 0o600))
		ours := files.ReadAll(files.Options{Paths: []string{file}, Namespace: c.Namespace}).Entries[0].Err
		theirs := dryCreate(c, e.text)
		if (ours == nil) != (theirs == nil) {
			t.Errorf("%s\nthe server says: %v\nvalidate says: %v", e.what, theirs, ours)
		}

		instance, err := jsonschema.UnmarshalJSON(strings.NewReader(string(e.text)))
		harness.Must(t, err)
		bySchema := schema.Validate(instance)
		switch {
		case theirs == nil && bySchema != nil:
			t.Errorf("%s\nthe server accepts it, but the JSON Schema says: %v", e.what, bySchema)
		case theirs == nil:
			accepted++
		case bySchema != nil:
			refusedBySchema++
			fallthrough
		default:
			refused++
		}
	}
	t.Logf("the server accepts %d and refuses %d, of which the JSON Schemas refuse %d", accepted, refused, refusedBySchema)
	// The schemas lack only the CEL rules and the rules for metadata.
	if accepted < refused/10 || refusedBySchema < refused*2/3 {
		t.Error("the edits are too one-sided, or the JSON Schemas too lax")
	}
}

func TestValidateSaysWhatTheProviderWill(t *testing.T) {
	t.Parallel()
	c, chart := harness.New(t), serve(t, chartOf("1.0.0", configMap("one")))
	validate := func(manifests string) harness.Output {
		return harness.Command{Stdin: manifests}.Run(t, "validate", "-f", "-")
	}
	good := c.Release(harness.Namespaced, "good", chart)
	bad := c.Release(harness.ClusterScoped, "bad", chart+`windows: [{schedule: "61 * * * *", duration: 1h}]`)
	good.Wait(harness.Ready)
	message := bad.Wait(harness.NotReady("InvalidInput")).Condition("Ready").Message

	validate(edited(c, good)).Expect(t, 0, "1 valid, 0 invalid")
	validate(edited(c, good)+"---\n"+edited(c, bad)).Expect(t, 1, "standard input:3: "+message, "1 valid, 1 invalid")
	validate(secretOf(c, "login", nil)).Expect(t, 1, "Secret (1)")
	harness.Command{}.Run(t, "validate", "-f", "absent.yaml").Expect(t, 1, "absent.yaml")
}
