# The platform team chooses the chart here, so one edit reaches every claim. The label
# example.org/app puts the Releases under budget.yaml.
apiVersion: apiextensions.crossplane.io/v1
kind: Composition
metadata:
  name: xfrontends.example.org
spec:
  compositeTypeRef: {apiVersion: example.org/v1alpha1, kind: XFrontend}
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
            {{- $ready := dict "status" "False" "reason" "Creating" }}
            {{- range dig "resources" "release" "resource" "status" "conditions" list .observed }}
              {{- if eq .type "Ready" }}{{ $ready = . }}{{ end }}
            {{- end }}
            apiVersion: helm.crossplane.io/v1beta1
            kind: Release
            metadata:
              name: {{ quote $xr.metadata.name }}
              labels:
                example.org/app: podinfo
                example.org/cluster: {{ quote $xr.spec.cluster }}
              annotations:
                crossplane.io/external-name: {{ quote $xr.spec.claimRef.name }}
                gotemplating.fn.crossplane.io/composition-resource-name: release
                gotemplating.fn.crossplane.io/ready: "{{ eq $ready.status "True" | ternary "True" "False" }}"
            spec:
              providerConfigRef: {name: {{ quote $xr.spec.cluster }}}
              forProvider:
                namespace: {{ quote $xr.spec.claimRef.namespace }}
                onMove: Uninstall
                chart:
                  url: https://stefanprodan.github.io/podinfo/podinfo-6.14.0.tgz
            ---
            # The claim's owner sees why an upgrade waits, or what has failed.
            apiVersion: meta.gotemplating.fn.crossplane.io/v1alpha1
            kind: ClaimConditions
            conditions:
              - type: Deployed
                status: {{ quote $ready.status }}
                reason: {{ quote $ready.reason }}
                message: {{ $ready.message | default "" | toJson }}
                target: CompositeAndClaim
