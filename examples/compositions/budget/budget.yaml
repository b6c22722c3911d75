# An edit of the Composition reaches five claims at a time. If it is bad, it reaches no more.
apiVersion: helm.m.crossplane.io/v1beta1
kind: UpgradeBudget
metadata:
  name: podinfo
spec:
  selector:
    matchLabels: {example.org/app: podinfo}
  maxUnavailable: 5
  soak: 2m
