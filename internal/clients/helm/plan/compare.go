package plan

import (
	"maps"
	"reflect"
	"slices"
	"strconv"

	"github.com/go-openapi/jsonpointer"
	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"

	"github.com/providerhelm/provider-helm/internal/kube/manifest"
)

// withoutServerFields returns a copy of o without what the server keeps for itself, and without kubectl's
// second copy of the object.
func withoutServerFields(o *manifest.Object) *manifest.Object {
	if o == nil {
		return nil
	}
	o = manifest.FoldSecret(o).DeepCopy()
	for _, field := range []string{"creationTimestamp", "generation", "managedFields", "resourceVersion", "selfLink", "uid"} {
		unstructured.RemoveNestedField(o.Object, "metadata", field)
	}
	unstructured.RemoveNestedField(o.Object, "metadata", "annotations", corev1.LastAppliedConfigAnnotation)
	delete(o.Object, "status")
	return o
}

// Differences lists the JSON pointers at which two objects differ. Null equals absent. A list that
// changes length is one difference, because an insertion would otherwise show as a change to
// every item after it.
func Differences(a, b *manifest.Object) (paths []string) {
	compare("", a.Object, b.Object, func(path string) { paths = append(paths, path) })
	return paths
}

func compare(path string, a, b any, differs func(path string)) {
	mapA, isMapA := a.(map[string]any)
	mapB, isMapB := b.(map[string]any)
	listA, isListA := a.([]any)
	listB, isListB := b.([]any)
	switch {
	case isMapA && isMapB:
		keys := slices.AppendSeq(slices.Collect(maps.Keys(mapA)), maps.Keys(mapB))
		slices.Sort(keys)
		for _, k := range slices.Compact(keys) {
			compare(path+"/"+jsonpointer.Escape(k), mapA[k], mapB[k], differs)
		}
	case isListA && isListB && len(listA) == len(listB):
		for i := range listA {
			compare(path+"/"+strconv.Itoa(i), listA[i], listB[i], differs)
		}
	case !reflect.DeepEqual(a, b):
		differs(path)
	}
}
