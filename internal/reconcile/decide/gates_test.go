package decide_test

import (
	"cmp"
	"testing"
	"time"

	xpv2 "github.com/crossplane/crossplane/apis/v2/core/v2"
	gocmp "github.com/google/go-cmp/cmp"
	corev1 "k8s.io/api/core/v1"

	"github.com/providerhelm/provider-helm/apis/common"
	"github.com/providerhelm/provider-helm/internal/clients/helm/revision"
	"github.com/providerhelm/provider-helm/internal/reconcile/decide"
	"github.com/providerhelm/provider-helm/internal/reconcile/decide/window"
)

// This file is the model's part for waitFor, targetFieldRef, rollout and windows.

const soak = 10 * time.Minute

var proved = &decide.Shortfall{Name: "canary", Stage: decide.Proved}

// nightly is open for so short a time that every retry falls outside it.
var nightly, afternoons = minuteAt("0 3 * * *"), minuteAt("0 15 * * *")

func minuteAt(schedule string) window.Set {
	w, err := window.Parse(schedule, "1m", "")
	if err != nil {
		panic(err)
	}
	return window.Set{w}
}

func (w *world) windowOpen() bool {
	return len(w.spec.Windows) == 0 || w.now.Hour() == 3 && w.now.Minute() == 0
}

func (w *world) canarySoaked() bool {
	c := w.gates.Furthest
	return w.spec.Rollout == nil || c != nil && c.Stage == decide.Proved
}

// gate does what one of the model's events for gates stands for.
func (w *world) gate(event string) {
	switch event {
	case "window":
		w.spec.Windows = nightly
	case "rollout":
		w.spec.Rollout = &decide.Rollout{Follows: true, Soak: soak}
	case "canary fails":
		w.gates.Furthest = &decide.Shortfall{Name: "canary", Stage: decide.Troubled, Why: "is unhealthy"}
	case "awaited object":
		w.spec.WaitsForObjects, w.gates.Object = true, &decide.Problem{Reason: common.ReasonWaitingForObject, Message: "it is not there"}
	case "missing field":
		w.spec.Invalid, w.spec.InvalidReason = "it is not there", common.ReasonWaitingForObject
	}
	if event == "window" || event == "rollout" {
		w.touch()
	}
}

// openGate lets the world do what a wait with no end in time is for, and reports whether x is one.
func (w *world) openGate(x decide.Decision) bool {
	switch x.Reason {
	case common.ReasonWaitingForRollout:
		w.gates.Furthest = proved
	case common.ReasonWaitingForObject:
		w.gates.Object, w.spec.Invalid, w.spec.InvalidReason = nil, "", ""
	default:
		return false
	}
	return true
}

func waitsForTurn(x decide.Decision) bool {
	return x.Reason == common.ReasonWaitingForRollout || x.Reason == common.ReasonWaitingForWindow
}

func (w *world) auditGates(x decide.Decision) {
	deploys := x.Starts() && (x.Action == decide.Install || x.Action == decide.Upgrade)
	if deploys {
		w.require(w.gates.Object == nil && w.spec.Invalid == "", "a deploy waits for the target's objects")
		retry := w.begun || w.matches() && w.history.Last().Test == revision.TestFailed
		w.require(x.Action == decide.Install || w.firstInstall() || retry || w.windowOpen() && w.canarySoaked(), "an upgrade starts only in its turn")
	}
	if waitsForTurn(x) {
		w.require(w.spec.Goal == decide.Present && w.spec.RollbackTo == "" && !w.history.Absent() && !w.firstInstall(), "only an upgrade waits for its turn")
		w.require(w.failedAttempts == 0, "a retry does not wait for its turn")
		last := w.history.Last()
		repairable := w.drifted && w.spec.Drift == common.DriftCorrect && last.State == revision.Deployed && last.Owner == us
		w.require(!repairable || x.Action == decide.Repair, "a repair does not wait for an upgrade's turn")
		justEdited := w.now.Sub(w.state.ChangedAt) < 30*time.Second
		w.require(!w.windowOpen() || !w.canarySoaked() || justEdited, "an upgrade starts as soon as it has its turn")
		w.require(x.Reason != common.ReasonWaitingForWindow || x.Timing == decide.BackingOff || x.Until.Hour() == 3 && x.Until.Minute() == 0 && x.Until.Sub(w.now) < 24*time.Hour, "a wait for a window ends when it opens")
		w.require(x.Failure != "" || x.Error != nil || w.status.GetCondition(xpv2.TypeSynced).Status == corev1.ConditionTrue, "waiting is no error")
	}
	if told := w.status.AtProvider.Rollout; told != nil && told.ID != "" {
		w.require(w.status.GetCondition(xpv2.TypeReady).Status == corev1.ConditionTrue && told.ID == w.state.Seen.Version, "later waves are told only of what is Ready")
	}
	// Failed tests are retried with a revision, whoever made the one that was tested.
	w.begun = deploys || x.Action == decide.Test || w.begun && x.Action != decide.Nothing
}

// upgradeDue returns a world whose release is deployed, and whose spec has just got another chart.
func upgradeDue(events ...string) *world {
	w := newWorld([]shape{{state: revision.Deployed}}, setting{spec: decide.Desired{May: manage, Remediation: strategies[2]}})
	w.settle()
	for _, e := range events {
		w.gate(e)
	}
	w.edit(payload{chart: "c2", values: "v1"})
	return w
}

// next makes passes until one starts no download.
func (w *world) next() decide.Decision {
	for {
		if x := w.pass(); x.Action != decide.Resolve {
			return x
		}
	}
}

func TestGates(t *testing.T) {
	t.Parallel()
	force := func(w *world) { w.spec.Labels.Force, w.begun = "token", true }
	openWindow := func(w *world) { w.now = epoch.Add(3 * time.Hour) }
	failAndRollBack := func(w *world) {
		w.script = []outcome{fails}
		w.settle()
		w.now = w.now.Add(time.Hour)
	}
	failAndKeep := func(w *world) {
		w.spec.Remediation = decide.Remediation{}
		failAndRollBack(w)
	}
	edit := func(w *world, chart string) {
		w.edit(payload{chart: chart, values: "v1"})
		w.reset()
	}
	cases := map[string]struct {
		reason string
		events []string
		story  func(*world)
		want   xpv2.ConditionReason
	}{
		"Forced":           {"force-upgrade passes both gates.", []string{"window", "rollout"}, force, common.ReasonUpgrading},
		"ForcedButAwaited": {"It does not pass waitFor.", []string{"awaited object"}, force, common.ReasonWaitingForObject},
		"ForcedOnce": {"A forced upgrade that failed opens no gate for the next change.", []string{"window"}, func(w *world) {
			force(w)
			failAndRollBack(w)
			edit(w, "c3")
		}, common.ReasonWaitingForWindow},
		"AskedForAgain": {"An upgrade that was given up has to wait when it is asked for again.", []string{"window"}, func(w *world) {
			failAndRollBack(w)
			edit(w, "c1")
			w.settle()
			edit(w, "c2")
		}, common.ReasonWaitingForWindow},
		"Interrupted": {"An upgrade that has begun is finished, even with no status.", []string{"window"}, func(w *world) {
			openWindow(w)
			w.script = []outcome{cancelled}
			w.next()
			w.now = w.now.Add(time.Hour)
			w.loseStatus()
		}, common.ReasonUpgrading},
		"RetryOnRequest": {"A reconcile request retries a failed upgrade at once, though it starts a new budget.", []string{"window"}, func(w *world) {
			failAndKeep(w)
			w.spec.InputsHash, w.spec.RetryKey, w.spec.InputVersion = "requested", "requested", "requested"
			w.reset()
		}, common.ReasonUpgrading},
		"ChangeAfterFailure": {"Another chart is no retry.", []string{"window"}, func(w *world) {
			failAndKeep(w)
			edit(w, "c3")
		}, common.ReasonWaitingForWindow},
		"ApprovedAhead": {"The plan is made while the window is closed.", []string{"window"}, func(w *world) { w.spec.Manual = true }, common.ReasonPlanning},
		"Cycle": {"A cycle is an error.", []string{"rollout"}, func(w *world) {
			w.gates = decide.Gates{Furthest: &decide.Shortfall{Name: "b", Stage: decide.Behind}, Cycle: "a → b → a"}
		}, common.ReasonDependencyCycle},
	}
	for name, tc := range cases {
		w := upgradeDue(tc.events...)
		tc.story(w)
		if x := w.next(); x.Reason != tc.want || w.broken != "" {
			t.Errorf("%s: %s\nwant %s, got %s (%s); broken rule: %s", name, tc.reason, tc.want, x.Reason, x.Message, cmp.Or(w.broken, "none"))
		}
	}
}

func TestDriftIsRepairedWhileAnUpgradeWaits(t *testing.T) {
	t.Parallel()
	for event, reason := range map[string]xpv2.ConditionReason{
		"window": common.ReasonWaitingForWindow, "rollout": common.ReasonWaitingForRollout, "awaited object": common.ReasonWaitingForObject,
	} {
		w := upgradeDue(event)
		w.spec.Drift, w.drifted = common.DriftCorrect, true
		for _, want := range []decide.Action{decide.Repair, decide.Wait} {
			x := w.next()
			if ready := w.status.GetCondition(xpv2.TypeReady); x.Action != want || ready.Reason != reason || w.broken != "" {
				t.Errorf("%s: want %s with the reason %s, got %s with %s; broken rule: %s", event, want, reason, x.Action, ready.Reason, cmp.Or(w.broken, "none"))
			}
		}
	}
}

func TestNothingHoldsAnUngatedSpec(t *testing.T) {
	t.Parallel()
	w := upgradeDue()
	w.script = []outcome{fails}
	w.settle()
	for _, event := range []string{"window", "rollout", "awaited object"} {
		w.gate(event)
	}
	w.spec.Manual, w.order = true, decide.Order{Dependencies: []decide.Peer{{Name: "missing"}}}
	w.spec = w.spec.Ungated()
	if x := w.next(); x.Action != decide.Upgrade || !x.Starts() {
		t.Errorf("want an upgrade, got %s: %s", x.Action, x.Message)
	}
}

func TestAQueuedUpgradeLosesItsTurn(t *testing.T) {
	t.Parallel()
	opens := epoch.Add(3 * time.Hour)
	type want struct {
		Cancel bool
		Until  time.Time
	}
	for name, tc := range map[string]struct {
		meanwhile func(*world)
		want      want
	}{
		"StillItsTurn": {func(*world) {}, want{Until: opens.Add(time.Minute)}},
		"WindowCloses": {func(w *world) { w.now = opens.Add(time.Minute) }, want{true, opens.Add(24 * time.Hour)}},
		"CanaryFails":  {func(w *world) { w.gate("canary fails") }, want{Cancel: true}},
		"EditedToWait": {func(w *world) {
			w.spec.Windows = afternoons
			w.touch()
		}, want{true, opens.Add(12 * time.Hour)}},
		"InputMissingForAMoment": {func(w *world) {
			w.gate("missing field")
			w.spec.InputVersion = "without the field"
		}, want{Until: opens.Add(time.Minute)}},
		"AlreadyBegun": {func(w *world) {
			w.plant(shape{state: revision.PendingUpgrade}, w.want)
			w.now = opens.Add(time.Hour)
			w.gate("canary fails")
		}, want{}},
	} {
		w := upgradeDue("window", "rollout")
		w.spec.HasHooks = name == "WindowCloses"
		w.now, w.gates.Furthest = opens, proved
		w.pass()
		started := w.decide(nil)
		if w.state = w.state.Started(w.spec, started); !started.Until.Equal(opens.Add(time.Minute)) {
			t.Errorf("%s: want another pass when the window closes, got one at %s", name, started.Until)
		}
		tc.meanwhile(w)
		x := w.decide(&decide.Progress{})
		if diff := gocmp.Diff(tc.want, want{x.Timing == decide.Outdated, x.Until}); diff != "" || x.Action != decide.Upgrade {
			t.Errorf("%s: %s: -want +got:\n%s", name, x.Action, diff)
		}
	}
}
