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
            ---
            apiVersion: helm.m.crossplane.io/v1beta1
            kind: Release
            metadata:
              name: {{ print $xr.metadata.name "-" $cluster.name | quote }}
              annotations:
                crossplane.io/external-name: {{ quote $xr.metadata.name }}
                gotemplating.fn.crossplane.io/composition-resource-name: {{ quote $cluster.name }}
            spec:
              providerConfigRef: {kind: ClusterProviderConfig, name: {{ quote $cluster.name }}}
              forProvider:
                chart: {url: {{ toJson $xr.spec.chartURL }}}
                installed: {{ has $cluster.environment $xr.spec.environments }}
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
