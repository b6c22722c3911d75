package render

import (
	"bytes"
	"encoding/json"

	"github.com/pkg/errors"
	"helm.sh/helm/v3/pkg/release"
	"helm.sh/helm/v4/pkg/chart/common"
	"helm.sh/helm/v4/pkg/chart/common/util"
	chart "helm.sh/helm/v4/pkg/chart/v2"
	"helm.sh/helm/v4/pkg/chart/v2/loader"
	chartutil "helm.sh/helm/v4/pkg/chart/v2/util"
	"helm.sh/helm/v4/pkg/engine"
	releaseutil "helm.sh/helm/v4/pkg/release/v1/util"

	"github.com/providerhelm/provider-helm/internal/clients/helm/values"
)

// loadWithHelm4 takes the same steps as loadWithHelm3. The two Helms share no types.
func loadWithHelm4(r Request) (*loadedChart, error) {
	c, err := loader.LoadArchive(bytes.NewReader(r.Archive))
	if err != nil {
		return nil, err
	}
	// The CLI checks this before it chooses a loader.
	if v := c.Metadata.APIVersion; v != chart.APIVersionV1 && v != chart.APIVersionV2 {
		return nil, errors.Errorf("the chart has apiVersion %.20q, and Helm 4 installs only v1 and v2: correct its Chart.yaml, or set helmVersion to 3", v)
	}
	given := values.Copy(r.Values)
	if err := chartutil.ProcessDependencies(c, given); err != nil {
		return nil, err
	}
	capabilities := common.DefaultCapabilities.Copy()
	capabilities.APIVersions = r.Capabilities.APIVersions
	capabilities.KubeVersion = common.KubeVersion{Version: r.Capabilities.GitVersion, Major: r.Capabilities.Major, Minor: r.Capabilities.Minor}
	if r.Capabilities.Offline {
		// Helm 4 disregards a suffix such as -eks-1a2b3c in the flag's version, but not in a cluster's.
		parsed, err := common.ParseKubeVersion(r.Capabilities.GitVersion)
		if err != nil {
			return nil, err
		}
		capabilities.KubeVersion = *parsed
	}
	capabilities.HelmVersion.Version = Helm4.full(capabilities.HelmVersion.Version)
	options := common.ReleaseOptions{Name: r.Release.Name, Namespace: r.Release.Namespace, Revision: r.Revision, IsInstall: r.Install, IsUpgrade: !r.Install}
	top, err := util.ToRenderValuesWithSchemaValidation(c, given, options, capabilities, true)
	if err != nil {
		return nil, err
	}
	if r.Capabilities.Partial {
		top["Capabilities"] = &partialCapabilities4{Capabilities: capabilities, APIVersions: r.Capabilities.APIVersions}
	}

	merged, _ := top["Values"].(common.Values)
	l := &loadedChart{
		name: c.Name(), tree: treeOfHelm4(c), values: merged, sort: sortWithHelm4,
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

func treeOfHelm4(c *chart.Chart) chartTree {
	t := chartTree{name: c.Name(), schema: c.Schema}
	for _, sub := range c.Dependencies() {
		t.subcharts = append(t.subcharts, treeOfHelm4(sub))
	}
	return t
}

func sortWithHelm4(files map[string]string) ([]*document, error) {
	hooks, parts, err := releaseutil.SortManifests(files, nil, releaseutil.InstallOrder)
	var docs []*document
	for _, part := range parts {
		docs = append(docs, &document{source: part.Name, text: part.Content})
	}
	for _, h := range hooks {
		docs = append(docs, &document{source: h.Path, text: h.Manifest, hook: &Hook{
			Name: h.Name, Kind: h.Kind, Path: h.Path, Weight: h.Weight,
			Events:            convert[release.HookEvent](h.Events),
			DeletePolicies:    convert[release.HookDeletePolicy](h.DeletePolicies),
			OutputLogPolicies: convert[release.HookOutputLogPolicy](h.OutputLogPolicies),
		}})
	}
	return docs, err
}

func convert[To, From ~string](in []From) []To {
	out := make([]To, len(in))
	for i, s := range in {
		out[i] = To(s)
	}
	return out
}
