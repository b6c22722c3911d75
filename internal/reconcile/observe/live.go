package observe

import (
	"context"
	"fmt"
	"slices"

	"github.com/providerhelm/provider-helm/apis/common"
	"github.com/providerhelm/provider-helm/internal/clients/helm"
	"github.com/providerhelm/provider-helm/internal/clients/helm/revision"
	"github.com/providerhelm/provider-helm/internal/kube/health"
	"github.com/providerhelm/provider-helm/internal/kube/manifest"
	"github.com/providerhelm/provider-helm/internal/reconcile/decide"
	"github.com/providerhelm/provider-helm/internal/reconcile/inputs"
)

const maxDrift = 50

// Live returns s with what x asks to know of its release's objects. unhealthy are those that
// failed the last health check. Its error is ErrTooManyReaders.
func (o *Observer) Live(ctx context.Context, in inputs.Inputs, s Snapshot, x decide.Decision, unhealthy []manifest.Ref) (Snapshot, error) {
	l := liveReader{Snapshot: &s, in: in, client: s.Client(x.Release.Place), last: x.Release.History.Last()}
	s.Live = &decide.Live{}
	err := o.readFrom(ctx, l.client.Connection(), in.Tenant(), func(ctx context.Context) { o.readLive(ctx, l, x, unhealthy) })
	return s, err
}

func (o *Observer) readLive(ctx context.Context, l liveReader, x decide.Decision, unhealthy []manifest.Ref) {
	c := &check{health: health.Verdict{Ready: true}}
	if asked := (checkKey{l.in.GetGeneration(), x.ChecksDrift, x.ChecksHealth}); asked.drift || asked.health {
		c = o.check(ctx, l, asked, unhealthy)
	}
	if c.versions != nil {
		l.Live.Expires = c.expires
	}
	l.showDrift(c)
	l.showHealth(c)
	if x.Ready == decide.ReadyFromObjects {
		l.readReadiness(ctx)
		l.readUnmatchedIgnores(ctx)
	}
}

// A liveReader fills in a Snapshot's Live, Drifts and Details.
type liveReader struct {
	*Snapshot
	in     inputs.Inputs
	client *helm.Client
	last   revision.Revision
}

func (l liveReader) showDrift(c *check) {
	if c.driftErr != nil {
		l.Live.DriftError = "cannot check for drift: " + l.Redactor.Clean(c.driftErr.Error())
	}
	l.Drifts, l.Live.DriftCount = c.drifts, len(c.drifts)
	for _, d := range l.Drifts[:min(len(l.Drifts), maxDrift)] {
		l.Live.Drift = append(l.Live.Drift, common.Drift{Object: l.Redactor.Object(d.Ref), Missing: d.Missing, Paths: l.Redactor.CleanAll(d.Paths)})
	}
}

func (l liveReader) showHealth(c *check) {
	live := l.Live
	switch {
	case c.healthErr != nil:
		live.HealthUnknown, live.HealthProblem = true, "cannot check health: "+l.Redactor.Clean(c.healthErr.Error())
	case !c.health.Ready:
		live.HealthProblem, live.Broken = l.Redactor.Clean(c.health.Message), c.health.Failed || c.health.Crashing
		live.Unhealthy, live.Watched = c.health.Open, c.versions != nil
	}
}

func (l liveReader) readReadiness(ctx context.Context) {
	live := l.Live
	switch waiting, err := l.readDetails(ctx); {
	case err != nil:
		live.Failed, live.NotReady = true, &decide.Problem{Reason: common.ReasonWaitingForDetails, Message: l.Redactor.Clean(err.Error())}
	case l.in.Params.HealthCheck && live.HealthProblem != "":
		live.Failed, live.NotReady = live.HealthUnknown, &decide.Problem{Reason: common.ReasonUnhealthy, Message: live.HealthProblem}
	case waiting != "":
		live.Watched, live.NotReady = false, &decide.Problem{Reason: common.ReasonWaitingForDetails, Message: waiting}
	}
}

// readUnmatchedIgnores warns of each ignore rule whose target is no object of the revision.
func (l liveReader) readUnmatchedIgnores(ctx context.Context) {
	for i, rule := range l.in.Ignore() {
		if rule.Target == nil {
			continue
		}
		// After an error, the next pass tries again.
		if objs, err := l.client.Objects(ctx, l.last); err == nil && !slices.ContainsFunc(objs, rule.Target.Matches) {
			l.Live.Warnings = append(l.Live.Warnings, fmt.Sprintf("The target of driftDetection.ignore[%d] matches no object. Kinds and names are case-sensitive.", i))
		}
	}
}
