apiVersion: apiextensions.crossplane.io/v1
kind: CompositeResourceDefinition
metadata:
  name: xgreeters.example.org
spec:
  group: example.org
  names: {kind: XGreeter, plural: xgreeters}
  claimNames: {kind: Greeter, plural: greeters}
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
              required: [cluster, version]
              properties:
                cluster:
                  type: string
                  description: The name of a ProviderConfig.
                version:
                  type: string
                  description: A version of the podinfo chart.
                message:
                  type: string
                  description: What podinfo says.
            status:
              type: object
              properties:
                deployedVersion:
                  type: string
                  description: The version of the chart that runs.
