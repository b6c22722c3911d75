# Values from three places. Later wins: valuesFrom, then values, then set.
# Editing the Secret upgrades the release.
apiVersion: v1
kind: Secret
metadata:
  namespace: default
  name: podinfo-values
stringData:
  values.yaml: |
    replicaCount: 1
    logLevel: debug
  message: Hello, from a Secret
---
apiVersion: helm.crossplane.io/v1beta1
kind: Release
metadata:
  name: podinfo-values
spec:
  forProvider:
    namespace: podinfo
    chart:
      repository: https://stefanprodan.github.io/podinfo
      name: podinfo
      version: 6.14.1
    valuesFrom:
      - secretKeyRef: {namespace: default, name: podinfo-values, key: values.yaml}
    values:
      replicaCount: 2
    set:
      - name: ui.message
        type: Literal
        valueFrom:
          secretKeyRef: {namespace: default, name: podinfo-values, key: message}
