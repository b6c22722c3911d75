# wait judges the objects during the deploy, and healthCheck from then on: Ready
# is False for as long as the Deployment lacks its Pods.
apiVersion: helm.m.crossplane.io/v1beta1
kind: Release
metadata:
  namespace: default
  name: podinfo-health
spec:
  providerConfigRef: {kind: ClusterProviderConfig, name: default}
  forProvider:
    chart:
      repository: https://stefanprodan.github.io/podinfo
      name: podinfo
      version: 6.14.1
    wait: true
    healthCheck: true
