package helm

import (
	"context"
	"fmt"
	"time"

	"github.com/pkg/errors"

	"github.com/providerhelm/provider-helm/internal/clients/helm/revision"
	"github.com/providerhelm/provider-helm/internal/clients/helm/storage"
	"github.com/providerhelm/provider-helm/internal/kube/apply"
	"github.com/providerhelm/provider-helm/internal/kube/manifest"
)

// inUseInterval is how often a replacement is tried while the quota, port or address of
// the deleted object has yet to be released.
const inUseInterval = 500 * time.Millisecond

// recreateImmutable replaces an object whose update was refused, if that is asked for and
// safe. Otherwise its error says why the object was left as it is.
func (s *session) recreateImmutable(ctx context.Context, a apply.Applier, ch change, want, live *manifest.Object, cause apply.ImmutableError) (*manifest.Object, error) {
	id := manifest.IDOf(want)
	earlier := ch.inventory.objects[id]
	if !s.recreates(ch, want, live) {
		return nil, errImmutable(want, live, cause)
	}

	r := a.Replacement(want, live, earlier.historyOf(live.GetUID()))
	note := storage.Recreation{ID: id, UID: live.GetUID(), Old: r.Needed()}
	if err := s.deleteForRecreation(ctx, a, ch, r, note, cause); err != nil {
		return nil, errNotRecreated(err, want, cause)
	}
	return s.finishRecreation(ctx, a, ch, r, live, note, "because the field "+cause.Field+" is immutable")
}

func (s *session) deleteForRecreation(ctx context.Context, a apply.Applier, ch change, r apply.Replacement, note storage.Recreation, cause apply.ImmutableError) error {
	if err := checkRecreation(ctx, ch.guard, a, r, cause); err != nil {
		return err
	}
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

// resumeRecreation creates an object that an earlier attempt has deleted. terminating is
// the old object, if it is not gone yet. An update to that one would vanish with it.
func (s *session) resumeRecreation(ctx context.Context, a apply.Applier, ch change, want, terminating *manifest.Object, note storage.Recreation) (*manifest.Object, error) {
	earlier := ch.inventory.objects[note.ID]
	r := a.Replacement(want, note.Old, earlier.historyOf(note.UID))
	if err := s.storeRecreation(ch.record, note); err != nil {
		return nil, err
	}
	// The chart may ask for still more storage than it did then.
	if err := a.GrowClaims(ctx, r); err != nil {
		return nil, errors.Wrapf(err, "cannot recreate %s", manifest.RefTo(want))
	}
	return s.finishRecreation(ctx, a, ch, r, terminating, note, "to finish what an earlier revision began")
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

func (s *session) createReplacement(ctx context.Context, a apply.Applier, r apply.Replacement) (*manifest.Object, error) {
	for deadline := time.Now().Add(s.Timeout); ; {
		live, err := a.CreateReplacement(ctx, r)
		if !apply.InUse(err) || time.Now().After(deadline) {
			return live, err
		}
		s.reportWait(fmt.Sprintf("waiting for the quota, port or address that %s needs", manifest.RefTo(r.Want)))
		select {
		case <-ctx.Done():
			return nil, err
		case <-time.After(inUseInterval):
		}
	}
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
