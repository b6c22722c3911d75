package manifest

import (
	"cmp"
	"path"
	"reflect"
	"slices"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime/schema"
)

// Kinds that need care of their own.
var (
	CRD       = schema.GroupKind{Group: "apiextensions.k8s.io", Kind: "CustomResourceDefinition"}
	ConfigMap = schema.GroupKind{Kind: "ConfigMap"}
	Job       = schema.GroupKind{Group: "batch", Kind: "Job"}
	Namespace = schema.GroupKind{Kind: "Namespace"}
	Pod       = schema.GroupKind{Kind: "Pod"}
	Secret    = schema.GroupKind{Kind: "Secret"}

	Claim       = schema.GroupKind{Kind: "PersistentVolumeClaim"}
	Volume      = schema.GroupKind{Kind: "PersistentVolume"}
	StatefulSet = schema.GroupKind{Group: "apps", Kind: "StatefulSet"}
)

// Is reports whether an object is of a kind, in any version.
func Is(o *Object, kind schema.GroupKind) bool { return o.GroupVersionKind().GroupKind() == kind }

// A Ref names an object.
type Ref struct{ APIVersion, Kind, Namespace, Name string }

// RefTo returns the name of an object.
func RefTo(o *Object) Ref {
	return Ref{APIVersion: o.GetAPIVersion(), Kind: o.GetKind(), Namespace: o.GetNamespace(), Name: o.GetName()}
}

// Refs returns the names of objects.
func Refs(objs []*Object) []Ref {
	refs := make([]Ref, len(objs))
	for i, o := range objs {
		refs[i] = RefTo(o)
	}
	return refs
}

// GroupVersionKind returns the object's type.
func (r Ref) GroupVersionKind() schema.GroupVersionKind {
	return schema.FromAPIVersionAndKind(r.APIVersion, r.Kind)
}

// Object returns an object that has nothing but this type and name.
func (r Ref) Object() *Object {
	o := &Object{}
	o.SetAPIVersion(r.APIVersion)
	o.SetKind(r.Kind)
	o.SetNamespace(r.Namespace)
	o.SetName(r.Name)
	return o
}

// String names the object for people.
func (r Ref) String() string { return r.Kind + " " + path.Join(r.Namespace, r.Name) }

// Version identifies the content of a live object. It includes the UID, because a rebuilt
// cluster repeats resource versions.
func Version(o metav1.Object) string { return string(o.GetUID()) + "/" + o.GetResourceVersion() }

// An ID is the same for an object in every version of its API. Helm revisions
// hold IDs, so their form must not change.
type ID string

// IDOf returns an object's ID.
func IDOf(o *Object) ID {
	return ID(o.GroupVersionKind().GroupKind().String() + "/" + o.GetNamespace() + "/" + o.GetName())
}

// Distinct returns each object once. Of one that is given several times, the
// last version takes the place of the first; conflicting names those whose
// versions differ. Objects whose name the server generates are all distinct.
func Distinct(objs []*Object) (distinct []*Object, conflicting []Ref) {
	places := make(map[ID]int, len(objs))
	for _, o := range objs {
		id := IDOf(o)
		i, seen := places[id]
		if !seen || o.GetName() == "" {
			places[id], distinct = len(distinct), append(distinct, o)
			continue
		}
		if !reflect.DeepEqual(distinct[i].Object, o.Object) {
			conflicting = append(conflicting, RefTo(o))
		}
		distinct[i] = o
	}
	return distinct, conflicting
}

// SortByKind puts objects in the order of the given kinds, with other kinds
// last, and those of one kind in the order of their IDs.
func SortByKind(objs []*Object, kinds []string) {
	rank := func(o *Object) int {
		if i := slices.Index(kinds, o.GetKind()); i >= 0 {
			return i
		}
		return len(kinds)
	}
	slices.SortFunc(objs, func(a, b *Object) int {
		return cmp.Or(cmp.Compare(rank(a), rank(b)), cmp.Compare(IDOf(a), IDOf(b)))
	})
}
