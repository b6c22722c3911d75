# Each install and upgrade also brings the CRDs of the chart's crds folder up to date.
apiVersion: helm.m.crossplane.io/v1beta1
kind: Release
metadata:
  namespace: default
  name: external-dns
spec:
  providerConfigRef: {kind: ClusterProviderConfig, name: default}
  forProvider:
    chart:
      repository: https://kubernetes-sigs.github.io/external-dns
      name: external-dns
      version: 1.21.1
    crdPolicy: CreateReplace
    values:
      policy: upsert-only
      provider: {name: inmemory}
