// Package budget gives out the places of UpgradeBudgets. Every shard runs it on all budgets and all
// Releases, and a write that is conditional on the budget's version settles which of them counts.
package budget

import (
	"context"
	"fmt"
	"slices"
	"strings"
	"sync"
	"time"

	"github.com/crossplane/crossplane-runtime/v2/pkg/logging"
	"github.com/crossplane/crossplane-runtime/v2/pkg/resource"
	"github.com/pkg/errors"
	"k8s.io/apimachinery/pkg/api/equality"
	kerrors "k8s.io/apimachinery/pkg/api/errors"
	"k8s.io/apimachinery/pkg/api/meta"
	"k8s.io/apimachinery/pkg/util/sets"
	"sigs.k8s.io/controller-runtime/pkg/client"
	"sigs.k8s.io/controller-runtime/pkg/manager"

	"github.com/providerhelm/provider-helm/apis/namespaced/v1beta1"
	"github.com/providerhelm/provider-helm/internal/metrics"
	"github.com/providerhelm/provider-helm/internal/reconcile/decide/budget"
	"github.com/providerhelm/provider-helm/internal/reconcile/inputs"
	"github.com/providerhelm/provider-helm/internal/reconcile/pass"
)

const (
	// pause follows each round, so that one write covers many changes.
	pause        = 100 * time.Millisecond
	retryAfter   = 2 * time.Second
	roundTimeout = time.Minute
)

// A Controller keeps the status of all UpgradeBudgets.
type Controller struct {
	mgr     manager.Manager
	passes  *pass.Shared
	metrics *metrics.Metrics
	log     logging.Logger
	due     chan struct{}

	mu     sync.Mutex
	scopes []*inputs.Scope
	// changed are the Releases that the ledger has yet to take in. It is nil while there is no budget.
	changed sets.Set[budget.Name]
	// announcing are the budgets whose Releases are about to be told of other failed holders.
	announcing sets.Set[string]

	// ledger is for the scopes and the specs of the budgets that basis names.
	ledger *budget.Ledger
	basis  string
}

// NewController returns one that does nothing before Setup.
func NewController(mgr manager.Manager, passes *pass.Shared, m *metrics.Metrics, log logging.Logger) *Controller {
	return &Controller{mgr: mgr, passes: passes, metrics: m, log: log, due: make(chan struct{}, 1), announcing: sets.New[string]()}
}

// Setup starts the Controller, and has Releases heed budgets. The kind must be served.
func (c *Controller) Setup(ctx context.Context) error {
	c.passes.UseBudgets(c.list)
	if err := c.watchBudgets(ctx); err != nil {
		return err
	}
	return c.mgr.Add(manager.RunnableFunc(c.run))
}

func (c *Controller) list(ctx context.Context) ([]v1beta1.UpgradeBudget, error) {
	list := &v1beta1.UpgradeBudgetList{}
	err := c.mgr.GetClient().List(ctx, list, client.UnsafeDisableDeepCopy)
	return list.Items, err
}

func (c *Controller) wake() {
	select {
	case c.due <- struct{}{}:
	default:
	}
}

func (c *Controller) run(ctx context.Context) error {
	for {
		select {
		case <-ctx.Done():
			return nil
		case <-c.due:
		}
		// A conflict needs no retry: the change that caused it starts a round.
		if err := c.round(ctx); err != nil && !kerrors.IsConflict(err) && ctx.Err() == nil {
			c.log.Info("Cannot update the UpgradeBudgets", "error", err)
			time.AfterFunc(retryAfter, c.wake)
		}
		time.Sleep(pause)
	}
}

// round brings the status of each budget up to date.
func (c *Controller) round(ctx context.Context) error {
	ctx, cancel := context.WithTimeout(ctx, roundTimeout)
	defer cancel()
	budgets, err := c.list(ctx)
	if err != nil {
		return errors.Wrap(err, "cannot list them")
	}
	// All shards write in the same order, so one that is behind stops at its first write.
	slices.SortFunc(budgets, func(a, b v1beta1.UpgradeBudget) int { return strings.Compare(a.Name, b.Name) })
	c.metrics.Budgets(budgets)
	if err := c.updateLedger(ctx, budgets); err != nil {
		c.basis = ""
		return err
	}
	statuses, err := c.ledger.Allot(budgets, time.Now(), func(name budget.Name) (budget.Release, error) {
		return read(ctx, c.mgr.GetAPIReader(), name)
	})
	if err != nil {
		return err
	}
	for i, b := range budgets {
		if equality.Semantic.DeepEqual(b.Status, statuses[i]) {
			continue
		}
		updated := b.DeepCopy()
		updated.Status = statuses[i]
		if err := c.mgr.GetClient().Status().Update(ctx, updated); err != nil {
			return errors.Wrapf(err, "cannot write the status of %s", b.Name)
		}
	}
	return nil
}

// updateLedger takes in the Releases that have changed, or all if the budgets have.
func (c *Controller) updateLedger(ctx context.Context, budgets []v1beta1.UpgradeBudget) error {
	c.mu.Lock()
	scopes, changed := c.scopes, c.changed
	if c.changed = nil; len(budgets) > 0 {
		c.changed = sets.New[budget.Name]()
	}
	c.mu.Unlock()

	basis := fmt.Sprintln(len(scopes))
	for _, b := range budgets {
		basis += fmt.Sprintln(b.UID, b.Generation)
	}
	if basis != c.basis {
		c.ledger, c.basis = budget.NewLedger(budgets), basis
		if len(budgets) > 0 {
			return c.readAll(ctx, scopes)
		}
	}
	for name := range changed {
		r, err := read(ctx, c.mgr.GetClient(), name)
		if err != nil {
			return err
		}
		c.ledger.Set(name, r)
	}
	return nil
}

func (c *Controller) readAll(ctx context.Context, scopes []*inputs.Scope) error {
	for _, s := range scopes {
		list := s.NewList()
		if err := c.mgr.GetClient().List(ctx, list, client.UnsafeDisableDeepCopy); err != nil {
			return errors.Wrap(err, "cannot list Releases")
		}
		for _, mg := range list.GetItems() {
			c.ledger.Set(client.ObjectKeyFromObject(mg), releaseOf(mg))
		}
	}
	return nil
}

func read(ctx context.Context, from client.Reader, name budget.Name) (budget.Release, error) {
	mg := inputs.Namespaced.NewRelease()
	if name.Namespace == "" {
		mg = inputs.Cluster.NewRelease()
	}
	err := from.Get(ctx, name, mg, client.UnsafeDisableDeepCopy)
	if kerrors.IsNotFound(err) || meta.IsNoMatchError(err) {
		return budget.Release{}, nil
	}
	return releaseOf(mg), errors.Wrapf(err, "cannot read Release %s", name)
}

func releaseOf(mg resource.Managed) budget.Release {
	return budget.Release{Labels: mg.GetLabels(), Peer: inputs.ReleaseOf(mg).Peer()}
}
