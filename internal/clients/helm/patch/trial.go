package patch

import (
	"slices"
	"strings"

	"github.com/pkg/errors"
	"k8s.io/apimachinery/pkg/labels"
	"sigs.k8s.io/kustomize/api/types"
	"sigs.k8s.io/yaml"
)

// operations are those of a JSON patch, by RFC 6902.
var operations = []string{"add", "remove", "replace", "move", "copy", "test"}

// Try returns an error for each patch that Apply could apply to no chart at all.
func (s Set) Try() (mistakes []error) {
	kustomizeMu.Lock()
	defer kustomizeMu.Unlock()
	for i, p := range s.patches {
		if err := s.try(p); err != nil {
			mistakes = append(mistakes, errors.Wrapf(err, "cannot use %s", s.fields[i]))
		}
	}
	return mistakes
}

func (s Set) try(p types.Patch) (err error) {
	defer func() {
		if r := recover(); r != nil {
			err = errors.Errorf("it is malformed: %v", r)
		}
	}()
	_, err = kustomize("", []types.Patch{p})
	switch {
	case err != nil && quotedConfig.MatchString(err.Error()):
		return errors.Errorf(`%v: an object to merge needs kind and metadata.name, and a list that starts with "[" must be JSON`, s.withoutPatchText(err))
	case p.Target == nil:
		// Kustomize has only missed the patch's object.
		return nil
	case err != nil:
		return s.withoutPatchText(err)
	}
	// Kustomize reads selectors and operations only once it has an object for them.
	for _, selector := range []string{p.Target.LabelSelector, p.Target.AnnotationSelector} {
		if _, err := labels.Parse(selector); err != nil {
			return errors.Wrap(err, "its target has an invalid selector")
		}
	}
	return checkOperations(p.Patch)
}

// checkOperations passes a text that is no JSON patch.
func checkOperations(text string) error {
	var list []struct{ Op, Path string }
	if yaml.Unmarshal([]byte(text), &list) != nil {
		return nil
	}
	for i, o := range list {
		if !slices.Contains(operations, o.Op) {
			return errors.Errorf(`operation %d needs an "op" that is one of %s`, i+1, strings.Join(operations, ", "))
		}
		if o.Path != "" && !strings.Contains(o.Path, "/") {
			return errors.Errorf(`operation %d needs a "path" such as /spec/replicas`, i+1)
		}
	}
	return nil
}
