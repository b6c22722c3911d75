# A chart by the URL of its archive. `make run` serves this one from
# examples/charts and applies this file. Change 0.1.0 to 0.2.0 to upgrade.
apiVersion: helm.crossplane.io/v1beta1
kind: Release
metadata:
  name: hello
spec:
  forProvider:
    namespace: provider-helm-demo
    chart:
      url: http://127.0.0.1:8879/hello-0.1.0.tgz
    values:
      name: Crossplane
