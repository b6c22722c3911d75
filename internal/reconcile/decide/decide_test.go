package decide_test

import (
	"testing"
	"time"

	xpv2 "github.com/crossplane/crossplane/apis/v2/core/v2"
	"github.com/google/go-cmp/cmp"

	"github.com/providerhelm/provider-helm/apis/common"
	"github.com/providerhelm/provider-helm/internal/clients/helm/revision"
	"github.com/providerhelm/provider-helm/internal/reconcile/decide"
)

type arguments struct {
	decide.Desired
	decide.Observed
	decide.State
}

func (a *arguments) decide() decide.Decision {
	x, _ := decide.Decide(a.Desired, a.Observed, a.State)
	return x
}

// move makes the spec name an empty place.
func (a *arguments) move() {
	a.Recorded, a.Former, a.OnMove = &places[0], new(a.Wanted), common.MoveUninstall
	a.Target, a.Wanted = places[1], decide.Release{Place: places[1]}
}

// These are the inputs that the model leaves out, and the exact times.
func TestDecide(t *testing.T) {
	t.Parallel()
	type want struct {
		Action decide.Action
		Reason xpv2.ConditionReason
		In     time.Duration
	}
	applied := func(a *arguments, ago time.Duration) {
		a.HasHooks, a.HookInterval = true, time.Hour
		a.HookRun = &common.Apply{Phase: common.ApplySucceeded, Operation: common.OperationNone, FinishedAt: common.At(epoch.Add(-ago))}
	}
	cases := map[string]struct {
		reason string
		edit   func(*arguments)
		want   want
	}{
		"Corrupt": {
			"A record that cannot be read is not guessed at.",
			func(a *arguments) { a.Wanted.Summary.Corrupt = "damaged" },
			want{decide.Stall, common.ReasonCorruptRecord, 0},
		},
		"CorruptOnDeletion": {
			"Its objects are unknown, so deleting it would strand them.",
			func(a *arguments) { a.Goal, a.Wanted.Summary.Corrupt = decide.Deleted, "damaged" },
			want{decide.Stall, common.ReasonCorruptRecord, 0},
		},
		"CorruptButUninstalled": {
			"An install needs nothing of an uninstalled record.",
			func(a *arguments) {
				a.Wanted.History[0].State, a.Wanted.Summary.Corrupt = revision.Uninstalled, "damaged"
			},
			want{decide.Install, common.ReasonInstalling, 0},
		},
		"AdoptionHeld": {
			"Taking over a release never changes its chart unasked.",
			func(a *arguments) {
				a.Wanted.History[0].Facts, a.Wanted.Summary.Version, a.Chart.Version = revision.Facts{}, "2.0.0", "1.0.0"
			},
			want{decide.Stall, common.ReasonAdoptionHeld, 0},
		},
		"ForeignLock": {
			"A person's operation gets waitTimeout and a minute.",
			func(a *arguments) {
				a.Wanted.History[0].State, a.Wanted.Summary.Started = revision.PendingUpgrade, epoch.Add(-2*time.Minute)
			},
			want{decide.Wait, common.ReasonLocked, 4 * time.Minute},
		},
		"ForeignLockFromTheFuture": {
			"A clock that is ahead does not make the wait longer.",
			func(a *arguments) {
				a.Wanted.History[0].State, a.Wanted.Summary.Started = revision.PendingUpgrade, epoch.Add(24*time.Hour)
				a.LockedVersion, a.LockedSince = "uid/", epoch.Add(-2*time.Minute)
			},
			want{decide.Wait, common.ReasonLocked, 4 * time.Minute},
		},
		"LiveHeartbeat": {
			"Another process keeps its lock for as long as it shows life.",
			func(a *arguments) {
				a.Wanted.History[0].State, a.Wanted.History[0].Process, a.Wanted.History[0].Heartbeat = revision.PendingUpgrade, "another", epoch.Add(-10*time.Second)
			},
			want{decide.Wait, common.ReasonLocked, 20 * time.Second},
		},
		"OwnLeftover": {
			"Nothing of ours is running, so there is nobody to wait for.",
			func(a *arguments) {
				a.Wanted.History[0].State, a.Wanted.History[0].Process, a.Wanted.History[0].Heartbeat = revision.PendingUpgrade, a.Process, epoch
			},
			want{decide.Unlock, common.ReasonUnlocking, 0},
		},
		"AnotherReleasesLock": {
			"An orphaned Release's operation may still be ending in this process.",
			func(a *arguments) {
				a.Wanted.History[0].State, a.Wanted.History[0].Facts = revision.PendingUpgrade, revision.Facts{Owner: "them", Process: a.Process, Heartbeat: epoch}
			},
			want{decide.Wait, common.ReasonLocked, staleAfter},
		},
		"ApplyAhead": {
			"The next apply is due an interval after the last.",
			func(a *arguments) { applied(a, 20*time.Minute) },
			want{decide.Nothing, common.ReasonAvailable, 40 * time.Minute},
		},
		"ApplyDue": {
			"Hooks run on the interval though nothing changed.",
			func(a *arguments) { applied(a, time.Hour) },
			want{decide.RunHooks, common.ReasonRunningHooks, 0},
		},
		"Refresh": {
			"A deployed release follows a reference that is due to be resolved again.",
			func(a *arguments) { a.Refresh = true },
			want{decide.Resolve, common.ReasonResolving, 0},
		},
		"MoveNeedsItsChart": {
			"The old release is kept until its replacement is at hand.",
			func(a *arguments) { a.move(); a.Chart = nil },
			want{decide.Resolve, common.ReasonResolving, 0},
		},
		"MoveNeedsADryRun": {
			"The old release is kept until the new one is known to be deployable.",
			func(a *arguments) { a.move() },
			want{decide.DryRun, common.ReasonPlanning, 0},
		},
		"SameRecordsAreNoMove": {
			"Another ProviderConfig for the same cluster changes nothing.",
			func(a *arguments) { a.move(); a.Wanted.History = a.Former.History },
			want{decide.Nothing, common.ReasonAvailable, 0},
		},
		"OwnLabelAtBothPlaces": {
			"Moving back to a release that was orphaned still leaves the present one.",
			func(a *arguments) {
				a.move()
				a.Wanted.History, a.DryRunPassed = revision.History{{Number: 1, UID: "orphaned", State: revision.Deployed, Facts: revision.Facts{Owner: us}}}, true
			},
			want{decide.Uninstall, common.ReasonUninstalling, 0},
		},
		"HoldOfAnothersRelease": {
			"A hold adopts nothing.",
			func(a *arguments) { a.RollbackTo, a.Wanted.History[0].Facts = "1", revision.Facts{} },
			want{decide.Stall, common.ReasonAdoptionHeld, 0},
		},
		"PinnedRevisionTrimmed": {
			"The copy that a rollback has made stands in for it.",
			func(a *arguments) {
				a.RollbackTo = "1"
				a.Wanted.History = revision.History{
					{Number: 3, State: revision.Superseded, Facts: revision.Facts{Owner: us, Rollback: true, Base: 1}},
					{Number: 4, State: revision.Deployed, Facts: revision.Facts{Owner: us}},
				}
			},
			want{decide.Rollback, common.ReasonRollingBack, 0},
		},
		"AbandonAhead": {
			"A deletion that fails is given up no later than abandonAfter says.",
			func(a *arguments) {
				a.Goal, a.Wanted.Summary.Corrupt, a.AbandonAfter, a.FailingSince = decide.Deleted, "damaged", time.Hour, epoch.Add(-20*time.Minute)
			},
			want{decide.Stall, common.ReasonCorruptRecord, 40 * time.Minute},
		},
		"ChartFixedInPlace": {
			"New content behind the same reference is a new input.",
			func(a *arguments) {
				a.Wanted.History[0].State, a.Wanted.History[0].Content = revision.Failed, "broken"
				a.Attempts = &common.Attempts{Count: 1, Content: "broken", Record: a.Wanted.History[0].UID, LastAt: common.At(epoch)}
			},
			want{decide.Upgrade, common.ReasonUpgrading, 0},
		},
		"TagMovedAfterApproval": {
			"An approval is for the content that was planned.",
			func(a *arguments) {
				a.Manual, a.Values.Hash = true, "changed"
				a.Plan = a.decide().Plan
				a.Approve, a.Chart = a.Plan.ID, &decide.Chart{Content: "moved"}
			},
			want{decide.Plan, common.ReasonPlanning, 0},
		},
		"RevisionMadeAfterApproval": {
			"An approval is for the revision that was planned against.",
			func(a *arguments) {
				a.Manual, a.Values.Hash = true, "changed"
				a.Plan = a.decide().Plan
				a.Approve, a.Wanted.History[0].UID = a.Plan.ID, "another"
			},
			want{decide.Plan, common.ReasonPlanning, 0},
		},
	}
	for name, tc := range cases {
		t.Run(name, func(t *testing.T) {
			a := &arguments{
				Desired: decide.Desired{Owner: us, May: manage, Target: places[0], Keys: decide.Keys{InputsHash: "inputs"}, Labels: revision.Facts{Source: "source"}, Timeout: 5 * time.Minute},
				Observed: decide.Observed{Now: epoch, Process: "process", StaleAfter: staleAfter, Wanted: decide.Release{
					Place:   places[0],
					History: revision.History{{Number: 1, UID: "uid", State: revision.Deployed, Facts: revision.Facts{Owner: us, Inputs: "inputs", Source: "source"}}},
				}},
				State: decide.State{Chart: &decide.Chart{Content: "content"}},
			}
			tc.edit(a)
			x := a.decide()
			got := want{Action: x.Action, Reason: x.Reason}
			if !x.Until.IsZero() {
				got.In = x.Until.Sub(epoch)
			}
			if diff := cmp.Diff(tc.want, got); diff != "" {
				t.Errorf("%s\n-want +got\n%s", tc.reason, diff)
			}
		})
	}
}

func TestDelay(t *testing.T) {
	t.Parallel()
	cases := map[string]struct {
		first    time.Duration
		failures int
		want     time.Duration
	}{
		"the first failure waits as told":           {time.Second, 1, time.Second},
		"each further one doubles it":               {time.Second, 4, 8 * time.Second},
		"it stops at the limit, without overflow":   {time.Second, 1 << 30, time.Minute},
		"a first wait past the limit is kept whole": {time.Hour, 3, time.Hour},
	}
	for reason, tc := range cases {
		if got := decide.Delay(tc.first, time.Minute, tc.failures); got != tc.want {
			t.Errorf("%s: got %s, want %s", reason, got, tc.want)
		}
	}
}
