package decide_test

import (
	"fmt"
	"slices"
	"strconv"
	"time"

	xpv2 "github.com/crossplane/crossplane/apis/v2/core/v2"
	corev1 "k8s.io/api/core/v1"

	"github.com/providerhelm/provider-helm/apis/common"
	"github.com/providerhelm/provider-helm/internal/clients/helm/revision"
	"github.com/providerhelm/provider-helm/internal/reconcile/decide"
)

// This file holds the rules that every run must keep. They are judged from what
// really happened, and not from the labels and status that Decide goes by.

const (
	// maxBurst bounds the steps in which no time passes and nothing is scripted.
	maxBurst = 22
	// maxWaits is how many waits a run may take, and ends one that retries for ever.
	maxWaits = 14
)

// A ledger is what the rules remember of a run.
type ledger struct {
	// broken is the first rule that was broken.
	broken     string
	operations int
	statusLost bool

	// Since the inputs last changed, or status was lost:
	failedAttempts, deployments, failedRollbacks int
	failedAt, rollbackFailedAt, hookFailedAt     time.Time
	// excused counts the other failures that the budget may be charged with.
	excused int

	// approved is the change that a person last approved.
	approved string
	// begun is true once the deploy of today's inputs has had its turn.
	begun bool
	// hooksOwed is true from a deploy until the hooks after it have passed.
	hooksOwed bool
	// dryRunPassed is true if the last dry run of a move did.
	dryRunPassed bool
	// refusedAt is the first generation at which an adoption was refused.
	refusedAt int64
	// matchedAt is the last generation at which the spec was seen deployed.
	matchedAt int64
	// deployedAt are the times of the deployments that a second writer has undone.
	deployedAt []time.Time
}

// reset starts a fresh retry budget.
func (w *world) reset() {
	w.failedAttempts, w.deployments, w.failedRollbacks, w.excused = 0, 0, 0, 0
	w.failedAt, w.rollbackFailedAt, w.hookFailedAt = time.Time{}, time.Time{}, time.Time{}
	last := w.history.Last()
	failed := last.State == revision.Failed && !last.Interrupted || last.Test == revision.TestFailed || last.State == revision.Uninstalling && last.FirstInstall
	if failed && last.Inputs == w.spec.InputsHash {
		w.excused = 1
	}
}

func (w *world) require(ok bool, rule string) {
	if !ok && w.broken == "" {
		w.broken = rule
		if w.log != nil {
			fmt.Fprintf(w.log, "\t\tBROKEN: %s\n", rule)
		}
	}
}

// firstInstall reports whether the release is our install that never worked.
func (w *world) firstInstall() bool {
	live := w.history.Live()
	return len(live) > 0 && !slices.ContainsFunc(live, func(r revision.Revision) bool { return !w.records[r.Number].trial })
}

func (w *world) matches() bool {
	have := w.lastRecord()
	return w.history.Last().State == revision.Deployed && have.chart == w.want.chart && have.values == w.want.values
}

// audit checks a decision before it is carried out.
func (w *world) audit(x decide.Decision) {
	w.require(x.Reason != "", "every decision has a reason")
	w.require(x.Action == decide.Nothing || x.Message != "", "every decision but Nothing has a message")
	w.require(!isStuck(x) || x.Failure != "", "a stall is a failure")
	w.require(x.Until.IsZero() || x.Until.After(w.now), "a wait ends in the future")
	w.require(x.Timing != decide.BackingOff || !x.Until.IsZero(), "a backoff ends")
	if x.Reason == common.ReasonAdoptionHeld && w.refusedAt == 0 {
		w.refusedAt = w.spec.Generation
	}
	w.auditStatus(x)
	w.auditGates(x)
	if !x.Starts() || x.Action == decide.Resolve {
		return
	}
	w.require(w.allowed(x), "the policies allow the action")
	w.require(w.rival == "" || x.Action == decide.CleanHooks, "another Release's release is left alone")
	w.require(x.HookRun == nil || w.spec.HasHooks, "hooks run only if there are some")
	w.require(x.HookRun == nil || w.hookFailedAt.IsZero() || x.HookRun.Attempt == 1 || w.now.After(w.hookFailedAt), "a failed hook is retried after a backoff")
	if x.Action == decide.RunHooks || x.Action == decide.CleanHooks || x.Action == decide.Plan || x.Action == decide.DryRun {
		return
	}
	last := w.history.Last()
	// The client shows Helm a revision in an unknown state as failed.
	mended := last.State == unknown && x.Action == decide.Upgrade
	w.require(mended || w.accepts(call{action: x.Action, to: x.Revision, keepHistory: w.spec.KeepHistory}), "Helm accepts the action")
	if last.State.Locked() {
		w.require(x.Action == decide.Unlock || x.Action == decide.Uninstall && last.State == revision.Uninstalling, "a locked revision is unlocked first")
		w.require(w.abandoned(last), "whoever works on a revision is left to finish")
	}
	if w.spec.RollbackTo != "" {
		w.require(x.Action == decide.Unlock || x.Action == decide.Rollback && strconv.Itoa(x.Revision) == w.spec.RollbackTo, "a hold does nothing but roll back")
		w.require(x.Action == decide.Unlock || w.records[x.Revision].deployed && w.failedRollbacks < 3, "a hold tries a deployed revision three times at most")
		return
	}
	switch x.Action {
	case decide.Install, decide.Upgrade:
		w.auditDeploy(x)
	case decide.Rollback:
		w.require(w.spec.Goal == decide.Present && w.spec.Remediation.Rollback, "only the strategy Rollback rolls back")
		w.require(w.lastRecord().ours || last.Test == revision.TestFailed, "only our own revision is rolled back")
		w.require(!last.Interrupted || last.Rollback, "an interruption causes no rollback")
		_, live := w.history.Live().Find(x.Revision)
		w.require(live && w.records[x.Revision].deployed, "a rollback goes to a revision that was deployed")
		w.require(w.failedRollbacks < 3, "a rollback is given up after three failures")
		w.require(w.failedRollbacks == 0 || w.now.After(w.rollbackFailedAt), "a failed rollback is retried after a backoff")
	case decide.Undo:
		w.require(w.spec.Goal == decide.Present && w.spec.Remediation.Rollback, "only the strategy Rollback undoes")
		w.require(w.firstInstall(), "only a first install is undone")
	case decide.Uninstall:
		w.require(w.ours(), "only a release that the Release has is uninstalled")
		w.require(w.spec.Goal != decide.Present || w.leaving() && w.spec.OnMove == common.MoveUninstall, "a wanted release is not uninstalled")
		w.require(w.spec.Goal != decide.Present || w.dryRunPassed || last.State == revision.Uninstalling || w.history.Absent(), "a move uninstalls only after a dry run")
		if !w.history.Absent() {
			w.require(w.order.Dependents == nil, "an uninstall waits for dependents")
			w.require((x.HookRun != nil) == w.spec.HasHooks, "an uninstall runs the hooks")
			w.require(!w.spec.Manual || w.spec.Goal == decide.Deleted || w.approved == string(decide.Uninstall), "an uninstall waits for approval")
		}
	case decide.Unlock:
		w.require(last.State.Locked(), "only a locked revision is unlocked")
	case decide.Test:
		w.require(w.spec.Test.Enabled && last.State == revision.Deployed, "tests run on a deployed revision, if asked for")
		w.require(last.Test != revision.TestPassed && last.Test != revision.TestFailed, "tests run once per revision")
	case decide.Repair:
		gated := waitsForTurn(x) || x.Reason == common.ReasonWaitingForObject
		w.require(w.drifted && (w.matches() || gated && last.State == revision.Deployed && last.Owner == us), "only drift from the spec's revision, or from ours while a gate is closed, is repaired")
	case decide.Adopt:
		w.require(last.State == revision.Deployed && (w.matches() || w.lastRecord().ours), "another's revision is adopted only if it matches")
	default:
	}
}

// auditStatus checks what the pass has told users.
func (w *world) auditStatus(x decide.Decision) {
	ready, synced := w.status.GetCondition(xpv2.TypeReady), w.status.GetCondition(xpv2.TypeSynced)
	if w.matches() && !w.leaving() || !w.spec.May.Update {
		w.matchedAt = w.spec.Generation
	}
	w.require(ready.ObservedGeneration == w.spec.Generation && ready.Reason != "", "Ready speaks of the present spec")
	if ready.Reason == common.ReasonAvailable {
		w.require(w.matchedAt == w.spec.Generation, "Ready is never true for an older spec")
		w.readyWith = w.readyWith || w.spec.May.Delete && x.Action == decide.Nothing
	}
	w.require(ready.Reason != common.ReasonNotInstalled || w.history.Absent(), "only an absent release is NotInstalled")
	w.require(!isStuck(x) && (x.Timing != decide.BackingOff || x.Action == decide.Repair) || synced.Status == corev1.ConditionFalse, "Synced shows why nothing happens")
}

func (w *world) auditDeploy(x decide.Decision) {
	r, last := w.spec.Remediation, w.history.Last()
	_, deployed := w.history.Deployed()
	w.require(w.spec.Goal == decide.Present && !w.leaving(), "an unwanted release is not deployed")
	w.require(w.history.Absent() || w.lastRecord().chart != unrelated || w.ours(), "another application is not replaced unasked")
	lowers := !w.history.Absent() && w.lastRecord().chart == newer && w.history.Owner() == ""
	w.require(!lowers || w.refusedAt != 0 && w.refusedAt < w.spec.Generation, "adoption lowers a version only after it has been refused, and the spec edited")
	w.require(w.state.Chart != nil, "a deploy has its chart")
	w.require(w.order.Dependencies == nil && w.order.Cycle == "", "a deploy waits for dependencies")
	w.require((x.HookRun != nil) == w.spec.HasHooks, "a deploy runs the hooks")
	w.require(!w.spec.Manual || w.approved == w.spec.PlanKey || last.Approved != "" && last.Inputs == w.spec.InputsHash, "a deploy waits for approval")
	if x.Action == decide.Install {
		w.require(!deployed && (w.history.Absent() || w.firstInstall()), "only a first install is retried as an install")
	} else {
		w.require(!w.history.Absent(), "an uninstalled release is not upgraded")
	}
	w.require(!w.matches() || last.Test == revision.TestFailed && w.spec.TestsGate(), "unchanged inputs make no revision")
	w.require(r.Retries < 0 || w.failedAttempts <= int(r.Retries), "the retry budget is kept")
	if w.failedAttempts > 0 {
		w.require(w.now.Sub(w.failedAt) >= min(r.Backoff<<(w.failedAttempts-1), 30*time.Minute), "the backoff doubles")
	}
}

func (w *world) allowed(x decide.Decision) bool {
	may, deleted := w.spec.May, w.spec.Goal == decide.Deleted
	if deleted {
		return may.Delete
	}
	creating := may.Create && w.spec.Goal == decide.Present && (w.history.Absent() || w.firstInstall())
	switch x.Action {
	case decide.Install:
		return may.Create
	case decide.Upgrade, decide.Rollback, decide.Repair, decide.CleanHooks:
		return may.Update
	case decide.Uninstall:
		return may.Update && may.Delete
	case decide.Undo:
		return may.Delete && (may.Update || creating)
	case decide.RunHooks:
		return may.Update || may.Create && x.HookRun.Operation == common.OperationInstall
	default:
		return may.Update || creating
	}
}

// abandoned reports whether nobody can still be working on a locked revision.
func (w *world) abandoned(r revision.Revision) bool {
	if r.Process == "" {
		return w.now.Sub(w.lastRecord().started) > w.spec.Timeout
	}
	return r.Process == w.process || w.now.Sub(r.Heartbeat) >= staleAfter
}

// called notes how a call went.
func (w *world) called(c call, withHooks bool) {
	done := c.outcome == succeeds || c.outcome == killedLate
	deploy := c.action == decide.Install || c.action == decide.Upgrade
	if deploy && c.outcome != refused {
		w.failedRollbacks = 0
		w.hooksOwed = done && withHooks
		if done {
			w.deployments++
		}
		if done && w.fights > 0 {
			w.deployedAt = append(w.deployedAt, w.now)
		}
	}
	switch {
	case (c.action == decide.Rollback && done || c.action == decide.Adopt && c.facts.Rollback) && c.facts.Approved == "":
		// A hold, or a spec that matches the rollback, ends the approval of the change that failed.
		w.approved = ""
	case c.outcome != fails:
	case c.action == decide.Rollback:
		w.failedRollbacks, w.rollbackFailedAt = w.failedRollbacks+1, w.now
	case c.action == decide.Test && !w.matches():
		w.excused++
	case deploy || c.action == decide.Test && w.spec.TestsGate():
		w.failedAttempts, w.failedAt = w.failedAttempts+1, w.now
	}
}

func (w *world) hooksEnded(deploying, failed bool) {
	if failed {
		w.hookFailedAt = w.now
		return
	}
	w.hookFailedAt, w.hooksOwed = time.Time{}, w.hooksOwed && !deploying
}

// step makes a pass, lets time and people do what it waits for, and reports
// whether the run goes on.
func (w *world) step() (x decide.Decision, more bool) {
	x = w.pass()
	switch {
	case x.Action != decide.Wait && x.Timing != decide.BackingOff:
		return x, x.Starts()
	case !x.Until.IsZero():
		w.now = x.Until
	case x.Reason == common.ReasonAwaitingApproval:
		change := w.spec.PlanKey
		if x.Plan.Action == common.OperationUninstall {
			change = string(decide.Uninstall)
		}
		w.require(w.approved != change || w.failedAttempts == 0, "a retry needs no new approval")
		w.approved, w.spec.Approve, w.spec.InputVersion = change, x.Plan.ID, w.spec.HookRunKey+x.Plan.ID
	case x.Reason == common.ReasonWaitingForRelease:
		w.order.Dependencies, w.order.Dependents = nil, nil
	default:
		return x, w.openGate(x)
	}
	return x, true
}

// settle runs until nothing more happens, and checks where that is.
func (w *world) settle() {
	for burst, waits := 0, 0; w.broken == ""; burst++ {
		before, scripted := w.now, len(w.script)+w.fights
		x, more := w.step()
		if !more {
			w.auditEnd(x)
			return
		}
		if w.now.After(before) {
			// The rules for gates bound the waits for a turn.
			if burst = 0; !waitsForTurn(x) {
				waits++
			}
		}
		if len(w.script)+w.fights < scripted {
			burst, waits = 0, 0
		}
		w.require(burst < maxBurst, "nothing loops without a backoff")
		if waits == maxWaits || waits == maxWaits/3 && w.endless() {
			stuckWithFlaw := !w.spec.May.Update && w.lastRecord().flaw != sound
			w.require(w.want.flaw != sound || stuckWithFlaw, "working inputs converge")
			return
		}
	}
}

// endless reports whether the flaw is one that no budget bounds.
func (w *world) endless() bool {
	return w.want.flaw != sound && (w.spec.Remediation.Retries < 0 || w.status.GetCondition(xpv2.TypeReady).Reason == common.ReasonOperationFailed || w.leaving())
}

func (w *world) auditEnd(x decide.Decision) {
	may, r := w.spec.May, w.spec.Remediation
	if x.Action == decide.Nothing {
		w.auditConverged(x)
		return
	}
	if n, _ := strconv.Atoi(w.spec.RollbackTo); n > 0 {
		held := x.Reason == common.ReasonHeldAtRevision
		w.require(!held || w.history.Last().State == revision.Deployed && w.lastRecord().payload == w.records[n].payload, "what is held is that revision's content")
		w.require(held || isStuck(x), "a hold is reached or refused")
		return
	}
	switch x.Reason {
	case common.ReasonRetriesExhausted, common.ReasonRollbackFailed:
		w.require(r.Retries >= 0 && w.failedAttempts+w.excused > int(r.Retries), "only real failures spend the budget")
		last := w.history.Last()
		rolledBack := last.State == revision.Deployed && last.Rollback && last.Test != revision.TestFailed
		w.require(!rolledBack || len(w.history.Stale()) == 0, "a rollback ends as the one deployed revision")
		if r.Rollback && !r.KeepLastFailure && may.Delete && x.Reason == common.ReasonRetriesExhausted && w.failedAttempts > 0 {
			undoable := w.firstInstall() || !w.history.Absent() && last.Base > 0 && !last.Rollback
			w.require(!undoable || last.Inputs != w.spec.InputsHash || last.Interrupted, "the last failure is taken back too")
		}
	case common.ReasonForbiddenByPolicy, common.ReasonLocked:
		w.require(may != decide.Policy{Create: true, Update: true, Delete: true}, "full management is never forbidden")
	case common.ReasonOwnedByOther:
		w.require(w.rival != "", "a rival is real")
	case common.ReasonAdoptionHeld:
		w.require(!w.ours() || w.statusLost || w.lastRecord().chart == newer, "only a release that the Release does not have is held")
	case common.ReasonMoveBlocked:
		wanted := w.storeAt(w.spec.Target)
		w.require(w.leaving() && w.spec.OnMove != common.MoveOrphan && (w.spec.OnMove != common.MoveUninstall || !wanted.history.Absent()), "a move is blocked only for a cause")
	case common.ReasonDependencyCycle:
		w.require(w.order.Cycle != "" && w.spec.Goal == decide.Present, "a cycle is real, and never blocks removal")
	default:
		w.require(false, "a run ends for a known cause")
	}
}

func (w *world) auditConverged(x decide.Decision) {
	last, manages := w.history.Last(), w.rival == "" && w.spec.May.Update
	switch {
	case w.spec.Goal != decide.Present:
		// A restore forgets a release that the Release was only Ready with.
		spared := !w.ours() || w.statusLost && w.history.Owner() != us
		w.require(w.history.Absent() || spared, "an unwanted release ends absent")
		if w.spec.Goal == decide.Deleted {
			w.require(len(w.history) == 0 || w.spec.KeepHistory || spared || w.history.Owner() != us, "deletion leaves no history")
			w.require(w.state.HookRun == nil, "deletion leaves no hook's Job")
		}
	case !manages:
		w.require(last.State == revision.Deployed, "only a deployed release is available")
	default:
		w.require(w.matches() && last.Owner == us && len(w.history.Stale()) == 0, "the spec ends as the one deployed revision")
		w.require(x.Failure == "" && w.status.AtProvider.Attempts == nil && (x.Error == nil || x.Error.Reason == common.ReasonAnotherWriter), "no failure outlasts its fix")
		w.require(!last.FirstInstall && !w.drifted, "nothing is left on trial or drifted")
		w.require(!w.spec.Test.Enabled || last.Test == revision.TestPassed || last.Test == revision.TestFailed && !w.spec.TestsGate(), "the tests have run")
		w.require(!w.spec.HasHooks || !w.hooksOwed && w.state.HookRun != nil && w.state.HookRun.Inputs == w.spec.HookRunKey && w.state.HookRun.Phase == common.ApplySucceeded, "the hooks have passed")
		w.require(w.deployments <= 1+w.failedAttempts, "a change makes one revision")
	}

	later := *w
	later.now = later.now.Add(time.Hour)
	later.store = later.storeAt(w.spec.Target)
	later.restart()
	w.require(later.decide(nil).Action == decide.Nothing, "a poll or a restart starts nothing")
	later.loseStatus()
	a := later.decide(nil).Action
	w.require(a == decide.Nothing || a == decide.RunHooks, "a lost status changes nothing in Helm")
}

func isStuck(x decide.Decision) bool { return x.Action == decide.Stall || x.Action == decide.Blocked }
