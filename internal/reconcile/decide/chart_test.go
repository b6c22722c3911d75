package decide_test

import (
	"strings"
	"testing"
	"time"

	"github.com/google/go-cmp/cmp"

	"github.com/providerhelm/provider-helm/apis/common"
	"github.com/providerhelm/provider-helm/internal/chart/reference"
	"github.com/providerhelm/provider-helm/internal/clients/helm/revision"
	"github.com/providerhelm/provider-helm/internal/reconcile/decide"
)

// runningFrom returns a Release whose one revision is web 1.0.0 and came from its spec.
func runningFrom(t *testing.T, spec reference.Spec, commit string) (decide.Desired, decide.Observed, decide.State) {
	t.Helper()
	ref, err := reference.Parse(spec)
	if err != nil {
		t.Fatal(err)
	}
	now, place := time.Date(2026, 6, 10, 0, 0, 0, 0, time.UTC), common.Target{Namespace: "ns", Name: "web"}
	d := decide.Desired{
		Owner: "me", Target: place, May: decide.Policy{Create: true, Update: true, Delete: true}, Drift: common.DriftDisabled,
		Reference: ref, RefreshInterval: spec.RefreshInterval, Labels: revision.Facts{Source: "source", Origin: "origin"},
	}
	summary := decide.Summary{
		RevisionSummary: decide.RevisionSummary{Revision: 1, State: revision.Deployed, Chart: "web", Version: "1.0.0", Commit: commit},
		Objects:         []common.Object{{Kind: "ConfigMap", Name: "web"}},
	}
	history := revision.History{{Number: 1, State: revision.Deployed, UID: "uid", Facts: revision.Facts{Owner: "me", Source: "source", Origin: "origin", Commit: commit}}}
	o := decide.Observed{Now: now, Wanted: decide.Release{Place: place, History: history, Summary: summary}}
	return d, o, decide.State{Saved: decide.Saved{Recorded: &place, OwnedRecord: "uid", Seen: summary}, RefreshedAt: now.Add(-time.Minute)}
}

func TestWhichCommitIsDownloaded(t *testing.T) {
	commit := strings.Repeat("ab", 20)
	for name, tc := range map[string]struct {
		change func(*decide.Desired, *decide.Observed, *decide.State)
		want   []string
	}{
		"ValuesChanged": {func(*decide.Desired, *decide.Observed, *decide.State) {}, []string{commit}},
		"Refresh":       {func(_ *decide.Desired, _ *decide.Observed, s *decide.State) { s.Refresh = true }, []string{"main"}},
		"SpecChanged":   {func(d *decide.Desired, _ *decide.Observed, _ *decide.State) { d.Labels.Source = "other" }, []string{"main"}},
		"RecordsLost": {func(_ *decide.Desired, o *decide.Observed, _ *decide.State) {
			o.Wanted = decide.Release{Place: o.Wanted.Place}
		}, []string{commit, "main"}},
	} {
		d, o, state := runningFrom(t, reference.Spec{Git: reference.GitSpec{URL: "https://git.example/ops", Ref: "main"}}, commit)
		d.Values.Hash = "changed"
		tc.change(&d, &o, &state)
		x, _ := decide.Decide(d, o, state)
		var got []string
		for _, ref := range x.Download.Candidates {
			_, at, _ := strings.Cut(ref.ID(), "ref=")
			got = append(got, at)
		}
		if diff := cmp.Diff(tc.want, got); diff != "" {
			t.Errorf("%s: -want, +got:\n%s", name, diff)
		}
	}
}

func TestTheFallbackForAnApprovedVersionIsNotBelowTheDeployedOne(t *testing.T) {
	d, o, state := runningFrom(t, reference.Spec{Repository: "https://charts.example", Name: "web", MinAge: time.Hour}, "")
	d.Manual, d.Approve, state.Refresh = true, "plan", true
	state.Plan = &common.Plan{ID: "plan", ToVersion: "1.1.0"}
	x, _ := decide.Decide(d, o, state)
	if got := x.Download.Candidates; len(got) != 2 || got[1] != d.Reference.NotBelow("1.0.0") {
		t.Errorf("got %#v", got)
	}
}

func TestAVersionThatComesOfAgeBringsTheRefreshForward(t *testing.T) {
	for name, tc := range map[string]struct {
		minAge, refreshInterval time.Duration
		action                  decide.Action
		wakesIn                 time.Duration
	}{
		"StillYoung":        {3 * time.Hour, 24 * time.Hour, decide.Nothing, time.Hour},
		"RefreshComesFirst": {3 * time.Hour, 11 * time.Minute, decide.Nothing, 10 * time.Minute},
		"MinAgeWasLowered":  {time.Hour, 24 * time.Hour, decide.Resolve, 0},
		"NotFollowed":       {time.Hour, 0, decide.Nothing, 0},
	} {
		d, o, state := runningFrom(t, reference.Spec{Repository: "https://charts.example", Name: "web", MinAge: tc.minAge, RefreshInterval: tc.refreshInterval}, "")
		published := o.Now.Add(-2 * time.Hour)
		state.NewerVersion = &common.NewerVersion{Version: "1.1.0", Published: common.At(published), Until: common.At(published.Add(72 * time.Hour))}
		x, state := decide.Decide(d, o, state)
		if wakesIn := max(x.Until.Sub(o.Now), 0); x.Action != tc.action || wakesIn != tc.wakesIn || !state.NewerVersion.Until.Time().Equal(published.Add(tc.minAge)) {
			t.Errorf("%s: got %s, a pass in %s, and %+v", name, x.Action, wakesIn, state.NewerVersion)
		}
		if x.Action != decide.Resolve {
			continue
		}
		// Even a refresh that was pinned to an approved version is the end of it.
		state = state.Started(d, x).Advance(d, &decide.Result{Chart: &decide.Chart{Name: "web", Version: "1.0.0", Refreshed: true}}, o.Now)
		if x, _ := decide.Decide(d, o, state); x.Action != decide.Nothing {
			t.Errorf("%s: after the refresh, got %s", name, x.Action)
		}
	}
}
