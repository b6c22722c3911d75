// Package watch says when a release's objects change, so that health and drift need no
// polling. It keeps one metadata-only watch on Helm's objects for each connection and kind that
// has a subscriber, and one for each connection and object that a spec names. It holds nothing of
// an object but its version.
package watch

import (
	"context"
	"slices"
	"sync"
	"time"

	"k8s.io/apimachinery/pkg/api/meta"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"k8s.io/apimachinery/pkg/types"

	"github.com/providerhelm/provider-helm/internal/kube/cluster"
	"github.com/providerhelm/provider-helm/internal/kube/manifest"
)

const (
	// gather is how long a subscriber is not told of a change, so that those made together count as one.
	gather = 200 * time.Millisecond
	// minGap is the least time between two calls to a subscriber, however busy its objects are.
	minGap = 3 * time.Second
	// maxStart bounds AwaitStart.
	maxStart = time.Second
)

// Watches holds the watches of all connections. The zero value is ready.
type Watches struct {
	shared cluster.SharedWatches[kindKey, *kindWatch]
}

type kindKey struct {
	conn     *cluster.Connection
	resource schema.GroupVersionResource
	// only is the one object that is watched, or the zero value for all of Helm's.
	only types.NamespacedName
}

// A Subscription follows a fixed list of objects.
type Subscription struct {
	objects map[*kindWatch][]manifest.Ref
	leaves  []func()
	// unserved are the objects of kinds that the cluster does not have.
	unserved []manifest.Ref
	changed  func()

	mu sync.Mutex
	// due is true while a call of changed is scheduled, and calledAt is when the last was made.
	due      bool
	calledAt time.Time
}

// Subscribe calls changed soon after one of the objects has changed, or a watch has failed.
func (ws *Watches) Subscribe(ctx context.Context, conn *cluster.Connection, objs []manifest.Ref, changed func()) (*Subscription, error) {
	s := &Subscription{objects: map[*kindWatch][]manifest.Ref{}, changed: changed}
	byKind := map[kindKey][]manifest.Ref{}
	for _, o := range objs {
		mapping, err := conn.ServedMapping(ctx, o.GroupVersionKind())
		if meta.IsNoMatchError(err) {
			s.unserved = append(s.unserved, o)
			continue
		}
		if err != nil {
			return nil, err
		}
		k := kindKey{conn: conn, resource: mapping.Resource}
		byKind[k] = append(byKind[k], o)
	}
	ws.add(s, byKind)
	return s, nil
}

// SubscribeOne is Subscribe for one object of a served resource, whether or not it is Helm's.
func (ws *Watches) SubscribeOne(conn *cluster.Connection, resource schema.GroupVersionResource, o manifest.Ref, changed func()) *Subscription {
	s := &Subscription{objects: map[*kindWatch][]manifest.Ref{}, changed: changed}
	ws.add(s, map[kindKey][]manifest.Ref{{conn: conn, resource: resource, only: nameOf(o)}: {o}})
	return s
}

// add joins s to the watches of its objects, and starts those that are new.
func (ws *Watches) add(s *Subscription, byKind map[kindKey][]manifest.Ref) {
	for k, objs := range byKind {
		w, leave := ws.shared.Join(k.conn, k, k.start)
		s.objects[w] = objs
		s.leaves = append(s.leaves, leave)
		w.mu.Lock()
		for _, o := range objs {
			w.subscribers[nameOf(o)] = append(w.subscribers[nameOf(o)], s)
		}
		w.mu.Unlock()
	}
}

// AwaitStart waits a moment for the watches that have neither opened nor failed yet.
func (s *Subscription) AwaitStart(ctx context.Context) {
	ctx, cancel := context.WithTimeout(ctx, maxStart)
	defer cancel()
	for w := range s.objects {
		select {
		case <-w.started:
		case <-ctx.Done():
		}
	}
}

// Close ends the subscription, and each watch that has no other.
func (s *Subscription) Close() {
	for w, objs := range s.objects {
		w.mu.Lock()
		for _, o := range objs {
			name := nameOf(o)
			if w.subscribers[name] = slices.DeleteFunc(w.subscribers[name], func(other *Subscription) bool { return other == s }); len(w.subscribers[name]) == 0 {
				delete(w.subscribers, name)
			}
		}
		w.mu.Unlock()
	}
	for _, leave := range s.leaves {
		leave()
	}
}

// Incomplete reports whether some objects are not watched, because their kind was not served.
func (s *Subscription) Incomplete() bool { return len(s.unserved) > 0 }

// Versions returns each object's manifest.Version. That is empty for one which does not exist, or
// has lost Helm's label. It returns nil unless all the watches are open.
func (s *Subscription) Versions() map[manifest.Ref]string {
	versions := map[manifest.Ref]string{}
	for _, o := range s.unserved {
		versions[o] = ""
	}
	for w, objs := range s.objects {
		w.mu.Lock()
		open := w.state == cluster.WatchOpen
		for _, o := range objs {
			versions[o] = w.versions[nameOf(o)]
		}
		if w.mu.Unlock(); !open {
			return nil
		}
	}
	return versions
}

func (s *Subscription) notify() {
	s.mu.Lock()
	defer s.mu.Unlock()
	if s.due {
		return
	}
	s.due = true
	time.AfterFunc(max(gather, minGap-time.Since(s.calledAt)), func() {
		s.mu.Lock()
		s.due, s.calledAt = false, time.Now()
		s.mu.Unlock()
		s.changed()
	})
}

func nameOf(o manifest.Ref) types.NamespacedName {
	return types.NamespacedName{Namespace: o.Namespace, Name: o.Name}
}
