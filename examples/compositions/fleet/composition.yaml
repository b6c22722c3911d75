# One Release per cluster, with `installed` switched by the cluster's environment.
apiVersion: apiextensions.crossplane.io/v1
kind: Composition
metadata:
  name: fleets.example.org
spec:
  compositeTypeRef: {apiVersion: example.org/v1alpha1, kind: Fleet}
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
            {{- range $cluster := $xr.spec.clusters }}
            {{- $ready := "False" }}
            {{- range dig "resources" $cluster.name "resource" "status" "conditions" list $.observed }}
              {{- if and (eq .type "Ready") (eq .status "True") }}{{ $ready = "True" }}{{ end }}
            {{- end }}
            ---
            apiVersion: helm.m.crossplane.io/v1beta1
            kind: Release
            metadata:
              name: {{ print $xr.metadata.name "-" $cluster.name | quote }}
              annotations:
                crossplane.io/external-name: {{ quote $xr.metadata.name }}
                gotemplating.fn.crossplane.io/composition-resource-name: {{ quote $cluster.name }}
                gotemplating.fn.crossplane.io/ready: {{ quote $ready }}
            spec:
              providerConfigRef: {kind: ClusterProviderConfig, name: {{ quote $cluster.name }}}
              forProvider:
                chart: {url: {{ toJson $xr.spec.chartURL }}}
                installed: {{ has $cluster.environment $xr.spec.environments }}
            {{- end }}
