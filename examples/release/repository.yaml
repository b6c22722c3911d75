# A chart from a Helm repository. A range picks the newest match at install, and
# moves on only if refreshInterval is set.
apiVersion: helm.crossplane.io/v1beta1
kind: Release
metadata:
  name: podinfo
spec:
  forProvider:
    namespace: podinfo
    chart:
      repository: https://stefanprodan.github.io/podinfo
      name: podinfo
      version: 6.14.x
      refreshInterval: 1h
