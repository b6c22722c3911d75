package harness

import (
	"slices"
	"strconv"
	"strings"

	"github.com/pkg/errors"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
)

// A Check says what is wrong with a Release, or returns nil. o is the object as
// just read, and nil if it is gone.
type Check func(r *Release, o *Object) error

// All passes when every check does.
func All(checks ...Check) Check {
	return func(r *Release, o *Object) error {
		for _, check := range checks {
			if err := check(r, o); err != nil {
				return err
			}
		}
		return nil
	}
}

// Ready passes when Ready and Synced are both True for the current generation.
func Ready(r *Release, o *Object) error {
	return All(Condition("Ready", metav1.ConditionTrue), Condition("Synced", metav1.ConditionTrue))(r, o)
}

// NotReady passes when Ready is False and mentions each text.
func NotReady(mentions ...string) Check {
	return Condition("Ready", metav1.ConditionFalse, mentions...)
}

// NotSynced passes when Synced is False and mentions each text.
func NotSynced(mentions ...string) Check {
	return Condition("Synced", metav1.ConditionFalse, mentions...)
}

// Condition passes when a condition has this status for the current generation,
// and each text is in its reason or message.
func Condition(conditionType string, status metav1.ConditionStatus, mentions ...string) Check {
	return func(_ *Release, o *Object) error {
		if o == nil {
			return errors.New("the Release is gone")
		}
		c := o.Condition(conditionType)
		if c.Status != status || c.ObservedGeneration != o.GetGeneration() || !mentionsAll(c.Reason+": "+c.Message, mentions) {
			return errors.Errorf("want %s=%s at generation %d, mentioning %q; got %q at %d, %s: %s",
				conditionType, status, o.GetGeneration(), mentions, c.Status, c.ObservedGeneration, c.Reason, c.Message)
		}
		return nil
	}
}

// Gone passes when the object no longer exists.
func Gone(_ *Release, o *Object) error {
	if o != nil {
		return errors.New("the Release still exists")
	}
	return nil
}

// Field passes when Object.Field(path) is want.
func Field(path, want string) Check {
	return func(r *Release, o *Object) error {
		if got := o.Field(path); got != r.c.Expand(want) {
			return errors.Errorf("want %s = %q, got %q", path, r.c.Expand(want), got)
		}
		return nil
	}
}

// Revision passes when status reports this Helm revision.
func Revision(n int) Check { return Field("status.atProvider.revision", strconv.Itoa(n)) }

// Version passes when status reports this chart version.
func Version(v string) Check { return Field("status.atProvider.version", v) }

// History passes when Helm's storage holds revisions in exactly these states,
// oldest first. With none, it passes when Helm knows no such release.
func History(states ...string) Check {
	return func(r *Release, _ *Object) error {
		if got := r.c.Target.HelmStates(r.c.T, r.HelmNamespace, r.HelmName); !slices.Equal(got, states) {
			return errors.Errorf("want Helm history %v, got %v", states, got)
		}
		return nil
	}
}

// Event passes when one event has each text in its type, reason or message.
func Event(mentions ...string) Check {
	return func(r *Release, _ *Object) error {
		if !slices.ContainsFunc(r.Events(), func(e corev1.Event) bool { return mentionsAll(e.Type+" "+e.Reason+": "+e.Message, mentions) }) {
			return errors.Errorf("no event mentions %q", mentions)
		}
		return nil
	}
}

func mentionsAll(s string, texts []string) bool {
	return !slices.ContainsFunc(texts, func(text string) bool { return !strings.Contains(s, text) })
}
