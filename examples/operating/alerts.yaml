# For the Prometheus Operator. Without it, `spec` is a rule file as it stands.
# The rules expect the provider's Pods to be scraped as the job provider-helm, as by podmonitor.yaml.
apiVersion: monitoring.coreos.com/v1
kind: PrometheusRule
metadata:
  namespace: crossplane-system
  name: provider-helm
spec:
  groups:
    - name: provider-helm
      rules:
        - alert: ProviderHelmDown
          expr: absent(provider_helm_operations_queued{job="provider-helm"})
          for: 5m
          labels: {severity: critical}
          annotations:
            summary: No provider-helm Pod is being scraped. Releases keep running, but no change is applied.
        - alert: ProviderHelmNoLeader
          expr: max by (name) (leader_election_master_status{job="provider-helm"}) == 0
          for: 5m
          labels: {severity: critical}
          annotations:
            summary: No Pod holds the lease {{ $labels.name }}, so its Releases are not reconciled.
        - alert: HelmClusterUnreachable
          expr: sum by (config) (provider_helm_releases_unreachable{job="provider-helm"}) > 0
          for: 5m
          labels: {severity: critical}
          annotations:
            summary: The cluster of {{ $labels.config }}, which has {{ $value }} Releases, does not answer. The config's status.cluster gives the cause.
        - alert: HelmReleasesUnhealthy
          expr: sum(provider_helm_releases_unhealthy{job="provider-helm"}) > 0
          for: 15m
          labels: {severity: warning}
          annotations:
            summary: "{{ $value }} deployed Releases are not healthy. Their Ready condition, or status.atProvider.rollout.unhealthy, gives the cause."
        - alert: HelmReleasesWaitingTooLong
          # An hour for what should end by itself, eight days for a weekly window, and a day for the rest.
          expr: |
            max by (reason) (
              provider_helm_longest_wait_seconds{job="provider-helm", reason=~"Locked|WaitingFor(Release|Object|ConnectionDetails)"} > 3600
              or provider_helm_longest_wait_seconds{job="provider-helm", reason=~"AwaitingApproval|HeldAtRevision|WaitingFor(Rollout|Budget)"} > 24 * 3600
              or provider_helm_longest_wait_seconds{job="provider-helm", reason="WaitingForWindow"} > 8 * 24 * 3600
            )
          for: 15m
          labels: {severity: warning}
          annotations:
            summary: A Release whose Ready reason is {{ $labels.reason }} has not been Ready for {{ $value | humanizeDuration }}.
        - alert: HelmReleasesRetainData
          expr: sum(provider_helm_releases_retaining{job="provider-helm"}) > 0
          for: 5m
          labels: {severity: warning}
          annotations:
            summary: "{{ $value }} Releases have dropped an object that holds data, perhaps through a mistyped value. See status.atProvider.retained."
        - alert: HelmReleasesFailed
          expr: sum(provider_helm_releases{job="provider-helm", state="failed"}) > 0
          for: 15m
          labels: {severity: warning}
          annotations:
            summary: The last revision of {{ $value }} Releases has failed. Their Synced condition gives the cause.
        - alert: HelmReleasesNotSynced
          # Every shard counts all Releases here, hence max.
          expr: max by (gvk) (crossplane_managed_resource_exists{job="provider-helm"} - crossplane_managed_resource_synced{job="provider-helm"}) > 0
          for: 30m
          labels: {severity: warning}
          annotations:
            summary: "{{ $value }} objects of {{ $labels.gvk }} have an error, are paused, or belong to no shard."
        - alert: HelmUpgradeBudgetBlocked
          expr: max by (budget) (provider_helm_budget_releases{job="provider-helm", phase="failed"}) > 0
          for: 15m
          labels: {severity: warning}
          annotations:
            summary: "{{ $value }} Releases have failed and hold places in the UpgradeBudget {{ $labels.budget }}. kubectl get upgradebudgets names them."
        - alert: HelmReleasesDrifted
          expr: sum(provider_helm_releases_drifted{job="provider-helm"}) > 0
          for: 30m
          labels: {severity: info}
          annotations:
            summary: The live objects of {{ $value }} Releases differ from their charts. See status.atProvider.drift.
        - alert: HelmChartDownloadsFailing
          expr: sum(increase(provider_helm_operations_total{job="provider-helm", action="Resolve", result="error"}[5m])) > 0
          for: 15m
          labels: {severity: warning}
          annotations:
            summary: Chart downloads keep failing. Look for Releases whose Ready reason is ChartUnavailable.
        - alert: ProviderHelmBacklog
          expr: provider_helm_operations_queued{job="provider-helm"} > 0
          for: 15m
          labels: {severity: warning}
          annotations:
            summary: Operations have been waiting for a slot for 15 minutes. Raise --max-concurrent-operations, or add a shard.
