package decide

import (
	"fmt"
	"maps"
	"slices"
	"time"

	"github.com/providerhelm/provider-helm/apis/common"
)

const (
	// feedbackWindow is how long after a deploy a change of a target field may be that deploy's doing.
	feedbackWindow = time.Minute
	// firstFeedbackDelay doubles with each further round, up to maxBackoff.
	firstFeedbackDelay = 5 * time.Second
)

// Feedback notices a targetFieldRef to a field that each deploy changes. Every change of an input
// ends the Backoffs, so without it each such deploy would start the next at once.
type Feedback struct {
	// Fields are the TargetFields of the last valid inputs.
	Fields map[string]string
	// Deployed is true from the start of a deploy until the next change of a field.
	// DeployedAt is when that deploy was last seen running.
	Deployed   bool
	DeployedAt time.Time
	// Rounds counts the deploys in a row after which a field changed. Field is the last that did.
	Rounds int
	Field  string
	// Until is when the next deploy may start.
	Until time.Time
}

// feedbackAfter returns the Feedback for a pass with the spec d. s is as the last pass left it.
func (s State) feedbackAfter(d Desired, now time.Time) Feedback {
	f := s.Feedback
	if s.Operation != nil && s.Operation.Action.deploys() {
		f.DeployedAt = now
	}
	if d.Invalid != "" {
		return f
	}
	field := changedField(f.Fields, d.TargetFields)
	otherInputChanged := field == "" && d.InputVersion != s.LastVersion
	unrelated := field != "" && f.Deployed && now.Sub(f.DeployedAt) > feedbackWindow
	if d.Generation != s.LastGeneration || otherInputChanged || unrelated {
		return Feedback{Fields: d.TargetFields}
	}
	f.Fields = d.TargetFields
	if field == "" || !f.Deployed {
		return f
	}
	f.Deployed, f.Rounds, f.Field = false, f.Rounds+1, field
	if f.Rounds > freeRuns {
		f.Until = now.Add(Delay(firstFeedbackDelay, maxBackoff, f.Rounds-freeRuns))
	}
	return f
}

// changedField returns the first field that differs, or "".
func changedField(before, after map[string]string) string {
	for _, field := range slices.Concat(slices.Sorted(maps.Keys(after)), slices.Sorted(maps.Keys(before))) {
		if before[field] != after[field] {
			return field
		}
	}
	return ""
}

// problem says why deploys are delayed, or is nil. It lasts through the download and the deploy
// that follow a delay, so that Synced does not flicker.
func (f Feedback) problem(step Step) *Problem {
	due := step.Action.deploys() || step.Action == Resolve && !step.Steady
	if f.Rounds <= freeRuns || !due {
		return nil
	}
	return &Problem{common.ReasonTargetKeepsChanging, fmt.Sprintf("the provider backs off, because the field that %s.targetFieldRef reads "+
		"has changed after each of the last upgrades: read a field that upgrades leave alone, or set the annotation crossplane.io/reconcile-requested-at to upgrade now", f.Field)}
}
