package helm

import (
	"context"
	"encoding/json"
	"io"
	"slices"
	"strings"

	"github.com/pkg/errors"
	"helm.sh/helm/v3/pkg/kube"
	"k8s.io/apimachinery/pkg/api/meta"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/runtime"
	kjson "k8s.io/apimachinery/pkg/util/json"
	"k8s.io/apimachinery/pkg/util/yaml"
)

// Helm marks a release's objects with these.
const (
	labelManagedBy      = "app.kubernetes.io/managed-by"
	annotationRelease   = "meta.helm.sh/release-name"
	annotationNamespace = "meta.helm.sh/release-namespace"
)

// PartOf reports whether a live object bears the marks of the given release.
func PartOf(o metav1.Object, namespace, name string) bool {
	a := o.GetAnnotations()
	return a[annotationRelease] == name && a[annotationNamespace] == namespace
}

// claim marks o as Helm does on applying it.
func (c *Client) claim(o *unstructured.Unstructured) {
	m := metav1.ObjectMeta{Labels: o.GetLabels(), Annotations: o.GetAnnotations()}
	metav1.SetMetaDataLabel(&m, labelManagedBy, "Helm")
	metav1.SetMetaDataAnnotation(&m, annotationRelease, c.name)
	metav1.SetMetaDataAnnotation(&m, annotationNamespace, c.namespace)
	o.SetLabels(m.Labels)
	o.SetAnnotations(m.Annotations)
}

func kept(o metav1.Object) bool {
	return strings.EqualFold(strings.TrimSpace(o.GetAnnotations()[kube.ResourcePolicyAnno]), kube.KeepPolicy)
}

// identity is the same for an object in any version of its API.
func identity(o *unstructured.Unstructured) string {
	return o.GroupVersionKind().GroupKind().String() + "/" + o.GetNamespace() + "/" + o.GetName()
}

// describe names an object for people.
func describe(o *unstructured.Unstructured) string {
	if o.GetNamespace() == "" {
		return o.GetKind() + " " + o.GetName()
	}
	return o.GetKind() + " " + o.GetNamespace() + "/" + o.GetName()
}

// parse reads a manifest's objects, with lists flattened.
func parse(manifest string) ([]*unstructured.Unstructured, error) {
	var objs []*unstructured.Unstructured
	documents := yaml.NewYAMLOrJSONDecoder(strings.NewReader(manifest), 512)
	for {
		var raw json.RawMessage
		if err := documents.Decode(&raw); errors.Is(err, io.EOF) {
			return objs, nil
		} else if err != nil {
			return nil, errors.Wrap(err, "cannot parse the manifest")
		}
		if len(raw) == 0 || string(raw) == "null" {
			continue
		}
		o := &unstructured.Unstructured{}
		if err := kjson.Unmarshal(raw, &o.Object); err != nil {
			return nil, errors.New("cannot parse the manifest: a document is not an object")
		}
		if o.GetKind() == "" || o.GetAPIVersion() == "" {
			return nil, errors.Errorf("cannot parse the manifest: object %q lacks kind or apiVersion", o.GetName())
		}
		if _, hasItems := o.Object["items"]; !hasItems || !strings.HasSuffix(o.GetKind(), "List") {
			objs = append(objs, o)
			continue
		}
		if !o.IsList() {
			continue
		}
		err := o.EachListItem(func(item runtime.Object) error {
			objs = append(objs, item.(*unstructured.Unstructured))
			return nil
		})
		if err != nil {
			return nil, errors.Wrapf(err, "cannot parse a %s in the manifest", o.GetKind())
		}
	}
}

// An object is one of a manifest, with the API that serves it.
type object struct {
	*unstructured.Unstructured
	// mapping is nil if the cluster does not serve the kind.
	mapping *meta.RESTMapping
}

// resolve parses a manifest and gives each object its API and namespace. An
// object whose version is no longer served gets the API of the preferred one,
// unless exact is set.
func (c *Client) resolve(ctx context.Context, manifest string, exact bool) ([]object, error) {
	parsed, err := parse(manifest)
	if err != nil {
		return nil, err
	}
	objs := make([]object, len(parsed))
	mappings := map[string]*meta.RESTMapping{}
	for i, o := range parsed {
		gvk := o.GroupVersionKind()
		mapping, ok := mappings[gvk.String()]
		if !ok {
			mapping, err = c.conn.RESTMapping(ctx, gvk)
			if meta.IsNoMatchError(err) && !exact {
				mapping, err = c.conn.RESTMapping(ctx, gvk.GroupKind().WithVersion(""))
			}
			if err != nil && (exact || !meta.IsNoMatchError(err)) {
				return nil, errors.Wrapf(err, "cannot find the API of %s", describe(o))
			}
			mappings[gvk.String()] = mapping
		}
		switch {
		case mapping == nil:
		case mapping.Scope.Name() == meta.RESTScopeNameRoot:
			o.SetNamespace("")
		case o.GetNamespace() == "":
			o.SetNamespace(c.namespace)
		}
		objs[i] = object{Unstructured: o, mapping: mapping}
	}
	return objs, nil
}

// placed reports whether each object has its namespace. One of a kind that is
// not served gets none, as only its API can say whether it needs one.
func placed(objs []object) bool {
	return !slices.ContainsFunc(objs, func(o object) bool { return o.mapping == nil && o.GetNamespace() == "" })
}

// place is resolve for those who need only the objects.
func (c *Client) place(ctx context.Context, manifest string) ([]*unstructured.Unstructured, error) {
	objs, err := c.resolve(ctx, manifest, false)
	return plain(objs), err
}

func plain(objs []object) []*unstructured.Unstructured {
	out := make([]*unstructured.Unstructured, len(objs))
	for i, o := range objs {
		out[i] = o.Unstructured
	}
	return out
}
