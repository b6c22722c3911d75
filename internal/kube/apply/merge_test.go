package apply

import (
	"encoding/json"
	"testing"

	jsonpatch "github.com/evanphx/json-patch/v5"
	"github.com/google/go-cmp/cmp"
	"k8s.io/apimachinery/pkg/types"

	"github.com/providerhelm/provider-helm/internal/kube/manifest"
	"github.com/providerhelm/provider-helm/test/harness"
)

// patched applies the patch from live to want as the API server does.
func patched(t *testing.T, earlier []*manifest.Object, want, live *manifest.Object) *manifest.Object {
	t.Helper()
	u := Applier{}.newUpdate(want, live, History{Versions: earlier})
	kind, patch, err := patchTo(live, threeWay(u.earlier, u.keeping(u.editsThat(u.stays)), live))
	harness.Must(t, err)
	data, err := json.Marshal(live)
	harness.Must(t, err)
	switch kind {
	case types.MergePatchType:
		data, err = jsonpatch.MergePatch(data, patch)
	case types.JSONPatchType:
		operations, _ := jsonpatch.DecodePatch(patch)
		data, err = operations.Apply(data)
	default:
	}
	harness.Must(t, err)
	out := &manifest.Object{}
	harness.Must(t, out.UnmarshalJSON(data))
	return out
}

func TestThreeWay(t *testing.T) {
	const (
		configMap  = "apiVersion: v1\nkind: ConfigMap\ndata: "
		secret     = "apiVersion: v1\nkind: Secret\n"
		pod        = "apiVersion: v1\nkind: Pod\nspec:\n  containers: "
		deployment = "apiVersion: apps/v1\nkind: Deployment\nspec: "
		service    = "apiVersion: v1\nkind: Service\nspec:\n  ports: "
		role       = "apiVersion: rbac.authorization.k8s.io/v1\nkind: ClusterRole\naggregationRule: {}\n"
		widget     = "apiVersion: x.example/v1\nkind: Widget\nspec: "
	)
	cases := map[string]struct {
		kind              string
		earlier           []string
		chart, live, want string
	}{
		"the chart's fields win, dropped ones go, and others' stay": {
			configMap, []string{"{a: old, b: old}"}, "{a: new}", "{a: edited, b: old, c: theirs}", "{a: new, c: theirs}",
		},
		"so too in a custom resource": {
			widget, []string{"{a: 1, b: 1, list: [1, 2]}"}, "{a: 1, list: [2]}", "{a: 9, b: 1, c: 1, list: [1, 2]}", "{a: 1, c: 1, list: [2]}",
		},
		"an adopted object loses nothing": {
			widget, nil, "{a: 1}", "{a: 9, b: 1}", "{a: 1, b: 1}",
		},
		"what only a failed revision set goes": {
			configMap, []string{"{a: x, b: x}", "{a: x, c: x}", "{a: x, d: x}"}, "{a: x}", "{a: x, b: x, c: x, e: theirs}", "{a: x, e: theirs}",
		},
		"so does what a failed revision meant to null": {
			widget, []string{"{a: 1, b: 1}", "{a: 1, b: null}"}, "{a: 1}", "{a: 1, b: 1}", "{a: 1}",
		},
		"lists merge by key, so an injected container stays": {
			pod, []string{"[{name: a, image: v1}]", "[{name: a, image: v2}, {name: failed}]"}, "[{name: a, image: v3}]",
			"[{name: a, image: v2, imagePullPolicy: Always}, {name: failed}, {name: injected}]", "[{name: a, image: v3, imagePullPolicy: Always}, {name: injected}]",
		},
		"defaults of a strategy that is left go with it": {
			deployment, []string{"{strategy: {type: RollingUpdate}}"}, "{strategy: {type: Recreate}}",
			"{replicas: 5, strategy: {type: RollingUpdate, rollingUpdate: {maxSurge: 1}}}", "{replicas: 5, strategy: {type: Recreate}}",
		},
		"a key dropped from stringData stays": {
			secret, []string{"stringData: {a: x, b: x}"}, "stringData: {a: z}", "data: {a: eA==, b: eA==, c: eA==}", "data: {a: eg==, b: eA==, c: eA==}",
		},
		"so does stringData that is rendered only once": {
			secret, []string{"stringData: {a: x}"}, "type: Opaque", "data: {a: eA==, c: eA==}", "type: Opaque\ndata: {a: eA==, c: eA==}",
		},
		"a Secret's dropped data takes no other key with it": {
			secret, []string{"data: {a: eA==}\nstringData: {b: x}"}, "type: Opaque", "data: {a: eA==, b: eA==, c: eA==}", "type: Opaque\ndata: {b: eA==, c: eA==}",
		},
		"nor does data that renders empty": {
			secret, []string{"data: {a: eA==}"}, "data:", "data: {a: eA==, c: eA==}", "data: {c: eA==}",
		},
		"a port is told by its protocol too, and keeps what the server gave it": {
			service, []string{"[{port: 443}, {port: 443, protocol: UDP}]"}, "[{port: 443, protocol: UDP}]",
			"[{port: 443, protocol: TCP, nodePort: 1}, {port: 443, protocol: UDP, nodePort: 2}]", "[{port: 443, protocol: UDP, nodePort: 2}]",
		},
		"someone else's port of the same number stays": {
			service, []string{"[{port: 443}]"}, "[{port: 443, name: a}]",
			"[{port: 443, protocol: UDP}, {port: 443, protocol: TCP}]", "[{port: 443, protocol: UDP}, {port: 443, protocol: TCP, name: a}]",
		},
		"a variable that is set twice does not cost an injected one": {
			pod, []string{"[{name: a, env: [{name: A, value: x}, {name: A, valueFrom: {}}]}]"}, "[{name: a, env: [{name: A, valueFrom: {}}]}]",
			"[{name: a, env: [{name: I}, {name: A, value: x}, {name: A, valueFrom: {}}]}]", "[{name: a, env: [{name: I}, {name: A, valueFrom: {}}]}]",
		},
		"what is filled in for a null stays":                    {deployment, []string{"{replicas: null}"}, "{replicas: null}", "{replicas: 5}", "{replicas: 5}"},
		"in a custom resource too":                              {widget, []string{"{a: null}"}, "{a: null}", "{a: 5}", "{a: 5}"},
		"a null replaces the chart's own value":                 {widget, []string{"{a: 5, b: {c: 1}}"}, "{a: null, b: null}", "{a: 5, b: {c: 2}}", "{a: null, b: null}"},
		"a new null is stored as a create would store it":       {secret, []string{"data: {a: eA==}"}, "data: {a: eA==, b: null}", "data: {a: eA==}", "data: {a: eA==, b: null}"},
		"but one that the server has dropped is not sent again": {widget, []string{"{a: 1, b: null}"}, "{a: 2, b: null}", "{a: 1}", "{a: 2}"},
		"a null is no quantity": {
			pod, []string{"[{name: a, resources: {limits: {cpu: 1}}}]"}, "[{name: a, resources: {limits: {cpu: null, memory: null}}}]",
			`[{name: a, resources: {limits: {cpu: "1"}}}]`, "[{name: a, resources: {limits: {}}}]",
		},
		"a Secret's empty key stays filled in":     {secret, []string{`data: {a: ""}`}, `stringData: {a: "", b: x}`, "data: {a: eA==}", "data: {a: eA==, b: eA==}"},
		"unless the chart has filled it in itself": {secret, []string{"stringData: {a: x}"}, `data: {a: ""}`, "data: {a: eA==}", `data: {a: ""}`},
		"an empty key of a ConfigMap is a value":   {configMap, []string{`{a: ""}`}, `{a: ""}`, "{a: edited}", `{a: ""}`},
		"an injected bundle stays":                 {widget, []string{"{caBundle: Cg==}"}, `{caBundle: "", a: 1}`, "{caBundle: eA==}", "{caBundle: eA==, a: 1}"},
		"so do the rules of an aggregating role": {
			role, []string{"rules: []"}, "rules: []", "rules: [{verbs: [get]}]", "rules: [{verbs: [get]}]",
		},
		"dropping replicas does not undo someone's scaling": {deployment, []string{"{replicas: 2}"}, "{paused: true}", "{replicas: 6}", "{replicas: 6, paused: true}"},
		"but with no autoscaler it undoes the chart's own":  {deployment, []string{"{replicas: 6}"}, "{paused: true}", "{replicas: 6}", "{paused: true}"},
		"a selector is the chart's as a whole": {
			"apiVersion: v1\nkind: Service\nspec:\n  selector: ", []string{"{a: x}"}, "{a: x}", "{a: x, b: x}", "{a: x}",
		},
		"a port that someone has renumbered is the same port": {
			service, []string{"[{name: a, port: 80}]"}, "[{name: a, port: 80}]", "[{name: a, port: 81, nodePort: 1}]", "[{name: a, port: 80, nodePort: 1}]",
		},
		"one that the chart renumbers is not": {
			service, []string{"[{name: a, port: 80}]"}, "[{name: a, port: 81}]", "[{name: a, port: 80, targetPort: 80}]", "[{name: a, port: 81}]",
		},
		"a malformed upgrade does not block its correction": {
			pod, []string{"[{name: a}, {name: b}]", "[{image: nameless}]"}, "[{name: a}]", "[{name: a}, {name: b}]", "[{name: a}]",
		},
		"nor does a malformed install": {
			pod, []string{"[{image: nameless}]"}, "[{name: a, image: v2}]", "[{name: a, image: v1}]", "[{name: a, image: v2}]",
		},
		"nor does it hide what a later attempt set": {
			pod, []string{"[{image: nameless}]", "[{name: a}, {name: b}]"}, "[{name: a}]", "[{name: a}, {name: b}]", "[{name: a}]",
		},
	}
	for reason, tc := range cases {
		t.Run(reason, func(t *testing.T) {
			read := func(text string) *manifest.Object {
				objs, err := manifest.Parse(tc.kind + text + "\nmetadata: {name: o}\n")
				harness.Must(t, err)
				return objs[0]
			}
			var earlier []*manifest.Object
			for _, e := range tc.earlier {
				earlier = append(earlier, read(e))
			}
			chart := read(tc.chart)
			got := patched(t, earlier, chart, read(tc.live))
			if diff := cmp.Diff(read(tc.want), got) + cmp.Diff(read(tc.chart), chart); diff != "" {
				t.Errorf("-want +got\n%s", diff)
			}
			if diff := cmp.Diff(got, patched(t, []*manifest.Object{chart}, chart, got)); diff != "" {
				t.Errorf("applying it again changes it: %s", diff)
			}
		})
	}
}
