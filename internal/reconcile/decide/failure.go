package decide

import (
	"cmp"
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/providerhelm/provider-helm/apis/common"
	"github.com/providerhelm/provider-helm/internal/clients/helm/revision"
)

// maxRollbacks bounds the tries to undo one failure, so that an old revision
// that no longer works does not fill the history.
const maxRollbacks = 3

func (s *situation) testFailed() bool {
	return s.last.State == revision.Deployed && s.last.Test == revision.TestFailed && s.TestsGate()
}

// current reports whether the last revision was made for today's inputs.
func (s *situation) current() bool {
	if s.last.Inputs != s.InputsHash || s.conflictSettled(s.last) {
		return false
	}
	// A rollback holds the content that it went back to; an adopted revision may hold none.
	return s.Chart == nil || s.last.Rollback || s.last.Content == "" || s.last.Content == s.Chart.Identity()
}

// conflictSettled reports whether a revision failed on a conflict, and the rules for
// conflicts have changed since.
func (s *situation) conflictSettled(r revision.Revision) bool {
	return r.Conflict != "" && r.Conflict != s.ConflictKey
}

// failed reports whether the last revision shows that today's inputs fail.
func (s *situation) failed() bool {
	broken := s.last.State == revision.Failed && !s.last.Interrupted && !s.last.Rollback
	return (broken || s.testFailed()) && s.current()
}

// countAttempts returns the attempts spent on today's inputs, the last revision included.
func (s *situation) countAttempts() *common.Attempts {
	a := s.Attempts.DeepCopy()
	if s.UpstreamRetries > 0 && s.last.State == revision.Failed && s.last.Inputs == "" && len(s.Comparison.Changes) == 0 {
		a = &common.Attempts{
			Count: s.UpstreamRetries + 1, Inputs: s.RetryKey, Record: s.last.UID,
			LastError: s.Summary.Description, LastAt: common.At(s.last.Created),
		}
	}
	if a != nil && (a.Inputs != s.RetryKey || s.Chart != nil && a.Content != "" && a.Content != s.Chart.Identity()) {
		a = nil
	}
	if a != nil && slices.ContainsFunc(s.History, func(r revision.Revision) bool { return r.UID == a.Record && s.conflictSettled(r) }) {
		a = nil
	}
	if s.failed() && (a == nil || a.Record != s.last.UID) {
		a = cmp.Or(a, &common.Attempts{Inputs: s.RetryKey})
		a.Count++
		a.Record, a.Content, a.LastAt = s.last.UID, s.last.Content, common.At(s.Now)
		a.LastError = s.Summary.Description
		if s.testFailed() {
			a.LastError = fmt.Sprintf("the tests of revision %d failed: %s", s.last.Number, s.last.TestError)
		}
	}
	if a == nil {
		return nil
	}
	a.NextAt = ""
	if !s.exhausted(a) {
		a.NextAt = common.At(s.retryAt(a))
	}
	return a
}

func (s *situation) exhausted(a *common.Attempts) bool {
	return a != nil && s.Remediation.Retries >= 0 && a.Count > s.Remediation.Retries
}

func (s *situation) retryAt(a *common.Attempts) time.Time {
	return a.LastAt.Time().Add(Delay(s.Remediation.Backoff, maxBackoff, int(a.Count)))
}

// awaitRetry returns the decision that holds off another attempt, if there is one.
func (s *situation) awaitRetry() (Decision, bool) {
	a := s.Attempts
	switch {
	case a == nil:
		return Decision{}, false
	case s.exhausted(a):
		x := stall(common.ReasonRetriesExhausted, "%s; that was attempt %d, and no retry is left: change the spec, or set the annotation crossplane.io/reconcile-requested-at", a.LastError, a.Count)
		x.Failure = a.LastError
		return x, true
	case s.Now.Before(s.retryAt(a)):
		return wait(common.ReasonReleaseFailed, s.retryAt(a), "%s; that was attempt %d, and it will be retried", a.LastError, a.Count), true
	default:
		return Decision{}, false
	}
}

// remediate deals with a release whose last revision did not work.
func (s *situation) remediate() Decision {
	if x, ok := s.undo(); ok {
		return x
	}
	why := fmt.Sprintf("revision %d is %s", s.last.Number, s.last.State)
	switch {
	case len(s.Comparison.Changes) > 0 && !s.last.Rollback:
		why = strings.Join(s.Comparison.Changes, "; ")
	case s.last.Interrupted:
		why = fmt.Sprintf("revision %d was interrupted", s.last.Number)
	case s.testFailed():
		why = fmt.Sprintf("revision %d failed its tests", s.last.Number)
	}
	if _, deployed := s.History.Deployed(); !deployed && s.May.Create && s.History.FirstInstall(s.Owner) {
		return s.attempt(Install, why)
	}
	if !s.May.Update {
		return stall(common.ReasonForbiddenByPolicy, "%s, and managementPolicies lack Update", why)
	}
	return s.attempt(Upgrade, why)
}

// undo returns the step that takes back the last attempt, where one is due.
func (s *situation) undo() (Decision, bool) {
	r := s.Remediation
	unfinished := s.last.Rollback && s.last.State == revision.Failed && s.current()
	ours := s.failed() && !s.last.Rollback
	if !r.Rollback || !ours && !unfinished || r.KeepLastFailure && s.exhausted(s.Attempts) {
		return Decision{}, false
	}
	if s.History.FirstInstall(s.Owner) {
		return act(Undo, common.ReasonUninstalling, "the first install failed"), s.May.Delete && s.mayRemove()
	}
	if _, ok := s.History.Live().Find(s.last.Base); !ok {
		return Decision{}, false
	}
	failures := s.History.FailedRollbacks()
	if failures >= maxRollbacks {
		x := stall(common.ReasonRollbackFailed, "%s; to go on without revision %d, fix the cause and change the spec", s.Summary.Description, s.last.Base)
		return x, s.exhausted(s.Attempts)
	}
	if x, ok := s.awaitRollbackRetry(failures); ok {
		return x, true
	}
	x := act(Rollback, common.ReasonRollingBack, "revision %d failed", s.last.Number)
	x.Revision, x.Facts.Inputs, x.Facts.Approved = s.last.Base, s.InputsHash, s.last.Approved
	return x, true
}

// awaitRollbackRetry returns the wait after rollbacks that have failed in a row, until it is over.
func (s *situation) awaitRollbackRetry(failures int) (Decision, bool) {
	at := s.last.Heartbeat.Add(Delay(s.Remediation.Backoff, maxBackoff, failures))
	x := wait(common.ReasonRollbackFailed, at, "%s; the rollback to revision %d will be retried", s.Summary.Description, s.last.Base)
	x.Failure = x.Message
	return x, failures > 0 && s.Now.Before(at) && !s.last.Interrupted
}
