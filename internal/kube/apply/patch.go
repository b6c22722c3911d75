package apply

import (
	"context"
	"encoding/json"
	"reflect"

	kerrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/types"

	"github.com/providerhelm/provider-helm/internal/kube/manifest"
)

// A mergePatch is the JSON merge patch from one object to another.
type mergePatch struct {
	// replacesList is true if it sends a whole list in place of one that is there.
	replacesList bool
	// needsNull is true if a null has to be stored, which a merge patch cannot say.
	needsNull bool
}

// between returns the changes from one map to another.
func (p *mergePatch) between(from, to map[string]any) map[string]any {
	changes := map[string]any{}
	for name := range from {
		if _, stays := to[name]; !stays {
			changes[name] = nil
		}
	}
	for name, after := range to {
		before, existed := from[name]
		beforeFields, wasMap := before.(map[string]any)
		if afterFields, isMap := after.(map[string]any); wasMap && isMap {
			if inner := p.between(beforeFields, afterFields); len(inner) > 0 {
				changes[name] = inner
			}
		} else if !existed || !reflect.DeepEqual(before, after) {
			_, wasList := before.([]any)
			changes[name] = after
			p.replacesList = p.replacesList || wasList
			p.needsNull = p.needsNull || containsNull(after)
		}
	}
	return changes
}

// patchTo returns the request that turns live into merged, or no data if the two are the same.
func patchTo(live *manifest.Object, merged map[string]any) (kind types.PatchType, data []byte, err error) {
	var p mergePatch
	changes := p.between(writable(live).Object, merged)
	// What is sent whole must not undo what was added to it since it was read.
	unlessChanged := func(fields map[string]any) map[string]any {
		o := writable(&manifest.Object{Object: fields})
		o.SetResourceVersion(live.GetResourceVersion())
		return o.Object
	}
	switch {
	case len(changes) == 0:
		return "", nil, nil
	case p.needsNull:
		data, err = json.Marshal([]map[string]any{{"op": "replace", "path": "", "value": unlessChanged(merged)}})
		return types.JSONPatchType, data, err
	case p.replacesList:
		changes = unlessChanged(changes)
	}
	data, err = json.Marshal(changes)
	return types.MergePatchType, data, err
}

// patch writes client-side. If validation objects to what others have set beside the chart's
// fields, it tries once more without that.
func (u update) patch(ctx context.Context, want *manifest.Object, dryRun bool) (*manifest.Object, error) {
	send := func(merged map[string]any) (*manifest.Object, error) {
		kind, data, err := patchTo(u.live, merged)
		if data == nil {
			return u.live, err
		}
		return u.api.Patch(ctx, want.GetName(), kind, data, metav1.PatchOptions{FieldManager: FieldManager, FieldValidation: u.validation(), DryRun: dryRunOption(dryRun)})
	}
	merged := threeWay(u.earlier, want, u.live)
	result, err := send(merged)
	if !kerrors.IsInvalid(err) {
		return result, err
	}
	cleared := u.withoutBlockers(want, merged, err)
	if reflect.DeepEqual(cleared, merged) {
		return nil, err
	}
	result, again := send(cleared)
	if kerrors.IsInvalid(again) {
		return nil, err
	}
	return result, again
}
