version: "2"

run:
  timeout: 20m
  build-tags: [crossplane, bench, node]

linters:
  default: standard
  enable:
    - bodyclose
    - depguard
    - errorlint
    - gocritic
    - misspell
    - noctx
    - nolintlint
    - revive
    - unparam
  settings:
    depguard:
      rules:
        # Each folder of internal imports only those below it.
        controller:
          list-mode: lax
          files: ["**/internal/controller/**", "!$test"]
          deny:
            - {pkg: github.com/providerhelm/provider-helm/internal/cli$, desc: it is a folder above this one}
            - {pkg: github.com/providerhelm/provider-helm/internal/cli/, desc: it is a folder above this one}
        reconcile:
          list-mode: lax
          files: ["**/internal/reconcile/**", "!$test"]
          deny:
            - {pkg: github.com/providerhelm/provider-helm/internal/cli$, desc: it is a folder above this one}
            - {pkg: github.com/providerhelm/provider-helm/internal/cli/, desc: it is a folder above this one}
            - {pkg: github.com/providerhelm/provider-helm/internal/controller, desc: it is a folder above this one}
        clients:
          list-mode: lax
          files: ["**/internal/clients/**", "!$test"]
          deny:
            - {pkg: github.com/providerhelm/provider-helm/internal/cli$, desc: it is a folder above this one}
            - {pkg: github.com/providerhelm/provider-helm/internal/cli/, desc: it is a folder above this one}
            - {pkg: github.com/providerhelm/provider-helm/internal/controller, desc: it is a folder above this one}
            - {pkg: github.com/providerhelm/provider-helm/internal/reconcile, desc: it is a folder above this one}
        chart:
          list-mode: lax
          files: ["**/internal/chart/**", "!$test"]
          deny:
            - {pkg: github.com/providerhelm/provider-helm/internal/cli$, desc: it is a folder above this one}
            - {pkg: github.com/providerhelm/provider-helm/internal/cli/, desc: it is a folder above this one}
            - {pkg: github.com/providerhelm/provider-helm/internal/controller, desc: it is a folder above this one}
            - {pkg: github.com/providerhelm/provider-helm/internal/reconcile, desc: it is a folder above this one}
            - {pkg: github.com/providerhelm/provider-helm/internal/clients, desc: it is a folder above this one}
        kube:
          list-mode: lax
          files: ["**/internal/kube/**", "!$test"]
          deny:
            - {pkg: github.com/providerhelm/provider-helm/internal/cli$, desc: it is a folder above this one}
            - {pkg: github.com/providerhelm/provider-helm/internal/cli/, desc: it is a folder above this one}
            - {pkg: github.com/providerhelm/provider-helm/internal/controller, desc: it is a folder above this one}
            - {pkg: github.com/providerhelm/provider-helm/internal/reconcile, desc: it is a folder above this one}
            - {pkg: github.com/providerhelm/provider-helm/internal/clients, desc: it is a folder above this one}
            - {pkg: github.com/providerhelm/provider-helm/internal/chart, desc: it is a folder above this one}
        base:
          list-mode: lax
          files: ["**/internal/schedule/**", "**/internal/redact/**", "**/internal/metrics/**", "!$test"]
          deny:
            - {pkg: github.com/providerhelm/provider-helm/internal/cli$, desc: it is a folder above this one}
            - {pkg: github.com/providerhelm/provider-helm/internal/cli/, desc: it is a folder above this one}
            - {pkg: github.com/providerhelm/provider-helm/internal/controller, desc: it is a folder above this one}
            - {pkg: github.com/providerhelm/provider-helm/internal/reconcile, desc: it is a folder above this one}
            - {pkg: github.com/providerhelm/provider-helm/internal/clients, desc: it is a folder above this one}
            - {pkg: github.com/providerhelm/provider-helm/internal/chart, desc: it is a folder above this one}
            - {pkg: github.com/providerhelm/provider-helm/internal/kube, desc: it is a folder above this one}
        # A new major version of Helm stays in few places.
        helm:
          list-mode: lax
          files: ["$all", "!**/internal/clients/helm/**", "!**/internal/chart/**", "!**/test/**", "!$test"]
          allow:
            - helm.sh/helm/v3/pkg/helmpath # import finds the Helm CLI's repositories.
          deny:
            - {pkg: helm.sh, desc: only chart and clients/helm import Helm}
        helm4:
          list-mode: lax
          files: ["$all", "!**/internal/clients/helm/render/**", "!**/internal/chart/loader/**", "!$test"]
          deny:
            - {pkg: helm.sh/helm/v4, desc: only loading and rendering know that there are two Helms}
        actions:
          list-mode: lax
          files: ["$all", "!$test"]
          deny:
            - {pkg: helm.sh/helm/v3/pkg/action, desc: Helm only renders; storing and applying are the provider's own}
        # A pass runs inputs → observe → decide → status or action. These rules keep it one way.
        inputs:
          list-mode: lax
          files: ["**/internal/reconcile/inputs/**", "!$test"]
          deny:
            - {pkg: github.com/providerhelm/provider-helm/internal/reconcile/observe, desc: inputs come first}
            - {pkg: github.com/providerhelm/provider-helm/internal/reconcile/status, desc: inputs come first}
            - {pkg: github.com/providerhelm/provider-helm/internal/reconcile/action, desc: inputs come first}
            - {pkg: github.com/providerhelm/provider-helm/internal/reconcile/pass, desc: inputs come first}
        observe:
          list-mode: lax
          files: ["**/internal/reconcile/observe/**", "!$test"]
          deny:
            - {pkg: github.com/providerhelm/provider-helm/internal/reconcile/status, desc: observing comes before it}
            - {pkg: github.com/providerhelm/provider-helm/internal/reconcile/action, desc: observing comes before it}
            - {pkg: github.com/providerhelm/provider-helm/internal/reconcile/pass, desc: observing comes before it}
        action:
          list-mode: lax
          files: ["**/internal/reconcile/action/**", "!$test"]
          deny:
            - {pkg: github.com/providerhelm/provider-helm/internal/reconcile/status, desc: an action only returns its result}
            - {pkg: github.com/providerhelm/provider-helm/internal/reconcile/pass, desc: an action only returns its result}
        # These do no I/O, and import nothing of ours that does.
        pure:
          list-mode: lax
          files: ["**/internal/reconcile/decide/**", "**/internal/chart/reference/**", "**/internal/clients/helm/revision/**", "**/internal/clients/helm/plan/**", "**/internal/kube/manifest/**", "**/internal/reconcile/status/**", "**/internal/cli/diff/**", "!$test"]
          allow:
            - github.com/providerhelm/provider-helm/internal/reconcile/decide
            - github.com/providerhelm/provider-helm/internal/chart/reference
            - github.com/providerhelm/provider-helm/internal/clients/helm/revision
            - github.com/providerhelm/provider-helm/internal/clients/helm/plan
            - github.com/providerhelm/provider-helm/internal/kube/manifest
            - github.com/providerhelm/provider-helm/internal/redact
            - github.com/providerhelm/provider-helm/internal/kube/cluster/address
          deny:
            - {pkg: context, desc: this package does no I/O}
            - {pkg: net$, desc: this package does no I/O}
            - {pkg: net/http, desc: this package does no I/O}
            - {pkg: os, desc: this package does no I/O}
            - {pkg: k8s.io/client-go, desc: this package does no I/O}
            - {pkg: sigs.k8s.io/controller-runtime, desc: this package does no I/O}
            - {pkg: helm.sh, desc: this package does no I/O}
            - {pkg: github.com/providerhelm/provider-helm/internal, desc: this package does no I/O}
        plain-values:
          list-mode: lax
          files: ["**/internal/clients/helm/**", "**/internal/kube/apply/**", "!$test"]
          deny:
            - {pkg: github.com/providerhelm/provider-helm/apis, desc: this package takes plain values and not API objects}
        render:
          list-mode: lax
          files: ["**/internal/clients/helm/render/**", "**/internal/clients/helm/worker/**", "!$test"]
          deny:
            - {pkg: github.com/providerhelm/provider-helm/internal/kube/apply, desc: rendering writes to no cluster}
            - {pkg: github.com/providerhelm/provider-helm/internal/kube/cluster, desc: rendering writes to no cluster}
    errcheck:
      exclude-functions:
        # Output for a person: there is nowhere to report that it failed.
        - fmt.Fprint
        - fmt.Fprintf
        - fmt.Fprintln
    nolintlint:
      require-explanation: true
      require-specific: true
  exclusions:
    rules:
      # Crossplane grants a provider core Events only, which the newer recorder does not write.
      - linters: [staticcheck]
        text: "SA1019: .*GetEventRecorderFor"
      # It is the only way to size the event caches, and lives as long as the process.
      - linters: [staticcheck]
        text: "SA1019: .*EventBroadcaster"
      # The cluster-scoped Release has deletionPolicy.
      - linters: [staticcheck]
        text: "SA1019: .*NewLegacyManagementPoliciesResolver"

formatters:
  enable: [gofmt]

issues:
  max-issues-per-linter: 0
  max-same-issues: 0
