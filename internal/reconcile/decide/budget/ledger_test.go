package budget_test

import (
	"fmt"
	"testing"
	"time"

	"k8s.io/apimachinery/pkg/util/intstr"

	"github.com/providerhelm/provider-helm/apis/common"
	"github.com/providerhelm/provider-helm/apis/namespaced/v1beta1"
	"github.com/providerhelm/provider-helm/internal/reconcile/decide"
	"github.com/providerhelm/provider-helm/internal/reconcile/decide/budget"
)

// The rules are tested in decide's model of a fleet. This takes one change through a whole fleet.
func BenchmarkAChange(b *testing.B) {
	for _, size := range []int{1000, 10_000} {
		b.Run(fmt.Sprint(size), func(b *testing.B) {
			rounds, reads := 0, 0
			for b.Loop() {
				rounds, reads = rollOut(b, size)
			}
			b.ReportMetric(float64(rounds), "writes")
			b.ReportMetric(float64(reads), "reads")
		})
	}
}

func rollOut(b *testing.B, size int) (rounds, reads int) {
	budgets := []v1beta1.UpgradeBudget{{Spec: v1beta1.UpgradeBudgetSpec{MaxUnavailable: intstr.FromInt(5)}}}
	ledger, releases := budget.NewLedger(budgets), map[budget.Name]budget.Release{}
	set := func(name budget.Name, place *common.Place) {
		status := &common.ReleaseStatus{AtProvider: common.Observation{Rollout: &common.RolloutStatus{Place: place}}}
		releases[name] = budget.Release{Peer: decide.Peer{Status: status}}
		ledger.Set(name, releases[name])
	}
	for i := range size {
		set(budget.Name{Name: fmt.Sprint(i)}, &common.Place{Ticket: "first"})
	}
	for rounds == 0 || budgets[0].Status.Taken > 0 {
		statuses, err := ledger.Allot(budgets, time.Time{}, func(name budget.Name) (budget.Release, error) {
			reads++
			return releases[name], nil
		})
		if err != nil {
			b.Fatal(err)
		}
		rounds++
		budgets[0].Status = statuses[0]
		for _, h := range statuses[0].Holders {
			set(budget.NameOf(h), nil)
		}
	}
	return rounds, reads
}
