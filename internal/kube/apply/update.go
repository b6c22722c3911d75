package apply

import (
	"context"
	"encoding/json"
	"fmt"
	"reflect"
	"slices"

	"github.com/pkg/errors"
	kerrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/types"
	"k8s.io/client-go/dynamic"

	"github.com/providerhelm/provider-helm/internal/kube/manifest"
)

const (
	// maxTries bounds how often an update starts again because the object changed
	// while it was being made.
	maxTries = 8
	// maxProbes bounds the dry runs that find out which fields the server will not reset.
	maxProbes = 16
)

// A History is the versions of an object that may have been applied, oldest first.
type History struct {
	Versions []*manifest.Object
	// Deployed is the last of them that is known to have been, if any.
	Deployed *manifest.Object
}

// baselineFirst returns the versions, after the one that the chart's is judged against.
func (h History) baselineFirst() []*manifest.Object {
	if h.Deployed == nil {
		return h.Versions
	}
	return append([]*manifest.Object{h.Deployed}, slices.DeleteFunc(slices.Clone(h.Versions), func(o *manifest.Object) bool { return o == h.Deployed })...)
}

// Update brings a live object to want, and returns it as it then is. Its error may
// wrap an ImmutableError or a ConflictError.
//
// A live value stays, although the chart has another, in two cases. Both need the
// chart's value to be unchanged: the path is ignored, or the server refuses the reset.
func (a Applier) Update(ctx context.Context, want, live *manifest.Object, h History) (*manifest.Object, error) {
	o, err := a.update(ctx, want, live, h, false)
	if len(o.Reset) > 0 {
		a.Warn(ReasonFieldsReset, fmt.Sprintf("%s: reset %s to the chart's value", manifest.RefTo(want), somePaths(o.Reset)))
	}
	return o.Object, updateError(err, want, live, h)
}

// An Outcome is an object after an update.
type Outcome struct {
	Object *manifest.Object
	// Reset are the paths at which the update has undone what others had set.
	Reset []string
}

func updateError(err error, want, live *manifest.Object, h History) error {
	return errors.Wrapf(classify(err, append(slices.Clip(h.baselineFirst()), live), want), "cannot update %s", manifest.RefTo(want))
}

func (a Applier) update(ctx context.Context, want, live *manifest.Object, h History, dryRun bool) (Outcome, error) {
	client, err := a.client(ctx, want)
	if err != nil {
		return Outcome{}, err
	}
	u := a.newUpdate(withServiceAccount(writable(want), h.Versions), h)
	u.api, u.dryRun = client, dryRun
	for try := 1; ; try++ {
		result, err := u.from(ctx, live)
		if !kerrors.IsConflict(err) || try == maxTries {
			return result, err
		}
		fresh, readErr := a.Read(ctx, want)
		if readErr != nil || fresh == nil || fresh.GetResourceVersion() == live.GetResourceVersion() {
			return Outcome{}, err
		}
		live = fresh
	}
}

// An update is the change to one object.
type update struct {
	Applier
	api      dynamic.ResourceInterface
	history  History
	compared comparison
	dryRun   bool

	want, live *manifest.Object
	// earlier are the versions whose fields are removed where want lacks them.
	earlier []*manifest.Object
	edits   []edit
}

func (a Applier) newUpdate(want *manifest.Object, h History) update {
	return update{Applier: a, history: h, want: want, compared: comparison{want: want, earlier: h.baselineFirst(), ignored: manifest.IgnoredPaths(a.Ignore, want)}}
}

// from makes the update, given the object as last read.
func (u update) from(ctx context.Context, live *manifest.Object) (o Outcome, err error) {
	u.live, u.earlier = live, u.history.Versions
	if manifest.IsHook(live) {
		// Any revision may have left it, so only its field managers know what was set.
		u.earlier = append(slices.Clip(u.earlier), fieldsSetByHelm(live))
	}
	if u.ServerSide && !u.dryRun {
		if u.live, err = u.handOver(ctx, live); err != nil {
			return o, err
		}
	}
	u.edits = u.compared.edits(u.live)

	kept := u.editsThat(u.staysIgnored)
	o.Object, err = u.write(ctx, kept, u.dryRun)
	if candidates := u.mayStay(err); len(candidates) > 0 {
		o.Object, err = u.writeLeavingEdits(ctx, kept, candidates)
	}
	if err == nil {
		o.Reset = u.resets(o.Object)
	}
	return o, err
}

func (u update) handOver(ctx context.Context, live *manifest.Object) (*manifest.Object, error) {
	return HandOver(ctx, u.api, live, FieldManager, append(slices.Clip(u.earlier), u.want)...)
}

func (u update) editsThat(match func(edit) bool) []edit {
	return slices.DeleteFunc(slices.Clone(u.edits), func(e edit) bool { return !match(e) })
}

// ignores reports whether an ignore rule covers an edit. None covers the marks that say
// whose the object is, nor a field that the release has yet to put there.
func (u update) ignores(e edit) bool {
	if manifest.IsMark(e.path) || e.live == nil && u.history.Deployed == nil {
		return false
	}
	return slices.ContainsFunc(u.compared.ignored, func(parent string) bool { return manifest.Within(e.path, parent) })
}

// staysIgnored reports whether an edit is ignored, and the chart has not changed its own value.
func (u update) staysIgnored(e edit) bool { return u.ignores(e) && !e.chartChanged }

// mayStay returns the edits that may be left in place if they are the cause of err.
func (u update) mayStay(err error) []edit {
	invalid := kerrors.IsInvalid(err)
	if !invalid && len(fieldConflicts(err)) == 0 {
		return nil
	}
	return u.editsThat(func(e edit) bool {
		return !e.chartChanged && !u.ignores(e) && (e.placeholder || invalid && u.history.Deployed != nil)
	})
}

// writeLeavingEdits writes the object with as few of the candidates left in place as
// the server allows. It finds them by dry runs, because an error such as "spec is
// immutable" does not name the field.
func (u update) writeLeavingEdits(ctx context.Context, kept, candidates []edit) (*manifest.Object, error) {
	left := candidates
	if len(candidates) > 1 {
		if _, err := u.write(ctx, slices.Concat(kept, left), true); err != nil {
			return nil, err
		}
		for _, candidate := range candidates[:min(len(candidates), maxProbes)] {
			fewer := slices.DeleteFunc(slices.Clone(left), func(e edit) bool { return e.chartPath == candidate.chartPath })
			if _, err := u.write(ctx, slices.Concat(kept, fewer), true); err == nil {
				left = fewer
			}
		}
	}
	result, err := u.write(ctx, slices.Concat(kept, left), u.dryRun)
	// A placeholder is there to be filled in.
	if left = slices.DeleteFunc(left, func(e edit) bool { return e.placeholder }); err == nil && len(left) > 0 {
		u.Warn(ReasonFieldsLeft, fmt.Sprintf("%s: the server does not allow %s to be reset to the chart's value", manifest.RefTo(u.want), somePaths(pathsOf(left))))
	}
	return result, err
}

// resets returns the paths of the edits that the update has undone.
func (u update) resets(result *manifest.Object) []string {
	if u.history.Deployed == nil || manifest.IsHook(u.live) {
		return nil
	}
	// Where nobody else has written, a field that the chart omits is only a default.
	shared := slices.ContainsFunc(u.live.GetManagedFields(), func(e metav1.ManagedFieldsEntry) bool { return e.Subresource == "" && !byHelm(e) })
	reset := u.editsThat(func(e edit) bool { return !e.chartChanged && (shared || !e.omitted) })
	if len(reset) == 0 {
		return nil
	}
	remaining := map[string]any{}
	for _, e := range u.compared.edits(result) {
		remaining[e.chartPath] = e.live
	}
	return pathsOf(slices.DeleteFunc(reset, func(e edit) bool {
		now, remains := remaining[e.chartPath]
		return remains && reflect.DeepEqual(now, e.live)
	}))
}

// keeping returns the wanted object with the live values of some edits.
func (u update) keeping(kept []edit) *manifest.Object {
	if len(kept) == 0 {
		return u.want
	}
	paths := map[string]bool{}
	for _, e := range kept {
		paths[e.chartPath] = true
	}
	return u.compared.keep(u.live, func(e edit) bool { return paths[e.chartPath] })
}

// write sends the object with some edits kept, unless nothing would change.
//
// Server-side apply cannot do everything. It refuses a list whose key repeats, it
// cannot clear a default that the change makes invalid, and it removes nothing from
// a hook that is left over or from an object that has lost its field managers. Such
// an object is patched, and its fields are then handed to server-side apply.
func (u update) write(ctx context.Context, kept []edit, dryRun bool) (*manifest.Object, error) {
	want, managers := u.keeping(kept), u.live.GetManagedFields()
	if !u.ServerSide {
		return u.patch(ctx, want, dryRun)
	}
	if len(managers) > 0 && !manifest.IsHook(u.live) {
		if len(kept) == len(u.edits) && u.unchanged() && slices.ContainsFunc(managers, func(e metav1.ManagedFieldsEntry) bool { return appliedBy(e, FieldManager) }) {
			return u.live, nil
		}
		result, err := u.apply(ctx, kept, dryRun, func(o *manifest.Object) *manifest.Object { return o })
		if repeatsKey(err) {
			// The server looks for conflicts only in an object that it can read.
			if _, err := u.apply(ctx, kept, true, withoutRepeats); kerrors.IsConflict(err) {
				return nil, err
			}
		} else if !kerrors.IsInvalid(err) && (err != nil || !u.lacksHandOver()) {
			return result, err
		}
	}
	result, err := u.patch(ctx, want, dryRun)
	if err != nil || dryRun {
		return result, err
	}
	return u.handOver(ctx, result)
}

// unchanged reports whether the object has only ever been applied as it is wanted now.
func (u update) unchanged() bool {
	differs := func(o *manifest.Object) bool { return !reflect.DeepEqual(writable(o).Object, u.want.Object) }
	return u.history.Deployed != nil && !slices.ContainsFunc(u.earlier, differs)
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

// patch writes client-side.
func (u update) patch(ctx context.Context, want *manifest.Object, dryRun bool) (*manifest.Object, error) {
	live := writable(u.live)
	changes, lists := mergePatch(live.Object, threeWay(u.earlier, want, live))
	if len(changes) == 0 {
		return u.live, nil
	}
	patch := &manifest.Object{Object: changes}
	if lists {
		// A list is sent whole, and must not undo what was added to it since it was read.
		patch = patch.DeepCopy()
		patch.SetResourceVersion(u.live.GetResourceVersion())
	}
	data, err := json.Marshal(patch.Object)
	if err != nil {
		return nil, err
	}
	return u.api.Patch(ctx, want.GetName(), types.MergePatchType, data, metav1.PatchOptions{FieldManager: FieldManager, FieldValidation: u.validation(), DryRun: dryRunOption(dryRun)})
}
