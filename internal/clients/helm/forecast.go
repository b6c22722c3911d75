package helm

import (
	"context"
	"fmt"
	"regexp"
	"slices"
	"strings"
	"sync"

	"github.com/pkg/errors"
	"helm.sh/helm/v3/pkg/release"
	kerrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/providerhelm/provider-helm/internal/clients/helm/plan"
	"github.com/providerhelm/provider-helm/internal/clients/helm/revision"
	"github.com/providerhelm/provider-helm/internal/kube/apply"
	"github.com/providerhelm/provider-helm/internal/kube/manifest"
)

// A forecast goes through a change as execute does, with dry runs in place of writes.
type forecast struct {
	*session
	change  change
	applier apply.Applier
	// replaced is the guard of the uninstall that comes first in a move, or nil.
	replaced *guard

	mu sync.Mutex
	plan.Plan
	// newKinds are those whose CRD the change writes, and newNamespaces those that it creates. The
	// server cannot judge objects of either beforehand.
	newKinds, newNamespaces []string
}

func (s *session) newForecast(ch change) *forecast {
	f := &forecast{session: s, change: ch, applier: s.applier(ch.engine, nil)}
	f.applier.Warn = func(_, _ string) {}
	return f
}

func (f *forecast) include(o plan.Object) {
	f.mu.Lock()
	defer f.mu.Unlock()
	n := len(f.Objects)
	if f.Include(o); len(f.Objects) == n || o.After == nil || o.Refusal != "" {
		return
	}
	f.newKinds = append(f.newKinds, manifest.DeclaredKinds(o.After)...)
	if manifest.Is(o.After, manifest.Namespace) && o.Action == plan.Add {
		f.newNamespaces = append(f.newNamespaces, o.After.GetName())
	}
}

func (f *forecast) result() plan.Plan {
	f.Sort()
	return f.Plan
}

// revision adds the change's hooks, objects and removals.
func (f *forecast) revision() error {
	if err := f.hooks(f.change.verb.before, f.change.verb.after); err != nil {
		return err
	}
	served := f.served(f.change.objects)
	for _, o := range f.change.objects {
		if !slices.Contains(served, o) {
			f.unserved(o)
		}
	}
	if err := f.each(served, f.object); err != nil {
		return err
	}
	manifest.SortByKind(f.change.obsolete, nil)
	return f.each(f.change.obsolete, func(ctx context.Context, o *manifest.Object) error {
		live, v, err := f.judge(ctx, f.change.guard, o)
		if v.delete {
			f.include(plan.Object{Action: plan.Remove, Before: live})
		}
		return err
	})
}

// judge reads an object that is due to be deleted, and adds it if the guard retains it.
func (f *forecast) judge(ctx context.Context, g *guard, o *manifest.Object) (*manifest.Object, verdict, error) {
	live, err := f.applier.Find(ctx, o)
	if live == nil {
		return nil, verdict{}, err
	}
	v, err := g.judge(ctx, live)
	if v.retained != "" {
		name := manifest.RefTo(live)
		reason := revision.Retained{Object: revision.Object(name), Reason: v.retained}.Explain()
		f.include(plan.Object{Action: plan.Retain, Before: name.Object(), After: name.Object(), Reason: reason})
	}
	return live, v, err
}

// retainedHook adds those of a hook's objects that would not be made anew, because they hold data.
func (f *forecast) retainedHook(h *release.Hook, objs []*manifest.Object) error {
	var replaced []*manifest.Object
	for _, o := range f.served(replacedOnRerun(h, objs)) {
		replaced = append(replaced, o.DeepCopy())
	}
	if _, err := f.setNamespaces(f.ctx, replaced); err != nil {
		return err
	}
	g := f.hookGuard(f.change.inventory, replaced, true)
	return f.each(replaced, func(ctx context.Context, o *manifest.Object) error {
		// A credential that may only preview need not be allowed to read hooks.
		if _, _, err := f.judge(ctx, g, o); !kerrors.IsForbidden(err) {
			return err
		}
		return nil
	})
}

func (f *forecast) hooks(events ...release.HookEvent) error {
	if f.SkipHooks || f.change.record == nil {
		return nil
	}
	if err := f.checkHooks(f.change.record, events...); err != nil {
		return err
	}
	for _, event := range events {
		for _, h := range hooksOf(f.change.record, event) {
			objs, _ := manifest.Parse(h.Manifest) // checkHooks has parsed it.
			f.Hooks = append(f.Hooks, plan.Hook{Event: string(event), Kind: h.Kind, Name: h.Name, Objects: objs})
			if err := f.retainedHook(h, objs); err != nil {
				return err
			}
		}
	}
	return nil
}

func apiOf(o *manifest.Object) string { return o.GetAPIVersion() + "/" + o.GetKind() }

// unserved adds an object whose API version the cluster does not serve yet.
func (f *forecast) unserved(want *manifest.Object) {
	o := plan.Object{Action: plan.Add, After: want}
	if earlier := f.change.inventory.objects[manifest.IDOf(want)].Deployed; earlier != nil {
		o.Action, o.Before = plan.Change, earlier
	}
	switch {
	case slices.Contains(f.newKinds, apiOf(want)):
		o.Unchecked = "its CRD is yet to be written"
	case f.change.verb == rollingBack:
		return
	default:
		o.Refusal = fmt.Sprintf("the cluster does not serve %s in %s", want.GetKind(), want.GetAPIVersion())
	}
	f.include(o)
}

// object adds what applyObject would do.
func (f *forecast) object(ctx context.Context, want *manifest.Object) error {
	inv := f.change.inventory
	earlier := inv.objects[manifest.IDOf(want)]
	live, err := f.applier.Read(ctx, want)
	if err != nil {
		return err
	}
	var uninstalled verdict
	if live != nil && f.replaced != nil {
		if uninstalled, err = f.replaced.judge(ctx, live); err != nil {
			return err
		}
	}
	o := plan.Object{Action: plan.Change, Before: live, After: want}
	switch foreign := live != nil && !f.change.takeOwnership && !f.mayAdopt(inv, live); {
	case live == nil || live.GetDeletionTimestamp() != nil || uninstalled.delete:
		o = plan.Object{Action: plan.Add, After: want}
		if earlier.Deployed != nil && want.GetName() != "" {
			o.Reset = []string{"/"}
		}
		err = f.create(ctx, &o)
	case foreign && earlier.Deployed == nil && f.change.verb != rollingBack:
		// Someone else's object is not shown.
		o = plan.Object{Action: plan.Add, After: want, Refusal: errExists(live).Error()}
	case foreign && f.release.OwnedByAnother(live):
		f.mu.Lock()
		defer f.mu.Unlock()
		f.Warnings = append(f.Warnings, skippedForOwner(live))
		return nil
	default:
		err = f.update(ctx, &o, earlier)
	}
	if err == nil {
		f.include(o)
	}
	return err
}

func (f *forecast) create(ctx context.Context, o *plan.Object) error {
	err := f.applier.DryRunCreate(ctx, o.After)
	f.mu.Lock()
	defer f.mu.Unlock()
	switch {
	case err == nil || kerrors.IsAlreadyExists(err):
	case slices.Contains(f.newNamespaces, o.After.GetNamespace()) && (kerrors.IsNotFound(err) || apply.Unauthorized(err)):
		o.Unchecked = "its namespace is yet to be created"
	case slices.Contains(f.newKinds, apiOf(o.After)):
		o.Unchecked = "its CRD is yet to be written"
	case f.awaitsOthers(err):
		o.Unchecked = "it needs what the same action adds or removes"
	default:
		return noteAnswer(o, err)
	}
	return nil
}

// awaitsOthers reports whether a refusal may end with the rest of the change: it is for a port
// or quota that a removal frees, or it names a new object, such as a binding's Role.
func (f *forecast) awaitsOthers(err error) bool {
	if apply.InUse(err) {
		return len(f.change.obsolete) > 0 || f.replaced != nil
	}
	missing := notFound.FindStringSubmatch(err.Error())
	return missing != nil && slices.ContainsFunc(f.change.objects, func(o *manifest.Object) bool { return o.GetName() == missing[1] })
}

var notFound = regexp.MustCompile(`"([^"]+)" not found`)

func (f *forecast) update(ctx context.Context, o *plan.Object, earlier objectHistory) error {
	want, live, a := o.After, o.Before, f.applier
	h := earlier.historyOf(live.GetUID())
	outcome, err := a.DryRunUpdate(ctx, want, live, h)
	if err != nil {
		outcome = a.Estimate(want, live, h)
	}
	o.After, o.Reset = outcome.Object, outcome.Reset

	var immutable apply.ImmutableError
	switch isImmutable := errors.As(err, &immutable); {
	case f.runsAgain(f.change, want, live, isImmutable):
		o.Action, err = plan.Recreate, nil
	case isImmutable && !f.recreates(f.change, want, live):
		err = errImmutable(want, live, immutable)
	case isImmutable:
		if err = checkRecreation(ctx, f.change.guard, a, a.Replacement(want, live, h), immutable); err == nil || apply.Unauthorized(err) {
			o.Action = plan.Recreate
		} else {
			err = errNotRecreated(err, want, immutable)
		}
	case apply.Refused(err) && !errors.As(err, &apply.ConflictError{}) && f.writesCRDOf(want):
		o.Unchecked, err = "its CRD is yet to be written", nil
	}
	return noteAnswer(o, err)
}

func (f *forecast) writesCRDOf(o *manifest.Object) bool {
	f.mu.Lock()
	defer f.mu.Unlock()
	return slices.Contains(f.newKinds, apiOf(o))
}

// noteAnswer notes the error of a dry run on o. It returns one that says nothing about the
// object, such as that of a webhook which is down.
func noteAnswer(o *plan.Object, err error) error {
	switch {
	case apply.Unauthorized(err):
		o.Unchecked = "this credential may not write it"
	case kerrors.IsBadRequest(err) && strings.Contains(err.Error(), "does not support dry run"):
		o.Unchecked = "a webhook allows no dry run"
	case apply.Refused(err) && !kerrors.IsInternalError(err):
		o.Refusal = err.Error()
	default:
		return err
	}
	return nil
}

// namespace adds what EnsureNamespace would do.
func (f *forecast) namespace(ns manifest.Metadata) error {
	if !f.History.Absent() && revision.HashMetadata(&ns) == f.History.Live().Last().Namespace {
		return nil
	}
	want := manifest.Ref{APIVersion: "v1", Kind: manifest.Namespace.Kind, Name: f.release.Namespace}.Object()
	live, err := f.applier.Read(f.ctx, want)
	if kerrors.IsForbidden(err) {
		// Deploying needs no right to read it.
		return nil
	}
	if err != nil {
		return err
	}
	o := plan.Object{Action: plan.Add, After: want}
	if live != nil {
		o = plan.Object{Action: plan.Change, Before: live, After: live.DeepCopy()}
	}
	ns.AddTo(o.After)
	if live != nil {
		// Only the server knows which keys no release wants any more.
		if applied, err := f.applyNamespaceMetadata(f.ctx, ns, f.History, []string{metav1.DryRunAll}); err == nil && applied != nil {
			o.After.SetLabels(applied.Labels)
			o.After.SetAnnotations(applied.Annotations)
		}
	}
	isOwn := func(o *manifest.Object) bool { return isNamespaceOf(f.release, o) }
	if live != nil || !slices.ContainsFunc(f.change.objects, isOwn) {
		f.include(o)
	}
	return nil
}
