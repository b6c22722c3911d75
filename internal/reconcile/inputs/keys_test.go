package inputs

import (
	"context"
	"os"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"
	kerrors "k8s.io/apimachinery/pkg/api/errors"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"k8s.io/apimachinery/pkg/types"
	"sigs.k8s.io/controller-runtime/pkg/client"
	"sigs.k8s.io/yaml"
)

// dataOnly is a control plane that has Secrets and ConfigMaps, by their name, and nothing else.
type dataOnly map[string]map[string][]byte

func (d dataOnly) Data(ctx context.Context, k Key) (Data, error) {
	if d[k.Name] == nil {
		return Data{}, d.Get(ctx, k, nil)
	}
	return Data{UID: types.UID("uid-of-" + k.Name), Values: d[k.Name]}, nil
}

func (dataOnly) Get(_ context.Context, k Key, _ client.Object) error {
	return kerrors.NewNotFound(schema.GroupResource{Resource: k.Kind.Kind}, k.Name)
}

func (dataOnly) Releases(context.Context, *Scope, ...client.ListOption) ([]Release, error) {
	return nil, nil
}

// inputsOf reads a Release that is made of YAML documents, each laid over those before it.
func inputsOf(t *testing.T, scope *Scope, cp ControlPlane, layers ...string) Inputs {
	t.Helper()
	object := scope.NewRelease()
	for _, layer := range layers {
		if err := yaml.UnmarshalStrict([]byte(layer), object); err != nil {
			t.Fatal(err)
		}
	}
	release, options := ReleaseOf(object), Options{ManagementPolicies: true, HelmVersion: 3}
	return New(release, Read(t.Context(), cp, release, options, nil), options)
}

// The hashes in testdata/keys.txt are what commit 41ff3e2 gives, and are stored on users' clusters.
// If this test fails, correct the code. A new option adds a line, and changes none.
func TestStoredHashesNeverChange(t *testing.T) {
	const (
		base = `{metadata: {name: web, generation: 3}, spec: {providerConfigRef: {name: default}, forProvider: {namespace: shop}}}`
		home = `{metadata: {namespace: team}, spec: {providerConfigRef: {kind: ClusterProviderConfig, name: default}}}`
		rule = `healthRules: [{apiVersion: example.org/v1, kind: Widget, current: "status.ready", failed: "status.broken", inProgress: "status.busy"}]`
	)
	spec := func(fields string) string { return "spec: {forProvider: {" + fields + "}}" }
	annotation := func(name string) string { return "metadata: {annotations: {" + name + `: "1"}}` }
	chart := spec(`chart: {repository: "https://charts.example.org", name: web, version: 1.0.0}`)
	otherChart := func(fields string) string {
		return spec(`chart: {repository: "", name: "", version: "", ` + fields + "}")
	}
	cp := dataOnly{"data": {
		"values.yaml": []byte("password: from-a-secret"),
		"value":       []byte("one-value"),
		"patch.yaml":  []byte(`patches: [{target: {kind: ConfigMap}, patch: "[{op: add, path: /data/a, value: b}]"}]`),
	}}

	cases := []struct {
		name, layer string
		scope       *Scope
	}{
		{"plain", "{}", Cluster},
		{"namespaced", home, Namespaced},
		{"externalName", "metadata: {annotations: {crossplane.io/external-name: other}}", Cluster},
		{"forceUpgrade", annotation("helm.crossplane.io/force-upgrade"), Cluster},
		{"reconcileRequest", annotation("crossplane.io/reconcile-requested-at"), Cluster},
		{"deleted", `metadata: {deletionTimestamp: "2026-01-01T00:00:00Z"}`, Cluster},
		{"range", spec("chart: {version: 1.x}"), Cluster},
		{"minAge", spec("chart: {version: 1.x, minAge: 24h, refreshInterval: 1h}"), Cluster},
		{"digest", spec("chart: {digest: 'sha256:" + strings.Repeat("a", 64) + "'}"), Cluster},
		{"archive", otherChart(`url: "https://charts.example.org/web-1.0.0.tgz"`), Cluster},
		{"oci", otherChart(`url: "oci://registry.example.org/charts/web:1.0.0"`), Cluster},
		{"git", otherChart(`git: {url: "https://git.example.org/team/charts.git", ref: main, path: web}`), Cluster},
		{"values", spec("values: {text: a, number: 1.5, list: [true, null], map: {}}"), Cluster},
		{"valuesFromConfigMap", spec("valuesFrom: [{configMapKeyRef: {namespace: team, name: data}}]"), Cluster},
		{"valuesFromSecret", spec("valuesFrom: [{secretKeyRef: {namespace: team, name: data}}]"), Cluster},
		{"set", spec(`set: [{name: a, value: "1"}, {name: b, value: "1", type: String}, {name: c, value: "[1]", type: JSON}]`), Cluster},
		{"setFromSecret", spec(`set: [{name: a, format: "x-%s", valueFrom: {secretKeyRef: {namespace: team, name: data}}}]`), Cluster},
		{"patches", spec(`patches: [{target: {kind: Service, name: web}, options: {allowNameChange: true}, patch: "[{op: remove, path: /spec/type}]"}]`), Cluster},
		{"patchesFromSecret", spec("patchesFrom: [{secretKeyRef: {namespace: team, name: data}}]"), Cluster},
		{"waitTimeout", spec("waitTimeout: 90s"), Cluster},
		{"serviceAccountName", spec("serviceAccountName: deployer"), Cluster},
		{"wait", spec("wait: true"), Cluster},
		{"waitForJobs", spec("waitForJobs: true"), Cluster},
		{"skipHooks", spec("skipHooks: true"), Cluster},
		{"skipSchemaValidation", spec("skipSchemaValidation: true"), Cluster},
		{"skipCRDs", spec("skipCRDs: true"), Cluster},
		{"crdPolicy", spec("crdPolicy: CreateReplace"), Cluster},
		{"takeOwnership", spec("takeOwnership: true"), Cluster},
		{"skipCreateNamespace", spec("skipCreateNamespace: true"), Cluster},
		{"namespaceMetadata", spec("namespaceMetadata: {labels: {a: b}, annotations: {c: d}}"), Cluster},
		{"commonMetadata", spec("commonMetadata: {labels: {a: b}, annotations: {c: d}}"), Cluster},
		{"helmVersion", spec("helmVersion: 4"), Cluster},
		{"applyMethod", spec("applyMethod: ServerSide"), Cluster},
		{"onImmutable", spec("onImmutable: Recreate"), Cluster},
		{"healthRulesWithoutWait", spec(rule), Cluster},
		{"healthRules", spec("wait: true, " + rule), Cluster},
		{"test", spec("test: {enabled: true}"), Cluster},
		{"testIgnoringFailures", spec("test: {enabled: true, ignoreFailures: true}"), Cluster},
		{"hooks", spec(`hooks: [{name: check, events: [PreApply], operations: [Upgrade], image: check, command: [sh], args: [a], env: [{name: A, value: b}],
  serviceAccountName: checker, podTemplate: {metadata: {labels: {a: b}}}, timeout: 1m, showLogs: true}]`), Cluster},
		{"ssaForceConflicts", spec("ssaForceConflicts: true"), Cluster},
		{"ignore", spec("driftDetection: {ignore: [{paths: [/spec/replicas], target: {group: apps, kind: Deployment, namespace: shop, name: web}}, {paths: [/data]}]}"), Cluster},
		{"optionsInOrder", spec(`wait: true, waitForJobs: true, skipHooks: true, skipSchemaValidation: true, skipCRDs: true, crdPolicy: CreateReplace,
  takeOwnership: true, namespaceMetadata: {labels: {a: b}}, commonMetadata: {labels: {a: b}}, helmVersion: 3, applyMethod: ClientSide,
  onImmutable: Recreate, test: {enabled: true}, hooks: [{name: check, events: [PreApply], image: check}], ` + rule), Cluster},
	}

	got := []string{"# case InputsHash RetryKey ApplyKey PlanKey ConflictKey ImportKey"}
	for _, c := range cases {
		in := inputsOf(t, c.scope, cp, base, chart, c.layer)
		if in.Err != nil {
			t.Fatalf("%s: %v", c.name, in.Err)
		}
		k := in.Desired.Keys
		got = append(got, strings.Join([]string{c.name, k.InputsHash, k.RetryKey, k.HookRunKey, k.PlanKey, k.ConflictKey, in.Desired.ImportKey("uid-of-record")}, " "))
	}
	want, err := os.ReadFile("testdata/keys.txt")
	if err != nil {
		t.Fatal(err)
	}
	if diff := cmp.Diff(strings.Split(strings.TrimSpace(string(want)), "\n"), got); diff != "" {
		t.Errorf("hashes (-stored +now):\n%s", diff)
	}
}
