// Command provider is the Crossplane provider for Helm releases.
package main

import "github.com/providerhelm/provider-helm/internal/cli"

// version is stamped in when a package is built.
var version string

func main() { cli.Main(version) }
