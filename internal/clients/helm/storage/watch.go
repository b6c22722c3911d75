package storage

import (
	"context"
	"slices"
	"sync"
	"time"

	"github.com/pkg/errors"
	kerrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/types"
	"k8s.io/apimachinery/pkg/watch"

	"github.com/providerhelm/provider-helm/internal/clients/cluster"
	"github.com/providerhelm/provider-helm/internal/revision"
)

const (
	helmSecrets = "owner=helm"
	// forbiddenPause is how long a credential that may not watch is left alone.
	forbiddenPause = 10 * time.Minute
	longestPause   = 30 * time.Second
)

// Watches keeps one metadata-only watch on Helm's Secrets for each connection
// that has a subscriber. A watch is never a source of history: it only says
// whether one that was read is still current. The zero value is ready.
type Watches struct {
	mu       sync.Mutex
	watchers map[*cluster.Connection]*watcher
}

// A Subscription follows one release's records.
type Subscription struct {
	watches *Watches
	watcher *watcher
	release types.NamespacedName
	changed func()
}

// Subscribe calls changed, which must not block, whenever the Store's records
// may have changed.
func (ws *Watches) Subscribe(s *Store, changed func()) *Subscription {
	ws.mu.Lock()
	defer ws.mu.Unlock()
	w := ws.watchers[s.conn]
	if w == nil {
		ctx, stop := context.WithCancel(s.conn.Context())
		w = &watcher{conn: s.conn, stop: stop, subscribers: map[types.NamespacedName][]*Subscription{}}
		if ws.watchers == nil {
			ws.watchers = map[*cluster.Connection]*watcher{}
		}
		ws.watchers[s.conn] = w
		go w.run(ctx)
	}
	sub := &Subscription{watches: ws, watcher: w, release: types.NamespacedName{Namespace: s.namespace, Name: s.name}, changed: changed}
	w.mu.Lock()
	defer w.mu.Unlock()
	w.subscribers[sub.release] = append(w.subscribers[sub.release], sub)
	return sub
}

// Close ends the subscription, and with the last one the watch.
func (s *Subscription) Close() {
	s.watches.mu.Lock()
	defer s.watches.mu.Unlock()
	w := s.watcher
	w.mu.Lock()
	defer w.mu.Unlock()
	w.subscribers[s.release] = slices.DeleteFunc(w.subscribers[s.release], func(o *Subscription) bool { return o == s })
	if len(w.subscribers[s.release]) == 0 {
		delete(w.subscribers, s.release)
	}
	if len(w.subscribers) == 0 {
		w.stop()
		delete(s.watches.watchers, w.conn)
	}
}

// Current reports whether the watch is running and has seen exactly h.
func (s *Subscription) Current(h revision.History) bool {
	w := s.watcher
	w.mu.Lock()
	defer w.mu.Unlock()
	seen := w.records[s.release]
	return w.records != nil && len(seen) == len(h) && !slices.ContainsFunc(h, func(r revision.Revision) bool {
		return seen[r.Number] != r.ResourceVersion
	})
}

type watcher struct {
	conn *cluster.Connection
	stop context.CancelFunc

	mu          sync.Mutex
	subscribers map[types.NamespacedName][]*Subscription
	// records is nil while no stream is open.
	records versions
}

// versions holds each release's resource versions, by revision number.
type versions map[types.NamespacedName]map[int]string

func (v versions) note(m *metav1.ObjectMeta, deleted bool) types.NamespacedName {
	release := types.NamespacedName{Namespace: m.Namespace, Name: m.Labels["name"]}
	r, ok := revisionOf(m)
	switch {
	case !ok:
	case deleted:
		delete(v[release], r.Number)
		if len(v[release]) == 0 {
			delete(v, release)
		}
	case v[release] == nil:
		v[release] = map[int]string{r.Number: r.ResourceVersion}
	default:
		v[release][r.Number] = r.ResourceVersion
	}
	return release
}

func (w *watcher) run(ctx context.Context) {
	for pause := time.Second; ; pause = min(2*pause, longestPause) {
		began := time.Now()
		err := w.follow(ctx)
		switch {
		case kerrors.IsForbidden(err):
			pause = forbiddenPause
		case time.Since(began) > 2*longestPause:
			pause = time.Second
		}
		select {
		case <-ctx.Done():
			return
		case <-time.After(pause):
		}
	}
}

// follow lists and then watches, until either fails.
func (w *watcher) follow(ctx context.Context) error {
	client := w.conn.Metadata().Resource(secrets)
	list, err := client.List(ctx, metav1.ListOptions{LabelSelector: helmSecrets, ResourceVersion: "0"})
	if err != nil {
		return err
	}
	records, from := versions{}, list.ResourceVersion
	for i := range list.Items {
		records.note(&list.Items[i].ObjectMeta, false)
	}
	for missed := true; ; missed = false {
		stream, err := client.Watch(ctx, metav1.ListOptions{LabelSelector: helmSecrets, ResourceVersion: from, AllowWatchBookmarks: true})
		if err != nil {
			return err
		}
		opened := time.Now()
		w.vouch(records, missed)
		from, err = w.drain(stream, from)
		w.vouch(nil, false)
		if err != nil {
			return err
		}
		// For a connection that is reset, client-go returns an empty stream and no error.
		if time.Since(opened) < time.Second {
			return errors.New("the watch ended at once")
		}
	}
}

// vouch sets what the watch stands for, and wakes the subscribers if they may
// have missed a change.
func (w *watcher) vouch(records versions, missed bool) {
	w.mu.Lock()
	defer w.mu.Unlock()
	if w.records = records; !missed {
		return
	}
	for release := range w.subscribers {
		w.notify(release)
	}
}

func (w *watcher) drain(stream watch.Interface, from string) (string, error) {
	defer stream.Stop()
	for e := range stream.ResultChan() {
		m, ok := e.Object.(*metav1.PartialObjectMetadata)
		if !ok {
			return from, kerrors.FromObject(e.Object)
		}
		from = m.ResourceVersion
		if e.Type != watch.Bookmark {
			w.mu.Lock()
			w.notify(w.records.note(&m.ObjectMeta, e.Type == watch.Deleted))
			w.mu.Unlock()
		}
	}
	return from, nil
}

func (w *watcher) notify(release types.NamespacedName) {
	for _, s := range w.subscribers[release] {
		s.changed()
	}
}
