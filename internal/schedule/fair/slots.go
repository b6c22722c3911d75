package fair

import (
	"context"
	"sync"
)

// Slots is a semaphore whose waiters are served in the order of a Queue. It is safe for concurrent use.
type Slots struct {
	mu    sync.Mutex
	free  int
	queue Queue[*claim]
}

// A claim waits for a slot.
type claim struct{ grant func() }

// NewSlots returns count free slots.
func NewSlots(count int) *Slots { return &Slots{free: count} }

// Waiting returns the number of requests that have no slot yet.
func (s *Slots) Waiting() int {
	s.mu.Lock()
	defer s.mu.Unlock()
	return s.queue.Len()
}

// Request calls grant, which must not block, once a slot is the caller's. withdraw reports
// whether the request was still waiting, in which case grant is never called.
func (s *Slots) Request(t Ticket, grant func()) (withdraw func() bool) {
	c := &claim{grant: grant}
	if s.takeOrQueue(c, t) {
		grant()
	}
	return func() bool {
		s.mu.Lock()
		defer s.mu.Unlock()
		return s.queue.Remove(c)
	}
}

func (s *Slots) takeOrQueue(c *claim, t Ticket) (taken bool) {
	s.mu.Lock()
	defer s.mu.Unlock()
	if s.free == 0 {
		s.queue.Push(c, t)
		return false
	}
	s.free--
	return true
}

// Acquire waits for a slot. If ctx ends first, it returns the cause.
func (s *Slots) Acquire(ctx context.Context, t Ticket) error {
	if ctx.Err() != nil {
		return context.Cause(ctx)
	}
	granted := make(chan struct{})
	withdraw := s.Request(t, func() { close(granted) })
	select {
	case <-granted:
		return nil
	case <-ctx.Done():
		if !withdraw() {
			s.Release()
		}
		return context.Cause(ctx)
	}
}

// TryAcquire takes a slot if one is free.
func (s *Slots) TryAcquire() bool {
	s.mu.Lock()
	defer s.mu.Unlock()
	if s.free == 0 {
		return false
	}
	s.free--
	return true
}

// Release gives a slot to the request whose turn it is, or else frees it.
func (s *Slots) Release() {
	s.mu.Lock()
	if s.queue.Len() == 0 {
		defer s.mu.Unlock()
		s.free++
		return
	}
	next := s.queue.Pop()
	s.mu.Unlock()
	next.grant()
}
