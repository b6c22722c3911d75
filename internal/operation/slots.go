package operation

import (
	"container/list"
	"context"
	"sync"
)

// slots is a semaphore that serves the two ends of its queue in turn. So one
// Release that changes after hundreds of others need not wait for them all,
// and none waits for more than twice as many as were ahead of it.
type slots struct {
	mu   sync.Mutex
	free int
	// queue holds a channel for each waiter, oldest first. Closing it hands over a slot.
	queue list.List
	// newestNext says which end is served next.
	newestNext bool
}

// acquire waits for a slot. On an error none is held.
func (s *slots) acquire(ctx context.Context) error {
	s.mu.Lock()
	if s.free > 0 {
		s.free--
		s.mu.Unlock()
		return nil
	}
	granted := make(chan struct{})
	place := s.queue.PushBack(granted)
	s.mu.Unlock()

	select {
	case <-granted:
		return nil
	case <-ctx.Done():
	}
	s.mu.Lock()
	defer s.mu.Unlock()
	select {
	case <-granted:
		s.handOver()
	default:
		s.queue.Remove(place)
	}
	return context.Cause(ctx)
}

func (s *slots) release() {
	s.mu.Lock()
	defer s.mu.Unlock()
	s.handOver()
}

// handOver passes on a slot that was held. It needs the lock.
func (s *slots) handOver() {
	next := s.queue.Front()
	if next == nil {
		s.free++
		return
	}
	if s.newestNext {
		next = s.queue.Back()
	}
	s.newestNext = !s.newestNext
	close(s.queue.Remove(next).(chan struct{}))
}

func (s *slots) waiting() int {
	s.mu.Lock()
	defer s.mu.Unlock()
	return s.queue.Len()
}
