# Needs a ProviderConfig of helm.crossplane.io that is named staging.
apiVersion: example.org/v1alpha1
kind: Frontend
metadata:
  namespace: default
  name: shop
spec:
  cluster: staging
