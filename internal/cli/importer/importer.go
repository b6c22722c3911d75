// Package importer writes the manifests of Releases that adopt a cluster's Helm releases with no
// new revision. It only reads the cluster.
package importer

import (
	"cmp"
	"context"
	"fmt"
	"slices"
	"strings"
	"sync/atomic"

	"github.com/pkg/errors"
	"golang.org/x/sync/errgroup"

	"github.com/providerhelm/provider-helm/internal/clients/helm"
	"github.com/providerhelm/provider-helm/internal/clients/helm/revision"
	"github.com/providerhelm/provider-helm/internal/clients/helm/storage"
	"github.com/providerhelm/provider-helm/internal/kube/cluster"
	"github.com/providerhelm/provider-helm/internal/kube/manifest"
	"github.com/providerhelm/provider-helm/internal/reconcile/action"
	"github.com/providerhelm/provider-helm/internal/reconcile/decide"
	"github.com/providerhelm/provider-helm/internal/reconcile/inputs"
)

const workers = 4

// An Importer reads one cluster.
type Importer struct {
	Conn    *cluster.Connection
	Helm    *helm.Factory
	Actions *action.Runner
	Inputs  inputs.Options
	Form    Form
	// Sources are where to look for the chart of a release that is not Flux's.
	Sources []Source
	// Progress is told how many releases are done. It is called from several goroutines.
	Progress func(done, total int)
}

// A Result is the import of one Helm release.
type Result struct {
	manifest.Release
	// Manifest holds the Release and its Secret, unless Err says why there is none.
	Manifest string
	Err      error
	// Notes say what could not be carried over or checked.
	Notes []string
}

// Import imports the named releases of a namespace. Without names it takes all that are
// installed, and without a namespace those of every one.
func (i *Importer) Import(ctx context.Context, namespace string, names []string) ([]Result, error) {
	releases, err := storage.Releases(ctx, i.Conn, namespace)
	if err != nil {
		return nil, err
	}
	for _, name := range names {
		if !slices.ContainsFunc(releases, func(r manifest.Release) bool { return r.Name == name }) {
			return nil, errors.Errorf("there is no Helm release %s in %s", name, cmp.Or(namespace, "any namespace"))
		}
	}
	releases = slices.DeleteFunc(releases, func(r manifest.Release) bool { return len(names) > 0 && !slices.Contains(names, r.Name) })
	flux, err := readFlux(ctx, i.Conn, namespace)
	if err != nil {
		return nil, err
	}

	results := make([]Result, len(releases))
	var done atomic.Int64
	var g errgroup.Group
	g.SetLimit(workers)
	for n, r := range releases {
		g.Go(func() error {
			one := &release{Importer: i, Result: Result{Release: r}, flux: flux, named: len(names) > 0}
			if one.Err = one.run(ctx); one.Err != nil {
				one.Notes = nil
			}
			results[n] = one.Result
			i.Progress(int(done.Add(1)), len(releases))
			return nil
		})
	}
	_ = g.Wait()
	if err := i.addNamespaces(ctx, results); err != nil {
		return nil, err
	}
	return slices.DeleteFunc(results, func(r Result) bool { return len(names) == 0 && errors.Is(r.Err, errUninstalled) }), nil
}

var errUninstalled = errors.New("it is uninstalled")

// A release is one that is being imported.
type release struct {
	*Importer
	Result
	flux flux
	// named is true if the user has asked for it by its name.
	named bool

	client  *helm.Client
	history revision.History
	record  *storage.Summary
	// chart and objects are those of the last revision.
	chart   *storage.Chart
	objects []*manifest.Object
}

func (r *release) note(format string, args ...any) {
	r.Notes = append(r.Notes, fmt.Sprintf(format, args...))
}

func (r *release) run(ctx context.Context) (err error) {
	r.client = r.Helm.Open(r.Conn, r.Namespace, r.Namespace, r.Name, func() {})
	defer r.client.Close()
	if r.history, err = r.client.ReadHistory(ctx); err != nil {
		return err
	}
	last := r.history.Last()
	switch {
	case r.history.Absent():
		return errUninstalled
	case last.State != revision.Deployed:
		return errors.Errorf("revision %d is %s, so adopting it would make another: upgrade it or roll it back first", last.Number, last.State)
	case r.history.Owner() != "" && !r.named:
		return errors.New("a Release has it already: if that Release is gone, name the Helm release to import it")
	case r.history.Owner() != "":
		// The label outlives a Release that was orphaned, or lost with its control plane.
		r.note("a Release has had it: apply this one only if that Release is gone")
	}
	if r.record, err = r.client.Summary(ctx, last); err != nil {
		return err
	}
	if r.record.Corrupt != "" {
		return errors.New(r.record.Corrupt)
	}
	stored, err := r.client.Record(ctx, last)
	if err != nil {
		return err
	}
	r.chart = stored.Chart
	if r.objects, err = r.client.Manifest(ctx, last); err != nil {
		return err
	}
	forms := valueForms(stored.Config, r.record.ValuesHash)

	if hr := r.flux.find(r.Release); hr != nil {
		return r.fromFlux(ctx, hr, forms)
	}
	if name := fluxOrigin(r.objects); name != "" {
		r.note("not carried over: the settings of Flux's HelmRelease %s, which was not found on this cluster", name)
	}
	best, causes := r.search(ctx, draft{}, r.pinned(r.Sources), forms)
	if best == nil {
		return r.errNoSource(causes)
	}
	return r.accept(best)
}

// engine is how the last revision was rendered and applied.
func (r *release) engine() revision.Engine {
	return revision.EngineOf(r.history.Last().Facts, r.record.ApplyMethod)
}

// pinned returns sources that name the deployed chart and version.
func (r *release) pinned(sources []Source) []Source {
	sources = slices.Clone(sources)
	for i := range sources {
		sources[i].Chart.Name, sources[i].Chart.Version = r.record.Chart, r.record.Version
	}
	return sources
}

func (r *release) errNoSource(causes []string) error {
	return errors.Errorf("no source was found for the chart %s %s: name one with --repository, or with helm repo add%s",
		r.record.Chart, r.record.Version, strings.Join(append([]string{""}, causes...), "\n  "))
}

// A trial is a draft whose chart has been rendered.
type trial struct {
	draft
	in inputs.Inputs
	// unexplained are the objects that it does not render as they are deployed, and renderErr is
	// why it does not render at all.
	unexplained []manifest.Ref
	renderErr   error
}

func (t *trial) betterThan(other *trial) bool {
	return other == nil || t.renderErr == nil && (other.renderErr != nil || len(t.unexplained) < len(other.unexplained))
}

// search returns the source and the form of values that come closest to the deployed manifest.
// Names and versions are not enough, because two repositories can have different charts of one name.
func (r *release) search(ctx context.Context, d draft, sources []Source, forms []valueForm) (best *trial, causes []string) {
	for _, d.source = range sources {
		for _, d.values = range forms {
			t, err := r.try(ctx, d)
			if err != nil {
				causes = append(causes, err.Error())
				break
			}
			if t.renderErr == nil && len(t.unexplained) == 0 {
				return t, nil
			}
			if t.betterThan(best) {
				best = t
			}
		}
	}
	return best, causes
}

func (r *release) try(ctx context.Context, d draft) (*trial, error) {
	in, err := r.inputsOf(ctx, d)
	if err != nil {
		return nil, err
	}
	x := decide.FirstInstall(in.Desired)
	chart, err := action.Resolve(ctx, r.Actions.Charts, in, x.Download)
	if err != nil {
		return nil, err
	}
	if got := chart.Archive; got.Name != r.record.Chart || !sameVersion(got.Version, r.record.Version, in.Params.Chart.RefreshInterval != "") {
		return nil, errors.Errorf("%s gives %s %s", in.Chart, got.Name, got.Version)
	}
	t := &trial{draft: d, in: in}
	x.Release, x.Engine = &decide.Release{History: r.history}, r.engine()
	t.unexplained, t.renderErr = r.unexplained(ctx, action.Request{Inputs: in, Decision: x, Archive: chart.Archive})
	return t, nil
}

// sameVersion ignores the digest or commit that Flux adds to a chart's version. A chart that is
// refreshed would be upgraded over that difference.
func sameVersion(got, deployed string, refreshed bool) bool {
	return got == deployed || !refreshed && withoutBuild(got) == withoutBuild(deployed)
}

func withoutBuild(version string) string {
	version, _, _ = strings.Cut(version, "+")
	return version
}

// accept makes a trial the result.
func (r *release) accept(t *trial) (err error) {
	if t.renderErr != nil {
		r.note("its chart cannot be rendered now, so the next upgrade may fail: %s", t.in.Redactor.Clean(t.renderErr.Error()))
	}
	if len(t.unexplained) > 0 {
		var names []string
		for _, ref := range t.unexplained {
			names = append(names, ref.String())
		}
		advice := "If a post-renderer did that, add patches before the next upgrade undoes it"
		if t.fromFlux {
			advice = "The next upgrade will change that: look for the cause in the other warnings, or in a source that has changed since"
		}
		r.note("the chart does not render %s as deployed. %s", manifest.SomePaths(names), advice)
	}
	if t.fromFlux {
		t.imported = t.in.Desired.ImportKey(r.history.Last().UID)
	}
	r.Manifest, err = r.Form.write(r.Release, t.draft)
	return err
}
