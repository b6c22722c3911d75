---
apiVersion: apiextensions.k8s.io/v1
kind: CustomResourceDefinition
metadata:
  annotations:
    controller-gen.kubebuilder.io/version: v0.23.0
  name: clusterproviderconfigs.helm.m.crossplane.io
spec:
  group: helm.m.crossplane.io
  names:
    categories:
    - crossplane
    - provider
    - helm
    kind: ClusterProviderConfig
    listKind: ClusterProviderConfigList
    plural: clusterproviderconfigs
    singular: clusterproviderconfig
  scope: Cluster
  versions:
  - additionalPrinterColumns:
    - jsonPath: .metadata.creationTimestamp
      name: AGE
      type: date
    - jsonPath: .spec.credentials.secretRef.name
      name: SECRET-NAME
      priority: 1
      type: string
    name: v1beta1
    schema:
      openAPIV3Schema:
        description: A ClusterProviderConfig says how namespaced Releases reach one
          target cluster.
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
              allowedNamespaces:
                description: |-
                  AllowedNamespaces are the names or globs of the namespaces whose Releases
                  may use this config. Unset: all. Empty: none.
                items:
                  type: string
                type: array
              chartCredentials:
                description: |-
                  ChartCredentials serve Releases that have no pullSecretRef. The longest
                  matching prefix wins. They are withheld from a Release that sets
                  plainHTTP, insecureSkipTLSVerify or caBundle.
                items:
                  description: A ChartCredential is the login for the charts under
                    one URL.
                  properties:
                    prefix:
                      description: |-
                        Prefix of the chart's URL or repository, matched on a path boundary, such
                        as oci://registry.example/team or ssh://git.example/team.
                      pattern: ^(https?|oci|ssh)://[^/]+
                      type: string
                    secretRef:
                      description: |-
                        SecretRef names a Secret with the keys username and password, or of type
                        kubernetes.io/dockerconfigjson. For Git over SSH it has the keys identity and
                        known_hosts.
                      properties:
                        name:
                          description: Name of the Secret.
                          type: string
                        namespace:
                          description: Namespace of the Secret. A namespaced ProviderConfig
                            always uses its own.
                          type: string
                      required:
                      - name
                      type: object
                  required:
                  - prefix
                  - secretRef
                  type: object
                type: array
              chartMirrors:
                description: |-
                  ChartMirrors rewrite the start of a chart's address, and of a dependency's or an archive's.
                  The longest matching prefix wins. Adding or removing one makes no revision.
                items:
                  description: A ChartMirror serves the charts under one URL from
                    another.
                  properties:
                    prefix:
                      description: Prefix of the addresses to replace, matched by
                        whole path segments.
                      pattern: ^(https?|oci|ssh)://[^/]+
                      type: string
                    replacement:
                      description: |-
                        Replacement for that prefix. It may be a registry, also for a Helm repository. Its login
                        goes into chartCredentials.
                      pattern: ^(https?://[^/@?#]+|oci://[^/@?#]+|ssh://[^/?#]+)(/[^?#]*)?$
                      type: string
                  required:
                  - prefix
                  - replacement
                  type: object
                type: array
              credentials:
                description: |-
                  Credentials is where the cluster's kubeconfig comes from.
                  InjectedIdentity is the cluster that the provider runs in.
                properties:
                  env:
                    description: |-
                      Env is a reference to an environment variable that contains credentials
                      that must be used to connect to the provider.
                    properties:
                      name:
                        description: Name is the name of an environment variable.
                        type: string
                    required:
                    - name
                    type: object
                  fs:
                    description: |-
                      Fs is a reference to a filesystem location that contains credentials that
                      must be used to connect to the provider.
                    properties:
                      path:
                        description: Path is a filesystem path.
                        type: string
                    required:
                    - path
                    type: object
                  secretRef:
                    description: |-
                      A SecretRef is a reference to a secret key that contains the credentials
                      that must be used to connect to the provider.
                    properties:
                      key:
                        description: The key to select.
                        type: string
                      name:
                        description: Name of the secret.
                        type: string
                      namespace:
                        description: Namespace of the secret.
                        type: string
                    required:
                    - key
                    - name
                    - namespace
                    type: object
                  source:
                    description: Source of the credential.
                    enum:
                    - None
                    - Secret
                    - InjectedIdentity
                    - Environment
                    - Filesystem
                    type: string
                required:
                - source
                type: object
              identity:
                description: Identity is a cloud login that supplies the kubeconfig's
                  user.
                properties:
                  aws:
                    description: AWS holds the options of the type AWSWebIdentityCredentials.
                    properties:
                      assumeRoleChain:
                        description: |-
                          AssumeRoleChain lists the roles to assume in turn, starting from the provider's own
                          identity. The last one logs in to the cluster, which may be in another account.
                        items:
                          description: An AssumeRole is one link of a chain of roles.
                          properties:
                            externalID:
                              description: ExternalID is the one that the role's trust
                                policy asks for, if any.
                              type: string
                            roleARN:
                              description: RoleARN names the role, as in arn:aws:iam::111122223333:role/deployer.
                              pattern: ^arn:[a-z-]+:iam::[0-9]{12}:role/.+$
                              type: string
                          required:
                          - roleARN
                          type: object
                        maxItems: 10
                        type: array
                    type: object
                  env:
                    description: |-
                      Env is a reference to an environment variable that contains credentials
                      that must be used to connect to the provider.
                    properties:
                      name:
                        description: Name is the name of an environment variable.
                        type: string
                    required:
                    - name
                    type: object
                  fs:
                    description: |-
                      Fs is a reference to a filesystem location that contains credentials that
                      must be used to connect to the provider.
                    properties:
                      path:
                        description: Path is a filesystem path.
                        type: string
                    required:
                    - path
                    type: object
                  secretRef:
                    description: |-
                      A SecretRef is a reference to a secret key that contains the credentials
                      that must be used to connect to the provider.
                    properties:
                      key:
                        description: The key to select.
                        type: string
                      name:
                        description: Name of the secret.
                        type: string
                      namespace:
                        description: Namespace of the secret.
                        type: string
                    required:
                    - key
                    - name
                    - namespace
                    type: object
                  source:
                    description: Source of the credential.
                    enum:
                    - None
                    - Secret
                    - InjectedIdentity
                    - Environment
                    - Filesystem
                    type: string
                  type:
                    description: Type of the login.
                    enum:
                    - GoogleApplicationCredentials
                    - AzureServicePrincipalCredentials
                    - AzureWorkloadIdentityCredentials
                    - UpboundTokens
                    - AWSWebIdentityCredentials
                    - NebiusServiceAccountCredentials
                    type: string
                required:
                - source
                - type
                type: object
                x-kubernetes-validations:
                - message: aws needs the type AWSWebIdentityCredentials
                  rule: '!has(self.aws) || self.type == ''AWSWebIdentityCredentials'''
              requireServiceAccount:
                description: RequireServiceAccount refuses Releases that set no serviceAccountName.
                type: boolean
            required:
            - credentials
            type: object
          status:
            description: Status is the observed state.
            properties:
              cluster:
                description: Cluster is unset until a Release has used this config.
                properties:
                  message:
                    description: Message says why the cluster is not reachable.
                    type: string
                  reachable:
                    description: Reachable is false while the cluster gives no answer
                      at all.
                    type: boolean
                  since:
                    description: Since is when that was first seen.
                    type: string
                  version:
                    description: Version of Kubernetes, once a deploy has asked for
                      it.
                    type: string
                required:
                - reachable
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
              users:
                description: Users of this provider configuration.
                format: int64
                type: integer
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
