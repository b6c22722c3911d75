package wave_test

import (
	"fmt"
	"math/rand/v2"
	"testing"
	"time"

	"k8s.io/apimachinery/pkg/labels"

	"github.com/providerhelm/provider-helm/apis/common"
	"github.com/providerhelm/provider-helm/internal/reconcile/decide"
	"github.com/providerhelm/provider-helm/internal/reconcile/observe/wave"
)

var (
	group = wave.Group{Namespace: "web"}
	first = labels.Set{"wave": "1"}
	epoch = time.Date(2026, time.January, 1, 0, 0, 0, 0, time.UTC)
)

// A fleet is the Releases that the Waves are told of.
type fleet struct {
	wave.Waves
	members      map[string]*wave.Member
	lists, wakes int
}

func (f *fleet) set(name string, m *wave.Member) {
	f.members[name] = m
	f.Changed(group, name, func() *wave.Member { return m })
}

// standing is that of a Release which has been healthy with an id, unless that is empty, for some seconds.
func standing(name, id string, seconds int64) decide.Standing {
	change := common.RolloutChange{ID: id}
	return decide.Standing{Name: name, Rollout: common.RolloutStatus{
		Deployed: &change, ReadySince: common.At(epoch), Proofs: []common.Proof{{RolloutChange: change, HealthySeconds: seconds}},
	}}
}

func (f *fleet) selected() (peers []decide.Standing) {
	for _, m := range f.members {
		if m != nil && first.AsSelector().Matches(m.Labels) {
			peers = append(peers, m.Standing)
		}
	}
	return peers
}

func (f *fleet) follow(t *testing.T, self, id string, wake func()) *wave.Follower {
	t.Helper()
	follower, err := f.Follow(wave.Question{Group: group, Selector: first.AsSelector(), Need: decide.Need{ID: id, Soak: time.Second}, Self: self}, func() ([]decide.Standing, error) {
		f.lists++
		return f.selected(), nil
	}, wake)
	if err != nil {
		t.Fatal(err)
	}
	return follower
}

func TestAFollowerAlwaysKnowsTheFurthestOtherMember(t *testing.T) {
	r, f := rand.New(rand.NewPCG(1, 1)), &fleet{members: map[string]*wave.Member{}}
	names, ids := []string{"a", "b", "c", "d", "e"}, []string{"", "1", "2", "2", "2"}
	type follower struct {
		*wave.Follower
		self, id string
		// knows is what it read when it was last woken.
		knows *decide.Shortfall
		woken bool
	}
	followers := make([]*follower, 4)
	for step := range 20_000 {
		if i := r.IntN(40); i < len(followers) {
			if followers[i] != nil {
				followers[i].Close()
			}
			n := &follower{self: names[r.IntN(5)], id: ids[1+r.IntN(4)], woken: true}
			n.Follower, followers[i] = f.follow(t, n.self, n.id, func() { n.woken = true }), n
		}
		name := names[r.IntN(5)]
		m := &wave.Member{Labels: first, Standing: standing(name, ids[r.IntN(5)], r.Int64N(3))}
		switch r.IntN(10) {
		case 0:
			m = nil
		case 1:
			m.Labels = nil
		case 2:
			m.Trouble = "is unhealthy"
		}
		f.set(name, m)

		for _, n := range followers {
			if n == nil {
				continue
			}
			if n.woken {
				n.knows, n.woken = n.Furthest(), false
			}
			need := decide.Need{ID: n.id, Soak: time.Second}
			if k := n.knows; k != nil && (k.Name == n.self || f.members[k.Name] == nil || f.members[k.Name].Shortfall(need) != *k || f.members[k.Name].Labels == nil) {
				t.Fatalf("step %d: %s knows of %+v, which is no other member", step, n.self, k)
			}
			for _, p := range f.selected() {
				if p.Name != n.self && (n.knows == nil || p.Shortfall(need).Compare(*n.knows) < 0) {
					t.Fatalf("step %d: %s knows of %+v, but %+v is further from %s", step, n.self, n.knows, p, n.id)
				}
			}
		}
	}
}

func TestALargeWaveWakesItsFollowersAFewTimes(t *testing.T) {
	const size = 1000
	f := &fleet{members: map[string]*wave.Member{}}
	move := func(i int, id string, seconds int64) {
		name := fmt.Sprintf("canary-%04d", i)
		f.set(name, &wave.Member{Labels: first, Standing: standing(name, id, seconds)})
	}
	for i := range size {
		move(i, "1", 1)
	}
	var followers []*wave.Follower
	for i := range size {
		followers = append(followers, f.follow(t, fmt.Sprint("rest-", i), "2", func() { f.wakes++ }))
	}
	for i := range size {
		move(i, "2", 0)
		move(i, "2", 1)
	}
	t.Logf("%d changes woke each of %d followers %d times", 2*size, size, f.wakes/size)
	if f.lists != 1 || f.wakes > 30*size {
		t.Errorf("want one list and at most 30 wakes each, got %d lists and %d wakes in all", f.lists, f.wakes)
	}
	if got := followers[0].Furthest(); got.Stage != decide.Proved {
		t.Errorf("want all to have proved it, got %+v", got)
	}

	for _, follower := range followers {
		follower.Close()
	}
	f.Changed(group, "canary-0000", func() *wave.Member {
		t.Error("a wave that nobody follows is still kept up to date")
		return nil
	})
}
