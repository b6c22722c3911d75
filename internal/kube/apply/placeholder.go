package apply

import (
	"maps"
	"reflect"
	"slices"
	"strings"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"sigs.k8s.io/structured-merge-diff/v6/fieldpath"

	"github.com/providerhelm/provider-helm/internal/kube/manifest"
)

// A placeholder is a place that the chart leaves to others. What someone has filled in there stays.

const replicasPath, rulesPath = "/spec/replicas", "/rules"

var clusterRole = schema.GroupKind{Group: "rbac.authorization.k8s.io", Kind: "ClusterRole"}

// isPlaceholder reports whether the chart's value at a path of an object is one: a null, an empty key
// of a Secret, or a blank caBundle ("Cg==" is one line break), as is customary where one is injected.
func isPlaceholder(o *manifest.Object, path string, value any) bool {
	switch {
	case value == nil:
		return true
	case strings.HasSuffix(path, "/caBundle"):
		return value == "" || value == "Cg=="
	default:
		return value == "" && manifest.Within(path, "/data") && manifest.Is(o, manifest.Secret)
	}
}

// leftToController returns want with a null at the path whose live value stays whoever has set it, if there
// is one: the rules of an aggregating role, or replicas that the chart leaves to an autoscaler.
func (u update) leftToController() (_ *manifest.Object, path string) {
	fields := maps.Clone(u.want.Object)
	switch {
	case manifest.Is(u.want, clusterRole) && fields["aggregationRule"] != nil:
		fields["rules"], path = nil, rulesPath
	case u.handsOverReplicas():
		spec := maps.Clone(mapAt(u.want, []string{"spec"}))
		spec["replicas"] = nil
		fields["spec"], path = spec, replicasPath
	}
	return &manifest.Object{Object: fields}, path
}

// handsOverReplicas reports whether the chart has stopped setting the replicas, so that the update would
// scale the workload down to one, although someone else is in charge of them.
func (u update) handsOverReplicas() bool {
	spec := mapAt(u.want, []string{"spec"})
	replicas, _ := fieldAt(u.live.Object, "spec", "replicas").(int64)
	if spec == nil || spec["replicas"] != nil || replicas <= 1 {
		return false
	}
	earlier := fieldIn(fieldIn(contents(u.earlier), "spec"), "replicas")
	// Server-side apply removes a field that only it has set, and it has set those that it has kept.
	applied := slices.ContainsFunc(u.live.GetManagedFields(), func(e metav1.ManagedFieldsEntry) bool {
		return appliedBy(e, FieldManager) && fieldsOf(e).Has(fieldpath.MakePathOrDie("spec", "replicas"))
	})
	scaledByOthers := !slices.Contains(earlier, any(replicas))
	ignored := slices.Contains(u.compared.ignored, replicasPath)
	return (applied || anySet(earlier)) && (u.Autoscaled || ignored || scaledByOthers)
}

// sendable returns o as it is written: without the server's own metadata, and without the nulls that mean
// nothing in a built-in kind. A create would read some of those as zero, and an update as a removal.
func sendable(o *manifest.Object) *manifest.Object {
	fields, _ := shapeOf(o).withoutNulls(writable(o).Object).(map[string]any)
	return &manifest.Object{Object: fields}
}

// withoutNulls keeps the nulls that the server may store: in a custom resource, and in a map of
// text, where a null is an empty entry. The result shares memory with value.
func (s shape) withoutNulls(value any) any {
	if s.t == nil || !containsNull(value) {
		return value
	}
	switch value := value.(type) {
	case map[string]any:
		ofText := s.t.Kind() == reflect.Map && s.t.Elem().Kind() != reflect.Struct
		out := make(map[string]any, len(value))
		for name, field := range value {
			if field != nil || ofText {
				out[name] = s.field(name).withoutNulls(field)
			}
		}
		return out
	case []any:
		out := make([]any, len(value))
		for i, item := range value {
			out[i] = s.item().withoutNulls(item)
		}
		return out
	}
	return value
}

func containsNull(value any) bool {
	switch value := value.(type) {
	case map[string]any:
		for _, field := range value {
			if containsNull(field) {
				return true
			}
		}
	case []any:
		return slices.ContainsFunc(value, containsNull)
	}
	return value == nil
}
