# One Release per cluster. Crossplane edits them all at once, and `rollout` upgrades them wave by wave.
apiVersion: apiextensions.crossplane.io/v1
kind: Composition
metadata:
  name: rollouts.example.org
spec:
  compositeTypeRef: {apiVersion: example.org/v1alpha1, kind: Rollout}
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
            {{- $earlier := list }}
            {{- range $wave, $clusters := $xr.spec.waves }}
            {{- range $cluster := $clusters }}
            {{- $ready := "False" }}
            {{- range dig "resources" $cluster "resource" "status" "conditions" list $.observed }}
              {{- if and (eq .type "Ready") (eq .status "True") }}{{ $ready = "True" }}{{ end }}
            {{- end }}
            ---
            apiVersion: helm.m.crossplane.io/v1beta1
            kind: Release
            metadata:
              name: {{ print $xr.metadata.name "-" $cluster | quote }}
              labels:
                example.org/rollout: {{ quote $xr.metadata.name }}
                example.org/wave: {{ quote $wave }}
              annotations:
                crossplane.io/external-name: {{ quote $xr.metadata.name }}
                gotemplating.fn.crossplane.io/composition-resource-name: {{ quote $cluster }}
                gotemplating.fn.crossplane.io/ready: {{ quote $ready }}
            spec:
              providerConfigRef: {kind: ClusterProviderConfig, name: {{ quote $cluster }}}
              forProvider:
                chart: {url: {{ toJson $xr.spec.chartURL }}}
                values: {{ toJson $xr.spec.values }}
                wait: true
                healthCheck: true
                remediation: {strategy: Rollback}
                {{- if $earlier }}
                rollout:
                  soak: {{ quote $xr.spec.soak }}
                  after:
                    matchLabels: {example.org/rollout: {{ quote $xr.metadata.name }}}
                    matchExpressions:
                      - {key: example.org/wave, operator: In, values: {{ toJson $earlier }}}
                {{- end }}
            {{- end }}
            {{- $earlier = append $earlier (toString $wave) }}
            {{- end }}
