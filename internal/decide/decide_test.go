package decide_test

import (
	"testing"
	"time"

	xpv2 "github.com/crossplane/crossplane/apis/v2/core/v2"
	"github.com/google/go-cmp/cmp"

	"github.com/providerhelm/provider-helm/apis/common"
	"github.com/providerhelm/provider-helm/internal/decide"
	"github.com/providerhelm/provider-helm/internal/revision"
)

// These are the inputs that the model leaves out, and the exact times.
func TestDecide(t *testing.T) {
	t.Parallel()
	type want struct {
		Action decide.Action
		Reason xpv2.ConditionReason
		In     time.Duration
	}
	applied := func(d *decide.Desired, o *decide.Observed, ago time.Duration) {
		d.Hooks, d.ApplyInterval = true, time.Hour
		o.Apply = &common.Apply{Phase: common.ApplySucceeded, Operation: common.OperationNone, FinishedAt: common.At(epoch.Add(-ago))}
	}
	cases := map[string]struct {
		reason string
		edit   func(*decide.Desired, *decide.Observed)
		want   want
	}{
		"Corrupt": {
			"A record that cannot be read is not guessed at.",
			func(_ *decide.Desired, o *decide.Observed) { o.Record.Corrupt = "damaged" },
			want{decide.Stall, common.ReasonCorruptRecord, 0},
		},
		"CorruptOnDeletion": {
			"Its objects are unknown, so deleting it would strand them.",
			func(d *decide.Desired, o *decide.Observed) { d.Goal, o.Record.Corrupt = decide.Deleted, "damaged" },
			want{decide.Stall, common.ReasonCorruptRecord, 0},
		},
		"CorruptButUninstalled": {
			"An install needs nothing of an uninstalled record.",
			func(_ *decide.Desired, o *decide.Observed) {
				o.History[0].State, o.Record.Corrupt = revision.Uninstalled, "damaged"
			},
			want{decide.Install, common.ReasonInstalling, 0},
		},
		"AdoptionHeld": {
			"Taking over a release never changes its chart unasked.",
			func(_ *decide.Desired, o *decide.Observed) {
				o.Comparison = decide.Comparison{Changes: []string{"chart"}, Hold: "it would be lowered"}
			},
			want{decide.Stall, common.ReasonAdoptionHeld, 0},
		},
		"ForeignLock": {
			"A person's operation gets waitTimeout and a minute.",
			func(_ *decide.Desired, o *decide.Observed) {
				o.History[0].State, o.Record.Started = revision.PendingUpgrade, epoch.Add(-2*time.Minute)
			},
			want{decide.Wait, common.ReasonLocked, 4 * time.Minute},
		},
		"LiveHeartbeat": {
			"Another process keeps its lock for as long as it shows life.",
			func(_ *decide.Desired, o *decide.Observed) {
				o.History[0].State, o.History[0].Process, o.History[0].Heartbeat = revision.PendingUpgrade, "another", epoch.Add(-10*time.Second)
			},
			want{decide.Wait, common.ReasonLocked, 20 * time.Second},
		},
		"OwnLeftover": {
			"Nothing of ours is running, so there is nobody to wait for.",
			func(_ *decide.Desired, o *decide.Observed) {
				o.History[0].State, o.History[0].Process, o.History[0].Heartbeat = revision.PendingUpgrade, o.Process, epoch
			},
			want{decide.Unlock, common.ReasonUnlocking, 0},
		},
		"AnotherReleasesLock": {
			"An orphaned Release's operation may still be ending in this process.",
			func(_ *decide.Desired, o *decide.Observed) {
				o.History[0].State, o.History[0].Facts = revision.PendingUpgrade, revision.Facts{Owner: "them", Process: o.Process, Heartbeat: epoch}
			},
			want{decide.Wait, common.ReasonLocked, staleAfter},
		},
		"ApplyAhead": {
			"The next apply is due an interval after the last.",
			func(d *decide.Desired, o *decide.Observed) { applied(d, o, 20*time.Minute) },
			want{decide.Nothing, common.ReasonAvailable, 40 * time.Minute},
		},
		"ApplyDue": {
			"Hooks run on the interval though nothing changed.",
			func(d *decide.Desired, o *decide.Observed) { applied(d, o, time.Hour) },
			want{decide.RunHooks, common.ReasonRunningHooks, 0},
		},
		"Refresh": {
			"A deployed release follows a reference that is due to be resolved again.",
			func(_ *decide.Desired, o *decide.Observed) { o.Refresh = true },
			want{decide.Resolve, common.ReasonResolving, 0},
		},
		"MoveNeedsItsChart": {
			"The old release is kept until its replacement is at hand.",
			func(d *decide.Desired, o *decide.Observed) { d.Goal, o.Chart = decide.MovedAway, nil },
			want{decide.Resolve, common.ReasonResolving, 0},
		},
		"ChartFixedInPlace": {
			"New content behind the same reference is a new input.",
			func(_ *decide.Desired, o *decide.Observed) {
				o.History[0].State, o.History[0].Content = revision.Failed, "broken"
				o.Attempts = &common.Attempts{Count: 1, Content: "broken", Record: o.History[0].UID, LastAt: common.At(epoch)}
			},
			want{decide.Upgrade, common.ReasonUpgrading, 0},
		},
		"TagMovedAfterApproval": {
			"An approval is for the content that was planned.",
			func(d *decide.Desired, o *decide.Observed) {
				d.Manual, o.Comparison.Changes = true, []string{"values"}
				o.Plan = decide.Decide(*d, *o).Plan
				d.Approve, o.Chart = o.Plan.ID, &decide.Chart{Content: "moved"}
			},
			want{decide.Plan, common.ReasonPlanning, 0},
		},
		"RevisionMadeAfterApproval": {
			"An approval is for the revision that was planned against.",
			func(d *decide.Desired, o *decide.Observed) {
				d.Manual, o.Comparison.Changes = true, []string{"values"}
				o.Plan = decide.Decide(*d, *o).Plan
				d.Approve, o.History[0].UID = o.Plan.ID, "another"
			},
			want{decide.Plan, common.ReasonPlanning, 0},
		},
	}
	for name, tc := range cases {
		t.Run(name, func(t *testing.T) {
			d := decide.Desired{Owner: us, May: manage, Inputs: "inputs", Timeout: 5 * time.Minute}
			o := decide.Observed{
				Now: epoch, Process: "process", StaleAfter: staleAfter, Chart: &decide.Chart{Content: "content"},
				History: revision.History{{Number: 1, UID: "uid", State: revision.Deployed, Facts: revision.Facts{Owner: us, Inputs: "inputs"}}},
			}
			tc.edit(&d, &o)
			x := decide.Decide(d, o)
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

func TestBackoff(t *testing.T) {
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
		if got := decide.Backoff(tc.first, time.Minute, tc.failures); got != tc.want {
			t.Errorf("%s: got %s, want %s", reason, got, tc.want)
		}
	}
}
