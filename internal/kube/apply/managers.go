package apply

import (
	"bytes"
	"context"
	"encoding/json"
	"fmt"
	"slices"
	"strings"

	"github.com/pkg/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/types"
	"k8s.io/client-go/dynamic"
	"k8s.io/client-go/util/retry"
	"sigs.k8s.io/structured-merge-diff/v6/fieldpath"
	"sigs.k8s.io/structured-merge-diff/v6/value"

	"github.com/providerhelm/provider-helm/internal/kube/manifest"
)

// helmManagers are the field managers of programs that apply Helm releases: this
// one, both CLIs, upstream before v1.4, Flux, and Terraform, which adds its version.
var helmManagers = []string{FieldManager, "helm", "crossplane-helm-provider", "helm-controller", "terraform-provider-helm"}

var releaseMark = fieldpath.MakePathOrDie("metadata", "annotations", manifest.AnnotationReleaseName)

// byHelm reports whether an entry holds fields that a Helm release put on the object.
// Whoever created the object with a release's marks wrote it for that release too, as
// a tool that restores a backup does.
func byHelm(e metav1.ManagedFieldsEntry) bool {
	program, _, _ := strings.Cut(e.Manager, "_")
	return e.Subresource == "" &&
		(slices.Contains(helmManagers, program) || e.Operation == metav1.ManagedFieldsOperationUpdate && fieldsOf(e).Has(releaseMark))
}

// WrittenByHelm reports whether a program that applies Helm releases has set any
// field of a live object.
func WrittenByHelm(live *manifest.Object) bool {
	return slices.ContainsFunc(live.GetManagedFields(), byHelm)
}

// WrittenByUs reports whether this provider has set any field of a live object.
func WrittenByUs(live *manifest.Object) bool {
	return slices.ContainsFunc(live.GetManagedFields(), func(e metav1.ManagedFieldsEntry) bool { return e.Manager == FieldManager })
}

func appliedBy(e metav1.ManagedFieldsEntry, manager string) bool {
	return e.Manager == manager && e.Operation == metav1.ManagedFieldsOperationApply && e.Subresource == ""
}

// HandOver gives a server-side manager the fields that Helm releases have put on an
// object in any other way, so that its next apply can change and remove them. It
// returns the object as it then is, and makes no request if there are none.
//
// Only the fields that one of the given versions sets are handed over. The rest,
// such as defaults and a Secret's keys from stringData, are left to nobody, as they
// would be had the object always been applied server-side.
func HandOver(ctx context.Context, client dynamic.ResourceInterface, live *manifest.Object, manager string, versions ...*manifest.Object) (*manifest.Object, error) {
	name, stale := live.GetName(), false
	err := retry.RetryOnConflict(retry.DefaultRetry, func() (err error) {
		if stale {
			if live, err = client.Get(ctx, name, metav1.GetOptions{}); err != nil {
				return err
			}
		}
		stale = true
		entries, err := handedOver(live.GetManagedFields(), manager, versions)
		if err != nil || entries == nil {
			return err
		}
		type metadata struct {
			ResourceVersion string                      `json:"resourceVersion"`
			ManagedFields   []metav1.ManagedFieldsEntry `json:"managedFields"`
		}
		patch, err := json.Marshal(map[string]metadata{"metadata": {ResourceVersion: live.GetResourceVersion(), ManagedFields: entries}})
		if err != nil {
			return err
		}
		live, err = client.Patch(ctx, name, types.MergePatchType, patch, metav1.PatchOptions{FieldManager: FieldManager})
		return err
	})
	return live, errors.Wrap(err, "cannot hand its fields to server-side apply")
}

// handedOver returns the entries that HandOver writes, or nil if they need no change.
func handedOver(entries []metav1.ManagedFieldsEntry, manager string, versions []*manifest.Object) ([]metav1.ManagedFieldsEntry, error) {
	var former, others []metav1.ManagedFieldsEntry
	merged := metav1.ManagedFieldsEntry{Manager: manager, Operation: metav1.ManagedFieldsOperationApply, FieldsType: "FieldsV1", Time: new(metav1.Now())}
	owned := &fieldpath.Set{}
	for _, e := range entries {
		switch {
		case appliedBy(e, manager):
			merged.APIVersion, owned = e.APIVersion, fieldsOf(e)
		case byHelm(e):
			former = append(former, e)
		default:
			others = append(others, e)
		}
	}
	if len(former) == 0 {
		return nil, nil
	}
	// An entry has one API version. Fields seldom move between versions, and one that
	// has is merely owned by nobody.
	merged.APIVersion = former[len(former)-1].APIVersion
	for _, e := range former {
		for path := range fieldsOf(e).All() {
			if slices.ContainsFunc(versions, func(o *manifest.Object) bool { return hasPath(o.Object, path) }) {
				owned.Insert(path.Copy())
			}
		}
	}
	fields, err := owned.ToJSON()
	merged.FieldsV1 = metav1.NewFieldsV1(string(fields))
	return append(others, merged), err
}

// fieldsOf returns an empty set for an entry that cannot be read.
func fieldsOf(e metav1.ManagedFieldsEntry) *fieldpath.Set {
	fields := &fieldpath.Set{}
	if e.FieldsV1 == nil || fields.FromJSON(bytes.NewReader(e.FieldsV1.GetRawBytes())) != nil {
		return &fieldpath.Set{}
	}
	return fields
}

// hasPath reports whether a part of a manifest has something at a path.
func hasPath(part any, path fieldpath.Path) bool {
	if len(path) == 0 {
		return true
	}
	if name := path[0].FieldName; name != nil {
		fields, _ := part.(map[string]any)
		field, ok := fields[*name]
		return ok && hasPath(field, path[1:])
	}
	items, _ := part.([]any)
	return slices.ContainsFunc(items, func(item any) bool { return selects(path[0], item) && hasPath(item, path[1:]) })
}

// selects reports whether a step of a path names an item of a list. A manifest may
// leave a part of the item's key to its default.
func selects(step fieldpath.PathElement, item any) bool {
	same := func(v value.Value, other any) bool { return fmt.Sprint(v.Unstructured()) == fmt.Sprint(other) }
	if step.Key == nil {
		return step.Value != nil && same(*step.Value, item)
	}
	fields, _ := item.(map[string]any)
	return !slices.ContainsFunc(*step.Key, func(f value.Field) bool { return fields[f.Name] != nil && !same(f.Value, fields[f.Name]) })
}

// fieldsSetByHelm returns the part of a live object that Helm releases put there, for
// an object whose earlier manifests are unknown.
func fieldsSetByHelm(live *manifest.Object) *manifest.Object {
	owned := &fieldpath.Set{}
	for _, e := range live.GetManagedFields() {
		if byHelm(e) {
			owned = owned.Union(fieldsOf(e))
		}
	}
	if manifest.Is(live, manifest.Secret) {
		for key := range owned.WithPrefix(fieldpath.FieldNameElement("stringData")).All() {
			owned.Insert(append(fieldpath.MakePathOrDie("data"), key...))
		}
	}
	fields, _ := extract(live.Object, owned).(map[string]any)
	return &manifest.Object{Object: fields}
}

// extract returns what is owned of a part of a live object.
func extract(part any, owned *fieldpath.Set) any {
	if owned.Empty() {
		return part
	}
	steps := stepsOf(owned)
	if fields, ok := part.(map[string]any); ok {
		out := map[string]any{}
		for _, step := range steps {
			if name := step.FieldName; name != nil {
				out[*name] = extract(fields[*name], owned.WithPrefix(step))
			}
		}
		return out
	}
	items, _ := part.([]any)
	var out []any
	for _, item := range items {
		if i := slices.IndexFunc(steps, func(step fieldpath.PathElement) bool { return selects(step, item) }); i >= 0 {
			out = append(out, extract(item, owned.WithPrefix(steps[i])))
		}
	}
	return out
}

// writtenByOthers reports whether anyone but a Helm release may have set a field outside a subresource.
func writtenByOthers(live *manifest.Object) bool {
	managers := live.GetManagedFields()
	return len(managers) == 0 || slices.ContainsFunc(managers, func(e metav1.ManagedFieldsEntry) bool { return e.Subresource == "" && !byHelm(e) })
}

// ServerSideManager returns the field manager under which a Helm release has applied an object
// server-side, or "" if it has done so client-side.
func ServerSideManager(live metav1.Object) string {
	for _, e := range live.GetManagedFields() {
		if e.Operation == metav1.ManagedFieldsOperationApply && fieldsOf(e).Has(releaseMark) {
			return e.Manager
		}
	}
	return ""
}
