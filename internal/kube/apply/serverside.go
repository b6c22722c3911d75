package apply

import (
	"context"
	"encoding/json"
	"slices"
	"strconv"
	"strings"

	kerrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/types"
	"k8s.io/client-go/dynamic"

	"github.com/providerhelm/provider-helm/internal/kube/manifest"
)

type applyOptions struct {
	force, dryRun bool
	// resourceVersion, if set, is the one that the live object must have.
	resourceVersion string
}

func serverSideApply(ctx context.Context, client dynamic.ResourceInterface, want *manifest.Object, o applyOptions) (*manifest.Object, error) {
	want = writable(want)
	want.SetResourceVersion(o.resourceVersion)
	data, err := json.Marshal(want.Object)
	if err != nil {
		return nil, err
	}
	return client.Patch(ctx, want.GetName(), types.ApplyPatchType, data, metav1.PatchOptions{
		FieldManager: FieldManager, FieldValidation: metav1.FieldValidationStrict, Force: &o.force, DryRun: dryRunOption(o.dryRun),
	})
}

func (u update) handOver(ctx context.Context, live *manifest.Object) (*manifest.Object, error) {
	return HandOver(ctx, u.api, live, FieldManager, append(slices.Clip(u.earlier), u.want)...)
}

func withoutRepeats(o *manifest.Object) *manifest.Object {
	fields, _ := shapeOf(o).withoutRepeats(o.Object).(map[string]any)
	return &manifest.Object{Object: fields}
}

// apply writes server-side, in the given form. An ignored path never conflicts: if
// the chart has changed its value there, or in the list or map that is owned in one
// piece with it, that is taken by force.
func (u update) apply(ctx context.Context, kept []edit, dryRun bool, form func(*manifest.Object) *manifest.Object) (*manifest.Object, error) {
	want, o := withSecretData(form(u.keeping(kept)), u.live), applyOptions{force: u.ForceConflicts, dryRun: dryRun}
	if len(kept) > 0 {
		o.resourceVersion = u.live.GetResourceVersion()
	}
	result, err := u.serverSideApply(ctx, want, o)
	ignoredUnits := map[string]bool{}
	for _, e := range u.editsThat(u.ignores) {
		ignoredUnits[e.unit] = true
	}
	changed := u.editsThat(func(e edit) bool { return e.chartChanged && ignoredUnits[e.unit] })
	if len(fieldConflicts(err)) == 0 || len(changed) == 0 {
		return result, err
	}
	if _, err := u.serverSideApply(ctx, form(u.keeping(slices.Concat(kept, changed))), applyOptions{dryRun: true}); kerrors.IsConflict(err) {
		return nil, err
	}
	return serverSideApply(ctx, u.api, want, applyOptions{force: true, dryRun: dryRun, resourceVersion: u.live.GetResourceVersion()})
}

// formerManagers returns those whose fields the update takes over before it applies. A dry run
// cannot do that, so only in one are there any.
func (u update) formerManagers() (names []string) {
	for _, e := range u.live.GetManagedFields() {
		if u.DryRun && byHelm(e) && !appliedBy(e, FieldManager) {
			names = append(names, e.Manager)
		}
	}
	return names
}

// lacksHandOver reports whether server-side apply would keep fields that the real update removes.
func (u update) lacksHandOver() bool { return len(u.formerManagers()) > 0 }

// serverSideApply applies an object, and sees no conflict with a former manager.
func (u update) serverSideApply(ctx context.Context, want *manifest.Object, o applyOptions) (*manifest.Object, error) {
	result, err := serverSideApply(ctx, u.api, want, o)
	former := u.formerManagers()
	if len(former) == 0 || len(fieldConflicts(err)) == 0 {
		return result, err
	}
	details := detailsOf(err)
	details.Causes = slices.DeleteFunc(details.Causes, func(c metav1.StatusCause) bool {
		return slices.ContainsFunc(former, func(name string) bool { return strings.HasPrefix(c.Message, "conflict with "+strconv.Quote(name)) })
	})
	if o.force = true; len(details.Causes) == 0 {
		return serverSideApply(ctx, u.api, want, o)
	}
	return nil, err
}
