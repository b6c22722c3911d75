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
            {{- $config := print $name "-" $xr.spec.cluster }}
            # Each cluster has a config of its own, so that the old one is still there for a move.
            apiVersion: helm.m.crossplane.io/v1beta1
            kind: ProviderConfig
            metadata:
              name: {{ quote $config }}
              annotations:
                gotemplating.fn.crossplane.io/composition-resource-name: {{ print "config-" $xr.spec.cluster | quote }}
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
            spec:
              providerConfigRef: {kind: ProviderConfig, name: {{ quote $config }}}
              forProvider:
                chart: {url: {{ toJson $xr.spec.chartURL }}}
                wait: true
                onMove: Uninstall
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
