---
apiVersion: apiextensions.k8s.io/v1
kind: CustomResourceDefinition
metadata:
  annotations:
    controller-gen.kubebuilder.io/version: v0.23.0
  name: upgradebudgets.helm.m.crossplane.io
spec:
  group: helm.m.crossplane.io
  names:
    categories:
    - crossplane
    - helm
    kind: UpgradeBudget
    listKind: UpgradeBudgetList
    plural: upgradebudgets
    singular: upgradebudget
  scope: Cluster
  versions:
  - additionalPrinterColumns:
    - jsonPath: .status.places
      name: MAX
      type: integer
    - jsonPath: .status.selected
      name: SELECTED
      type: integer
    - jsonPath: .status.waiting
      name: WAITING
      type: integer
    - jsonPath: .status.taken
      name: TAKEN
      type: integer
    - jsonPath: .status.conditions[?(@.type=='Ready')].message
      name: STATUS
      type: string
    - jsonPath: .metadata.creationTimestamp
      name: AGE
      type: date
    name: v1beta1
    schema:
      openAPIV3Schema:
        description: |-
          An UpgradeBudget bounds how many Releases may be upgrading, or have failed to, at one time. A
          Release that it selects takes a place before it upgrades, and gives it back once it has been
          healthy with the change for the soak. So a bad change reaches at most maxUnavailable Releases.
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
            description: Spec says which Releases share the budget, and how large
              it is.
            properties:
              maxUnavailable:
                anyOf:
                - type: integer
                - type: string
                description: |-
                  MaxUnavailable is the number of places, or a percentage of the selected Releases such as
                  "10%", which is rounded up. 0 is a freeze.
                x-kubernetes-int-or-string: true
                x-kubernetes-validations:
                - message: write a number from 0 to 1000000 without quotes, or a percentage
                    such as 10%
                  rule: 'type(self) == int ? self >= 0 && self <= 1000000 : self.matches(''^(100|[1-9]?[0-9])%$'')'
              namespaces:
                description: |-
                  Namespaces limits it to the Releases in these, by names or globs such as team-*. Default:
                  all namespaces, and the cluster-scoped Releases.
                items:
                  maxLength: 253
                  type: string
                maxItems: 256
                type: array
              selector:
                description: Selector selects Releases of both kinds by their labels.
                  An empty one selects all.
                properties:
                  matchExpressions:
                    description: matchExpressions is a list of label selector requirements.
                      The requirements are ANDed.
                    items:
                      description: |-
                        A label selector requirement is a selector that contains values, a key, and an operator that
                        relates the key and values.
                      properties:
                        key:
                          description: key is the label key that the selector applies
                            to.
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
              soak:
                description: 'Soak is how long a Release must be healthy with a change
                  to give its place back. Default: 10s.'
                maxLength: 32
                pattern: ^([0-9]+(\.[0-9]+)?(ms|s|m|h))+$
                type: string
                x-kubernetes-validations:
                - message: write a number and a unit (s, m or h), such as 300s or
                    1h30m
                  rule: self.matches('^([0-9]+([.][0-9]+)?(ms|s|m|h))+$')
            required:
            - maxUnavailable
            - selector
            type: object
          status:
            description: Status says who holds its places.
            properties:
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
              holders:
                description: Holders are the Releases that have a place, oldest first.
                items:
                  description: A Holder is a Release that has a place in a budget.
                  properties:
                    name:
                      description: Name of the Release.
                      type: string
                    namespace:
                      description: Namespace of the Release. Unset for a cluster-scoped
                        one.
                      type: string
                    since:
                      description: Since is when it got the place.
                      type: string
                    state:
                      description: State is Upgrading, Soaking or Failed.
                      type: string
                    ticket:
                      description: Ticket is that of the claim in the Release's status.
                      type: string
                  required:
                  - name
                  - since
                  - state
                  - ticket
                  type: object
                type: array
              places:
                description: Places is maxUnavailable as a number.
                type: integer
              selected:
                description: Selected counts the Releases that share the budget.
                type: integer
              taken:
                description: Taken counts the holders.
                type: integer
              waiting:
                description: Waiting counts those that could upgrade but for a place.
                type: integer
            type: object
        required:
        - spec
        type: object
    served: true
    storage: true
    subresources:
      status: {}
