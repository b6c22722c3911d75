package helm

import (
	"context"
	"fmt"
	"slices"
	"strings"

	"github.com/providerhelm/provider-helm/internal/clients/helm/render"
	"github.com/providerhelm/provider-helm/internal/clients/helm/worker"
	"github.com/providerhelm/provider-helm/internal/kube/manifest"
)

// Offline stands in for a cluster, as the flags of helm template do.
type Offline struct {
	// KubeVersion is such as 1.34.0. If empty, it is the one that this program was built for.
	KubeVersion string
	// APIVersions are served beside Kubernetes' own.
	APIVersions []string
	IncludeCRDs bool
}

// Template returns what helm template prints for a deployment. Each lookup finds nothing.
func (f *Factory) Template(ctx context.Context, r manifest.Release, d Deployment, o Offline) (text string, warnings []string, err error) {
	request, err := d.request(r, 1, true)
	if err != nil {
		return "", nil, err
	}
	if request.Capabilities, err = request.Version.OfflineCapabilities(o.KubeVersion, o.APIVersions); err != nil {
		return "", nil, err
	}
	outside := worker.Outside{Schema: d.Chart.Schema, Lookup: func(context.Context, render.Lookup) ([]byte, error) { return nil, nil }}
	var out strings.Builder
	const document = "---\n# Source: %s\n%s\n"
	if o.IncludeCRDs && !d.SkipCRDs {
		files, err := f.Workers.CRDs(ctx, request, nil, outside)
		if err != nil {
			return "", nil, err
		}
		for _, file := range files {
			crds, err := manifest.Format(file.Objects)
			if err != nil {
				return "", nil, err
			}
			fmt.Fprintf(&out, document, file.Name, crds)
		}
	}
	result, err := renderIn(ctx, f.Workers, request, outside)
	if err != nil {
		return "", nil, err
	}
	fmt.Fprintln(&out, strings.TrimSpace(result.Manifest))
	for _, h := range result.Hooks {
		if !d.SkipHooks {
			fmt.Fprintf(&out, document, h.Path, h.Manifest)
		}
	}
	return out.String(), slices.Concat(result.Warnings, result.IgnoredValueWarnings()), nil
}
