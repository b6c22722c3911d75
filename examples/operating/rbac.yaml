# The least that the provider needs on the control plane. Crossplane grants a
# Provider's ServiceAccount its rights by itself; apply this only to run the
# provider without Crossplane.
apiVersion: v1
kind: ServiceAccount
metadata: {namespace: crossplane-system, name: provider-helm}
---
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRole
metadata: {name: provider-helm-controller}
rules:
  - apiGroups: [helm.crossplane.io, helm.m.crossplane.io]
    resources: [releases, providerconfigs, clusterproviderconfigs]
    verbs: [get, list, watch, update, patch]
  - apiGroups: [helm.crossplane.io, helm.m.crossplane.io]
    resources: [releases/status, releases/finalizers, providerconfigs/status, clusterproviderconfigs/status]
    verbs: [update, patch]
  - apiGroups: [helm.crossplane.io, helm.m.crossplane.io]
    resources: [providerconfigusages]
    verbs: [get, list, watch, create, update, patch]
  - {apiGroups: [helm.m.crossplane.io], resources: [upgradebudgets], verbs: [get, list, watch]}
  - {apiGroups: [helm.m.crossplane.io], resources: [upgradebudgets/status], verbs: [update]}
  # Writing Secrets is for connection details.
  - {apiGroups: [""], resources: [secrets], verbs: [get, list, watch, create, update, patch]}
  - {apiGroups: [""], resources: [configmaps], verbs: [get, list, watch]}
  - {apiGroups: [""], resources: [events], verbs: [create, patch]}
---
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRoleBinding
metadata: {name: provider-helm-controller}
roleRef: {apiGroup: rbac.authorization.k8s.io, kind: ClusterRole, name: provider-helm-controller}
subjects: [{kind: ServiceAccount, namespace: crossplane-system, name: provider-helm}]
---
apiVersion: rbac.authorization.k8s.io/v1
kind: Role
metadata: {namespace: crossplane-system, name: provider-helm-leases}
rules:
  - {apiGroups: [coordination.k8s.io], resources: [leases], verbs: [get, create, update]}
---
apiVersion: rbac.authorization.k8s.io/v1
kind: RoleBinding
metadata: {namespace: crossplane-system, name: provider-helm-leases}
roleRef: {apiGroup: rbac.authorization.k8s.io, kind: Role, name: provider-helm-leases}
subjects: [{kind: ServiceAccount, namespace: crossplane-system, name: provider-helm}]
