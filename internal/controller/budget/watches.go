package budget

import (
	"context"
	"time"

	"github.com/pkg/errors"
	"k8s.io/apimachinery/pkg/util/sets"
	toolscache "k8s.io/client-go/tools/cache"

	"github.com/providerhelm/provider-helm/apis/namespaced/v1beta1"
	"github.com/providerhelm/provider-helm/internal/controller/changes"
	"github.com/providerhelm/provider-helm/internal/reconcile/decide/budget"
	"github.com/providerhelm/provider-helm/internal/reconcile/inputs"
)

// The Releases that wait name a budget's failed holders, so each writes its status when those change. They
// are told after this long, and later the more they are.
const (
	announceAfter     = time.Second
	announcePerWaiter = 10 * time.Millisecond
)

// AddScope has the Controller count the Releases of a scope, whose kinds must be served.
func (c *Controller) AddScope(ctx context.Context, s *inputs.Scope) error {
	if err := changes.Watch(ctx, c.mgr.GetCache(), s.WithKind(inputs.KindRelease).GroupKind(), s.NewRelease(), changes.All, c.releaseChanged); err != nil {
		return err
	}
	c.mu.Lock()
	defer c.mu.Unlock()
	c.scopes = append(c.scopes, s)
	c.wake()
	return nil
}

func (c *Controller) releaseChanged(name toolscache.ObjectName) {
	c.mu.Lock()
	defer c.mu.Unlock()
	if c.changed != nil {
		c.changed.Insert(name.AsNamespacedName())
		c.wake()
	}
}

func (c *Controller) watchBudgets(ctx context.Context) error {
	informer, err := c.mgr.GetCache().GetInformer(ctx, &v1beta1.UpgradeBudget{})
	if err != nil {
		return errors.Wrap(err, "cannot watch UpgradeBudgets")
	}
	specChanged := func(any) {
		c.passes.BudgetsChanged()
		c.wake()
	}
	_, err = informer.AddEventHandler(toolscache.ResourceEventHandlerFuncs{AddFunc: specChanged, DeleteFunc: specChanged, UpdateFunc: func(a, b any) {
		before, after := a.(*v1beta1.UpgradeBudget), b.(*v1beta1.UpgradeBudget)
		if before.UID != after.UID || before.Generation != after.Generation {
			specChanged(after)
			return
		}
		c.statusChanged(after.Name, before.Status, after.Status)
		c.wake()
	}})
	return errors.Wrap(err, "cannot watch UpgradeBudgets")
}

// statusChanged wakes the Releases to which a budget's new status matters.
func (c *Controller) statusChanged(name string, before, after v1beta1.UpgradeBudgetStatus) {
	held := sets.New[string]()
	for _, h := range before.Holders {
		held.Insert(h.Ticket)
	}
	for _, h := range after.Holders {
		if !held.Has(h.Ticket) {
			c.passes.PlaceChanged(budget.NameOf(h))
		}
	}

	c.mu.Lock()
	defer c.mu.Unlock()
	if budget.Failed(before) == budget.Failed(after) || c.announcing.Has(name) {
		return
	}
	c.announcing.Insert(name)
	time.AfterFunc(announceAfter+time.Duration(after.Waiting)*announcePerWaiter, func() {
		c.mu.Lock()
		c.announcing.Delete(name)
		c.mu.Unlock()
		c.passes.FailuresChanged(name)
	})
}
