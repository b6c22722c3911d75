# An operator with CRDs, a backend with one of its custom resources (a
# ServiceMonitor), and a frontend. Applied together, they are installed in this
# order. Deleted together, they go in reverse.
apiVersion: helm.m.crossplane.io/v1beta1
kind: Release
metadata:
  namespace: default
  name: monitoring
spec:
  providerConfigRef: {kind: ClusterProviderConfig, name: default}
  forProvider:
    chart:
      repository: https://prometheus-community.github.io/helm-charts
      name: kube-prometheus-stack
      version: 88.5.3
    wait: true
    waitTimeout: 10m
---
apiVersion: helm.m.crossplane.io/v1beta1
kind: Release
metadata:
  namespace: default
  name: backend
spec:
  providerConfigRef: {kind: ClusterProviderConfig, name: default}
  forProvider:
    chart:
      repository: https://stefanprodan.github.io/podinfo
      name: podinfo
      version: 6.14.1
    dependsOn:
      - name: monitoring
    wait: true # Ready then includes the Pods, and so the frontend waits for them.
    values:
      serviceMonitor:
        enabled: true
        additionalLabels: {release: monitoring}
---
apiVersion: helm.m.crossplane.io/v1beta1
kind: Release
metadata:
  namespace: default
  name: frontend
spec:
  providerConfigRef: {kind: ClusterProviderConfig, name: default}
  forProvider:
    chart:
      repository: https://stefanprodan.github.io/podinfo
      name: podinfo
      version: 6.14.1
    dependsOn:
      - name: backend
    values:
      backend: http://backend-podinfo:9898/echo
