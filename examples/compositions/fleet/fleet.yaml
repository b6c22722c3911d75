# Needs ClusterProviderConfigs named staging and production. Add prod to
# environments to roll the chart out there.
apiVersion: example.org/v1alpha1
kind: Fleet
metadata:
  namespace: default
  name: agent
spec:
  chartURL: https://stefanprodan.github.io/podinfo/podinfo-6.14.0.tgz
  clusters:
    - {name: staging, environment: test}
    - {name: production, environment: prod}
  environments: [test]
