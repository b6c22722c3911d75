package files

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"

	structural "k8s.io/apiextensions-apiserver/pkg/apiserver/schema"
	"k8s.io/apiextensions-apiserver/pkg/apiserver/schema/defaulting"
	"k8s.io/apiextensions-apiserver/pkg/apiserver/schema/listtype"
	"k8s.io/apiextensions-apiserver/pkg/apiserver/schema/objectmeta"
	"k8s.io/apiextensions-apiserver/pkg/apiserver/schema/pruning"
	"k8s.io/apiextensions-apiserver/pkg/apiserver/validation"
	metavalidation "k8s.io/apimachinery/pkg/api/validation"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/util/validation/field"
	celconfig "k8s.io/apiserver/pkg/apis/cel"
	"k8s.io/apiserver/pkg/storage/names"
)

// annotationComposed is on each resource that a Composition makes.
const annotationComposed = "crossplane.io/composition-resource-name"

// admit does what an API server does with a new object of the provider's kinds: it refuses unknown
// fields, drops nulls and the status, adds defaults, and checks the metadata, the schema and its rules.
// The error has a line for each field that is refused. namespace is for an object that names none.
//
// The server's own sequence of these calls comes only with its storage layer, which would link etcd's client.
func (d document) admit(namespace string) error {
	def, err := d.definition()
	if err != nil {
		return err
	}
	// The server's library names no field for metadata of the wrong type.
	if err := d.into(&metav1.PartialObjectMetadata{}); err != nil {
		return err
	}
	if d.Object.Object["metadata"] == nil {
		return d.errorAt([]string{"metadata", "name"}, "it is missing")
	}
	if def.namespaced {
		d.SetNamespace(cmp.Or(d.GetNamespace(), namespace, metav1.NamespaceDefault))
	} else {
		d.SetNamespace("")
	}
	object := d.Object.Object
	metadata, _, unknown, err := objectmeta.GetObjectMetaWithOptions(object, objectmeta.ObjectMetaOptions{ReturnUnknownFieldPaths: true})
	if err != nil {
		return d.errorAt([]string{"metadata"}, err.Error())
	}
	unknown = append(unknown, pruning.PruneWithOptions(object, def.fields, true, structural.UnknownFieldPathOptions{TrackUnknownFieldPaths: true})...)
	defaulting.PruneNonNullableNullsWithoutDefaults(object, def.fields)
	defaulting.Default(object, def.fields)
	delete(object, "status")

	var refusals []refusal
	for _, path := range unknown {
		refusals = append(refusals, refusal{path, "there is no such field: correct its name or its indentation"})
	}
	for _, e := range slices.Concat(checkMetadata(metadata, def.namespaced), def.check(object)) {
		refusals = append(refusals, refusal{e.Field, wordsOf(e)})
	}
	return d.join(refusals)
}

// wordsOf returns the server's message without its repeats of the field and of the type that was found.
func wordsOf(e *field.Error) string {
	text := e.ErrorBody()
	if e.Type == field.ErrorTypeTypeInvalid {
		text = strings.Replace(e.Detail, `: "`, `, not "`, 1)
	}
	return strings.Replace(text, e.Field+" in body ", "", 1)
}

// checkMetadata first fills in what the server, or Crossplane before it, would.
func checkMetadata(m *metav1.ObjectMeta, namespaced bool) field.ErrorList {
	m.Generation, m.ManagedFields = 1, nil
	if m.Name == "" && m.GenerateName != "" {
		m.Name = generatedName(m.GenerateName, "xxxxx")
	}
	if m.Annotations[annotationComposed] != "" {
		// crossplane render does not know the composite's UID.
		for i, owner := range m.OwnerReferences {
			m.OwnerReferences[i].UID = cmp.Or(owner.UID, "unknown")
		}
	}
	return metavalidation.ValidateObjectMeta(m, namespaced, metavalidation.NameIsDNSSubdomain, field.NewPath("metadata"))
}

func generatedName(prefix, suffix string) string {
	return fmt.Sprintf("%.*s%s", names.MaxGeneratedNameLength, prefix, suffix)
}

// check holds an object against the schema and, if it has the right shape for them, the rules.
func (def *definition) check(object map[string]any) field.ErrorList {
	problems := slices.Concat(validation.ValidateCustomResource(nil, object, def.validator), listtype.ValidateListSetsAndMaps(nil, def.fields, object))
	wrongShape := func(e *field.Error) bool {
		return e.Type != field.ErrorTypeInvalid && e.Type != field.ErrorTypeDuplicate
	}
	if slices.ContainsFunc(problems, wrongShape) {
		return problems
	}
	broken, _ := def.rules.Validate(context.Background(), nil, def.fields, object, nil, celconfig.RuntimeCELCostBudget)
	// A rule's message has the remedy. A pattern on the same field only repeats it, and another rule
	// may not be able to read the field at all.
	var verdicts field.ErrorList
	for _, e := range broken {
		if !strings.Contains(e.Detail, "evaluating rule") {
			verdicts = append(verdicts, e)
		}
	}
	others := slices.DeleteFunc(slices.Concat(problems, broken), func(e *field.Error) bool {
		return slices.ContainsFunc(verdicts, func(v *field.Error) bool { return v.Field == e.Field })
	})
	return append(verdicts, others...)
}

// A refusal says what is wrong with the field at a path such as a.b[0].c.
type refusal struct{ path, problem string }

// join returns one error with a line for each refusal, in the order of the file.
func (d document) join(refusals []refusal) error {
	line := func(r refusal) int {
		_, line := d.find(stepsOf(r.path))
		return line
	}
	slices.SortFunc(refusals, func(a, b refusal) int {
		return cmp.Or(cmp.Compare(line(a), line(b)), cmp.Compare(a.path, b.path), cmp.Compare(a.problem, b.problem))
	})
	var all []error
	for _, r := range slices.Compact(refusals) {
		all = append(all, d.errorAt(stepsOf(r.path), r.problem))
	}
	return errors.Join(all...)
}

// stepsOf splits a path such as a.b[0].c. The root, which the server calls <nil>, has none.
func stepsOf(path string) []string {
	return strings.FieldsFunc(strings.TrimPrefix(path, "<nil>"), func(r rune) bool { return strings.ContainsRune(".[]", r) })
}
