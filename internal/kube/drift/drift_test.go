package drift

import (
	"encoding/json"
	"fmt"
	"net/http"
	"strings"
	"testing"

	"github.com/go-openapi/jsonpointer"
	"github.com/google/go-cmp/cmp"
	"github.com/pkg/errors"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/types"
	"sigs.k8s.io/controller-runtime/pkg/client"
	"sigs.k8s.io/yaml"

	"github.com/providerhelm/provider-helm/cluster/local"
	"github.com/providerhelm/provider-helm/internal/kube/apply"
	"github.com/providerhelm/provider-helm/internal/kube/manifest"
	"github.com/providerhelm/provider-helm/test/direct"
	"github.com/providerhelm/provider-helm/test/harness"
)

const (
	// The objects are spelt in the many ways that the server does not store.
	deployment = `{apiVersion: apps/v1, kind: Deployment, metadata: {name: web, namespace: $NS, creationTimestamp: null, annotations: {}}, status: {replicas: 9},
		spec: {replicas: 2, minReadySeconds: 0, misspelt: true, strategy: {type: Recreate}, selector: {matchLabels: {a: b}}, template: {metadata: {labels: {a: b}}, spec: {
		hostNetwork: false, affinity: {}, nodeSelector: null, imagePullSecrets: [], volumes: [{name: tmp, emptyDir: {}}],
		tolerations: [{key: a, operator: Exists}],
		containers: [{name: app, image: "app:1", imagePullPolicy: "", args: [a, b], resources: {limits: {cpu: 0.5, memory: 1024Mi}, requests: {cpu: "0.1"}},
		ports: [{name: dns-udp, containerPort: 53, protocol: UDP}, {name: dns, containerPort: 53}, {name: http, containerPort: 80}],
		env: [{name: A, value: "1"}, {name: B, value: ""}, {name: C, value: $(A)}, {name: D, value: "1"}, {name: D, value: "2"}]}]}}}}`
	statefulSet = `{apiVersion: apps/v1, kind: StatefulSet, metadata: {name: db, namespace: $NS}, spec: {selector: {matchLabels: {a: b}},
		template: {metadata: {labels: {a: b}}, spec: {containers: [{name: db, image: db}]}},
		volumeClaimTemplates: [{metadata: {name: data}, spec: {accessModes: [ReadWriteOnce], resources: {requests: {storage: 1024Mi}}}}]}}`
	service = `{apiVersion: v1, kind: Service, metadata: {name: web, namespace: $NS}, spec: {type: NodePort, clusterIP: "",
		ports: [{name: http, port: 80, nodePort: null}]}}`
	unnamed = `{apiVersion: v1, kind: Service, metadata: {name: web, namespace: $NS}, spec: {ports: [{port: 80, targetPort: 0}]}}`
	claim   = `{apiVersion: v1, kind: PersistentVolumeClaim, metadata: {name: data, namespace: $NS, labels: {a: b}}, spec: {volumeName: "",
		accessModes: [ReadWriteOnce], resources: {requests: {storage: 1024Mi}}}}`
	secret    = `{apiVersion: v1, kind: Secret, metadata: {name: login, namespace: $NS}, data: {user: YWRtaW4=}, stringData: {password: hunter2, empty: ""}}`
	configMap = `{apiVersion: v1, kind: ConfigMap, metadata: {name: settings, namespace: $NS, labels: {a.io/b: c}}, data: {size: "1", commit: "12e345678901"}}`
	role      = `{apiVersion: rbac.authorization.k8s.io/v1, kind: Role, metadata: {name: r, namespace: $NS}, rules: [{apiGroups: [""], resources: [pods], verbs: [get]}]}`
	aggregate = `{apiVersion: rbac.authorization.k8s.io/v1, kind: ClusterRole, metadata: {name: $NS}, rules: [{apiGroups: [""], resources: [pods], verbs: [get]}],
		aggregationRule: {clusterRoleSelectors: [{matchLabels: {part-of: $NS}}]}}`
	webhook = `{apiVersion: admissionregistration.k8s.io/v1, kind: ValidatingWebhookConfiguration, metadata: {name: $NS}, webhooks: [{name: a.example.org,
		sideEffects: None, admissionReviewVersions: [v1], clientConfig: {caBundle: "", service: {name: a, namespace: $NS}}}]}`
	policy = `{apiVersion: networking.k8s.io/v1, kind: NetworkPolicy, metadata: {name: closed, namespace: $NS}, spec: {podSelector: {}, policyTypes: [Ingress], ingress: []}}`
	job    = `{apiVersion: batch/v1, kind: Job, metadata: {name: once, namespace: $NS}, spec: {ttlSecondsAfterFinished: 0,
		template: {spec: {restartPolicy: Never, containers: [{name: c, image: i}]}}}}`
	widget    = `{apiVersion: example.org/v1, kind: Widget, metadata: {name: w, namespace: $NS}, spec: {size: 1, pruned: x, keyed: [{id: a, v: 1}], set: [a], atomic: [{v: 1}]}}`
	widgetCRD = `{apiVersion: apiextensions.k8s.io/v1, kind: CustomResourceDefinition, metadata: {name: widgets.example.org}, spec: {
		group: example.org, scope: Namespaced, names: {kind: Widget, plural: widgets}, versions: [{name: v1, served: true, storage: true,
		schema: {openAPIV3Schema: {type: object, properties: {spec: {type: object, properties: {size: {type: integer},
		keyed: {type: array, x-kubernetes-list-type: map, x-kubernetes-list-map-keys: [id], items: {type: object, required: [id], properties: {id: {type: string}, v: {type: integer}}}},
		set: {type: array, x-kubernetes-list-type: set, items: {type: string}},
		atomic: {type: array, items: {type: object, properties: {v: {type: integer}, w: {type: integer, default: 7}}}}}}}}}}]}}`

	pod       = "/spec/template/spec"
	container = pod + "/containers/0"
)

// create does as Helm 3 does.
func (f *fixture) create(docs ...string) []*unstructured.Unstructured {
	f.T.Helper()
	objs, err := local.Decode([]byte("---\n" + f.Expand(strings.Join(docs, "\n---\n"))))
	harness.Must(f.T, err)
	for _, o := range objs {
		harness.Must(f.T, f.Client.Create(f.T.Context(), o.DeepCopy(), client.FieldOwner("provider-helm")))
	}
	return objs
}

// edit applies JSON patch operations, as someone else.
func (f *fixture) edit(o *unstructured.Unstructured, operations ...string) {
	f.T.Helper()
	data, err := yaml.YAMLToJSON([]byte("[" + strings.Join(operations, ",") + "]"))
	harness.Must(f.T, err)
	harness.Must(f.T, f.Client.Patch(f.T.Context(), o.DeepCopy(), client.RawPatch(types.JSONPatchType, data), client.FieldOwner("someone")))
}

func add(path, value string) string {
	return fmt.Sprintf("{op: add, path: %q, value: %s}", path, value)
}
func remove(path string) string { return fmt.Sprintf("{op: remove, path: %q}", path) }

func driftOf(o *unstructured.Unstructured, paths ...string) []Drift {
	return []Drift{{Ref: manifest.RefTo(o), Missing: len(paths) == 0, Paths: paths}}
}

func (f *fixture) wantDrift(reason string, objs []*unstructured.Unstructured, ignore []manifest.Ignore, cache *Cache, want []Drift) {
	f.T.Helper()
	got, err := Detect(f.T.Context(), f.Conn, objs, ignore, Shortcuts{Cache: cache, Basis: "1"})
	harness.Must(f.T, err)
	if diff := cmp.Diff(want, got); diff != "" {
		f.T.Errorf("%s\n-want +got:\n%s", reason, diff)
	}
}

func (f *fixture) repair(objs []*unstructured.Unstructured, ignore []manifest.Ignore) {
	f.T.Helper()
	cache := &Cache{}
	drifts, err := Detect(f.T.Context(), f.Conn, objs, ignore, Shortcuts{Cache: cache, Basis: "1"})
	harness.Must(f.T, err)
	harness.Must(f.T, Correct(f.T.Context(), apply.Applier{Conn: f.Conn, Ignore: ignore}, objs, drifts))
	f.wantDrift("A correction leaves no drift.", objs, ignore, cache, nil)
}

func TestDetectAndCorrect(t *testing.T) {
	f := setUp(t)
	f.Apply(t, f.Expand(widgetCRD))
	harness.Eventually(t, func() error {
		return f.Client.List(t.Context(), &unstructured.UnstructuredList{Object: map[string]any{"apiVersion": "example.org/v1", "kind": "WidgetList"}})
	})

	cases := map[string]struct {
		reason, object string
		edits          []string
		ignore         []manifest.Ignore
		want           []string
		// after is JSON by pointer, once corrected.
		after map[string]string
	}{
		"UntouchedDeployment":  {reason: "Spelling is not drift.", object: deployment},
		"UntouchedStatefulSet": {reason: "Defaults inside an atomic list are not drift.", object: statefulSet},
		"UntouchedService":     {reason: "What the server allocates is not drift.", object: service},
		"UntouchedSecret":      {reason: "stringData is stored as data.", object: secret},
		"UntouchedWidget":      {reason: "Pruned and defaulted fields are not drift.", object: widget},
		"Aggregated":           {reason: "A controller owns these rules.", object: aggregate, edits: []string{add("/rules", "[]")}},
		"InjectedCA":           {reason: "An empty bundle is a placeholder.", object: webhook, edits: []string{add("/webhooks/0/clientConfig/caBundle", "YQ==")}},
		"FilledKey":            {reason: "So is an empty key of a Secret.", object: secret, edits: []string{add("/data/empty", "eA==")}, after: map[string]string{"/data/empty": "eA=="}},
		"OpenedPolicy": {
			reason: "An empty list is a value.", object: policy, edits: []string{add("/spec/ingress", "[{}]")},
			want: []string{"/spec/ingress"}, after: map[string]string{"/spec/ingress": "null"},
		},
		"NarrowedPolicy": {
			reason: "So is an empty selector.", object: policy, edits: []string{add("/spec/podSelector", "{matchLabels: {a: b}}")},
			want: []string{"/spec/podSelector/matchLabels"}, after: map[string]string{"/spec/podSelector": "{}"},
		},
		"WidenedRule": {
			reason: "What is added inside an item of an atomic list is no default.", object: role, edits: []string{add("/rules/0/resourceNames", "[a]")},
			want: []string{"/rules/0/resourceNames"}, after: map[string]string{"/rules/0/resourceNames": "null"},
		},
		"SelectorKey": {
			reason: "One more key selects other Pods.", object: strings.Replace(service, "spec: {", "spec: {selector: {a: b}, ", 1), edits: []string{add("/spec/selector/c", "d")},
			want: []string{"/spec/selector/c"}, after: map[string]string{"/spec/selector": "{a: b}"},
		},
		"OthersFields": {
			reason: "Only the chart's fields are compared and repaired, wherever they have moved.", object: deployment,
			edits: []string{
				add(container+"/image", "evil"), add("/spec/replicas", "5"), add(pod+"/imagePullSecrets", "[{name: x}]"),
				add(container+"/env/0", "{name: INJECTED}"), add(container, "{name: sidecar, image: proxy}"),
			},
			want: []string{"/spec/replicas", pod + "/containers/1/image"},
			after: map[string]string{
				"/spec/replicas": "2", container + "/image": "proxy", pod + "/containers/1/image": "app:1",
				pod + "/containers/1/env/0/name": "INJECTED", pod + "/imagePullSecrets/0/name": "x",
			},
		},
		"ZeroValue": {
			reason: "False is a value.", object: deployment, edits: []string{add(pod+"/hostNetwork", "true")},
			want: []string{pod + "/hostNetwork"}, after: map[string]string{pod + "/hostNetwork": "null"},
		},
		"Quantity": {
			reason: "Another amount is drift.", object: deployment, edits: []string{add(container+"/resources/limits/cpu", "2")},
			want: []string{container + "/resources/limits/cpu"}, after: map[string]string{container + "/resources/limits/cpu": "500m"},
		},
		"RemovedItem": {
			reason: "A variable goes back before those that refer to it.", object: deployment, edits: []string{remove(container + "/env/0")},
			want: []string{container + "/env"}, after: map[string]string{container + "/env/0/name": "A", container + "/env/4/value": `"2"`},
		},
		"EditedKey": {
			reason: "A renumbered port is the same port.", object: service, edits: []string{add("/spec/ports/0/port", "81")},
			want: []string{"/spec/ports/0/port"}, after: map[string]string{"/spec/ports/0/port": "80", "/spec/ports/1": "null"},
		},
		"UnnamedPort": {
			reason: "A Service's only port needs no name to be the same port.", object: unnamed,
			edits: []string{add("/spec/ports/0/port", "81"), add("/spec/ports/0/appProtocol", "http")},
			want:  []string{"/spec/ports/0/port"}, after: map[string]string{"/spec/ports": "[{port: 80, targetPort: 80, protocol: TCP, appProtocol: http}]"},
		},
		"IgnoredUnnamedPort": {
			reason: "So its number can be ignored.", object: unnamed, edits: []string{add("/spec/ports/0", "{port: 81}"), remove("/spec/ports/1")},
			ignore: []manifest.Ignore{{Paths: []string{"/spec/ports/0/port"}}},
		},
		"ExclusiveItems": {
			reason: "Items that cannot stand beside the chart's make way.", object: unnamed,
			edits: []string{add("/spec/ports", "[{name: a, port: 81}, {name: b, port: 82}]")},
			want:  []string{"/spec/ports"}, after: map[string]string{"/spec/ports": "[{port: 80, targetPort: 80, protocol: TCP}]"},
		},
		"ExclusiveItem": {
			reason: "So does one that is valid only by itself.", object: strings.Replace(service, "ports: [", "ports: [{name: dns, port: 53}, ", 1),
			edits: []string{add("/spec/ports", "[{port: 81}]")},
			want:  []string{"/spec/ports"}, after: map[string]string{"/spec/ports/0/port": "53", "/spec/ports/1/port": "80", "/spec/ports/2": "null"},
		},
		"BoundClaim": {reason: "A blank that was filled in for good is not drift.", object: claim, edits: []string{add("/spec/volumeName", "pv")}},
		"EditedBoundClaim": {
			reason: "Nor does it stand in the way of a repair.", object: claim, edits: []string{add("/spec/volumeName", "pv"), add("/metadata/labels/a", "c")},
			want: []string{"/metadata/labels/a"}, after: map[string]string{"/metadata/labels/a": "b", "/spec/volumeName": "pv"},
		},
		"FilledBlank": {
			reason: "A blank that can be had back is the chart's.", object: deployment, edits: []string{add(container+"/env/1/value", "x")},
			want: []string{container + "/env/1/value"}, after: map[string]string{container + "/env/1": "{name: B}"},
		},
		"ExclusiveFields": {
			reason: "What cannot stand beside the chart's field makes way.", object: deployment,
			edits: []string{
				add("/spec/strategy", "{type: RollingUpdate}"),
				remove(container + "/env/0/value"), add(container+"/env/0/valueFrom", "{fieldRef: {fieldPath: metadata.name}}"),
				remove(pod + "/volumes/0/emptyDir"), add(pod+"/volumes/0/hostPath", "{path: /}"),
			},
			want:  []string{"/spec/strategy/type", "/spec/strategy/rollingUpdate", container + "/env/0/value", pod + "/volumes/0/emptyDir", pod + "/volumes/0/hostPath"},
			after: map[string]string{"/spec/strategy": "{type: Recreate}", container + "/env/0": `{name: A, value: "1"}`, pod + "/volumes": "[{name: tmp, emptyDir: {}}]"},
		},
		"AtomicItem": {
			reason: "Nothing is kept of an item that took the place of ours.", object: deployment,
			edits: []string{add(pod+"/tolerations", "[{key: b, operator: Exists, effect: NoSchedule}]")},
			want:  []string{pod + "/tolerations/0/key", pod + "/tolerations/0/effect"}, after: map[string]string{pod + "/tolerations": "[{key: a, operator: Exists}]"},
		},
		"WidenedRole": {
			reason: "An atomic list is the chart's as a whole.", object: role, edits: []string{add("/rules/0/verbs/-", "delete")},
			want: []string{"/rules/0/verbs"}, after: map[string]string{"/rules/0/verbs": "[get]"},
		},
		"Secret": {
			reason: "Keys are named as they are stored.", object: secret, edits: []string{add("/data/password", "eA=="), remove("/data/user")},
			want: []string{"/data/password", "/data/user"}, after: map[string]string{"/data/password": "aHVudGVyMg==", "/data/user": "YWRtaW4="},
		},
		"Text": {
			reason: "Text is not a quantity.", object: configMap, edits: []string{add("/data/size", "1000m"), add("/data/commit", `"1"`), remove("/metadata/labels")},
			want: []string{"/data/commit", "/data/size", "/metadata/labels/a.io~1b"}, after: map[string]string{"/data/size": `"1"`},
		},
		"CustomResource": {
			reason: "Its lists merge as its schema says.", object: widget,
			edits: []string{add("/spec", "{size: 2, keyed: [{id: b}, {id: a, v: 2}], set: [b], atomic: [{v: 1}, {v: 2}]}")},
			want:  []string{"/spec/atomic", "/spec/keyed/1/v", "/spec/set", "/spec/size"},
			after: map[string]string{"/spec": "{size: 1, keyed: [{id: b}, {id: a, v: 1}], set: [a, b], atomic: [{v: 1, w: 7}]}"},
		},
		"Ignored": {
			reason: "Ignored paths are neither reported nor repaired, inside atomic lists too.", object: deployment,
			edits: []string{add("/spec/replicas", "5"), add(container+"/image", "evil"), add(container+"/args", "[p, q, r]")},
			ignore: []manifest.Ignore{
				{Paths: []string{"/spec/replicas", container + "/args/1"}, Target: &manifest.Target{Group: "apps", Kind: "Deployment", Name: "web"}},
				{Paths: []string{""}, Target: &manifest.Target{Name: "other"}},
			},
			want:  []string{container + "/args", container + "/image"},
			after: map[string]string{"/spec/replicas": "5", container + "/args": "[a, q]"},
		},
		"IgnoredStringData": {
			reason: "A path may be written as the chart has it.", object: secret, edits: []string{add("/data/password", "eA==")},
			ignore: []manifest.Ignore{{Paths: []string{"/stringData/password"}}},
		},
		"OptedOutLive": {
			reason: "The annotation works on the cluster.", object: configMap,
			edits: []string{remove("/data"), add("/metadata/annotations", "{"+AnnotationDetection+": disabled}")},
		},
	}
	for name, tc := range cases {
		t.Run(name, func(t *testing.T) {
			f := setUp(t)
			objs := f.create(tc.object)
			f.edit(objs[0], tc.edits...)
			before := objs[0].DeepCopy()
			var want []Drift
			if tc.want != nil {
				want = driftOf(objs[0], tc.want...)
			}
			f.wantDrift(tc.reason, objs, tc.ignore, &Cache{}, want)
			if writes := f.Proxy.Requests(harness.IsWrite); len(writes) > 0 {
				t.Errorf("Detect wrote: %v", writes)
			}

			f.repair(objs, tc.ignore)
			live := f.Get(t, harness.RefTo(objs[0]))
			for path, value := range tc.after {
				want, err := yaml.YAMLToJSON([]byte(value))
				harness.Must(t, err)
				got, err := json.Marshal(valueAt(live.Object, path))
				harness.Must(t, err)
				if diff := cmp.Diff(string(want), string(got)); diff != "" {
					t.Errorf("%s\n%s: -want +got:\n%s", tc.reason, path, diff)
				}
			}
			if diff := cmp.Diff(before, objs[0]); diff != "" {
				t.Errorf("the manifest was modified:\n%s", diff)
			}
		})
	}
}

func TestMissing(t *testing.T) {
	f := setUp(t)
	optedOut := strings.Replace(role, "metadata: {", "metadata: {annotations: {"+AnnotationDetection+": disabled}, ", 1)
	objs := f.create(secret, job, optedOut, service)
	ignore, cache := []manifest.Ignore{{Paths: []string{""}, Target: &manifest.Target{Kind: "Service"}}}, &Cache{}
	f.wantDrift("All is there.", objs, ignore, cache, nil)
	for _, o := range objs {
		f.Delete(t, harness.RefTo(o), client.PropagationPolicy("Background"))
	}
	f.wantDrift("A Job that expires and exempt objects may go.", objs, ignore, cache, driftOf(objs[0]))

	f.repair(objs, ignore)
	for i, o := range objs {
		if exists := f.Get(t, harness.RefTo(o)) != nil; exists != (i == 0) {
			t.Errorf("%s exists: %t", o.GetKind(), exists)
		}
	}

	objs[0].SetAPIVersion("unserved.example.org/v1")
	f.wantDrift("An object goes with its kind.", objs[:1], nil, nil, driftOf(objs[0]))
}

func TestVersionNoLongerServed(t *testing.T) {
	f := setUp(t)
	group := f.NS + ".example.org"
	direct.ServeGadgets(t, f.Cluster, group, true)
	objs, cache := f.create(`{apiVersion: $NS.example.org/v1, kind: Gadget, metadata: {name: g, namespace: $NS}, spec: {size: 1}}`), &Cache{}
	f.edit(objs[0], add("/spec/size", "2"))
	edited := driftOf(objs[0], "/spec/size")
	f.wantDrift("Its own version is served.", objs, nil, cache, edited)

	direct.ServeGadgets(t, f.Cluster, group, false)
	f.wantDrift("Fields of different versions cannot be compared.", objs, nil, cache, nil)
	harness.Must(t, Correct(t.Context(), apply.Applier{Conn: f.Conn}, objs, edited))

	f.Delete(t, harness.Ref{APIVersion: group + "/v2", Kind: "Gadget", Namespace: f.NS, Name: "g"})
	f.wantDrift("It still has to exist.", objs, nil, cache, driftOf(objs[0]))
	if err := Correct(t.Context(), apply.Applier{Conn: f.Conn}, objs, driftOf(objs[0])); !strings.Contains(fmt.Sprint(err), group+"/v1") {
		t.Errorf("want an error that names the version, got %v", err)
	}
}

func TestReadOnlyCredentials(t *testing.T) {
	f := setUp(t)
	f.Proxy.Inject(harness.Fault{Match: harness.Matching(http.MethodPatch, ""), Status: http.StatusForbidden})
	idle := strings.NewReplacer("name: web", "name: idle", "replicas: 2", "replicas: 0").Replace(deployment)
	objs := f.create(idle, secret, deployment, statefulSet, service, strings.Replace(unnamed, "web", "unnamed", 1), claim)
	f.wantDrift("What the server fills in or drops is not drift.", objs, nil, nil, nil)

	f.edit(objs[0], add("/spec/replicas", "1"), add(pod+"/hostNetwork", "true"), remove(container+"/args"))
	f.edit(objs[1], add("/data/empty", "eA=="), remove("/data/user"))
	want := append(driftOf(objs[0], "/spec/replicas", container+"/args", pod+"/hostNetwork"), driftOf(objs[1], "/data/user")...)
	f.wantDrift("A zero that the server keeps is still the chart's.", objs, nil, nil, want)
}

func TestCorrectKeepsAConcurrentEdit(t *testing.T) {
	f := setUp(t)
	objs := f.create(deployment)
	f.edit(objs[0], add(container+"/image", "evil"))
	held := f.Proxy.Inject(harness.Fault{Match: harness.IsWrite, Hang: true})
	result := make(chan error)
	go func() { result <- Correct(t.Context(), apply.Applier{Conn: f.Conn}, objs, driftOf(objs[0], "any")) }()
	harness.Eventually(t, func() error {
		if held.Fired() == 0 {
			return errors.New("no patch yet")
		}
		return nil
	})
	f.edit(objs[0], add(pod+"/containers/-", "{name: sidecar, image: proxy}"))
	held.Remove()
	harness.Must(t, <-result)

	live := f.Get(t, harness.RefTo(objs[0])).Object
	if diff := cmp.Diff([]any{"app:1", "proxy"}, []any{valueAt(live, container+"/image"), valueAt(live, pod+"/containers/1/image")}); diff != "" {
		t.Errorf("-want +got:\n%s", diff)
	}
}

func TestImmutableField(t *testing.T) {
	f := setUp(t)
	objs := f.create(secret, configMap)
	f.edit(objs[0], add("/data/password", "eA=="), add("/immutable", "true"))
	f.edit(objs[1], remove("/data/size"))
	stuck := driftOf(objs[0], "/data/password")
	both := append(driftOf(objs[0], "/data/password"), driftOf(objs[1], "/data/size")...)
	f.wantDrift("Drift that cannot be repaired is still drift.", objs, nil, nil, both)

	message := fmt.Sprint(Correct(t.Context(), apply.Applier{Conn: f.Conn}, objs, both))
	if !strings.Contains(message, "Secret "+f.NS+"/login") || !strings.Contains(message, "data") || strings.Contains(message, "aHVudGVyMg") {
		t.Errorf("want the object and the field but no value, got %q", message)
	}
	f.wantDrift("The other object is repaired all the same.", objs, nil, nil, stuck)
}

func TestObjectRenderedTwice(t *testing.T) {
	f := setUp(t)
	last := f.create(configMap)[0]
	first := last.DeepCopy()
	first.Object["data"] = map[string]any{"size": "2"}
	f.wantDrift("The two must not take turns at being drift.", []*unstructured.Unstructured{first, last}, nil, nil, nil)
}

func TestBadPointer(t *testing.T) {
	_, err := Detect(t.Context(), nil, nil, []manifest.Ignore{{Paths: []string{"spec.replicas"}}}, Shortcuts{})
	if !strings.Contains(fmt.Sprint(err), "ignore[0]") {
		t.Errorf("want an error that names the rule, got %v", err)
	}
}

// valueAt returns nil if there is nothing at path.
func valueAt(object map[string]any, path string) any {
	pointer, _ := jsonpointer.New(path)
	value, _, err := pointer.Get(object)
	if err != nil {
		return nil
	}
	return value
}
