# A chart from an OCI registry. For a private one, add chart.pullSecretRef.
apiVersion: helm.crossplane.io/v1beta1
kind: Release
metadata:
  name: podinfo-oci
spec:
  forProvider:
    namespace: podinfo
    chart:
      url: oci://ghcr.io/stefanprodan/charts/podinfo:6.14.1
