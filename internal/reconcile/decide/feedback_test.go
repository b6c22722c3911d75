package decide

import (
	"strconv"
	"testing"
	"time"

	"github.com/google/go-cmp/cmp"
)

func TestDeploysThatChangeTheirOwnInputBackOff(t *testing.T) {
	const s = time.Second
	for name, tc := range map[string]struct {
		// after is how long after each deploy the field changes, and during has it change while the deploy runs too.
		after  time.Duration
		during bool
		// requestAt is the round in which someone asks for a reconcile.
		requestAt int
		want      []time.Duration
	}{
		"a change that follows each deploy":      {after: s, want: []time.Duration{0, 0, 5 * s, 10 * s, 20 * s}},
		"two changes count as one round":         {during: true, want: []time.Duration{0, 0, 5 * s, 10 * s, 20 * s}},
		"changes long after a deploy":            {after: time.Hour, want: []time.Duration{0, 0, 0, 0, 0}},
		"a reconcile request starts a new count": {after: s, requestAt: 4, want: []time.Duration{0, 0, 5 * s, 0, 0}},
	} {
		now, version := time.Unix(0, 0), 0
		d, state := Desired{Generation: 1}, State{}
		change := func(field bool) {
			version++
			d.InputVersion = strconv.Itoa(version)
			if field {
				d.TargetFields = map[string]string{"set[0].valueFrom": d.InputVersion}
			}
			state = state.Advance(d, nil, now)
		}
		change(true)
		var got []time.Duration
		for round := 1; round <= len(tc.want); round++ {
			state = state.Started(d, Decision{Step: Step{Action: Upgrade}})
			if tc.during {
				change(true)
			}
			state = state.Advance(d, &Result{}, now)
			now = now.Add(tc.after)
			change(true)
			if round == tc.requestAt {
				change(false)
			}
			var delay time.Duration
			timing, until := timingOf(&d, now, &state, Upgrade)
			if timing == BackingOff {
				delay = until.Sub(now)
			}
			if problem, _ := standingError(now, &State{Feedback: state.Feedback}, Step{Action: Upgrade}); (problem != nil) != (timing == BackingOff) {
				t.Errorf("%s: round %d has the timing %d, and the problem %v", name, round, timing, problem)
			}
			got, now = append(got, delay), now.Add(delay)
		}
		if diff := cmp.Diff(tc.want, got); diff != "" {
			t.Errorf("%s: -want +got\n%s", name, diff)
		}
	}
}
