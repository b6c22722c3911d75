package decide

import (
	"cmp"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/providerhelm/provider-helm/apis/common"
	"github.com/providerhelm/provider-helm/internal/clients/helm/revision"
)

// hold returns the step that brings the release to the revision in the annotation rollback-to,
// and keeps it there. It needs nothing of the spec.
func (s *situation) hold() Decision {
	n, available := s.holdTarget(s.History)
	switch {
	case !s.History.Absent() && !s.mayRemove():
		return stall(common.ReasonAdoptionHeld, "%s: remove the annotation %s until it has", s.notOurs(), common.AnnotationRollbackTo)
	case s.last.State == revision.Deployed && n > 0 && (s.last.Number == n || s.last.Rollback && s.last.Base == n):
		return wait(common.ReasonHeldAtRevision, time.Time{}, "held at revision %d: remove the annotation %s to resume the spec", n, common.AnnotationRollbackTo)
	case !slices.Contains(available, strconv.Itoa(n)):
		return stall(common.ReasonInvalidInput, "the annotation %s names no revision that was deployed and is still kept: remove it, or choose one of these: %s",
			common.AnnotationRollbackTo, cmp.Or(strings.Join(available, ", "), "(there is none)"))
	case !s.May.Update:
		return stall(common.ReasonForbiddenByPolicy, "managementPolicies lack Update, which the annotation %s needs", common.AnnotationRollbackTo)
	case s.Summary.Corrupt != "":
		return stall(common.ReasonCorruptRecord, "%s", s.Summary.Corrupt)
	case s.last.State.Locked():
		return s.unlock()
	}

	// The hash tells this hold's tries from earlier ones. A reconcile request starts the count again.
	inputs := revision.Hash(common.AnnotationRollbackTo, s.RollbackTo, s.Request)
	since := len(s.History)
	for since > 0 && s.History[since-1].Inputs == inputs {
		since--
	}
	failures := s.History[since:].FailedRollbacks()
	if failures >= maxRollbacks {
		return stall(common.ReasonRollbackFailed, "%s: fix the cause and set the annotation crossplane.io/reconcile-requested-at, or choose another revision than %d", s.Summary.Description, n)
	}
	if x, ok := s.awaitRollbackRetry(failures); ok {
		return x
	}
	// What the spec had begun or spent is undone with it, so resuming starts afresh.
	if s.Attempts = nil; s.Apply != nil && s.Apply.Phase != common.ApplySucceeded {
		s.Apply = nil
	}
	x := act(Rollback, common.ReasonRollingBack, "the annotation %s asks for it", common.AnnotationRollbackTo)
	x.Revision, x.Facts.Inputs = n, inputs
	return x
}

// holdTarget returns the number in the annotation, or 0, and those that a hold can return to.
func (s *situation) holdTarget(h revision.History) (n int, available []string) {
	for _, r := range h.Live() {
		if r.State == revision.Deployed || r.State == revision.Superseded {
			available = append(available, strconv.Itoa(r.Number))
		}
	}
	n, _ = strconv.Atoi(strings.TrimSpace(s.RollbackTo))
	return n, available
}
