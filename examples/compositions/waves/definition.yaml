apiVersion: apiextensions.crossplane.io/v2
kind: CompositeResourceDefinition
metadata:
  name: rollouts.example.org
spec:
  scope: Namespaced
  group: example.org
  names: {kind: Rollout, plural: rollouts}
  versions:
    - name: v1alpha1
      served: true
      referenceable: true
      additionalPrinterColumns:
        - {name: Cause, type: string, jsonPath: '.status.conditions[?(@.type=="Deployed")].message'}
      schema:
        openAPIV3Schema:
          type: object
          properties:
            spec:
              type: object
              required: [chartURL, waves]
              properties:
                chartURL:
                  type: string
                  description: The archive or OCI reference of any chart.
                values:
                  type: object
                  description: The chart's values, on every cluster.
                  default: {}
                  x-kubernetes-preserve-unknown-fields: true
                waves:
                  type: array
                  description: The waves in order, each a list of ClusterProviderConfigs.
                  items:
                    type: array
                    minItems: 1
                    items: {type: string}
                soak:
                  type: string
                  description: How long a wave has to stay healthy before the next begins.
                  default: 10m
