# A cluster, a ProviderConfig for its kubeconfig, and add-ons. The cluster is a virtual one, so that it
# needs no cloud account. Any resource that writes a kubeconfig to its connection secret can take its place.
apiVersion: apiextensions.crossplane.io/v1
kind: Composition
metadata:
  name: devclusters.example.org
spec:
  compositeTypeRef: {apiVersion: example.org/v1alpha1, kind: DevCluster}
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
            {{- $host := print $name "." $xr.metadata.namespace }}
            apiVersion: helm.m.crossplane.io/v1beta1
            kind: Release
            metadata:
              name: {{ quote $name }}
              annotations:
                gotemplating.fn.crossplane.io/composition-resource-name: cluster
            spec:
              providerConfigRef: {kind: ClusterProviderConfig, name: default}
              forProvider:
                chart: {repository: "https://charts.loft.sh", name: vcluster, version: 0.28.0}
                wait: true
                values:
                  controlPlane: {proxy: {extraSANs: [{{ quote $host }}]}}
                  exportKubeConfig: {server: "https://{{ $host }}:443"}
              connectionDetails:
                - apiVersion: v1
                  kind: Secret
                  name: vc-{{ $name }}
                  fieldPath: data.config
                  toConnectionSecretKey: kubeconfig
                  skipPartOfReleaseCheck: true # The Pod makes this Secret, not the chart.
              writeConnectionSecretToRef: {name: {{ $name }}-kubeconfig}
            ---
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
                  name: {{ $name }}-kubeconfig
                  key: kubeconfig
            ---
            # The config outlives the add-ons, and this makes the cluster and its kubeconfig outlive the config.
            apiVersion: protection.crossplane.io/v1beta1
            kind: Usage
            metadata:
              name: {{ quote $name }}
              annotations:
                gotemplating.fn.crossplane.io/composition-resource-name: usage
                gotemplating.fn.crossplane.io/ready: {{ (dig "resources" "usage" dict .observed | getResourceCondition "Ready").Status | quote }}
            spec:
              of: {apiVersion: helm.m.crossplane.io/v1beta1, kind: Release, resourceRef: {name: {{ quote $name }}}}
              by: {apiVersion: helm.m.crossplane.io/v1beta1, kind: ProviderConfig, resourceRef: {name: {{ quote $name }}}}
              replayDeletion: true

            {{- range $xr.spec.addOns }}
            ---
            apiVersion: helm.m.crossplane.io/v1beta1
            kind: Release
            metadata:
              name: {{ print $name "-" .name | quote }}
              annotations:
                crossplane.io/external-name: {{ quote .name }}
                gotemplating.fn.crossplane.io/composition-resource-name: {{ print "add-on-" .name | quote }}
            spec:
              providerConfigRef: {kind: ProviderConfig, name: {{ quote $name }}}
              forProvider:
                chart: {url: {{ toJson .chartURL }}}
                wait: true
                dependsOn: [{name: {{ quote $name }}}]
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
