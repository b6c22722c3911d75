# For the Prometheus Operator. Without it, `spec` is a rule file as it stands.
# The rules expect the provider's Pods to be scraped as the job provider-helm.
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
