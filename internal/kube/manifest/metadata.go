package manifest

import (
	"maps"
	"slices"
	"strings"

	"github.com/go-openapi/jsonpointer"
	"github.com/pkg/errors"
	"k8s.io/apimachinery/pkg/api/validation"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	metav1validation "k8s.io/apimachinery/pkg/apis/meta/v1/validation"
	"k8s.io/apimachinery/pkg/util/validation/field"
)

// The labels and annotations that mean something to Helm.
const (
	LabelManagedBy             = "app.kubernetes.io/managed-by"
	AnnotationReleaseName      = "meta.helm.sh/release-name"
	AnnotationReleaseNamespace = "meta.helm.sh/release-namespace"
	annotationResourcePolicy   = "helm.sh/resource-policy"
	annotationHook             = "helm.sh/hook"
	annotationDeletePolicy     = "helm.sh/hook-delete-policy"
)

// Metadata is labels and annotations.
type Metadata struct {
	Labels      map[string]string `json:"labels,omitempty"`
	Annotations map[string]string `json:"annotations,omitempty"`
}

// Empty reports whether there are no labels and no annotations.
func (m Metadata) Empty() bool { return len(m.Labels)+len(m.Annotations) == 0 }

// Validate refuses metadata that the server would refuse on every object, or that
// would change what Helm takes an object for. name is its field in a Release.
func (m Metadata) Validate(name string) error {
	path := field.NewPath(name)
	errs := append(metav1validation.ValidateLabels(m.Labels, path.Child("labels")), validation.ValidateAnnotations(m.Annotations, path.Child("annotations"))...)
	for _, key := range []string{annotationHook, AnnotationReleaseName, AnnotationReleaseNamespace} {
		if _, ok := m.Annotations[key]; ok {
			errs = append(errs, field.Forbidden(path.Child("annotations").Key(key), "it is Helm's own, so remove it"))
		}
	}
	if len(errs) == 0 {
		return nil
	}
	return slices.MinFunc(errs, func(a, b *field.Error) int { return strings.Compare(a.Error(), b.Error()) })
}

// AddTo sets m on an object, over what it has. As on the server, a null there
// becomes empty text. An entry that is not text, which only a manifest that was
// stored unchecked can have, is dropped alone.
func (m Metadata) AddTo(o *Object) {
	o.SetLabels(withEntries(o, "labels", m.Labels))
	o.SetAnnotations(withEntries(o, "annotations", m.Annotations))
}

func withEntries(o *Object, field string, added map[string]string) map[string]string {
	all := map[string]string{}
	for key, value := range entries(o, field) {
		if text, ok := value.(string); ok || value == nil {
			all[key] = text
		}
	}
	if maps.Copy(all, added); len(all) == 0 {
		return nil
	}
	return all
}

// entries reads labels or annotations. The object's own getters return nothing
// at all if one entry is not text.
func entries(o *Object, field string) map[string]any {
	value, _, _ := unstructured.NestedFieldNoCopy(o.Object, "metadata", field)
	found, _ := value.(map[string]any)
	return found
}

// CheckMetadata refuses objects whose name, labels or annotations are not text.
func CheckMetadata(objs ...*Object) error {
	for _, o := range objs {
		if err := checkMetadata(o); err != nil {
			return err
		}
	}
	return nil
}

func checkMetadata(o *Object) error {
	metadata, _ := o.Object["metadata"].(map[string]any)
	for _, field := range []string{"name", "generateName", "namespace"} {
		if !isText(metadata[field]) {
			return errors.Errorf("metadata.%s of a %s is not text: quote it", field, o.GetKind())
		}
	}
	for _, field := range []string{"labels", "annotations"} {
		found := entries(o, field)
		if found == nil && metadata[field] != nil {
			return errors.Errorf("metadata.%s of %s is not a map: write it as lines of \"key: value\"", field, RefTo(o))
		}
		for _, key := range slices.Sorted(maps.Keys(found)) {
			if !isText(found[key]) {
				return errors.Errorf("the value of %q in metadata.%s of %s is not text: quote it", key, field, RefTo(o))
			}
		}
	}
	return nil
}

func isText(value any) bool {
	_, ok := value.(string)
	return ok || value == nil
}

// Annotation returns one annotation, even if others are not text.
func Annotation(o *Object, key string) string {
	text, _ := entries(o, "annotations")[key].(string)
	return text
}

// Kept reports whether an object is marked never to be deleted.
func Kept(o *Object) bool {
	return strings.EqualFold(strings.TrimSpace(Annotation(o, annotationResourcePolicy)), "keep")
}

// IsHook reports whether an object is annotated as a chart's hook.
func IsHook(o *Object) bool { return Annotation(o, annotationHook) != "" }

// NamesDeletePolicy reports whether a hook says when it is to be deleted.
func NamesDeletePolicy(hook *Object) bool { return Annotation(hook, annotationDeletePolicy) != "" }

// A Release names a Helm release.
type Release struct{ Namespace, Name string }

// OwnerOf returns the release whose marks an object bears, or the zero value.
func OwnerOf(o metav1.Object) Release {
	a := o.GetAnnotations()
	return Release{Namespace: a[AnnotationReleaseNamespace], Name: a[AnnotationReleaseName]}
}

// OwnedByAnother reports whether an object's marks name a release other than r.
// A mark that is missing names no release.
func (r Release) OwnedByAnother(o metav1.Object) bool {
	owner := OwnerOf(o)
	return owner.Name != "" && (owner.Name != r.Name || owner.Namespace != "" && owner.Namespace != r.Namespace)
}

// Marks returns what Helm puts on each object of the release.
func (r Release) Marks() Metadata {
	return Metadata{
		Labels:      map[string]string{LabelManagedBy: "Helm"},
		Annotations: map[string]string{AnnotationReleaseName: r.Name, AnnotationReleaseNamespace: r.Namespace},
	}
}

// IsMark reports whether a JSON pointer leads to one of a release's marks.
func IsMark(pointer string) bool {
	return pointer == "/metadata/labels/"+jsonpointer.Escape(LabelManagedBy) ||
		pointer == "/metadata/annotations/"+jsonpointer.Escape(AnnotationReleaseName) ||
		pointer == "/metadata/annotations/"+jsonpointer.Escape(AnnotationReleaseNamespace)
}
