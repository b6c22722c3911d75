package helm

import (
	"encoding/json"
	"testing"

	jsonpatch "github.com/evanphx/json-patch/v5"
	"github.com/google/go-cmp/cmp"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/types"
	"k8s.io/apimachinery/pkg/util/strategicpatch"
	"k8s.io/client-go/kubernetes/scheme"

	"github.com/providerhelm/provider-helm/test/harness"
)

// patched applies a patch as the API server does.
func patched(t *testing.T, live *unstructured.Unstructured, patchType types.PatchType, patch []byte) *unstructured.Unstructured {
	t.Helper()
	data, err := json.Marshal(live)
	harness.Must(t, err)
	if patchType == types.MergePatchType {
		data, err = jsonpatch.MergePatch(data, patch)
	} else {
		typed, unknown := scheme.Scheme.New(live.GroupVersionKind())
		harness.Must(t, unknown)
		data, err = strategicpatch.StrategicMergePatch(data, patch, typed)
	}
	harness.Must(t, err)
	out := &unstructured.Unstructured{}
	harness.Must(t, out.UnmarshalJSON(data))
	return out
}

func TestThreeWay(t *testing.T) {
	const (
		configMap  = "apiVersion: v1\nkind: ConfigMap\ndata: "
		secret     = "apiVersion: v1\nkind: Secret\n"
		pod        = "apiVersion: v1\nkind: Pod\nspec:\n  containers: "
		deployment = "apiVersion: apps/v1\nkind: Deployment\nspec: "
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
			read := func(text string) *unstructured.Unstructured {
				objs, err := parse(tc.kind + text + "\nmetadata: {name: o}\n")
				harness.Must(t, err)
				return objs[0]
			}
			var earlier []*unstructured.Unstructured
			for _, e := range tc.earlier {
				earlier = append(earlier, read(e))
			}
			chart := read(tc.chart)
			patchType, patch, err := threeWay(earlier, chart, read(tc.live))
			harness.Must(t, err)
			got := patched(t, read(tc.live), patchType, patch)
			if diff := cmp.Diff(read(tc.want), got) + cmp.Diff(read(tc.chart), chart); diff != "" {
				t.Errorf("patch %s: -want +got\n%s", patch, diff)
			}

			patchType, patch, err = threeWay([]*unstructured.Unstructured{chart}, chart, got.DeepCopy())
			harness.Must(t, err)
			if diff := cmp.Diff(got, patched(t, got, patchType, patch)); diff != "" {
				t.Errorf("applying it again changes it: %s", diff)
			}
		})
	}
}
