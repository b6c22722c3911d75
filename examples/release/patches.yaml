# Kustomize patches change what the chart has no value for.
apiVersion: v1
kind: ConfigMap
metadata:
  namespace: default
  name: podinfo-patches
data:
  patch.yaml: |
    patches:
      - target: {kind: Deployment}
        patch: |
          - op: add
            path: /spec/minReadySeconds
            value: 10
---
apiVersion: helm.crossplane.io/v1beta1
kind: Release
metadata:
  name: podinfo-patches
spec:
  forProvider:
    namespace: podinfo
    chart:
      repository: https://stefanprodan.github.io/podinfo
      name: podinfo
      version: 6.14.1
    patchesFrom:
      - configMapKeyRef: {namespace: default, name: podinfo-patches, key: patch.yaml}
