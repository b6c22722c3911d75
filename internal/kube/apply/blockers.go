package apply

import (
	"slices"
	"strings"

	"k8s.io/apimachinery/pkg/util/sets"

	"github.com/providerhelm/provider-helm/internal/kube/manifest"
)

// Some fields exclude each other, as value and valueFrom do. Only validation knows which.

var fieldPathToPointer = strings.NewReplacer(".", "/", "[", "/", "]", "")

// withoutBlockers returns merged without what the chart does not set, and what cannot stand beside the
// chart's own fields according to err.
func (u update) withoutBlockers(want *manifest.Object, merged map[string]any, err error) map[string]any {
	b := blockers{editWalk: editWalk{comparison: u.compared}, restored: sets.New[string]()}
	for _, c := range causesOf(err) {
		b.rejected = append(b.rejected, "/"+fieldPathToPointer.Replace(c.Field))
	}
	for _, e := range u.edits {
		if e.live == nil && !e.chartChanged && u.history.Deployed != nil {
			b.restored.Insert(e.chartPath)
		}
	}
	return b.clearFields(position{shape: u.compared.shape}, manifest.FoldSecret(want).Object, merged)
}

type blockers struct {
	editWalk
	// rejected are the paths that validation has objected to.
	rejected []string
	// restored are the paths in the chart's object of what someone has removed, and the update puts back.
	// If validation objects to one of those, all that others have put beside it goes.
	restored sets.Set[string]
}

func (b blockers) clear(at position, want, merged any) any {
	switch merged := merged.(type) {
	case map[string]any:
		if fields, ok := want.(map[string]any); ok {
			return b.clearFields(at, fields, merged)
		}
	case []any:
		if items, ok := want.([]any); ok && at.sharedList() {
			return b.clearItems(at, items, merged)
		}
	}
	return merged
}

func (b blockers) clearFields(at position, want, merged map[string]any) map[string]any {
	crowded := false
	for name := range want {
		field := at.field(name)
		crowded = crowded || b.restored.Has(field.chartPath) && slices.Contains(b.rejected, field.path)
	}
	out := make(map[string]any, len(merged))
	for name, value := range merged {
		field := at.field(name)
		blocks := crowded || slices.Contains(b.rejected, field.path)
		if _, wanted := want[name]; wanted || !blocks || b.touchesIgnored(field) {
			out[name] = b.clear(field, want[name], value)
		}
	}
	return out
}

func (b blockers) clearItems(at position, want, merged []any) []any {
	rejected := func(item position) bool {
		return slices.ContainsFunc(b.rejected, func(path string) bool { return manifest.Within(path, item.path) })
	}
	pairs := at.pairWithLive(want, merged, nil)
	restores, crowded := false, false
	for i, j := range pairs {
		if item := at.item(i, j); b.restored.Has(item.chartPath) {
			restores, crowded = true, crowded || rejected(item)
		}
	}
	out := make([]any, 0, len(merged))
	for j, value := range merged {
		i := slices.Index(pairs, j)
		item := at.item(i, j)
		blocks := crowded || restores && rejected(item)
		if i >= 0 || !blocks || b.touchesIgnored(item) {
			out = append(out, b.clear(item, itemAt(want, i), value))
		}
	}
	return out
}
