package forecast

import (
	"context"
	"fmt"
	"slices"

	"github.com/crossplane/crossplane-runtime/v2/pkg/meta"
	"github.com/crossplane/crossplane-runtime/v2/pkg/resource"
	"github.com/pkg/errors"

	"github.com/providerhelm/provider-helm/apis/common"
	"github.com/providerhelm/provider-helm/internal/cli/diff"
	"github.com/providerhelm/provider-helm/internal/clients/helm"
	"github.com/providerhelm/provider-helm/internal/clients/helm/plan"
	"github.com/providerhelm/provider-helm/internal/reconcile/action"
	"github.com/providerhelm/provider-helm/internal/reconcile/decide"
	"github.com/providerhelm/provider-helm/internal/reconcile/inputs"
	"github.com/providerhelm/provider-helm/internal/reconcile/pass"
	"github.com/providerhelm/provider-helm/internal/redact"
)

// A diffRun makes the Diff of one Release. Its methods fill that in, and their errors are redacted.
type diffRun struct {
	Diff
	edit
	passes *pass.Shared
	worker *pass.Worker
	// cp has the objects of the files.
	cp inputs.ControlPlane
	// incomplete is true if the target lacks a field that the Release reads.
	incomplete bool
	// stale is true if the Helm history has changed during the run.
	stale bool
}

// decide returns the decision to show.
func (r *diffRun) decide(ctx context.Context) (decide.Decision, error) {
	switch {
	case r.unknown:
		return decision(ActionUnknown, r.cause), nil
	case r.config.refusal != nil:
		return decide.Decision{}, r.config.refusal
	case !r.config.redirects:
		return r.onTarget(ctx)
	case !r.after.Peer().HasRelease():
		return r.offline(ctx)
	}
	doubt := r.config.cause + ", and if that leads to another cluster, the release is installed or looked for there"
	x, err := r.onTarget(ctx)
	unchanged := err == nil && !changes(x) && r.Summary == ""
	if unchanged || x.Reason == common.ReasonTargetUnavailable {
		return decision(ActionUnknown, doubt), nil
	}
	r.Warnings = append(r.Warnings, "This is compared with today's cluster: "+doubt+".")
	return x, err
}

func decision(a decide.Action, message string) decide.Decision {
	return decide.Decision{Step: decide.Step{Action: a, Message: message}}
}

// onTarget returns the decision that follows any wait.
func (r *diffRun) onTarget(ctx context.Context) (decide.Decision, error) {
	first, err := nextStep(ctx, r.worker, r.worker.ReadInputs(ctx, r.after, r.after.Status))
	if err != nil {
		return first.Decision, err
	}
	if relabels(first.Decision) {
		// Labels on a record are no change, but the namespace's metadata is, and so is what follows.
		if err := r.preview(ctx, first); err != nil || r.Summary != "" {
			return first.Decision, err
		}
	}
	s := first
	if hidesNextStep(first) {
		if s, err = r.ungated(ctx, first); err != nil {
			return s.Decision, err
		}
	}
	if live := s.Seen.Live; !s.Action.Operates() && live != nil && live.DriftError != "" && s.Inputs.Desired.Drift == common.DriftCorrect {
		return s.Decision, errors.New(live.DriftError)
	}
	if !s.Action.Operates() || relabels(s.Decision) {
		return s.Decision, nil
	}

	switch err := r.preview(ctx, s); {
	case err != nil && r.incomplete:
		r.Warnings = []string{"The change cannot be shown while the target lacks a field: " + err.Error()}
		return first.Decision, nil
	case err != nil:
		return s.Decision, err
	}
	if !s.Release.History.Absent() {
		r.Chart, r.FromVersion = s.Release.Summary.Chart, s.Release.Summary.Version
	}
	switch s.Action {
	case decide.DryRun:
		s.Action, s.Message = ActionMove, "the old release is uninstalled, and then the new one is deployed"
		fallthrough
	case decide.Install, decide.Upgrade:
		r.Chart, r.ToVersion = s.Archive.Name, s.Archive.Version
	case decide.Repair:
		s.Message += ": " + s.Seen.Live.DriftMessage()
	default:
	}
	return s.Decision, nil
}

// ungated returns the step that follows the first one, or the first if there is none to show.
func (r *diffRun) ungated(ctx context.Context, first pass.Step) (pass.Step, error) {
	if r.isHeld(first) {
		return r.resumed(ctx, first)
	}
	in := first.Inputs
	r.incomplete = first.Reason == common.ReasonWaitingForObject && in.Desired.InvalidReason == first.Reason
	if r.incomplete {
		v := withoutMissingFields(r.after, r.worker.TargetObjects())
		in = inputs.New(v, inputs.ReadWithTarget(ctx, r.cp, r.worker.TargetObjects(), v, r.passes.Inputs, nil), r.passes.Inputs)
	}
	in.Desired = in.Desired.Ungated()
	s, err := nextStep(ctx, r.worker, in)
	deploys := s.Action == decide.Install || s.Action == decide.Upgrade
	if first.Reason == common.ReasonLocked && deploys && len(s.Comparison.Changes) == 0 {
		// The operation under way makes this very revision, and goes on.
		return first, err
	}
	if s.Action.Operates() || first.Reason == common.ReasonWaitingForObject {
		r.WaitsFor = describeWait(first.Decision, s.Decision)
	}
	if !s.Action.Operates() {
		return first, err
	}
	if isStopped(first.Decision) {
		last := first.Release.History.Last()
		s.Message += fmt.Sprintf("; revision %d, which is %s, is stopped first", last.Number, last.State)
	}
	r.notePlan(s.Plan)
	return s, err
}

// isHeld reports whether the annotation rollback-to keeps the spec from being deployed. One that the
// files have only just set asks for a rollback, and that is shown instead.
func (r *diffRun) isHeld(first pass.Step) bool {
	pin := first.Inputs.Desired.RollbackTo
	wasPinned := pin != "" && r.before != nil && r.before.GetAnnotations()[common.AnnotationRollbackTo] == pin
	return first.Reason == common.ReasonHeldAtRevision || wasPinned && waits(first.Decision)
}

// resumed returns the step for the Release without the annotation rollback-to.
func (r *diffRun) resumed(ctx context.Context, first pass.Step) (pass.Step, error) {
	v := inputs.ReleaseOf(r.after.DeepCopyObject().(resource.Managed))
	meta.RemoveAnnotations(v, common.AnnotationRollbackTo)
	in := inputs.New(v, first.Inputs.Content, r.passes.Inputs)
	in.Desired = in.Desired.Ungated()
	s, err := nextStep(ctx, r.worker, in)
	switch {
	case s.Action.Operates():
		r.WaitsFor = "the removal of the annotation " + common.AnnotationRollbackTo + ": " + first.Message
		r.notePlan(s.Plan)
		return s, err
	case s.Action == decide.Nothing && first.Reason == common.ReasonHeldAtRevision:
		return s, err
	default:
		return first, err
	}
}

// notePlan notes the plan that a step needs approved, unless the provider would come to another ID. p may be nil.
func (r *diffRun) notePlan(p *common.Plan) {
	if p != nil && !r.unborn && !r.incomplete && !r.config.redirects {
		r.PlanID = p.ID
	}
}

// offline returns the decision for a Release that has no release yet, and whose cluster cannot be asked.
func (r *diffRun) offline(ctx context.Context) (decide.Decision, error) {
	v := r.after
	r.incomplete = len(v.TargetFields()) > 0
	if r.incomplete {
		v = withoutMissingFields(v, nil)
	}
	in := inputs.New(v, inputs.Read(ctx, r.cp, v, r.passes.Inputs, nil), r.passes.Inputs)
	if in.Desired.Goal != decide.Present || !in.Desired.May.Create {
		return decision(decide.Nothing, "it is not to be installed"), nil
	}
	p, secrets, chart, err := r.passes.Actions.PreviewOffline(ctx, r.passes.Clusters.Helm, in)
	redactor := in.Redactor.With(secrets)
	if chart == nil {
		return decide.Decision{}, errors.New(redactor.Clean(err.Error()))
	}
	if err != nil {
		// The chart may need what it looks up, or an API or a version of the real cluster.
		p = plan.Plan{Warnings: []string{"The chart does not render without its cluster: " + err.Error()}}
	}
	r.Chart, r.ToVersion = chart.Name, chart.Version
	if in.Desired.Manual {
		r.WaitsFor = waitForApproval
	}
	return decision(decide.Install, "not checked against its cluster, because "+r.config.cause), r.show(p, in, secrets, redactor)
}

// preview fills in the Details of a step.
func (r *diffRun) preview(ctx context.Context, s pass.Step) error {
	req := action.Request{Inputs: s.Inputs, Seen: s.Seen, Decision: s.Decision, Archive: s.Archive}
	stored, err := r.passes.Actions.StoredSecrets(ctx, req, r.storedInputs(ctx))
	var p plan.Plan
	var rendered redact.Found
	if err == nil {
		p, rendered, err = r.passes.Actions.Preview(ctx, req)
	}
	secrets := stored.With(rendered)
	redactor := s.Seen.Redactor.With(secrets)
	if err != nil {
		r.stale = errors.Is(err, helm.ErrStale)
		return errors.New(redactor.Clean(err.Error()))
	}
	return r.show(p, s.Inputs, secrets, redactor)
}

// show fills in the Details of a plan.
func (r *diffRun) show(p plan.Plan, in inputs.Inputs, secrets redact.Found, redactor inputs.Redactor) (err error) {
	p.Warnings = slices.Concat(in.Warnings, p.Warnings)
	if secrets.Unverified {
		p.Warnings = append(p.Warnings, "The chart cannot be rendered again with other secrets, so all text of unknown origin is masked.")
	}
	if r.incomplete {
		noteMissingFields(&p)
	}
	if r.Details, err = diff.Of(p, secrets, redactor.String); err != nil {
		return errors.New(redactor.Clean(err.Error()))
	}
	return nil
}

// storedInputs reads the stored Release's inputs, those on its own target included. It returns nil for a new Release.
func (r *diffRun) storedInputs(ctx context.Context) *inputs.Inputs {
	if r.before == nil {
		return nil
	}
	w := r.passes.NewWorker(*r.before, func() {}, func() {})
	defer w.Suspend(nil)
	return new(w.ReadInputs(ctx, *r.before, r.before.Status))
}
