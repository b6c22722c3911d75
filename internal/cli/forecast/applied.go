package forecast

import (
	"context"
	"encoding/json"
	"maps"
	"reflect"
	"slices"

	"github.com/crossplane/crossplane-runtime/v2/pkg/resource"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/labels"
	"k8s.io/apimachinery/pkg/runtime"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/providerhelm/provider-helm/internal/reconcile/inputs"
)

// The marks by which Crossplane finds a composed resource again. The name that crossplane render
// gives it, if any, need not be the stored one.
const (
	labelComposite         = "crossplane.io/composite"
	annotationResourceName = "crossplane.io/composition-resource-name"
)

// storedFor returns the Release that a manifest would update, or nil.
func (f *Forecaster) storedFor(wanted inputs.Release) *inputs.Release {
	composite, part := wanted.GetLabels()[labelComposite], wanted.GetAnnotations()[annotationResourceName]
	var composed []*inputs.Release
	for _, r := range f.Stored {
		switch {
		case r.Key() == wanted.Key():
			return &r
		case r.Scope != wanted.Scope || r.GetNamespace() != wanted.GetNamespace() || composite == "" || part == "":
		case r.GetLabels()[labelComposite] == composite && r.GetAnnotations()[annotationResourceName] == part:
			composed = append(composed, &r)
		}
	}
	if len(composed) != 1 {
		return nil
	}
	return composed[0]
}

// applied returns the Release as it would be stored after kubectl apply.
func applied(wanted inputs.Release, stored *inputs.Release) inputs.Release {
	v := inputs.ReleaseOf(wanted.DeepCopyObject().(resource.Managed))
	v.SetGeneration(1)
	if stored == nil {
		return v
	}
	var last metav1.PartialObjectMetadata
	// Without the annotation, kubectl removes nothing.
	_ = json.Unmarshal([]byte(stored.GetAnnotations()[corev1.LastAppliedConfigAnnotation]), &last)
	v.SetAnnotations(mergeKeys(stored.GetAnnotations(), last.Annotations, v.GetAnnotations()))
	v.SetLabels(mergeKeys(stored.GetLabels(), last.Labels, v.GetLabels()))
	v.SetName(stored.GetName())
	v.SetUID(stored.GetUID())
	v.SetDeletionTimestamp(stored.GetDeletionTimestamp())
	v.SetFinalizers(stored.GetFinalizers())
	if v.SetGeneration(stored.GetGeneration()); !sameSpec(v, *stored) {
		v.SetGeneration(stored.GetGeneration() + 1)
	}
	stored.Status.DeepCopyInto(v.Status)
	return v
}

// mergeKeys returns the wanted keys, and the stored ones that were not applied last time.
func mergeKeys(stored, last, wanted map[string]string) map[string]string {
	merged := map[string]string{}
	for key, value := range stored {
		if _, wasApplied := last[key]; !wasApplied {
			merged[key] = value
		}
	}
	maps.Copy(merged, wanted)
	return merged
}

func sameSpec(a, b inputs.Release) bool {
	x, errX := runtime.DefaultUnstructuredConverter.ToUnstructured(a.Managed)
	y, errY := runtime.DefaultUnstructuredConverter.ToUnstructured(b.Managed)
	return errX == nil && errY == nil && reflect.DeepEqual(x["spec"], y["spec"])
}

// withApplied is a control plane on which some Releases have just been applied, so that their
// status still speaks of their earlier specs.
type withApplied struct {
	inputs.ControlPlane
	releases map[inputs.Key]inputs.Release
}

func (w withApplied) Get(ctx context.Context, k inputs.Key, into client.Object) error {
	r, ok := w.releases[k]
	if !ok {
		return w.ControlPlane.Get(ctx, k, into)
	}
	reflect.ValueOf(into).Elem().Set(reflect.ValueOf(r.DeepCopyObject()).Elem())
	return nil
}

func (w withApplied) Releases(ctx context.Context, s *inputs.Scope, opts ...client.ListOption) ([]inputs.Release, error) {
	found, err := w.ControlPlane.Releases(ctx, s, opts...)
	o := (&client.ListOptions{}).ApplyOptions(opts)
	if err != nil || o.LabelSelector == nil {
		// A list by an index gives only names, which are then read with Get.
		return found, err
	}
	found = slices.DeleteFunc(found, func(r inputs.Release) bool { return w.releases[r.Key()].Managed != nil })
	for _, r := range w.releases {
		if r.Scope == s && r.GetNamespace() == o.Namespace && o.LabelSelector.Matches(labels.Set(r.GetLabels())) {
			found = append(found, r)
		}
	}
	return found, nil
}
