package operation_test

import (
	"context"
	"strconv"
	"strings"
	"sync/atomic"
	"testing"
	"testing/synctest"
	"time"

	"github.com/crossplane/crossplane-runtime/v2/pkg/logging"
	"github.com/google/go-cmp/cmp"
	"github.com/pkg/errors"

	"github.com/providerhelm/provider-helm/internal/schedule/fair"
	"github.com/providerhelm/provider-helm/internal/schedule/operation"
)

const timeSlice = time.Minute

var errCause = errors.New("cause")

// A fixture is a started Runner on a fake clock.
type fixture struct {
	*operation.Runner
	shutdown context.CancelFunc
	stopped  atomic.Bool
	// working counts the operations of occupy that have got a slot and not ended.
	working atomic.Int64
}

func withRunner(t *testing.T, slots int, test func(*testing.T, *fixture)) {
	t.Helper()
	synctest.Test(t, func(t *testing.T) {
		ctx, cancel := context.WithCancel(t.Context())
		defer cancel()
		f := &fixture{Runner: operation.NewRunner(slots, timeSlice, logging.NewNopLogger()), shutdown: cancel}
		go func() { f.stopped.Store(f.Start(ctx) == nil) }()
		test(t, f)
	})
}

// run starts work, and returns once all operations are blocked or have ended.
func (f *fixture) run(key string, work func(context.Context, *operation.Operation) error) *operation.Operation {
	defer synctest.Wait()
	return f.Run(key, func() {}, work)
}

// occupy starts work that takes a slot and goes on until it is cancelled.
func (f *fixture) occupy(key string) *operation.Operation {
	return f.run(key, func(ctx context.Context, op *operation.Operation) error {
		if err := op.AcquireSlot(); err != nil {
			return err
		}
		f.working.Add(1)
		defer f.working.Add(-1)
		<-ctx.Done()
		return context.Cause(ctx)
	})
}

func (f *fixture) expect(t *testing.T, when string, working, queued int64) {
	t.Helper()
	synctest.Wait()
	if w, q := f.working.Load(), f.Queued(); w != working || q != queued {
		t.Errorf("%s: %d work and %d are queued, want %d and %d", when, w, q, working, queued)
	}
}

func TestAKeyIsTakenUntilItsWorkHasReallyStopped(t *testing.T) {
	withRunner(t, 2, func(t *testing.T, f *fixture) {
		finish := make(chan struct{})
		first := f.run("a", func(context.Context, *operation.Operation) error {
			<-finish
			return nil
		})
		first.Cancel(errCause)
		if f.occupy("a") != nil || f.Running("a") != first {
			t.Error("a second operation started under a key whose first is still running")
		}
		if f.occupy("b") == nil {
			t.Error("another key was refused")
		}
		close(finish)
		<-first.Done()
		if first.Cancelled() {
			t.Error("work that succeeded counts as cut short")
		}
		if f.Running("a") != nil || f.occupy("a") == nil {
			t.Error("the key is still taken")
		}
	})
}

func TestSlotsBoundTheWork(t *testing.T) {
	withRunner(t, 2, func(t *testing.T, f *fixture) {
		var ops []*operation.Operation
		for i := range 5 {
			ops = append(ops, f.occupy(strconv.Itoa(i)))
		}
		f.expect(t, "at first", 2, 3)

		ops[4].Cancel(errCause)
		f.expect(t, "after a queued one is cancelled", 2, 2)
		ops[0].Cancel(errCause)
		f.expect(t, "after a working one is cancelled", 2, 1)
		for _, op := range []*operation.Operation{ops[0], ops[4]} {
			if <-op.Done(); !op.Cancelled() || !errors.Is(op.Err(), errCause) {
				t.Errorf("got %v, cancelled %t; want the cause of the cancellation", op.Err(), op.Cancelled())
			}
		}
	})
}

func TestOneThatWaitsHoldsNoSlot(t *testing.T) {
	withRunner(t, 1, func(t *testing.T, f *fixture) {
		resume := make(chan struct{})
		waiter := f.run("waiter", func(_ context.Context, op *operation.Operation) error {
			// Neither call counts twice.
			_, _ = op.AcquireSlot(), op.AcquireSlot()
			op.ReleaseSlot()
			op.ReleaseSlot()
			<-resume
			return op.AcquireSlot()
		})
		other := f.occupy("other")
		f.expect(t, "while it waits", 1, 0)
		close(resume)
		f.expect(t, "when it wants to go on", 1, 1)
		other.Cancel(errCause)
		if <-waiter.Done(); waiter.Err() != nil {
			t.Error(waiter.Err())
		}
	})
}

func TestSlowWorkLosesItsSlot(t *testing.T) {
	withRunner(t, 1, func(t *testing.T, f *fixture) {
		slow := f.occupy("slow")
		f.occupy("second")
		f.occupy("third")
		time.Sleep(timeSlice - time.Second)
		f.expect(t, "within the time slice", 1, 2)
		time.Sleep(time.Second)
		f.expect(t, "after the time slice", 2, 1)
		slow.Cancel(errCause)
		f.expect(t, "after it has ended, with no slot to give back", 1, 1)
	})
}

func TestGoroutinesOfOneOperationShareItsNextSlot(t *testing.T) {
	withRunner(t, 2, func(t *testing.T, f *fixture) {
		f.run("parallel", func(ctx context.Context, op *operation.Operation) error {
			_ = op.AcquireSlot()
			time.Sleep(timeSlice + time.Second)
			for range 3 {
				go func() {
					if op.AcquireSlot() == nil {
						f.working.Add(1)
					}
				}()
			}
			<-ctx.Done()
			return nil
		})
		time.Sleep(timeSlice)
		first, second := f.occupy("first"), f.occupy("second")
		time.Sleep(time.Second)
		f.expect(t, "after its time slice", 2, 1)
		first.Cancel(errCause)
		second.Cancel(errCause)
		f.expect(t, "with both slots free", 3, 0)
		f.occupy("third")
		f.expect(t, "with another in the second slot", 4, 0)
	})
}

func TestAPanicEndsOnlyItsOperation(t *testing.T) {
	withRunner(t, 1, func(t *testing.T, f *fixture) {
		op := f.run("a", func(_ context.Context, op *operation.Operation) error {
			_ = op.AcquireSlot()
			panic("boom")
		})
		if <-op.Done(); op.Err() == nil || !strings.Contains(op.Err().Error(), "boom") || op.Cancelled() {
			t.Errorf("got %v, cancelled %t; want the panic as an error", op.Err(), op.Cancelled())
		}
		f.occupy("a")
		f.expect(t, "with the same key and slot", 1, 0)
	})
}

func TestTheCallerIsToldOfProgressAndOfTheEnd(t *testing.T) {
	withRunner(t, 1, func(t *testing.T, f *fixture) {
		var seen []string
		f.Run("a", func() {
			state := "ended"
			if op := f.Running("a"); op != nil {
				state = op.Progress()
			}
			seen = append(seen, state)
		}, func(_ context.Context, op *operation.Operation) error {
			op.Report("one")
			op.Report("two")
			return nil
		})
		synctest.Wait()
		if diff := cmp.Diff([]string{"one", "two", "ended"}, seen); diff != "" {
			t.Errorf("-want +got\n%s", diff)
		}
	})
}

func TestShutdownCancelsAllAndWaitsForThem(t *testing.T) {
	withRunner(t, 1, func(t *testing.T, f *fixture) {
		working, queued := f.occupy("working"), f.occupy("queued")
		var released atomic.Bool
		recorded := make(chan struct{})
		f.run("hook", func(_ context.Context, op *operation.Operation) error {
			<-op.Shutdown().Done()
			released.Store(true)
			<-recorded
			return nil
		}).Cancel(errCause)
		if synctest.Wait(); released.Load() {
			t.Error("a cancellation ended work that is to be left to finish")
		}

		f.shutdown()
		for _, op := range []*operation.Operation{working, queued} {
			if <-op.Done(); !errors.Is(op.Err(), operation.ErrShutdown) {
				t.Errorf("got %v, want ErrShutdown", op.Err())
			}
		}
		if f.occupy("late") != nil {
			t.Error("an operation started after shutdown")
		}
		if !released.Load() || f.stopped.Load() {
			t.Error("the Runner must tell all work to stop, and wait until it has")
		}
		close(recorded)
		if synctest.Wait(); !f.stopped.Load() {
			t.Error("the Runner did not stop")
		}
	})
}

func TestQueuedWorkStartsInItsTenantsTurn(t *testing.T) {
	withRunner(t, 1, func(t *testing.T, f *fixture) {
		first := f.occupy("first")
		var order []string
		ops := map[string]*operation.Operation{}
		for _, key := range []string{"a1", "a2", "a3", "b1", "c1"} {
			ops[key] = f.Queue(key, fair.Ticket{Tenant: key[:1], Arrived: time.Now()}, func() {}, func(_ context.Context, op *operation.Operation) error {
				order = append(order, key)
				return op.AcquireSlot()
			})
		}
		f.expect(t, "while the slot is taken", 1, 5)
		ops["c1"].Cancel(errCause)
		if <-ops["c1"].Done(); !ops["c1"].Cancelled() {
			t.Error("work that was cancelled in the queue does not count as cut short")
		}
		first.Cancel(errCause)
		f.expect(t, "at the end", 0, 0)
		if diff := cmp.Diff([]string{"c1", "a1", "b1", "a3", "a2"}, order); diff != "" {
			t.Error(diff)
		}
	})
}

func TestWorkThatWaitsForASilentServerHoldsNoSlot(t *testing.T) {
	withRunner(t, 1, func(t *testing.T, f *fixture) {
		var stalled atomic.Bool
		hang := func(ctx context.Context, op *operation.Operation) error {
			op.ReleaseWhile(stalled.Load)
			_ = op.AcquireSlot()
			<-ctx.Done()
			return nil
		}
		for i := range 50 {
			f.run(strconv.Itoa(i), hang)
		}
		f.occupy("healthy")
		time.Sleep(time.Second)
		f.expect(t, "while the server answers", 0, 50)
		stalled.Store(true)
		time.Sleep(time.Second)
		if synctest.Wait(); f.working.Load() != 1 {
			t.Error("work for a silent server keeps the others waiting")
		}
	})
}
