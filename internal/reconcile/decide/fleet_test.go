package decide_test

import (
	"fmt"
	"math/rand/v2"
	"slices"
	"strings"
	"testing"
	"time"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/labels"
	"k8s.io/apimachinery/pkg/util/intstr"

	"github.com/providerhelm/provider-helm/apis/common"
	"github.com/providerhelm/provider-helm/apis/namespaced/v1beta1"
	"github.com/providerhelm/provider-helm/internal/clients/helm/revision"
	"github.com/providerhelm/provider-helm/internal/reconcile/decide"
	"github.com/providerhelm/provider-helm/internal/reconcile/decide/budget"
)

// This file is the model of many Releases, under rollouts and UpgradeBudgets. Each Release is a world. Two
// shards give out places with the real Ledger, and every reader has a copy that may be behind.

const fleetSoak = time.Minute

// Charts and values that end in 3 apply, and then crash.
func crashes(p payload) bool {
	return strings.HasSuffix(p.chart, "3") || strings.HasSuffix(p.values, "3")
}

func isBad(p payload) bool { return crashes(p) || p.flaw != sound }

type fleetMember struct {
	*world
	name   budget.Name
	labels labels.Set
	wave   int
	// budgets is its process's copy of them.
	budgets []v1beta1.UpgradeBudget
	outage  bool

	// What really happened: how long each chart was watched to be healthy, and the same since the last revision.
	healthy       map[string]time.Duration
	sinceRevision time.Duration
	// unavailable is true from an upgrade's revision until the Release has been healthy for the soak.
	unavailable bool
}

func (m *fleetMember) peer() decide.Peer {
	return decide.Peer{Name: m.name.Name, Status: m.status, Generation: m.spec.Generation}
}

func (m *fleetMember) release() budget.Release {
	return budget.Release{Labels: m.labels, Peer: m.peer()}
}

type shard struct {
	ledger   *budget.Ledger
	budgets  []v1beta1.UpgradeBudget
	versions []int
}

type fleet struct {
	*rand.Rand
	now      time.Time
	members  []*fleetMember
	waves    bool
	budgets  []v1beta1.UpgradeBudget
	versions []int
	shards   [2]shard
	edits    int
	log      strings.Builder
	broken   string
}

func (f *fleet) require(ok bool, rule string) {
	if !ok && f.broken == "" {
		f.broken = rule
		fmt.Fprintf(&f.log, "BROKEN: %s\n", rule)
	}
}

func newFleet(r *rand.Rand, waves bool, budgets int) *fleet {
	f := &fleet{Rand: r, now: epoch, waves: waves, versions: make([]int, budgets)}
	for i := range budgets {
		b := v1beta1.UpgradeBudget{Spec: v1beta1.UpgradeBudgetSpec{MaxUnavailable: intstr.FromInt(1 + r.IntN(2)), Soak: common.Duration(fleetSoak.String())}}
		b.Name = fmt.Sprint("b", i)
		b.Spec.Selector = metav1.LabelSelector{MatchLabels: map[string]string{b.Name: "yes"}}
		f.budgets = append(f.budgets, b)
	}
	for i := range 6 {
		m := &fleetMember{name: budget.Name{Name: fmt.Sprint("r", i)}, wave: i / 2, healthy: map[string]time.Duration{}}
		m.labels = pick(r, labels.Set{"b0": "yes"}, labels.Set{"b1": "yes"}, labels.Set{"b0": "yes", "b1": "yes"})
		m.world = newWorld([]shape{{state: revision.Deployed}}, setting{spec: decide.Desired{May: manage, Remediation: pick(r, strategies[:4]...)}})
		m.process = m.name.Name
		m.unhealthy = func() bool { return m.outage || crashes(m.lastRecord().payload) }
		if waves && m.wave > 0 {
			m.spec.Rollout = &decide.Rollout{Follows: true, Soak: fleetSoak}
			m.furthest = func(n decide.Need) *decide.Shortfall {
				var all []decide.Shortfall
				for _, earlier := range f.members[:2*m.wave] {
					all = append(all, earlier.peer().Standing().Shortfall(n))
				}
				return new(slices.MinFunc(all, decide.Shortfall.Compare))
			}
		}
		f.members = append(f.members, m)
	}
	for i := range f.shards {
		f.shards[i].ledger = budget.NewLedger(f.budgets)
	}
	f.settle(3)
	return f
}

// pass gives a Release one pass. With fresh, its copy of the budgets has caught up.
func (f *fleet) pass(m *fleetMember, fresh bool) {
	if fresh {
		m.budgets = slices.Clone(f.budgets)
	}
	m.now, m.selection = f.now, decide.Selection{}
	if f.waves && m.wave < 2 {
		m.selection.Waves = []time.Duration{fleetSoak}
	}
	for _, b := range m.budgets {
		if m.labels.Has(b.Name) {
			m.selection.Budgets = append(m.selection.Budgets, budget.SeenBy(&b, m.name))
		}
	}
	before, ran := m.history.Last().UID, slices.ContainsFunc(m.records, func(r record) bool { return r.chart == m.want.chart })
	x := m.pass()
	if x.Starts() && x.Action != decide.Resolve {
		fmt.Fprintf(&f.log, "%v %s: %s for %v: %v\n", f.now.Sub(epoch), m.name.Name, x.Action, m.want, describe(m.history))
	}
	if m.history.Last().UID != before {
		m.sinceRevision, m.unavailable = 0, true
	}
	if x.Starts() && x.Action == decide.Upgrade && m.spec.Rollout != nil {
		f.require(!isBad(m.want), "no later wave gets a bad change")
		for _, earlier := range f.members[:2*m.wave] {
			f.require(ran || earlier.healthy[m.want.chart] >= fleetSoak, "no later wave runs a chart that was not proved")
		}
	}
	f.auditBudgets()
}

func (f *fleet) auditBudgets() {
	for _, b := range f.budgets {
		unavailable, lent := 0, 0
		for _, m := range f.members {
			if m.unavailable && m.labels.Has(b.Name) {
				unavailable++
				// A place is lent only to a Release that others wait for.
				if f.waves && m.wave < 2 {
					lent++
				}
			}
		}
		f.require(unavailable-lent <= b.Spec.MaxUnavailable.IntValue(), "no budget is exceeded")
		f.require(f.waves || len(b.Status.Holders) <= b.Spec.MaxUnavailable.IntValue(), "no budget lists more holders than it has places")
	}
}

// allot is one round of a shard. Unless fresh, its copies may be behind and it may die between two writes.
func (f *fleet) allot(s *shard, fresh bool) {
	if fresh || s.budgets == nil || f.IntN(2) == 0 {
		s.budgets, s.versions = slices.Clone(f.budgets), slices.Clone(f.versions)
	}
	for _, m := range f.members {
		if fresh || f.IntN(2) == 0 {
			s.ledger.Set(m.name, m.release())
		}
	}
	statuses, _ := s.ledger.Allot(s.budgets, f.now, func(name budget.Name) (budget.Release, error) {
		return f.members[slices.IndexFunc(f.members, func(m *fleetMember) bool { return m.name == name })].release(), nil
	})
	for i, status := range statuses {
		if s.versions[i] != f.versions[i] || !fresh && f.IntN(8) == 0 {
			return
		}
		if !slices.Equal(f.budgets[i].Status.Holders, status.Holders) {
			fmt.Fprintf(&f.log, "\tb%d: %v\n", i, status.Holders)
		}
		f.budgets[i].Status = status
		f.versions[i]++
	}
}

// tick lets time pass. Watches tell each Release of its health first.
func (f *fleet) tick(d time.Duration) {
	for _, m := range f.members {
		f.pass(m, f.IntN(2) == 0)
	}
	f.now = f.now.Add(d)
	for _, m := range f.members {
		if m.last().State != revision.Deployed || m.unhealthy() {
			continue
		}
		m.healthy[m.lastRecord().chart] += d
		m.sinceRevision += d
		m.unavailable = m.unavailable && (m.sinceRevision < fleetSoak || m.last().Rollback && !m.matches())
	}
}

func (f *fleet) settle(minutes int) {
	for range 2 * minutes {
		for range 3 {
			for _, m := range f.members {
				f.pass(m, true)
			}
			f.allot(&f.shards[f.IntN(2)], true)
		}
		f.tick(30 * time.Second)
	}
}

// edit gives each Release the same spec, in any order and within some seconds.
func (f *fleet) edit(p payload) {
	fmt.Fprintf(&f.log, "%v * edit: %v\n", f.now.Sub(epoch), p)
	for _, i := range f.Perm(len(f.members)) {
		f.members[i].edit(p)
		for range f.IntN(6) {
			f.work()
		}
		f.tick(time.Duration(f.IntN(4)) * time.Second)
	}
}

func (f *fleet) work() {
	if f.IntN(3) == 0 {
		f.allot(&f.shards[f.IntN(2)], false)
	} else {
		f.pass(pick(f.Rand, f.members...), f.IntN(2) == 0)
	}
}

func (f *fleet) disturb(specs *[]payload) {
	m, last := pick(f.Rand, f.members...), (*specs)[len(*specs)-1]
	what := pick(f.Rand, "chart", "values", "revert", "fault", "outage", "restart", "lost status", "provider down", "time", "time", "time")
	fmt.Fprintf(&f.log, "%v * %s (%s)\n", f.now.Sub(epoch), what, m.name.Name)
	f.edits++
	number, flaw := fmt.Sprint(f.edits, pick(f.Rand, "0", "0", "3")), pick(f.Rand, sound, sound, sound, cannotApply, cannotRender)
	switch what {
	case "chart", "values", "revert":
		next := pick(f.Rand, *specs...)
		switch what {
		case "chart":
			next = payload{chart: "c" + number, values: last.values, flaw: flaw}
		case "values":
			next = payload{chart: last.chart, values: "v" + number, flaw: flaw}
		}
		// A flaw lies in the one part that an edit brings, so no other edit builds on it.
		if last.flaw != sound || what == "revert" && next.flaw != sound {
			next = (*specs)[0]
		}
		*specs = append(*specs, next)
		f.edit(next)
	case "fault":
		m.script = []outcome{pick(f.Rand, fails, refused, cancelled, killed, killedLate)}
	case "outage":
		m.outage = !m.outage
	case "restart":
		m.restart()
		m.budgets = slices.Clone(f.budgets)
		f.shards[f.IntN(2)] = shard{ledger: budget.NewLedger(f.budgets)}
	case "lost status":
		m.loseStatus()
		m.budgets = slices.Clone(f.budgets)
	case "provider down":
		f.now = f.now.Add(time.Hour)
		for _, m := range f.members {
			m.restart()
		}
	default:
		f.settle(1 + f.IntN(3))
	}
	for range f.IntN(20) {
		f.work()
	}
}

func TestAFleetGetsOnlyProvedChangesWithinItsBudgets(t *testing.T) {
	t.Parallel()
	for i := range uint64(*samples / 40) {
		r := rand.New(rand.NewPCG(*seed, i))
		f := newFleet(r, i%3 != 0, []int{2, 0, 2, 1, 1, 1}[i%6])
		specs := []payload{f.members[0].want}
		for range 12 {
			f.disturb(&specs)
		}

		good := payload{chart: "c5000", values: "good"}
		for _, m := range f.members {
			m.outage, m.script = false, nil
		}
		f.edit(good)
		f.settle(25)
		for _, m := range f.members {
			f.require(m.matches(), "a good change reaches everyone")
		}
		for _, b := range f.budgets {
			f.require(len(b.Status.Holders) == 0 && b.Status.Waiting == 0, "no place is leaked")
		}
		if f.broken != "" {
			t.Fatalf("life %d (waves: %t) broke the rule: %s\n%s", i, f.waves, f.broken, strings.SplitAfter(f.log.String(), f.broken)[0])
		}
	}
}
