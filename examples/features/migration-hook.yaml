# A migration before each install and upgrade, and a prerequisite that is looked
# after once a day whether or not the chart changed. The commands only print: put
# your own in their place, and make them safe to run twice.
apiVersion: helm.m.crossplane.io/v1beta1
kind: Release
metadata:
  namespace: default
  name: podinfo-hooks
spec:
  providerConfigRef: {kind: ClusterProviderConfig, name: default}
  forProvider:
    chart:
      repository: https://stefanprodan.github.io/podinfo
      name: podinfo
      version: 6.14.1
    applyInterval: 24h
    hooks:
      - name: ensure-database
        events: [PreApply]
        operations: [Install, Upgrade, None]
        image: busybox:1.37
        command: [sh, -c]
        args: ['echo "CREATE DATABASE IF NOT EXISTS $DATABASE"']
        env:
          - {name: DATABASE, value: shop}
      - name: migrate
        events: [PreSync]
        operations: [Install, Upgrade]
        image: busybox:1.37
        command: [sh, -c]
        args: ['echo "migrating $HELM_RELEASE_NAME to $HELM_CHART_VERSION"']
        env:
          - name: DATABASE_URL
            valueFrom: # Read on the target cluster.
              secretKeyRef: {name: database, key: url, optional: true}
        podTemplate:
          spec:
            containers:
              - name: hook
                resources:
                  limits: {memory: 64Mi}
        timeout: 10m
        showLogs: true
