version: 2
updates:
  - package-ecosystem: gomod
    directories: [/, /hack/*]
    schedule: {interval: weekly}
    cooldown: {default-days: 7}
    groups:
      # These must agree on a version of Kubernetes' libraries.
      kubernetes:
        patterns: [k8s.io/*, sigs.k8s.io/*, helm.sh/*, github.com/crossplane/*]
      others:
        patterns: ["*"]
        exclude-patterns: [k8s.io/*, sigs.k8s.io/*, helm.sh/*, github.com/crossplane/*]
  - package-ecosystem: github-actions
    directories: [/, /.github/actions/setup]
    schedule: {interval: weekly}
    cooldown: {default-days: 7}
    groups:
      actions:
        patterns: ["*"]
  - package-ecosystem: docker
    directory: /cluster/image
    schedule: {interval: weekly}
    cooldown: {default-days: 7}
