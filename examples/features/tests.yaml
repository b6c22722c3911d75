# The chart's tests run once per revision, and a revision that fails them is rolled
# back. To see that, add the value faults.testFail: true once it is Ready.
apiVersion: helm.m.crossplane.io/v1beta1
kind: Release
metadata:
  namespace: default
  name: podinfo-tests
spec:
  providerConfigRef: {kind: ClusterProviderConfig, name: default}
  forProvider:
    chart:
      repository: https://stefanprodan.github.io/podinfo
      name: podinfo
      version: 6.14.1
    wait: true # Else the tests may start before the Pods.
    test:
      enabled: true
    remediation:
      strategy: Rollback
