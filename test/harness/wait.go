package harness

import (
	"testing"
	"time"
)

// Timeout bounds every wait. It only has to tell "never" from "on a very busy
// machine"; speed is for the benchmarks to judge. It stays below the five
// minutes that waitTimeout and a hook's timeout default to, so that neither
// running out can pass for the event that a test waits for.
const Timeout = 4 * time.Minute

// Eventually calls check until it returns nil, and fails the test with its last
// error after Timeout.
func Eventually(t testing.TB, check func() error) {
	t.Helper()
	deadline := time.Now().Add(Timeout)
	for pause := 25 * time.Millisecond; ; pause = min(pause*3/2, 400*time.Millisecond) {
		err := check()
		if err == nil {
			return
		}
		if time.Now().After(deadline) {
			t.Fatalf("after %s: %v", Timeout, err)
		}
		time.Sleep(pause)
	}
}

// Consistently calls check for d, and fails the test on its first error.
func Consistently(t testing.TB, d time.Duration, check func() error) {
	t.Helper()
	for start := time.Now(); ; time.Sleep(150 * time.Millisecond) {
		elapsed := time.Since(start)
		if err := check(); err != nil {
			t.Fatalf("held for only %s of %s: %v", elapsed.Round(time.Millisecond), d, err)
		}
		if elapsed >= d {
			return
		}
	}
}
