package cli

import (
	"strings"
	"time"

	"github.com/alecthomas/kingpin/v2"
	"github.com/alecthomas/units"

	"github.com/providerhelm/provider-helm/internal/chart/source"
	"github.com/providerhelm/provider-helm/internal/clients/helm/values"
	"github.com/providerhelm/provider-helm/internal/clients/helm/worker"
)

// flags are the provider's settings. Each can also be given as the variable
// PROVIDER_HELM_<FLAG>, unless it names another.
type flags struct {
	debug, leaderElection                  bool
	timeout, sync, poll, pollStateMetric   time.Duration
	maxReconcileRate, maxOperations        int
	heartbeat                              time.Duration
	shard, leaseNamespace                  string
	webhookPort                            int
	metricsAddress, probeAddress, pprof    string
	managementPolicies, secretCache        bool
	changeLogs                             bool
	changeLogsSocket                       string
	multiTenant, unsafeCredentials         bool
	trustedNamespaces                      []string
	maxIndex, maxChart, maxUnpacked, cache units.Base2Bytes
	maxValues, renderMemory, maxGit        units.Base2Bytes
	helmVersion, renderWorkers             int
	renderTime, chartTimeout               time.Duration
}

// A use says which of the provider's flags bear on a command. Each includes those before it.
type use int

const (
	useInputs use = iota
	useCharts
	useDecisions
	useRun
)

// register defines the provider's flags on a command. Those beyond its use are hidden. They are still
// accepted, so that a command can be given all the flags that the provider has.
func (f *flags) register(define func(name, help string) *kingpin.FlagClause, used use) {
	flag := func(u use, flagName, help string) *kingpin.FlagClause {
		c := define(flagName, help).Envar(strings.ToUpper(strings.ReplaceAll(name+"_"+flagName, "-", "_")))
		// The other commands need -l for a selector.
		if short, ok := map[string]rune{"debug": 'd', "sync": 's', "leader-election": 'l'}[flagName]; ok && (short != 'l' || used == useRun) {
			c.Short(short)
		}
		if u > used {
			c.Hidden()
		}
		return c
	}
	size := func(name, help string, value int64, into *units.Base2Bytes) {
		flag(useCharts, name, help).Default(units.Base2Bytes(value).String()).BytesVar(into)
	}
	flag(useRun, "debug", "Log in detail.").BoolVar(&f.debug)
	flag(useRun, "leader-election", "Work only while holding the lease.").Envar("LEADER_ELECTION").BoolVar(&f.leaderElection)
	flag(useRun, "leader-election-namespace", "Namespace of the lease. Default: that of the provider's Pod.").StringVar(&f.leaseNamespace)
	flag(useRun, "timeout", "Limit of one reconcile pass. Background operations are bounded by each Release's waitTimeout.").Default("10m").DurationVar(&f.timeout)
	flag(useRun, "sync", "How often the control plane's caches are resynchronised.").Default("1h").DurationVar(&f.sync)
	flag(useRun, "poll", "How often each Release is checked when nothing prompts it.").Default("10m").DurationVar(&f.poll)
	flag(useRun, "poll-state-metric", "How often Crossplane's state metrics are recorded.").Default("5s").DurationVar(&f.pollStateMetric)
	flag(useRun, "max-reconcile-rate", "Reconcile passes per second, and at once.").Default("100").IntVar(&f.maxReconcileRate)
	flag(useRun, "max-concurrent-operations", "Operations that render and apply at once. One that waits, or whose cluster has stopped answering, does not count.").Default("4").IntVar(&f.maxOperations)
	flag(useDecisions, "heartbeat-interval", "How often a running operation stamps its revision. A stamp is stale after three intervals, so all processes must agree.").Default("10s").DurationVar(&f.heartbeat)
	flag(useRun, "shard-selector", "Label selector of the Releases to reconcile. Each selector has a lease of its own.").StringVar(&f.shard)

	flag(useInputs, "helm-version", "Helm that renders a Release without helmVersion: 3 or 4. One that Helm 4 wrote stays on 4. Changing it makes no upgrade.").Default("3").IntVar(&f.helmVersion)
	flag(useCharts, "render-workers", "Processes that load and render charts at once. Default: 2 to 4, by the container's CPUs and memory.").IntVar(&f.renderWorkers)
	flag(useCharts, "render-memory", "Memory limit of each of those. Default: an equal share of five eighths of the container's limit, and at most 512MiB.").BytesVar(&f.renderMemory)
	flag(useCharts, "render-time", "Limit of the CPU time to load or render one chart.").Default(worker.DefaultTime.String()).DurationVar(&f.renderTime)

	flag(useRun, "webhook-port", "Port of the webhook server. The provider has no webhook, so none is opened.").Default("9443").Envar("WEBHOOK_PORT").IntVar(&f.webhookPort)
	flag(useRun, "metrics-bind-address", "Address of /metrics; 0 for none.").Default(":8080").Envar("METRICS_BIND_ADDRESS").StringVar(&f.metricsAddress)
	flag(useRun, "health-probe-bind-addr", "Address of /healthz and /readyz; 0 for none.").Default(":8081").Envar("HEALTH_PROBE_BIND_ADDRESS").StringVar(&f.probeAddress)
	flag(useRun, "pprof-bind-address", "Address of /debug/pprof; off if unset.").StringVar(&f.pprof)

	flag(useDecisions, "enable-management-policies", "Honour spec.managementPolicies.").Default("true").Envar("ENABLE_MANAGEMENT_POLICIES").BoolVar(&f.managementPolicies)
	flag(useRun, "enable-changelogs", "Send change logs to a sidecar.").Envar("ENABLE_CHANGE_LOGS").BoolVar(&f.changeLogs)
	flag(useRun, "changelogs-socket-path", "Socket of that sidecar.").Default("/var/run/changelogs/changelogs.sock").Envar("CHANGELOGS_SOCKET_PATH").StringVar(&f.changeLogsSocket)
	flag(useRun, "enable-secret-cache", "Keep the Secrets that Releases refer to in memory, instead of reading them on every pass.").Default("true").Envar("ENABLE_SECRET_CACHE").BoolVar(&f.secretCache)

	flag(useDecisions, "trusted-namespaces", "Namespaces whose ProviderConfigs may use the provider's own identity: names or globs, separated by commas. Default: that of the provider's Pod, or "+defaultNamespace+" outside a Pod.").PlaceHolder("LIST").StringsVar(&f.trustedNamespaces)
	flag(useDecisions, "multi-tenant", "Trust no namespace, whatever --trusted-namespaces lists, and withhold the provider's registry logins from namespaced Releases.").BoolVar(&f.multiTenant)
	flag(useDecisions, "allow-unsafe-namespaced-credentials", "Let namespaced ProviderConfigs run commands and read files and variables in the provider's Pod.").BoolVar(&f.unsafeCredentials)

	flag(useCharts, "chart-timeout", "How long a chart's host may stay silent or stall.").Default(source.DefaultTimeout.String()).DurationVar(&f.chartTimeout)
	size("max-index-size", "Limit of a Helm repository's index.", source.DefaultMaxIndexBytes, &f.maxIndex)
	size("max-chart-size", "Limit of a chart archive.", source.DefaultMaxArchiveBytes, &f.maxChart)
	size("max-git-size", "Limit of one fetch from a Git repository, as it is sent.", source.DefaultMaxGitBytes, &f.maxGit)
	size("max-unpacked-size", "Limit of an unpacked chart.", source.DefaultMaxUnpackedBytes, &f.maxUnpacked)
	flag(useInputs, "max-values-size", "Limit of one Release's values.").Default(units.Base2Bytes(values.DefaultMaxBytes).String()).BytesVar(&f.maxValues)
	size("chart-cache-size", "Memory for cached charts and indexes.", source.DefaultCacheBytes, &f.cache)
}
