# A ProviderConfig for the chosen cluster, and two Releases on it: a backend, and
# then a frontend.
apiVersion: apiextensions.crossplane.io/v1
kind: Composition
metadata:
  name: xwebapps.example.org
spec:
  compositeTypeRef: {apiVersion: example.org/v1alpha1, kind: XWebApp}
  writeConnectionSecretsToNamespace: crossplane-system
  mode: Pipeline
  pipeline:
    - step: render
      functionRef: {name: function-go-templating}
      input:
        apiVersion: gotemplating.fn.crossplane.io/v1beta1
        kind: GoTemplate
        source: Inline
        inline:
          template: |
            {{- $xr := .observed.composite.resource }}
            {{- $name := $xr.metadata.name }}
            {{- $claim := $xr.spec.claimRef }}
            {{- $deployed := dict "status" "True" "reason" "Available" }}
            apiVersion: helm.crossplane.io/v1beta1
            kind: ProviderConfig
            metadata:
              name: {{ quote $name }}
              annotations:
                gotemplating.fn.crossplane.io/composition-resource-name: config
                gotemplating.fn.crossplane.io/ready: "True" # A config has no Ready condition.
            spec:
              credentials:
                source: Secret
                secretRef:
                  namespace: crossplane-system
                  name: {{ print $xr.spec.cluster "-kubeconfig" | quote }}
                  key: kubeconfig

            {{- range $tier := list "backend" "frontend" }}
            {{- $release := print $claim.name "-" $tier }}
            {{- $ready := dict "status" "False" "reason" "Creating" }}
            {{- range dig "resources" $tier "resource" "status" "conditions" list $.observed }}
              {{- if eq .type "Ready" }}{{ $ready = . }}{{ end }}
            {{- end }}
            {{- if eq $deployed.status "True" }}{{ $deployed = $ready }}{{ end }}
            ---
            apiVersion: helm.crossplane.io/v1beta1
            kind: Release
            metadata:
              name: {{ $name }}-{{ $tier }}
              annotations:
                crossplane.io/external-name: {{ $release }}
                gotemplating.fn.crossplane.io/composition-resource-name: {{ $tier }}
                gotemplating.fn.crossplane.io/ready: "{{ eq $ready.status "True" | ternary "True" "False" }}"
            spec:
              providerConfigRef: {name: {{ quote $name }}}
              forProvider:
                namespace: {{ quote $claim.namespace }}
                chart: {url: {{ toJson $xr.spec.chartURL }}}
                wait: true
                values:
                  fullnameOverride: {{ $release }}
            {{- if eq $tier "frontend" }}
                  backend: http://{{ $claim.name }}-backend:9898/echo
                dependsOn: [{name: {{ $name }}-backend}]
              connectionDetails:
              {{- range $key, $path := dict "host" "spec.clusterIP" "version" "metadata.labels[app.kubernetes.io/version]" }}
                - apiVersion: v1
                  kind: Service
                  namespace: {{ quote $claim.namespace }}
                  name: {{ $release }}
                  fieldPath: {{ $path }}
                  toConnectionSecretKey: {{ $key }}
              {{- end }}
              writeConnectionSecretToRef: {namespace: crossplane-system, name: {{ $name }}-frontend}
            {{- end }}
            {{- end }}
            ---
            apiVersion: meta.gotemplating.fn.crossplane.io/v1alpha1
            kind: CompositeConnectionDetails
            data: {{ dig "resources" "frontend" "connectionDetails" dict .observed | toJson }}
            ---
            # The Ready condition of the first Release that is not ready, with its cause.
            apiVersion: meta.gotemplating.fn.crossplane.io/v1alpha1
            kind: ClaimConditions
            conditions:
              - type: Deployed
                status: {{ quote $deployed.status }}
                reason: {{ quote $deployed.reason }}
                message: {{ $deployed.message | default "" | toJson }}
                target: CompositeAndClaim
