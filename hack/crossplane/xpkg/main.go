// Command xpkg builds, lints and pushes the provider's Crossplane package, with
// Crossplane's own builder and no Docker daemon.
package main

import "github.com/alecthomas/kong"

func main() {
	var cli struct {
		Build buildCommand `cmd:"" help:"Build and lint the package for one platform."`
		Push  pushCommand  `cmd:"" help:"Push packages as one multi-platform image, with Docker's stored logins."`
	}
	ctx := kong.Parse(&cli, kong.Name("xpkg"))
	ctx.FatalIfErrorf(ctx.Run())
}
