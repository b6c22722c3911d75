# Installs charts into the cluster that the provider runs in, with the
# provider's own ServiceAccount.
#
# Crossplane names that account after the package's revision. This runtime config
# fixes the name, so that the binding below survives upgrades. To use it, set
# `spec.runtimeConfigRef.name: provider-helm` on the Provider.
apiVersion: pkg.crossplane.io/v1beta1
kind: DeploymentRuntimeConfig
metadata:
  name: provider-helm
spec:
  serviceAccountTemplate:
    metadata:
      name: provider-helm
---
# Charts can hold anything, RBAC included. Bind a narrower role if yours do not.
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRoleBinding
metadata:
  name: provider-helm
roleRef:
  apiGroup: rbac.authorization.k8s.io
  kind: ClusterRole
  name: cluster-admin
subjects:
  - kind: ServiceAccount
    namespace: crossplane-system
    name: provider-helm
---
# For cluster-scoped Releases that name no config.
apiVersion: helm.crossplane.io/v1beta1
kind: ProviderConfig
metadata:
  name: default
spec:
  credentials:
    source: InjectedIdentity
---
# For namespaced Releases that name no config. Whoever may create a Release in an
# allowed namespace gets the rights bound above.
apiVersion: helm.m.crossplane.io/v1beta1
kind: ClusterProviderConfig
metadata:
  name: default
spec:
  allowedNamespaces: [default]
  credentials:
    source: InjectedIdentity
