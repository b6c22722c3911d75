package drift

import (
	"context"
	"slices"
	"strings"

	"github.com/go-openapi/jsonpointer"
	"github.com/pkg/errors"
	kerrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"

	"github.com/providerhelm/provider-helm/internal/kube/cluster"
	"github.com/providerhelm/provider-helm/internal/kube/manifest"
)

// An object is an entry of the manifest that is checked for drift.
type object struct {
	// index is its place among those.
	index    int
	id       manifest.Ref
	manifest *unstructured.Unstructured
	ignore   []manifest.Ignore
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
		// An object with a generated name cannot be found again.
		if !optedOut(o) && !slices.Contains(manifest.IgnoredPaths(ignore, o), "") && o.GetName() != "" {
			checked = append(checked, object{index: len(checked), id: manifest.RefTo(o), manifest: o, ignore: ignore})
		}
	}
	return checked, nil
}

func optedOut(o *unstructured.Unstructured) bool {
	const disabled = "disabled"
	return manifest.Annotation(o, AnnotationDetection) == disabled ||
		strings.EqualFold(manifest.Annotation(o, fluxDetection), disabled) ||
		strings.EqualFold(manifest.Text(o, "metadata", "labels", fluxDetection), disabled)
}

// exempt reports whether a live object is left alone: it has opted out, it is being
// deleted, or another release has taken it.
func (obj object) exempt(live *unstructured.Unstructured) bool {
	return optedOut(live) || live.GetDeletionTimestamp() != nil || manifest.OwnerOf(obj.manifest).OwnedByAnother(live)
}

// expires reports whether the object is meant to disappear. Creating such a Job
// again would run it for ever.
func (obj object) expires() bool {
	ttl, _, _ := unstructured.NestedFieldNoCopy(obj.manifest.Object, "spec", "ttlSecondsAfterFinished")
	return manifest.Is(obj.manifest, manifest.Job) && ttl != nil
}

func (obj object) collection(ctx context.Context, conn *cluster.Connection) (cluster.Collection, error) {
	mapping, err := conn.ServedMapping(ctx, obj.manifest.GroupVersionKind())
	if err != nil {
		return cluster.Collection{}, err
	}
	return conn.CollectionOf(mapping, obj.id.Namespace), nil
}

// comparableIn reports whether c has the manifest's version. In another, the
// same field may have another place or meaning.
func (obj object) comparableIn(c cluster.Collection) bool {
	return c.Resource.Version == obj.manifest.GroupVersionKind().Version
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
	if manifest.Is(obj.manifest, manifest.Secret) && errors.As(err, &status) {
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
