# Fields of the release's objects on the target, copied into a Secret on the
# control plane.
apiVersion: helm.crossplane.io/v1beta1
kind: Release
metadata:
  name: podinfo-connection
spec:
  forProvider:
    namespace: podinfo
    chart:
      repository: https://stefanprodan.github.io/podinfo
      name: podinfo
      version: 6.14.1
  connectionDetails:
    - apiVersion: v1
      kind: Service
      namespace: podinfo
      name: podinfo-connection
      fieldPath: spec.clusterIP
      toConnectionSecretKey: host
    - apiVersion: v1
      kind: Service
      namespace: podinfo
      name: podinfo-connection
      fieldPath: spec.ports[0].port
      toConnectionSecretKey: port
  writeConnectionSecretToRef:
    namespace: default
    name: podinfo-connection
