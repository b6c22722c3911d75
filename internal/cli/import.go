package cli

import (
	"cmp"
	"context"
	"fmt"
	"os"
	"strings"

	"github.com/alecthomas/kingpin/v2"
	xpv2 "github.com/crossplane/crossplane/apis/v2/core/v2"

	"github.com/providerhelm/provider-helm/apis/common"
	"github.com/providerhelm/provider-helm/internal/cli/importer"
	"github.com/providerhelm/provider-helm/internal/reconcile/inputs"
)

const importHelp = `Applying the output makes no revision. It holds each release's values, and any login to its chart's
host, in a Secret. A chart is looked for in Flux's HelmRelease, then in --repository, then in the
repositories of helm repo add. Standard error says what was left out. It exits 1 if a release was.

Examples:
  provider import --context production -A > releases.yaml
  provider import -n shop web --repository oci://registry.example/charts
  provider import -n shop --scope Namespaced --provider-config production | kubectl --context control-plane apply -f -
`

func defineImport(c *kingpin.CmdClause) command {
	f, conn, form := &flags{}, &connection{}, importer.Form{}
	names := c.Arg("names", "Helm releases to import. Default: all.").Strings()
	conn.register(c, "the cluster that has the Helm releases", "Namespace of the Helm releases. Default: the context's.")
	everywhere := c.Flag("all-namespaces", "Import from every namespace.").Short('A').Bool()
	repositories := c.Flag("repository", "A Helm repository or an oci:// path to look for charts in. Can be repeated.").PlaceHolder("URL").Strings()
	plainHTTP := c.Flag("plain-http", "Talk to those registries without TLS.").Bool()
	scope := c.Flag("scope", "Kind of Release to print: Cluster or Namespaced.").Default("Cluster").Enum("Cluster", "Namespaced")
	c.Flag("output-namespace", "Namespace of the Secrets and namespaced Releases. Default: crossplane-system, or for Namespaced the Helm release's.").PlaceHolder("NAME").StringVar(&form.Namespace)
	c.Flag("provider-config", "ProviderConfig that reaches the cluster.").Default(importer.DefaultConfig).StringVar(&form.Config.Name)
	c.Flag("provider-config-kind", "Its kind, for Namespaced: ClusterProviderConfig or ProviderConfig.").Default("ClusterProviderConfig").EnumVar(&form.Config.Kind, "ClusterProviderConfig", "ProviderConfig")
	deletion := c.Flag("deletion-policy", "Whether deleting a Release uninstalls: Orphan or Delete.").Default("Orphan").Enum("Orphan", "Delete")
	f.register(c.Flag, useCharts)

	return func(ctx context.Context) (int, error) {
		cfg, namespace, err := conn.open()
		if err != nil {
			return exitError, err
		}
		o, err := f.quietOptions(cfg)
		if err != nil {
			return exitError, err
		}
		if form.Scope, form.Delete = inputs.Cluster, *deletion == "Delete"; *scope == "Namespaced" {
			form.Scope = inputs.Namespaced
		}
		i := &importer.Importer{Helm: o.Pass.Clusters.Helm, Actions: o.Pass.Actions, Inputs: o.Pass.Inputs, Form: form, Progress: showProgress}
		for _, url := range *repositories {
			i.Sources = append(i.Sources, importer.Source{Chart: common.Chart{Repository: url}, PlainHTTP: *plainHTTP && strings.HasPrefix(url, "oci://")})
		}
		known, err := importer.HelmSources()
		if err != nil {
			return exitError, err
		}
		i.Sources = append(i.Sources, known...)
		own := common.ProviderConfigSpec{Credentials: common.ProviderCredentials{Source: xpv2.CredentialsSourceInjectedIdentity}}
		if i.Conn, err = o.Pass.Clusters.Connections.Connect(ctx, own, "", "", nil); err != nil {
			return exitError, err
		}
		defer i.Conn.Release()
		if *everywhere {
			namespace = ""
		}
		results, err := i.Import(ctx, namespace, *names)
		if err != nil {
			return exitError, err
		}
		return printImports(results, namespace)
	}
}

func printImports(results []importer.Result, namespace string) (int, error) {
	code := exitUnchanged
	if len(results) == 0 {
		fmt.Fprintf(os.Stderr, "No Helm release was found in %s.\n", cmp.Or(namespace, "any namespace"))
	}
	for _, r := range results {
		if _, err := fmt.Print(r.Manifest); err != nil {
			return exitError, err
		}
		if r.Err != nil {
			code = exitError
			fmt.Fprintf(os.Stderr, "Left out %s/%s: %v\n", r.Namespace, r.Name, r.Err)
		}
		for _, note := range r.Notes {
			fmt.Fprintf(os.Stderr, "Warning: %s/%s: %s\n", r.Namespace, r.Name, note)
		}
	}
	return code, nil
}
