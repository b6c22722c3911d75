# First: kubectl -n default create secret generic staging-kubeconfig --from-file=kubeconfig=./staging.yaml
apiVersion: example.org/v1alpha1
kind: App
metadata:
  namespace: default
  name: blog
spec:
  cluster: staging
  chartURL: https://stefanprodan.github.io/podinfo/podinfo-6.14.0.tgz
