package apply

import (
	"context"
	"fmt"
	"reflect"
	"slices"

	"github.com/pkg/errors"
	kerrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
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

// Update brings a live object to want. Its error may wrap an ImmutableError or a ConflictError.
//
// A live value stays, although the chart has another, where the chart has a placeholder. It also stays
// if the chart has not changed its own value, and the path is ignored or the server refuses the reset.
func (a Applier) Update(ctx context.Context, want, live *manifest.Object, h History) (Outcome, error) {
	if err := a.checkScale(want, live, h); err != nil {
		return Outcome{}, errors.Wrapf(err, "cannot update %s", manifest.RefTo(want))
	}
	o, err := a.update(ctx, want, live, h)
	if len(o.Reset) > 0 {
		a.warn(ReasonFieldsReset, fmt.Sprintf("%s: reset %s to the chart's value", manifest.RefTo(want), manifest.SomePaths(o.Reset)))
	}
	if len(o.Left) > 0 {
		a.warn(ReasonFieldsLeft, fmt.Sprintf("%s: the server does not allow %s to be reset to the chart's value", manifest.RefTo(want), manifest.SomePaths(o.Left)))
	}
	before := append(slices.Clip(h.baselineFirst()), live)
	return o, errors.Wrapf(classify(err, before, want), "cannot update %s", manifest.RefTo(want))
}

// Estimate is a dry run of Update for when the server cannot be asked, or has refused. It knows
// nothing of admission, and of defaults only those that the live object has.
func (a Applier) Estimate(want, live *manifest.Object, h History) Outcome {
	u := a.newUpdate(want, live, h)
	kept := u.editsThat(func(e edit) bool {
		onlySpelling := e.want != nil && !isCollection(e.want) && storedAs(e.want, e.live)
		return u.stays(e) || e.byServer && (!e.chartChanged || onlySpelling)
	})
	result := &manifest.Object{Object: threeWay(u.earlier, u.keeping(kept), live)}
	return Outcome{Object: result, Reset: u.resets(result)}
}

// An Outcome is an object after an update.
type Outcome struct {
	Object *manifest.Object
	// Reset are the paths at which the update has undone what others had set, and Left those at
	// which the server has not let it.
	Reset, Left []string
}

func (a Applier) update(ctx context.Context, want, live *manifest.Object, h History) (Outcome, error) {
	client, err := a.client(ctx, want)
	if err != nil {
		return Outcome{}, err
	}
	for try := 1; ; try++ {
		u := a.newUpdate(want, live, h)
		u.api = client
		result, err := u.run(ctx)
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
	api     dynamic.ResourceInterface
	history History

	want, live *manifest.Object
	// earlier are the versions whose fields are removed where want lacks them, the baseline first.
	earlier  []*manifest.Object
	compared comparison
	edits    []edit
}

func (a Applier) newUpdate(want, live *manifest.Object, h History) update {
	u := update{Applier: a, history: h, live: live, want: withServiceAccount(sendable(want), h.Versions)}
	for _, version := range h.baselineFirst() {
		u.earlier = append(u.earlier, sendable(version))
	}
	if manifest.IsHook(live) {
		// Any revision may have left it, so only its field managers know what was set.
		u.earlier = append(u.earlier, fieldsSetByHelm(live))
	}
	u.compared = comparison{shape: liveShapeOf(live), earlier: u.earlier, ignored: manifest.IgnoredPaths(a.Ignore, want)}
	u.compared.want, u.compared.controlled = u.leftToController()
	if want.Object["status"] != nil {
		u.compared.ignored = append(u.compared.ignored, "/status")
	}
	u.edits = u.compared.edits(live)
	return u
}

func (u update) run(ctx context.Context) (o Outcome, err error) {
	if u.ServerSide && !u.DryRun {
		if u.live, err = u.handOver(ctx, u.live); err != nil {
			return o, err
		}
	}
	if u.isSettled() {
		return Outcome{Object: u.live}, nil
	}
	kept := u.editsThat(u.stays)
	o.Object, err = u.write(ctx, kept, u.DryRun)
	if kerrors.IsInvalid(err) && u.history.Deployed != nil {
		o, err = u.writeLeavingEdits(ctx, kept, err)
	}
	if err == nil {
		o.Reset = u.resets(o.Object)
	}
	return o, err
}

// isSettled reports whether a write is sure to change nothing: the object has only ever been applied as
// it is wanted now, and each edit stays or is the server's own.
func (u update) isSettled() bool {
	differs := func(o *manifest.Object) bool { return !reflect.DeepEqual(o.Object, u.want.Object) }
	if u.history.Deployed == nil || slices.ContainsFunc(u.earlier, differs) {
		return false
	}
	if u.ServerSide && !slices.ContainsFunc(u.live.GetManagedFields(), func(e metav1.ManagedFieldsEntry) bool { return appliedBy(e, FieldManager) }) {
		return false
	}
	untouched := !writtenByOthers(u.live)
	return !slices.ContainsFunc(u.edits, func(e edit) bool {
		isDefault := e.byServer && untouched
		return !isDefault && !u.stays(e)
	})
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

// stays reports whether an edit is left in place without asking the server.
func (u update) stays(e edit) bool { return e.filledIn || u.staysIgnored(e) }

// writeLeavingEdits follows a write that was refused as invalid. It writes the object with as few edits
// left in place as the server allows. It finds them by dry runs, because an error such as "spec is
// immutable" does not name the field.
func (u update) writeLeavingEdits(ctx context.Context, kept []edit, refusal error) (Outcome, error) {
	mayStay := func(e edit) bool { return !e.chartChanged && !u.stays(e) }
	blanks := u.editsThat(func(e edit) bool { return mayStay(e) && e.byServer && e.live != nil && !storedAs(e.want, e.live) })
	left := u.editsThat(func(e edit) bool { return mayStay(e) && !e.byServer })
	kept = slices.Concat(kept, blanks)
	if len(blanks) > 0 {
		// A blank may have been filled in for good, as a claim's volumeName is.
		result, err := u.write(ctx, kept, u.DryRun)
		if !kerrors.IsInvalid(err) {
			return Outcome{Object: result}, err
		}
	}
	if len(left) == 0 {
		return Outcome{}, refusal
	}
	if len(left) > 1 {
		if _, err := u.write(ctx, slices.Concat(kept, left), true); err != nil {
			return Outcome{}, err
		}
		for _, candidate := range left[:min(len(left), maxProbes)] {
			fewer := slices.DeleteFunc(slices.Clone(left), func(e edit) bool { return e.chartPath == candidate.chartPath })
			if _, err := u.write(ctx, slices.Concat(kept, fewer), true); err == nil {
				left = fewer
			}
		}
	}
	result, err := u.write(ctx, slices.Concat(kept, left), u.DryRun)
	if err != nil {
		return Outcome{}, err
	}
	return Outcome{Object: result, Left: pathsOf(left)}, nil
}

// resets returns the paths of the edits that the update has undone.
func (u update) resets(result *manifest.Object) []string {
	if u.history.Deployed == nil || manifest.IsHook(u.live) {
		return nil
	}
	// Where nobody else has written, what the server may have made is only a default.
	shared := writtenByOthers(u.live)
	reset := u.editsThat(func(e edit) bool { return !e.chartChanged && !u.stays(e) && (shared || !e.byServer) })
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

// write sends the object with some edits kept.
//
// Server-side apply cannot do everything. It refuses a list whose key repeats, it
// cannot clear a default that the change makes invalid, and it removes nothing from
// a hook that is left over or from an object that has lost its field managers. Such
// an object is patched, and its fields are then handed to server-side apply.
func (u update) write(ctx context.Context, kept []edit, dryRun bool) (*manifest.Object, error) {
	if u.ServerSide && len(u.live.GetManagedFields()) > 0 && !manifest.IsHook(u.live) {
		result, err := u.apply(ctx, kept, dryRun, func(o *manifest.Object) *manifest.Object { return o })
		switch {
		case repeatsKey(err):
			// The server looks for conflicts only in an object that it can read.
			if _, err := u.apply(ctx, kept, true, withoutRepeats); kerrors.IsConflict(err) {
				return nil, err
			}
		case kerrors.IsInvalid(err), err == nil && u.lacksHandOver():
		default:
			return result, err
		}
	}
	result, err := u.patch(ctx, u.keeping(kept), dryRun)
	if err != nil || dryRun || !u.ServerSide {
		return result, err
	}
	return u.handOver(ctx, result)
}
