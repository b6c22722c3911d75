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
    # This step fits the end of any Composition. It marks a Release ready only for the spec that the
    # steps above have just composed, and copies the cause of any trouble into the condition Deployed.
    - step: report-releases
      functionRef: {name: function-go-templating}
      input:
        apiVersion: gotemplating.fn.crossplane.io/v1beta1
        kind: GoTemplate
        source: Inline
        inline:
          template: |
            {{- $deployed := dict "status" "True" "reason" "Available" }}
            {{- range $key, $desired := .desired.resources }}
            {{- $release := $desired.resource }}
            {{- if and (eq $release.kind "Release") (hasPrefix "helm." $release.apiVersion) }}
              {{- $hash := toJson $release.spec | sha256sum }}
              {{- $live := dig "resources" $key "resource" dict $.observed }}
              {{- $applied := eq $hash (dig "metadata" "annotations" "example.org/spec-hash" "" $live) }}
              {{- $ready := dict "status" "False" "reason" "WaitingForProvider" "message" "this spec is new, or the Release is paused" }}
              {{- range dig "status" "conditions" list $live }}
                {{- if and $applied (eq .type "Ready") (eq (int .observedGeneration) (int $live.metadata.generation)) }}
                  {{- $ready = . }}
                {{- end }}
              {{- end }}
              {{- $isReady := eq $ready.status "True" }}
              {{- $causeIsKnown := not (regexMatch "^(Available|Waiting)" $deployed.reason) }}
              {{- if not (or $isReady $causeIsKnown) }}
                {{- $deployed = dict "status" "False" "reason" $ready.reason "message" (print $key ": " ($ready.message | default $ready.reason)) }}
              {{- end }}
              {{- $marks := dict
                    "example.org/spec-hash" $hash
                    "gotemplating.fn.crossplane.io/composition-resource-name" $key
                    "gotemplating.fn.crossplane.io/ready" (ternary "True" "False" $isReady) }}
            ---
            {{ mergeOverwrite $release (dict "metadata" (dict "annotations" $marks)) | toYaml }}
            {{- end }}
            {{- end }}
            ---
            apiVersion: meta.gotemplating.fn.crossplane.io/v1alpha1
            kind: ClaimConditions
            conditions: [{{ merge $deployed (dict "type" "Deployed" "target" "CompositeAndClaim") | toJson }}]
