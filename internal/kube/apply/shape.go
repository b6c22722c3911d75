package apply

import (
	"reflect"
	"slices"
	"strings"

	forkedjson "k8s.io/apimachinery/third_party/forked/golang/json"
	"k8s.io/client-go/kubernetes/scheme"
	"sigs.k8s.io/structured-merge-diff/v6/fieldpath"

	"github.com/providerhelm/provider-helm/internal/kube/manifest"
)

// A shape says how a part of an object merges. The Go type of a built-in kind declares that. For a
// custom resource, the live object's managed fields show which lists have keys. Elsewhere maps merge
// and lists are replaced.
type shape struct {
	t          reflect.Type
	strategies []string
	// keys are the fields that identify the items of a list.
	keys []string
	// managed are the managed fields within a part of a custom resource, or nil.
	managed *fieldpath.Set

	// omitsZero is true for a field that the server cannot tell from an absent one if it is zero.
	omitsZero bool
	// unknown is true for a field that a built-in kind does not have.
	unknown bool
}

func shapeOf(o *manifest.Object) shape {
	return shape{t: scheme.Scheme.AllKnownTypes()[o.GroupVersionKind()]}
}

// liveShapeOf is shapeOf with what a live object shows of its schema.
func liveShapeOf(live *manifest.Object) shape {
	s := shapeOf(live)
	if s.t != nil {
		return s
	}
	s.managed = &fieldpath.Set{}
	for _, e := range live.GetManagedFields() {
		s.managed = s.managed.Union(fieldsOf(e))
	}
	return s
}

func (s shape) field(name string) shape {
	switch {
	case s.managed != nil:
		return managedShape(s.managed.WithPrefix(fieldpath.FieldNameElement(name)))
	case s.t == nil:
		return shape{unknown: s.unknown}
	case s.t.Kind() == reflect.Map:
		return shape{t: s.t.Elem()}
	}
	t, strategies, mergeKey, err := forkedjson.LookupPatchMetadataForStruct(s.t, name)
	if err != nil {
		return shape{unknown: true}
	}
	if isSelector(s.t, name) {
		strategies = []string{wholeSelector}
	}
	return shape{t: t, strategies: strategies, keys: []string{mergeKey}, omitsZero: t.Kind() != reflect.Pointer}
}

// wholeSelector is the strategy of a selector, in which one more key selects other Pods.
const wholeSelector = "selector"

func isSelector(parent reflect.Type, name string) bool {
	return (name == "selector" || name == "podSelector") && strings.HasSuffix(parent.Name(), "Spec")
}

// managedShape returns the shape of a part of a custom resource that has these managed fields.
func managedShape(managed *fieldpath.Set) shape {
	s := shape{managed: managed}
	for _, step := range stepsOf(managed) {
		if step.Key == nil && step.Value == nil {
			continue
		}
		s.strategies = []string{"merge"}
		if step.Key != nil && len(*step.Key) > len(s.keys) {
			s.keys = nil
			for _, f := range *step.Key {
				s.keys = append(s.keys, f.Name)
			}
		}
	}
	return s
}

// stepsOf returns the first steps of the paths in a set. One may come twice.
func stepsOf(fields *fieldpath.Set) []fieldpath.PathElement {
	return slices.AppendSeq(slices.Collect(fields.Members.All()), fields.Children.All())
}

func (s shape) item() shape {
	if s.managed != nil && s.sharedList() {
		all := &fieldpath.Set{}
		for step := range s.managed.Children.All() {
			all = all.Union(s.managed.WithPrefix(step))
		}
		return shape{managed: all}
	}
	if s.t == nil || s.t.Kind() != reflect.Slice {
		return shape{unknown: s.unknown}
	}
	return shape{t: s.t.Elem(), strategies: s.strategies}
}

// sharedList reports whether others may add items to a list.
func (s shape) sharedList() bool { return slices.Contains(s.strategies, "merge") }

// closedMap reports whether a map holds only the keys that the chart gives it,
// because they exclude each other, as a volume's sources do.
func (s shape) closedMap() bool {
	return slices.Contains(s.strategies, "retainKeys") || s.replacedMap()
}

// replacedMap reports whether a map is the chart's as a whole, even an empty one.
func (s shape) replacedMap() bool {
	return slices.Contains(s.strategies, "replace") || slices.Contains(s.strategies, wholeSelector)
}

// fieldIn returns what a field is in each version of a map: nil in one that lacks it.
func fieldIn(versions []any, name string) []any {
	found := make([]any, len(versions))
	for i, version := range versions {
		fields, _ := version.(map[string]any)
		found[i] = fields[name]
	}
	return found
}

// anySet reports whether some version has a value.
func anySet(versions []any) bool {
	return slices.ContainsFunc(versions, func(v any) bool { return v != nil })
}
