package helm

import (
	"context"
	"sync"
	"time"

	"github.com/pkg/errors"
	kerrors "k8s.io/apimachinery/pkg/api/errors"

	"github.com/providerhelm/provider-helm/internal/clients/helm/revision"
	"github.com/providerhelm/provider-helm/internal/clients/helm/storage"
)

var errLockLost = errors.New("someone else changed the revision that was being worked on")

// A lock marks the revision that a session works on. It labels the revision with
// this process and a heartbeat, and aborts the session when someone else changes it.
type lock struct {
	session *session

	mu sync.Mutex
	// held is the revision as last written; its Number is 0 until there is one.
	held          revision.Revision
	stopHeartbeat func()
}

func (l *lock) withHeartbeat(f revision.Facts) revision.Facts {
	f.Process, f.Heartbeat = l.session.factory.Process, time.Now()
	return f
}

// create stores a new revision and holds it.
func (l *lock) create(rel *storage.Record, f revision.Facts) error {
	f = l.withHeartbeat(f)
	return l.take(rel.Version, f, func(ctx context.Context) (revision.Revision, error) { return l.session.store.Create(ctx, rel, f) })
}

// takeOver rewrites a revision that exists and holds it.
func (l *lock) takeOver(r revision.Revision, rel *storage.Record, f revision.Facts) error {
	f = l.withHeartbeat(f)
	return l.take(r.Number, f, func(ctx context.Context) (revision.Revision, error) { return l.session.store.Write(ctx, r, rel, f) })
}

// take makes the first write, which stores these facts, and starts the heartbeat.
func (l *lock) take(number int, f revision.Facts, write func(context.Context) (revision.Revision, error)) error {
	s := l.session
	if err := context.Cause(s.ctx); err != nil {
		return err
	}
	tried := false
	err := s.retrier.Do(s.ctx, func() (err error) {
		ctx, cancel := s.recordContext()
		defer cancel()
		var r revision.Revision
		if tried {
			r, err = l.findWritten(ctx, number, f)
		}
		if err == nil && r.Number == 0 {
			r, err = write(ctx)
		}
		tried = true
		if err == nil {
			l.held = r
		}
		return err
	})
	if err != nil {
		return err
	}

	quit, done := make(chan struct{}), make(chan struct{})
	l.stopHeartbeat = sync.OnceFunc(func() {
		close(quit)
		<-done
	})
	go func() {
		defer close(done)
		l.keepAlive(quit)
	}()
	return nil
}

// findWritten returns the revision if a write of these facts has taken effect, so that only its
// answer was lost. Otherwise it returns the zero value. No two writes have the same heartbeat.
func (l *lock) findWritten(ctx context.Context, number int, f revision.Facts) (revision.Revision, error) {
	h, err := l.session.store.List(ctx)
	r, _ := h.Find(number)
	if r.Process != f.Process || r.Heartbeat.UnixMilli() != f.Heartbeat.UnixMilli() {
		return revision.Revision{}, err
	}
	return r, nil
}

func (l *lock) keepAlive(quit <-chan struct{}) {
	tick := time.NewTicker(l.session.factory.Heartbeat)
	defer tick.Stop()
	for {
		select {
		case <-quit:
			return
		case <-tick.C:
			// If a heartbeat fails, the next one makes up for it.
			_ = l.write(func(ctx context.Context, r revision.Revision) (revision.Revision, error) {
				return l.session.store.Label(ctx, r, l.withHeartbeat(r.Facts))
			})
		}
	}
}

// facts returns those of the held revision.
func (l *lock) facts() revision.Facts {
	l.mu.Lock()
	defer l.mu.Unlock()
	return l.held.Facts
}

// stop ends the heartbeat.
func (l *lock) stop() {
	if l.stopHeartbeat != nil {
		l.stopHeartbeat()
	}
}

// save stores the record's progress and keeps the lock.
func (l *lock) save(rel *storage.Record) error {
	return l.writeAnswered(func(ctx context.Context, r revision.Revision) (revision.Revision, error) {
		return l.session.store.Write(ctx, r, rel, l.withHeartbeat(r.Facts))
	})
}

// release stores the outcome and gives up the lock.
func (l *lock) release(rel *storage.Record, f revision.Facts) error {
	l.stop()
	f.Process, f.Heartbeat = "", time.Now()
	store := func(ctx context.Context, r revision.Revision) (revision.Revision, error) {
		return l.session.store.Write(ctx, r, rel, f)
	}
	// Without its outcome the revision counts as interrupted, and is made again.
	err := l.write(store)
	if err == nil || errors.Is(err, errLockLost) {
		return err
	}
	return l.writeAnswered(func(ctx context.Context, r revision.Revision) (revision.Revision, error) {
		if written, err := l.findWritten(ctx, r.Number, f); err != nil || written.UID == r.UID {
			return written, err
		}
		return store(ctx, r)
	})
}

// writeAnswered repeats write until the server answers it. A cancellation ends the tries, so that
// the next action does not wait for a cluster that is down.
func (l *lock) writeAnswered(change func(context.Context, revision.Revision) (revision.Revision, error)) error {
	return l.session.retrier.Do(l.session.ctx, func() error { return l.write(change) })
}

// write changes the held revision. A conflict need not mean another writer: it may be
// our own write whose answer was lost, or a label that a tool added.
func (l *lock) write(change func(context.Context, revision.Revision) (revision.Revision, error)) error {
	l.mu.Lock()
	defer l.mu.Unlock()
	ctx, cancel := l.session.recordContext()
	defer cancel()

	r, err := change(ctx, l.held)
	if kerrors.IsConflict(err) {
		if r, err = l.session.store.Refresh(ctx, l.held); err == nil {
			if r.UID != l.held.UID || r.Process != l.held.Process || r.State != l.held.State {
				return l.lose()
			}
			r, err = change(ctx, r)
		}
	}
	if kerrors.IsNotFound(err) {
		return l.lose()
	}
	if err == nil {
		l.held = r
	}
	return err
}

func (l *lock) lose() error {
	l.session.abort(errLockLost)
	return errLockLost
}
