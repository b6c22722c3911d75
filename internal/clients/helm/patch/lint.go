package patch

import (
	"cmp"
	"fmt"
	"maps"
	"slices"
	"strings"

	"github.com/pkg/errors"

	"github.com/providerhelm/provider-helm/internal/clients/helm/values"
)

// maxWarnings bounds the warnings about one document, to fit in an event.
const maxWarnings = 5

// A shape holds the keys that a map may have, in lower case because the
// decoder ignores case. A list has the shape of its items.
type shape map[string]shape

var documentShape = shape{
	// Documents are often kustomization.yaml files.
	"apiversion": nil,
	"kind":       nil,
	"patches": {
		"patch":   nil,
		"path":    nil,
		"options": {"allownamechange": nil, "allowkindchange": nil},
		"target": {
			"group": nil, "version": nil, "kind": nil, "name": nil, "namespace": nil,
			"labelselector": nil, "annotationselector": nil,
		},
	},
}

func checkOneDocumentEach(docs []values.Document) error {
	for _, d := range docs {
		if len(d.Split()) > 1 {
			return errors.Errorf(`cannot use %s: it holds several YAML documents: join them into one "patches:" list, or give each an entry of its own`, d.Field)
		}
	}
	return nil
}

// lint finds the keys of d that have no effect. tree is d, decoded. Those at the top level earn a
// warning, because a kustomization has others. Within a patch they are an error: a misspelt key
// of a target widens it.
func lint(d values.Document, tree any) (warnings []string, err error) {
	top, _ := tree.(values.Values)
	hasPatches := false
	for _, key := range slices.Sorted(maps.Keys(top)) {
		inner, known := documentShape[strings.ToLower(key)]
		if !known {
			warnings = append(warnings, fmt.Sprintf("%s has %s at the top level, which is ignored.", d.Field, unknownKey(d, key)))
		}
		if inner != nil {
			hasPatches = true
			err = cmp.Or(err, checkKeys(d, key, top[key], inner))
		}
	}
	if len(top) > 0 && !hasPatches {
		return nil, errors.Errorf(`cannot use %s: it has no "patches:" key, so it would patch nothing: write a "patches:" list whose entries have a "patch: |" text`, d.Field)
	}
	return warnings[:min(len(warnings), maxWarnings)], err
}

func checkKeys(d values.Document, path string, v any, want shape) (err error) {
	if want == nil {
		return nil
	}
	switch v := v.(type) {
	case []any:
		for i, item := range v {
			err = cmp.Or(err, checkKeys(d, fmt.Sprintf("%s[%d]", path, i), item, want))
		}
	case values.Values:
		for _, key := range slices.Sorted(maps.Keys(v)) {
			inner, known := want[strings.ToLower(key)]
			if !known {
				return errors.Errorf("cannot use %s: it has %s in %s: correct or remove it", d.Field, unknownKey(d, key), path)
			}
			err = cmp.Or(err, checkKeys(d, path+"."+key, v[key], inner))
		}
	}
	return err
}

func unknownKey(d values.Document, key string) string {
	if d.Secret {
		return "an unknown key"
	}
	return fmt.Sprintf("the unknown key %.60q", key)
}
