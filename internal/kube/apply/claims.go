package apply

import (
	"context"
	"fmt"
	"maps"
	"slices"

	"github.com/pkg/errors"
	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/api/resource"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/types"

	"github.com/providerhelm/provider-helm/internal/kube/manifest"
)

// GrowClaims gives a StatefulSet's claims the storage that the replacement's templates ask
// for, where that is more than before. It covers claims that scaling down has left, and
// shrinks none. For another kind it does nothing.
func (a Applier) GrowClaims(ctx context.Context, r Replacement) error {
	return a.Retrier.Do(ctx, func() error { return a.growClaims(ctx, r, false) })
}

func (a Applier) growClaims(ctx context.Context, r Replacement, dryRun bool) error {
	before, sizes := claimSizes(r.Old), claimSizes(r.object)
	maps.DeleteFunc(sizes, func(template string, size resource.Quantity) bool { return size.Cmp(before[template]) <= 0 })
	if r.Old == nil || len(sizes) == 0 {
		return nil
	}
	api := a.Conn.Kubernetes().CoreV1().PersistentVolumeClaims(r.Want.GetNamespace())
	claims, err := api.List(ctx, metav1.ListOptions{})
	if err != nil {
		return errors.Wrap(asRefusal(err), "cannot list its claims")
	}
	for _, template := range slices.Sorted(maps.Keys(sizes)) {
		size := sizes[template]
		for _, c := range claims.Items {
			has := c.Spec.Resources.Requests[corev1.ResourceStorage]
			if !isOrdinalOf(template+"-"+r.Want.GetName(), c.Name) || c.DeletionTimestamp != nil || has.Cmp(size) >= 0 {
				continue
			}
			// The test keeps a claim from shrinking if someone has just grown it further.
			const path = "/spec/resources/requests/storage"
			patch := fmt.Appendf(nil, `[{"op":"test","path":%q,"value":%q},{"op":"replace","path":%[1]q,"value":%[3]q}]`, path, has.String(), size.String())
			if _, err := api.Patch(ctx, c.Name, types.JSONPatchType, patch, metav1.PatchOptions{FieldManager: FieldManager, DryRun: dryRunOption(dryRun)}); err != nil {
				if c.Status.Phase != corev1.ClaimBound && len(causesOf(err)) > 0 {
					// The server's message is a diff of the whole claim.
					return Refusef("cannot grow the claim %s to %s: it is not bound to a volume", c.Name, size.String())
				}
				return errors.Wrapf(asRefusal(err), "cannot grow the claim %s to %s", c.Name, size.String())
			}
		}
	}
	return nil
}

// claimSizes returns the storage that each of a StatefulSet's claim templates asks for.
func claimSizes(o *manifest.Object) map[string]resource.Quantity {
	if o == nil || !manifest.Is(o, manifest.StatefulSet) {
		return nil
	}
	sizes := map[string]resource.Quantity{}
	templates, _ := fieldAt(o.Object, "spec", "volumeClaimTemplates").([]any)
	for _, t := range templates {
		fields, _ := t.(map[string]any)
		name, _ := fieldAt(fields, "metadata", "name").(string)
		// A size that cannot be read is for the server to refuse.
		sizes[name], _ = manifest.Quantity(fieldAt(fields, "spec", "resources", "requests", "storage"))
	}
	return sizes
}
