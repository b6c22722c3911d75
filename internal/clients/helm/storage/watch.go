package storage

import (
	"context"
	"hash/maphash"
	"maps"
	"slices"
	"sync"
	"time"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/types"
	"k8s.io/apimachinery/pkg/util/resourceversion"
	"k8s.io/apimachinery/pkg/util/sets"

	"github.com/providerhelm/provider-helm/internal/clients/helm/revision"
	"github.com/providerhelm/provider-helm/internal/kube/cluster"
)

// watchLag is how long a watch may take to show a write.
const watchLag = 2 * time.Second

// Watches keeps one metadata-only watch on Helm's Secrets for each connection
// that has a subscriber. A watch is never a source of history: it only says
// whether one that was read is still current. The zero value is ready.
type Watches struct {
	shared cluster.SharedWatches[*cluster.Connection, *watcher]
}

// A Subscription follows one release's records.
type Subscription struct {
	watcher  *watcher
	leave    func()
	followed *followed
	store    *Store
	changed  func()
}

// Subscribe calls changed, which must not block, whenever the Store's records
// may have changed.
func (ws *Watches) Subscribe(s *Store, changed func()) *Subscription {
	w, leave := ws.shared.Join(s.conn, s.conn, func(ctx context.Context) *watcher {
		w := &watcher{followed: map[types.NamespacedName]*followed{}, others: sets.New[uint64]()}
		go s.conn.WatchMetadata(ctx, secrets, "owner=helm", w)
		return w
	})
	sub := &Subscription{watcher: w, leave: leave, store: s, changed: changed}
	w.mu.Lock()
	defer w.mu.Unlock()
	release := sub.release()
	if w.followed[release] == nil {
		w.followed[release] = &followed{versions: map[int]version{}, complete: !w.others.Has(hashOf(release))}
	}
	sub.followed = w.followed[release]
	sub.followed.subscribers = append(sub.followed.subscribers, sub)
	return sub
}

func (s *Subscription) release() types.NamespacedName {
	return types.NamespacedName{Namespace: s.store.namespace, Name: s.store.name}
}

// Close ends the subscription, and with the last one the watch.
func (s *Subscription) Close() {
	defer s.leave()
	w, release := s.watcher, s.release()
	w.mu.Lock()
	defer w.mu.Unlock()
	f := s.followed
	if f.subscribers = slices.DeleteFunc(f.subscribers, func(o *Subscription) bool { return o == s }); len(f.subscribers) == 0 {
		delete(w.followed, release)
		if !f.complete || len(f.versions) > 0 {
			w.others.Insert(hashOf(release))
		}
	}
}

// Current reports whether the watch is running and knows of no change since h.
func (s *Subscription) Current(h revision.History) bool {
	w := s.watcher
	w.mu.Lock()
	defer w.mu.Unlock()
	return w.watching && s.agrees(h)
}

// List reads the history. That also tells the watch of records that are older than the subscription.
func (s *Subscription) List(ctx context.Context) (revision.History, error) {
	s.watcher.mu.Lock()
	f := s.followed
	events := f.events
	s.watcher.mu.Unlock()

	h, err := s.store.List(ctx)

	s.watcher.mu.Lock()
	defer s.watcher.mu.Unlock()
	// An event that came meanwhile may be newer than h. Any that comes later is applied to it.
	if err == nil && !f.complete && f.events == events {
		f.versions, f.complete = versionsOf(h), true
	}
	return h, err
}

// agrees reports whether the watch has seen h, or has yet to see a change that the Store has only just
// made to one of its records. The watcher's lock must be held.
func (s *Subscription) agrees(h revision.History) bool {
	justWritten := s.store.writtenWithin(watchLag)
	return s.followed.complete && maps.EqualFunc(s.followed.versions, versionsOf(h), func(seen, known version) bool {
		if seen == known || !justWritten || seen.uid != known.uid {
			return seen == known
		}
		order, err := resourceversion.CompareResourceVersion(seen.resourceVersion, known.resourceVersion)
		return err == nil && order < 0
	})
}

// A version identifies the content of a record. It includes the UID, because
// another cluster at the same address can repeat a resource version.
type version struct{ uid, resourceVersion string }

// versionsOf returns the version of each revision, by its number.
func versionsOf(h revision.History) map[int]version {
	versions := make(map[int]version, len(h))
	for _, r := range h {
		versions[r.Number] = version{r.UID, r.ResourceVersion}
	}
	return versions
}

// A watcher is the store of one connection's Reflector. It tells the subscribers of changes.
type watcher struct {
	mu       sync.Mutex
	followed map[types.NamespacedName]*followed
	// others has a hash for each release that may have records and is not followed. A cluster can
	// have thousands that belong to other credentials, so no more than this is kept of them.
	others sets.Set[uint64]
	// watching is true while the watch that follows the last list is open.
	watching bool
}

// A followed release is one that has subscribers.
type followed struct {
	subscribers []*Subscription
	// versions are those of its records. Unless complete is true, older records may be missing.
	versions map[int]version
	complete bool
	events   int
}

var hashSeed = maphash.MakeSeed()

func hashOf(release types.NamespacedName) uint64 { return maphash.Comparable(hashSeed, release) }

// SetState notes whether the records are current.
func (w *watcher) SetState(s cluster.WatchState) {
	w.mu.Lock()
	defer w.mu.Unlock()
	w.watching = s == cluster.WatchOpen
}

// Replace takes a list, and tells the subscribers whose history differs from it.
func (w *watcher) Replace(items []any, _ string) error {
	w.mu.Lock()
	defer w.mu.Unlock()
	clear(w.others)
	for _, f := range w.followed {
		f.versions, f.complete = map[int]version{}, true
	}
	for _, item := range items {
		w.index(item, true)
	}
	for _, f := range w.followed {
		for _, s := range f.subscribers {
			if !maps.Equal(f.versions, versionsOf(s.store.Known())) {
				s.changed()
			}
		}
	}
	return nil
}

func (w *watcher) Add(item any) error    { return w.onEvent(item, true) }
func (w *watcher) Update(item any) error { return w.onEvent(item, true) }
func (w *watcher) Delete(item any) error { return w.onEvent(item, false) }

// Resync is never called, as the Reflector has no resync period.
func (w *watcher) Resync() error { return nil }

func (w *watcher) onEvent(item any, exists bool) error {
	w.mu.Lock()
	defer w.mu.Unlock()
	for _, s := range w.index(item, exists) {
		if !s.agrees(s.store.Known()) {
			s.changed()
		}
	}
	return nil
}

// index notes that a Secret exists or is gone, and returns the subscribers of its release.
func (w *watcher) index(item any, exists bool) []*Subscription {
	m := &item.(*metav1.PartialObjectMetadata).ObjectMeta
	release := types.NamespacedName{Namespace: m.Namespace, Name: m.Labels["name"]}
	f := w.followed[release]
	if f == nil {
		w.others.Insert(hashOf(release))
		return nil
	}
	f.events++
	switch number, isRecord := numberOf(m); {
	case !isRecord:
	case exists:
		f.versions[number] = version{string(m.UID), m.ResourceVersion}
	default:
		delete(f.versions, number)
	}
	return f.subscribers
}
