# Each install and upgrade stops at a plan. Read it, and approve it by its id:
#
#   kubectl -n default describe release.helm.m.crossplane.io podinfo-approval
#   kubectl -n default annotate --overwrite release.helm.m.crossplane.io podinfo-approval helm.crossplane.io/approve=ID
apiVersion: helm.m.crossplane.io/v1beta1
kind: Release
metadata:
  namespace: default
  name: podinfo-approval
spec:
  providerConfigRef: {kind: ClusterProviderConfig, name: default}
  forProvider:
    chart:
      repository: https://stefanprodan.github.io/podinfo
      name: podinfo
      version: 6.14.0
    approval: Manual
