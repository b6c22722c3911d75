package decide_test

import (
	"cmp"
	"fmt"
	"strconv"
	"strings"
	"time"

	"github.com/providerhelm/provider-helm/apis/common"
	"github.com/providerhelm/provider-helm/internal/chart/reference"
	"github.com/providerhelm/provider-helm/internal/clients/helm/revision"
	"github.com/providerhelm/provider-helm/internal/reconcile/decide"
	"github.com/providerhelm/provider-helm/internal/reconcile/status"
)

// This file is the world around the real code. Each pass calls status.Load, State.Advance,
// Decide and status.Of as the controller does. Only reading the target and carrying out an
// action are modelled.

const (
	us         = "us"
	staleAfter = 30 * time.Second
)

var (
	epoch  = time.Date(2026, time.January, 1, 0, 0, 0, 0, time.UTC)
	places = [2]common.Target{{Namespace: "a", Name: "web"}, {Namespace: "b", Name: "web"}}
)

// A world is one Release, its provider, and the two places where its Helm release can be.
type world struct {
	// store is the one of stores that the last decision was about.
	*store
	stores [2]store
	ledger
	now time.Time

	spec decide.Desired
	want payload

	// The Release on the control plane.
	status      *common.ReleaseStatus
	annotations map[string]string

	// What a restart loses. result is that of the operation that has just ended.
	process string
	state   decide.State
	result  *decide.Result

	order   decide.Order
	gates   decide.Gates
	drifted bool
	// selection, furthest and unhealthy are set in a fleet.
	selection decide.Selection
	furthest  func(decide.Need) *decide.Shortfall
	unhealthy func() bool
	// fights is how many more times a second writer undoes a deployment at once.
	fights int

	// script holds the outcomes of the next operations. After it, only flaws fail.
	script []outcome
	// mirror, if set, is told of each call once the model has made it.
	mirror func(call)
	// log, if set, gets each step.
	log *strings.Builder
}

func (w *world) storeAt(t common.Target) *store {
	if t == places[0] {
		return &w.stores[0]
	}
	return &w.stores[1]
}

// leaving reports whether the last decision was about the old release of a move.
func (w *world) leaving() bool { return w.store != w.storeAt(w.spec.Target) }

// edit makes the spec ask for p.
func (w *world) edit(p payload) {
	w.want, w.begun = p, false
	w.spec.InputsHash, w.spec.Labels.Source, w.spec.Values.Hash = p.chart+p.values, p.chart, p.values
	w.spec.Reference = reference.Reference{Kind: reference.KindArchive, Path: p.chart}
	w.spec.RetryKey, w.spec.ValuesKey = w.spec.InputsHash, p.values
	w.touch()
}

// touch starts a new generation.
func (w *world) touch() {
	w.spec.Generation++
	w.spec.HookRunKey = strconv.FormatInt(w.spec.Generation, 10)
	w.spec.InputVersion, w.spec.PlanKey = w.spec.HookRunKey, w.spec.InputsHash+w.spec.Target.Namespace
}

func (w *world) restart() {
	if w.process += "'"; w.result != nil {
		// Nobody has seen how the last operation ended.
		w.hookFailedAt = time.Time{}
	}
	w.state, w.result = status.Initial(w.status, w.spec), nil
}

// loseStatus is a restore from a backup that has the Release's annotations, but no status.
func (w *world) loseStatus() {
	w.status = &common.ReleaseStatus{}
	w.restart()
}

// forgetAttempts gives a fresh retry budget, where the rules could not follow the old one.
func (w *world) forgetAttempts() {
	w.status = w.status.DeepCopy()
	w.status.AtProvider.Attempts, w.status.Failed = nil, 0
}

func (w *world) read(place common.Target) decide.Release {
	s := w.storeAt(place)
	r := decide.Release{Place: place, History: s.history}
	if s.rival != "" && !w.spec.ObservesOnly() {
		r.OtherOwner = s.rival
	} else if last := s.history.Last(); len(s.history) > 0 {
		have := s.lastRecord()
		r.Ended = decide.RevisionSummary{Revision: last.Number, State: last.State, Chart: have.name(), Version: have.version(), Description: "it broke", Started: have.started}
		r.Values.Hash = have.values
		r.Summary = decide.Summary{RevisionSummary: r.Ended, Recent: []common.Revision{{Record: last.UID}}}
	}
	return r
}

// decide is the controller's pass, up to the start of an operation.
func (w *world) decide(progress *decide.Progress) decide.Decision {
	w.state.Saved = status.Load(w.status, w.annotations, w.spec)
	w.state, w.result = w.state.Advance(w.spec, w.result, w.now), nil

	o := decide.Observed{Now: w.now, Process: w.process, StaleAfter: staleAfter, Order: w.order, Progress: progress, Selection: w.selection}
	if progress != nil {
		o.Wanted = w.read(w.state.Operation.Release.Place)
	} else if o.Wanted = w.read(w.spec.Target); w.state.NeedsFormer(w.spec, o.Wanted) {
		o.Former = new(w.read(*w.state.Recorded))
	}
	x, state := decide.Decide(w.spec, o, w.state)
	if x.Action == decide.ReadGates {
		if w.furthest != nil {
			w.gates.Furthest = w.furthest(x.Need)
		}
		o.Gates = &w.gates
		x, state = decide.Decide(w.spec, o, w.state)
	}
	if x.ReadsObjects() {
		if o.Live = (&decide.Live{}); w.drifted && x.ChecksDrift {
			o.Live.Drift, o.Live.DriftCount = []common.Drift{{Missing: true}}, 1
		}
		if x.ChecksHealth && w.unhealthy != nil && w.unhealthy() {
			o.Live.HealthProblem, o.Live.Broken, o.Live.Watched = "it crashes", true, true
		}
		x, state = decide.Decide(w.spec, o, w.state)
	}

	if w.annotations == nil || state.Recorded == nil || w.state.Recorded == nil || *state.Recorded != *w.state.Recorded {
		w.annotations = map[string]string{common.AnnotationTarget: status.TargetAnnotation(state.Saved)}
	}
	w.state, w.status = state, status.Of(w.status, w.spec, o, x, state.Saved).Status
	return x
}

// pass makes one decision, and carries it out.
func (w *world) pass() decide.Decision {
	x := w.decide(nil)
	if subject := w.storeAt(cmp.Or(x.Release, &decide.Release{Place: w.spec.Target}).Place); subject != w.store {
		w.store, w.hooksOwed = subject, false
		w.reset()
	}
	if w.log != nil {
		fmt.Fprintf(w.log, "%8s %v: %s (%s), hooks %t, held %t, leaving %t\n", w.now.Sub(epoch), describe(w.history), x.Action, x.Reason, x.HookRun != nil, x.Timing == decide.BackingOff, w.leaving())
	}
	w.audit(x)
	if x.Starts() {
		w.state = w.state.Started(w.spec, x)
		w.operate(x)
	}
	return x
}

func (w *world) operate(x decide.Decision) {
	if x.Action == decide.Resolve {
		// As for a chart from Git, revisions keep another hash than that of all its content.
		chart := &decide.Chart{Name: w.want.name(), Version: w.want.version(), Content: "all of " + w.want.chart, OwnContent: w.want.chart, Refreshed: x.Download.Refresh}
		w.result = &decide.Result{Chart: chart}
		return
	}
	o := succeeds
	if len(w.script) > 0 {
		o, w.script = w.script[0], w.script[1:]
	}
	w.operations++
	withHooks := x.HookRun != nil
	deploying := withHooks && (x.HookRun.Operation == common.OperationInstall || x.HookRun.Operation == common.OperationUpgrade)
	hookFailed := withHooks && !x.HookRun.AfterHelm && (o == preHookFails || deploying && w.want.flaw == breaksPreHook)

	r, helm := decide.Result{Plan: x.Plan}, succeeds
	if o != preHookFails && o != postHookFails {
		helm = o
	}
	helmRan := !hookFailed && x.Action != decide.RunHooks
	if helmRan {
		helm = w.act(x, helm)
	}
	if w.log != nil {
		fmt.Fprintf(w.log, "\t\t%s; Helm ran %t, %s\n", o, helmRan, helm)
	}
	switch {
	case o == killed || o == killedLate:
		// A pass has reported on the operation's progress before that.
		running := w.decide(&decide.Progress{InHelm: true})
		w.require(running.Timing == decide.Running && !running.Starts(), "an operation is left to run while nothing changes")
		w.restart()
		return
	case o == cancelled:
		w.result = &decide.Result{Outcome: decide.Cancelled}
		return
	case !helmRan && hookFailed:
		r.Outcome = decide.Skipped
	case !helmRan:
	case helm == fails && (revises(x.Action) || x.Action == decide.Test):
		r.Outcome = decide.RevisionFailed
	case helm != succeeds:
		r.Outcome, r.Error = decide.Errored, "it was refused"
	}
	if withHooks {
		if r.Hooks = new([]common.HookResult); hookFailed || o == postHookFails || deploying && w.lastRecord().flaw == breaksPostHook {
			r.HookError = "a hook failed"
		}
		w.hooksEnded(deploying, r.HookError != "")
	}
	w.result = &r
	if w.fights > 0 && r.Outcome == decide.Succeeded && (x.Action == decide.Install || x.Action == decide.Upgrade) {
		w.fights--
		w.upgradeByHand()
	}
}

// act does the action between the hooks, and returns how it went.
func (w *world) act(x decide.Decision, o outcome) outcome {
	if o == succeeds {
		o = w.fate(x.Action)
	}
	c := call{action: x.Action, outcome: o, payload: w.want, to: x.Revision, keepHistory: w.spec.KeepHistory, process: w.process, now: w.now, facts: x.Facts}
	switch x.Action {
	case decide.Plan, decide.CleanHooks:
	case decide.DryRun:
		w.dryRunPassed = o == succeeds
	case decide.Repair:
		w.drifted = w.drifted && o != succeeds
	default:
		if x.Action == decide.Test || x.Action == decide.Uninstall || x.Action == decide.Undo {
			c.facts = revision.Facts{Owner: us, Inputs: w.spec.InputsHash}
		}
		w.do(c)
		if w.mirror != nil {
			w.mirror(c)
		}
	}
	w.called(c, x.HookRun != nil)
	return o
}

func revises(a decide.Action) bool {
	return a == decide.Install || a == decide.Upgrade || a == decide.Rollback
}

// fate is how an action goes when nothing but a flaw is in its way.
func (w *world) fate(a decide.Action) outcome {
	deploys, f := a == decide.Install || a == decide.Upgrade, w.want.flaw
	switch {
	case f == cannotRender && (deploys || a == decide.DryRun || a == decide.Plan && w.spec.Goal == decide.Present && !w.leaving()):
		return refused
	case f == cannotApply && deploys,
		f == cannotUndo && (revises(a) || a == decide.Undo || a == decide.Uninstall),
		a == decide.Test && w.lastRecord().flaw == failsTests:
		return fails
	default:
		return succeeds
	}
}

func describe(h revision.History) []string {
	out := make([]string, len(h))
	for i, r := range h {
		out[i] = fmt.Sprintf("%d:%s", r.Number, r.State)
		for _, mark := range []struct {
			name string
			set  bool
		}{
			{"foreign", r.Source == "" && r.Inputs == ""}, {"first", r.FirstInstall}, {"rollback", r.Rollback},
			{"interrupted", r.Interrupted}, {"test " + string(r.Test), r.Test != ""},
		} {
			if mark.set {
				out[i] += "/" + mark.name
			}
		}
	}
	return out
}
