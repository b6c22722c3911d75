package release

import (
	"context"

	"github.com/crossplane/crossplane-runtime/v2/pkg/resource"
	xpv2 "github.com/crossplane/crossplane/apis/v2/core/v2"
	"github.com/prometheus/client_golang/prometheus"
	"k8s.io/apimachinery/pkg/util/wait"
	toolscache "k8s.io/client-go/tools/cache"
	ctrl "sigs.k8s.io/controller-runtime"
	"sigs.k8s.io/controller-runtime/pkg/manager"

	"github.com/providerhelm/provider-helm/internal/reconcile/inputs"
)

// recordStates keeps Crossplane's gauges of how many Releases exist, are Ready and are Synced. It
// counts in the cache itself, because the runtime's recorder copies every Release each time.
func (p *Provider) recordStates(ctx context.Context, mgr ctrl.Manager, s *inputs.Scope) error {
	informer, err := mgr.GetCache().GetInformer(ctx, s.NewRelease())
	if err != nil {
		return err
	}
	store, gauges := informer.(toolscache.SharedIndexInformer).GetStore(), p.MetricOptions.MRStateMetrics
	kind := prometheus.Labels{"gvk": s.WithKind(inputs.KindRelease).String()}
	record := func(context.Context) {
		all := store.List()
		gauges.Exists.With(kind).Set(float64(len(all)))
		for condition, gauge := range map[xpv2.ConditionType]*prometheus.GaugeVec{xpv2.TypeReady: gauges.Ready, xpv2.TypeSynced: gauges.Synced} {
			n := 0.0
			for _, o := range all {
				if resource.IsConditionTrue(o.(resource.Managed).GetCondition(condition)) {
					n++
				}
			}
			gauge.With(kind).Set(n)
		}
	}
	return mgr.Add(manager.RunnableFunc(func(ctx context.Context) error {
		wait.UntilWithContext(ctx, record, p.MetricOptions.PollStateMetricInterval)
		return nil
	}))
}
