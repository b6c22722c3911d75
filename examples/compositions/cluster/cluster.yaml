# Needs a ClusterProviderConfig named default that leads to the control plane's own cluster.
apiVersion: example.org/v1alpha1
kind: DevCluster
metadata:
  namespace: default
  name: sandbox
spec:
  addOns:
    - name: podinfo
      chartURL: https://stefanprodan.github.io/podinfo/podinfo-6.14.0.tgz
