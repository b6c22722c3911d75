package decide_test

import (
	"fmt"
	"strconv"
	"strings"
	"time"

	"github.com/providerhelm/provider-helm/apis/common"
	"github.com/providerhelm/provider-helm/internal/decide"
	"github.com/providerhelm/provider-helm/internal/revision"
)

// This file is the model of the controller: what it tells Decide, what it keeps
// of a decision, and how it carries one out.

const (
	us         = "us"
	staleAfter = 30 * time.Second
)

var epoch = time.Date(2026, time.January, 1, 0, 0, 0, 0, time.UTC)

// A world is one Release, its provider and its target.
type world struct {
	store
	ledger
	now time.Time

	spec       decide.Desired
	want       payload
	generation int

	// Status.
	attempts *common.Attempts
	apply    *common.Apply
	plan     *common.Plan

	// What a restart loses.
	process    string
	downloaded bool
	refresh    bool
	setback    decide.Action
	retryAt    time.Time

	rival   string
	order   decide.Order
	drifted bool

	// script holds the outcomes of the next operations. After it, only flaws fail.
	script []outcome
	// mirror, if set, is told of each call once the model has made it.
	mirror func(call)
	// log, if set, gets each step.
	log *strings.Builder
}

// edit makes the spec ask for p.
func (w *world) edit(p payload) {
	w.want = p
	w.spec.Inputs = p.chart + p.values
	w.spec.Budget, w.spec.Change = w.spec.Inputs, w.spec.Inputs
	w.touch()
}

// touch starts a new generation.
func (w *world) touch() {
	w.generation++
	w.spec.Trigger = strconv.Itoa(w.generation)
	w.downloaded, w.setback = false, ""
}

func (w *world) restart() {
	w.process += "'"
	w.downloaded, w.setback = false, ""
}

func (w *world) loseStatus() {
	w.attempts, w.apply, w.plan = nil, nil, nil
	w.restart()
}

func (w *world) testsGate() bool { return w.spec.Test.Enabled && !w.spec.Test.IgnoreFailures }

func (w *world) deploys() bool {
	may := w.spec.May
	return w.spec.Goal == decide.Present && w.rival == "" && (may.Update || may.Create && (w.history.Absent() || w.history.FirstInstall(us)))
}

func (w *world) compare() (c decide.Comparison) {
	if !w.deploys() || w.history.Absent() {
		return c
	}
	last, have := w.last(), w.lastRecord()
	switch {
	case have.chart == w.want.chart:
	case !w.downloaded:
		c.NeedsChart = true
	default:
		c.Changes = []string{"chart changed"}
	}
	if have.values != w.want.values {
		c.Changes = append(c.Changes, "values changed")
	}
	c.Relabel = last.Source == "" || last.Owner != us
	return c
}

func (w *world) decide() decide.Decision {
	o := decide.Observed{
		Now: w.now, Process: w.process, StaleAfter: staleAfter,
		History: w.history, Record: decide.Record{Description: "it broke", Started: w.lastRecord().started},
		Comparison: w.compare(), Refresh: w.refresh && w.deploys(), Order: w.order,
		Attempts: w.attempts, Apply: w.apply, Plan: w.plan,
	}
	if w.spec.May != (decide.Policy{}) {
		o.Rival = w.rival
	}
	if w.downloaded && (w.deploys() || w.spec.Goal == decide.MovedAway) {
		o.Chart = &decide.Chart{Content: w.want.chart}
	}
	o.Repair = w.drifted
	return decide.Decide(w.spec, o)
}

// pass makes one decision, and starts it unless it has a backoff to sit out.
func (w *world) pass() decide.Decision {
	x := w.decide()
	held := x.Action == w.setback && w.now.Before(w.retryAt)
	if w.log != nil {
		fmt.Fprintf(w.log, "%8s %v: %s (%s), hooks %t, held %t\n", w.now.Sub(epoch), describe(w.history), x.Action, x.Reason, x.WithHooks, held)
	}
	w.audit(x)

	w.attempts = x.Attempts
	if x.WithHooks && !held {
		w.apply = x.Apply
	}
	switch {
	case x.Action == decide.Plan:
		w.plan = nil
	case x.Action != decide.Resolve && (x.Approved == "" || !w.spec.Manual):
		w.plan = x.Plan
	}
	switch {
	case held:
		return decide.Decision{Action: decide.Wait, Reason: common.ReasonOperationFailed, Until: w.retryAt}
	case x.Action == decide.Resolve:
		w.downloaded, w.refresh = true, false
	case x.Action.Starts():
		w.operate(x)
	case x.Action == decide.Nothing:
		w.downloaded, w.setback = false, ""
	}
	return x
}

func (w *world) operate(x decide.Decision) {
	o := succeeds
	if len(w.script) > 0 {
		o, w.script = w.script[0], w.script[1:]
	}
	w.operations++
	deploying := x.WithHooks && (x.Apply.Operation == common.OperationInstall || x.Apply.Operation == common.OperationUpgrade)
	hookFailed := x.WithHooks && !x.Apply.AfterHelm && (o == preHookFails || deploying && w.want.flaw == breaksPreHook)

	helm := succeeds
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
	if o == killed || o == killedLate {
		w.restart()
		return
	}
	if o == cancelled || !x.WithHooks {
		return
	}

	hookFailed = hookFailed || o == postHookFails || deploying && w.lastRecord().flaw == breaksPostHook
	w.apply = x.Apply.DeepCopy()
	w.apply.Phase, w.apply.Error, w.apply.FinishedAt = common.ApplySucceeded, "", common.At(w.now)
	if hookFailed {
		w.apply.Phase, w.apply.Error = common.ApplyFailed, "a hook failed"
		w.apply.AfterHelm = w.apply.AfterHelm || helmRan && helm == succeeds
	}
	w.hooksEnded(deploying, hookFailed)
}

// act does the action between the hooks, and returns how it went.
func (w *world) act(x decide.Decision, o outcome) outcome {
	if o == succeeds {
		o = w.fate(x.Action)
	}
	c := w.call(x, o)
	switch x.Action {
	case decide.Plan:
		if o == succeeds {
			w.plan = x.Plan
		}
	case decide.CleanHooks:
		if o == succeeds {
			w.apply = nil
		}
	case decide.Repair:
		w.drifted = w.drifted && o != succeeds
	default:
		w.do(c)
		if w.mirror != nil {
			w.mirror(c)
		}
	}
	w.called(c, x.WithHooks)

	leavesFailure := revises(x.Action) || x.Action == decide.Test
	switch {
	case o == refused || o == fails && !leavesFailure:
		w.downloaded, w.setback, w.retryAt = false, x.Action, w.now.Add(time.Second)
	case o == fails:
		w.downloaded, w.setback = false, ""
	case o == succeeds && x.Action != decide.Unlock:
		w.setback = ""
	}
	return o
}

func revises(a decide.Action) bool {
	return a == decide.Install || a == decide.Upgrade || a == decide.Rollback
}

// fate is how an action goes when nothing but a flaw is in its way.
func (w *world) fate(a decide.Action) outcome {
	deploys, f := a == decide.Install || a == decide.Upgrade, w.want.flaw
	switch {
	case f == cannotRender && (deploys || a == decide.Plan && w.spec.Goal == decide.Present):
		return refused
	case f == cannotApply && deploys,
		f == cannotUndo && (revises(a) || a == decide.Undo || a == decide.Uninstall),
		a == decide.Test && w.lastRecord().flaw == failsTests:
		return fails
	default:
		return succeeds
	}
}

func (w *world) call(x decide.Decision, o outcome) call {
	c := call{action: x.Action, outcome: o, payload: w.want, to: x.Revision, keepHistory: w.spec.KeepHistory, process: w.process, now: w.now}
	f, last := revision.Facts{Owner: us, Inputs: w.spec.Inputs}, w.history.Last()
	switch x.Action {
	case decide.Install, decide.Upgrade:
		f.Source, f.Content, f.Approved, f.FirstInstall = w.want.chart, w.want.chart, x.Approved, x.Action == decide.Install
		if base, ok := w.history.Deployed(); ok {
			f.Base = base.Number
			if _, kept := w.history.Find(base.Base); kept && base.Test == revision.TestFailed && w.testsGate() {
				f.Base = base.Base
			}
		}
		if w.testsGate() {
			f.Test = revision.TestPending
		}
	case decide.Rollback:
		f.Approved = last.Approved
	case decide.Adopt:
		f = last.Facts
		if f.Owner != us {
			f.Base, f.Inputs, f.Approved = 0, "", ""
		}
		if f.Owner != us || !w.testsGate() {
			f.FirstInstall = false
			if f.Test == revision.TestPending {
				f.Test = ""
			}
		}
		if f.Owner = us; w.matches() {
			f.Source = w.want.chart
			if f.Rollback {
				f.Approved = ""
			}
		}
	default:
	}
	c.facts = f
	return c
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
