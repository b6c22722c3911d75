package helm

import (
	"context"
	"fmt"
	"path"
	"regexp"
	"slices"
	"strings"
	"sync"

	"github.com/pkg/errors"
	"helm.sh/helm/v3/pkg/release"
	kerrors "k8s.io/apimachinery/pkg/api/errors"

	"github.com/providerhelm/provider-helm/internal/clients/helm/plan"
	"github.com/providerhelm/provider-helm/internal/clients/helm/render"
	"github.com/providerhelm/provider-helm/internal/kube/apply"
	"github.com/providerhelm/provider-helm/internal/kube/health"
	"github.com/providerhelm/provider-helm/internal/kube/manifest"
)

// A forecast collects the outcomes of a dry run. It is safe for concurrent use.
type forecast struct {
	// afterOwnHooks is true if hooks that the chart knows nothing of run first.
	afterOwnHooks bool

	mu sync.Mutex
	plan.Plan
	// newKinds are those whose CRD the change writes, and newNamespaces those that it creates. The
	// server cannot judge objects of either beforehand.
	newKinds, newNamespaces []string
	// denied are the errors of the writes that the credential may not make.
	denied []string
}

func (f *forecast) include(o plan.Object) {
	f.mu.Lock()
	defer f.mu.Unlock()
	if !f.Include(o) || o.After == nil || o.Refusal != "" {
		return
	}
	f.noteNew(o.After, o.Action == plan.Add)
}

// noteNew notes what later objects may rely on. The caller holds mu.
func (f *forecast) noteNew(o *manifest.Object, created bool) {
	f.newKinds = append(f.newKinds, manifest.DeclaredKinds(o)...)
	if created && manifest.Is(o, manifest.Namespace) {
		f.newNamespaces = append(f.newNamespaces, o.GetName())
	}
}

// removes adds objects that would be deleted. It does nothing outside a dry run, where f is nil.
func (f *forecast) removes(objs []*manifest.Object) {
	if f == nil {
		return
	}
	for _, live := range objs {
		f.include(plan.Object{Action: plan.Remove, Before: live})
	}
}

// forecastObjects runs the steps of the change's objects dry, and adds their outcomes.
func (s *session) forecastObjects(ch change) error {
	served := s.served(ch.objects)
	err := s.each(served, func(ctx context.Context, want *manifest.Object) error {
		o, err := s.applyObject(ctx, ch, want, false)
		if o.kind == leave {
			return nil
		}
		shown := s.describe(ch, o)
		if o.kind == refuse {
			shown.Refusal = err.Error()
		} else if err := s.forecast.noteAnswer(&shown, ch, err); err != nil {
			return err
		}
		s.forecast.include(shown)
		return nil
	})
	for _, want := range without(slices.Clone(ch.objects), idsOf(served)) {
		s.forecast.includeUnserved(ch, want)
	}
	return err
}

// describe words the outcome of a step. Where the server has not said what an update gives, that is estimated.
func (s *session) describe(ch change, o outcome) plan.Object {
	if o.live == nil || o.kind == create || o.kind == resume {
		added := plan.Object{Action: plan.Add, After: o.want}
		if o.history.Deployed != nil && o.want.GetName() != "" {
			added.Reset = []string{"/"}
		}
		return added
	}
	if o.kind != update || o.Object == nil {
		o.Outcome = s.applier(ch.engine, nil).Estimate(o.want, o.live, o.history)
	}
	changed := plan.Object{Action: plan.Change, Before: o.live, After: o.Object, Reset: o.Reset}
	if o.kind == rerun || o.kind == recreate {
		changed.Action = plan.Recreate
	}
	return changed
}

// includeUnserved adds an object whose API version the cluster does not serve yet.
func (f *forecast) includeUnserved(ch change, want *manifest.Object) {
	o := plan.Object{Action: plan.Add, After: want}
	if earlier := ch.inventory.objects[manifest.IDOf(want)].Deployed; earlier != nil {
		o.Action, o.Before = plan.Change, earlier
	}
	switch {
	case slices.Contains(f.newKinds, apiOf(want)):
		o.Unchecked = "its CRD is yet to be written"
	case ch.rollingBack:
		return
	case f.afterOwnHooks:
		o.Unchecked = "its API is not served, unless a hook adds it"
	default:
		o.Refusal = fmt.Sprintf("the cluster does not serve %s in %s", want.GetKind(), want.GetAPIVersion())
	}
	f.include(o)
}

// noteAnswer notes the error of a dry run on o. It returns one that says nothing about the
// object, such as that of a webhook which is down.
func (f *forecast) noteAnswer(o *plan.Object, ch change, err error) error {
	if err == nil || !apply.Refused(err) {
		return err
	}
	f.mu.Lock()
	defer f.mu.Unlock()
	inNewNamespace := o.Action == plan.Add && slices.Contains(f.newNamespaces, o.After.GetNamespace())
	switch {
	case inNewNamespace && (kerrors.IsNotFound(err) || apply.Unauthorized(err)):
		o.Unchecked = "its namespace is yet to be created"
	case o.Action != plan.Recreate && slices.Contains(f.newKinds, apiOf(o.After)) && !errors.As(err, &apply.ConflictError{}):
		o.Unchecked = "its CRD is yet to be written"
	case apply.Unauthorized(err):
		o.Unchecked = "this credential may not write it"
		f.denied = append(f.denied, err.Error())
	case kerrors.IsBadRequest(err) && strings.Contains(err.Error(), "does not support dry run"):
		o.Unchecked = "a webhook allows no dry run"
	case o.Action == plan.Add && f.mayEndWith(ch, err):
		o.Unchecked = "it needs what the same action adds or removes"
	case kerrors.IsInternalError(err):
		return err
	case o.Action == plan.Recreate:
		o.Action, o.Refusal = plan.Change, err.Error()
	default:
		o.Refusal = err.Error()
	}
	return nil
}

var notFound = regexp.MustCompile(`"([^"]+)" not found|with name (\S+) was found`)

// mayEndWith reports whether a refusal may end with the rest of the change: it is for a port or quota
// that a removal frees, or it names what the change or a hook makes, such as a binding's Role. In a move,
// a webhook may object to a clash with the old release, or belong to it.
func (f *forecast) mayEndWith(ch change, err error) bool {
	moves := ch.replaces != nil
	if apply.InUse(err) {
		return moves || len(ch.obsolete) > 0
	}
	if moves && strings.Contains(err.Error(), "webhook") {
		return true
	}
	missing := notFound.FindStringSubmatch(err.Error())
	if missing == nil {
		return false
	}
	name := missing[1] + missing[2]
	isObject := slices.ContainsFunc(ch.objects, func(o *manifest.Object) bool { return o.GetName() == name })
	isHook := slices.ContainsFunc(f.Hooks, func(h plan.Hook) bool { return h.Name == name })
	// Kubernetes makes this account in each namespace.
	return f.afterOwnHooks || isObject || isHook || name == "default"
}

// forecastHooks adds the hooks of an event, and those of their objects that would not be made anew.
func (r *hookRunner) forecastHooks(event release.HookEvent) error {
	f := r.forecast
	for _, h := range hooksOf(r.record, event) {
		objs, err := r.workers.Parse(r.ctx, h.Manifest)
		if err != nil {
			return errors.Wrap(err, h.Path)
		}
		f.Hooks = append(f.Hooks, plan.Hook{Event: string(event), Kind: h.Kind, Name: h.Name, Objects: objs})
		var placed []*manifest.Object
		for _, o := range objs {
			f.noteNew(o, true)
			if !health.Runs(o) {
				placed = append(placed, o.DeepCopy())
			}
		}
		placed = r.served(placed)
		if _, err := r.setNamespaces(r.ctx, placed); err != nil {
			return err
		}
		// A credential that may only preview need not be allowed to read hooks.
		if err := r.makeWay(r.hookApplier(placed, true), h, placed); err != nil && !kerrors.IsForbidden(err) {
			return err
		}
	}
	return nil
}

// forecastCRDs is installCRDs for a dry run. Templates see the kinds that a deployment would wait for.
func (s *session) forecastCRDs(d Deployment, pending []*manifest.Object, served render.Capabilities) (render.Capabilities, error) {
	a := s.applier(d.Engine, nil)
	for _, want := range pending {
		live, err := a.Read(s.ctx, want)
		if err != nil {
			return served, err
		}
		o := plan.Object{Action: plan.Change, Before: live, After: live}
		switch {
		case live == nil:
			o = plan.Object{Action: plan.Add, After: want}
			err = a.DryRunCreate(s.ctx, want)
		case d.ReplaceCRDs:
			// Only the server knows which differences are its own defaults.
			if o.After, err = a.Overwrite(s.ctx, want); err != nil {
				o.After = a.Estimate(want, live, apply.History{}).Object
			}
		}
		if err := s.forecast.noteAnswer(&o, change{}, err); err != nil {
			return served, err
		}
		s.forecast.include(o)
		for _, kind := range manifest.DeclaredKinds(o.After) {
			served.APIVersions = append(slices.Clip(served.APIVersions), kind, path.Dir(kind))
		}
	}
	return served, nil
}
