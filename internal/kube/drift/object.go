package drift

import (
	"context"
	"slices"
	"strings"

	"github.com/go-openapi/jsonpointer"
	"github.com/pkg/errors"
	kerrors "k8s.io/apimachinery/pkg/api/errors"
	"k8s.io/apimachinery/pkg/api/meta"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"k8s.io/apimachinery/pkg/util/json"
	"k8s.io/client-go/dynamic"

	"github.com/providerhelm/provider-helm/internal/kube/cluster"
	"github.com/providerhelm/provider-helm/internal/kube/manifest"
)

// serverPaths are the server's to set, whatever a manifest says.
var serverPaths = []string{
	"/status", "/metadata/namespace", "/metadata/creationTimestamp", "/metadata/generation",
	"/metadata/managedFields", "/metadata/resourceVersion", "/metadata/selfLink", "/metadata/uid",
}

// An object is an entry of the manifest that is checked for drift.
type object struct {
	id       manifest.Ref
	manifest *unstructured.Unstructured
	ignored  []string
}

// checkedObjects leaves out the objects that are exempt as a whole.
func checkedObjects(objs []*unstructured.Unstructured, ignore []manifest.Ignore) ([]object, error) {
	for i, rule := range ignore {
		for _, p := range rule.Paths {
			if _, err := jsonpointer.New(p); err != nil {
				return nil, errors.Errorf("driftDetection.ignore[%d].paths: %q is not a JSON pointer; write it like /spec/replicas", i, p)
			}
		}
	}
	var checked []object
	distinct, _ := manifest.Distinct(objs)
	for _, o := range distinct {
		obj := object{id: manifest.RefTo(o), manifest: o, ignored: slices.Concat(serverPaths, manifest.IgnoredPaths(ignore, o))}
		if obj.is("rbac.authorization.k8s.io", "ClusterRole") && o.Object["aggregationRule"] != nil {
			obj.ignored = append(obj.ignored, "/rules")
		}
		// An object with a generated name cannot be found again.
		if !optedOut(o) && !slices.Contains(obj.ignored, "") && o.GetName() != "" {
			checked = append(checked, obj)
		}
	}
	return checked, nil
}

func optedOut(o *unstructured.Unstructured) bool {
	return manifest.Annotation(o, AnnotationDetection) == "disabled"
}

// exempt reports whether a live object is left alone: it has opted out, it is being
// deleted, or another release has taken it.
func (obj object) exempt(live *unstructured.Unstructured) bool {
	return optedOut(live) || live.GetDeletionTimestamp() != nil || manifest.OwnerOf(obj.manifest).OwnedByAnother(live)
}

func (obj object) is(group, kind string) bool {
	return obj.manifest.GroupVersionKind().GroupKind() == schema.GroupKind{Group: group, Kind: kind}
}

// expires reports whether the object is meant to disappear. Creating such a Job
// again would run it for ever.
func (obj object) expires() bool {
	return obj.is("batch", "Job") && valueAt(obj.manifest.Object, "/spec/ttlSecondsAfterFinished") != nil
}

// wanted returns a copy of the manifest in the form that the server stores.
func (obj object) wanted() (map[string]any, error) {
	// The round trip gives numbers the types that they have in a live object.
	data, err := json.Marshal(manifest.FoldSecret(obj.manifest).Object)
	if err != nil {
		return nil, errors.Wrap(err, "cannot encode the manifest")
	}
	var want map[string]any
	if err := json.Unmarshal(data, &want); err != nil {
		return nil, errors.Wrap(err, "cannot decode the manifest")
	}
	return want, nil
}

// A collection is all objects of one resource in one namespace, or in none.
type collection struct {
	resource  schema.GroupVersionResource
	namespace string
}

func (obj object) collection(ctx context.Context, conn *cluster.Connection) (collection, error) {
	mapping, err := conn.ServedMapping(ctx, obj.manifest.GroupVersionKind())
	if err != nil {
		return collection{}, err
	}
	return obj.collectionAt(mapping), nil
}

func (obj object) collectionAt(mapping *meta.RESTMapping) collection {
	if mapping.Scope.Name() == meta.RESTScopeNameRoot {
		return collection{resource: mapping.Resource}
	}
	return collection{resource: mapping.Resource, namespace: obj.id.Namespace}
}

// comparableIn reports whether c has the manifest's version. In another, the
// same field may have another place or meaning.
func (obj object) comparableIn(c collection) bool {
	return c.resource.Version == obj.manifest.GroupVersionKind().Version
}

func (c collection) client(conn *cluster.Connection) dynamic.ResourceInterface {
	return conn.Dynamic().Resource(c.resource).Namespace(c.namespace)
}

// find returns nil if the collection has an object of this name.
func (c collection) find(ctx context.Context, conn *cluster.Connection, name string) error {
	_, err := conn.Metadata().Resource(c.resource).Namespace(c.namespace).Get(ctx, name, metav1.GetOptions{})
	return err
}

// withoutValues rewords the server's errors that can quote the object:
// validation does, and about a Secret no admission message is trusted not to.
func (obj object) withoutValues(err error) error {
	var fields []string
	for _, c := range causesOf(err) {
		problem := "is not valid"
		if strings.Contains(c.Message, "immutable") || c.Type == metav1.CauseTypeForbidden {
			problem = "cannot be changed"
		}
		fields = append(fields, c.Field+" "+problem)
	}
	if len(fields) > 0 {
		return errors.New(strings.Join(fields, ", "))
	}
	var status *kerrors.StatusError
	if obj.is("", "Secret") && errors.As(err, &status) {
		return errors.Errorf("the API server answered %d %s", status.ErrStatus.Code, status.ErrStatus.Reason)
	}
	return err
}

// causesOf returns the fields that validation objected to.
func causesOf(err error) []metav1.StatusCause {
	var status *kerrors.StatusError
	if !kerrors.IsInvalid(err) || !errors.As(err, &status) || status.ErrStatus.Details == nil {
		return nil
	}
	return slices.DeleteFunc(slices.Clone(status.ErrStatus.Details.Causes), func(c metav1.StatusCause) bool { return c.Field == "" })
}
