package operation

import (
	"context"
	"time"
)

// checkInterval is how often an operation that holds a slot is checked for having to give it up.
const checkInterval = 100 * time.Millisecond

// request calls then once: when the operation has got a slot, or has been cancelled first.
func (o *Operation) request(then func()) {
	withdraw := o.runner.slots.Request(o.ticket, func() {
		o.hold()
		then()
	})
	// The context ends with the operation, and this with it.
	context.AfterFunc(o.ctx, func() {
		if withdraw() {
			then()
		}
	})
}

// hold notes that the operation has a slot, until its time slice ends or it stalls.
func (o *Operation) hold() {
	o.mu.Lock()
	defer o.mu.Unlock()
	end := time.Now().Add(o.runner.timeSlice)
	var held *time.Timer
	held = time.AfterFunc(checkInterval, func() {
		o.releaseIf(func() bool {
			// A timer that fires late must not end a later time slice.
			if o.held != held {
				return false
			}
			held.Reset(checkInterval)
			return !time.Now().Before(end) || o.isStalled()
		})
	})
	o.held = held
}

func (o *Operation) isStalled() bool { return o.stalled != nil && o.stalled() }

// ReleaseWhile has the operation give up its slot whenever stalled is true. That says that the
// operation waits for a server, and so costs no CPU. nil ends this.
func (o *Operation) ReleaseWhile(stalled func() bool) {
	o.mu.Lock()
	defer o.mu.Unlock()
	o.stalled = stalled
}

// AcquireSlot waits for a slot, unless the operation holds one. The work calls it
// before each step that costs CPU or memory, from any of its goroutines. After a
// cancellation it returns the cause.
func (o *Operation) AcquireSlot() error {
	o.acquiring <- struct{}{}
	defer func() { <-o.acquiring }()

	o.mu.Lock()
	held := o.held != nil
	o.mu.Unlock()
	if !held && o.ctx.Err() == nil {
		answered := make(chan struct{})
		o.request(func() { close(answered) })
		<-answered
	}
	o.releaseIf(o.isStalled)
	return context.Cause(o.ctx)
}

// ReleaseSlot gives up the slot, if one is held.
func (o *Operation) ReleaseSlot() { o.releaseIf(func() bool { return true }) }

// releaseIf gives up the slot if one is held and due, which is called with o.mu held, says so.
func (o *Operation) releaseIf(due func() bool) {
	o.mu.Lock()
	release := o.held != nil && due()
	if release {
		o.held.Stop()
		o.held = nil
	}
	o.mu.Unlock()
	if release {
		o.runner.slots.Release()
	}
}
