package status

import (
	"cmp"
	"context"
	"slices"

	xpv2 "github.com/crossplane/crossplane/apis/v2/core/v2"
	corev1 "k8s.io/api/core/v1"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/providerhelm/provider-helm/apis/namespaced/v1beta1"
	"github.com/providerhelm/provider-helm/internal/reconcile/decide/budget"
)

// A Budget is the line of one UpgradeBudget.
type Budget struct {
	Name     string           `json:"name"`
	Places   int              `json:"places"`
	Selected int              `json:"selected"`
	Waiting  int              `json:"waiting"`
	Holders  []v1beta1.Holder `json:"holders,omitempty"`
	// Failed is true if a holder has failed, or the budget is invalid.
	Failed  bool   `json:"failed"`
	Message string `json:"message,omitempty"`
}

// listBudgets puts those that have failed first. For a Query that narrows, it returns only those that
// select one of the Releases.
func listBudgets(ctx context.Context, c client.Reader, q Query, releases []Release) ([]Budget, error) {
	list := &v1beta1.UpgradeBudgetList{}
	if err := c.List(ctx, list); err != nil {
		return []Budget{}, err
	}
	slices.SortFunc(list.Items, func(a, b v1beta1.UpgradeBudget) int { return cmp.Compare(a.Name, b.Name) })
	failed, others := []Budget{}, []Budget{}
	for _, b := range list.Items {
		if q.narrows() && !selectsAny(b.Spec, releases) {
			continue
		}
		s, isReady := b.Status, b.Status.GetCondition(xpv2.TypeReady)
		row := Budget{
			Name: b.Name, Places: s.Places, Selected: s.Selected, Waiting: s.Waiting, Holders: s.Holders,
			Failed: isReady.Status == corev1.ConditionFalse, Message: isReady.Message,
		}
		if row.Failed {
			failed = append(failed, row)
		} else {
			others = append(others, row)
		}
	}
	return append(failed, others...), nil
}

func selectsAny(spec v1beta1.UpgradeBudgetSpec, releases []Release) bool {
	selector, _ := budget.SelectorOf(spec) // An invalid one selects nothing.
	return slices.ContainsFunc(releases, func(r Release) bool {
		return selector.Selects(budget.Name{Namespace: r.Namespace, Name: r.Name}, r.labels)
	})
}
