package action

import (
	"cmp"
	"context"
	"slices"

	kerrors "k8s.io/apimachinery/pkg/api/errors"

	"github.com/providerhelm/provider-helm/internal/chart/reference"
	"github.com/providerhelm/provider-helm/internal/chart/source"
	"github.com/providerhelm/provider-helm/internal/clients/helm"
	"github.com/providerhelm/provider-helm/internal/clients/helm/revision"
	"github.com/providerhelm/provider-helm/internal/clients/helm/storage"
	"github.com/providerhelm/provider-helm/internal/clients/helm/values"
	"github.com/providerhelm/provider-helm/internal/reconcile/decide"
	"github.com/providerhelm/provider-helm/internal/reconcile/inputs"
	"github.com/providerhelm/provider-helm/internal/redact"
)

// redactor hides the secrets of the inputs, and of all that the job has read or rendered so far.
func (j *job) redactor() inputs.Redactor { return *cmp.Or(j.extended.Load(), &j.Seen.Redactor) }

// hide extends the redactor by the secrets of a rendering.
func (j *job) hide(found redact.Found) {
	j.rendered = j.rendered.With(found)
	j.extended.Store(new(j.redactor().With(found)))
}

// hideRevisions extends the redactor by the secrets of the stored revisions that the action touches.
func (j *job) hideRevisions(ctx context.Context) error {
	for _, t := range j.touched() {
		j.op.ReleaseWhile(t.client.Connection().Stalled)
		record, err := t.client.Summary(ctx, t.Revision)
		if kerrors.IsNotFound(err) {
			// The action will find that its history is out of date.
			continue
		}
		if err != nil {
			return err
		}
		j.extended.Store(new(j.redactor().WithRevision(record, j.Inputs.Content)))
		if restored := j.Decision.Action == decide.Rollback && t.Number == j.Decision.Revision; restored && record.Secrets == nil {
			// A rollback applies the revision anew. It must work even if the chart no longer renders.
			_, _ = j.search(ctx, t, record, j.Inputs, nil, secretValues(record, j.Inputs))
		}
	}
	return nil
}

// A touchedRevision is one whose objects an action can name or show.
type touchedRevision struct {
	revision.Revision
	client  *helm.Client
	history revision.History
}

// touched returns the revisions that may have been applied, and those that a rollback passes or returns to.
func (j *job) touched() (all []touchedRevision) {
	x := j.Decision
	if !slices.Contains([]decide.Action{decide.Install, decide.Upgrade, decide.Rollback, decide.Uninstall, decide.Undo, decide.DryRun, decide.Plan}, x.Action) {
		return nil
	}
	releases := []decide.Release{*x.Release}
	if x.Action == decide.DryRun {
		releases = append(releases, j.Seen.Wanted)
	}
	for _, r := range releases {
		applied := r.History.Applied()
		for _, rev := range r.History.Live() {
			rolledBackOver := x.Action == decide.Rollback && rev.Number >= x.Revision
			if rolledBackOver || rev.Number >= applied[0].Number {
				all = append(all, touchedRevision{Revision: rev, client: j.Seen.Client(r.Place), history: r.History})
			}
		}
	}
	return all
}

// StoredSecrets returns the secret text of the revisions that a preview of the request can show.
// stored is the Release before the change, or nil. It writes nothing to the target.
func (r *Runner) StoredSecrets(ctx context.Context, req Request, stored *inputs.Inputs) (all redact.Found, err error) {
	specs := []inputs.Inputs{req.Inputs}
	if stored != nil {
		specs = []inputs.Inputs{*stored, req.Inputs}
	}
	err = r.do(ctx, req.Seen.Client(req.Decision.Release.Place), req, func(ctx context.Context, j *job) error {
		for _, t := range j.touched() {
			record, err := t.client.Summary(ctx, t.Revision)
			if err != nil {
				return err
			}
			var secrets []string
			for _, in := range specs {
				secrets = append(secrets, secretValues(record, in)...)
			}
			if record.Secrets != nil {
				all = all.With(*record.Secrets)
				if record.Secrets.Covers(values.Among(record.Values, secrets)) {
					continue
				}
			} else if stored != nil {
				// Nothing says where a value came from, so any that the stored spec no longer gives may be a Secret's.
				secrets = append(secrets, values.Lost(record.Values, stored.Values)...)
			}
			found, err := j.search(ctx, t, record, specs[0], r.chartOf(ctx, specs, t.Revision, record), secrets)
			if err != nil {
				return err
			}
			all = all.With(found)
		}
		return nil
	})
	return all, err
}

// secretValues returns those of some inputs, and what a record has in their places.
func secretValues(record *storage.Summary, in inputs.Inputs) []string {
	given := in.Redactor.Secrets()
	return slices.Concat(given, values.Former(record.Values, in.Values, given))
}

// search finds the secret text of a stored revision, and extends the redactor by it. A record does
// not hold its patches, so they are those of in. chart may be nil.
func (j *job) search(ctx context.Context, t touchedRevision, record *storage.Summary, in inputs.Inputs, chart *source.Archive, secrets []string) (redact.Found, error) {
	d := j.deployment()
	d.History, d.Engine = t.history, revision.EngineOf(t.Facts, record.ApplyMethod)
	d.Chart, d.Values, d.Secrets = chart, record.Values, secrets
	d.Patches, d.CommonMetadata, d.ValuesFiles = in.Patches, in.Metadata, nil
	if t.ValuesFiles == in.Desired.Labels.ValuesFiles {
		d.ValuesFiles = in.ValuesFiles
	}
	return t.client.FindSecrets(ctx, d, t.Revision)
}

// chartOf downloads a revision's chart from where one of the specs points, or returns nil. The record's
// own copy lacks the subcharts.
func (r *Runner) chartOf(ctx context.Context, specs []inputs.Inputs, rev revision.Revision, record *storage.Summary) *source.Archive {
	for _, in := range specs {
		c := in.Params.Chart
		spec := reference.Spec{URL: c.URL, Repository: c.Repository, Name: c.Name, Version: record.Version, Digest: rev.Digest}
		if c.Git != nil {
			spec = reference.Spec{Git: reference.GitSpec{URL: c.Git.URL, Ref: cmp.Or(rev.Commit, c.Git.Ref), Path: c.Git.Path}}
		}
		ref, err := reference.Parse(spec)
		if err != nil {
			continue
		}
		got, err := Resolve(ctx, r.Charts, in, decide.Download{Candidates: []reference.Reference{ref}})
		if err == nil && got.Chart.Name == record.Chart && got.Chart.Version == record.Version {
			return got.Archive
		}
	}
	return nil
}
