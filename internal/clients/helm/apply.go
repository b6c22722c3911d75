package helm

import (
	"cmp"
	"context"
	"net/http"
	"strings"

	"github.com/pkg/errors"
	"golang.org/x/sync/errgroup"
	"helm.sh/helm/v3/pkg/release"
	"k8s.io/apimachinery/pkg/api/equality"
	kerrors "k8s.io/apimachinery/pkg/api/errors"
	"k8s.io/apimachinery/pkg/api/meta"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/client-go/dynamic"
	"k8s.io/client-go/util/retry"

	"github.com/providerhelm/provider-helm/internal/health"
)

// parallelism is how many objects of one kind are worked on at once.
const parallelism = 8

// A refusal is the server's no to patching or deleting one object. The others
// are still worked on, as one of them may be the cause: a webhook, say.
type refusal struct{ error }

func (r refusal) Unwrap() error { return r.error }

// asRefusal marks err, unless it says that no request is being served. A
// webhook that is down gives a 500.
func asRefusal(err error) error {
	var status kerrors.APIStatus
	if !errors.As(err, &status) {
		return err
	}
	if code := status.Status().Code; code == http.StatusUnauthorized || code == http.StatusTooManyRequests ||
		code > http.StatusInternalServerError || kerrors.IsServerTimeout(err) {
		return err
	}
	return refusal{err}
}

// each does fn to the objects, one batch after the other. It stops after a batch
// with a failure that is no refusal. It returns the first error in order, so
// that the error is the same on every try.
func (k *kubeClient) each(ctx context.Context, objs []object, fn func(context.Context, object) error) error {
	writing, cancel := linger(ctx, writeGrace)
	defer cancel()
	var first error
	for len(objs) > 0 {
		n := batch(objs)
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
		for _, err := range errs {
			if first = cmp.Or(first, err); err != nil && !errors.As(err, &refusal{}) {
				return first
			}
		}
		objs = objs[n:]
	}
	return first
}

// batch counts the leading objects that can be worked on at once: those of one
// kind, up to one that is rendered a second time.
func batch(objs []object) int {
	seen := map[string]bool{}
	for i, o := range objs {
		id := identity(o.Unstructured)
		if o.GetKind() != objs[0].GetKind() || seen[id] {
			return i
		}
		seen[id] = true
	}
	return len(objs)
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

// find is read for an object whose API version may have been retired since it
// was discovered. The result has the API that serves it now.
func (c *Client) find(ctx context.Context, o object) (live object, err error) {
	err = c.conn.ReadServed(ctx, o.mapping.GroupVersionKind, func(mapping *meta.RESTMapping) (err error) {
		live.mapping = mapping
		live.Unstructured, err = c.api(object{Unstructured: o.Unstructured, mapping: mapping}).Get(ctx, o.GetName(), metav1.GetOptions{})
		return err
	})
	if kerrors.IsNotFound(err) || meta.IsNoMatchError(err) {
		return object{}, nil
	}
	return live, errors.Wrapf(asRefusal(err), "cannot read %s", describe(o.Unstructured))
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
		if err != nil {
			return err
		}
		if o.GetName() == "" {
			o.SetName(created.GetName())
		}
		k.sight(created)
		return nil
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
	if err := k.vacate(ctx, o, live); err != nil {
		return err
	}
	return k.post(ctx, o)
}

// vacate deletes the live counterpart of o, and waits until its name is free.
func (k *kubeClient) vacate(ctx context.Context, o object, live *unstructured.Unstructured) error {
	if err := k.remove(ctx, object{Unstructured: live, mapping: o.mapping}); err != nil {
		return err
	}
	return k.awaitGone(ctx, []*unstructured.Unstructured{live}, k.Timeout)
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
	return errors.Wrapf(asRefusal(err), "cannot delete %s", describe(o.Unstructured))
}

// apply creates o or patches it: fields that the chart sets win, those that an
// earlier revision set and this one does not are removed, and the rest stay.
func (k *kubeClient) apply(ctx context.Context, o object) error {
	live, err := k.read(ctx, o)
	if err != nil {
		return err
	}
	if live == nil {
		k.changed.Store(true)
		return k.create(ctx, o)
	}
	replace := func() error {
		if err := k.vacate(ctx, o, live); err != nil {
			return err
		}
		k.changed.Store(true)
		return k.create(ctx, o)
	}
	if health.Failed(live) {
		if k.disposable(o, live) {
			return replace()
		}
		k.failing.Store(live.GetUID(), live.GetGeneration())
	}
	k.sight(live)
	earlier := k.versionsOf(o)
	patchType, patch, err := threeWay(earlier, o.Unstructured, live)
	if err != nil {
		return errors.Wrapf(err, "cannot compute the change to %s", describe(o.Unstructured))
	}
	if string(patch) == "{}" {
		return nil
	}
	patched, err := k.api(o).Patch(ctx, o.GetName(), patchType, patch, metav1.PatchOptions{FieldManager: fieldManager})
	if field := immutableField(err, append(earlier, live)[0], o.Unstructured); field != "" {
		if k.disposable(o, live) {
			return replace()
		}
		return refusal{errors.Errorf("cannot update %s: the field %s is immutable: revert it, or delete the object so that it is created anew", describe(o.Unstructured), field)}
	}
	if err == nil && patched.GetResourceVersion() != live.GetResourceVersion() {
		k.changed.Store(true)
	}
	return errors.Wrapf(asRefusal(err), "cannot update %s", describe(o.Unstructured))
}

// immutableField returns the field that err says cannot change from before to
// after. The server's own message quotes the whole value, which can run to pages.
func immutableField(err error, before, after *unstructured.Unstructured) string {
	var status kerrors.APIStatus
	if !kerrors.IsInvalid(err) || !errors.As(err, &status) || status.Status().Details == nil {
		return ""
	}
	for _, c := range status.Status().Details.Causes {
		if strings.Contains(c.Message, "field is immutable") {
			return c.Field
		}
		if after.GetKind() != "StatefulSet" || c.Field != "spec" || c.Type != metav1.CauseTypeForbidden {
			continue
		}
		// For this kind the server lists only the fields that may change.
		for _, field := range []string{"selector", "serviceName", "volumeClaimTemplates", "podManagementPolicy"} {
			was, _, _ := unstructured.NestedFieldNoCopy(before.Object, "spec", field)
			is, _, _ := unstructured.NestedFieldNoCopy(after.Object, "spec", field)
			if !equality.Semantic.DeepEqual(was, is) {
				return "spec." + field
			}
		}
	}
	return ""
}
