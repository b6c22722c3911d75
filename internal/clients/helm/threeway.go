package helm

import (
	"encoding/base64"
	"encoding/json"

	jsonpatch "github.com/evanphx/json-patch/v5"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/types"
	"k8s.io/apimachinery/pkg/util/jsonmergepatch"
	"k8s.io/apimachinery/pkg/util/strategicpatch"
	"k8s.io/client-go/kubernetes/scheme"
)

// threeWay returns the patch from live to want, given the earlier versions of
// the object, oldest first.
func threeWay(earlier []*unstructured.Unstructured, want, live *unstructured.Unstructured) (types.PatchType, []byte, error) {
	patchType, merge := types.MergePatchType, jsonpatch.MergePatch
	diff := func(original, modified, current []byte) ([]byte, error) {
		return jsonmergepatch.CreateThreeWayJSONMergePatch(original, modified, current)
	}
	if typed, err := scheme.Scheme.New(want.GroupVersionKind()); err == nil {
		schema, err := strategicpatch.NewPatchMetaFromStruct(typed)
		if err != nil {
			return "", nil, err
		}
		patchType = types.StrategicMergePatchType
		merge = func(base, over []byte) ([]byte, error) {
			return strategicpatch.StrategicMergePatchUsingLookupPatchMeta(base, over, schema)
		}
		diff = func(original, modified, current []byte) ([]byte, error) {
			return strategicpatch.CreateThreeWayMergePatch(original, modified, current, schema, true)
		}
	}

	// The original is all that any earlier version set.
	var original []byte
	for _, e := range earlier {
		data, err := asOriginal(e)
		if err != nil {
			return "", nil, err
		}
		if len(earlier) > 1 {
			// A null must not hide what another version set. A version that does not
			// merge is malformed, and so was never applied.
			if data, err = merge([]byte("{}"), data); err == nil {
				_, err = merge(data, data)
			}
			if err == nil && original != nil {
				data, err = merge(original, data)
			}
		}
		if err == nil {
			original = data
		}
	}
	modified, err := asStored(want, live)
	if err != nil {
		return "", nil, err
	}
	if original == nil {
		original = modified
	}
	live.SetManagedFields(nil)
	current, err := json.Marshal(live.Object)
	if err != nil {
		return "", nil, err
	}
	patch, err := diff(original, modified, current)
	if err != nil && len(earlier) > 0 {
		// A malformed version must not stand in the way of its own correction.
		return threeWay(earlier[:len(earlier)-1], want, live)
	}
	return patchType, patch, err
}

func isSecret(o *unstructured.Unstructured) bool {
	return o.GetKind() == "Secret" && o.GetAPIVersion() == "v1"
}

// asOriginal encodes an earlier version without a Secret's stringData, whose keys
// therefore stay, as with Helm. Charts rely on that to render a password only
// once, and that once may have been a revision that failed.
func asOriginal(o *unstructured.Unstructured) ([]byte, error) {
	if isSecret(o) {
		o = o.DeepCopy()
		delete(o.Object, "stringData")
	}
	return json.Marshal(o.Object)
}

// asStored encodes o with a Secret's stringData folded into data, as the server
// does, so that an unchanged Secret needs no patch. If live has data, so does
// the result: a patch then removes single keys, and never all.
func asStored(o, live *unstructured.Unstructured) ([]byte, error) {
	if !isSecret(o) {
		return json.Marshal(o.Object)
	}
	o = o.DeepCopy()
	text, ok, _ := unstructured.NestedStringMap(o.Object, "stringData")
	if o.Object["data"] == nil && (len(text) > 0 || live.Object["data"] != nil) {
		o.Object["data"] = map[string]any{}
	}
	if data, isMap := o.Object["data"].(map[string]any); ok && isMap {
		delete(o.Object, "stringData")
		for key, value := range text {
			data[key] = base64.StdEncoding.EncodeToString([]byte(value))
		}
	}
	return json.Marshal(o.Object)
}
