# Installs charts into another cluster, whose kubeconfig is in a Secret:
#
#   kubectl -n default create secret generic staging-kubeconfig --from-file=kubeconfig=./staging.yaml
#
# One config of each kind is shown. You need only the one that your Releases use.

# For cluster-scoped Releases, with `providerConfigRef: {name: staging}`.
apiVersion: helm.crossplane.io/v1beta1
kind: ProviderConfig
metadata:
  name: staging
spec:
  credentials:
    source: Secret
    secretRef: {namespace: default, name: staging-kubeconfig, key: kubeconfig}
---
# For Releases in any namespace, with
# `providerConfigRef: {kind: ClusterProviderConfig, name: staging}`.
apiVersion: helm.m.crossplane.io/v1beta1
kind: ClusterProviderConfig
metadata:
  name: staging
spec:
  credentials:
    source: Secret
    secretRef: {namespace: default, name: staging-kubeconfig, key: kubeconfig}
---
# For Releases in its own namespace, with
# `providerConfigRef: {kind: ProviderConfig, name: staging}`.
apiVersion: helm.m.crossplane.io/v1beta1
kind: ProviderConfig
metadata:
  namespace: default
  name: staging
spec:
  credentials:
    source: Secret
    secretRef: {namespace: default, name: staging-kubeconfig, key: kubeconfig}
