package render

import (
	"encoding/json"

	"helm.sh/helm/v3/pkg/chart"
	"helm.sh/helm/v3/pkg/chartutil"
	"helm.sh/helm/v3/pkg/engine"
	"helm.sh/helm/v3/pkg/releaseutil"

	"github.com/providerhelm/provider-helm/internal/clients/helm/values"
)

func loadWithHelm3(r Request, c *chart.Chart) (*loadedChart, error) {
	given := values.Copy(r.Values)
	if err := chartutil.ProcessDependenciesWithMerge(c, given); err != nil {
		return nil, err
	}
	capabilities := chartutil.DefaultCapabilities.Copy()
	capabilities.APIVersions = r.Capabilities.APIVersions
	capabilities.KubeVersion = chartutil.KubeVersion{Version: r.Capabilities.GitVersion, Major: r.Capabilities.Major, Minor: r.Capabilities.Minor}
	capabilities.HelmVersion.Version = Helm3.full(capabilities.HelmVersion.Version)
	options := chartutil.ReleaseOptions{Name: r.Release.Name, Namespace: r.Release.Namespace, Revision: r.Revision, IsInstall: r.Install, IsUpgrade: !r.Install}
	top, err := chartutil.ToRenderValuesWithSchemaValidation(c, given, options, capabilities, true)
	if err != nil {
		return nil, err
	}
	if r.Capabilities.Partial {
		top["Capabilities"] = &partialCapabilities3{Capabilities: capabilities, APIVersions: r.Capabilities.APIVersions}
	}

	merged, _ := top["Values"].(chartutil.Values)
	l := &loadedChart{
		name: c.Name(), tree: treeOfHelm3(c), values: merged, sort: sortWithHelm3,
		execute: func(clients lookupClients) (map[string]string, error) {
			return engine.RenderWithClientProvider(c, top, clients)
		},
		encode: func() ([]byte, error) { return json.Marshal(c) },
	}
	if wanted := c.Metadata.KubeVersion; wanted != "" && !chartutil.IsCompatibleRange(wanted, capabilities.KubeVersion.String()) {
		l.unmetKubeVersion = wanted
	}
	for _, crd := range c.CRDObjects() {
		l.crds = append(l.crds, CRDFile{Name: crd.Filename, text: crd.File.Data})
	}
	return l, nil
}

func treeOfHelm3(c *chart.Chart) chartTree {
	t := chartTree{name: c.Name(), schema: c.Schema}
	for _, f := range c.Raw {
		if f.Name == chartutil.ValuesfileName {
			t.valuesFile = f.Data
		}
	}
	for _, sub := range c.Dependencies() {
		t.subcharts = append(t.subcharts, treeOfHelm3(sub))
	}
	return t
}

func sortWithHelm3(files map[string]string) ([]*document, error) {
	hooks, parts, err := releaseutil.SortManifests(files, nil, releaseutil.InstallOrder)
	var docs []*document
	for _, part := range parts {
		docs = append(docs, &document{source: part.Name, text: part.Content})
	}
	for _, h := range hooks {
		docs = append(docs, &document{source: h.Path, text: h.Manifest, hook: h})
	}
	return docs, err
}
