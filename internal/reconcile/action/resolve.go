package action

import (
	"context"

	"github.com/pkg/errors"

	"github.com/providerhelm/provider-helm/apis/common"
	"github.com/providerhelm/provider-helm/internal/chart/reference"
	"github.com/providerhelm/provider-helm/internal/chart/source"
	"github.com/providerhelm/provider-helm/internal/clients/helm/revision"
	"github.com/providerhelm/provider-helm/internal/reconcile/decide"
	"github.com/providerhelm/provider-helm/internal/reconcile/inputs"
	"github.com/providerhelm/provider-helm/internal/redact"
)

func (j *job) resolve(ctx context.Context) (err error) {
	j.task.result, err = Resolve(ctx, j.charts, j.Inputs, j.Decision.Download)
	return err
}

// Resolve downloads a chart. Its error does not show the login that was used.
func Resolve(ctx context.Context, charts *source.Fetcher, in inputs.Inputs, d decide.Download) (Result, error) {
	if in.AccessErr != nil {
		return Result{}, in.AccessErr
	}
	access := in.Access
	access.Tenant = in.Tenant()
	var a *source.Archive
	var ref reference.Reference
	var err error
	for _, ref = range d.Candidates {
		a, err = charts.Fetch(ctx, ref, access, d.NotBefore)
		if !errors.Is(err, reference.ErrNotFound) {
			break
		}
		if ref.ID() != in.Chart.ID() {
			err = errors.Wrap(err, "the chart that is kept is gone; to move on, set the annotation crossplane.io/reconcile-requested-at")
		}
	}
	if err != nil {
		return Result{}, redacted{error: err, text: redact.New(in.Access.Secrets()...).String(err.Error())}
	}
	chart := &decide.Chart{
		Name: a.Name, Version: a.Version, Content: revision.Hash(a.Content), Digest: a.Digest, Commit: a.Commit,
		Address: a.Source, Dependencies: a.Dependencies, Published: a.Published,
		Refreshed: d.Refresh, Chosen: ref.Ranged(), Newer: newerVersion(ref, a.TooNew),
	}
	if a.OwnContent != "" {
		chart.OwnContent = revision.Hash(a.OwnContent)
	}
	return Result{Result: decide.Result{Chart: chart}, Archive: a}, nil
}

func newerVersion(ref reference.Reference, held reference.TooNew) *common.NewerVersion {
	switch {
	case held.Version != "":
		return &common.NewerVersion{
			Version: held.Version, Published: common.At(held.Published), Until: common.At(ref.OldEnoughAt(held.Published)), Undated: held.Undated,
		}
	case len(held.Undated) > 0:
		return &common.NewerVersion{Undated: held.Undated}
	}
	return nil
}

// A redacted error has the type of its cause, and other text.
type redacted struct {
	error
	text string
}

func (r redacted) Error() string { return r.text }
func (r redacted) Unwrap() error { return r.error }
