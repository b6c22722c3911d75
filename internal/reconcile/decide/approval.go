package decide

import (
	"cmp"
	"time"

	"github.com/providerhelm/provider-helm/apis/common"
	"github.com/providerhelm/provider-helm/internal/clients/helm/revision"
)

const planIDLength = 10

// approved returns x if it may go ahead, and otherwise the step that gets it
// approved.
func (s *situation) approved(x Decision) Decision {
	if !s.Manual {
		return x
	}
	change := string(Uninstall)
	if x.Action != Uninstall {
		change = revision.Hash(s.PlanKey, s.Chart.Content)
	}
	base := s.History
	if x.Action == Install {
		// Failed installs come and go with remediation.
		base = base[:len(base)-len(base.Live())]
	}
	record := base.Last().UID
	if x.Action == Uninstall {
		// The records may be lost.
		record = cmp.Or(record, s.OwnedRecord)
	}
	id := revision.Hash(change, record)[:planIDLength]
	// A revision that is left from an approved attempt carries the approval on.
	retry := s.last.Approved == change && (s.last.State != revision.Uninstalled || s.last.FirstInstall)
	if s.Approve == id || retry {
		x.Approved = change
		return x
	}
	if s.Plan == nil || s.Plan.ID != id {
		p := act(Plan, common.ReasonPlanning, "%s", x.Message)
		p.Plan = &common.Plan{ID: id, Action: common.Operation(x.Action)}
		return p
	}
	w := wait(common.ReasonAwaitingApproval, time.Time{}, "%s (%s): set the annotation %s to %s to apply it", s.Plan.Summary, x.Message, common.AnnotationApprove, id)
	if s.Approve != "" {
		w.Message += "; the present approval is for other inputs, other chart content or an earlier revision"
	}
	w.Plan = s.Plan
	return w
}

// withdrawn reports whether the last revision, which matches the spec, is a
// rollback that still carries the approval of the change that it undid.
func (s *situation) withdrawn() bool { return s.last.Rollback && s.last.Approved != "" }
