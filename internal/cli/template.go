package cli

import (
	"cmp"
	"context"
	"fmt"
	"os"
	"strings"

	"github.com/alecthomas/kingpin/v2"
	"k8s.io/client-go/rest"

	"github.com/providerhelm/provider-helm/internal/cli/files"
	"github.com/providerhelm/provider-helm/internal/clients/helm"
	"github.com/providerhelm/provider-helm/internal/reconcile/inputs"
)

const templateHelp = `The output is that of helm template, with patches and commonMetadata applied. It includes the
values of Secrets. The files must hold the Secrets and ConfigMaps that the Releases name. A targetFieldRef
needs a cluster: use diff, or make it optional.

Examples:
  provider template -f release.yaml -f values-secret.yaml
  provider template -f releases/ --kube-version 1.34.0 -a monitoring.coreos.com/v1
  crossplane render xr.yaml composition.yaml functions.yaml | provider template -f -
`

const fileNamespaceHelp = "Namespace of the objects in the files that name none."

// registerFiles defines kubectl's flags for reading manifests. The result reads them.
func registerFiles(c *kingpin.CmdClause) func(namespace string) (*files.Set, error) {
	options := registerPaths(c)
	return func(namespace string) (*files.Set, error) { return files.Read(options(namespace)) }
}

// registerPaths is registerFiles for a command that reads the files itself.
func registerPaths(c *kingpin.CmdClause) func(namespace string) files.Options {
	paths := c.Flag("filename", "A file, a folder, or - for standard input. Can be repeated.").Short('f').PlaceHolder("PATH").Required().Strings()
	recursive := c.Flag("recursive", "Also read the folders within a folder.").Short('R').Bool()
	return func(namespace string) files.Options {
		o := files.Options{Recursive: *recursive, Namespace: namespace}
		for _, path := range *paths {
			// The flag parser turns a lone dash into nothing.
			o.Paths = append(o.Paths, cmp.Or(path, files.Stdin))
		}
		return o
	}
}

func defineTemplate(c *kingpin.CmdClause) command {
	f, offline, read := &flags{}, helm.Offline{}, registerFiles(c)
	namespace := c.Flag("namespace", fileNamespaceHelp).Short('n').Default("default").String()
	c.Flag("kube-version", "Kubernetes version that charts see. Default: the one that this program was built for.").PlaceHolder("VERSION").StringVar(&offline.KubeVersion)
	apis := c.Flag("api-versions", "APIs that charts see beside Kubernetes' own. Can be repeated, or joined with commas.").Short('a').PlaceHolder("GROUP/VERSION").Strings()
	c.Flag("include-crds", "Also print the charts' crds folders.").BoolVar(&offline.IncludeCRDs)
	f.register(c.Flag, useCharts)

	return func(ctx context.Context) (int, error) {
		for _, list := range *apis {
			offline.APIVersions = append(offline.APIVersions, strings.Split(list, ",")...)
		}
		set, err := read(*namespace)
		if err != nil {
			return exitError, err
		}
		o, err := f.quietOptions(&rest.Config{})
		if err != nil {
			return exitError, err
		}
		code := exitUnchanged
		for i := range set.Wanted {
			r := set.Named(i)
			showProgress(i, len(set.Wanted))
			in := inputs.New(r, inputs.Read(ctx, set, r, o.Pass.Inputs, nil), o.Pass.Inputs)
			text, warnings, err := o.Pass.Actions.Template(ctx, o.Pass.Clusters.Helm, in, offline)
			showProgress(len(set.Wanted), len(set.Wanted))
			if err != nil {
				code = exitError
				fmt.Fprintf(os.Stderr, "Error: %s (%s): %v\n", r, set.Place(i), err)
			}
			if _, err := fmt.Print(text); err != nil {
				return exitError, err
			}
			for _, w := range warnings {
				fmt.Fprintf(os.Stderr, "Warning: %s: %s\n", r, w)
			}
		}
		return code, nil
	}
}
