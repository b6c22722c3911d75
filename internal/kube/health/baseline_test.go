package health

import (
	"fmt"
	"testing"
	"time"

	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"

	"github.com/providerhelm/provider-helm/test/harness"
)

func TestADeploymentsEarlierFailure(t *testing.T) {
	t.Parallel()
	exceeded := func(generation int, after time.Duration) string {
		return fmt.Sprintf(`observedGeneration: %d, conditions: [{type: Progressing, status: "False", reason: ProgressDeadlineExceeded, lastUpdateTime: %q}]`,
			generation, time.Now().Add(after).UTC().Format(time.RFC3339))
	}
	for name, tc := range map[string]struct {
		reason, before, live string
		earlier              bool
	}{
		"Kept":      {reason: "The controller has seen the spec, and kept the condition.", before: exceeded(1, -time.Hour), live: exceeded(2, -time.Hour), earlier: true},
		"OldClock":  {reason: "The deadline that passed just after the write was the earlier spec's.", before: oneReady, live: exceeded(2, time.Minute), earlier: true},
		"OnceAgain": {reason: "The new spec has had its time.", before: exceeded(1, -time.Hour), live: exceeded(2, time.Hour)},
	} {
		t.Run(name, func(t *testing.T) {
			f := setUp(t)
			before := f.with(deployment, tc.before)
			f.Patch(t, harness.RefTo(before), `spec: {progressDeadlineSeconds: 3000}`)
			baseline := NewBaseline(before, f.live(before), nil)
			f.setStatus(before, tc.live)
			if got := baseline.FailedEarlier(f.live(before)); got != tc.earlier {
				t.Errorf("%s\ngot %t", tc.reason, got)
			}
		})
	}
}

func TestACustomResourcesEarlierFailure(t *testing.T) {
	f := setUp(t)
	stalled := func(generation int, fields string) *unstructured.Unstructured {
		return f.decode(fmt.Sprintf(`{apiVersion: example.org/v1, kind: Widget, metadata: {name: w, generation: %d},
			status: {conditions: [{type: Stalled, status: "True", %s}]}}`, generation, fields))[0]
	}
	baseline := NewBaseline(stalled(1, "message: a"), stalled(2, "message: a"), nil)
	for fields, want := range map[string]bool{"message: a": true, "message: b": false, "message: a, observedGeneration: 2": false} {
		if got := baseline.FailedEarlier(stalled(2, fields)); got != want {
			t.Errorf("with %s: want %t, got %t", fields, want, got)
		}
	}
}
