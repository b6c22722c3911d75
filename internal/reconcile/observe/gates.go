package observe

import (
	"context"
	"fmt"

	"github.com/providerhelm/provider-helm/apis/common"
	"github.com/providerhelm/provider-helm/internal/kube/health"
	"github.com/providerhelm/provider-helm/internal/reconcile/decide"
	"github.com/providerhelm/provider-helm/internal/reconcile/inputs"
)

// Gates returns s with the state of what waitFor and rollout name, for a deploy with the given
// need. Both are then watched until CloseGates. Its error is ErrTooManyReaders, or one of the control plane.
func (o *Observer) Gates(ctx context.Context, in inputs.Inputs, s Snapshot, need decide.Need) (_ Snapshot, err error) {
	g := &decide.Gates{}
	// Once an operation has started, only its turn in a rollout is checked again.
	if s.Progress != nil || !in.Desired.WaitsForObjects {
		o.awaited.close()
	} else if g.Object, err = o.readWaitFor(ctx, in, s); err != nil {
		return s, err
	}
	g.ObjectFailed = g.Object != nil && g.Object.Reason != common.ReasonWaitingForObject
	s.Gates, s.Unserved = g, s.Unserved || o.awaited.unserved()
	g.Furthest, g.Cycle, err = o.readWave(ctx, in, need)
	return s, err
}

// CloseGates ends the watches that Gates began.
func (o *Observer) CloseGates() {
	o.awaited.close()
	o.leaveWave()
}

// readWaitFor returns what is wrong with the first object in waitFor that is not healthy, or nil.
func (o *Observer) readWaitFor(ctx context.Context, in inputs.Inputs, s Snapshot) (*decide.Problem, error) {
	conn := s.Client(in.Desired.Target).Connection()
	o.awaited.use(conn, basisOf(in.Release))
	reader := objectReader[*decide.Problem]{watches: &o.clusters.objects, changed: o.wake, keep: func(got reading) *decide.Problem {
		if got.live == nil {
			return got.problem
		}
		if detail, ready := health.Judge(got.live, in.HealthRules); !ready {
			return &decide.Problem{Reason: common.ReasonWaitingForObject, Message: fmt.Sprintf("%s is not healthy: %s", got.name, detail)}
		}
		return nil
	}}
	var problem *decide.Problem
	err := o.readFrom(ctx, conn, in.Tenant(), func(ctx context.Context) {
		for i, entry := range in.Params.WaitFor {
			ref, _ := in.Locate(entry) // The inputs are valid.
			if p := o.awaited.read(ctx, ref, reader); p != nil {
				problem = &decide.Problem{Reason: p.Reason, Message: fmt.Sprintf("%s (waitFor[%d])", s.Redactor.Clean(p.Message), i)}
				return
			}
		}
	})
	return problem, err
}
