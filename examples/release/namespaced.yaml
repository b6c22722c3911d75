# The namespaced kind, for Crossplane v2. It installs into the namespace of the
# same name on the target, and can refer only to objects in its own.
apiVersion: helm.m.crossplane.io/v1beta1
kind: Release
metadata:
  namespace: default
  name: podinfo-namespaced
spec:
  providerConfigRef: {kind: ClusterProviderConfig, name: default}
  forProvider:
    chart:
      repository: https://stefanprodan.github.io/podinfo
      name: podinfo
      version: 6.14.1
