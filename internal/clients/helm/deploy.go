package helm

import (
	"context"
	"fmt"
	"time"

	"github.com/pkg/errors"
	"helm.sh/helm/v3/pkg/action"
	"helm.sh/helm/v3/pkg/chart"
	"helm.sh/helm/v3/pkg/postrender"
	"helm.sh/helm/v3/pkg/release"

	"github.com/providerhelm/provider-helm/internal/clients/helm/patch"
	"github.com/providerhelm/provider-helm/internal/clients/helm/source"
	"github.com/providerhelm/provider-helm/internal/clients/helm/values"
	"github.com/providerhelm/provider-helm/internal/revision"
)

// A Deployment is what to install or upgrade to.
type Deployment struct {
	Options

	Chart   *source.Archive
	Values  values.Values
	Patches patch.Set
	// Namespace is nil when others create the namespace.
	Namespace *Namespace
	// Requested is when the deployment was asked for. Templates see APIs that are
	// at least that recent.
	Requested time.Time

	SkipCRDs, ReplaceCRDs bool
	SkipSchemaValidation  bool
	TakeOwnership         bool

	// Facts go on the new revision. If Facts.Test is pending, the revision stays
	// one that can be undone until its tests have passed.
	Facts revision.Facts
}

// A FailedError says that an action made a revision, which holds its failure.
// After any other error the release is as it was, or the revision is pending.
type FailedError struct{ error }

// Unwrap returns the failure's cause.
func (e FailedError) Unwrap() error { return e.error }

// Install installs a release that is absent, or whose installs have all failed.
func (c *Client) Install(ctx context.Context, d Deployment) error {
	return c.deploy(ctx, d, (*session).install)
}

// Upgrade upgrades a release whose last revision is not locked.
func (c *Client) Upgrade(ctx context.Context, d Deployment) error {
	return c.deploy(ctx, d, (*session).upgrade)
}

// A verb runs Helm's install or upgrade, given the records that recall loaded.
type verb func(s *session, d Deployment, ch *chart.Chart, records []*release.Release, dryRun bool) (*release.Release, error)

func (c *Client) deploy(ctx context.Context, d Deployment, run verb) error {
	s, err := c.begin(ctx, d.Options)
	if err != nil {
		return err
	}
	defer s.end()

	ch, records, err := s.prepare(d)
	if err != nil {
		return err
	}
	if err := s.installCRDs(d, ch); err != nil {
		return err
	}
	return s.revise(d.Facts, func() error {
		if d.Namespace == nil {
			return nil
		}
		return c.EnsureNamespace(s.ctx, *d.Namespace, s.History)
	}, func() error {
		_, err := run(s, d, ch, records, false)
		return err
	})
}

func (s *session) prepare(d Deployment) (*chart.Chart, []*release.Release, error) {
	ch, err := d.Chart.Load()
	if err != nil {
		return nil, nil, err
	}
	if err := s.discover(d.Requested); err != nil {
		return nil, nil, err
	}
	records, err := s.recall(s.History.Applied())
	return ch, records, err
}

func (s *session) install(d Deployment, ch *chart.Chart, _ []*release.Release, dryRun bool) (*release.Release, error) {
	if last := s.History.Last(); last.Number > 0 {
		// Helm needs only the number to go on from.
		s.driver.view = []*release.Release{{Name: s.name, Version: last.Number, Info: &release.Info{Status: release.StatusFailed}}}
	}
	a := action.NewInstall(s.cfg)
	a.ReleaseName, a.Namespace, a.Replace, a.SkipCRDs = s.name, s.namespace, true, true
	a.Timeout, a.Wait, a.DisableHooks = d.Timeout, d.Wait, d.SkipHooks
	a.SkipSchemaValidation, a.TakeOwnership = d.SkipSchemaValidation, d.TakeOwnership
	a.PostRenderer, a.DryRunOption = postRenderer(d.Patches), dryRunOption(dryRun)
	return a.Run(ch, values.Copy(d.Values))
}

func (s *session) upgrade(d Deployment, ch *chart.Chart, records []*release.Release, dryRun bool) (*release.Release, error) {
	s.driver.view = records
	if last := records[len(records)-1]; last.Info.Status != release.StatusDeployed {
		last.Info.Status = release.StatusFailed
	}
	a := action.NewUpgrade(s.cfg)
	a.Namespace, a.ResetValues = s.namespace, true
	a.Timeout, a.Wait, a.DisableHooks = d.Timeout, d.Wait, d.SkipHooks
	a.SkipSchemaValidation, a.TakeOwnership = d.SkipSchemaValidation, d.TakeOwnership
	a.PostRenderer, a.DryRunOption = postRenderer(d.Patches), dryRunOption(dryRun)
	return a.Run(s.name, ch, values.Copy(d.Values))
}

func postRenderer(p patch.Set) postrender.PostRenderer {
	if p.Empty() {
		return nil
	}
	return p
}

func dryRunOption(dryRun bool) string {
	if dryRun {
		return "server"
	}
	return "none"
}

// revise runs a Helm action that makes a revision, and stores its outcome. It
// calls before, if given, once the chart has rendered.
func (s *session) revise(f revision.Facts, before, run func() error) error {
	var made *release.Release
	s.driver.create = func(rel *release.Release) (err error) {
		if f.Adopted, err = s.kube.aim(rel.Manifest); err != nil {
			return err
		}
		if before != nil {
			if err := before(); err != nil {
				return err
			}
		}
		pending := f
		pending.TookOwnership = s.History.Live().Last().TookOwnership
		if err := s.lock.create(rel, pending); err != nil {
			return err
		}
		made = rel
		return nil
	}
	err := func() (err error) {
		defer guard(&err)
		if err := run(); err != nil {
			return err
		}
		// Helm has not asked for this if the install found no object, or made none.
		return s.kube.prune()
	}()
	if made == nil {
		return err
	}
	if err != nil {
		return s.fail(made, f, err)
	}

	made.Info.Status = release.StatusDeployed
	if f.Test != revision.TestPending {
		f.FirstInstall, f.Adopted = false, nil
	}
	if err := s.lock.release(made, f); err != nil {
		return err
	}
	s.list(s.lock.held, plain(s.kube.target))
	// The new revision is deployed first, so that no crash leaves none. What a
	// failure leaves untidy here, the next pass finds.
	ctx, cancel := s.recording()
	defer cancel()
	_ = s.tidy(ctx)
	return nil
}

// fail stores the failure of the revision that the session made.
func (s *session) fail(rel *release.Release, f revision.Facts, err error) error {
	verb := "Upgrade"
	switch {
	case f.Rollback:
		verb = "Rollback"
	case f.FirstInstall:
		verb = "Install"
	}
	description := fmt.Sprintf("%s failed: %v", verb, err)
	if cause := context.Cause(s.ctx); cause != nil {
		f.Interrupted, description = true, fmt.Sprintf("%s interrupted: %v", verb, cause)
	}
	f.TookOwnership, f.Test = s.History.Live().Last().TookOwnership, ""
	rel.SetStatus(release.StatusFailed, s.Redact(description))
	if werr := s.lock.release(rel, f); werr != nil {
		return errors.Wrapf(werr, "%s; and", description)
	}
	ctx, cancel := s.recording()
	defer cancel()
	// The next revision trims what this one could not.
	_ = s.store.Delete(ctx, s.store.Known().Excess(s.MaxHistory))
	return FailedError{err}
}

// tidy supersedes the revisions before a deployed one and trims the history.
func (s *session) tidy(ctx context.Context) error {
	if err := s.store.Delete(ctx, s.store.Known().Excess(s.MaxHistory)); err != nil {
		return err
	}
	return s.supersede(ctx)
}

func (s *session) supersede(ctx context.Context) error {
	for _, r := range s.store.Known().Stale() {
		if _, err := s.store.SetState(ctx, r, revision.Superseded, "", nil); err != nil {
			return err
		}
	}
	return nil
}
