package revision_test

import (
	"math/rand/v2"
	"slices"
	"strconv"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"

	"github.com/providerhelm/provider-helm/internal/clients/helm/revision"
)

// history reads revisions such as "failed,first,owner=us", numbered from 1.
func history(text string) (h revision.History) {
	for i, word := range strings.Fields(text) {
		marks := strings.Split(word, ",")
		r := revision.Revision{Number: i + 1, State: revision.State(marks[0])}
		for _, mark := range marks[1:] {
			switch key, value, _ := strings.Cut(mark, "="); key {
			case "first":
				r.FirstInstall = true
			case "rollback":
				r.Rollback = true
			case "interrupted":
				r.Interrupted = true
			case "owner":
				r.Owner = value
			case "inputs":
				r.Inputs, r.Objects = value, "same"
			case "objects":
				r.Objects = value
			case "conflict":
				r.Conflict = "rules"
			case "test":
				r.Test = revision.TestResult(value)
			case "base":
				r.Base, _ = strconv.Atoi(value)
			}
		}
		h = append(h, r)
	}
	return h
}

func numbers(h revision.History) (out []int) {
	for _, r := range h {
		out = append(out, r.Number)
	}
	return out
}

func TestHistory(t *testing.T) {
	type view struct {
		Live, Applied, Stale      []int
		Deployed, FailedRollbacks int
		Owner                     string
		FirstInstall              bool
	}
	cases := map[string]struct {
		history string
		want    view
	}{
		"no history is no release": {"", view{}},
		"an uninstall ends all before it": {
			"deployed uninstalled,first,owner=us", view{Stale: []int{1}, Owner: "us"},
		},
		"an install by hand does not inherit an earlier life's owner": {
			"superseded,owner=us uninstalled deployed", view{Live: []int{3}, Applied: []int{3}, Deployed: 3},
		},
		"nor the owner of the uninstalled record": {
			"uninstalled,owner=us deployed", view{Live: []int{2}, Applied: []int{2}, Deployed: 2},
		},
		"failed attempts may have left objects": {
			"superseded deployed,owner=us failed failed", view{Live: []int{1, 2, 3, 4}, Applied: []int{2, 3, 4}, Stale: []int{2}, Deployed: 2, Owner: "us"},
		},
		"our installs that never worked are a first install": {
			"uninstalled failed,first,owner=us pending-install,first,owner=us", view{Live: []int{2, 3}, Applied: []int{2, 3}, Owner: "us", FirstInstall: true},
		},
		"another Release's are not": {
			"failed,first,owner=them failed,first,owner=us", view{Live: []int{1, 2}, Applied: []int{1, 2}, Owner: "us"},
		},
		"nor is what a crash left with nothing deployed": {
			"superseded superseded,owner=us failed,first,owner=us", view{Live: []int{1, 2, 3}, Applied: []int{2, 3}, Owner: "us"},
		},
		"only rollbacks that failed in earnest, in a row, count": {
			"failed,rollback failed failed,rollback failed,rollback,interrupted failed,rollback",
			view{Live: []int{1, 2, 3, 4, 5}, Applied: []int{1, 2, 3, 4, 5}, FailedRollbacks: 2},
		},
	}
	for reason, tc := range cases {
		h := history(tc.history)
		deployed, _ := h.Deployed()
		got := view{numbers(h.Live()), numbers(h.Applied()), numbers(h.Stale()), deployed.Number, h.FailedRollbacks(), h.Owner(), h.FirstInstall("us")}
		if diff := cmp.Diff(tc.want, got); diff != "" {
			t.Errorf("%s: -want +got\n%s", reason, diff)
		}
	}
}

func TestSame(t *testing.T) {
	h := revision.History{{UID: "a", ResourceVersion: "1"}}
	if !h.Same(slices.Clone(h)) {
		t.Error("a history differs from its copy")
	}
	for reason, other := range map[string]revision.History{
		"written to": {{UID: "a", ResourceVersion: "2"}},
		"made anew":  {{UID: "b", ResourceVersion: "1"}},
		"added to":   {h[0], {UID: "b"}},
		"deleted":    nil,
	} {
		if h.Same(other) {
			t.Errorf("a history that was %s passes for the same", reason)
		}
	}
}

func TestExcess(t *testing.T) {
	cases := map[string]struct {
		history string
		limit   int
		want    []int
	}{
		"0 keeps all":                             {"superseded superseded deployed", 0, nil},
		"the oldest go first":                     {"superseded failed superseded deployed", 2, []int{1, 2}},
		"but failed attempts go before them":      {"superseded superseded failed failed deployed", 4, []int{3}},
		"as do those whose tests failed":          {"superseded superseded,base=1,test=failed deployed,base=1", 2, []int{2}},
		"unless that was ignored":                 {"superseded superseded,base=1,test=failed deployed,base=2", 2, []int{1}},
		"and then the copies that rollbacks made": {"superseded superseded deployed,rollback,base=2 failed deployed,rollback,base=3", 3, []int{3, 4}},
		"failures that stay push out nothing":     {"superseded deployed failed,inputs=a failed,inputs=b failed,inputs=c", 2, nil},
		"a retry with other objects is no repeat": {"deployed failed,inputs=a,objects=x failed,inputs=a,objects=y", 2, nil},
		"nor is one whose objects are unknown":    {"deployed failed,inputs=a,objects= failed,inputs=a,objects=", 2, nil},
		"a conflict outlasts its rollback":        {"deployed failed,conflict deployed,rollback,base=1", 2, nil},
		"a success needs no base":                 {"superseded deployed,base=1", 1, []int{1}},
		"one whose tests are ahead does":          {"superseded superseded deployed,base=2,test=pending", 1, []int{1}},
		"retries do not push out the deployed":    {"deployed failed,inputs=a failed,inputs=a failed,inputs=a", 2, []int{2, 3}},
		"a failure with objects of its own too":   {"deployed failed,inputs=a failed failed,inputs=b", 2, nil},
	}
	for reason, tc := range cases {
		if diff := cmp.Diff(tc.want, numbers(history(tc.history).Excess(tc.limit))); diff != "" {
			t.Errorf("%s: -want +got\n%s", reason, diff)
		}
	}
}

// randomHistory ends in a revision that was just made, as Excess is given.
func randomHistory(r *rand.Rand) (h revision.History) {
	states := []revision.State{revision.Deployed, revision.Failed, revision.Failed, revision.Superseded, revision.Uninstalled}
	n := 1 + r.IntN(10)
	for i := 1; i <= n; i++ {
		if i == n {
			states = states[:3]
		}
		rev := revision.Revision{Number: i, State: states[r.IntN(len(states))], Facts: revision.Facts{
			Owner: "us", Inputs: []string{"", "a", "b"}[r.IntN(3)], Content: []string{"x", "y"}[r.IntN(2)], Rollback: r.IntN(6) == 0,
			Objects: []string{"o", "p"}[r.IntN(2)],
			Test:    []revision.TestResult{"", revision.TestPending, revision.TestPassed, revision.TestFailed}[r.IntN(4)],
		}}
		if live := h.Live(); len(live) > 0 {
			rev.Base = live[r.IntN(len(live))].Number
		}
		rev.FirstInstall = rev.State == revision.Failed && (h.Absent() || h.FirstInstall("us")) && r.IntN(2) == 0
		h = append(h, rev)
	}
	return h
}

func TestExcessSparesWhatRecoveryNeeds(t *testing.T) {
	r := rand.New(rand.NewPCG(1, 1))
	for range 10_000 {
		h, limit := randomHistory(r), 1+r.IntN(5)
		excess, last := numbers(h.Excess(limit)), h.Last()
		kept := slices.DeleteFunc(slices.Clone(h), func(r revision.Revision) bool { return slices.Contains(excess, r.Number) })

		before, _ := h.Deployed()
		after, _ := kept.Deployed()
		_, hasBase := kept.Find(last.Base)
		settled := last.State == revision.Deployed && (last.Test == "" || last.Test == revision.TestPassed)
		unlisted := func(a revision.Revision) bool {
			return !slices.ContainsFunc(kept.Applied(), func(k revision.Revision) bool {
				return k.Number == a.Number || a.Inputs != "" && !a.Rollback && !k.Rollback && k.Inputs == a.Inputs && k.Content == a.Content && k.Objects == a.Objects
			})
		}
		for property, holds := range map[string]bool{
			"the last revision stays":               kept.Last().Number == last.Number,
			"the deployed revision stays":           after.Number == before.Number,
			"a rollback keeps its target":           settled || last.Base == 0 || hasBase,
			"every applied manifest stays":          !slices.ContainsFunc(h.Applied(), unlisted),
			"no more goes than the limit asks":      len(kept) >= min(limit, len(h)),
			"after a success the limit is met":      !settled || len(kept) <= limit,
			"the oldest go first":                   slices.IsSorted(excess),
			"no uninstalled revision comes to life": kept.Live()[0].Number >= h.Live()[0].Number,
			"nothing turns into a first install":    kept.FirstInstall("us") == h.FirstInstall("us"),
			"a second trim finds nothing":           len(kept.Excess(limit)) == 0,
		} {
			if !holds {
				t.Fatalf("%s: not so with limit %d and excess %v of\n%+v", property, limit, excess, h)
			}
		}
	}
}
