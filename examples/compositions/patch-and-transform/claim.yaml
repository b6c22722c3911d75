# Needs a ProviderConfig of helm.crossplane.io that is named staging.
apiVersion: example.org/v1alpha1
kind: Greeter
metadata:
  namespace: default
  name: welcome
spec:
  cluster: staging
  version: 6.14.0
  message: Hello
