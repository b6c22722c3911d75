# Two shards. Releases labelled shard=b go to the second; all others, the
# unlabelled ones too, stay with the Deployment that Crossplane runs.
#
# Set `spec.runtimeConfigRef.name: provider-helm` on the Provider.
apiVersion: pkg.crossplane.io/v1beta1
kind: DeploymentRuntimeConfig
metadata:
  name: provider-helm
spec:
  serviceAccountTemplate:
    metadata: {name: provider-helm}
  deploymentTemplate:
    spec:
      selector: {}
      template:
        spec:
          containers:
            - name: package-runtime
              args: [--leader-election, "--shard-selector=shard!=b"]
---
# Crossplane runs one Deployment per Provider, so this one is yours to upgrade.
# It borrows the Provider's ServiceAccount, and with it the rights.
apiVersion: apps/v1
kind: Deployment
metadata:
  namespace: crossplane-system
  name: provider-helm-shard-b
spec:
  selector:
    matchLabels: {app: provider-helm-shard-b}
  template:
    metadata:
      # podmonitor.yaml selects the second label.
      labels: {app: provider-helm-shard-b, pkg.crossplane.io/provider: provider-helm}
    spec:
      serviceAccountName: provider-helm
      containers:
        - name: provider
          # The Provider's spec.package. A package is also the provider's image.
          image: ghcr.io/my-org/provider-helm:v1.5.0
          args: [--leader-election, --shard-selector=shard=b]
          ports:
            - {name: metrics, containerPort: 8080}
            - {name: probes, containerPort: 8081}
          livenessProbe:
            httpGet: {port: probes, path: /healthz}
          readinessProbe:
            httpGet: {port: probes, path: /readyz}
          resources:
            requests: {cpu: 100m, memory: 256Mi}
            limits: {memory: 1Gi}
          securityContext:
            runAsNonRoot: true
            allowPrivilegeEscalation: false
            capabilities: {drop: [ALL]}
