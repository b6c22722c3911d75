---
apiVersion: apiextensions.k8s.io/v1
kind: CustomResourceDefinition
metadata:
  annotations:
    controller-gen.kubebuilder.io/version: v0.23.0
  name: releases.helm.m.crossplane.io
spec:
  group: helm.m.crossplane.io
  names:
    categories:
    - crossplane
    - managed
    - helm
    kind: Release
    listKind: ReleaseList
    plural: releases
    singular: release
  scope: Namespaced
  versions:
  - additionalPrinterColumns:
    - jsonPath: .status.atProvider.name
      name: CHART
      type: string
    - jsonPath: .status.atProvider.deployed.version
      name: VERSION
      type: string
    - jsonPath: .status.conditions[?(@.type=='Synced')].status
      name: SYNCED
      type: string
    - jsonPath: .status.conditions[?(@.type=='Ready')].status
      name: READY
      type: string
    - jsonPath: .status.conditions[?(@.type=='Ready')].reason
      name: REASON
      type: string
    - jsonPath: .status.atProvider.state
      name: STATE
      type: string
    - jsonPath: .status.atProvider.revision
      name: REVISION
      type: string
    - jsonPath: .status.atProvider.releaseDescription
      name: DESCRIPTION
      priority: 1
      type: string
    - jsonPath: .spec.providerConfigRef.name
      name: CONFIG
      type: string
    - jsonPath: .metadata.creationTimestamp
      name: AGE
      type: date
    name: v1beta1
    schema:
      openAPIV3Schema:
        description: |-
          A Release keeps one Helm release in the state that it describes. All that
          it refers to is in its own namespace.
        properties:
          apiVersion:
            description: |-
              APIVersion defines the versioned schema of this representation of an object.
              Servers should convert recognized schemas to the latest internal value, and
              may reject unrecognized values.
              More info: https://git.k8s.io/community/contributors/devel/sig-architecture/api-conventions.md#resources
            type: string
          kind:
            description: |-
              Kind is a string value representing the REST resource this object represents.
              Servers may infer this from the endpoint the client submits requests to.
              Cannot be updated.
              In CamelCase.
              More info: https://git.k8s.io/community/contributors/devel/sig-architecture/api-conventions.md#types-kinds
            type: string
          metadata:
            type: object
          spec:
            description: Spec is the desired state.
            properties:
              connectionDetails:
                description: ConnectionDetails are read from the target into the connection
                  secret.
                items:
                  description: |-
                    A ConnectionDetail copies one field of an object on the target into the
                    connection secret.
                  properties:
                    apiVersion:
                      description: APIVersion of the object.
                      type: string
                    fieldPath:
                      description: |-
                        FieldPath to read, such as spec.clusterIP or data.password. A Secret's data
                        is decoded; maps and lists are written as JSON.
                      type: string
                    kind:
                      description: Kind of the object.
                      type: string
                    name:
                      description: Name of the object.
                      type: string
                    namespace:
                      description: |-
                        Namespace of the object. Default, and always for a namespaced Release: the
                        release's namespace.
                      type: string
                    resourceVersion:
                      description: ResourceVersion is part of an object reference.
                        The current version is read.
                      type: string
                    skipPartOfReleaseCheck:
                      description: |-
                        SkipPartOfReleaseCheck allows an object that lacks this release's
                        meta.helm.sh annotations.
                      type: boolean
                    toConnectionSecretKey:
                      description: ToConnectionSecretKey is the key to write.
                      type: string
                    uid:
                      description: UID is part of an object reference. The object
                        is found by name alone.
                      type: string
                  type: object
                type: array
              forProvider:
                description: ForProvider describes the Helm release.
                properties:
                  applyInterval:
                    description: |-
                      ApplyInterval starts an apply this often even when nothing changed, which
                      runs the Prepare, PreApply and Cleanup hooks. Unset: never.
                    maxLength: 32
                    pattern: ^([0-9]+(\.[0-9]+)?(ms|s|m|h))+$
                    type: string
                    x-kubernetes-validations:
                    - message: set at least 1s
                      rule: duration(self) >= duration('1s')
                    - message: write a number and a unit (s, m or h), such as 300s
                        or 1h30m
                      rule: self.matches('^([0-9]+([.][0-9]+)?(ms|s|m|h))+$')
                  applyMethod:
                    description: |-
                      ApplyMethod is how objects are written: ClientSide or ServerSide. Unset: as in
                      the last revision, and for a first install ClientSide with Helm 3 and ServerSide
                      with Helm 4. Setting another than that revision's makes one upgrade.
                    enum:
                    - ClientSide
                    - ServerSide
                    type: string
                  approval:
                    description: |-
                      Approval set to Manual stops each install, upgrade and installed: false at
                      status.atProvider.plan, until the annotation helm.crossplane.io/approve
                      holds the plan's id. Default: Automatic.
                    enum:
                    - Automatic
                    - Manual
                    type: string
                  caBundle:
                    description: |-
                      CABundle holds PEM certificates that are trusted for the chart's host,
                      beside the system's.
                    properties:
                      configMapKeyRef:
                        description: ConfigMapKeyRef selects a key of a ConfigMap.
                        properties:
                          key:
                            description: |-
                              Key to read. Default: values.yaml for valuesFrom, value for set, patch.yaml
                              for patchesFrom, ca.crt for caBundle, keyring.gpg for a keyring, cosign.pub for a
                              cosign key, trusted_root.json for a trusted root.
                            type: string
                          name:
                            description: Name of the object.
                            type: string
                          optional:
                            description: |-
                              Optional skips the entry when the object or key is missing. A missing
                              keyring, cosign key or trusted root is always an error.
                            type: boolean
                        required:
                        - name
                        type: object
                      secretKeyRef:
                        description: SecretKeyRef selects a key of a Secret. It wins
                          over configMapKeyRef.
                        properties:
                          key:
                            description: |-
                              Key to read. Default: values.yaml for valuesFrom, value for set, patch.yaml
                              for patchesFrom, ca.crt for caBundle, keyring.gpg for a keyring, cosign.pub for a
                              cosign key, trusted_root.json for a trusted root.
                            type: string
                          name:
                            description: Name of the object.
                            type: string
                          optional:
                            description: |-
                              Optional skips the entry when the object or key is missing. A missing
                              keyring, cosign key or trusted root is always an error.
                            type: boolean
                        required:
                        - name
                        type: object
                      targetFieldRef:
                        description: |-
                          TargetFieldRef selects a field of an object on the target cluster. It is for
                          valuesFrom, set and patchesFrom only.
                        properties:
                          apiVersion:
                            description: APIVersion of the object.
                            maxLength: 317
                            minLength: 1
                            type: string
                          fieldPath:
                            description: |-
                              FieldPath to read, such as spec.clusterIP or data[values.yaml]. A Secret's data is
                              decoded; maps and lists are read as JSON.
                            maxLength: 1024
                            minLength: 1
                            type: string
                          kind:
                            description: Kind of the object.
                            maxLength: 63
                            minLength: 1
                            type: string
                          name:
                            description: Name of the object.
                            maxLength: 253
                            minLength: 1
                            type: string
                          namespace:
                            description: |-
                              Namespace of the object, if its kind has one. Default, and the only one that a
                              namespaced Release may name: the release's namespace.
                            maxLength: 63
                            type: string
                          optional:
                            description: |-
                              Optional skips the entry when the object or field is missing, where the Release
                              would otherwise wait for it.
                            type: boolean
                        required:
                        - apiVersion
                        - fieldPath
                        - kind
                        - name
                        type: object
                    type: object
                    x-kubernetes-validations:
                    - message: 'caBundle cannot come from the target: use secretKeyRef
                        or configMapKeyRef'
                      rule: '!has(self.targetFieldRef)'
                    - message: set secretKeyRef or configMapKeyRef, or else targetFieldRef
                      rule: (has(self.secretKeyRef) || has(self.configMapKeyRef))
                        != has(self.targetFieldRef)
                  chart:
                    description: Chart to deploy.
                    properties:
                      digest:
                        description: |-
                          Digest of the OCI manifest, or of the archive for other sources. It wins
                          over a tag, and is verified.
                        pattern: ^sha256:[a-f0-9]{64}$
                        type: string
                      git:
                        description: Git takes the chart from a folder of a Git repository.
                        properties:
                          path:
                            description: 'Path of the folder that holds Chart.yaml.
                              Default: the repository''s root.'
                            type: string
                          ref:
                            description: |-
                              Ref is a branch, a tag or the 40 digits of a commit. Default: the
                              repository's HEAD. A branch is followed only with refreshInterval or a
                              reconcile request.
                            type: string
                          url:
                            description: |-
                              URL of the repository: https://host/path, ssh://user@host/path or
                              user@host:path.
                            minLength: 1
                            type: string
                        required:
                        - url
                        type: object
                      minAge:
                        description: |-
                          MinAge makes a range take only versions that were published at least this
                          long ago. A version without a date is skipped. It never lowers the deployed
                          version.
                        maxLength: 32
                        pattern: ^([0-9]+(\.[0-9]+)?(ms|s|m|h))+$
                        type: string
                        x-kubernetes-validations:
                        - message: write a number and a unit (s, m or h), such as
                            300s or 1h30m
                          rule: self.matches('^([0-9]+([.][0-9]+)?(ms|s|m|h))+$')
                      name:
                        description: Name of the chart in the repository. Ignored
                          beside url.
                        type: string
                      passCredentials:
                        description: |-
                          PassCredentials sends the username and password of pullSecretRef to other
                          hosts that the index lists, or that a Git chart's dependencies name, as
                          Helm's --pass-credentials does.
                        type: boolean
                      pullSecretRef:
                        description: |-
                          PullSecretRef names a Secret with the keys username and password, or of
                          type kubernetes.io/dockerconfigjson. For Git over SSH it has the keys
                          identity and known_hosts.
                        properties:
                          name:
                            description: Name of the secret.
                            type: string
                        required:
                        - name
                        type: object
                      refreshInterval:
                        description: |-
                          RefreshInterval is how often a range, a missing version, a tag, a branch or a
                          URL is resolved again; at least 10s. Unset: never.
                        maxLength: 32
                        pattern: ^([0-9]+(\.[0-9]+)?(ms|s|m|h))+$
                        type: string
                        x-kubernetes-validations:
                        - message: set at least 10s
                          rule: duration(self) >= duration('10s')
                        - message: write a number and a unit (s, m or h), such as
                            300s or 1h30m
                          rule: self.matches('^([0-9]+([.][0-9]+)?(ms|s|m|h))+$')
                      repository:
                        description: |-
                          Repository is the URL of a Helm repository, or an oci:// path that holds
                          the chart.
                        type: string
                      url:
                        description: |-
                          URL of a chart archive, or oci://host/path with an optional tag or digest.
                          It wins over repository.
                        type: string
                      valuesFiles:
                        description: |-
                          ValuesFiles are paths inside the chart, such as values-production.yaml. They are merged
                          in order over its values.yaml, and under the Release's own values.
                        items:
                          maxLength: 1024
                          type: string
                        maxItems: 32
                        type: array
                      verify:
                        description: Verify refuses a chart that lacks a valid signature.
                        properties:
                          cosign:
                            description: Cosign requires a cosign signature on a chart
                              in an OCI registry.
                            properties:
                              identities:
                                description: Identities are the signers of whom one
                                  must have signed the chart keyless.
                                items:
                                  description: A CosignIdentity is a signer whom a
                                    keyless signature's certificate may name.
                                  properties:
                                    issuer:
                                      description: Issuer is a regular expression
                                        for the whole of the OIDC issuer's URL.
                                      minLength: 1
                                      type: string
                                    subject:
                                      description: |-
                                        Subject is a regular expression for the whole of the signer's name, such
                                        as an email address or a workflow's URL.
                                      minLength: 1
                                      type: string
                                  required:
                                  - issuer
                                  - subject
                                  type: object
                                maxItems: 32
                                minItems: 1
                                type: array
                              key:
                                description: |-
                                  Key holds PEM public keys, of which one must have signed the chart. The
                                  default key is cosign.pub.
                                properties:
                                  configMapKeyRef:
                                    description: ConfigMapKeyRef selects a key of
                                      a ConfigMap.
                                    properties:
                                      key:
                                        description: |-
                                          Key to read. Default: values.yaml for valuesFrom, value for set, patch.yaml
                                          for patchesFrom, ca.crt for caBundle, keyring.gpg for a keyring, cosign.pub for a
                                          cosign key, trusted_root.json for a trusted root.
                                        type: string
                                      name:
                                        description: Name of the object.
                                        type: string
                                      optional:
                                        description: |-
                                          Optional skips the entry when the object or key is missing. A missing
                                          keyring, cosign key or trusted root is always an error.
                                        type: boolean
                                    required:
                                    - name
                                    type: object
                                  secretKeyRef:
                                    description: SecretKeyRef selects a key of a Secret.
                                      It wins over configMapKeyRef.
                                    properties:
                                      key:
                                        description: |-
                                          Key to read. Default: values.yaml for valuesFrom, value for set, patch.yaml
                                          for patchesFrom, ca.crt for caBundle, keyring.gpg for a keyring, cosign.pub for a
                                          cosign key, trusted_root.json for a trusted root.
                                        type: string
                                      name:
                                        description: Name of the object.
                                        type: string
                                      optional:
                                        description: |-
                                          Optional skips the entry when the object or key is missing. A missing
                                          keyring, cosign key or trusted root is always an error.
                                        type: boolean
                                    required:
                                    - name
                                    type: object
                                  targetFieldRef:
                                    description: |-
                                      TargetFieldRef selects a field of an object on the target cluster. It is for
                                      valuesFrom, set and patchesFrom only.
                                    properties:
                                      apiVersion:
                                        description: APIVersion of the object.
                                        maxLength: 317
                                        minLength: 1
                                        type: string
                                      fieldPath:
                                        description: |-
                                          FieldPath to read, such as spec.clusterIP or data[values.yaml]. A Secret's data is
                                          decoded; maps and lists are read as JSON.
                                        maxLength: 1024
                                        minLength: 1
                                        type: string
                                      kind:
                                        description: Kind of the object.
                                        maxLength: 63
                                        minLength: 1
                                        type: string
                                      name:
                                        description: Name of the object.
                                        maxLength: 253
                                        minLength: 1
                                        type: string
                                      namespace:
                                        description: |-
                                          Namespace of the object, if its kind has one. Default, and the only one that a
                                          namespaced Release may name: the release's namespace.
                                        maxLength: 63
                                        type: string
                                      optional:
                                        description: |-
                                          Optional skips the entry when the object or field is missing, where the Release
                                          would otherwise wait for it.
                                        type: boolean
                                    required:
                                    - apiVersion
                                    - fieldPath
                                    - kind
                                    - name
                                    type: object
                                type: object
                                x-kubernetes-validations:
                                - message: set secretKeyRef or configMapKeyRef, or
                                    else targetFieldRef
                                  rule: (has(self.secretKeyRef) || has(self.configMapKeyRef))
                                    != has(self.targetFieldRef)
                              trustedRoot:
                                description: |-
                                  TrustedRoot holds the certificate authorities, logs and timestamp
                                  authorities of a private Sigstore. The default key is trusted_root.json.
                                  Unset: Sigstore's public root.
                                properties:
                                  configMapKeyRef:
                                    description: ConfigMapKeyRef selects a key of
                                      a ConfigMap.
                                    properties:
                                      key:
                                        description: |-
                                          Key to read. Default: values.yaml for valuesFrom, value for set, patch.yaml
                                          for patchesFrom, ca.crt for caBundle, keyring.gpg for a keyring, cosign.pub for a
                                          cosign key, trusted_root.json for a trusted root.
                                        type: string
                                      name:
                                        description: Name of the object.
                                        type: string
                                      optional:
                                        description: |-
                                          Optional skips the entry when the object or key is missing. A missing
                                          keyring, cosign key or trusted root is always an error.
                                        type: boolean
                                    required:
                                    - name
                                    type: object
                                  secretKeyRef:
                                    description: SecretKeyRef selects a key of a Secret.
                                      It wins over configMapKeyRef.
                                    properties:
                                      key:
                                        description: |-
                                          Key to read. Default: values.yaml for valuesFrom, value for set, patch.yaml
                                          for patchesFrom, ca.crt for caBundle, keyring.gpg for a keyring, cosign.pub for a
                                          cosign key, trusted_root.json for a trusted root.
                                        type: string
                                      name:
                                        description: Name of the object.
                                        type: string
                                      optional:
                                        description: |-
                                          Optional skips the entry when the object or key is missing. A missing
                                          keyring, cosign key or trusted root is always an error.
                                        type: boolean
                                    required:
                                    - name
                                    type: object
                                  targetFieldRef:
                                    description: |-
                                      TargetFieldRef selects a field of an object on the target cluster. It is for
                                      valuesFrom, set and patchesFrom only.
                                    properties:
                                      apiVersion:
                                        description: APIVersion of the object.
                                        maxLength: 317
                                        minLength: 1
                                        type: string
                                      fieldPath:
                                        description: |-
                                          FieldPath to read, such as spec.clusterIP or data[values.yaml]. A Secret's data is
                                          decoded; maps and lists are read as JSON.
                                        maxLength: 1024
                                        minLength: 1
                                        type: string
                                      kind:
                                        description: Kind of the object.
                                        maxLength: 63
                                        minLength: 1
                                        type: string
                                      name:
                                        description: Name of the object.
                                        maxLength: 253
                                        minLength: 1
                                        type: string
                                      namespace:
                                        description: |-
                                          Namespace of the object, if its kind has one. Default, and the only one that a
                                          namespaced Release may name: the release's namespace.
                                        maxLength: 63
                                        type: string
                                      optional:
                                        description: |-
                                          Optional skips the entry when the object or field is missing, where the Release
                                          would otherwise wait for it.
                                        type: boolean
                                    required:
                                    - apiVersion
                                    - fieldPath
                                    - kind
                                    - name
                                    type: object
                                type: object
                                x-kubernetes-validations:
                                - message: set secretKeyRef or configMapKeyRef, or
                                    else targetFieldRef
                                  rule: (has(self.secretKeyRef) || has(self.configMapKeyRef))
                                    != has(self.targetFieldRef)
                            type: object
                            x-kubernetes-validations:
                            - message: set either key or identities
                              rule: has(self.key) != has(self.identities)
                            - message: 'trustedRoot is for keyless signatures: remove
                                it, or set identities'
                              rule: '!has(self.trustedRoot) || has(self.identities)'
                          keyring:
                            description: |-
                              Keyring holds the OpenPGP public keys, armored or binary, for a Helm
                              provenance file.
                            properties:
                              configMapKeyRef:
                                description: ConfigMapKeyRef selects a key of a ConfigMap.
                                properties:
                                  key:
                                    description: |-
                                      Key to read. Default: values.yaml for valuesFrom, value for set, patch.yaml
                                      for patchesFrom, ca.crt for caBundle, keyring.gpg for a keyring, cosign.pub for a
                                      cosign key, trusted_root.json for a trusted root.
                                    type: string
                                  name:
                                    description: Name of the object.
                                    type: string
                                  optional:
                                    description: |-
                                      Optional skips the entry when the object or key is missing. A missing
                                      keyring, cosign key or trusted root is always an error.
                                    type: boolean
                                required:
                                - name
                                type: object
                              secretKeyRef:
                                description: SecretKeyRef selects a key of a Secret.
                                  It wins over configMapKeyRef.
                                properties:
                                  key:
                                    description: |-
                                      Key to read. Default: values.yaml for valuesFrom, value for set, patch.yaml
                                      for patchesFrom, ca.crt for caBundle, keyring.gpg for a keyring, cosign.pub for a
                                      cosign key, trusted_root.json for a trusted root.
                                    type: string
                                  name:
                                    description: Name of the object.
                                    type: string
                                  optional:
                                    description: |-
                                      Optional skips the entry when the object or key is missing. A missing
                                      keyring, cosign key or trusted root is always an error.
                                    type: boolean
                                required:
                                - name
                                type: object
                              targetFieldRef:
                                description: |-
                                  TargetFieldRef selects a field of an object on the target cluster. It is for
                                  valuesFrom, set and patchesFrom only.
                                properties:
                                  apiVersion:
                                    description: APIVersion of the object.
                                    maxLength: 317
                                    minLength: 1
                                    type: string
                                  fieldPath:
                                    description: |-
                                      FieldPath to read, such as spec.clusterIP or data[values.yaml]. A Secret's data is
                                      decoded; maps and lists are read as JSON.
                                    maxLength: 1024
                                    minLength: 1
                                    type: string
                                  kind:
                                    description: Kind of the object.
                                    maxLength: 63
                                    minLength: 1
                                    type: string
                                  name:
                                    description: Name of the object.
                                    maxLength: 253
                                    minLength: 1
                                    type: string
                                  namespace:
                                    description: |-
                                      Namespace of the object, if its kind has one. Default, and the only one that a
                                      namespaced Release may name: the release's namespace.
                                    maxLength: 63
                                    type: string
                                  optional:
                                    description: |-
                                      Optional skips the entry when the object or field is missing, where the Release
                                      would otherwise wait for it.
                                    type: boolean
                                required:
                                - apiVersion
                                - fieldPath
                                - kind
                                - name
                                type: object
                            type: object
                            x-kubernetes-validations:
                            - message: set secretKeyRef or configMapKeyRef, or else
                                targetFieldRef
                              rule: (has(self.secretKeyRef) || has(self.configMapKeyRef))
                                != has(self.targetFieldRef)
                        type: object
                        x-kubernetes-validations:
                        - message: set keyring or cosign
                          rule: has(self.keyring) || has(self.cosign)
                      version:
                        description: |-
                          Version is an exact version or a range. With a range or none, the newest
                          match is installed and then kept. Ignored beside an archive URL, or an OCI tag
                          or digest.
                        type: string
                    type: object
                    x-kubernetes-validations:
                    - message: 'a keyring cannot come from the target: use secretKeyRef
                        or configMapKeyRef'
                      rule: '!has(self.verify) || !has(self.verify.keyring) || !has(self.verify.keyring.targetFieldRef)'
                    - message: 'a chart in Git has no signature to verify: remove
                        verify, and set git.ref to a commit that you trust'
                      rule: '!has(self.git) || !has(self.verify)'
                    - message: 'a repository holds many charts: set name too'
                      rule: '!has(self.repository) || size(self.repository) == 0 ||
                        has(self.name) || has(self.url)'
                    - message: 'a chart has one source: beside git, remove url and
                        repository'
                      rule: '!has(self.git) || ((!has(self.url) || size(self.url)
                        == 0) && (!has(self.repository) || size(self.repository) ==
                        0))'
                    - message: 'digest and minAge do not apply to git: to pin the
                        chart, set git.ref to a commit'
                      rule: '!has(self.git) || !(has(self.digest) || has(self.minAge))'
                  clientCertificate:
                    description: ClientCertificate is presented to the chart's host.
                    properties:
                      secretRef:
                        description: SecretRef names a Secret with the keys tls.crt
                          and tls.key.
                        properties:
                          name:
                            description: Name of the secret.
                            type: string
                        required:
                        - name
                        type: object
                    required:
                    - secretRef
                    type: object
                  commonMetadata:
                    description: |-
                      CommonMetadata is put on every object and hook that the chart renders, over
                      its own. Selectors, Pod templates and the crds folder are left alone.
                    properties:
                      annotations:
                        additionalProperties:
                          type: string
                        description: Annotations to set.
                        type: object
                      labels:
                        additionalProperties:
                          type: string
                        description: Labels to set.
                        type: object
                    type: object
                  crdPolicy:
                    description: |-
                      CRDPolicy says what to do with the chart's crds folder on install and
                      upgrade. Create, the default, adds missing CRDs; CreateReplace also updates
                      existing ones. None is ever deleted.
                    enum:
                    - Create
                    - CreateReplace
                    type: string
                  dataPolicy:
                    description: |-
                      DataPolicy says what happens to objects that hold data: claims, volumes, what owns them,
                      Namespaces, and CRDs that have resources. With Retain, the default, no upgrade, rollback or
                      recreation deletes one, and an uninstall deletes only the release's own data. Delete does as Helm.
                    enum:
                    - Retain
                    - Delete
                    type: string
                  dependsOn:
                    description: |-
                      DependsOn names Releases of the same kind and namespace that must be Ready
                      before this one is installed or upgraded, and are uninstalled after it.
                    items:
                      description: A Dependency names another Release of the same
                        kind and namespace.
                      properties:
                        name:
                          description: Name of the Release.
                          minLength: 1
                          type: string
                      required:
                      - name
                      type: object
                    type: array
                  driftDetection:
                    description: DriftDetection compares live objects with the deployed
                      manifest whenever they change.
                    properties:
                      ignore:
                        description: |-
                          Ignore lists fields that may differ. In any mode, an upgrade leaves their live
                          values, unless it changes the chart's value for them.
                        items:
                          description: A DriftIgnore lists fields that may differ.
                          properties:
                            paths:
                              description: Paths as JSON pointers, such as /spec/replicas.
                              items:
                                pattern: ^(/.*)?$
                                type: string
                              minItems: 1
                              type: array
                            target:
                              description: 'Target limits the rule to some objects.
                                Unset: all.'
                              properties:
                                group:
                                  description: Group of the object's API.
                                  type: string
                                kind:
                                  description: Kind of the object.
                                  type: string
                                name:
                                  description: Name of the object.
                                  type: string
                                namespace:
                                  description: Namespace of the object.
                                  type: string
                              type: object
                          required:
                          - paths
                          type: object
                        type: array
                      mode:
                        description: |-
                          Mode Warn reports drift; Correct also repairs it, with no revision and no
                          hooks. Default: Disabled.
                        enum:
                        - Disabled
                        - Warn
                        - Correct
                        type: string
                    type: object
                  healthCheck:
                    description: HealthCheck keeps Ready tied to the objects' health
                      after the deploy.
                    type: boolean
                  healthRules:
                    description: HealthRules replace the built-in judgement of a kind
                      in wait, healthCheck and waitFor.
                    items:
                      description: |-
                        A HealthRule judges the objects of one kind with CEL expressions, whose variables are
                        the object's top-level fields. The first of inProgress, failed and current that is true
                        decides. If none is, or one reads a field that is not there, the object is in progress.
                      properties:
                        apiVersion:
                          description: APIVersion of the objects. The rule covers
                            every version of this group.
                          maxLength: 317
                          minLength: 1
                          type: string
                        current:
                          description: Current is true if the object is healthy.
                          maxLength: 2048
                          minLength: 1
                          type: string
                        failed:
                          description: Failed is true if the object will not become
                            healthy by itself.
                          maxLength: 2048
                          type: string
                        inProgress:
                          description: InProgress is true while the object is on its
                            way.
                          maxLength: 2048
                          type: string
                        kind:
                          description: Kind of the objects.
                          maxLength: 63
                          minLength: 1
                          type: string
                      required:
                      - apiVersion
                      - current
                      - kind
                      type: object
                    maxItems: 32
                    type: array
                  helmVersion:
                    description: |-
                      HelmVersion is the major version of Helm that renders the chart: 3 or 4.
                      Unset: the higher of the provider's --helm-version and the version that wrote
                      the last revision. Setting another than that revision's makes one upgrade.
                    enum:
                    - 3
                    - 4
                    type: integer
                  hooks:
                    description: |-
                      Hooks are Jobs that run on the target around each apply. They must be
                      idempotent, as each runs at least once.
                    items:
                      description: A Hook is a Job that runs in the release's namespace
                        on the target.
                      properties:
                        args:
                          description: Args for the command.
                          items:
                            type: string
                          type: array
                        command:
                          description: Command replaces the image's entrypoint.
                          items:
                            type: string
                          type: array
                        env:
                          description: Env as in a Pod. References are read on the
                            target.
                          items:
                            description: EnvVar represents an environment variable
                              present in a Container.
                            properties:
                              name:
                                description: |-
                                  Name of the environment variable.
                                  May consist of any printable ASCII characters except '='.
                                type: string
                              value:
                                description: |-
                                  Variable references $(VAR_NAME) are expanded
                                  using the previously defined environment variables in the container and
                                  any service environment variables. If a variable cannot be resolved,
                                  the reference in the input string will be unchanged. Double $$ are reduced
                                  to a single $, which allows for escaping the $(VAR_NAME) syntax: i.e.
                                  "$$(VAR_NAME)" will produce the string literal "$(VAR_NAME)".
                                  Escaped references will never be expanded, regardless of whether the variable
                                  exists or not.
                                  Defaults to "".
                                type: string
                              valueFrom:
                                description: Source for the environment variable's
                                  value. Cannot be used if value is not empty.
                                properties:
                                  configMapKeyRef:
                                    description: Selects a key of a ConfigMap.
                                    properties:
                                      key:
                                        description: |-
                                          The key to select from the ConfigMap's Data field.
                                          Keys in the BinaryData field are not currently propagated to container env vars.
                                        type: string
                                      name:
                                        default: ""
                                        description: |-
                                          Name of the referent.
                                          This field is effectively required, but due to backwards compatibility is
                                          allowed to be empty. Instances of this type with an empty value here are
                                          almost certainly wrong.
                                          More info: https://kubernetes.io/docs/concepts/overview/working-with-objects/names/#names
                                        type: string
                                      optional:
                                        description: Specify whether the ConfigMap
                                          or its key must be defined
                                        type: boolean
                                    required:
                                    - key
                                    type: object
                                    x-kubernetes-map-type: atomic
                                  fieldRef:
                                    description: |-
                                      Selects a field of the pod: supports metadata.name, metadata.namespace, `metadata.labels['<KEY>']`, `metadata.annotations['<KEY>']`,
                                      spec.nodeName, spec.serviceAccountName, status.hostIP, status.podIP, status.podIPs.
                                    properties:
                                      apiVersion:
                                        description: Version of the schema the FieldPath
                                          is written in terms of, defaults to "v1".
                                        type: string
                                      fieldPath:
                                        description: Path of the field to select in
                                          the specified API version.
                                        type: string
                                    required:
                                    - fieldPath
                                    type: object
                                    x-kubernetes-map-type: atomic
                                  fileKeyRef:
                                    description: |-
                                      FileKeyRef selects a key of the env file.
                                      Requires the EnvFiles feature gate to be enabled.
                                    properties:
                                      key:
                                        description: |-
                                          The key within the env file. An invalid key will prevent the pod from starting.
                                          The keys defined within a source may consist of any printable ASCII characters except '='.
                                          During Alpha stage of the EnvFiles feature gate, the key size is limited to 128 characters.
                                        type: string
                                      optional:
                                        default: false
                                        description: |-
                                          Specify whether the file or its key must be defined. If the file or key
                                          does not exist, then the env var is not published.
                                          If optional is set to true and the specified key does not exist,
                                          the environment variable will not be set in the Pod's containers.

                                          If optional is set to false and the specified key does not exist,
                                          an error will be returned during Pod creation.
                                        type: boolean
                                      path:
                                        description: |-
                                          The path within the volume from which to select the file.
                                          Must be relative and may not contain the '..' path or start with '..'.
                                        type: string
                                      volumeName:
                                        description: The name of the volume mount
                                          containing the env file.
                                        type: string
                                    required:
                                    - key
                                    - path
                                    - volumeName
                                    type: object
                                    x-kubernetes-map-type: atomic
                                  resourceFieldRef:
                                    description: |-
                                      Selects a resource of the container: only resources limits and requests
                                      (limits.cpu, limits.memory, limits.ephemeral-storage, requests.cpu, requests.memory and requests.ephemeral-storage) are currently supported.
                                    properties:
                                      containerName:
                                        description: 'Container name: required for
                                          volumes, optional for env vars'
                                        type: string
                                      divisor:
                                        anyOf:
                                        - type: integer
                                        - type: string
                                        description: Specifies the output format of
                                          the exposed resources, defaults to "1"
                                        pattern: ^(\+|-)?(([0-9]+(\.[0-9]*)?)|(\.[0-9]+))(([KMGTPE]i)|[numkMGTPE]|([eE](\+|-)?(([0-9]+(\.[0-9]*)?)|(\.[0-9]+))))?$
                                        x-kubernetes-int-or-string: true
                                      resource:
                                        description: 'Required: resource to select'
                                        type: string
                                    required:
                                    - resource
                                    type: object
                                    x-kubernetes-map-type: atomic
                                  secretKeyRef:
                                    description: Selects a key of a secret in the
                                      pod's namespace
                                    properties:
                                      key:
                                        description: The key of the secret to select
                                          from.  Must be a valid secret key.
                                        type: string
                                      name:
                                        default: ""
                                        description: |-
                                          Name of the referent.
                                          This field is effectively required, but due to backwards compatibility is
                                          allowed to be empty. Instances of this type with an empty value here are
                                          almost certainly wrong.
                                          More info: https://kubernetes.io/docs/concepts/overview/working-with-objects/names/#names
                                        type: string
                                      optional:
                                        description: Specify whether the Secret or
                                          its key must be defined
                                        type: boolean
                                    required:
                                    - key
                                    type: object
                                    x-kubernetes-map-type: atomic
                                type: object
                            required:
                            - name
                            type: object
                            x-kubernetes-validations:
                            - message: set divisor to 1 with a unit, such as 1m or
                                1Mi
                              rule: '!has(self.valueFrom) || !has(self.valueFrom.resourceFieldRef)
                                || !has(self.valueFrom.resourceFieldRef.divisor) ||
                                type(self.valueFrom.resourceFieldRef.divisor) == int
                                || self.valueFrom.resourceFieldRef.divisor in [''0'',
                                ''1'', ''1m'', ''1k'', ''1M'', ''1G'', ''1T'', ''1P'',
                                ''1E'', ''1Ki'', ''1Mi'', ''1Gi'', ''1Ti'', ''1Pi'',
                                ''1Ei'']'
                          maxItems: 256
                          type: array
                        events:
                          description: Events at which it runs.
                          items:
                            description: HookEvent is a point in an apply at which
                              hooks run.
                            enum:
                            - Prepare
                            - PreApply
                            - PreSync
                            - PreUninstall
                            - PostUninstall
                            - PostSync
                            - Cleanup
                            type: string
                          minItems: 1
                          type: array
                        image:
                          description: Image to run.
                          minLength: 1
                          type: string
                        name:
                          description: Name of the hook.
                          maxLength: 63
                          pattern: ^[a-z0-9]([-a-z0-9]*[a-z0-9])?$
                          type: string
                        operations:
                          description: 'Operations for which it runs. Default: all
                            but Absent.'
                          items:
                            description: Operation is what an apply does to the Helm
                              release.
                            enum:
                            - Install
                            - Upgrade
                            - None
                            - Uninstall
                            - Absent
                            type: string
                          type: array
                        podTemplate:
                          description: PodTemplate is merged over the generated one,
                            as a strategic merge patch.
                          type: object
                          x-kubernetes-preserve-unknown-fields: true
                        serviceAccountName:
                          description: ServiceAccountName of the Pod.
                          type: string
                        showLogs:
                          description: ShowLogs puts a redacted tail of the Pod's
                            log in status and an event.
                          type: boolean
                        timeout:
                          description: 'Timeout of the Job. Default: 5m.'
                          maxLength: 32
                          pattern: ^([0-9]+(\.[0-9]+)?(ms|s|m|h))+$
                          type: string
                          x-kubernetes-validations:
                          - message: write a number and a unit (s, m or h), such as
                              300s or 1h30m
                            rule: self.matches('^([0-9]+([.][0-9]+)?(ms|s|m|h))+$')
                      required:
                      - events
                      - image
                      - name
                      type: object
                    maxItems: 32
                    type: array
                    x-kubernetes-list-map-keys:
                    - name
                    x-kubernetes-list-type: map
                  insecureSkipTLSVerify:
                    description: InsecureSkipTLSVerify accepts any certificate from
                      the chart's host.
                    type: boolean
                  installed:
                    description: |-
                      Installed set to false keeps the Helm release absent while this Release
                      exists. Default: true.
                    type: boolean
                  maxHistory:
                    default: 20
                    description: MaxHistory is how many revisions to keep; 0 keeps
                      all.
                    type: integer
                  namespace:
                    description: 'Namespace of the Helm release on the target. Default:
                      the Release''s own.'
                    type: string
                  namespaceMetadata:
                    description: |-
                      NamespaceMetadata is put on the release's namespace, unless
                      skipCreateNamespace is set. Changing it makes no revision.
                    properties:
                      annotations:
                        additionalProperties:
                          type: string
                        description: Annotations to set.
                        type: object
                      labels:
                        additionalProperties:
                          type: string
                        description: Labels to set.
                        type: object
                    type: object
                  onImmutable:
                    description: |-
                      OnImmutable says what happens to an object whose update is refused only because a
                      field is immutable: the revision fails (Fail, the default), or the object is deleted
                      and created again (Recreate). The annotation helm.crossplane.io/on-immutable on a
                      rendered object overrides it.
                    enum:
                    - Fail
                    - Recreate
                    type: string
                  onMove:
                    description: |-
                      OnMove says what happens to the old Helm release when the release's name,
                      namespace or ProviderConfig changes. Block, the default, leaves it running
                      and installs nothing; Uninstall removes it first; Orphan leaves it.
                    enum:
                    - Block
                    - Uninstall
                    - Orphan
                    type: string
                  patches:
                    description: |-
                      Patches are kustomize patches for what the chart renders, applied after those
                      of patchesFrom.
                    items:
                      description: A Patch is one entry of a kustomization's patches.
                      properties:
                        options:
                          description: Options allow changes that kustomize otherwise
                            ignores.
                          properties:
                            allowKindChange:
                              description: AllowKindChange lets the patch change the
                                object's kind.
                              type: boolean
                            allowNameChange:
                              description: AllowNameChange lets the patch rename the
                                object.
                              type: boolean
                          type: object
                        patch:
                          description: Patch is the text of a strategic merge patch,
                            or of a JSON patch.
                          minLength: 1
                          type: string
                        target:
                          description: |-
                            Target selects the objects to patch. A JSON patch needs one. Unset: the
                            object that the patch names.
                          properties:
                            annotationSelector:
                              description: AnnotationSelector is like labelSelector,
                                for annotations.
                              type: string
                            group:
                              description: Group of the object's API, as a regular
                                expression.
                              type: string
                            kind:
                              description: Kind of the object, as a regular expression.
                              type: string
                            labelSelector:
                              description: LabelSelector as in kubectl --selector.
                              type: string
                            name:
                              description: Name of the object, as a regular expression.
                              type: string
                            namespace:
                              description: Namespace that the chart gives the object,
                                as a regular expression.
                              type: string
                            version:
                              description: Version of the object's API, as a regular
                                expression.
                              type: string
                          type: object
                      required:
                      - patch
                      type: object
                    type: array
                  patchesFrom:
                    description: |-
                      PatchesFrom are documents that hold a list of kustomize patches under the
                      key patches. They are applied to what the chart renders.
                    items:
                      description: A Source is one key of a Secret or ConfigMap, or
                        one field of an object on the target.
                      properties:
                        configMapKeyRef:
                          description: ConfigMapKeyRef selects a key of a ConfigMap.
                          properties:
                            key:
                              description: |-
                                Key to read. Default: values.yaml for valuesFrom, value for set, patch.yaml
                                for patchesFrom, ca.crt for caBundle, keyring.gpg for a keyring, cosign.pub for a
                                cosign key, trusted_root.json for a trusted root.
                              type: string
                            name:
                              description: Name of the object.
                              type: string
                            optional:
                              description: |-
                                Optional skips the entry when the object or key is missing. A missing
                                keyring, cosign key or trusted root is always an error.
                              type: boolean
                          required:
                          - name
                          type: object
                        secretKeyRef:
                          description: SecretKeyRef selects a key of a Secret. It
                            wins over configMapKeyRef.
                          properties:
                            key:
                              description: |-
                                Key to read. Default: values.yaml for valuesFrom, value for set, patch.yaml
                                for patchesFrom, ca.crt for caBundle, keyring.gpg for a keyring, cosign.pub for a
                                cosign key, trusted_root.json for a trusted root.
                              type: string
                            name:
                              description: Name of the object.
                              type: string
                            optional:
                              description: |-
                                Optional skips the entry when the object or key is missing. A missing
                                keyring, cosign key or trusted root is always an error.
                              type: boolean
                          required:
                          - name
                          type: object
                        targetFieldRef:
                          description: |-
                            TargetFieldRef selects a field of an object on the target cluster. It is for
                            valuesFrom, set and patchesFrom only.
                          properties:
                            apiVersion:
                              description: APIVersion of the object.
                              maxLength: 317
                              minLength: 1
                              type: string
                            fieldPath:
                              description: |-
                                FieldPath to read, such as spec.clusterIP or data[values.yaml]. A Secret's data is
                                decoded; maps and lists are read as JSON.
                              maxLength: 1024
                              minLength: 1
                              type: string
                            kind:
                              description: Kind of the object.
                              maxLength: 63
                              minLength: 1
                              type: string
                            name:
                              description: Name of the object.
                              maxLength: 253
                              minLength: 1
                              type: string
                            namespace:
                              description: |-
                                Namespace of the object, if its kind has one. Default, and the only one that a
                                namespaced Release may name: the release's namespace.
                              maxLength: 63
                              type: string
                            optional:
                              description: |-
                                Optional skips the entry when the object or field is missing, where the Release
                                would otherwise wait for it.
                              type: boolean
                          required:
                          - apiVersion
                          - fieldPath
                          - kind
                          - name
                          type: object
                      type: object
                      x-kubernetes-validations:
                      - message: set secretKeyRef or configMapKeyRef, or else targetFieldRef
                        rule: (has(self.secretKeyRef) || has(self.configMapKeyRef))
                          != has(self.targetFieldRef)
                    type: array
                  plainHTTP:
                    description: PlainHTTP talks to an OCI registry without TLS.
                    type: boolean
                  remediation:
                    description: Remediation says what follows a failed revision or
                      test.
                    properties:
                      backoff:
                        description: |-
                          Backoff is the pause before the first retry. It doubles, up to 30m.
                          Default: 30s.
                        maxLength: 32
                        pattern: ^([0-9]+(\.[0-9]+)?(ms|s|m|h))+$
                        type: string
                        x-kubernetes-validations:
                        - message: write a number and a unit (s, m or h), such as
                            300s or 1h30m
                          rule: self.matches('^([0-9]+([.][0-9]+)?(ms|s|m|h))+$')
                      keepLastFailure:
                        description: KeepLastFailure leaves the last attempt in place,
                          for Rollback.
                        type: boolean
                      retries:
                        description: |-
                          Retries is the number of attempts after the first. Unset: unlimited for
                          Retry, 0 for Rollback.
                        minimum: 0
                        type: integer
                      strategy:
                        description: |-
                          Strategy Retry, the default, tries again in place. Rollback first returns
                          to the last deployed revision, or uninstalls a first install.
                        enum:
                        - Retry
                        - Rollback
                        type: string
                    type: object
                    x-kubernetes-validations:
                    - message: 'keepLastFailure needs strategy: Rollback; Retry always
                        leaves a failure in place'
                      rule: '!has(self.keepLastFailure) || !self.keepLastFailure ||
                        (has(self.strategy) && self.strategy == ''Rollback'')'
                  rollout:
                    description: |-
                      Rollout holds an upgrade until other Releases have succeeded with it. A first
                      install, a retry, a rollback and a forced upgrade do not wait.
                    properties:
                      after:
                        description: |-
                          After selects, by their labels, the Releases of the same kind and namespace that go
                          first. An upgrade starts only when all of them have proved it: the same chart content, and
                          their own present values and patches. If it selects none, the upgrade waits. Unset: this
                          Release waits for no other.
                        properties:
                          matchExpressions:
                            description: matchExpressions is a list of label selector
                              requirements. The requirements are ANDed.
                            items:
                              description: |-
                                A label selector requirement is a selector that contains values, a key, and an operator that
                                relates the key and values.
                              properties:
                                key:
                                  description: key is the label key that the selector
                                    applies to.
                                  type: string
                                operator:
                                  description: |-
                                    operator represents a key's relationship to a set of values.
                                    Valid operators are In, NotIn, Exists and DoesNotExist.
                                  type: string
                                values:
                                  description: |-
                                    values is an array of string values. If the operator is In or NotIn,
                                    the values array must be non-empty. If the operator is Exists or DoesNotExist,
                                    the values array must be empty. This array is replaced during a strategic
                                    merge patch.
                                  items:
                                    type: string
                                  type: array
                                  x-kubernetes-list-type: atomic
                              required:
                              - key
                              - operator
                              type: object
                            type: array
                            x-kubernetes-list-type: atomic
                          matchLabels:
                            additionalProperties:
                              type: string
                            description: |-
                              matchLabels is a map of {key,value} pairs. A single {key,value} in the matchLabels
                              map is equivalent to an element of matchExpressions, whose key field is "key", the
                              operator is "In", and the values array contains only "value". The requirements are ANDed.
                            type: object
                        type: object
                        x-kubernetes-map-type: atomic
                      id:
                        description: |-
                          ID names what is being rolled out. If it is set, the Releases that go first must have
                          proved the same id too. That of a Release which sets none is its chart's version.
                        maxLength: 253
                        type: string
                      soak:
                        description: 'Soak is how long each of them must have been
                          healthy with the change. Default: 10s.'
                        maxLength: 32
                        pattern: ^([0-9]+(\.[0-9]+)?(ms|s|m|h))+$
                        type: string
                        x-kubernetes-validations:
                        - message: write a number and a unit (s, m or h), such as
                            300s or 1h30m
                          rule: self.matches('^([0-9]+([.][0-9]+)?(ms|s|m|h))+$')
                    type: object
                    x-kubernetes-validations:
                    - message: 'soak needs after: set it on the Releases that wait'
                      rule: '!has(self.soak) || has(self.after)'
                  serviceAccountName:
                    description: |-
                      ServiceAccountName is impersonated for everything done on the target. The
                      account lives in the release's namespace; for a namespaced Release, in the
                      one of the same name as the Release's own namespace.
                    maxLength: 253
                    pattern: ^[a-z0-9]([-a-z0-9.]*[a-z0-9])?$
                    type: string
                  set:
                    description: Set are single values, applied in order after all
                      others.
                    items:
                      description: SetValue is one value set by its path.
                      properties:
                        format:
                          description: |-
                            Format is text around the value from valueFrom, which takes the place of its one %s,
                            as in postgres://%s:5432. Every other % stands for itself.
                          maxLength: 4096
                          type: string
                        name:
                          description: 'Name is the value''s path, as in helm --set:
                            a.b[0].c.'
                          type: string
                        type:
                          description: |-
                            Type says how the value is read: Auto, the default, as by --set; String as
                            by --set-string; Literal byte for byte; JSON as by --set-json.
                          enum:
                          - Auto
                          - String
                          - Literal
                          - JSON
                          type: string
                        value:
                          description: Value to set. valueFrom wins over it.
                          type: string
                        valueFrom:
                          description: ValueFrom reads the value from a Secret, a
                            ConfigMap or an object on the target.
                          properties:
                            configMapKeyRef:
                              description: ConfigMapKeyRef selects a key of a ConfigMap.
                              properties:
                                key:
                                  description: |-
                                    Key to read. Default: values.yaml for valuesFrom, value for set, patch.yaml
                                    for patchesFrom, ca.crt for caBundle, keyring.gpg for a keyring, cosign.pub for a
                                    cosign key, trusted_root.json for a trusted root.
                                  type: string
                                name:
                                  description: Name of the object.
                                  type: string
                                optional:
                                  description: |-
                                    Optional skips the entry when the object or key is missing. A missing
                                    keyring, cosign key or trusted root is always an error.
                                  type: boolean
                              required:
                              - name
                              type: object
                            secretKeyRef:
                              description: SecretKeyRef selects a key of a Secret.
                                It wins over configMapKeyRef.
                              properties:
                                key:
                                  description: |-
                                    Key to read. Default: values.yaml for valuesFrom, value for set, patch.yaml
                                    for patchesFrom, ca.crt for caBundle, keyring.gpg for a keyring, cosign.pub for a
                                    cosign key, trusted_root.json for a trusted root.
                                  type: string
                                name:
                                  description: Name of the object.
                                  type: string
                                optional:
                                  description: |-
                                    Optional skips the entry when the object or key is missing. A missing
                                    keyring, cosign key or trusted root is always an error.
                                  type: boolean
                              required:
                              - name
                              type: object
                            targetFieldRef:
                              description: |-
                                TargetFieldRef selects a field of an object on the target cluster. It is for
                                valuesFrom, set and patchesFrom only.
                              properties:
                                apiVersion:
                                  description: APIVersion of the object.
                                  maxLength: 317
                                  minLength: 1
                                  type: string
                                fieldPath:
                                  description: |-
                                    FieldPath to read, such as spec.clusterIP or data[values.yaml]. A Secret's data is
                                    decoded; maps and lists are read as JSON.
                                  maxLength: 1024
                                  minLength: 1
                                  type: string
                                kind:
                                  description: Kind of the object.
                                  maxLength: 63
                                  minLength: 1
                                  type: string
                                name:
                                  description: Name of the object.
                                  maxLength: 253
                                  minLength: 1
                                  type: string
                                namespace:
                                  description: |-
                                    Namespace of the object, if its kind has one. Default, and the only one that a
                                    namespaced Release may name: the release's namespace.
                                  maxLength: 63
                                  type: string
                                optional:
                                  description: |-
                                    Optional skips the entry when the object or field is missing, where the Release
                                    would otherwise wait for it.
                                  type: boolean
                              required:
                              - apiVersion
                              - fieldPath
                              - kind
                              - name
                              type: object
                          type: object
                          x-kubernetes-validations:
                          - message: set secretKeyRef or configMapKeyRef, or else
                              targetFieldRef
                            rule: (has(self.secretKeyRef) || has(self.configMapKeyRef))
                              != has(self.targetFieldRef)
                      required:
                      - name
                      type: object
                      x-kubernetes-validations:
                      - message: format needs valueFrom
                        rule: '!has(self.format) || has(self.valueFrom)'
                    type: array
                  showNotes:
                    description: |-
                      ShowNotes puts the chart's NOTES.txt into status.atProvider.notes. Values from Secrets
                      and passwords that the chart generates are redacted.
                    type: boolean
                  skipCRDs:
                    description: SkipCRDs leaves out the chart's crds folder. It wins
                      over crdPolicy.
                    type: boolean
                  skipCreateNamespace:
                    description: SkipCreateNamespace leaves it to others to create
                      the namespace.
                    type: boolean
                  skipHooks:
                    description: |-
                      SkipHooks leaves out the chart's own hooks. It is also honoured once
                      deletion has begun.
                    type: boolean
                  skipSchemaValidation:
                    description: SkipSchemaValidation does not check values against
                      the chart's schema.
                    type: boolean
                  ssaForceConflicts:
                    description: |-
                      SSAForceConflicts takes fields from other managers under server-side apply,
                      where a conflict otherwise fails the revision. Client-side apply has no conflicts.
                    type: boolean
                  takeOwnership:
                    description: |-
                      TakeOwnership adopts objects that already exist, until the first
                      successful deploy.
                    type: boolean
                  test:
                    description: Test runs the chart's tests, once per revision.
                    properties:
                      enabled:
                        description: Enabled runs them once per revision; Ready waits
                          for them.
                        type: boolean
                      filters:
                        description: |-
                          Filters choose tests, as helm test --filter does. A test that one excludes never runs.
                          If any filter includes a test, only the included ones run. Unset: all run.
                        items:
                          description: A TestFilter includes or excludes one of a
                            chart's tests.
                          properties:
                            exclude:
                              description: Exclude leaves the test out.
                              type: boolean
                            name:
                              description: Name of the test's object, such as its
                                Pod.
                              maxLength: 253
                              minLength: 1
                              type: string
                          required:
                          - name
                          type: object
                        maxItems: 128
                        type: array
                      ignoreFailures:
                        description: IgnoreFailures only reports a failure, instead
                          of remediating it.
                        type: boolean
                    type: object
                  uninstall:
                    description: Uninstall tunes how the Helm release is removed.
                    properties:
                      abandonAfter:
                        description: |-
                          AbandonAfter lets a deleted Release go, leaving what is on the target,
                          once uninstalling has failed for this long. Unset: never.
                        maxLength: 32
                        pattern: ^([0-9]+(\.[0-9]+)?(ms|s|m|h))+$
                        type: string
                        x-kubernetes-validations:
                        - message: write a number and a unit (s, m or h), such as
                            300s or 1h30m
                          rule: self.matches('^([0-9]+([.][0-9]+)?(ms|s|m|h))+$')
                      keepHistory:
                        description: |-
                          KeepHistory keeps the Helm revisions on deletion, installed: false and
                          remediation.
                        type: boolean
                    type: object
                  values:
                    description: Values for the chart. They win over valuesFrom and
                      lose to set.
                    type: object
                    x-kubernetes-preserve-unknown-fields: true
                  valuesFrom:
                    description: ValuesFrom are values documents, merged in order.
                    items:
                      description: A Source is one key of a Secret or ConfigMap, or
                        one field of an object on the target.
                      properties:
                        configMapKeyRef:
                          description: ConfigMapKeyRef selects a key of a ConfigMap.
                          properties:
                            key:
                              description: |-
                                Key to read. Default: values.yaml for valuesFrom, value for set, patch.yaml
                                for patchesFrom, ca.crt for caBundle, keyring.gpg for a keyring, cosign.pub for a
                                cosign key, trusted_root.json for a trusted root.
                              type: string
                            name:
                              description: Name of the object.
                              type: string
                            optional:
                              description: |-
                                Optional skips the entry when the object or key is missing. A missing
                                keyring, cosign key or trusted root is always an error.
                              type: boolean
                          required:
                          - name
                          type: object
                        secretKeyRef:
                          description: SecretKeyRef selects a key of a Secret. It
                            wins over configMapKeyRef.
                          properties:
                            key:
                              description: |-
                                Key to read. Default: values.yaml for valuesFrom, value for set, patch.yaml
                                for patchesFrom, ca.crt for caBundle, keyring.gpg for a keyring, cosign.pub for a
                                cosign key, trusted_root.json for a trusted root.
                              type: string
                            name:
                              description: Name of the object.
                              type: string
                            optional:
                              description: |-
                                Optional skips the entry when the object or key is missing. A missing
                                keyring, cosign key or trusted root is always an error.
                              type: boolean
                          required:
                          - name
                          type: object
                        targetFieldRef:
                          description: |-
                            TargetFieldRef selects a field of an object on the target cluster. It is for
                            valuesFrom, set and patchesFrom only.
                          properties:
                            apiVersion:
                              description: APIVersion of the object.
                              maxLength: 317
                              minLength: 1
                              type: string
                            fieldPath:
                              description: |-
                                FieldPath to read, such as spec.clusterIP or data[values.yaml]. A Secret's data is
                                decoded; maps and lists are read as JSON.
                              maxLength: 1024
                              minLength: 1
                              type: string
                            kind:
                              description: Kind of the object.
                              maxLength: 63
                              minLength: 1
                              type: string
                            name:
                              description: Name of the object.
                              maxLength: 253
                              minLength: 1
                              type: string
                            namespace:
                              description: |-
                                Namespace of the object, if its kind has one. Default, and the only one that a
                                namespaced Release may name: the release's namespace.
                              maxLength: 63
                              type: string
                            optional:
                              description: |-
                                Optional skips the entry when the object or field is missing, where the Release
                                would otherwise wait for it.
                              type: boolean
                          required:
                          - apiVersion
                          - fieldPath
                          - kind
                          - name
                          type: object
                      type: object
                      x-kubernetes-validations:
                      - message: set secretKeyRef or configMapKeyRef, or else targetFieldRef
                        rule: (has(self.secretKeyRef) || has(self.configMapKeyRef))
                          != has(self.targetFieldRef)
                    type: array
                  wait:
                    description: Wait until the release's objects are ready, or on
                      uninstall gone.
                    type: boolean
                  waitFor:
                    description: |-
                      WaitFor holds each install and upgrade until these objects exist on the target and
                      are healthy. A namespaced Release may name cluster-scoped objects, and those in the
                      release's namespace.
                    items:
                      description: |-
                        A TargetObjectRef names an object on the target cluster. It is read with the
                        Release's own credentials.
                      properties:
                        apiVersion:
                          description: APIVersion of the object.
                          maxLength: 317
                          minLength: 1
                          type: string
                        kind:
                          description: Kind of the object.
                          maxLength: 63
                          minLength: 1
                          type: string
                        name:
                          description: Name of the object.
                          maxLength: 253
                          minLength: 1
                          type: string
                        namespace:
                          description: |-
                            Namespace of the object, if its kind has one. Default, and the only one that a
                            namespaced Release may name: the release's namespace.
                          maxLength: 63
                          type: string
                      required:
                      - apiVersion
                      - kind
                      - name
                      type: object
                    maxItems: 32
                    type: array
                  waitForJobs:
                    description: WaitForJobs is wait, and also waits until the chart's
                      Jobs have completed.
                    type: boolean
                  waitTimeout:
                    description: |-
                      WaitTimeout bounds each wait: for objects, for a chart's hook or test, on
                      rollback and on uninstall. It needs a unit, as in 300s. Default: 5m.
                    type: string
                    x-kubernetes-validations:
                    - message: write a number and a unit (s, m or h), such as 300s
                        or 1h30m
                      optionalOldSelf: true
                      rule: oldSelf in [dyn(self), dyn(optional.of(self))] || self.matches('^([-+]?(0|(([0-9]+[.]?[0-9]*|[.][0-9]+)([nuµμm]?s|m|h))+))?$')
                  windows:
                    description: |-
                      Windows are the times in which an upgrade may start. A first install, a retry, a
                      rollback and a forced upgrade need none. Unset: any time.
                    items:
                      description: A Window is a recurring time in which an upgrade
                        may start.
                      properties:
                        duration:
                          description: Duration is how long it stays open.
                          maxLength: 32
                          pattern: ^([0-9]+(\.[0-9]+)?(ms|s|m|h))+$
                          type: string
                          x-kubernetes-validations:
                          - message: write a number and a unit (s, m or h), such as
                              300s or 1h30m
                            rule: self.matches('^([0-9]+([.][0-9]+)?(ms|s|m|h))+$')
                        schedule:
                          description: |-
                            Schedule says when the window opens, in cron's five fields: minute, hour, day of
                            the month, month and day of the week.
                          maxLength: 256
                          minLength: 1
                          type: string
                        timeZone:
                          description: 'TimeZone of the schedule, such as Europe/Berlin.
                            Default: UTC.'
                          maxLength: 64
                          type: string
                      required:
                      - duration
                      - schedule
                      type: object
                    maxItems: 32
                    type: array
                required:
                - chart
                type: object
              managementPolicies:
                default:
                - '*'
                description: |-
                  THIS IS A BETA FIELD. It is on by default but can be opted out
                  through a Crossplane feature flag.
                  ManagementPolicies specify the array of actions Crossplane is allowed to
                  take on the managed and external resources.
                  See the design doc for more information: https://github.com/crossplane/crossplane/blob/499895a25d1a1a0ba1604944ef98ac7a1a71f197/design/design-doc-observe-only-resources.md?plain=1#L223
                  and this one: https://github.com/crossplane/crossplane/blob/444267e84783136daa93568b364a5f01228cacbe/design/one-pager-ignore-changes.md
                items:
                  description: |-
                    A ManagementAction represents an action that the Crossplane controllers
                    can take on an external resource.
                  enum:
                  - Observe
                  - Create
                  - Update
                  - Delete
                  - LateInitialize
                  - '*'
                  type: string
                type: array
              providerConfigRef:
                default:
                  kind: ClusterProviderConfig
                  name: default
                description: |-
                  ProviderConfigReference specifies how the provider that will be used to
                  create, observe, update, and delete this managed resource should be
                  configured.
                properties:
                  kind:
                    description: Kind of the referenced object.
                    type: string
                  name:
                    description: Name of the referenced object.
                    type: string
                required:
                - kind
                - name
                type: object
              rollbackLimit:
                description: |-
                  RollbackLimit N stands for remediation {strategy: Rollback, retries: N,
                  backoff: 1s, keepLastFailure: true}, where remediation is unset.
                type: integer
              writeConnectionSecretToRef:
                description: |-
                  WriteConnectionSecretToReference specifies the namespace and name of a
                  Secret to which any connection details for this managed resource should
                  be written. Connection details frequently include the endpoint, username,
                  and password required to connect to the managed resource.
                properties:
                  name:
                    description: Name of the secret.
                    type: string
                required:
                - name
                type: object
            required:
            - forProvider
            type: object
          status:
            description: Status is the observed state.
            properties:
              atProvider:
                description: AtProvider is the state of the Helm release.
                properties:
                  adoptionHeldAt:
                    description: |-
                      AdoptionHeldAt is the generation at which adoption was refused. A later
                      generation goes ahead.
                    format: int64
                    type: integer
                  adoptionHeldFor:
                    description: |-
                      AdoptionHeldFor is a hash of spec.forProvider at that time. Another spec goes ahead
                      too, because a restore from backup starts the generations again.
                    type: string
                  appVersion:
                    description: AppVersion of the chart in the last revision.
                    type: string
                  apply:
                    description: Apply is the progress of the latest apply, for a
                      Release with hooks.
                    properties:
                      afterHelm:
                        description: AfterHelm is true when only the hooks after Helm
                          are left to run.
                        type: boolean
                      attempt:
                        description: Attempt counts the runs of this apply, from 1.
                        type: integer
                      base:
                        description: Base is the UID of the last Helm record when
                          the attempt began.
                        type: string
                      carried:
                        description: |-
                          Carried is true when those hooks are left from earlier inputs, so that the
                          apply for these is still to come.
                        type: boolean
                      chart:
                        description: Chart that the hooks are told of.
                        type: string
                      chartVersion:
                        description: ChartVersion that the hooks are told of.
                        type: string
                      error:
                        description: Error of the hook that failed last, kept until
                          an attempt succeeds.
                        type: string
                      finishedAt:
                        description: FinishedAt is when the attempt ended.
                        type: string
                      inputs:
                        description: Inputs identifies what started the apply.
                        type: string
                      operation:
                        description: Operation that the hooks are told of.
                        enum:
                        - Install
                        - Upgrade
                        - None
                        - Uninstall
                        - Absent
                        type: string
                      phase:
                        description: 'Phase of the attempt: Running, Failed (a hook
                          did) or Succeeded.'
                        type: string
                      startedAt:
                        description: StartedAt is when the apply began.
                        type: string
                    required:
                    - attempt
                    - inputs
                    - operation
                    - phase
                    - startedAt
                    type: object
                  applyMethod:
                    description: 'ApplyMethod of the last revision: ClientSide or
                      ServerSide.'
                    enum:
                    - ClientSide
                    - ServerSide
                    type: string
                  attempts:
                    description: Attempts are the failures of the current inputs.
                    properties:
                      content:
                        description: Content identifies the content of the chart that
                          failed.
                        type: string
                      count:
                        description: Count of failed attempts.
                        type: integer
                      inputs:
                        description: Inputs identifies the inputs that failed.
                        type: string
                      lastAt:
                        description: LastAt is when the latest failure was seen.
                        type: string
                      lastError:
                        description: LastError is the cause of the latest failure.
                        type: string
                      nextAt:
                        description: NextAt is when the next attempt starts. Unset
                          when none is left.
                        type: string
                      record:
                        description: Record is the UID of the Helm record that was
                          counted last.
                        type: string
                    required:
                    - count
                    type: object
                  commit:
                    description: Commit that the last revision's chart came from,
                      for a chart in Git.
                    type: string
                  deployed:
                    description: |-
                      Deployed is the revision that last succeeded. It is set for as long as the release
                      is installed, through upgrades and failures.
                    properties:
                      appVersion:
                        description: AppVersion of the chart.
                        type: string
                      at:
                        description: At is when the revision was made.
                        type: string
                      revision:
                        description: Revision number.
                        type: integer
                      version:
                        description: Version of the chart.
                        type: string
                    required:
                    - revision
                    type: object
                  digest:
                    description: Digest of the chart in the last revision, where its
                      source has one.
                    type: string
                  drift:
                    description: Drift lists the objects that differ from the manifest;
                      at most 50.
                    items:
                      description: A Drift is a live object that differs from the
                        manifest.
                      properties:
                        apiVersion:
                          description: APIVersion of the object.
                          type: string
                        kind:
                          description: Kind of the object.
                          type: string
                        missing:
                          description: Missing is true when the object is gone.
                          type: boolean
                        name:
                          description: Name of the object.
                          type: string
                        namespace:
                          description: Namespace of the object, if its kind has one.
                          type: string
                        paths:
                          description: Paths that differ, as JSON pointers.
                          items:
                            type: string
                          type: array
                      required:
                      - apiVersion
                      - kind
                      - name
                      type: object
                    type: array
                  helmVersion:
                    description: HelmVersion is the major version of Helm that rendered
                      the last revision.
                    type: integer
                  history:
                    description: History is the last 5 revisions and the deployed
                      one, newest first.
                    items:
                      description: A Revision is one entry of Helm's history.
                      properties:
                        reason:
                          description: Reason for which the revision was made.
                          type: string
                        record:
                          description: Record is the UID of the Secret that holds
                            the revision.
                          type: string
                        revision:
                          description: Revision number.
                          type: integer
                        state:
                          description: State as Helm names it.
                          type: string
                        time:
                          description: Time at which the revision was made.
                          type: string
                        version:
                          description: Version of the chart.
                          type: string
                      required:
                      - revision
                      - state
                      type: object
                    type: array
                  hooks:
                    description: Hooks are those of the latest apply, in the order
                      that they ran.
                    items:
                      description: A HookResult is one run of one hook.
                      properties:
                        event:
                          description: Event at which it ran.
                          type: string
                        job:
                          description: Job that ran it.
                          type: string
                        logs:
                          description: Logs is a redacted tail, with showLogs.
                          type: string
                        name:
                          description: Name of the hook.
                          type: string
                        result:
                          description: Result is Running, Succeeded, Failed or TimedOut.
                          type: string
                      required:
                      - event
                      - name
                      - result
                      type: object
                    type: array
                  ignoredValues:
                    description: |-
                      IgnoredValues are the paths of values that the chart cannot be reading, as found when
                      the last revision was rendered; at most 20.
                    items:
                      type: string
                    type: array
                  lastHandledForce:
                    description: |-
                      LastHandledForce is a hash of the last force-upgrade value that was deployed. That
                      value forces nothing on another Helm release.
                    type: string
                  name:
                    description: Name of the chart in the last revision.
                    type: string
                  newerVersion:
                    description: NewerVersion is what chart.minAge held back when
                      the range was last resolved.
                    properties:
                      published:
                        description: Published is the date that its host gives.
                        type: string
                      undated:
                        description: |-
                          Undated are newer versions that were skipped because their host does not say
                          when they were published; at most 5.
                        items:
                          type: string
                        type: array
                      until:
                        description: Until is when the version will be old enough.
                        type: string
                      version:
                        description: Version of the chart. Of several, it is the first
                          that will be old enough.
                        type: string
                    type: object
                  notes:
                    description: |-
                      Notes are the chart's NOTES.txt as the last revision rendered it, only with
                      showNotes; at most 2,000 bytes.
                    type: string
                  objectCount:
                    description: ObjectCount is the number of objects in the deployed
                      revision.
                    type: integer
                  objects:
                    description: Objects of the last revision that was deployed; at
                      most 200.
                    items:
                      description: An Object names an object on the target.
                      properties:
                        apiVersion:
                          description: APIVersion of the object.
                          type: string
                        kind:
                          description: Kind of the object.
                          type: string
                        name:
                          description: Name of the object.
                          type: string
                        namespace:
                          description: Namespace of the object, if its kind has one.
                          type: string
                      required:
                      - apiVersion
                      - kind
                      - name
                      type: object
                    type: array
                  ownedRecord:
                    description: |-
                      OwnedRecord is the UID of a Helm record that shows the release to be this
                      Release's. Without it or the owner label, the release is never uninstalled.
                    type: string
                  ownershipTaken:
                    description: OwnershipTaken is true once a deploy with takeOwnership
                      has succeeded.
                    type: boolean
                  plan:
                    description: Plan is the change that needs approval.
                    properties:
                      action:
                        description: Action is Install, Upgrade or Uninstall.
                        enum:
                        - Install
                        - Upgrade
                        - None
                        - Uninstall
                        - Absent
                        type: string
                      changes:
                        description: Changes to objects; at most 100.
                        items:
                          description: A Change is what a plan does to one object.
                          properties:
                            action:
                              description: Action is Add, Change, Recreate, Remove
                                or Retain.
                              type: string
                            apiVersion:
                              description: APIVersion of the object.
                              type: string
                            kind:
                              description: Kind of the object.
                              type: string
                            name:
                              description: Name of the object.
                              type: string
                            namespace:
                              description: Namespace of the object, if its kind has
                                one.
                              type: string
                            paths:
                              description: Paths that change.
                              items:
                                type: string
                              type: array
                            reason:
                              description: Reason says why an object is retained,
                                and how to remove it.
                              type: string
                            refusal:
                              description: Refusal says why the operation will fail
                                on this object.
                              type: string
                            reset:
                              description: |-
                                Reset are the paths at which someone's edit of the live object is undone; "/" for
                                an object that someone has deleted.
                              items:
                                type: string
                              type: array
                            unchecked:
                              description: Unchecked says why the server could not
                                be asked whether it accepts the change.
                              type: string
                          required:
                          - action
                          - apiVersion
                          - kind
                          - name
                          type: object
                        type: array
                      fromVersion:
                        description: FromVersion is the chart version now.
                        type: string
                      hooks:
                        description: Hooks that will run, the chart's and the Release's,
                          in order; at most 50.
                        items:
                          description: A PlannedHook is one run of a hook.
                          properties:
                            event:
                              description: 'Event at which it runs: Helm''s, such
                                as pre-upgrade, or the Release''s, such as PreSync.'
                              type: string
                            kind:
                              description: Kind of its object.
                              type: string
                            name:
                              description: Name of the hook.
                              type: string
                          required:
                          - event
                          - kind
                          - name
                          type: object
                        type: array
                      id:
                        description: ID to put in the annotation helm.crossplane.io/approve.
                        type: string
                      omitted:
                        description: Omitted is the number of changes, hooks and value
                          paths that are not listed.
                        type: integer
                      refreshedFor:
                        description: |-
                          RefreshedFor is set if the chart was found by resolving its reference again.
                          It is a hash of the inputs and the revision that the plan is for.
                        type: string
                      summary:
                        description: Summary counts the objects, the live edits that
                          are reset, and the hooks.
                        type: string
                      toVersion:
                        description: ToVersion is the chart version afterwards.
                        type: string
                      values:
                        description: Values are the paths of the values that change;
                          at most 50.
                        items:
                          type: string
                        type: array
                    required:
                    - action
                    - id
                    - summary
                    type: object
                  refreshPending:
                    description: |-
                      RefreshPending is true while the upgrade to a chart that a refresh has found is
                      held back. A provider that restarts then refreshes again.
                    type: boolean
                  releaseDescription:
                    description: ReleaseDescription is Helm's description of the last
                      revision.
                    type: string
                  retained:
                    description: |-
                      Retained are the objects that were not deleted because they hold data; at most 200. One
                      leaves the list when it is deleted, or when a revision renders it again.
                    items:
                      description: A RetainedObject was due to be deleted, and stays
                        because it holds data.
                      properties:
                        apiVersion:
                          description: APIVersion of the object.
                          type: string
                        kind:
                          description: Kind of the object.
                          type: string
                        name:
                          description: Name of the object.
                          type: string
                        namespace:
                          description: Namespace of the object, if its kind has one.
                          type: string
                        reason:
                          description: Reason says why it stays, and how to remove
                            it.
                          type: string
                      required:
                      - apiVersion
                      - kind
                      - name
                      - reason
                      type: object
                    type: array
                  revision:
                    description: Revision is the number of the last revision.
                    type: integer
                  rollout:
                    description: |-
                      Rollout is where the Release stands, if it has a rollout or windows, or a rollout or an
                      UpgradeBudget selects it.
                    properties:
                      deployed:
                        description: Deployed is the change that was last seen deployed.
                        properties:
                          chart:
                            description: Chart is a hash of the chart's content.
                            type: string
                          id:
                            description: ID is rollout.id, or else the chart's version.
                            type: string
                          values:
                            description: Values is a hash of the values and patches.
                            type: string
                        type: object
                      id:
                        description: ID with which the Release is Ready. Unset while
                          it is not.
                        type: string
                      pending:
                        description: Pending is true while the spec asks for something
                          else than Deployed.
                        type: boolean
                      place:
                        description: Place is set while the Release waits for a place
                          in its UpgradeBudgets, or holds one.
                        properties:
                          before:
                            description: |-
                              Before is a hash of the last Helm record when it started. It is unset once the upgrade may
                              have changed the cluster.
                            type: string
                          begun:
                            description: Begun is true once the upgrade has started.
                            type: boolean
                          since:
                            description: Since is when it began to wait or, once it
                              has begun, to upgrade.
                            type: string
                          ticket:
                            description: Ticket names the claim. The Release has a
                              place in a budget that lists it with this ticket.
                            type: string
                        required:
                        - since
                        - ticket
                        type: object
                      proofs:
                        description: Proofs are the last ten changes with which the
                          Release has been healthy, oldest first.
                        items:
                          description: A Proof says that a Release has been healthy
                            with a change.
                          properties:
                            chart:
                              description: Chart is a hash of the chart's content.
                              type: string
                            healthySeconds:
                              description: |-
                                HealthySeconds is how long a provider has watched it be so. It is brought up to date
                                when a soak ends, and each hour until then.
                              format: int64
                              type: integer
                            id:
                              description: ID is rollout.id, or else the chart's version.
                              type: string
                            values:
                              description: Values is a hash of the values and patches.
                              type: string
                          type: object
                        type: array
                      readySince:
                        description: ReadySince is when its soak began.
                        type: string
                      record:
                        description: Record is the UID of that revision's Helm record.
                        type: string
                      state:
                        description: State is Waiting, Upgrading, Soaking, Proved
                          or Failed.
                        type: string
                      unhealthy:
                        description: Unhealthy says why the deployed revision proves
                          nothing.
                        type: string
                      values:
                        description: Values is a hash of the spec's present values
                          and patches, once they are 30 s old.
                        type: string
                      waitingFor:
                        description: WaitingFor is the name of a Release that holds
                          this one's upgrade back.
                        type: string
                    type: object
                  serverHash:
                    description: ServerHash is a hash of the address of the cluster
                      on which the Helm release was last seen.
                    type: string
                  source:
                    description: Source is the address that the last revision's chart
                      came from, which may be a mirror's.
                    type: string
                  state:
                    description: |-
                      State of the last revision, as Helm names it: deployed, failed and so on. It stays
                      deployed throughout an upgrade that works.
                    type: string
                  target:
                    description: Target is where the Helm release is. It is saved
                      before the first write.
                    properties:
                      name:
                        description: Name of the Helm release.
                        type: string
                      namespace:
                        description: Namespace of the Helm release.
                        type: string
                      providerConfig:
                        description: ProviderConfig that reaches the cluster.
                        type: string
                      providerConfigKind:
                        description: ProviderConfigKind is ProviderConfig or ClusterProviderConfig.
                        type: string
                      serviceAccountName:
                        description: ServiceAccountName that is impersonated.
                        type: string
                    required:
                    - name
                    - namespace
                    - providerConfig
                    type: object
                  version:
                    description: Version of the chart in the last revision.
                    type: string
                type: object
              conditions:
                description: Conditions of the resource.
                items:
                  description: A Condition that may apply to a resource.
                  properties:
                    lastTransitionTime:
                      description: |-
                        LastTransitionTime is the last time this condition transitioned from one
                        status to another.
                      format: date-time
                      type: string
                    message:
                      description: |-
                        A Message containing details about this condition's last transition from
                        one status to another, if any.
                      type: string
                    observedGeneration:
                      description: |-
                        ObservedGeneration represents the .metadata.generation that the condition was set based upon.
                        For instance, if .metadata.generation is currently 12, but the .status.conditions[x].observedGeneration is 9, the condition is out of date
                        with respect to the current state of the instance.
                      format: int64
                      type: integer
                    reason:
                      description: A Reason for this condition's last transition from
                        one status to another.
                      type: string
                    status:
                      description: Status of this condition; is it currently True,
                        False, or Unknown?
                      type: string
                    type:
                      description: |-
                        Type of this condition. At most one of each condition type may apply to
                        a resource at any point in time.
                      type: string
                  required:
                  - lastTransitionTime
                  - reason
                  - status
                  - type
                  type: object
                type: array
                x-kubernetes-list-map-keys:
                - type
                x-kubernetes-list-type: map
              failed:
                description: Failed is the number of retries spent on the current
                  inputs.
                type: integer
              lastHandledReconcileAt:
                description: |-
                  LastHandledReconcileAt holds the value of the most recent
                  reconcile-requested-at annotation token that the controller has
                  processed. Users can compare this to the annotation to determine
                  whether a reconcile request has been handled.
                type: string
              observedGeneration:
                description: |-
                  ObservedGeneration is the latest metadata.generation
                  which resulted in either a ready state, or stalled due to error
                  it can not recover from without human intervention.
                format: int64
                type: integer
              patchesSha:
                description: PatchesSha is the SHA-256 of the patches in the last
                  revision.
                type: string
              synced:
                description: Synced is true when the last revision is deployed and
                  matches the spec.
                type: boolean
            type: object
            x-kubernetes-validations:
            - message: write lastTransitionTime in RFC 3339
              rule: '!has(self.conditions) || self.conditions.all(c, c.lastTransitionTime
                == c.lastTransitionTime)'
        required:
        - spec
        type: object
    served: true
    storage: true
    subresources:
      status: {}
