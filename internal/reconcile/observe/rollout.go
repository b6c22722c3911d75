package observe

import (
	"cmp"
	"context"
	"slices"
	"time"

	"github.com/crossplane/crossplane-runtime/v2/pkg/meta"
	xpv2 "github.com/crossplane/crossplane/apis/v2/core/v2"
	"github.com/pkg/errors"
	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/types"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/providerhelm/provider-helm/apis/common"
	"github.com/providerhelm/provider-helm/internal/reconcile/decide"
	"github.com/providerhelm/provider-helm/internal/reconcile/inputs"
	"github.com/providerhelm/provider-helm/internal/reconcile/observe/wave"
)

// ReleaseChanged tells those who wait in a rollout of a change to a Release. cache must already have it.
func (c *Clusters) ReleaseChanged(ctx context.Context, cache client.Reader, s *inputs.Scope, name types.NamespacedName) {
	c.waves.Changed(wave.Group{APIGroup: s.Group, Namespace: name.Namespace}, name.Name, func() *wave.Member {
		mg := s.NewRelease()
		// A cache that has synced, as this one has before any wave is followed, fails only for what is gone.
		if cache.Get(context.WithoutCancel(ctx), name, mg, client.UnsafeDisableDeepCopy) != nil {
			return nil
		}
		return &wave.Member{Peer: peerOf(inputs.ReleaseOf(mg)), Labels: mg.GetLabels()}
	})
}

// peerOf returns what a Release's status proves to later waves.
func peerOf(r inputs.Release) decide.Peer {
	p, at := decide.Peer{Name: r.GetName()}, r.Status.AtProvider
	ready, synced := r.Status.GetCondition(xpv2.TypeReady), r.Status.GetCondition(xpv2.TypeSynced)
	switch {
	case meta.WasDeleted(r):
		p.Trouble = "is being deleted"
	case !r.Installed():
		p.Trouble = "has installed: false"
	case meta.IsPaused(r) || synced.Reason == xpv2.ReasonReconcilePaused:
		p.Trouble = "is paused"
	case r.GetAnnotations()[common.AnnotationRollbackTo] != "":
		p.Trouble = "is held at a revision"
	case ready.ObservedGeneration != r.GetGeneration():
		// Its status is lost, or speaks of an earlier spec.
	case ready.Reason == common.ReasonDependencyCycle:
		// If this counted as trouble, naming a cycle would change who is waited for, and so hide it again.
	case ready.Reason == common.ReasonUnhealthy:
		p.Trouble = "is unhealthy"
	case synced.Status == corev1.ConditionFalse:
		p.Trouble = "has failed: see its Synced condition"
	case ready.Status != corev1.ConditionTrue:
	case r.Params.Rollout == nil && len(at.History) > 0:
		p.ID, p.Since = at.Version, latest(ready.LastTransitionTime.Time, at.History[0].Time.Time())
	case r.Params.Rollout != nil && at.Rollout != nil && at.Rollout.ID != "":
		p.ID, p.Since = at.Rollout.ID, latest(ready.LastTransitionTime.Time, at.Rollout.ReadySince.Time())
	}
	return p
}

// latest returns the later time in UTC, so that equal times are equal values.
func latest(a, b time.Time) time.Time {
	return slices.MaxFunc([]time.Time{a, b}, time.Time.Compare).UTC()
}

// followedWave is the Observer's subscription to a wave, and the selector and id that it is for.
type followedWave struct {
	*wave.Follower
	selector, id string
}

func (o *Observer) leaveWave() {
	if o.wave.Follower != nil {
		o.wave.Close()
	}
	o.wave = followedWave{}
}

// readWave returns the Release that holds a rollout back the most, and a cycle if it leads to one.
func (o *Observer) readWave(ctx context.Context, in inputs.Inputs, chart *decide.Chart) (furthest *decide.Peer, cycle string, err error) {
	if in.After == nil || chart == nil {
		o.leaveWave()
		return nil, "", nil
	}
	id := in.Desired.Rollout.IDFor(chart.Version)
	if selector := in.After.String(); o.wave.Follower == nil || o.wave.selector != selector || o.wave.id != id {
		q := wave.Question{Group: wave.Group{APIGroup: in.Scope.Group, Namespace: in.GetNamespace()}, Selector: in.After, ID: id, Self: in.GetName()}
		f, err := o.clusters.waves.Follow(q, func() (members []decide.Peer, err error) {
			releases, err := o.cp.Releases(ctx, in.Scope, client.InNamespace(in.GetNamespace()), client.MatchingLabelsSelector{Selector: in.After}, client.UnsafeDisableDeepCopy)
			for _, r := range releases {
				members = append(members, peerOf(r))
			}
			return members, errors.Wrap(err, "cannot list the Releases in rollout.after")
		}, o.wake)
		if err != nil {
			return nil, "", err
		}
		o.leaveWave()
		o.wave = followedWave{Follower: f, selector: selector, id: id}
	}
	if furthest = o.wave.Furthest(); furthest != nil && furthest.Trouble == "" && furthest.ID != id {
		cycle, err = peers{o.cp, in.Release}.cycleThrough(ctx, furthest.Name)
	}
	return furthest, cycle, err
}

// cycleThrough names a cycle if the first Release waits, directly or not, for this one. It follows
// what each says in its status, so it reads one Release of each wave and works across shards.
func (p peers) cycleThrough(ctx context.Context, first string) (string, error) {
	self := p.self.GetName()
	via := map[string]string{first: self}
	for queue := []string{first}; len(queue) > 0 && via[self] == ""; queue = queue[1:] {
		r, err := p.get(ctx, p.self, queue[0])
		if err != nil {
			return "", err
		}
		for _, name := range awaitedBy(r) {
			if via[name] == "" {
				via[name], queue = queue[0], append(queue, name)
			}
		}
	}
	return cycleOf(self, via), nil
}

// awaitedBy returns the names of the Releases that r, which may be nil, is waiting for.
func awaitedBy(r *inputs.Release) []string {
	if r == nil {
		return nil
	}
	switch ready := r.Status.GetCondition(xpv2.TypeReady); {
	case ready.ObservedGeneration != r.GetGeneration():
		return nil
	case waitingFor(*r) != "":
		return []string{waitingFor(*r)}
	case ready.Reason == common.ReasonWaitingForRelease:
		return r.Dependencies()
	default:
		return nil
	}
}

func waitingFor(r inputs.Release) string {
	return cmp.Or(r.Status.AtProvider.Rollout, &common.RolloutStatus{}).WaitingFor
}
