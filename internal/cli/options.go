package cli

import (
	"crypto/rand"
	"time"

	"github.com/crossplane/crossplane-runtime/v2/pkg/controller"
	"github.com/crossplane/crossplane-runtime/v2/pkg/feature"
	"github.com/crossplane/crossplane-runtime/v2/pkg/logging"
	"github.com/crossplane/crossplane-runtime/v2/pkg/ratelimiter"
	"github.com/pkg/errors"
	"k8s.io/apimachinery/pkg/labels"
	"k8s.io/apimachinery/pkg/runtime"
	clientgoscheme "k8s.io/client-go/kubernetes/scheme"
	"k8s.io/client-go/rest"
	ctrlmetrics "sigs.k8s.io/controller-runtime/pkg/metrics"

	"github.com/providerhelm/provider-helm/apis"
	"github.com/providerhelm/provider-helm/internal/chart/source"
	"github.com/providerhelm/provider-helm/internal/clients/helm"
	"github.com/providerhelm/provider-helm/internal/clients/helm/worker"
	"github.com/providerhelm/provider-helm/internal/controller/release"
	"github.com/providerhelm/provider-helm/internal/kube/cluster"
	"github.com/providerhelm/provider-helm/internal/metrics"
	"github.com/providerhelm/provider-helm/internal/reconcile/action"
	"github.com/providerhelm/provider-helm/internal/reconcile/inputs"
	"github.com/providerhelm/provider-helm/internal/reconcile/observe"
	"github.com/providerhelm/provider-helm/internal/reconcile/pass"
	"github.com/providerhelm/provider-helm/internal/schedule/operation"
)

// slotTime is how long an operation holds a slot before it has to queue for one again.
const slotTime = 5 * time.Second

func newScheme() (*runtime.Scheme, error) {
	s := runtime.NewScheme()
	b := runtime.NewSchemeBuilder(clientgoscheme.AddToScheme, apis.AddToScheme)
	return s, errors.Wrap(b.AddToScheme(s), "cannot register kinds")
}

// options makes what Releases are reconciled with. own is the control plane.
func (f *flags) options(own *rest.Config, log logging.Logger) (release.Options, error) {
	if f.maxOperations < 1 || f.maxReconcileRate < 1 || f.heartbeat <= 0 || f.poll <= 0 || f.pollStateMetric <= 0 {
		return release.Options{}, errors.New("--max-concurrent-operations, --max-reconcile-rate, --heartbeat-interval, --poll and --poll-state-metric must be positive")
	}
	if f.helmVersion != 3 && f.helmVersion != 4 {
		return release.Options{}, errors.New("--helm-version must be 3 or 4")
	}
	if f.renderWorkers < 0 || f.renderMemory < 0 || f.renderTime <= 0 {
		return release.Options{}, errors.New("--render-workers, --render-memory and --render-time must be positive")
	}
	if f.chartTimeout <= 0 || f.maxGit <= 0 {
		return release.Options{}, errors.New("--chart-timeout and --max-git-size must be positive")
	}
	workers := worker.NewPool(worker.Limits{Workers: f.renderWorkers, Memory: int64(f.renderMemory), Time: f.renderTime}.Fit(containerMemory()))
	shard, err := labels.Parse(f.shard)
	if err != nil {
		return release.Options{}, errors.Wrap(err, "cannot parse --shard-selector")
	}
	trusted, err := trustedNamespaces(f.trustedNamespaces, podNamespaceFile)
	if err != nil {
		return release.Options{}, err
	}
	policy := cluster.Policy{AllowUnsafeNamespacedCredentials: f.unsafeCredentials, TrustedNamespaces: trusted, MultiTenant: f.multiTenant}
	features := &feature.Flags{}
	if f.managementPolicies {
		features.Enable(feature.EnableBetaManagementPolicies)
	}
	runner := operation.NewRunner(f.maxOperations, slotTime, log)
	m := metrics.New(ctrlmetrics.Registry, runner.Queued)
	connections := cluster.NewPool(own, policy)
	connections.MaxResponse = workers.Limits().MaxHeld()
	return release.Options{
		Options: controller.Options{
			Logger: log, Features: features, PollInterval: f.poll,
			MaxConcurrentReconciles: f.maxReconcileRate,
		},
		PassRate: ratelimiter.NewGlobal(f.maxReconcileRate).Limiter,
		Timeout:  f.timeout, Shard: shard,
		Pass: pass.Options{
			CacheSecrets: f.secretCache,
			Inputs:       inputs.Options{ManagementPolicies: f.managementPolicies, MultiTenant: f.multiTenant, MaxValuesBytes: int64(f.maxValues), HelmVersion: f.helmVersion, Workers: workers},
			Clusters: &observe.Clusters{
				Connections: connections,
				Helm:        &helm.Factory{Process: rand.Text(), Heartbeat: f.heartbeat, Workers: workers},
				MaxReaders:  max(f.maxReconcileRate/4, 1),
			},
			Actions: &action.Runner{Operations: runner, Metrics: m, Log: log, Charts: source.NewFetcher(source.Options{
				MaxIndexBytes: int64(f.maxIndex), MaxArchiveBytes: int64(f.maxChart), MaxUnpackedBytes: int64(f.maxUnpacked),
				MaxGitBytes: int64(f.maxGit), CacheBytes: int64(f.cache), Timeout: f.chartTimeout,
				OnCache: m.Cache, ParserFor: func(tenant string) source.Parser { return workers.For(tenant) },
			})},
		},
	}, nil
}
