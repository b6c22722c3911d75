package release

import (
	"context"
	"time"

	"github.com/crossplane/crossplane-runtime/v2/pkg/reconciler/managed"
	"github.com/crossplane/crossplane-runtime/v2/pkg/resource"
	xpv2 "github.com/crossplane/crossplane/apis/v2/core/v2"
	"github.com/pkg/errors"

	"github.com/providerhelm/provider-helm/apis/common"
	"github.com/providerhelm/provider-helm/internal/reconcile/decide"
	"github.com/providerhelm/provider-helm/internal/reconcile/inputs"
	"github.com/providerhelm/provider-helm/internal/reconcile/observe"
	"github.com/providerhelm/provider-helm/internal/reconcile/pass"
	"github.com/providerhelm/provider-helm/internal/reconcile/status"
)

// quickDownload is how long a pass waits for a download before it reports on it.
const quickDownload = 500 * time.Millisecond

// A connector returns the ExternalClient for a Release. The target is connected to in Observe,
// because during a move there are two.
type connector[R resource.Managed] struct{ *reconciler }

func (c connector[R]) Connect(_ context.Context, mg R) (managed.TypedExternalClient[R], error) {
	return external[R]{c.workerOf(mg)}, nil
}

// An external is the ExternalClient of both scopes.
type external[R resource.Managed] struct{ *releaseWorker }

// Observe decides on the next step and changes nothing on the target. It fails only if it cannot
// tell whether the Helm release exists.
func (e external[R]) Observe(ctx context.Context, mg R) (managed.ExternalObservation, error) {
	in := e.ReadInputs(ctx, inputs.ReleaseOf(mg), e.stored.status)
	s, err := e.Step(ctx, in)
	if err == nil && s.Action == decide.Resolve && s.Starts() {
		// A download changes nothing outside, and most end at once. Waiting saves a status write.
		e.report(s)
		e.start(s, quickDownload)
		s, err = e.Step(ctx, in)
	}
	if err == nil {
		err = e.updateConfigs(ctx, s)
	}
	// The runtime sets Synced only on some paths. statusWriter reads it back to see what failed.
	mg.SetConditions(xpv2.ReconcileSuccess())
	if err != nil {
		return e.skip(in, err)
	}
	if s.Timing == decide.Outdated || s.Action == decide.Abandon {
		e.Cancel(errSuperseded)
	}
	e.report(s)
	return observation(s)
}

// skip ends a pass that decided nothing. Conditions stay as they are.
func (e external[R]) skip(in inputs.Inputs, err error) (managed.ExternalObservation, error) {
	e.run = &run{
		step:      pass.Step{Inputs: in, Decision: decide.Decision{Step: decide.Step{Action: decide.Wait}}},
		status:    status.Store(e.stored.status, e.Saved()),
		ownsError: errors.Is(err, observe.ErrTooManyReaders),
	}
	// The error also keeps a finalizer off a Release whose target has never been seen.
	return managed.ExternalObservation{}, err
}

// observation tells the runtime which of Create, Update and Delete to call.
func observation(s pass.Step) (managed.ExternalObservation, error) {
	d := s.Inputs.Desired
	if d.Goal == decide.Deleted && (s.Action == decide.Nothing || s.Action == decide.Abandon) {
		return managed.ExternalObservation{}, nil
	}
	if s.Action == decide.Blocked && (s.Release == nil || s.Reason == common.ReasonTargetUnavailable) {
		return managed.ExternalObservation{}, errors.New(s.Message)
	}
	// Without the policy Update the runtime calls only Create, so that starts every step.
	creates := s.Starts() && (s.Action == decide.Install || !d.May.Update)
	missing := d.Goal == decide.Present && !d.May.Create && s.Release != nil && s.Release.History.Absent()
	return managed.ExternalObservation{
		ResourceExists:    d.Goal == decide.Deleted || !creates && !missing,
		ResourceUpToDate:  !s.Starts(),
		ConnectionDetails: s.Seen.Details,
	}, nil
}

// Create starts an install.
func (e external[R]) Create(ctx context.Context, _ R) (managed.ExternalCreation, error) {
	details, err := e.proceed(ctx)
	return managed.ExternalCreation{AdditionalDetails: details}, err
}

// Update starts any other step of a Release that is not being deleted.
func (e external[R]) Update(ctx context.Context, _ R) (managed.ExternalUpdate, error) {
	details, err := e.proceed(ctx)
	return managed.ExternalUpdate{AdditionalDetails: details}, err
}

// Delete starts the next step of deletion, if one is due.
func (e external[R]) Delete(ctx context.Context, _ R) (managed.ExternalDelete, error) {
	details, err := e.proceed(ctx)
	return managed.ExternalDelete{AdditionalDetails: details}, err
}

// Disconnect has nothing to do: the connection stays with the Release.
func (external[R]) Disconnect(context.Context) error { return nil }

// proceed starts the step that Observe chose. It saves the state first, so that a process which
// takes over knows the target, the attempts and the apply.
func (e external[R]) proceed(ctx context.Context) (managed.AdditionalDetails, error) {
	s := e.run.step
	if !s.Starts() {
		return nil, nil
	}
	if err := e.save(ctx, e.run.status); err != nil {
		return nil, errors.Wrap(err, "cannot save status")
	}
	e.start(s, 0)
	return managed.AdditionalDetails{"action": string(s.Action), "reason": s.Message}, nil
}
