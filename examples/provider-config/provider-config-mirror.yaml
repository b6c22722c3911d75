# Releases that name the public podinfo repository get their chart from a registry of yours.
#
#   kubectl -n crossplane-system create secret generic mirror-login --from-literal=username=me --from-literal=password="$TOKEN"
apiVersion: helm.m.crossplane.io/v1beta1
kind: ClusterProviderConfig
metadata:
  name: behind-firewall
spec:
  credentials:
    source: InjectedIdentity
  chartMirrors:
    - prefix: https://stefanprodan.github.io/podinfo
      replacement: oci://registry.example.com/charts
  chartCredentials:
    - prefix: oci://registry.example.com/charts
      secretRef: {namespace: crossplane-system, name: mirror-login}
