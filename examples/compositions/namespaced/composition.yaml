# A ProviderConfig and a Release, both in the App's namespace. The Release writes
# the connection secret itself, since a v2 composite has none.
apiVersion: apiextensions.crossplane.io/v1
kind: Composition
metadata:
  name: apps.example.org
spec:
  compositeTypeRef: {apiVersion: example.org/v1alpha1, kind: App}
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
            {{- $ready := dict "status" "False" "reason" "Creating" }}
            {{- range dig "resources" "release" "resource" "status" "conditions" list .observed }}
              {{- if eq .type "Ready" }}{{ $ready = . }}{{ end }}
            {{- end }}
            apiVersion: helm.m.crossplane.io/v1beta1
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
                  namespace: {{ quote $xr.metadata.namespace }}
                  name: {{ print $xr.spec.cluster "-kubeconfig" | quote }}
                  key: kubeconfig
            ---
            apiVersion: helm.m.crossplane.io/v1beta1
            kind: Release
            metadata:
              name: {{ quote $name }}
              annotations:
                gotemplating.fn.crossplane.io/composition-resource-name: release
                gotemplating.fn.crossplane.io/ready: "{{ eq $ready.status "True" | ternary "True" "False" }}"
            spec:
              providerConfigRef: {kind: ProviderConfig, name: {{ quote $name }}}
              forProvider:
                chart: {url: {{ toJson $xr.spec.chartURL }}}
                wait: true
                values:
                  fullnameOverride: {{ quote $name }}
              connectionDetails:
              {{- range $key, $path := dict "host" "spec.clusterIP" "version" "metadata.labels[app.kubernetes.io/version]" }}
                - apiVersion: v1
                  kind: Service
                  name: {{ quote $name }}
                  fieldPath: {{ $path }}
                  toConnectionSecretKey: {{ $key }}
              {{- end }}
              writeConnectionSecretToRef: {name: {{ $name }}-connection}
            ---
            apiVersion: meta.gotemplating.fn.crossplane.io/v1alpha1
            kind: ClaimConditions
            conditions:
              - type: Deployed
                status: {{ quote $ready.status }}
                reason: {{ quote $ready.reason }}
                message: {{ $ready.message | default "" | toJson }}
                target: Composite
