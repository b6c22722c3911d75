package decide

import (
	"cmp"
	"time"

	"github.com/providerhelm/provider-helm/apis/common"
	"github.com/providerhelm/provider-helm/internal/clients/helm/revision"
)

const planIDLength = 10

// approved returns the step if it may go ahead, and otherwise the one that gets it approved.
func approved(d *Desired, r *subject, m *State, step Step) Step {
	if !d.Manual {
		return step
	}
	change, record := string(Uninstall), r.last.UID
	switch step.Action {
	case Uninstall:
		// The records may be lost.
		record = cmp.Or(record, m.OwnedRecord)
	case Install:
		// Failed installs come and go with remediation.
		record = r.History[:len(r.History)-len(r.History.Live())].Last().UID
		fallthrough
	default:
		change = revision.Hash(d.PlanKey, m.Chart.Content)
	}
	id := revision.Hash(change, record)[:planIDLength]
	// A revision that is left from an approved attempt carries the approval on.
	retry := r.last.Approved == change && (r.last.State != revision.Uninstalled || r.last.FirstInstall)
	switch {
	case d.Approve == id || retry:
		step.Approved = change
		return step
	case d.ungated:
		step.Plan = &common.Plan{ID: id}
		return step
	case m.Plan == nil || m.Plan.ID != id:
		return makePlan(d, r, m.Chart, step, id)
	}
	waiting := wait(common.ReasonAwaitingApproval, time.Time{}, "%s (%s): set the annotation %s to %s to apply it", m.Plan.Summary, step.Message, common.AnnotationApprove, id)
	if d.Approve != "" {
		waiting.Message += "; the present approval is for other inputs, other chart content or an earlier revision"
	}
	waiting.Plan = m.Plan
	return waiting
}

func makePlan(d *Desired, r *subject, chart *Chart, of Step, id string) Step {
	step := act(Plan, common.ReasonPlanning, "%s", of.Message)
	step.Plan = &common.Plan{ID: id, Action: common.Operation(of.Action)}
	if of.Action == Uninstall {
		return step
	}
	step.Plan.ToVersion = chart.Version
	if chart.Refreshed {
		step.Plan.RefreshedFor = planBasis(d, r)
	}
	return step
}

// planBasis changes when a plan is outdated by anything but its chart.
func planBasis(d *Desired, r *subject) string { return revision.Hash(d.PlanKey, r.last.UID) }
