package apply

import (
	"cmp"
	"slices"

	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"

	"github.com/providerhelm/provider-helm/internal/kube/manifest"
)

// podSpecPaths are where the built-in kinds have the spec of a Pod template.
var podSpecPaths = [][]string{
	{"spec", "template", "spec"},
	{"spec", "jobTemplate", "spec", "template", "spec"},
	{"template", "spec"},
}

// withServiceAccount returns want with both names of a Pod template's service
// account set, if the chart changes it. The server copies serviceAccountName to the
// deprecated serviceAccount and back, so either one would restore the other.
func withServiceAccount(want *manifest.Object, earlier []*manifest.Object) *manifest.Object {
	if shapeOf(want).t == nil {
		return want
	}
	for _, path := range podSpecPaths {
		name, ok := serviceAccountAt(want, path)
		changed := slices.ContainsFunc(earlier, func(o *manifest.Object) bool {
			was, _ := serviceAccountAt(o, path)
			return was != name
		})
		if ok && changed {
			want = want.DeepCopy()
			spec := mapAt(want, path)
			spec["serviceAccountName"], spec["serviceAccount"] = name, name
		}
	}
	return want
}

func serviceAccountAt(o *manifest.Object, path []string) (name string, hasSpec bool) {
	spec := mapAt(o, path)
	name, _ = spec["serviceAccountName"].(string)
	deprecated, _ := spec["serviceAccount"].(string)
	return cmp.Or(name, deprecated), spec != nil
}

func mapAt(o *manifest.Object, path []string) map[string]any {
	value, _, _ := unstructured.NestedFieldNoCopy(o.Object, path...)
	fields, _ := value.(map[string]any)
	return fields
}
