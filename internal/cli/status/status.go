// Package status says what runs where, from the Releases and budgets of a control plane alone.
// It only lists them, and reads nothing else.
package status

import (
	"cmp"
	"context"
	"slices"
	"strings"

	"github.com/pkg/errors"
	kerrors "k8s.io/apimachinery/pkg/api/errors"
	"k8s.io/apimachinery/pkg/api/meta"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/labels"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/providerhelm/provider-helm/internal/reconcile/inputs"
)

// A Query says which Releases to list. Its zero value lists all.
type Query struct {
	// Namespace is that of the namespaced Releases, or empty for all.
	Namespace string
	// OnlyNamespaced leaves out the cluster-scoped Releases.
	OnlyNamespaced bool
	Selector       labels.Selector
	Names          []string
	ProviderConfig string
	// NotReady leaves out those that are both Ready and Synced.
	NotReady bool
}

// A Report is the answer to a Query.
type Report struct {
	// Releases has those that need attention first.
	Releases []Release `json:"releases"`
	Budgets  []Budget  `json:"budgets"`
	// Forbidden names the resources that the user may not list, and that the report therefore lacks.
	Forbidden []string `json:"forbidden,omitempty"`
}

// Mapper knows the kinds that Read lists. With it, a client needs no discovery.
func Mapper() meta.RESTMapper {
	m := meta.NewDefaultRESTMapper(nil)
	m.Add(inputs.Cluster.WithKind(inputs.KindRelease), meta.RESTScopeRoot)
	m.Add(inputs.Namespaced.WithKind(inputs.KindRelease), meta.RESTScopeNamespace)
	m.Add(inputs.KindBudget, meta.RESTScopeRoot)
	return m
}

// Read answers a Query. It fails only if it can list no kind of Release, or if the server fails.
func Read(ctx context.Context, c client.Reader, q Query) (Report, error) {
	report := Report{Releases: []Release{}}
	scopes := inputs.Scopes
	if q.OnlyNamespaced {
		scopes = []*inputs.Scope{inputs.Namespaced}
	}
	var refusal error
	listed := false
	for _, s := range scopes {
		rows, err := listReleases(ctx, c, s, q)
		switch {
		case kerrors.IsForbidden(err):
			refusal = err
			report.Forbidden = append(report.Forbidden, "releases."+s.Group)
		case kerrors.IsNotFound(err):
			// Crossplane serves only the kinds that are activated.
		case err != nil:
			return report, errors.Wrapf(err, "cannot list releases.%s", s.Group)
		default:
			listed = true
			report.Releases = append(report.Releases, rows...)
		}
	}
	if !listed {
		return report, nothingListed(refusal)
	}
	slices.SortFunc(report.Releases, func(a, b Release) int {
		return cmp.Or(cmp.Compare(a.urgency, b.urgency), cmp.Compare(a.Namespace, b.Namespace), cmp.Compare(a.Name, b.Name))
	})

	var err error
	report.Budgets, err = listBudgets(ctx, c, q, report.Releases)
	switch {
	case kerrors.IsForbidden(err):
		report.Forbidden = append(report.Forbidden, "upgradebudgets."+inputs.KindBudget.Group)
	case err != nil && !kerrors.IsNotFound(err):
		return report, errors.Wrap(err, "cannot list the UpgradeBudgets")
	}
	return report, nil
}

func nothingListed(refusal error) error {
	if refusal != nil {
		return errors.Errorf("%v; use -n with a namespace in which you may list Releases", refusal)
	}
	return errors.New("the cluster does not serve Releases of the kind asked for: set --context to the control plane")
}

func listReleases(ctx context.Context, c client.Reader, s *inputs.Scope, q Query) (rows []Release, err error) {
	opts := &client.ListOptions{LabelSelector: q.Selector}
	if s == inputs.Namespaced {
		opts.Namespace = q.Namespace
	}
	if len(q.Names) == 1 {
		client.MatchingFields{"metadata.name": q.Names[0]}.ApplyToList(opts)
	} else {
		// Ask the server's cache, as an informer does. It is only moments behind, and a server that
		// reads etcd instead has to decode every Release again, which costs it several times as much.
		opts.Raw = &metav1.ListOptions{ResourceVersion: "0"}
	}
	list := s.NewList()
	if err := c.List(ctx, list, opts); err != nil {
		return nil, err
	}
	for _, mg := range list.GetItems() {
		if row := describe(inputs.ReleaseOf(mg)); q.matches(row) {
			rows = append(rows, row)
		}
	}
	return rows, nil
}

// matches applies the filters that the server cannot.
func (q Query) matches(r Release) bool {
	named := len(q.Names) == 0 || slices.Contains(q.Names, r.Name)
	onConfig := q.ProviderConfig == "" || r.Target.ProviderConfig == q.ProviderConfig || r.MovesTo == q.ProviderConfig
	return named && onConfig && (!q.NotReady || r.urgency < drifted)
}

// narrows reports whether the user has asked for only some of the Releases.
func (q Query) narrows() bool {
	selects := q.Selector != nil && !q.Selector.Empty()
	return selects || q.OnlyNamespaced || len(q.Names) > 0 || q.ProviderConfig != "" || q.NotReady
}

// Missing returns an error that names those of the Query's names that no Release of the Report has.
func (r Report) Missing(q Query) error {
	missing := slices.DeleteFunc(slices.Clone(q.Names), func(name string) bool {
		return slices.ContainsFunc(r.Releases, func(row Release) bool { return row.Name == name })
	})
	if len(missing) == 0 || q.NotReady {
		return nil
	}
	return errors.Errorf("no Release named %s was found", strings.Join(missing, " or "))
}
