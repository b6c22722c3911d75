package observe

import (
	"context"
	"fmt"
	"maps"
	"slices"
	"time"

	"k8s.io/apimachinery/pkg/util/sets"

	"github.com/providerhelm/provider-helm/internal/clients/helm"
	"github.com/providerhelm/provider-helm/internal/clients/helm/revision"
	"github.com/providerhelm/provider-helm/internal/kube/drift"
	"github.com/providerhelm/provider-helm/internal/kube/health"
	"github.com/providerhelm/provider-helm/internal/kube/manifest"
	"github.com/providerhelm/provider-helm/internal/kube/watch"
	"github.com/providerhelm/provider-helm/internal/reconcile/decide"
)

// watched is the Observer's subscription to the objects of one revision, and the last check of them.
type watched struct {
	*watch.Subscription
	client *helm.Client
	record string
	last   *check
}

// A check is the drift and health of a release's objects.
type check struct {
	asked checkKey
	// versions are those that the watches had seen before the objects were read, or nil.
	versions map[manifest.Ref]string
	// expires is when the objects must be read again even if no version has changed, or zero.
	expires time.Time
	// changedAt is when a check first had these versions.
	changedAt time.Time
	// ready has the version in which each object was last found ready while it was read for drift.
	ready map[manifest.Ref]string

	drifts              []drift.Drift
	health              health.Verdict
	driftErr, healthErr error
}

// A checkKey is what was checked, and for which spec.
type checkKey struct {
	generation    int64
	drift, health bool
}

// InvalidateCheck has the next check read the objects whatever the watches say. Call it when an
// operation starts, because the watches see its writes a little later than a read does.
func (o *Observer) InvalidateCheck() { o.watched.last = nil }

func (o *Observer) unwatch() {
	if o.watched.Subscription != nil {
		o.watched.Close()
	}
	o.watched = watched{}
}

// watch subscribes to a revision's objects, and returns their versions if the watches are open.
func (o *Observer) watch(ctx context.Context, c *helm.Client, r revision.Revision) map[manifest.Ref]string {
	old := o.watched
	same := old.Subscription != nil && old.client == c && old.record == r.UID
	// A kind that was not served may be by now.
	if !same || old.Incomplete() && (old.last == nil || time.Now().After(old.last.expires)) {
		// The check reports what cannot be read, and the next one tries again.
		var sub *watch.Subscription
		// The check that follows needs the whole manifest, so Objects would read the record once more.
		objs, err := c.Manifest(ctx, r)
		if err == nil {
			named := slices.DeleteFunc(manifest.Refs(objs), func(o manifest.Ref) bool { return o.Name == "" })
			sub, _ = o.clusters.objects.Subscribe(ctx, c.Connection(), named, o.changed)
		}
		// The old subscription ends last, so that the watches which both use stay open.
		o.unwatch()
		if o.watched = (watched{Subscription: sub, client: c, record: r.UID}); sub == nil {
			return nil
		}
		if same {
			o.watched.last = old.last
		}
		// A check that is made before the watches are open has to be made again.
		sub.AwaitStart(ctx)
	}
	return o.watched.Versions()
}

// check returns the drift and health of the release, reading only what may have changed.
// unhealthy are the objects that failed the last health check.
func (o *Observer) check(ctx context.Context, l liveReader, asked checkKey, unhealthy []manifest.Ref) *check {
	versions := o.watch(ctx, l.client, l.last)
	now := time.Now()
	c, last := &check{asked: asked, versions: versions, changedAt: now, health: health.Verdict{Ready: true}}, o.watched.last
	confirmed := versions != nil && last != nil && last.versions != nil && last.asked == asked && last.driftErr == nil && last.healthErr == nil
	unchanged := confirmed && maps.Equal(versions, last.versions)
	if unchanged && (last.expires.IsZero() || now.Before(last.expires)) {
		return last
	}
	if unchanged {
		c.changedAt = last.changedAt
	}

	objs, err := l.client.Manifest(ctx, l.last)
	since := last
	if !confirmed {
		versions, since = nil, nil
	}
	ready := &readyObjects{rules: l.in.HealthRules, watched: c.versions, now: map[manifest.Ref]string{}}
	if last != nil && last.asked == asked {
		ready.earlier = last.ready
	}
	shortcuts := drift.Shortcuts{Cache: &o.drift, Basis: fmt.Sprint(l.last.UID, asked.generation), Versions: versions}
	if asked.health {
		shortcuts.OnRead = ready.judge
	}
	if asked.drift {
		if c.driftErr = err; err == nil {
			c.drifts, c.driftErr = drift.Detect(ctx, l.client.Connection(), objs, l.in.Ignore(), shortcuts)
		}
	}
	if asked.health {
		if c.healthErr = err; err == nil {
			c.health, c.healthErr = l.checkHealth(ctx, slices.DeleteFunc(objs, ready.has), c, since, unhealthy)
		}
	}
	c.ready = ready.all()
	// After an error, the next check follows the backoff for errors.
	if c.healthErr == nil && c.driftErr == nil {
		unwatched := slices.Contains(slices.Collect(maps.Values(c.versions)), "")
		c.expires = decide.Check{At: now, ChangedAt: c.changedAt, Unhealthy: !c.health.Ready, Starting: c.health.Creating, Unwatched: unwatched}.Expiry()
	}
	o.watched.last = c
	return c
}

// checkHealth judges the objects for c. since is the last check, if the watches tell what has
// changed after it. A Job that has completed may be removed, so Jobs are not judged without a rule.
func (l liveReader) checkHealth(ctx context.Context, objs []*manifest.Object, c, since *check, unhealthy []manifest.Ref) (health.Verdict, error) {
	judge := func(include func(manifest.Ref) bool) (health.Verdict, error) {
		some := slices.DeleteFunc(slices.Clone(objs), func(o *manifest.Object) bool { return !include(manifest.RefTo(o)) })
		return health.Check(ctx, l.client.Connection(), some, l.in.HealthRules, false)
	}
	switch {
	case since != nil:
		open := sets.New(since.health.Open...)
		return judge(func(o manifest.Ref) bool {
			return open.Has(o) || c.versions[o] == "" || c.versions[o] != since.versions[o]
		})
	case c.versions == nil:
		// This is a poll. While one object is still unhealthy, the others make no difference.
		if v, err := judge(sets.New(unhealthy...).Has); err != nil || !v.Ready {
			return v, err
		}
	}
	return health.Check(ctx, l.client.Connection(), objs, l.in.HealthRules, false)
}
