package action

import (
	"cmp"
	"context"
	"slices"

	"github.com/pkg/errors"

	"github.com/providerhelm/provider-helm/internal/clients/helm"
	"github.com/providerhelm/provider-helm/internal/kube/manifest"
	"github.com/providerhelm/provider-helm/internal/reconcile/decide"
	"github.com/providerhelm/provider-helm/internal/reconcile/inputs"
)

// Template downloads a Release's chart, and renders a first install with no cluster. Its error and
// its warnings are redacted; the manifest is not.
func (r *Runner) Template(ctx context.Context, f *helm.Factory, in inputs.Inputs, o helm.Offline) (text string, warnings []string, err error) {
	defer func() {
		if err != nil {
			err = errors.New(in.Redactor.Clean(err.Error()))
		}
	}()
	d := in.Desired
	if err := cmp.Or(in.Err, inputs.ValidateTarget(d.Target)); err != nil || d.Goal != decide.Present {
		return "", nil, err
	}
	if refusal := d.Refusal(decide.Release{}); refusal != "" {
		return "", nil, errors.New(refusal)
	}
	x := decide.FirstInstall(d)
	chart, err := Resolve(ctx, r.Charts, in, x.Download)
	if err != nil {
		return "", nil, err
	}
	j := &job{Request: Request{Inputs: in, Decision: x, Archive: chart.Archive}}
	text, warnings, err = f.Template(ctx, manifest.Release{Namespace: d.Target.Namespace, Name: d.Target.Name}, j.deployment(), o)
	if len(in.TargetFields()) > 0 {
		warnings = append(warnings, "Each optional targetFieldRef is left out, because there is no target cluster to read it from.")
	}
	return text, in.Redactor.CleanAll(append(slices.Clip(in.Warnings), warnings...)), err
}
