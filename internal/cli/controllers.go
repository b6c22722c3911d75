package cli

import (
	"cmp"
	"context"
	"time"

	"github.com/pkg/errors"
	"k8s.io/apimachinery/pkg/api/meta"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"k8s.io/apimachinery/pkg/util/wait"
	"sigs.k8s.io/controller-runtime/pkg/manager"

	"github.com/providerhelm/provider-helm/internal/controller/budget"
	"github.com/providerhelm/provider-helm/internal/controller/config"
	"github.com/providerhelm/provider-helm/internal/controller/release"
	"github.com/providerhelm/provider-helm/internal/reconcile/inputs"
)

// activationPoll is how often a kind that is not served is looked for.
const activationPoll = 5 * time.Second

// setupControllers starts each controller once its kinds are served. With safe
// start, Crossplane creates a Release CRD only when a policy activates it.
func setupControllers(ctx context.Context, mgr manager.Manager, o release.Options) error {
	releases, err := release.NewProvider(ctx, mgr, o)
	if err != nil {
		return err
	}
	budgets := budget.NewController(mgr, releases.Passes(), o.Pass.Actions.Metrics, o.Logger)
	if err := whenServed(mgr, o, func() error { return budgets.Setup(ctx) }, inputs.KindBudget); err != nil {
		return err
	}
	for _, scope := range inputs.Scopes {
		for _, kind := range scope.ConfigKinds() {
			if err := whenServed(mgr, o, func() error { return config.Setup(mgr, o.Options, kind) }, kind, config.Usage(kind)); err != nil {
				return err
			}
		}
		if err := whenServed(mgr, o, func() error { return cmp.Or(releases.Setup(ctx, mgr, scope), budgets.AddScope(ctx, scope)) }, scope.Kinds()...); err != nil {
			return err
		}
	}
	return nil
}

// whenServed calls setup now if the kinds are served, and otherwise as soon as
// they are. It asks discovery, which needs no right to read CRDs, nor memory
// for all of a control plane's.
func whenServed(mgr manager.Manager, o release.Options, setup func() error, kinds ...schema.GroupVersionKind) error {
	served := func() error {
		for _, k := range kinds {
			if _, err := mgr.GetRESTMapper().RESTMapping(k.GroupKind(), k.Version); err != nil {
				return err
			}
		}
		return nil
	}
	err := served()
	if err == nil {
		return setup()
	}
	if !meta.IsNoMatchError(err) {
		return errors.Wrap(err, "cannot discover the control plane's APIs")
	}
	o.Logger.Info("Waiting for a kind to be served", "reason", err.Error())
	return mgr.Add(manager.RunnableFunc(func(ctx context.Context) error {
		err := wait.PollUntilContextCancel(ctx, activationPoll, true, func(context.Context) (bool, error) { return served() == nil, nil })
		if wait.Interrupted(err) {
			return nil
		}
		return setup()
	}))
}
