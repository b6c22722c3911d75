# For the Prometheus Operator. It scrapes every replica and shard as the job provider-helm, which the alerts expect.
# Add the label that your Prometheus selects monitors and rules by, such as `release: kube-prometheus-stack`.
apiVersion: monitoring.coreos.com/v1
kind: PodMonitor
metadata:
  namespace: crossplane-system
  name: provider-helm
spec:
  selector:
    # Crossplane sets this label to the name of the Provider.
    matchLabels: {pkg.crossplane.io/provider: provider-helm}
  podMetricsEndpoints:
    - port: metrics
      relabelings:
        - {targetLabel: job, replacement: provider-helm}
