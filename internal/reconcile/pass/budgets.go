package pass

import (
	"context"
	"slices"
	"strings"

	"github.com/providerhelm/provider-helm/apis/namespaced/v1beta1"
	"github.com/providerhelm/provider-helm/internal/reconcile/decide"
	"github.com/providerhelm/provider-helm/internal/reconcile/decide/budget"
	"github.com/providerhelm/provider-helm/internal/reconcile/inputs"
)

// A ListBudgets returns all UpgradeBudgets, which must not be changed.
type ListBudgets func(context.Context) ([]v1beta1.UpgradeBudget, error)

// The keys by which Workers are woken for budgets. Real budgets have no namespace, so none of these names one.
var anyBudget = inputs.Key{Kind: inputs.KindBudget.GroupKind()}

func waitersKey(budgetName string) inputs.Key {
	return inputs.Key{Kind: anyBudget.Kind, Namespace: "waiters", Name: budgetName}
}

func placeKey(release budget.Name) inputs.Key {
	return inputs.Key{Kind: anyBudget.Kind, Namespace: "place", Name: release.String()}
}

// UseBudgets has passes heed UpgradeBudgets. Until it is called there are none.
func (s *Shared) UseBudgets(list ListBudgets) { s.listBudgets.Store(&list) }

// BudgetsChanged wakes every Worker, because a budget may select other Releases now.
func (s *Shared) BudgetsChanged() { s.references.changed(anyBudget) }

// PlaceChanged wakes the Worker of a Release that has got a place.
func (s *Shared) PlaceChanged(release budget.Name) { s.references.changed(placeKey(release)) }

// FailuresChanged wakes the Workers that a budget selects, whose status may name its failed holders.
func (s *Shared) FailuresChanged(budgetName string) { s.references.changed(waitersKey(budgetName)) }

func (r *reads) budgets(ctx context.Context, release inputs.Release) (selecting []decide.Budget, err error) {
	r.references.track(r, anyBudget)
	list := r.listBudgets.Load()
	if list == nil {
		return nil, nil
	}
	// Only a Release with this status can have a ticket. It is tracked before the read, so that no place is missed.
	if s := release.Status.AtProvider.Rollout; s != nil {
		r.references.track(r, placeKey(release.BudgetName()))
	}
	all, err := (*list)(ctx)
	for i, b := range all {
		if selector, _ := budget.SelectorOf(b.Spec); selector.Selects(release.BudgetName(), release.GetLabels()) {
			r.references.track(r, placeKey(release.BudgetName()))
			r.references.track(r, waitersKey(b.Name))
			selecting = append(selecting, budget.SeenBy(&all[i], release.BudgetName()))
		}
	}
	slices.SortFunc(selecting, func(a, b decide.Budget) int { return strings.Compare(a.Name, b.Name) })
	return selecting, err
}
