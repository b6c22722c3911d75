apiVersion: apiextensions.crossplane.io/v2
kind: CompositeResourceDefinition
metadata:
  name: sites.example.org
spec:
  scope: Namespaced
  group: example.org
  names: {kind: Site, plural: sites}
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
              required: [cluster, environment]
              properties:
                cluster:
                  type: string
                  description: A ClusterProviderConfig.
                environment:
                  type: string
                  enum: [dev, staging, prod]
                  description: Every environment but prod also gets a mock of the payment service.
