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

// DiffersFromStored returns the objects of a stored manifest that a new rendering lacks or has otherwise,
// and those that only the rendering has. A field that differs in a second rendering does not count.
func DiffersFromStored(stored, rendered, again []*manifest.Object) (refs []manifest.Ref) {
	left, second := byID(stored), byID(again)
	for _, o := range rendered {
		id := manifest.IDOf(o)
		var random []string
		if second[id] != nil {
			random = Differences(manifest.FoldSecret(o), manifest.FoldSecret(second[id]))
		}
		isStable := func(path string) bool { return !slices.Contains(random, path) }
		if left[id] == nil || slices.ContainsFunc(Differences(manifest.FoldSecret(o), manifest.FoldSecret(left[id])), isStable) {
			refs = append(refs, manifest.RefTo(o))
		}
		delete(left, id)
	}
	for _, o := range stored {
		if left[manifest.IDOf(o)] != nil {
			refs = append(refs, manifest.RefTo(o))
		}
	}
	return refs
}

func byID(objs []*manifest.Object) map[manifest.ID]*manifest.Object {
	found := make(map[manifest.ID]*manifest.Object, len(objs))
	for _, o := range objs {
		found[manifest.IDOf(o)] = o
	}
	return found
}
