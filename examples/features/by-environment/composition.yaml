# Both Releases are composed in every environment, and `installed` says where the
# mock runs. Its hook runs when it is switched off, but not where it never was.
apiVersion: apiextensions.crossplane.io/v1
kind: Composition
metadata:
  name: sites.example.org
spec:
  compositeTypeRef: {apiVersion: example.org/v1alpha1, kind: Site}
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
            {{- range $part := list "app" "mock" }}
            {{- $ready := "False" }}
            {{- range dig "resources" $part "resource" "status" "conditions" list $.observed }}
              {{- if and (eq .type "Ready") (eq .status "True") }}{{ $ready = "True" }}{{ end }}
            {{- end }}
            ---
            apiVersion: helm.m.crossplane.io/v1beta1
            kind: Release
            metadata:
              name: {{ print $xr.metadata.name "-" $part | quote }}
              annotations:
                gotemplating.fn.crossplane.io/composition-resource-name: {{ $part }}
                gotemplating.fn.crossplane.io/ready: {{ quote $ready }}
            spec:
              providerConfigRef: {kind: ClusterProviderConfig, name: {{ quote $xr.spec.cluster }}}
              forProvider:
                chart: {url: "https://stefanprodan.github.io/podinfo/podinfo-6.14.0.tgz"}
                {{- if eq $part "mock" }}
                installed: {{ ne $xr.spec.environment "prod" }}
                dependsOn:
                  - name: {{ print $xr.metadata.name "-app" | quote }}
                hooks:
                  - name: drop-test-data
                    events: [PreUninstall]
                    image: busybox:1.37
                    command: [sh, -c, 'echo "dropping the test data of $HELM_RELEASE_NAME"']
                {{- end }}
            {{- end }}
