apiVersion: apiextensions.crossplane.io/v1
kind: CompositeResourceDefinition
metadata:
  name: xwebapps.example.org
spec:
  group: example.org
  names: {kind: XWebApp, plural: xwebapps}
  claimNames: {kind: WebApp, plural: webapps}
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
                  description: The cluster whose kubeconfig is in the Secret crossplane-system/CLUSTER-kubeconfig.
                chartURL:
                  type: string
                  description: The archive or OCI reference of a version of the podinfo chart.
