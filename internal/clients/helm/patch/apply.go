package patch

import (
	"encoding/json"
	"fmt"
	"reflect"
	"regexp"
	"slices"
	"strings"
	"sync"

	"github.com/pkg/errors"
	jsonpatch "gopkg.in/evanphx/json-patch.v4"
	kjson "k8s.io/apimachinery/pkg/util/json"
	"sigs.k8s.io/kustomize/api/krusty"
	"sigs.k8s.io/kustomize/api/resmap"
	"sigs.k8s.io/kustomize/api/types"
	"sigs.k8s.io/kustomize/kyaml/filesys"

	"github.com/providerhelm/provider-helm/internal/kube/manifest"
)

const manifestFile = "rendered-chart.yaml"

// kustomizeMu guards kustomize's process-wide OpenAPI schema, which it fills
// lazily and reads without a lock.
var kustomizeMu sync.Mutex

func init() {
	// Each "copy" operation can double an object, and kustomize offers no way
	// to bound that but the library's own variable.
	jsonpatch.AccumulatedCopySizeLimit = 1 << 20
}

// Apply returns, for each object, what the patches make of it: nil if they delete
// it, and the very same object if they do not change it. Each warning names a patch
// whose target matches nothing. It is safe for concurrent use.
func (s Set) Apply(objs []*manifest.Object) (patched []*manifest.Object, warnings []string, err error) {
	patched = slices.Clone(objs)
	if s.Empty() || len(objs) == 0 {
		return patched, nil, nil
	}
	kustomizeMu.Lock()
	defer kustomizeMu.Unlock()
	defer func() {
		// Kustomize panics on some malformed objects.
		if r := recover(); r != nil {
			err = errors.Errorf("a patch or an object is malformed: %v", r)
		}
		err = errors.Wrap(err, "cannot apply the patches")
	}()

	inputs := make([]*manifest.Object, len(objs))
	for i, o := range objs {
		inputs[i] = forKustomize(o, i)
	}
	unmatched := slices.Repeat([]bool{true}, len(s.patches))
	for _, indices := range batches(inputs) {
		batch := make([]*manifest.Object, len(indices))
		for n, i := range indices {
			batch[n] = inputs[i]
		}
		outputs, err := s.applyOnce(batch, unmatched)
		if err != nil {
			return nil, nil, err
		}
		for n, i := range indices {
			patched[i] = s.patchedObject(objs[i], inputs[i], outputs[n])
		}
	}
	for i, field := range s.fields {
		if unmatched[i] {
			warnings = append(warnings, fmt.Sprintf("The target of %s matches no object. Kinds and names are case-sensitive.", field))
		}
	}
	return patched, warnings, nil
}

// forKustomize returns an object in a form that kustomize accepts and leaves alone:
// with a name, with no null or empty metadata, and with no repeats in its lists.
func forKustomize(o *manifest.Object, index int) *manifest.Object {
	o = o.DeepCopy()
	markRepeats("", o.Object)
	if manifest.CheckMetadata(o) == nil {
		manifest.Metadata{}.AddTo(o)
	}
	if o.GetName() == "" {
		o.SetName(fmt.Sprintf("%sgenerated-%d", o.GetGenerateName(), index))
	}
	return o
}

// patchedObject returns kustomize's output without the changes that forKustomize made:
// nil if a patch deleted the object, and original if no patch changed it.
func (s Set) patchedObject(original, input, output *manifest.Object) *manifest.Object {
	// Kustomize drops such objects, whatever the patches say.
	local := manifest.Annotation(input, "config.kubernetes.io/local-config") != ""
	switch {
	case output == nil && !local:
		return nil
	case output == nil || reflect.DeepEqual(input.Object, output.Object):
		return original
	case original.GetName() == "" && output.GetName() == input.GetName():
		output.SetName("")
	}
	s.restore(input.Object, output.Object)
	return output
}

// batches splits the objects, by index, into runs of kustomize, which refuses two
// objects with one ID. Every batch has one copy of every object, because a patch
// with no target fails if its object is absent.
func batches(objs []*manifest.Object) [][]int {
	var order []manifest.ID
	versions, most := map[manifest.ID][]int{}, 0
	for i, o := range objs {
		// To kustomize, no namespace is the namespace "default".
		named := o
		if o.GetNamespace() == "default" {
			named = o.DeepCopy()
			named.SetNamespace("")
		}
		id := manifest.IDOf(named)
		if versions[id] == nil {
			order = append(order, id)
		}
		versions[id] = append(versions[id], i)
		most = max(most, len(versions[id]))
	}
	all := make([][]int, most)
	for n := range all {
		for _, id := range order {
			all[n] = append(all[n], versions[id][min(n, len(versions[id])-1)])
		}
	}
	return all
}

// applyOnce runs one kustomization, and returns what became of each object. It
// clears unmatched for each patch that finds an object.
func (s Set) applyOnce(objs []*manifest.Object, unmatched []bool) ([]*manifest.Object, error) {
	text, err := manifest.Format(objs)
	if err != nil {
		return nil, err
	}
	result, err := kustomize(text, s.patches)
	if err != nil {
		return nil, s.withoutPatchText(err)
	}
	for i, p := range s.patches {
		if unmatched[i] = unmatched[i] && p.Target != nil && !selects(result, p.Target); unmatched[i] {
			// The patch itself, or a later one, may have changed what it selects by.
			before, err := kustomize(text, s.patches[:i])
			unmatched[i] = err == nil && !selects(before, p.Target)
		}
	}
	var outputs []*manifest.Object
	for _, r := range result.Resources() {
		data, err := r.MarshalJSON()
		if err != nil {
			return nil, err
		}
		o := &manifest.Object{}
		if err := kjson.Unmarshal(data, &o.Object); err != nil {
			return nil, err
		}
		outputs = append(outputs, o)
	}
	return align(objs, outputs), nil
}

// These match the two ways in which kustomize's errors repeat a whole patch.
var (
	quotedConfig = regexp.MustCompile("(?s)trouble configuring builtin \\w+ with config: `\n.*?\n`: ")
	quotedPatch  = regexp.MustCompile(`\[patch: "(?:[^"\\]|\\.)*"\]`)
)

// withoutPatchText makes an error of kustomize name a patch instead of quoting it,
// because the patch may come from a Secret.
func (s Set) withoutPatchText(err error) error {
	text := quotedConfig.ReplaceAllString(err.Error(), "")
	return errors.New(quotedPatch.ReplaceAllStringFunc(text, func(quoted string) string {
		for i, p := range s.patches {
			if quoted == fmt.Sprintf("[patch: %q]", strings.TrimSpace(p.Patch)) {
				return s.fields[i]
			}
		}
		return "a patch"
	}))
}

func selects(objs resmap.ResMap, target *types.Selector) bool {
	found, err := objs.Select(*target)
	return err != nil || len(found) > 0
}

// align returns the output for each input, or nil. Kustomize keeps the order, but
// may have deleted some objects and renamed others.
func align(inputs, outputs []*manifest.Object) []*manifest.Object {
	places := make(map[manifest.ID]int, len(inputs))
	for i, o := range inputs {
		places[manifest.IDOf(o)] = i
	}
	aligned, next := make([]*manifest.Object, len(inputs)), 0
	for n, o := range outputs {
		// Room must be left for the outputs that follow.
		if i, ok := places[manifest.IDOf(o)]; ok && i >= next && len(inputs)-i >= len(outputs)-n {
			next = i
		}
		aligned[next] = o
		next++
	}
	return aligned
}

func kustomize(resources string, patches []types.Patch) (resmap.ResMap, error) {
	kustomization, err := json.Marshal(types.Kustomization{Resources: []string{manifestFile}, Patches: patches})
	if err != nil {
		return nil, err
	}
	fs := filesys.MakeFsInMemory()
	if err := fs.WriteFile("/kustomization.yaml", kustomization); err != nil {
		return nil, err
	}
	if err := fs.WriteFile("/"+manifestFile, []byte(resources)); err != nil {
		return nil, err
	}
	// The default options turn plugins off and keep the order.
	return krusty.MakeKustomizer(krusty.MakeDefaultOptions()).Run(fs, "/")
}
