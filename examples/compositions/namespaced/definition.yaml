apiVersion: apiextensions.crossplane.io/v2
kind: CompositeResourceDefinition
metadata:
  name: apps.example.org
spec:
  scope: Namespaced
  group: example.org
  names: {kind: App, plural: apps}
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
              required: [cluster, chartURL]
              properties:
                cluster:
                  type: string
                  description: The cluster whose kubeconfig is in the Secret CLUSTER-kubeconfig, in this namespace.
                chartURL:
                  type: string
                  description: The archive or OCI reference of a version of the podinfo chart.
