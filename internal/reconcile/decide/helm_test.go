package decide_test

import (
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/providerhelm/provider-helm/internal/clients/helm/revision"
	"github.com/providerhelm/provider-helm/internal/reconcile/decide"
)

// This file is the model of Helm. conformance_test.go holds it to the real one.

const unknown revision.State = "unknown"

// An outcome is how an operation goes.
type outcome string

const (
	succeeds outcome = "succeeds"
	// fails leaves a failed revision or test, or an uninstall half done.
	fails outcome = "fails"
	// refused is an error that leaves nothing, as one in rendering does.
	refused outcome = "refused"
	// cancelled is stopped in good order; killed dies with the process.
	cancelled outcome = "cancelled"
	killed    outcome = "killed"
	// killedLate dies once its outcome is stored, before it has tidied up.
	killedLate    outcome = "killed late"
	preHookFails  outcome = "a hook before Helm fails"
	postHookFails outcome = "a hook after Helm fails"
)

// A payload is what a revision deploys.
type payload struct {
	chart, values string
	flaw          flaw
}

// A flaw is what goes wrong each time that a payload is tried.
type flaw string

const (
	sound          flaw = ""
	cannotApply    flaw = "cannot apply"
	cannotUndo     flaw = "cannot apply, nor be taken back"
	cannotRender   flaw = "cannot render"
	failsTests     flaw = "fails its tests"
	breaksPreHook  flaw = "breaks a hook before Helm"
	breaksPostHook flaw = "breaks a hook after Helm"
)

// A record is the truth about a revision, which its labels may or may not tell.
type record struct {
	payload
	started time.Time
	// ours is true if the Release made it, and trial while it is such an install
	// that has never worked.
	ours, trial bool
	// deployed is true if it ever was, and adopted if the Release took it or one before it over.
	deployed, adopted bool
}

// A call is one of the Helm client's actions.
type call struct {
	action  decide.Action
	outcome outcome
	facts   revision.Facts
	payload payload
	// to is the target of a rollback.
	to          int
	keepHistory bool
	process     string
	now         time.Time
}

// A store is a Helm release.
type store struct {
	history revision.History
	// records are by revision number.
	records []record
	uids    int
	// rival names another Release that owns it.
	rival string
	// readyWith is true once the Release has been Ready with it, under policies that include Delete.
	readyWith bool
}

// The charts that only others install: that of another application, and a version above all that a spec asks for.
const unrelated, newer = "unrelated", "c999"

func (p payload) name() string {
	if p.chart == unrelated {
		return unrelated
	}
	return "app"
}

func (p payload) version() string { return "1.0." + strings.TrimPrefix(p.chart, "c") }

// ours reports whether the Release has the Helm release, by what really happened.
func (s *store) ours() bool {
	h := s.history.Live()
	if len(h) == 0 {
		h = s.history
	}
	return s.rival == "" && (s.readyWith || slices.ContainsFunc(h, func(r revision.Revision) bool { return s.records[r.Number].ours || s.records[r.Number].adopted }))
}

func (s *store) last() *revision.Revision { return &s.history[len(s.history)-1] }

func (s *store) lastRecord() record {
	if len(s.history) == 0 {
		return record{}
	}
	return s.records[s.last().Number]
}

func (s *store) add(state revision.State, f revision.Facts, r record) {
	n := s.history.Last().Number + 1
	s.uids++
	s.history = append(s.history, revision.Revision{Number: n, State: state, UID: strconv.Itoa(s.uids), Facts: f})
	for len(s.records) <= n {
		s.records = append(s.records, record{})
	}
	s.records[n] = r
}

// accepts reports whether Helm would begin the call.
func (s *store) accepts(c call) bool {
	last := s.history.Last().State
	switch c.action {
	case decide.Install:
		return len(s.history) == 0 || last == revision.Failed || last == revision.Uninstalled
	case decide.Upgrade:
		pending := last.Locked() && last != revision.Uninstalling
		deployed := slices.ContainsFunc(s.history, func(r revision.Revision) bool { return r.State == revision.Deployed })
		return !pending && (deployed || last == revision.Failed || last == revision.Superseded)
	case decide.Rollback:
		_, ok := s.history.Find(c.to)
		return ok
	case decide.Uninstall, decide.Undo:
		return len(s.history) > 0 && (last != revision.Uninstalled || !c.keepHistory)
	default:
		return len(s.history) > 0
	}
}

// do changes the history as the Helm client does.
func (s *store) do(c call) {
	if c.outcome == refused {
		return
	}
	done := c.outcome == succeeds || c.outcome == killedLate
	switch c.action {
	case decide.Install:
		s.revise(c, revision.PendingInstall)
	case decide.Upgrade:
		s.revise(c, revision.PendingUpgrade)
	case decide.Rollback:
		old, _ := s.history.Find(c.to)
		c.payload = s.records[c.to].payload
		c.facts.Source, c.facts.Content, c.facts.Rollback, c.facts.Base = old.Source, old.Content, true, c.to
		s.revise(c, revision.PendingRollback)
	case decide.Uninstall, decide.Undo:
		s.uninstall(c, done)
	case decide.Test:
		s.test(c, done)
	case decide.Adopt:
		if done {
			s.last().Facts, s.records[s.last().Number].adopted = c.facts, true
			s.records[s.last().Number].trial = s.lastRecord().trial && c.facts.FirstInstall
			s.supersede()
		}
	case decide.Unlock:
		if last := s.last(); done {
			last.Interrupted = last.Interrupted || last.State != revision.Uninstalling || !last.FirstInstall
			last.State, last.Process = revision.Failed, ""
		}
	default:
	}
}

func (s *store) revise(c call, pending revision.State) {
	f, r := c.facts, record{payload: c.payload, started: c.now, ours: true, trial: c.action == decide.Install}
	f.Heartbeat = c.now
	switch c.outcome {
	case killed:
		f.Process = c.process
		s.add(pending, f, r)
	case fails, cancelled:
		f.Interrupted, f.Test = c.outcome == cancelled, ""
		s.add(revision.Failed, f, r)
	default:
		if r.deployed = true; f.Test != revision.TestPending {
			f.FirstInstall, r.trial = false, false
		}
		s.add(revision.Deployed, f, r)
		if c.outcome != killedLate {
			s.supersede()
		}
	}
}

func (s *store) supersede() {
	for i := range s.history[:len(s.history)-1] {
		if s.history[i].State == revision.Deployed {
			s.history[i].State = revision.Superseded
		}
	}
}

func (s *store) test(c call, done bool) {
	switch last := s.last(); {
	case done:
		last.Inputs, last.Test, last.FirstInstall = c.facts.Inputs, revision.TestPassed, false
		s.records[last.Number].trial = false
	case c.outcome == fails:
		last.Inputs, last.Test = c.facts.Inputs, revision.TestFailed
	}
}

func (s *store) uninstall(c call, done bool) {
	last, live := s.last(), len(s.history.Live())
	if live > 0 {
		last.State, last.Owner, last.Process, last.Heartbeat = revision.Uninstalling, c.facts.Owner, c.process, c.now
		s.records[last.Number].adopted = true
	}
	s.readyWith = s.readyWith && !done
	switch {
	case !done:
	case c.keepHistory:
		s.supersede()
		last.State, last.Process = revision.Uninstalled, ""
	case c.action == decide.Undo:
		s.history = s.history[:len(s.history)-live]
	default:
		s.history = nil
	}
}
