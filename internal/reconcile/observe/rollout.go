package observe

import (
	"context"

	"github.com/pkg/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/types"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/providerhelm/provider-helm/internal/reconcile/decide"
	"github.com/providerhelm/provider-helm/internal/reconcile/inputs"
	"github.com/providerhelm/provider-helm/internal/reconcile/observe/wave"
)

// ReleaseChanged tells the rollouts of a change to a Release. cache must already have it.
func (c *Clusters) ReleaseChanged(ctx context.Context, cache client.Reader, s *inputs.Scope, name types.NamespacedName) {
	read := func() (inputs.Release, bool) {
		mg := s.NewRelease()
		// A cache that has synced, as this one has before any pass, fails only for what is gone.
		err := cache.Get(context.WithoutCancel(ctx), name, mg, client.UnsafeDisableDeepCopy)
		return inputs.ReleaseOf(mg), err == nil
	}
	group := wave.Group{APIGroup: s.Group, Namespace: name.Namespace}
	c.waves.Changed(group, name.Name, func() *wave.Member {
		if r, ok := read(); ok {
			return &wave.Member{Standing: r.Peer().Standing(), Labels: r.GetLabels()}
		}
		return nil
	})
	c.selectors.Changed(group, name.Name, func() *wave.After {
		r, _ := read()
		return AfterOf(r)
	})
}

// AfterOf returns the rollout.after of a Release, or nil if it waits for no other.
func AfterOf(r inputs.Release) *wave.After {
	spec := r.Params.Rollout
	if spec == nil || spec.After == nil {
		return nil
	}
	selector, err := metav1.LabelSelectorAsSelector(spec.After)
	if err != nil {
		// That Release's own pass reports it.
		return nil
	}
	return &wave.After{Selector: selector, Soak: decide.SoakOf(spec.Soak)}
}

// selection returns the rollouts and the budgets that select the Release, and has a change to them start a pass.
func (o *Observer) selection(ctx context.Context, in inputs.Inputs) (s decide.Selection, err error) {
	if o.selected == nil {
		group := wave.Group{APIGroup: in.Scope.Group, Namespace: in.GetNamespace()}
		o.selected, err = o.clusters.selectors.Subscribe(group, in.GetName(), func() (map[string]*wave.After, error) {
			releases, err := o.cp.Releases(ctx, in.Scope, client.InNamespace(in.GetNamespace()), client.UnsafeDisableDeepCopy)
			all := map[string]*wave.After{}
			for _, r := range releases {
				all[r.GetName()] = AfterOf(r)
			}
			return all, errors.Wrap(err, "cannot look for the rollouts that select this Release")
		}, o.wake)
		if err != nil {
			return s, err
		}
	}
	s.Waves = o.selected.Soaks(in.GetLabels())
	s.Budgets, err = o.budgets(ctx, in.Release)
	return s, errors.Wrap(err, "cannot read the UpgradeBudgets")
}

// followedWave is the Observer's subscription to a wave, and the selector and need that it is for.
type followedWave struct {
	*wave.Follower
	selector string
	need     decide.Need
}

func (o *Observer) leaveWave() {
	if o.wave.Follower != nil {
		o.wave.Close()
	}
	o.wave = followedWave{}
}

// readWave returns the Release that holds a rollout back the most, and a cycle if it leads to one.
func (o *Observer) readWave(ctx context.Context, in inputs.Inputs, need decide.Need) (furthest *decide.Shortfall, cycle string, err error) {
	if in.After == nil || need == (decide.Need{}) {
		o.leaveWave()
		return nil, "", nil
	}
	if selector := in.After.String(); o.wave.Follower == nil || o.wave.selector != selector || o.wave.need != need {
		q := wave.Question{Group: wave.Group{APIGroup: in.Scope.Group, Namespace: in.GetNamespace()}, Selector: in.After, Need: need, Self: in.GetName()}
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
		o.wave = followedWave{Follower: f, selector: selector, need: need}
	}
	if furthest = o.wave.Furthest(); furthest != nil && furthest.Stage == decide.Behind {
		// This follows what each says in its status, so it reads one Release of each wave and works across shards.
		via, err := peers{o.cp, in.Release}.search(ctx, []string{furthest.Name}, decide.Peer.Awaits)
		return furthest, cycleOf(in.GetName(), via), err
	}
	return furthest, "", nil
}
