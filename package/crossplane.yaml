apiVersion: meta.pkg.crossplane.io/v1
kind: Provider
metadata:
  name: provider-helm
  annotations:
    meta.crossplane.io/source: github.com/providerhelm/provider-helm
    meta.crossplane.io/license: Apache-2.0
    meta.crossplane.io/description: Keeps Helm releases, on any number of clusters, in the state that Release objects describe.
spec:
  capabilities: [safe-start]
