// Command provider is the Crossplane provider for Helm releases.
package main

import (
	"os"
	"runtime/debug"

	"github.com/alecthomas/kingpin/v2"
	ctrl "sigs.k8s.io/controller-runtime"
)

// version is stamped in when a package is built.
var version string

func main() {
	if info, ok := debug.ReadBuildInfo(); ok && version == "" {
		version = info.Main.Version
	}
	app := kingpin.New("provider-helm", "Keeps Helm releases in the state that Release objects describe.").DefaultEnvars().Version(version)
	// A variable of this name often holds the package's tag.
	app.VersionFlag.NoEnvar()
	f := &flags{}
	f.register(app)
	app.Command("run", "Run the provider.").Default()
	kingpin.MustParse(app.Parse(os.Args[1:]))

	app.FatalIfError(run(ctrl.SetupSignalHandler(), f), "")
}
