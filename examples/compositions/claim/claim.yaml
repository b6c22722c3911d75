# First: kubectl -n crossplane-system create secret generic staging-kubeconfig --from-file=kubeconfig=./staging.yaml
apiVersion: example.org/v1alpha1
kind: WebApp
metadata:
  namespace: default
  name: shop
spec:
  cluster: staging
  chartURL: https://stefanprodan.github.io/podinfo/podinfo-6.14.0.tgz
  writeConnectionSecretToRef:
    name: shop-connection
