package forecast

import (
	"context"
	"fmt"
	"slices"
	"strings"

	xpv2 "github.com/crossplane/crossplane/apis/v2/core/v2"
	"github.com/pkg/errors"
	"k8s.io/apimachinery/pkg/util/sets"

	"github.com/providerhelm/provider-helm/apis/common"
	"github.com/providerhelm/provider-helm/apis/namespaced/v1beta1"
	"github.com/providerhelm/provider-helm/internal/reconcile/decide/budget"
	"github.com/providerhelm/provider-helm/internal/reconcile/inputs"
)

func budgetKey(name string) inputs.Key {
	return inputs.Key{Kind: inputs.KindBudget.GroupKind(), Name: name}
}

// appliedBudgets returns the UpgradeBudgets as the change leaves them, by name.
func (c *change) appliedBudgets(ctx context.Context) (map[string]v1beta1.UpgradeBudget, error) {
	all := map[string]v1beta1.UpgradeBudget{}
	for _, b := range c.budgets {
		if c.removed[budgetKey(b.Name)] == nil {
			all[b.Name] = b
		}
	}
	for k := range c.objects {
		if k.Kind != inputs.KindBudget.GroupKind() {
			continue
		}
		var b v1beta1.UpgradeBudget
		if err := c.Files.Get(ctx, k, &b); err != nil {
			return nil, errors.Wrap(err, nameOf(k))
		}
		b.Status = all[k.Name].Status
		all[k.Name] = b
	}
	return all, nil
}

// freedBudgets returns the stored budgets that may give out places after the change, because it edits them or a holder.
func (c *change) freedBudgets(written sets.Set[inputs.Key]) (freed []v1beta1.UpgradeBudget) {
	holders := sets.New[budget.Name]()
	for k := range written {
		holders.Insert(budget.Name{Namespace: k.Namespace, Name: k.Name})
	}
	for _, b := range c.budgets {
		holderChanges := slices.ContainsFunc(b.Status.Holders, func(h v1beta1.Holder) bool { return holders.Has(budget.NameOf(h)) })
		if after := c.budgetsAfter[b.Name]; holderChanges || len(changedFields(&b, &after)) > 0 {
			freed = append(freed, b)
		}
	}
	slices.SortFunc(freed, func(a, b v1beta1.UpgradeBudget) int { return strings.Compare(a.Name, b.Name) })
	return freed
}

// changedBudget names one of the freed budgets that the Release is waiting for, if there is one.
func changedBudget(r inputs.Release, freed []v1beta1.UpgradeBudget) string {
	if r.Status.GetCondition(xpv2.TypeReady).Reason != common.ReasonWaitingForBudget {
		return ""
	}
	for _, b := range freed {
		if selector, _ := budget.SelectorOf(b.Spec); selector.Selects(r.BudgetName(), r.GetLabels()) {
			return fmt.Sprintf("it is waiting for UpgradeBudget %s, whose places may change", b.Name)
		}
	}
	return ""
}
