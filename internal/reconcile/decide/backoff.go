package decide

import (
	"cmp"
	"maps"
	"time"

	"github.com/providerhelm/provider-helm/apis/common"
)

const (
	maxBackoff = 30 * time.Minute
	// freeRuns is how often an action may succeed for the same inputs before it backs off.
	// So an occasional change by hand is undone at once.
	freeRuns       = 2
	maxRepeatDelay = 10 * time.Minute
	// repeatNotice is how long after its delay a repeated action is still reported, so that
	// Synced does not flicker each time that the action runs.
	repeatNotice = 5 * time.Second
)

// Keys of Backoffs that are no operation.
const (
	// reading is the pass's own reading of inputs, target and objects.
	reading Action = "Read"
	// beforeRestart holds an error that an earlier process left in status.
	beforeRestart Action = "BeforeRestart"
)

// Backoffs holds one for each action. They are separate, so that a failing download
// does not reset the delay of a failing repair.
//
// The rule: an action that is due again for the same inputs waits longer each time,
// whether it failed or seemed to work.
type Backoffs map[Action]Backoff

// A Backoff is how the latest runs of one action went.
type Backoff struct {
	// Failures counts the errors in a row, and Error is the last.
	Failures int
	Error    *Problem
	// Runs counts the recent successes with the chart whose hash is Content.
	Runs    int
	Content string
	// At is when the last run ended, and Until when the next may start.
	At, Until time.Time
}

// Delay returns first, doubled for each try after the first, up to limit.
func Delay(first, limit time.Duration, tries int) time.Duration {
	d := first
	for i := 1; i < tries && d < limit; i++ {
		d *= 2
	}
	return min(d, max(limit, first))
}

func errorDelay(failures int) time.Duration { return Delay(time.Second, time.Minute, failures) }

func repeatDelay(runs int) time.Duration {
	if runs <= freeRuns {
		return 0
	}
	return Delay(time.Second, maxRepeatDelay, runs-freeRuns)
}

// Restored returns the backoffs of a process that finds an error in status. The error
// stays in view while the action is tried again.
func Restored(p Problem) Backoffs {
	if p.Reason == common.ReasonChartUnavailable {
		return Backoffs{Resolve: {Error: &p}}
	}
	return Backoffs{beforeRestart: {Error: &p}}
}

// after takes in the result of an operation.
func (all Backoffs) after(op Operation, r Result, now time.Time) Backoffs {
	b := all[op.Action]
	switch r.Outcome {
	case RevisionFailed:
		// Remediation has its own delay, which the spec sets.
		return nil
	case Errored:
		b.Failures++
		b.Error, b.Until = errorOf(op, r.Error), now.Add(errorDelay(b.Failures))
		if r.PastLimit {
			// Each try costs all the memory or time that the limit allows.
			b.Until = now.Add(Delay(5*time.Minute, maxBackoff, b.Failures))
		}
	default:
		// The count starts again after a quiet time. That is several delays long, because
		// the other writer may be waiting for a backoff like this one.
		if b.Content != op.Facts.Content || now.Sub(b.At) > 4*repeatDelay(b.Runs)+time.Minute {
			b.Runs = 0
		}
		// Downloads and hooks are repeated on purpose, at the spec's intervals.
		if r.Outcome != Skipped && op.Action != Resolve && op.Action != RunHooks {
			b.Runs++
		}
		b = Backoff{Runs: b.Runs, Content: op.Facts.Content, Until: now.Add(repeatDelay(b.Runs))}
	}
	b.At = now
	all = all.with(op.Action, b)
	if op.Action != Resolve {
		delete(all, beforeRestart)
	}
	return all
}

func errorOf(op Operation, message string) *Problem {
	switch op.Action {
	case Resolve:
		return &Problem{common.ReasonChartUnavailable, message}
	case DryRun:
		return &Problem{common.ReasonMoveBlocked, "a dry run of the new release failed, so the old one is kept: " + message}
	default:
		return &Problem{common.ReasonOperationFailed, message}
	}
}

func (all Backoffs) with(a Action, b Backoff) Backoffs {
	out := make(Backoffs, len(all)+1)
	maps.Copy(out, all)
	out[a] = b
	return out
}

// withoutDelays lets every action run at once. Errors stay in view until it has.
func (all Backoffs) withoutDelays() (out Backoffs) {
	for a, b := range all {
		if b.Error != nil {
			out = out.with(a, Backoff{Failures: b.Failures, Error: b.Error, At: b.At})
		}
	}
	return out
}

// withoutErrors forgets the errors of all actions but the one given.
func (all Backoffs) withoutErrors(except Action) Backoffs {
	for a, b := range all {
		if b.Error != nil && a != except {
			all = all.with(a, Backoff{Runs: b.Runs, Content: b.Content, At: b.At})
		}
	}
	return all
}

// timingOf says whether an action has to wait because it has run too recently, and when the next
// backoff ends that bears on it.
func timingOf(d *Desired, now time.Time, m *State, a Action) (Timing, time.Time) {
	ahead := func(t time.Time) time.Time {
		if now.Before(t) {
			return t
		}
		return time.Time{}
	}
	until := ahead(m.Backoffs[a].Until)
	if a.deploys() {
		until = earliest(until, ahead(m.Feedback.Until))
	}
	next := earliest(until, ahead(m.Backoffs[Resolve].Until))
	if until.IsZero() || d.ungated {
		return Due, next
	}
	return BackingOff, next
}

// standingError returns the latest error that still stands or, failing that, says that an action keeps
// being due again, and why. The time is when that notice ends, or zero.
func standingError(now time.Time, m *State, step Step) (problem *Problem, ends time.Time) {
	var latest Backoff
	problem = m.Feedback.problem(step)
	for a, b := range m.Backoffs {
		if b.isLaterErrorThan(latest) {
			latest = b
		}
		// Repeated drift is reported by the Drifted condition.
		repeats := b.Runs > freeRuns && a != Repair && a != reading
		if end := b.Until.Add(repeatNotice); repeats && now.Before(end) {
			problem = &Problem{common.ReasonAnotherWriter, "another writer keeps changing the Helm release, so the provider backs off: " +
				"look for a second control plane with this Release, or a pipeline that runs helm"}
			ends = earliest(ends, end)
		}
	}
	return cmp.Or(latest.Error, problem), ends
}

// isLaterErrorThan orders errors of one moment by their text, so that the same one is always shown.
func (b Backoff) isLaterErrorThan(other Backoff) bool {
	switch {
	case b.Error == nil || other.Error == nil:
		return b.Error != nil
	case b.At.Equal(other.At):
		return b.Error.Message < other.Error.Message
	default:
		return b.At.After(other.At)
	}
}

// A readOutcome is how a pass's own reading has gone.
type readOutcome int

const (
	readDone readOutcome = iota
	readFailed
	// readUnwatched has found something to wait for, and no watch tells when that is over.
	readUnwatched
)

func unwatchedIf(unwatched bool) readOutcome {
	if unwatched {
		return readUnwatched
	}
	return readDone
}

// afterReading takes in a pass's reading, and returns when to read again, or zero.
func (all Backoffs) afterReading(now time.Time, outcome readOutcome) (Backoffs, time.Time) {
	switch b := all[reading]; {
	case outcome == readFailed:
		b.Failures++
		return all.with(reading, b), now.Add(errorDelay(b.Failures))
	case outcome == readUnwatched:
		b = Backoff{Runs: b.Runs + 1}
		return all.with(reading, b), now.Add(Delay(time.Second, 15*time.Second, b.Runs))
	case b != Backoff{}:
		return all.with(reading, Backoff{}), time.Time{}
	default:
		return all, time.Time{}
	}
}
