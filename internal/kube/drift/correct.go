package drift

import (
	"context"
	"encoding/json"
	"reflect"
	"strings"

	jsonpatch "github.com/evanphx/json-patch/v5"
	"github.com/pkg/errors"
	kerrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/types"
	"k8s.io/apimachinery/pkg/util/sets"
	"k8s.io/client-go/dynamic"
	"k8s.io/client-go/util/retry"

	"github.com/providerhelm/provider-helm/internal/kube/apply"
	"github.com/providerhelm/provider-helm/internal/kube/cluster"
	"github.com/providerhelm/provider-helm/internal/kube/manifest"
)

// Correct brings the drifted objects back to the manifest, in its order, and
// creates those that are missing. It goes by each object as it is now, and
// leaves alone ignored paths, fields that others added and objects that another
// release has taken. An object that cannot be repaired does not hold up the rest;
// the error names the first.
func Correct(ctx context.Context, conn *cluster.Connection, objs []*unstructured.Unstructured, ignore []manifest.Ignore, drifts []Drift) error {
	checked, err := checkedObjects(objs, ignore)
	if err != nil {
		return err
	}
	drifted := sets.New[manifest.Ref]()
	for _, d := range drifts {
		drifted.Insert(d.Ref)
	}
	// The field managers of an object that has not drifted show whether the release
	// was applied server-side.
	var sibling *object
	for i, obj := range checked {
		if sibling == nil || (drifted.Has(sibling.id) && !drifted.Has(obj.id)) {
			sibling = &checked[i]
		}
	}

	var first error
	for _, obj := range checked {
		if !drifted.Has(obj.id) {
			continue
		}
		if err := obj.correct(ctx, conn, sibling); err != nil && first == nil {
			first = errors.Wrapf(obj.withoutValues(err), "cannot correct %s", obj.id)
		}
	}
	return first
}

// correct repairs or recreates one object.
func (obj object) correct(ctx context.Context, conn *cluster.Connection, sibling *object) error {
	c, err := obj.collection(ctx, conn)
	if err != nil {
		return err
	}
	if !obj.comparableIn(c) {
		if err := c.find(ctx, conn, obj.id.Name); !kerrors.IsNotFound(err) {
			return err
		}
		return errors.Errorf("the cluster no longer serves it as %s: upgrade to a chart that uses %s", obj.id.APIVersion, c.resource.GroupVersion())
	}
	client := c.client(conn)
	var applier string
	var repaired *unstructured.Unstructured
	err = retry.RetryOnConflict(retry.DefaultRetry, func() error {
		live, err := client.Get(ctx, obj.id.Name, metav1.GetOptions{})
		if kerrors.IsNotFound(err) && !obj.expires() {
			applier = sibling.applier(ctx, conn)
			repaired, err = client.Create(ctx, obj.manifest, metav1.CreateOptions{FieldManager: apply.FieldManager, FieldValidation: metav1.FieldValidationIgnore})
			return err
		}
		if kerrors.IsNotFound(err) || (err == nil && obj.exempt(live)) {
			return nil
		}
		if err != nil {
			return err
		}
		if applier = applierOf(live); applier == "" && valueAt(live.Object, releaseNamePath) != valueAt(obj.manifest.Object, releaseNamePath) {
			applier = sibling.applier(ctx, conn)
		}
		_, repaired, err = obj.repair(ctx, client, live, nil)
		return err
	})
	if err != nil || applier == "" || repaired == nil {
		return err
	}
	// Otherwise the next server-side upgrade would conflict on changing the fields
	// that were repaired, and could not remove them.
	_, err = apply.HandOver(ctx, client, repaired, applier, obj.manifest)
	return err
}

// repair patches live with what the manifest sets, and returns where they
// differed and what the server made of it. If the server refuses, it tries again
// without the manifest's blanks: one may have been filled in for good, as a claim's
// volumeName is.
func (obj object) repair(ctx context.Context, client dynamic.ResourceInterface, live *unstructured.Unstructured, dryRun []string) ([]difference, *unstructured.Unstructured, error) {
	want, err := obj.wanted()
	if err != nil {
		return nil, nil, err
	}
	differences, result, err := obj.patchFields(ctx, client, want, live, dryRun)
	if !refused(err) {
		return differences, result, err
	}
	if less := withoutBlanks(obj.manifest.GroupVersionKind(), want); !reflect.DeepEqual(less, want) {
		return obj.patchFields(ctx, client, less, live, dryRun)
	}
	return differences, nil, err
}

// patchFields is repair for the given fields. Without differences it sends nothing.
func (obj object) patchFields(ctx context.Context, client dynamic.ResourceInterface, want any, live *unstructured.Unstructured, dryRun []string) ([]difference, *unstructured.Unstructured, error) {
	o := overlay{ignored: obj.ignored, keys: listKeys(live.GetManagedFields()), service: obj.is("", "Service")}
	merged := o.merge(place{}, want, live.Object)
	differences := o.differences
	if len(differences) == 0 {
		return nil, live, nil
	}
	result, err := patch(ctx, client, live, merged, dryRun)
	if len(causesOf(err)) == 0 {
		return differences, result, err
	}

	// Some fields exclude each other, as value and valueFrom do. Validation has
	// just said where, so try once more without the one that is not the chart's.
	for _, c := range causesOf(err) {
		o.rejected = append(o.rejected, "/"+fieldPathToPointer.Replace(c.Field))
	}
	result, again := patch(ctx, client, live, o.merge(place{}, want, live.Object), dryRun)
	if kerrors.IsInvalid(again) {
		return differences, nil, err
	}
	return differences, result, again
}

var fieldPathToPointer = strings.NewReplacer(".", "/", "[", "/", "]", "")

// patch turns live into merged. It fails with a conflict if live is out of date,
// because lists are sent whole.
func patch(ctx context.Context, client dynamic.ResourceInterface, live *unstructured.Unstructured, merged any, dryRun []string) (*unstructured.Unstructured, error) {
	// What only the modified side has goes into the patch.
	base := live.DeepCopy()
	base.SetResourceVersion("")
	from, err := json.Marshal(base.Object)
	if err != nil {
		return nil, errors.Wrap(err, "cannot encode the live object")
	}
	to, err := json.Marshal(merged)
	if err != nil {
		return nil, errors.Wrap(err, "cannot encode the repaired object")
	}
	data, err := jsonpatch.CreateMergePatch(from, to)
	if err != nil {
		return nil, errors.Wrap(err, "cannot compute a patch")
	}
	return client.Patch(ctx, live.GetName(), types.MergePatchType, data, metav1.PatchOptions{FieldManager: apply.FieldManager, FieldValidation: metav1.FieldValidationIgnore, DryRun: dryRun})
}

const releaseNamePath = "/metadata/annotations/meta.helm.sh~1release-name"

// applierOf returns the field manager under which Helm applied an object
// server-side, or nothing if it did so client-side.
func applierOf(live metav1.Object) string {
	for _, e := range live.GetManagedFields() {
		if e.Operation == metav1.ManagedFieldsOperationApply && valueAt(fieldsOf(e), "/f:metadata/f:annotations/f:meta.helm.sh~1release-name") != nil {
			return e.Manager
		}
	}
	return ""
}

// applier is applierOf the live object, or nothing if that cannot be read.
func (obj object) applier(ctx context.Context, conn *cluster.Connection) string {
	c, err := obj.collection(ctx, conn)
	if err != nil {
		return ""
	}
	live, err := conn.Metadata().Resource(c.resource).Namespace(c.namespace).Get(ctx, obj.id.Name, metav1.GetOptions{})
	if err != nil {
		return ""
	}
	return applierOf(live)
}
