package decide_test

import (
	"cmp"
	"flag"
	"fmt"
	"iter"
	"math/rand/v2"
	"slices"
	"strconv"
	"strings"
	"testing"
	"time"

	xpv2 "github.com/crossplane/crossplane/apis/v2/core/v2"

	"github.com/providerhelm/provider-helm/apis/common"
	"github.com/providerhelm/provider-helm/internal/clients/helm/revision"
	"github.com/providerhelm/provider-helm/internal/reconcile/decide"
)

var (
	full    = flag.Bool("full", false, "give the histories of three and four revisions every setting, which takes about an hour")
	seed    = flag.Uint64("seed", 1, "the seed of the sampled lives")
	samples = flag.Int("samples", 15_000, "how many lives to sample")
)

// A shape is a kind of revision that a history can hold.
type shape struct {
	state                                 revision.State
	foreign, first, rollback, interrupted bool
}

// earlierShapes are those of a revision that has a successor.
var earlierShapes = []shape{
	{state: revision.Deployed}, {state: revision.Deployed, foreign: true},
	{state: revision.Superseded}, {state: revision.Superseded, foreign: true},
	{state: revision.Failed}, {state: revision.Failed, foreign: true},
	{state: revision.Failed, first: true}, {state: revision.Failed, rollback: true},
	{state: revision.Uninstalled}, {state: revision.PendingUpgrade, foreign: true},
}

var lastShapes = slices.Concat(earlierShapes, []shape{
	{state: revision.Deployed, rollback: true},
	{state: revision.Failed, interrupted: true}, {state: revision.Failed, first: true, interrupted: true},
	{state: revision.Failed, rollback: true, interrupted: true},
	{state: revision.Uninstalled, first: true}, {state: revision.Uninstalled, foreign: true},
	{state: revision.Uninstalling}, {state: revision.Uninstalling, first: true}, {state: revision.Uninstalling, foreign: true},
	{state: revision.PendingInstall, first: true}, {state: revision.PendingInstall, foreign: true},
	{state: revision.PendingUpgrade},
	{state: revision.PendingRollback, rollback: true}, {state: revision.PendingRollback, foreign: true},
	{state: unknown, foreign: true},
})

// sequences yields each sequence of n elements, in a slice that it reuses.
func sequences[T any](of []T, n int) iter.Seq[[]T] {
	return func(yield func([]T) bool) {
		s := make([]T, n)
		var fill func(i int) bool
		fill = func(i int) bool {
			if i == n {
				return yield(s)
			}
			for _, s[i] = range of {
				if !fill(i + 1) {
					return false
				}
			}
			return true
		}
		fill(0)
	}
}

func histories(length int) (all [][]shape) {
	if length == 0 {
		return [][]shape{nil}
	}
	for earlier := range sequences(earlierShapes, length-1) {
		for _, last := range lastShapes {
			all = append(all, append(slices.Clone(earlier), last))
		}
	}
	return all
}

// A setting is all that a run depends on but the history.
type setting struct {
	spec decide.Desired
	// changed is true if the last revision was made for another spec.
	changed bool
	// moved is true if the spec names another place than that of the history.
	moved  bool
	flaw   flaw
	script []outcome
}

var (
	manage     = decide.Policy{Create: true, Update: true, Delete: true}
	strategies = []decide.Remediation{
		{Retries: -1, Backoff: time.Minute},
		{Retries: 1, Backoff: time.Minute},
		{Rollback: true, Backoff: time.Minute},
		{Rollback: true, Retries: 1, Backoff: time.Minute},
		{Rollback: true, Retries: 1, Backoff: time.Second, KeepLastFailure: true},
	}
)

// policies are those under which a goal is pursued. A deleted Release that may
// not delete is orphaned before anything is decided.
func policies(g decide.Goal) (all []decide.Policy) {
	for p := range sequences([]bool{false, true}, 3) {
		if g != decide.Deleted || p[2] {
			all = append(all, decide.Policy{Create: p[0], Update: p[1], Delete: p[2]})
		}
	}
	return all
}

// settings is the product of goals, policies, strategies, a changed spec or not,
// and outcomes. The strategy and the spec have no bearing on removal.
func settings() (all []setting) {
	outcomes := []setting{
		{}, {flaw: cannotApply}, {flaw: cannotUndo},
		{script: []outcome{refused}}, {script: []outcome{cancelled}}, {script: []outcome{killed}}, {script: []outcome{killedLate}},
		{script: []outcome{fails, killed}},
	}
	for _, s := range outcomes {
		for s.spec.Goal = decide.Present; s.spec.Goal <= decide.Deleted; s.spec.Goal++ {
			for _, s.spec.May = range policies(s.spec.Goal) {
				for _, either := range []bool{false, true} {
					if s.spec.Goal != decide.Present {
						s.spec.KeepHistory, s.changed, s.spec.Remediation = either, false, strategies[3]
						all = append(all, s)
						continue
					}
					for i, r := range strategies {
						s.spec.KeepHistory, s.changed, s.spec.Remediation = i == 3, either, r
						all = append(all, s)
					}
					moved := s
					moved.moved, moved.spec.OnMove = true, map[bool]common.MovePolicy{true: common.MoveUninstall}[either]
					all = append(all, moved)
				}
			}
		}
	}
	return all
}

func newWorld(shapes []shape, s setting) *world {
	w := &world{now: epoch, spec: s.spec, process: "process", script: s.script}
	w.spec.Owner, w.spec.Timeout, w.spec.Target, w.spec.Drift = us, 5*time.Minute, places[0], common.DriftCorrect
	// The two places never have a UID in common.
	w.store, w.stores[1].uids, w.status = &w.stores[0], 1_000_000, &common.ReleaseStatus{}
	w.edit(payload{chart: "c1", values: "v1", flaw: s.flaw})
	for i, shape := range shapes {
		p := payload{chart: "c1", values: "v0"}
		if i == len(shapes)-1 && !s.changed {
			p = w.want
		}
		w.plant(shape, p)
		w.begun = p == w.want && shape.state != revision.Deployed
	}
	if s.moved {
		w.status.AtProvider.Target, w.spec.Target = &places[0], places[1]
		w.touch()
	}
	w.reset()
	return w
}

// plant adds a revision that was made for p.
func (w *world) plant(s shape, p payload) {
	r := record{payload: p, started: w.now, ours: !s.foreign, trial: s.first, deployed: s.state == revision.Deployed || s.state == revision.Superseded}
	if s.foreign {
		// Helm copies the owner from the revision before.
		w.add(s.state, revision.Facts{Owner: w.history.Live().Last().Owner}, r)
		return
	}
	f := revision.Facts{
		Owner: us, Source: p.chart, Content: p.chart, Inputs: p.chart + p.values, Heartbeat: w.now,
		FirstInstall: s.first, Rollback: s.rollback, Interrupted: s.interrupted,
	}
	for _, before := range w.history.Live() {
		if w.records[before.Number].deployed && !s.first {
			f.Base = before.Number
		}
	}
	if s.rollback && f.Base > 0 {
		r.payload = w.records[f.Base].payload
	}
	if s.state.Locked() {
		f.Process = "another"
	}
	w.add(s.state, f, r)
}

// upgradeByHand is helm upgrade with other values.
func (w *world) upgradeByHand() {
	// What is failing is seen before someone else builds on it.
	w.forgetAttempts()
	w.hooksOwed = false
	w.plant(shape{state: revision.Deployed, foreign: true}, payload{chart: w.want.chart, values: "by hand"})
	w.supersede()
	w.reset()
}

// mend fixes the spec, as a person would who finds the release in trouble.
func (w *world) mend(fixed payload) {
	w.script = nil
	w.edit(fixed)
	w.reset()
	w.settle()
}

// A judge reports the first run that breaks each rule.
type judge struct {
	*testing.T
	seen map[string]bool
}

// run plays a story, and again with a log if it breaks a rule.
func (j judge) run(story func(log *strings.Builder) *world) {
	if w := story(nil); w.broken != "" && !j.seen[w.broken] {
		j.seen[w.broken] = true
		var log strings.Builder
		story(&log)
		j.Errorf("broken rule: %s\n%s", w.broken, &log)
	}
}

func TestEveryHistoryConvergesOrNamesTheCause(t *testing.T) {
	t.Parallel()
	all, j, runs := settings(), judge{t, map[string]bool{}}, 0
	// A long history gets each stride-th setting. The strides are prime, so that
	// every dimension varies, and histories that are alike cover all between them.
	for length, stride := range []int{1, 1, 7, 101, 761} {
		if *full {
			stride = 1
		}
		for i, shapes := range histories(length) {
			for k := i % stride; k < len(all); k += stride {
				runs++
				j.run(func(log *strings.Builder) *world {
					w := newWorld(shapes, all[k])
					if w.log = log; log != nil {
						fmt.Fprintf(log, "%+v\n", all[k])
					}
					if w.settle(); w.want.flaw != sound && w.operations > 0 {
						w.mend(payload{chart: "c1", values: "v2"})
					}
					return w
				})
			}
		}
	}
	t.Logf("%d runs, %d settings", runs, len(all))
}

func pick[T any](r *rand.Rand, of ...T) T { return of[r.IntN(len(of))] }

func randomSetting(r *rand.Rand) ([]shape, setting) {
	var shapes []shape
	for n := r.IntN(5); n > 0; n-- {
		shapes = append(shapes, pick(r, earlierShapes...))
		if n == 1 {
			shapes[len(shapes)-1] = pick(r, lastShapes...)
		}
	}
	s := setting{changed: r.IntN(2) == 0, flaw: randomFlaw(r), spec: decide.Desired{
		May: manage, Remediation: pick(r, strategies...), KeepHistory: r.IntN(2) == 0,
		Test:   common.Test{Enabled: r.IntN(2) == 0, IgnoreFailures: r.IntN(4) == 0},
		Manual: r.IntN(3) == 0, HasHooks: r.IntN(2) == 0,
	}}
	if r.IntN(4) == 0 {
		s.spec.Windows, s.spec.Rollout = pick(r, nil, nightly), pick(r, nil, &decide.Rollout{Follows: true, Soak: soak})
	}
	if r.IntN(4) == 0 {
		s.spec.May = pick(r, policies(decide.Present)...)
	}
	return shapes, s
}

func randomFlaw(r *rand.Rand) flaw {
	return pick(r, sound, sound, sound, cannotApply, cannotUndo, cannotRender, failsTests, breaksPreHook, breaksPostHook)
}

// disturb does one thing that people or the world do to a Release.
func (w *world) disturb(r *rand.Rand) {
	next := strconv.Itoa(int(w.spec.Generation) + 10)
	what := pick(r, "values", "chart", "goal", "policy", "tests", "hooks", "dependency", "cycle", "rival", "drift", "refresh", "restart", "lost status",
		"move", "hold", "helm install", "second writer", "helm upgrade", "window", "rollout", "canary fails", "awaited object", "missing field")
	switch what {
	case "window", "rollout", "canary fails", "awaited object", "missing field":
		w.gate(what)
	case "values":
		w.edit(payload{chart: w.want.chart, values: "v" + next, flaw: randomFlaw(r)})
		w.reset()
	case "chart":
		w.edit(payload{chart: "c" + next, values: w.want.values, flaw: randomFlaw(r)})
		w.reset()
	case "goal", "policy":
		if w.spec.Goal == decide.Deleted {
			return
		}
		if what == "goal" {
			w.spec.Goal = pick(r, decide.Present, decide.NotInstalled, decide.Deleted)
			w.forgetAttempts()
			w.hooksOwed = false
			w.reset()
		} else {
			w.spec.May = pick(r, append(policies(w.spec.Goal), manage, manage)...)
			// Without Update, a deployed revision passes for a success.
			w.forgetAttempts()
			w.reset()
		}
		w.spec.May.Delete = w.spec.May.Delete || w.spec.Goal == decide.Deleted
		w.touch()
	case "tests":
		w.spec.Test = common.Test{Enabled: r.IntN(2) == 0, IgnoreFailures: r.IntN(2) == 0}
		w.forgetAttempts()
		w.touch()
		w.reset()
	case "hooks":
		w.spec.HasHooks, w.hooksOwed = !w.spec.HasHooks, false
		w.touch()
	case "dependency":
		w.order.Dependencies = []decide.Peer{{Name: "missing"}}
		w.order.Dependents = []decide.Peer{{Name: "installed", Status: &common.ReleaseStatus{AtProvider: common.Observation{Revision: 1}}}}
	case "cycle":
		w.order.Cycle = "a → b → a"
	case "rival":
		if !w.history.Absent() {
			w.rival, w.readyWith = "another Release", false
		}
	case "drift":
		w.drifted = true
	case "refresh":
		// This is what a due refreshInterval comes to, once.
		w.state.Refresh = true
	case "move":
		if w.spec.Goal != decide.Deleted {
			w.spec.Target, w.spec.OnMove = pick(r, places[:]...), pick(r, common.MoveBlock, common.MoveOrphan, common.MoveUninstall, common.MoveUninstall)
			w.dryRunPassed = false
			w.touch()
			w.forgetAttempts()
			w.reset()
		}
	case "helm install":
		subject := w.store
		if w.store = &w.stores[r.IntN(2)]; len(w.history) == 0 {
			w.readyWith = false
			w.plant(shape{state: revision.Deployed, foreign: true}, payload{chart: pick(r, w.want.chart, unrelated, newer), values: pick(r, w.want.values, "by hand")})
			w.forgetAttempts()
			defer w.reset()
		}
		w.store = subject
	case "hold":
		if w.spec.Goal == decide.Present {
			w.spec.RollbackTo, w.hooksOwed = strconv.Itoa(1+r.IntN(4)), false
			w.touch()
			w.forgetAttempts()
			w.reset()
			w.settle()
			w.spec.RollbackTo = ""
			w.touch()
			w.forgetAttempts()
			w.reset()
		}
	case "second writer":
		w.fights = 1 + r.IntN(6)
	case "restart":
		w.restart()
	case "lost status":
		w.loseStatus()
		w.hooksOwed, w.statusLost = false, true
		w.reset()
	default:
		if w.history.Absent() || w.last().State.Locked() {
			return
		}
		w.upgradeByHand()
	}
	if w.log != nil {
		fmt.Fprintf(w.log, "\t\t* %s: %+v, goal %d, %+v, %+v\n", what, w.want, w.spec.Goal, w.spec.May, w.spec.Test)
	}
}

func TestASecondWriterIsFoughtEverMoreSlowly(t *testing.T) {
	t.Parallel()
	for _, hooks := range []bool{false, true} {
		w := newWorld(nil, setting{spec: decide.Desired{May: manage, Remediation: strategies[0], HasHooks: hooks}})
		w.fights = 30
		for w.fights > 0 && w.broken == "" {
			if x, _ := w.step(); x.Timing == decide.BackingOff && w.status.GetCondition(xpv2.TypeReady).Reason != common.ReasonAnotherWriter {
				t.Fatalf("the backoff is not explained: %+v", w.status.Conditions)
			}
		}
		if n := slices.IndexFunc(w.deployedAt, func(at time.Time) bool { return at.Sub(epoch) > time.Hour }); n < 0 || n > 20 {
			t.Errorf("want at most 20 revisions in the first hour, got them at %v", w.deployedAt)
		}
		if w.settle(); w.broken != "" {
			t.Errorf("broken rule: %s", w.broken)
		}
	}
}

// A life adds hooks, tests, approval, dependencies, gates, drift, moves, other writers, restarts,
// lost status and edits at any moment. Their product is too large to go through.
func TestSampledLivesKeepEveryRule(t *testing.T) {
	t.Parallel()
	j := judge{t, map[string]bool{}}
	for i := range uint64(*samples) {
		j.run(func(log *strings.Builder) *world {
			r := rand.New(rand.NewPCG(*seed, i))
			shapes, s := randomSetting(r)
			for range r.IntN(6) {
				s.script = append(s.script, pick(r, succeeds, succeeds, fails, refused, cancelled, killed, killedLate, preHookFails, postHookFails))
			}
			w := newWorld(shapes, s)
			if w.log = log; log != nil {
				fmt.Fprintf(log, "life %d: %+v\n", i, s)
			}
			for range r.IntN(5) {
				for n, more := r.IntN(8), true; n > 0 && more; n-- {
					_, more = w.step()
				}
				w.disturb(r)
			}
			w.settle()

			fixed := pick(r, payload{chart: "c500"}, payload{values: "fixed"})
			fixed.chart, fixed.values = cmp.Or(fixed.chart, w.want.chart), cmp.Or(fixed.values, w.want.values)
			if w.spec.Goal != decide.Deleted {
				w.spec.May = manage
			}
			w.stores[0].rival, w.stores[1].rival, w.order.Cycle = "", "", ""
			if log != nil {
				fmt.Fprintf(log, "\t\t* all is put right: %+v\n", fixed)
			}
			w.mend(fixed)
			return w
		})
	}
}
