package helm

import (
	"context"
	"encoding/base64"
	"encoding/json"
	"slices"
	"strings"

	jsonpatch "github.com/evanphx/json-patch/v5"
	"github.com/pkg/errors"
	"golang.org/x/sync/errgroup"
	"helm.sh/helm/v3/pkg/release"
	kerrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/types"
	"k8s.io/apimachinery/pkg/util/jsonmergepatch"
	"k8s.io/apimachinery/pkg/util/strategicpatch"
	"k8s.io/client-go/dynamic"
	"k8s.io/client-go/kubernetes/scheme"
	"k8s.io/client-go/util/retry"
)

// parallelism is how many objects of one kind are worked on at once.
const parallelism = 8

// each does fn to the objects, one kind after the other. It stops after the
// first kind with a failure, and returns the first in order, so that the error
// is the same on every try.
func (k *kubeClient) each(ctx context.Context, objs []object, fn func(context.Context, object) error) error {
	writing, cancel := linger(ctx, writeGrace)
	defer cancel()
	for len(objs) > 0 {
		n := slices.IndexFunc(objs, func(o object) bool { return o.GetKind() != objs[0].GetKind() })
		if n < 0 {
			n = len(objs)
		}
		errs := make([]error, n)
		var g errgroup.Group
		g.SetLimit(parallelism)
		for i, o := range objs[:n] {
			g.Go(func() error {
				defer guard(&errs[i])
				if errs[i] = context.Cause(ctx); errs[i] == nil {
					errs[i] = fn(writing, o)
				}
				return nil
			})
		}
		_ = g.Wait()
		if i := slices.IndexFunc(errs, func(err error) bool { return err != nil }); i >= 0 {
			return errs[i]
		}
		objs = objs[n:]
	}
	return nil
}

func (c *Client) api(o object) dynamic.ResourceInterface {
	return c.conn.Dynamic().Resource(o.mapping.Resource).Namespace(o.GetNamespace())
}

// read returns the live object, or nil if there is none.
func (c *Client) read(ctx context.Context, o object) (*unstructured.Unstructured, error) {
	live, err := c.api(o).Get(ctx, o.GetName(), metav1.GetOptions{})
	if kerrors.IsNotFound(err) {
		return nil, nil
	}
	return live, errors.Wrapf(err, "cannot read %s", describe(o.Unstructured))
}

func (k *kubeClient) create(ctx context.Context, o object) error {
	err := k.post(ctx, o)
	if kerrors.IsAlreadyExists(err) && isHook(o) {
		err = k.recreateHook(ctx, o, err)
	}
	return errors.Wrapf(err, "cannot create %s", describe(o.Unstructured))
}

func (k *kubeClient) post(ctx context.Context, o object) error {
	if o.GetResourceVersion() != "" {
		o.SetResourceVersion("")
	}
	// A ResourceQuota answers concurrent creates with conflicts.
	return retry.RetryOnConflict(retry.DefaultRetry, func() error {
		created, err := k.api(o).Create(ctx, o.Unstructured, metav1.CreateOptions{FieldManager: fieldManager})
		if err == nil && o.GetName() == "" {
			o.SetName(created.GetName())
		}
		return err
	})
}

func isHook(o metav1.Object) bool { return o.GetAnnotations()[release.HookAnnotation] != "" }

// recreateHook deals with what an earlier attempt left of a hook whose delete
// policy does not cover failure, which would otherwise fail every retry. Jobs
// and Pods must run again; other kinds may hold data, and are used as they are.
func (k *kubeClient) recreateHook(ctx context.Context, o object, exists error) error {
	live, err := k.api(o).Get(ctx, o.GetName(), metav1.GetOptions{})
	switch {
	case err != nil:
		return err
	case !isHook(live):
		return exists
	case o.GetKind() != "Job" && o.GetKind() != "Pod":
		return nil
	}
	if err := k.remove(ctx, object{Unstructured: live, mapping: o.mapping}); err != nil {
		return err
	}
	if err := k.awaitGone(ctx, []*unstructured.Unstructured{live}, k.Timeout); err != nil {
		return err
	}
	return k.post(ctx, o)
}

// remove deletes o or, if it has a UID, only that very object.
func (k *kubeClient) remove(ctx context.Context, o object) error {
	if o.GetName() == "" {
		return nil
	}
	opts := metav1.DeleteOptions{PropagationPolicy: new(metav1.DeletePropagationBackground)}
	if o.GetUID() != "" {
		opts.Preconditions = metav1.NewUIDPreconditions(string(o.GetUID()))
	}
	err := k.api(o).Delete(ctx, o.GetName(), opts)
	if kerrors.IsNotFound(err) {
		return nil
	}
	return errors.Wrapf(err, "cannot delete %s", describe(o.Unstructured))
}

// apply creates o or patches it: fields that the chart sets win, those that an
// earlier revision set and this one does not are removed, and the rest stay.
func (k *kubeClient) apply(ctx context.Context, o object) error {
	live, err := k.read(ctx, o)
	if err != nil {
		return err
	}
	if live == nil {
		return k.create(ctx, o)
	}
	patchType, patch, err := threeWay(k.versionsOf(o), o.Unstructured, live)
	if err != nil {
		return errors.Wrapf(err, "cannot compute the change to %s", describe(o.Unstructured))
	}
	if string(patch) == "{}" {
		return nil
	}
	_, err = k.api(o).Patch(ctx, o.GetName(), patchType, patch, metav1.PatchOptions{FieldManager: fieldManager})
	if field := immutableField(err); field != "" {
		return errors.Errorf("cannot update %s: the field %s is immutable: revert it, or delete the object so that it is created anew", describe(o.Unstructured), field)
	}
	return errors.Wrapf(err, "cannot update %s", describe(o.Unstructured))
}

// immutableField returns the field that err says cannot change. The server's
// own message quotes the whole value first, which can run to pages.
func immutableField(err error) string {
	var status kerrors.APIStatus
	if !kerrors.IsInvalid(err) || !errors.As(err, &status) || status.Status().Details == nil {
		return ""
	}
	for _, c := range status.Status().Details.Causes {
		if strings.Contains(c.Message, "field is immutable") {
			return c.Field
		}
	}
	return ""
}

// threeWay returns the patch from live to want, given the earlier versions of
// the object, oldest first.
func threeWay(earlier []*unstructured.Unstructured, want, live *unstructured.Unstructured) (types.PatchType, []byte, error) {
	patchType, merge := types.MergePatchType, jsonpatch.MergePatch
	diff := func(original, modified, current []byte) ([]byte, error) {
		return jsonmergepatch.CreateThreeWayJSONMergePatch(original, modified, current)
	}
	if typed, err := scheme.Scheme.New(want.GroupVersionKind()); err == nil {
		schema, err := strategicpatch.NewPatchMetaFromStruct(typed)
		if err != nil {
			return "", nil, err
		}
		patchType = types.StrategicMergePatchType
		merge = func(base, over []byte) ([]byte, error) {
			return strategicpatch.StrategicMergePatchUsingLookupPatchMeta(base, over, schema)
		}
		diff = func(original, modified, current []byte) ([]byte, error) {
			return strategicpatch.CreateThreeWayMergePatch(original, modified, current, schema, true)
		}
	}

	// The original is all that any earlier version set.
	var original []byte
	for _, e := range earlier {
		data, err := asStored(e)
		if err != nil {
			return "", nil, err
		}
		if original == nil {
			original = data
		} else if merged, err := merge(original, data); err == nil {
			// A version that does not merge was malformed, and so never applied.
			original = merged
		}
	}
	modified, err := asStored(want)
	if err != nil {
		return "", nil, err
	}
	if original == nil {
		original = modified
	}
	live.SetManagedFields(nil)
	current, err := json.Marshal(live.Object)
	if err != nil {
		return "", nil, err
	}
	patch, err := diff(original, modified, current)
	if err != nil && len(earlier) > 0 {
		// A malformed version must not stand in the way of its own correction.
		return threeWay(earlier[:len(earlier)-1], want, live)
	}
	return patchType, patch, err
}

// asStored encodes o with a Secret's stringData folded into data, as the server
// does, so that a key that the chart drops is removed.
func asStored(o *unstructured.Unstructured) ([]byte, error) {
	text, ok, _ := unstructured.NestedStringMap(o.Object, "stringData")
	if !ok || o.GetKind() != "Secret" || o.GetAPIVersion() != "v1" {
		return json.Marshal(o.Object)
	}
	o = o.DeepCopy()
	delete(o.Object, "stringData")
	data, ok := o.Object["data"].(map[string]any)
	if !ok {
		data = map[string]any{}
	}
	for key, value := range text {
		data[key] = base64.StdEncoding.EncodeToString([]byte(value))
	}
	o.Object["data"] = data
	return json.Marshal(o.Object)
}
