apiVersion: apiextensions.crossplane.io/v1
kind: CompositeResourceDefinition
metadata:
  name: xfrontends.example.org
spec:
  group: example.org
  names: {kind: XFrontend, plural: xfrontends}
  claimNames: {kind: Frontend, plural: frontends}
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
              required: [cluster]
              properties:
                cluster:
                  type: string
                  description: The name of a ProviderConfig.
