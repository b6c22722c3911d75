package observe

import (
	"context"

	"github.com/pkg/errors"
	"k8s.io/apimachinery/pkg/types"
	"sigs.k8s.io/controller-runtime/pkg/client"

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
		return &wave.Member{Standing: inputs.ReleaseOf(mg).Peer().Standing(), Labels: mg.GetLabels()}
	})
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
func (o *Observer) readWave(ctx context.Context, in inputs.Inputs, chart *decide.Chart) (furthest *decide.Standing, cycle string, err error) {
	if in.After == nil || chart == nil {
		o.leaveWave()
		return nil, "", nil
	}
	id := in.Desired.Rollout.IDFor(chart.Version)
	if selector := in.After.String(); o.wave.Follower == nil || o.wave.selector != selector || o.wave.id != id {
		q := wave.Question{Group: wave.Group{APIGroup: in.Scope.Group, Namespace: in.GetNamespace()}, Selector: in.After, ID: id, Self: in.GetName()}
		f, err := o.clusters.waves.Follow(q, func() (members []decide.Standing, err error) {
			releases, err := o.cp.Releases(ctx, in.Scope, client.InNamespace(in.GetNamespace()), client.MatchingLabelsSelector{Selector: in.After}, client.UnsafeDisableDeepCopy)
			for _, r := range releases {
				members = append(members, r.Peer().Standing())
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
		// This follows what each says in its status, so it reads one Release of each wave and works across shards.
		via, err := peers{o.cp, in.Release}.search(ctx, []string{furthest.Name}, decide.Peer.Awaits)
		return furthest, cycleOf(in.GetName(), via), err
	}
	return furthest, "", nil
}
