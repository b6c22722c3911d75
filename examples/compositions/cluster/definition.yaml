apiVersion: apiextensions.crossplane.io/v2
kind: CompositeResourceDefinition
metadata:
  name: devclusters.example.org
spec:
  scope: Namespaced
  group: example.org
  names: {kind: DevCluster, plural: devclusters}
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
              required: [addOns]
              properties:
                addOns:
                  type: array
                  x-kubernetes-list-type: map
                  x-kubernetes-list-map-keys: [name]
                  items:
                    type: object
                    required: [name, chartURL]
                    properties:
                      name:
                        type: string
                        description: The Helm release's name.
                      chartURL:
                        type: string
                        description: The archive or OCI reference of any chart.
