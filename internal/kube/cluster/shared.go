package cluster

import (
	"context"
	"sync"
)

// SharedWatches runs one watch for each key, for as long as it has a user. The zero value is ready.
type SharedWatches[K comparable, W any] struct {
	mu      sync.Mutex
	running map[K]*sharedWatch[W]
}

type sharedWatch[W any] struct {
	watch W
	users int
	stop  context.CancelFunc
}

// Join returns the watch for a key, and a function to call when it is no longer needed. If there is
// none, start makes it, and must not block. Its context ends with the last user, or with the connection.
func (s *SharedWatches[K, W]) Join(conn *Connection, key K, start func(context.Context) W) (watch W, leave func()) {
	s.mu.Lock()
	defer s.mu.Unlock()
	w := s.running[key]
	if w == nil {
		ctx, stop := context.WithCancel(conn.Context())
		w = &sharedWatch[W]{watch: start(ctx), stop: stop}
		if s.running == nil {
			s.running = map[K]*sharedWatch[W]{}
		}
		s.running[key] = w
	}
	w.users++
	return w.watch, sync.OnceFunc(func() {
		s.mu.Lock()
		defer s.mu.Unlock()
		w.users--
		if w.users == 0 {
			w.stop()
			delete(s.running, key)
		}
	})
}
