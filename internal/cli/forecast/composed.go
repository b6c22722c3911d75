package forecast

import (
	"context"
	"fmt"
	"regexp"
	"slices"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/providerhelm/provider-helm/internal/kube/manifest"
	"github.com/providerhelm/provider-helm/internal/reconcile/inputs"
)

// The marks that Crossplane puts on a composed resource, beside the reference to its controller.
const (
	// labelComposite names the outermost composite.
	labelComposite         = "crossplane.io/composite"
	annotationResourceName = "crossplane.io/composition-resource-name"
)

// maxNesting bounds the walk from a Release to the composites around it.
const maxNesting = 10

// A part is a composed resource's place in its composite, by which Crossplane finds it again. The name and
// the owner's UID that crossplane render prints need not be the stored ones.
type part struct {
	composite, name string
}

// partOf reports false for an object that is not composed.
func partOf(o metav1.Object) (part, bool) {
	p := part{composite: o.GetLabels()[labelComposite], name: o.GetAnnotations()[annotationResourceName]}
	if owner := metav1.GetControllerOfNoCopy(o); owner != nil {
		p.composite = owner.Name
	}
	return p, p.composite != "" && p.name != ""
}

func kindOf(owner *metav1.OwnerReference) schema.GroupKind {
	return schema.FromAPIVersionAndKind(owner.APIVersion, owner.Kind).GroupKind()
}

// ownersDiffer reports whether both objects name a controller, and those are of different kinds.
func ownersDiffer(a, b metav1.Object) bool {
	x, y := metav1.GetControllerOfNoCopy(a), metav1.GetControllerOfNoCopy(b)
	return x != nil && y != nil && kindOf(x) != kindOf(y)
}

// isRenamedPart reports whether a composite gives one of its resources another name in the Composition.
func isRenamedPart(stored, wanted metav1.Object) bool {
	was, wasComposed := partOf(stored)
	will, isComposed := partOf(wanted)
	return wasComposed && isComposed && was.composite == will.composite && was.name != will.name && !ownersDiffer(stored, wanted)
}

// Crossplane ends a generated name in a hash of the composite's UID, which crossplane render makes up.
var generatedSuffix = regexp.MustCompile(`-[0-9a-f]{12}$`)

func hasGeneratedName(o metav1.Object) bool {
	return o.GetName() == "" || o.GetGenerateName() != "" && generatedSuffix.MatchString(o.GetName())
}

// An index finds the stored Release that a manifest stands for.
type index struct {
	byKey  map[inputs.Key]*inputs.Release
	byPart map[part][]*inputs.Release
}

func newIndex(stored []inputs.Release) index {
	x := index{byKey: map[inputs.Key]*inputs.Release{}, byPart: map[part][]*inputs.Release{}}
	for i, r := range stored {
		x.byKey[r.Key()] = &stored[i]
		if p, composed := partOf(r); composed {
			x.byPart[p] = append(x.byPart[p], &stored[i])
		}
	}
	return x
}

// find returns nil if there is none. k is the manifest's key.
func (x index) find(k inputs.Key, o metav1.Object) *inputs.Release {
	p, _ := partOf(o)
	composed := slices.DeleteFunc(slices.Clone(x.byPart[p]), func(r *inputs.Release) bool {
		return r.Key().Kind != k.Kind || r.GetNamespace() != k.Namespace || ownersDiffer(r, o)
	})
	if len(composed) == 1 {
		return composed[0]
	}
	return x.byKey[k]
}

// composedEdit returns the edit of a stored Release that is not in the files, if a composite around it is in
// the files or is removed from them.
func (c *change) composedEdit(ctx context.Context, r inputs.Release) (e edit, found bool, err error) {
	unknown := func(format string, args ...any) (edit, bool, error) {
		return edit{before: &r, after: r, unknown: true, cause: fmt.Sprintf(format, args...)}, true, nil
	}
	var child metav1.Object = r
	childKey := r.Key()
	for range maxNesting {
		owner := metav1.GetControllerOfNoCopy(child)
		if _, composed := partOf(child); !composed || owner == nil {
			break
		}
		k, err := c.keyOf(kindOf(owner), child.GetNamespace(), owner.Name)
		if err != nil {
			return e, false, err
		}
		switch composite := c.objects[k]; {
		case c.removed[k] != nil:
			return deletion(r, nameOf(k)+" is no longer in the files"), true, nil
		case composite != nil && c.drops(composite, childKey, child):
			return deletion(r, fmt.Sprintf("%s no longer composes %s", nameOf(k), nameOf(childKey))), true, nil
		case composite != nil:
			own := metav1.GetControllerOfNoCopy(r)
			return unknown("%s is in the files, but this Release of it is not: add what crossplane render prints for %s %s", nameOf(k), own.Kind, own.Name)
		case !c.names.Has(r.GetLabels()[labelComposite]):
			// The outermost composite is not in the input, which saves a request for each composed Release.
			return e, false, nil
		}
		parent := &metav1.PartialObjectMetadata{TypeMeta: metav1.TypeMeta{APIVersion: owner.APIVersion, Kind: owner.Kind}}
		err = c.control.GetAPIReader().Get(ctx, client.ObjectKey{Namespace: k.Namespace, Name: k.Name}, parent)
		if err != nil && owner.Name != r.GetLabels()[labelComposite] {
			return unknown("cannot tell whether %s is part of a composite in the files: %v", nameOf(k), err)
		}
		child, childKey = parent, k
	}
	return e, false, nil
}

// drops reports whether the files hold all that a composite composes, and a stored resource of it is not among that.
func (c *change) drops(composite *manifest.Object, k inputs.Key, stored metav1.Object) bool {
	storedPart, _ := partOf(stored)
	rendered := isRendered(composite) || composite.Object["spec"] == nil
	for _, o := range c.composed[composite.GetName()] {
		elsewhere := composite.GetNamespace() != "" && o.GetNamespace() != composite.GetNamespace()
		if elsewhere || ownersDiffer(o, stored) {
			continue
		}
		if p, _ := partOf(o); p == storedPart && manifest.Is(o, k.Kind) {
			return false
		}
		rendered = true
	}
	return rendered && !refersTo(composite, k)
}

// isRendered tells a composite that crossplane render has printed from one that a person has written.
func isRendered(o *manifest.Object) bool { return o.Object["status"] != nil }

// refersTo reports whether a composite lists a resource as its own, as one from kubectl get lists all.
func refersTo(composite *manifest.Object, k inputs.Key) bool {
	modern, _, _ := unstructured.NestedSlice(composite.Object, "spec", "crossplane", "resourceRefs")
	legacy, _, _ := unstructured.NestedSlice(composite.Object, "spec", "resourceRefs")
	return slices.ContainsFunc(slices.Concat(modern, legacy), func(item any) bool {
		ref, _ := item.(map[string]any)
		namespace, _ := ref["namespace"].(string)
		return ref["kind"] == k.Kind.Kind && ref["name"] == k.Name && (namespace == "" || namespace == k.Namespace)
	})
}
