package helm

import (
	"context"
	"fmt"
	"time"

	"github.com/pkg/errors"
	"k8s.io/apimachinery/pkg/util/wait"

	"github.com/providerhelm/provider-helm/internal/clients/helm/revision"
	"github.com/providerhelm/provider-helm/internal/clients/helm/storage"
	"github.com/providerhelm/provider-helm/internal/kube/apply"
	"github.com/providerhelm/provider-helm/internal/kube/manifest"
)

// inUseInterval is how often a replacement is tried while the quota, port or address of
// the deleted object has yet to be released.
const inUseInterval = 500 * time.Millisecond

// recreateImmutable replaces an object whose update was refused, if that is safe. Otherwise its error
// says why the object was left as it is.
func (s *session) recreateImmutable(ctx context.Context, a apply.Applier, ch change, st step) (*manifest.Object, error) {
	r := a.Replacement(st.want, st.live, st.history)
	note := storage.Recreation{ID: manifest.IDOf(st.want), UID: st.live.GetUID(), Old: r.Needed()}
	err := checkRecreation(ctx, ch.guard, a, r, st.cause)
	if err == nil && !s.isDry() {
		err = s.deleteForRecreation(ctx, a, ch, r, note)
	}
	if err != nil || s.isDry() {
		return nil, errors.Wrapf(err, "cannot update %s: the field %s is immutable, and the object was not recreated", manifest.RefTo(st.want), st.cause.Field)
	}
	return s.finishRecreation(ctx, a, ch, r, st.live, note, "because the field "+st.cause.Field+" is immutable")
}

func (s *session) deleteForRecreation(ctx context.Context, a apply.Applier, ch change, r apply.Replacement, note storage.Recreation) error {
	if err := a.GrowClaims(ctx, r); err != nil {
		return err
	}
	if err := s.storeRecreation(ch.record, note); err != nil {
		return err
	}
	// ctx outlasts a cancellation, but not for long enough to create the object again.
	if err := context.Cause(s.ctx); err != nil {
		return err
	}
	return a.DeleteReplaced(ctx, r)
}

// resumeRecreation creates an object that an earlier attempt has deleted. The step's live object is
// the old one, if that is not gone yet.
func (s *session) resumeRecreation(ctx context.Context, a apply.Applier, ch change, st step) (*manifest.Object, error) {
	if s.isDry() {
		return st.want, dryRunCreate(ctx, a, st.want)
	}
	r := a.Replacement(st.want, st.noted.Old, st.history)
	if err := s.storeRecreation(ch.record, st.noted); err != nil {
		return nil, err
	}
	// The chart may ask for still more storage than it did then.
	if err := a.GrowClaims(ctx, r); err != nil {
		return nil, errors.Wrapf(err, "cannot recreate %s", manifest.RefTo(st.want))
	}
	return s.finishRecreation(ctx, a, ch, r, st.live, st.noted, "to finish what an earlier revision began")
}

// finishRecreation waits until the deleted object, if any, is gone, and creates its replacement.
func (s *session) finishRecreation(ctx context.Context, a apply.Applier, ch change, r apply.Replacement, deleted *manifest.Object, note storage.Recreation, why string) (live *manifest.Object, err error) {
	if deleted != nil {
		err = s.awaitGone(ctx, []*manifest.Object{deleted})
	}
	if err == nil {
		live, err = s.createReplacement(ctx, a, r)
	}
	if err != nil {
		return nil, errors.Wrapf(err, "%s was deleted to be recreated", manifest.RefTo(r.Want))
	}
	s.warnings.add(ReasonRecreated, fmt.Sprintf("%s was deleted and created again %s", manifest.RefTo(r.Want), why))

	// The revision's outcome is stored without the old object.
	s.lock.mu.Lock()
	defer s.lock.mu.Unlock()
	ch.record.SetRecreation(storage.Recreation{ID: note.ID, UID: note.UID})
	return live, nil
}

func (s *session) createReplacement(ctx context.Context, a apply.Applier, r apply.Replacement) (live *manifest.Object, err error) {
	// The last try's own error says more than the end of the wait.
	_ = wait.PollUntilContextTimeout(ctx, inUseInterval, s.Timeout, true, func(context.Context) (bool, error) {
		if live, err = a.CreateReplacement(ctx, r); apply.InUse(err) {
			s.reportWait(fmt.Sprintf("waiting for the quota, port or address that %s needs", manifest.RefTo(r.Want)))
		}
		return !apply.InUse(err), nil
	})
	return live, err
}

// storeRecreation puts a note on the pending revision. Objects are applied side by side,
// so the record is changed only under the lock's mutex.
func (s *session) storeRecreation(record *storage.Record, note storage.Recreation) error {
	return s.lock.writeAnswered(func(ctx context.Context, r revision.Revision) (revision.Revision, error) {
		// A note that is too large to store must not keep the outcome from being stored.
		noted := *record
		noted.SetRecreation(note)
		r, err := s.store.Write(ctx, r, &noted, s.lock.withHeartbeat(r.Facts))
		if err == nil {
			*record = noted
		}
		return r, err
	})
}
