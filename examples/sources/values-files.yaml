# The chart holds a file of values for each environment.
apiVersion: helm.m.crossplane.io/v1beta1
kind: Release
metadata:
  namespace: default
  name: shop-production
spec:
  providerConfigRef: {kind: ClusterProviderConfig, name: default}
  forProvider:
    chart:
      repository: https://charts.example.com
      name: shop
      version: 1.4.0
      valuesFiles: [values-production.yaml]
