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

// pinRevision returns the step that brings the release to the revision in the annotation rollback-to,
// and keeps it there. It needs nothing of the spec.
func pinRevision(d *Desired, o *Observed, r *subject, m *State) Step {
	n, available := pinnedNumber(d), pinnable(r.History)
	switch {
	case r.state != Absent && !r.ours:
		return stall(common.ReasonAdoptionHeld, "%s: remove the annotation %s until it has", whyNotOurs(r.Release), common.AnnotationRollbackTo)
	case r.state == Pinned:
		return wait(common.ReasonHeldAtRevision, time.Time{}, "held at revision %d: remove the annotation %s to resume the spec", n, common.AnnotationRollbackTo)
	case !slices.Contains(available, n):
		return stall(common.ReasonInvalidInput, "the annotation %s names no revision that was deployed and is still kept: remove it, or choose one of these: %s",
			common.AnnotationRollbackTo, listNumbers(available))
	case !d.May.Update:
		return stall(common.ReasonForbiddenByPolicy, "managementPolicies lack Update, which the annotation %s needs", common.AnnotationRollbackTo)
	case r.state == Corrupt:
		return stall(common.ReasonCorruptRecord, "%s", r.Summary.Corrupt)
	case r.state == Locked:
		return unlock(d, o, r, m)
	}

	inputs, since := pinInputs(d), len(r.History)
	for since > 0 && r.History[since-1].Inputs == inputs && !conflictSettled(d, r.History[since-1]) {
		since--
	}
	failures := r.History[since:].FailedRollbacks()
	if failures >= maxRollbacks {
		return stall(common.ReasonRollbackFailed, "%s: fix the cause and set the annotation crossplane.io/reconcile-requested-at, or choose another revision than %d", r.Summary.Description, n)
	}
	if step, waits := awaitRollbackRetry(d, o.Now, r, failures); waits {
		return step
	}
	step := act(Rollback, common.ReasonRollingBack, "the annotation %s asks for it", common.AnnotationRollbackTo)
	step.Revision = n
	return step
}

// pinInputs tells this pin's tries from earlier ones. A reconcile request starts the count again.
func pinInputs(d *Desired) string {
	return revision.Hash(common.AnnotationRollbackTo, d.RollbackTo, d.Request)
}

// pinnedNumber returns the number in the annotation, or 0.
func pinnedNumber(d *Desired) int {
	if d.RollbackTo == "" {
		return 0
	}
	n, _ := strconv.Atoi(strings.TrimSpace(d.RollbackTo))
	return n
}

func isPinned(d *Desired, last revision.Revision) bool {
	n := pinnedNumber(d)
	isCopy := last.Rollback && last.Base == n
	return n > 0 && last.State == revision.Deployed && (last.Number == n || isCopy)
}

// pinnable returns the numbers of the revisions that have worked, and that the history has or has a copy of.
func pinnable(h revision.History) (numbers []int) {
	for _, r := range h.Live() {
		if !r.State.Worked() {
			continue
		}
		numbers = append(numbers, r.Number)
		if _, kept := h.Find(r.Base); r.Rollback && r.Base > 0 && !kept {
			numbers = append(numbers, r.Base)
		}
	}
	slices.Sort(numbers)
	return slices.Compact(numbers)
}

func listNumbers(numbers []int) string {
	var texts []string
	for _, n := range numbers {
		texts = append(texts, strconv.Itoa(n))
	}
	return cmp.Or(strings.Join(texts, ", "), "(there is none)")
}
