// Package release reconciles Releases of both scopes.
//
// It connects the managed reconciler to package pass. Start with Observe in external.go, which
// runs one pass and turns it into status.
//
// Create, Update and Delete then start the chosen action in the background. The action's end, or
// a change to anything that the pass read, starts the next pass.
package release

import (
	"context"
	"strings"
	"sync"
	"time"

	"github.com/crossplane/crossplane-runtime/v2/pkg/controller"
	"github.com/crossplane/crossplane-runtime/v2/pkg/event"
	"github.com/crossplane/crossplane-runtime/v2/pkg/reconciler/managed"
	"github.com/crossplane/crossplane-runtime/v2/pkg/resource"
	"github.com/pkg/errors"
	"golang.org/x/time/rate"
	"k8s.io/apimachinery/pkg/labels"
	"k8s.io/apimachinery/pkg/types"
	"k8s.io/client-go/util/workqueue"
	ctrl "sigs.k8s.io/controller-runtime"
	"sigs.k8s.io/controller-runtime/pkg/builder"
	"sigs.k8s.io/controller-runtime/pkg/client"
	"sigs.k8s.io/controller-runtime/pkg/reconcile"

	"github.com/providerhelm/provider-helm/apis/cluster/v1beta1"
	namespaced "github.com/providerhelm/provider-helm/apis/namespaced/v1beta1"
	"github.com/providerhelm/provider-helm/internal/reconcile/inputs"
	"github.com/providerhelm/provider-helm/internal/reconcile/pass"
)

// minPollInterval is the floor of the per-object poll annotation.
const minPollInterval = time.Second

// Options are what the Releases of both scopes are reconciled with.
type Options struct {
	controller.Options

	// PassRate bounds the passes of both scopes together.
	PassRate *rate.Limiter
	// Timeout bounds one pass.
	Timeout time.Duration
	// Shard selects the Releases that this process reconciles.
	Shard labels.Selector

	Pass pass.Options
}

// A Provider holds what the scopes share.
type Provider struct {
	Options
	passes *pass.Shared
	// kube reads from the cache, and live from the API server.
	kube client.Client
	live client.Reader
	// clusterWrites has, by a ProviderConfig's UID, the version whose status.cluster has just been replaced.
	clusterWrites sync.Map
}

// NewProvider returns a Provider, and starts to watch Secrets and ConfigMaps.
func NewProvider(ctx context.Context, mgr ctrl.Manager, o Options) (*Provider, error) {
	p := &Provider{Options: o, passes: pass.NewShared(mgr, o.Pass), kube: mgr.GetClient(), live: mgr.GetAPIReader()}
	p.passes.Versions = mgr.GetCache()
	return p, p.watchData(ctx, mgr.GetCache())
}

// Passes returns what the passes of all Releases share.
func (p *Provider) Passes() *pass.Shared { return p.passes }

// Setup starts to reconcile the Releases of a scope, whose kinds must be served.
func (p *Provider) Setup(ctx context.Context, mgr ctrl.Manager, s *inputs.Scope) error {
	if err := p.watchScope(ctx, mgr, s); err != nil {
		return err
	}
	p.passes.AddScope(s)

	name := managed.ControllerName(strings.ToLower(inputs.KindRelease) + "." + s.Group)
	c := &reconciler{
		Provider: p, scope: s,
		events:  event.NewAPIRecorder(mgr.GetEventRecorderFor(name)),
		workers: map[types.NamespacedName]*releaseWorker{},
	}
	connect := managed.WithTypedExternalConnector(connector[*v1beta1.Release]{c})
	if s == inputs.Namespaced {
		connect = managed.WithTypedExternalConnector(connector[*namespaced.Release]{c})
	}
	wrapped := releaseClient{Client: p.kube, reconciler: c}
	opts := []managed.ReconcilerOption{
		connect,
		managed.WithLogger(p.Logger.WithValues("controller", name)),
		managed.WithRecorder(runtimeEvents{c.events}),
		managed.WithTimeout(p.Timeout),
		managed.WithPollInterval(p.PollInterval),
		managed.WithMinPollInterval(minPollInterval),
		managed.WithPollIntervalHook(jitter),
		managed.WithInitializers(managed.InitializerFn(defaultExternalName)),
		managed.WithProviderConfigUsageCleaner(&usage{kube: p.kube, live: p.live}),
		// A Helm release is found by its name, so creation needs no bookkeeping.
		managed.WithDeterministicExternalName(true),
		managed.WithCreationGracePeriod(0),
		managed.WithCriticalAnnotationUpdater(managed.CriticalAnnotationUpdateFn(func(context.Context, client.Object) error { return nil })),
		managed.WithMetricRecorder(p.MetricOptions.MRMetrics),
	}
	if p.Pass.Inputs.ManagementPolicies {
		opts = append(opts, managed.WithManagementPolicies())
	}
	if p.ChangeLogOptions != nil {
		opts = append(opts, managed.WithChangeLogger(p.ChangeLogOptions.ChangeLogger))
	}
	c.managed = managed.NewReconciler(managerWith{Manager: mgr, client: wrapped}, resource.ManagedKind(s.WithKind(inputs.KindRelease)), opts...)

	if err := p.recordStates(ctx, mgr, s); err != nil {
		return errors.Wrap(err, "cannot record state metrics")
	}
	o := p.ForControllerRuntime()
	c.queue = newPassQueue(name, o.RateLimiter, p.PassRate)
	o.NewQueue = func(string, workqueue.TypedRateLimiter[reconcile.Request]) workqueue.TypedRateLimitingInterface[reconcile.Request] {
		return c.queue
	}
	return ctrl.NewControllerManagedBy(mgr).
		Named(name).
		WithOptions(o).
		Watches(s.NewRelease(), c.queue.handler(), builder.WithPredicates(needsPass)).
		Complete(c)
}
