package action

import (
	"cmp"
	"context"
	"slices"

	"github.com/pkg/errors"

	"github.com/providerhelm/provider-helm/apis/common"
	"github.com/providerhelm/provider-helm/internal/chart/source"
	"github.com/providerhelm/provider-helm/internal/clients/helm"
	"github.com/providerhelm/provider-helm/internal/clients/helm/plan"
	"github.com/providerhelm/provider-helm/internal/kube/manifest"
	"github.com/providerhelm/provider-helm/internal/reconcile/decide"
	"github.com/providerhelm/provider-helm/internal/reconcile/inputs"
	"github.com/providerhelm/provider-helm/internal/redact"
)

// Template downloads a Release's chart, and renders a first install with no cluster. Its error and
// its warnings are redacted; the manifest is not.
func (r *Runner) Template(ctx context.Context, f *helm.Factory, in inputs.Inputs, o helm.Offline) (text string, warnings []string, err error) {
	defer func() {
		if err != nil {
			err = errors.New(in.Redactor.Clean(err.Error()))
		}
	}()
	j, err := r.firstInstall(ctx, in)
	if j == nil {
		return "", nil, err
	}
	text, warnings, err = f.Template(ctx, j.release(), j.deployment(), o)
	if len(in.TargetFields()) > 0 {
		warnings = append(warnings, "Each optional targetFieldRef is left out, because there is no target cluster to read it from.")
	}
	return text, in.Redactor.CleanAll(append(slices.Clip(in.Warnings), warnings...)), err
}

// PreviewOffline is Preview for a first install on a cluster that cannot be asked. chart is set once it
// has been downloaded. There is none, and no error, if the Release is not to be installed.
func (r *Runner) PreviewOffline(ctx context.Context, f *helm.Factory, in inputs.Inputs) (p plan.Plan, secrets redact.Found, chart *source.Archive, err error) {
	j, err := r.firstInstall(ctx, in)
	if j == nil {
		return p, secrets, nil, err
	}
	p, err = f.PreviewOffline(ctx, j.release(), j.deployment())
	return j.withHooks(p, common.OperationInstall), j.rendered, j.Archive, err
}

// firstInstall downloads a Release's chart, and returns a job that has no cluster. It returns nil
// on an error, and for a Release that is not to be installed.
func (r *Runner) firstInstall(ctx context.Context, in inputs.Inputs) (*job, error) {
	d := in.Desired
	if err := cmp.Or(in.Err, inputs.ValidateTarget(d.Target)); err != nil || d.Goal != decide.Present {
		return nil, err
	}
	if refusal := d.Refusal(decide.Release{}); refusal != "" {
		return nil, errors.New(refusal)
	}
	x := decide.FirstInstall(d)
	chart, err := Resolve(ctx, r.Charts, in, x.Download)
	if err != nil {
		return nil, err
	}
	return &job{Request: Request{Inputs: in, Decision: x, Archive: chart.Archive}}, nil
}

func (j *job) release() manifest.Release {
	place := j.Decision.Release.Place
	return manifest.Release{Namespace: place.Namespace, Name: place.Name}
}
