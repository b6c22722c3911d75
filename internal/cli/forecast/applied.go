package forecast

import (
	"context"
	"encoding/json"
	"maps"
	"reflect"
	"slices"
	"strings"

	"github.com/crossplane/crossplane-runtime/v2/pkg/meta"
	"github.com/crossplane/crossplane-runtime/v2/pkg/resource"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/labels"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/apimachinery/pkg/util/sets"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/providerhelm/provider-helm/internal/reconcile/inputs"
)

// applied returns the Release as it would be stored after kubectl, or Crossplane, has applied it.
func applied(wanted inputs.Release, stored *inputs.Release) inputs.Release {
	v := inputs.ReleaseOf(wanted.DeepCopyObject().(resource.Managed))
	v.SetGeneration(1)
	if stored == nil {
		return v
	}
	lastLabels, lastAnnotations := lastApplied(stored)
	v.SetAnnotations(mergeKeys(stored.GetAnnotations(), lastAnnotations, v.GetAnnotations()))
	v.SetLabels(mergeKeys(stored.GetLabels(), lastLabels, v.GetLabels()))
	v.SetName(stored.GetName())
	v.SetUID(stored.GetUID())
	v.SetDeletionTimestamp(stored.GetDeletionTimestamp())
	v.SetFinalizers(stored.GetFinalizers())
	v.SetGeneration(stored.GetGeneration())
	if len(changedFields(v.Managed, stored.Managed)) > 0 {
		v.SetGeneration(stored.GetGeneration() + 1)
	}
	stored.Status.DeepCopyInto(v.Status)
	return v
}

// deleted returns the Release as it would be stored after kubectl delete.
func deleted(stored inputs.Release) inputs.Release {
	v := inputs.ReleaseOf(stored.DeepCopyObject().(resource.Managed))
	if !meta.WasDeleted(v) {
		v.SetDeletionTimestamp(new(metav1.Now()))
		v.SetGeneration(v.GetGeneration() + 1)
	}
	return v
}

// lastApplied returns the keys of the labels and annotations that were applied, client-side or
// server-side. Applying a manifest that lacks one of them removes it.
func lastApplied(stored metav1.Object) (labelKeys, annotationKeys sets.Set[string]) {
	var last metav1.PartialObjectMetadata
	// Without the annotation, kubectl removes nothing.
	_ = json.Unmarshal([]byte(stored.GetAnnotations()[corev1.LastAppliedConfigAnnotation]), &last)
	labelKeys, annotationKeys = sets.KeySet(last.Labels), sets.KeySet(last.Annotations)
	for _, entry := range stored.GetManagedFields() {
		if entry.Operation != metav1.ManagedFieldsOperationApply || entry.FieldsV1 == nil {
			continue
		}
		var fields struct {
			Metadata struct {
				Labels      map[string]struct{} `json:"f:labels"`
				Annotations map[string]struct{} `json:"f:annotations"`
			} `json:"f:metadata"`
		}
		text, _ := entry.FieldsV1.MarshalJSON() // It returns the server's own JSON.
		_ = json.Unmarshal(text, &fields)
		for field := range fields.Metadata.Labels {
			labelKeys.Insert(strings.TrimPrefix(field, "f:"))
		}
		for field := range fields.Metadata.Annotations {
			annotationKeys.Insert(strings.TrimPrefix(field, "f:"))
		}
	}
	return labelKeys, annotationKeys
}

// mergeKeys returns the wanted keys, and the stored ones that were not applied last time.
func mergeKeys(stored map[string]string, last sets.Set[string], wanted map[string]string) map[string]string {
	merged := map[string]string{}
	for key, value := range stored {
		if !last.Has(key) {
			merged[key] = value
		}
	}
	maps.Copy(merged, wanted)
	return merged
}

// changedFields names the fields of spec in which two objects of one kind differ.
func changedFields(a, b runtime.Object) (names []string) {
	specOf := func(o runtime.Object) map[string]any {
		content, _ := runtime.DefaultUnstructuredConverter.ToUnstructured(o) // It was decoded from JSON.
		spec, _ := content["spec"].(map[string]any)
		return spec
	}
	x, y := specOf(a), specOf(b)
	for _, name := range sets.List(sets.KeySet(x).Union(sets.KeySet(y))) {
		if !reflect.DeepEqual(x[name], y[name]) {
			names = append(names, name)
		}
	}
	return names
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
