// Package budget is the policy of UpgradeBudgets: which Releases each selects, and who gets its places.
// It has no I/O and no clock. A Release's own side is in package decide, in place.go.
package budget

import (
	"path"
	"slices"
	"strings"

	"github.com/pkg/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/labels"
	"k8s.io/apimachinery/pkg/types"
	"k8s.io/apimachinery/pkg/util/intstr"

	"github.com/providerhelm/provider-helm/apis/common"
	"github.com/providerhelm/provider-helm/apis/namespaced/v1beta1"
	"github.com/providerhelm/provider-helm/internal/reconcile/decide"
)

// A Name names a Release of either kind. That of a cluster-scoped one has no namespace.
type Name = types.NamespacedName

// NameOf returns the name of a holder.
func NameOf(h v1beta1.Holder) Name { return Name{Namespace: h.Namespace, Name: h.Name} }

// A Selector says which Releases a budget selects.
type Selector struct {
	labels     labels.Selector
	namespaces []string
}

// SelectorOf returns one that selects nothing if the spec is invalid.
func SelectorOf(spec v1beta1.UpgradeBudgetSpec) (Selector, error) {
	selector, err := metav1.LabelSelectorAsSelector(&spec.Selector)
	if err != nil {
		return Selector{labels: labels.Nothing()}, errors.Wrap(err, "selector is not a label selector")
	}
	for i, glob := range spec.Namespaces {
		if _, err := path.Match(glob, ""); err != nil {
			return Selector{labels: labels.Nothing()}, errors.Errorf("namespaces[%d] is not a name or a glob: write it like team-*", i)
		}
	}
	return Selector{labels: selector, namespaces: spec.Namespaces}, nil
}

// Selects reports whether the budget selects a Release.
func (s Selector) Selects(name Name, l labels.Set) bool {
	inNamespace := name.Namespace != "" && common.MatchesNamespace(s.namespaces, name.Namespace)
	return (len(s.namespaces) == 0 || inNamespace) && s.labels.Matches(l)
}

// places returns maxUnavailable as a number.
func places(spec v1beta1.UpgradeBudgetSpec, selected int) int {
	n, _ := intstr.GetScaledValueFromIntOrPercent(&spec.MaxUnavailable, selected, true) // The CRD has checked it.
	return n
}

// SeenBy returns what a budget means to a Release that it selects.
func SeenBy(b *v1beta1.UpgradeBudget, name Name) decide.Budget {
	seen := decide.Budget{
		Name: b.Name, Soak: decide.SoakOf(b.Spec.Soak), Failed: Failed(b.Status),
		Full: len(b.Status.Holders) >= b.Status.Places, Frozen: places(b.Spec, 1) == 0,
	}
	if i := slices.IndexFunc(b.Status.Holders, func(h v1beta1.Holder) bool { return NameOf(h) == name }); i >= 0 {
		seen.Ticket = b.Status.Holders[i].Ticket
	}
	return seen
}

// maxNamed is how many failed holders are named.
const maxNamed = 5

// Failed names the first holders that have failed. It does not count the others, because all who wait
// show it, and would have to write their status for each.
func Failed(s v1beta1.UpgradeBudgetStatus) string {
	var names []string
	for _, h := range s.Holders {
		if h.State != common.RolloutFailed {
			continue
		}
		if len(names) == maxNamed {
			return strings.Join(names, ", ") + " and more"
		}
		names = append(names, strings.TrimPrefix(NameOf(h).String(), "/"))
	}
	return strings.Join(names, ", ")
}
