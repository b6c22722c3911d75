# Installs this provider under the name that Configurations depend on.
apiVersion: pkg.crossplane.io/v1beta1
kind: ImageConfig
metadata:
  name: provider-helm
spec:
  matchImages:
    - prefix: xpkg.upbound.io/upbound/provider-helm
    - prefix: xpkg.upbound.io/crossplane-contrib/provider-helm
    - prefix: xpkg.crossplane.io/crossplane-contrib/provider-helm
  rewriteImage:
    prefix: ghcr.io/my-org/provider-helm
---
apiVersion: pkg.crossplane.io/v1
kind: Provider
metadata:
  # If you have a Provider for Helm already, use its name. Otherwise use the name that Crossplane gives
  # the dependency, so that it cannot make a second: the path of the package, with a dash for the slash.
  name: upbound-provider-helm
spec:
  # The name that your Configuration depends on, and a tag of yours that meets its constraint.
  package: xpkg.upbound.io/upbound/provider-helm:v1.5.0
