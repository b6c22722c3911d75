package helm

import (
	"context"
	"fmt"
	"slices"
	"strings"

	"github.com/pkg/errors"
	"helm.sh/helm/v3/pkg/release"

	"github.com/providerhelm/provider-helm/internal/clients/helm/plan"
	"github.com/providerhelm/provider-helm/internal/clients/helm/render"
	"github.com/providerhelm/provider-helm/internal/clients/helm/storage"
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
	crdFiles, result, err := f.renderOffline(ctx, r, d, o)
	if err != nil {
		return "", nil, err
	}
	var out strings.Builder
	const document = "---\n# Source: %s\n%s\n"
	for _, file := range crdFiles {
		crds, err := manifest.Format(file.Objects)
		if err != nil {
			return "", nil, err
		}
		fmt.Fprintf(&out, document, file.Name, crds)
	}
	fmt.Fprintln(&out, strings.TrimSpace(result.Manifest))
	for _, h := range result.Hooks {
		if !d.SkipHooks {
			fmt.Fprintf(&out, document, h.Path, h.Manifest)
		}
	}
	return out.String(), slices.Concat(result.Warnings, result.IgnoredValueWarnings()), nil
}

// PreviewOffline previews a first install on a cluster that cannot be asked, and is taken to be empty.
func (f *Factory) PreviewOffline(ctx context.Context, r manifest.Release, d Deployment) (p plan.Plan, err error) {
	crdFiles, result, err := f.renderOffline(ctx, r, d, Offline{IncludeCRDs: true})
	if err != nil {
		return p, err
	}
	d.OnSecrets(result.Secrets)
	objs, _ := manifest.Distinct(result.Objects)
	for _, file := range crdFiles {
		objs = append(objs, file.Objects...)
	}
	for _, o := range objs {
		p.Include(plan.Object{Action: plan.Add, After: o, Unchecked: "its cluster was not asked"})
	}
	p.Sort()
	p.Warnings = slices.Concat(result.Warnings, result.IgnoredValueWarnings())
	if d.SkipHooks {
		return p, nil
	}
	for _, event := range []release.HookEvent{installing.before, installing.after} {
		for _, h := range hooksOf(&storage.Record{Hooks: result.Hooks}, event) {
			objs, err := f.Workers.Parse(ctx, h.Manifest)
			if err != nil {
				return p, errors.Wrap(err, h.Path)
			}
			p.Hooks = append(p.Hooks, plan.Hook{Event: string(event), Kind: h.Kind, Name: h.Name, Objects: objs})
		}
	}
	return p, nil
}

func (f *Factory) renderOffline(ctx context.Context, r manifest.Release, d Deployment, o Offline) (crds []render.CRDFile, _ *render.Result, err error) {
	request, err := d.request(r, 1, true)
	if err != nil {
		return nil, nil, err
	}
	if request.Capabilities, err = request.Version.OfflineCapabilities(o.KubeVersion, o.APIVersions); err != nil {
		return nil, nil, err
	}
	outside := worker.Outside{Schema: d.Chart.Schema, Lookup: func(context.Context, render.Lookup) ([]byte, error) { return nil, nil }}
	if o.IncludeCRDs && !d.SkipCRDs {
		if crds, err = f.Workers.CRDs(ctx, request, nil, outside); err != nil {
			return nil, nil, err
		}
	}
	result, err := renderIn(ctx, f.Workers, request, outside)
	return crds, result, err
}
