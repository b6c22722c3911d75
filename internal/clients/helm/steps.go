package helm

import (
	"context"
	"fmt"
	"sync"

	"github.com/pkg/errors"
	kerrors "k8s.io/apimachinery/pkg/api/errors"

	"github.com/providerhelm/provider-helm/internal/kube/apply"
	"github.com/providerhelm/provider-helm/internal/kube/manifest"
)

// readNew reads the objects that the release does not have yet, so that a step which refuses one of
// them comes before any revision. A dry run leaves that to the steps, which show each refusal.
func (s *session) readNew(ch *change, objs []*manifest.Object) error {
	if s.isDry() {
		return nil
	}
	var mu sync.Mutex
	ch.found = map[manifest.ID]*manifest.Object{}
	return s.each(objs, func(ctx context.Context, want *manifest.Object) error {
		id := manifest.IDOf(want)
		if ch.present.objects[id].Deployed != nil {
			return nil
		}
		live, err := s.applier(ch.engine, nil).Read(ctx, want)
		if err != nil {
			return err
		}
		mu.Lock()
		defer mu.Unlock()
		ch.found[id] = live
		return ch.plan(want, live, false).refusal
	})
}

// An outcome is the last step that was run for an object, and what it has made of the object.
type outcome struct {
	step
	// The Object is nil if the step has left it to another release.
	apply.Outcome
}

// applyObject plans an object and runs the step. It plans again if the server's answer shows that the
// name has been taken meanwhile, or that a field is immutable.
func (s *session) applyObject(ctx context.Context, ch change, want *manifest.Object, hooksRan bool) (outcome, error) {
	live, err := s.liveObject(ctx, ch, want, hooksRan)
	if err != nil {
		return outcome{step: step{want: want}}, err
	}
	o, err := s.run(ctx, ch, ch.plan(want, live, hooksRan))
	if errors.Is(err, errNameTaken) {
		o, err = s.run(ctx, ch, ch.plan(want, o.Object, true))
	}
	if cause := (apply.ImmutableError{}); o.kind == update && errors.As(err, &cause) {
		o, err = s.run(ctx, ch, ch.planImmutable(o.step, cause))
	}
	return o, err
}

// liveObject returns the object to plan for, or nil. It is read unless readNew has, and no hook can have changed it since.
func (s *session) liveObject(ctx context.Context, ch change, want *manifest.Object, hooksRan bool) (*manifest.Object, error) {
	if live, read := ch.found[manifest.IDOf(want)]; read && (live == nil || !hooksRan) {
		return live, nil
	}
	live, err := s.applier(ch.engine, nil).Read(ctx, want)
	if live == nil || ch.replaces == nil {
		return live, err
	}
	if v, err := ch.replaces.judge(ctx, live); v.delete || err != nil {
		return nil, err
	}
	return live, nil
}

var errNameTaken = errors.New("another object has taken its name")

// run carries out a step, or in a dry run has the server judge it. With errNameTaken, the outcome's
// Object is the one that has the name.
func (s *session) run(ctx context.Context, ch change, st step) (o outcome, err error) {
	a := s.applier(ch.engine, ch.guard)
	a.Autoscaled = st.autoscaled
	o.step = st
	switch st.kind {
	case create:
		o.Object, err = s.create(ctx, a, st)
	case update:
		a.ForceConflicts = a.ForceConflicts || st.takes
		o.Outcome, err = a.Update(ctx, st.want, st.live, st.history)
	case rerun:
		o.Object, err = s.recreate(ctx, a, st.want, st.live)
	case recreate:
		o.Object, err = s.recreateImmutable(ctx, a, ch, st)
	case resume:
		o.Object, err = s.resumeRecreation(ctx, a, ch, st)
	case leave:
		owner := manifest.OwnerOf(st.live)
		s.warnings.add(ReasonObjectsSkipped, fmt.Sprintf("%s is not applied: it now belongs to the release %s/%s", manifest.RefTo(st.live), owner.Namespace, owner.Name))
	case refuse:
		err = st.refusal
	}
	return o, err
}

func (s *session) create(ctx context.Context, a apply.Applier, st step) (*manifest.Object, error) {
	if s.isDry() {
		return st.want, dryRunCreate(ctx, a, st.want)
	}
	if st.live != nil {
		if err := s.awaitGone(ctx, []*manifest.Object{st.live}); err != nil {
			return nil, errors.Wrap(err, "cannot create an object again before its deletion has finished")
		}
	}
	live, created, err := a.Create(ctx, st.want)
	if err == nil && !created {
		return live, errors.Wrapf(errNameTaken, "cannot create %s", manifest.RefTo(st.want))
	}
	return live, err
}

// dryRunCreate passes an object whose name is taken by one that would be gone by then.
func dryRunCreate(ctx context.Context, a apply.Applier, want *manifest.Object) error {
	if err := a.DryRunCreate(ctx, want); !kerrors.IsAlreadyExists(err) {
		return err
	}
	return nil
}
