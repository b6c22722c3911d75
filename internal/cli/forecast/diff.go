package forecast

import (
	"cmp"
	"context"
	"slices"
	"strings"

	xpv2 "github.com/crossplane/crossplane/apis/v2/core/v2"
	"github.com/pkg/errors"

	"github.com/providerhelm/provider-helm/apis/cluster/v1beta1"
	"github.com/providerhelm/provider-helm/apis/common"
	"github.com/providerhelm/provider-helm/internal/cli/diff"
	"github.com/providerhelm/provider-helm/internal/cli/files"
	"github.com/providerhelm/provider-helm/internal/clients/helm/values"
	"github.com/providerhelm/provider-helm/internal/reconcile/action"
	"github.com/providerhelm/provider-helm/internal/reconcile/decide"
	"github.com/providerhelm/provider-helm/internal/reconcile/inputs"
	"github.com/providerhelm/provider-helm/internal/reconcile/pass"
)

// ActionMove is the action of a Diff that uninstalls one Helm release and deploys another.
const ActionMove decide.Action = "Move"

// notYetKnown stands for a field that the target lacks. It is valid as a name, a label and a host.
const notYetKnown = "not-yet-known"

// A Diff is all that applying a Release's manifest would do.
type Diff struct {
	Forecast
	// WaitsFor is the first thing that has to happen before the action starts, if anything.
	WaitsFor string `json:"waitsFor,omitempty"`
	// Chart is the chart's name, with its version before and after the action.
	Chart       string `json:"chart,omitempty"`
	FromVersion string `json:"fromVersion,omitempty"`
	ToVersion   string `json:"toVersion,omitempty"`
	diff.Details
}

// Diff forecasts the Releases of some files, as if all had been applied at once. ProviderConfigs and their
// credentials are always the control plane's, so that a manifest cannot make this process run a program.
func (f *Forecaster) Diff(ctx context.Context, set *files.Set) []Diff {
	var all []inputs.Release
	before, after := map[inputs.Key]*inputs.Release{}, map[inputs.Key]inputs.Release{}
	for i, wanted := range set.Wanted {
		stored := f.storedFor(wanted)
		v := applied(set.Named(i), stored)
		all, before[v.Key()], after[v.Key()] = append(all, v), stored, v
	}
	return forEach(f, all, func(v inputs.Release) (d Diff) {
		d.Forecast = f.forecast(v, func(w *pass.Worker) (decide.Decision, error) {
			run := diffRun{passes: f.passes, worker: w, Diff: &d, cp: set.Over(w.ControlPlane()), before: before[v.Key()]}
			w.Overlay(run.cp, withApplied{w.ControlPlane(), after})
			return run.fillIn(ctx, v)
		})
		d.Changes = d.Action != ActionError && (d.Changes || d.Summary != "")
		return d
	})
}

// A diffRun makes the Diff of one Release.
type diffRun struct {
	*Diff
	passes *pass.Shared
	worker *pass.Worker
	// cp has the Secrets and ConfigMaps of the files, and before is the stored Release or nil.
	cp     inputs.ControlPlane
	before *inputs.Release
}

// fillIn returns the decision that follows any wait, and fills in the rest of the Diff.
func (r diffRun) fillIn(ctx context.Context, v inputs.Release) (decide.Decision, error) {
	in := r.worker.ReadInputs(ctx, v, v.Status)
	s, err := nextStep(ctx, r.worker, in)
	gate := s.Decision
	incomplete := gate.Reason == common.ReasonWaitingForObject && in.Desired.InvalidReason == gate.Reason
	if err == nil && (gate.Action == decide.Wait || gate.Action == decide.Stall || gate.Action == decide.Plan || gate.Action == decide.Repair && !gate.Steady) {
		if incomplete {
			v = withoutMissingFields(v, r.worker.TargetObjects())
			in = inputs.New(v, inputs.ReadWithTarget(ctx, r.cp, r.worker.TargetObjects(), v, r.passes.Inputs, nil), r.passes.Inputs)
		}
		in.Desired = in.Desired.Ungated()
		if s, err = nextStep(ctx, r.worker, in); s.Action.Operates() || gate.Reason == common.ReasonWaitingForObject {
			r.WaitsFor = describeWait(gate)
		}
		if !s.Action.Operates() {
			return gate, err
		}
	}
	if err != nil || !s.Action.Operates() {
		return s.Decision, err
	}

	switch err := r.preview(ctx, s, incomplete); {
	case err != nil && incomplete:
		r.Warnings = []string{"The change cannot be shown while the target lacks a field: " + err.Error()}
		return gate, nil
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

// preview fills in the Details of a step. Its error is redacted.
func (r diffRun) preview(ctx context.Context, s pass.Step, incomplete bool) error {
	req := action.Request{Inputs: s.Inputs, Seen: s.Seen, Decision: s.Decision, Archive: s.Archive}
	stored, err := r.passes.Actions.StoredSecrets(ctx, req, r.storedInputs(ctx))
	if err != nil {
		return errors.New(s.Seen.Redactor.With(stored).Clean(err.Error()))
	}
	p, rendered, err := r.passes.Actions.Preview(ctx, req)
	secrets := stored.With(rendered)
	redactor := s.Seen.Redactor.With(secrets)
	if err != nil {
		return errors.New(redactor.Clean(err.Error()))
	}
	p.Warnings = append(slices.Clone(s.Inputs.Warnings), p.Warnings...)
	if secrets.Unverified {
		p.Warnings = append(p.Warnings, "The chart cannot be rendered again with other secrets, so all text of unknown origin is masked.")
	}
	if incomplete {
		p.Warnings = append(p.Warnings, "A field that the target lacks shows as "+notYetKnown+", or is left out if it is a whole document.")
		for i, o := range p.Objects {
			if o.Refusal != "" {
				p.Objects[i].Refusal, p.Objects[i].Unchecked = "", "it is refused while the target lacks a field: "+o.Refusal
			}
		}
	}
	if r.Details, err = diff.Of(p, secrets, redactor.String); err != nil {
		return errors.New(redactor.Clean(err.Error()))
	}
	return nil
}

// storedInputs reads the stored Release's inputs, those on its own target included. It returns nil for a new Release.
func (r diffRun) storedInputs(ctx context.Context) *inputs.Inputs {
	if r.before == nil {
		return nil
	}
	w := r.passes.NewWorker(*r.before, func() {}, func() {})
	defer w.Suspend(nil)
	return new(w.ReadInputs(ctx, *r.before, r.before.Status))
}

// describeWait completes the words "would wait for".
func describeWait(gate decide.Decision) string {
	if gate.Plan != nil {
		return "the approval of its plan"
	}
	what := map[xpv2.ConditionReason]string{
		common.ReasonWaitingForWindow: "a window", common.ReasonWaitingForRollout: "its turn in the rollout", common.ReasonWaitingForBudget: "an UpgradeBudget",
		common.ReasonWaitingForRelease: "another Release", common.ReasonWaitingForObject: "an object on the target",
	}[gate.Reason]
	if gate.Action == decide.Stall {
		what = "a person"
	}
	return cmp.Or(what, "a retry") + ": " + gate.Message
}

// withoutMissingFields returns a Release that does not wait for its targetFieldRefs. A missing
// single value becomes notYetKnown, and a missing document is left out.
func withoutMissingFields(v inputs.Release, target inputs.TargetObjects) inputs.Release {
	v.Params = *v.Params.DeepCopy()
	for _, s := range slices.Concat(v.Params.ValuesFrom, v.Params.PatchesFrom) {
		if s.TargetFieldRef != nil {
			s.TargetFieldRef.Optional = true
		}
	}
	for i, s := range v.Params.Set {
		ref := cmp.Or(s.ValueFrom, &v1beta1.Source{}).TargetFieldRef
		if ref == nil || ref.Optional {
			continue
		}
		object, _ := v.Locate(ref.TargetObjectRef) // The spec is valid, or it would not wait.
		if _, found := target[object].Fields[ref.FieldPath]; !found {
			value := strings.Replace(cmp.Or(s.Format, "%s"), "%s", notYetKnown, 1)
			v.Params.Set[i] = v1beta1.SetValue{SetValue: common.SetValue{Name: s.Name, Value: value, Type: values.TypeLiteral}}
		}
	}
	return v
}
