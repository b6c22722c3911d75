package release

import (
	"cmp"
	"context"
	"time"

	"github.com/crossplane/crossplane-runtime/v2/pkg/event"
	"github.com/crossplane/crossplane-runtime/v2/pkg/meta"
	"github.com/crossplane/crossplane-runtime/v2/pkg/reconciler/managed"
	"github.com/crossplane/crossplane-runtime/v2/pkg/resource"
	xpv2 "github.com/crossplane/crossplane/apis/v2/core/v2"
	"github.com/pkg/errors"

	"github.com/providerhelm/provider-helm/internal/decide"
)

// A connector begins a pass. The target is connected to in Observe, because
// which one it is depends on what is found there.
type connector[R resource.Managed] struct{}

func (connector[R]) Connect(ctx context.Context, mg R) (managed.TypedExternalClient[R], error) {
	w := writeOf(ctx)
	w.pass = w.newPass(viewOf(mg), w.mem)
	w.pass.usage, w.pass.events = w.usage, w.events
	return external[R]{w}, nil
}

// An external is the ExternalClient of both scopes.
type external[R resource.Managed] struct{ *write }

// Observe decides on the next step and changes nothing on the target. It fails
// only if it cannot tell whether the Helm release exists.
func (e external[R]) Observe(ctx context.Context, mg R) (managed.ExternalObservation, error) {
	p := e.pass
	// The runtime sets Synced only on some paths; it is read back in statusWriter.
	mg.SetConditions(xpv2.ReconcileSuccess())
	err := p.observe(ctx)
	p.observed = true
	p.Metrics.Track(&p.mem.gauge, cmp.Or(p.status.AtProvider.State, "absent"), len(p.status.AtProvider.Drift) > 0)

	if meta.WasDeleted(mg) {
		if p.abandon() || err == nil && p.gone {
			return managed.ExternalObservation{}, nil
		}
		return managed.ExternalObservation{ResourceExists: true}, err
	}
	// Without Update the runtime calls only Create, so that starts the steps of
	// a first install.
	starts := p.next != nil
	creates := starts && (p.next.Action == decide.Install || !p.desired.May.Update)
	return managed.ExternalObservation{
		ResourceExists:    !creates && !p.missing,
		ResourceUpToDate:  !starts,
		ConnectionDetails: p.details,
	}, err
}

// Create starts an install.
func (e external[R]) Create(ctx context.Context, _ R) (managed.ExternalCreation, error) {
	details, err := e.start(ctx)
	return managed.ExternalCreation{AdditionalDetails: details}, err
}

// Update starts any other step of a Release that is not being deleted.
func (e external[R]) Update(ctx context.Context, _ R) (managed.ExternalUpdate, error) {
	details, err := e.start(ctx)
	return managed.ExternalUpdate{AdditionalDetails: details}, err
}

// Delete starts the next step of deletion, if one is due.
func (e external[R]) Delete(ctx context.Context, _ R) (managed.ExternalDelete, error) {
	details, err := e.start(ctx)
	return managed.ExternalDelete{AdditionalDetails: details}, err
}

// Disconnect has nothing to do: the connection stays with the Release.
func (external[R]) Disconnect(context.Context) error { return nil }

// start saves status first, so that the target, the attempts and the apply are
// known to whoever takes over.
func (e external[R]) start(ctx context.Context) (managed.AdditionalDetails, error) {
	p := e.pass
	if p.next == nil {
		return nil, nil
	}
	if err := e.save(ctx, p.status); err != nil {
		return nil, errors.Wrap(err, "cannot save status")
	}
	p.start(*p.next)
	return managed.AdditionalDetails{"action": string(p.next.Action), "reason": p.next.Message}, nil
}

// abandon reports whether deletion has failed for as long as abandonAfter allows.
func (p *pass) abandon() bool {
	u := p.rel.params.Uninstall
	if u == nil || u.AbandonAfter == "" || p.gone {
		return false
	}
	if !p.failed {
		p.mem.failingSince = time.Time{}
		return false
	}
	if p.mem.failingSince.IsZero() {
		p.mem.failingSince = p.now
		if c := p.stored.GetCondition(xpv2.TypeSynced); c.Reason == xpv2.ReasonReconcileError && p.mem.passes == 1 {
			// It failed before this process began.
			p.mem.failingSince = c.LastTransitionTime.Time
		}
	}
	since := p.mem.failingSince
	if deleted := p.rel.GetDeletionTimestamp().Time; since.Before(deleted) {
		since = deleted
	}
	if at := since.Add(u.AbandonAfter.Or(0)); p.now.Before(at) {
		p.wakeAt(at)
		return false
	}
	p.suspend(p.mem, errDeleted)
	p.events.Event(p.rel.Managed, event.Warning(eventAbandoned, errors.Errorf(
		"Gave up uninstalling after %s; the Helm release may still be on the target: %s", u.AbandonAfter, p.status.GetCondition(xpv2.TypeReady).Message)))
	return true
}
