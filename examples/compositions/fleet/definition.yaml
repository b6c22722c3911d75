apiVersion: apiextensions.crossplane.io/v2
kind: CompositeResourceDefinition
metadata:
  name: fleets.example.org
spec:
  scope: Namespaced
  group: example.org
  names: {kind: Fleet, plural: fleets}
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
              required: [chartURL, clusters, environments]
              properties:
                chartURL:
                  type: string
                  description: The archive or OCI reference of any chart.
                clusters:
                  type: array
                  x-kubernetes-list-type: map
                  x-kubernetes-list-map-keys: [name]
                  items:
                    type: object
                    required: [name, environment]
                    properties:
                      name:
                        type: string
                        description: A ClusterProviderConfig.
                      environment:
                        type: string
                environments:
                  type: array
                  description: Where the chart is installed. On other clusters it is kept absent.
                  items: {type: string}
