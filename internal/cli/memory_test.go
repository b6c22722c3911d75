package cli

import (
	"runtime"
	"testing"
)

func TestSoftLimitLeavesRoomForWorkersButNeverLessThanIsHeld(t *testing.T) {
	const mib, limit = 1 << 20, 450
	for name, c := range map[string]struct{ live, overhead, reserved, want int64 }{
		"no worker":                       {live: 20, overhead: 10, want: limit},
		"one worker":                      {live: 20, overhead: 10, reserved: 160, want: 290},
		"workers with more than there is": {live: 20, overhead: 10, reserved: 1024, want: 150},
		"a heap larger than what is left": {live: 200, overhead: 60, reserved: 320, want: 340},
		"a heap that fills the container": {live: 400, overhead: 60, reserved: 160, want: limit},
	} {
		held := heldMemory{live: c.live * mib, overhead: c.overhead * mib}
		if got := held.softLimit(limit*mib, c.reserved*mib); got != c.want*mib {
			t.Errorf("%s: the soft limit is %d MiB, want %d", name, got/mib, c.want)
		}
	}
}

func TestHeldMemoryCountsWhatSurvivesACollection(t *testing.T) {
	const size = 128 << 20
	kept := make([]byte, size)
	runtime.GC()
	if held := readHeld(); held.live < size || held.overhead <= 0 || held.overhead >= size {
		t.Errorf("with %d bytes in use: %+v", size, held)
	}
	runtime.KeepAlive(kept)
	runtime.GC()
	if held := readHeld(); held.live >= size || held.overhead >= size {
		t.Errorf("after freeing %d bytes: %+v", size, held)
	}
}
