// Package fair orders waiting work so that a small batch never sits behind a large one.
package fair

import (
	"cmp"
	"container/list"
	"slices"
	"time"
)

// A Ticket says whose an item of work is.
type Ticket struct {
	// Tenants take turns, and so do the batches of one tenant.
	Tenant, Batch string
	// Arrived is when the change that needs the work was seen. It stays the same through all
	// steps of that work, so that work which has begun is finished first.
	Arrived time.Time
}

// A Queue holds each item once. Within a batch it gives the oldest and the newest item in turn:
// the oldest so that none starves, and the newest because a change that follows a burst may have
// nothing to do with it. The zero value is ready. It is not safe for concurrent use.
type Queue[T comparable] struct {
	tenants turns[turns[batch[T]]]
	entries map[T]*entry[T]
	pushed  uint64
}

type entry[T comparable] struct {
	Ticket
	item T
	// serial orders entries that arrived at the same time.
	serial uint64
}

type batch[T comparable] struct {
	// entries are sorted by arrival.
	entries    []*entry[T]
	newestNext bool
}

func (b *batch[T]) position(e *entry[T]) int {
	i, _ := slices.BinarySearchFunc(b.entries, e, func(x, y *entry[T]) int {
		return cmp.Or(x.Arrived.Compare(y.Arrived), cmp.Compare(x.serial, y.serial))
	})
	return i
}

// Len returns the number of items.
func (q *Queue[T]) Len() int { return len(q.entries) }

// Push adds an item, or gives a new ticket to one that waits.
func (q *Queue[T]) Push(item T, t Ticket) {
	if e := q.entries[item]; e != nil && e.Ticket == t {
		return
	}
	q.Remove(item)
	q.pushed++
	e := &entry[T]{Ticket: t, item: item, serial: q.pushed}
	b := q.tenants.of(t.Tenant).of(t.Batch)
	b.entries = slices.Insert(b.entries, b.position(e), e)
	if q.entries == nil {
		q.entries = map[T]*entry[T]{}
	}
	q.entries[item] = e
}

// Pop removes the item whose turn it is. The Queue must not be empty.
func (q *Queue[T]) Pop() T {
	b := q.tenants.next().next()
	e := b.entries[0]
	if b.newestNext {
		e = b.entries[len(b.entries)-1]
	}
	b.newestNext = !b.newestNext
	q.Remove(e.item)
	return e.item
}

// Remove takes an item out, and reports whether it was waiting.
func (q *Queue[T]) Remove(item T) bool {
	e := q.entries[item]
	if e == nil {
		return false
	}
	delete(q.entries, item)
	batches := q.tenants.of(e.Tenant)
	b := batches.of(e.Batch)
	i := b.position(e)
	if b.entries = slices.Delete(b.entries, i, i+1); len(b.entries) == 0 {
		batches.remove(e.Batch)
	}
	if len(batches.byName) == 0 {
		q.tenants.remove(e.Tenant)
	}
	return true
}

// turns holds named values that take turns.
type turns[V any] struct {
	order  list.List
	byName map[string]*list.Element
}

// of returns the value with this name. A new one takes the last turn.
func (t *turns[V]) of(name string) *V {
	if t.byName == nil {
		t.byName = map[string]*list.Element{}
	}
	if t.byName[name] == nil {
		t.byName[name] = t.order.PushBack(new(V))
	}
	return t.byName[name].Value.(*V)
}

func (t *turns[V]) next() *V {
	first := t.order.Front()
	t.order.MoveToBack(first)
	return first.Value.(*V)
}

func (t *turns[V]) remove(name string) {
	t.order.Remove(t.byName[name])
	delete(t.byName, name)
}
