# Needs a ClusterProviderConfig named staging. Change the environment to prod, and
# the mock is uninstalled.
apiVersion: example.org/v1alpha1
kind: Site
metadata:
  namespace: default
  name: store
spec:
  cluster: staging
  environment: dev
