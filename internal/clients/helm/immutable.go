package helm

import (
	"context"
	"slices"

	"github.com/pkg/errors"
	"k8s.io/apimachinery/pkg/runtime/schema"

	"github.com/providerhelm/provider-helm/internal/kube/apply"
	"github.com/providerhelm/provider-helm/internal/kube/manifest"
)

// The annotation with which a rendered object overrides Options.RecreateImmutable, and its values.
const (
	annotationOnImmutable = "helm.crossplane.io/on-immutable"
	onImmutableFail       = "Fail"
	onImmutableRecreate   = "Recreate"
)

// irreplaceable lists the kinds that are not recreated under any dataPolicy.
var irreplaceable = []schema.GroupKind{manifest.Claim, manifest.Volume, manifest.Namespace, manifest.CRD}

// checkOnImmutable refuses an object whose annotation has an unknown value.
func checkOnImmutable(objs []*manifest.Object) error {
	for _, o := range objs {
		if v := manifest.Annotation(o, annotationOnImmutable); v != "" && v != onImmutableFail && v != onImmutableRecreate {
			return errors.Errorf("the annotation %s of %s must be %s or %s", annotationOnImmutable, manifest.RefTo(o), onImmutableFail, onImmutableRecreate)
		}
	}
	return nil
}

// neverRecreated returns the reason why an object is not recreated, whatever the user asks for.
func neverRecreated(o *manifest.Object) error {
	switch {
	case slices.Contains(irreplaceable, o.GroupVersionKind().GroupKind()):
		return apply.Refusef("deleting a %s can lose data", o.GetKind())
	case manifest.Kept(o):
		return apply.Refusef("it is marked helm.sh/resource-policy: keep")
	}
	return nil
}

// checkRecreation returns the reason why an object must not be deleted for its
// replacement. It writes nothing.
func checkRecreation(ctx context.Context, g *guard, a apply.Applier, r apply.Replacement, cause apply.ImmutableError) error {
	for _, o := range []*manifest.Object{r.Want, r.Old} {
		if err := neverRecreated(o); err != nil {
			return err
		}
	}
	if err := checkDeletion(ctx, g, r); err != nil {
		return err
	}
	if err := a.CheckReplacement(ctx, r); err != nil {
		return err
	}
	if cause.AlsoInvalid != "" {
		return apply.Refusef("the server also refuses the change to %s", cause.AlsoInvalid)
	}
	return nil
}

func checkDeletion(ctx context.Context, g *guard, r apply.Replacement) error {
	const remedy = "revert the change, or set dataPolicy to Delete"
	switch v, err := g.judge(ctx, r.Old); {
	case err != nil:
		return err
	case v.retained != "" && !r.InheritsClaims():
		return apply.Refusef("%s: %s", v.retained, remedy)
	case v == verdict{}:
		return apply.Refusef("the release may not delete it, as it is not marked as the release's own")
	case len(r.LostKeys) > 0 && g.protects == allData:
		return apply.Refusef("it would lose the key %s, which the chart does not set: %s", r.LostKeys[0], remedy)
	default:
		return nil
	}
}

// errImmutable is the error of an object that nobody has asked to recreate. It advises
// asking only where that could help.
func errImmutable(want, live *manifest.Object, cause apply.ImmutableError) error {
	var advice string
	switch {
	case neverRecreated(want) != nil || neverRecreated(live) != nil:
		advice = " (onImmutable never recreates this object)"
	case manifest.Annotation(want, annotationOnImmutable) != "":
		advice = ", which its annotation " + annotationOnImmutable + " keeps onImmutable from doing"
	default:
		advice = ", which onImmutable: Recreate does for you"
	}
	return apply.Refusef("cannot update %s: %v%s", manifest.RefTo(want), cause, advice)
}
