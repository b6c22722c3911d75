package helm

import (
	"context"
	"slices"
	"strings"

	"github.com/pkg/errors"
	kerrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/providerhelm/provider-helm/internal/clients/helm/plan"
	"github.com/providerhelm/provider-helm/internal/clients/helm/storage"
	"github.com/providerhelm/provider-helm/internal/kube/apply"
	"github.com/providerhelm/provider-helm/internal/kube/manifest"
)

// The previews run an action's own steps dry. They write nothing to the target, and run no hook.

// A Preview is the deployment to preview.
type Preview struct {
	Deployment
	Install bool
	// Replaces is the release that a move uninstalls first, if any.
	Replaces manifest.Release
	// AfterOwnHooks is true if hooks of the Release's own run first, which may make what the chart needs.
	AfterOwnHooks bool
}

// PreviewDeploy previews an install or an upgrade.
func (c *Client) PreviewDeploy(ctx context.Context, p Preview) (plan.Plan, error) {
	return c.dryRun(ctx, p.Options, func(s *session) error {
		ch, err := s.preparePreview(p)
		if err != nil {
			return err
		}
		if p.Namespace != nil {
			if err := s.forecastNamespace(*p.Namespace, ch.objects); err != nil {
				return err
			}
		}
		return s.execute(ch)
	})
}

func (s *session) preparePreview(p Preview) (change, error) {
	v := upgrading
	if p.Install {
		v = installing
	}
	ch, err := s.prepareDeploy(p.Deployment, v)
	if p.Replaces != (manifest.Release{}) {
		ch.replaces = s.uninstallOf(p.Replaces)
	}
	s.forecast.afterOwnHooks = p.AfterOwnHooks
	s.forecast.Warnings = slices.Concat(ch.warnings, ch.ignoredValues)
	return ch, err
}

// CheckMove returns what would fail the deployment once the release that it replaces is uninstalled.
// Unlike a preview, it is made with the credential that deploys, so a write that is denied counts.
func (c *Client) CheckMove(ctx context.Context, p Preview) error {
	var denied []string
	predicted, err := c.dryRun(ctx, p.Options, func(s *session) error {
		ch, err := s.preparePreview(p)
		if err != nil {
			return err
		}
		s.setPending(ch.record, ch.verb, ch.engine)
		if err := s.dryRunRecord(p.Deployment, ch.record); err != nil {
			return err
		}
		err = s.execute(ch)
		denied = s.forecast.denied
		return err
	})
	switch {
	case err != nil:
		return err
	case len(predicted.Objects) > 0 && predicted.Objects[0].Refusal != "":
		return errors.New(predicted.Objects[0].Refusal)
	case len(denied) > 0:
		return errors.New(slices.Min(denied))
	default:
		return nil
	}
}

// dryRunRecord checks that the record could be stored, and so that the release's
// namespace exists or may be created. It needs no right to read Namespaces.
func (s *session) dryRunRecord(d Deployment, record *storage.Record) error {
	dryRun := []string{metav1.DryRunAll}
	switch err := s.store.DryRunCreate(s.ctx, record, d.Facts); {
	case kerrors.IsNotFound(err) && d.Namespace == nil:
		return errors.Errorf("the namespace %s does not exist: create it, or unset skipCreateNamespace", s.release.Namespace)
	case kerrors.IsNotFound(err):
		if err := s.createNamespace(s.ctx, dryRun); err != nil {
			return err
		}
		s.forecast.newNamespaces = append(s.forecast.newNamespaces, s.release.Namespace)
	case err != nil && !apply.InUse(err):
		return err
	}
	if d.Namespace == nil {
		return nil
	}
	_, err := s.applyNamespaceMetadata(s.ctx, *d.Namespace, s.History, dryRun)
	return err
}

// PreviewRollback previews a rollback to the revision with the given number.
func (c *Client) PreviewRollback(ctx context.Context, o Options, to int) (plan.Plan, error) {
	return c.dryRun(ctx, o, func(s *session) error {
		ch, err := s.prepareRollback(to, o.History.Last().Facts)
		if err != nil {
			return err
		}
		return s.execute(ch)
	})
}

// PreviewUninstall previews an uninstall.
func (c *Client) PreviewUninstall(ctx context.Context, r Removal) (plan.Plan, error) {
	return c.dryRun(ctx, r.Options, func(s *session) error {
		ch, err := s.prepareUninstall(r)
		if err != nil {
			return err
		}
		s.forecast.Warnings = ch.warnings
		return s.uninstall(r, ch)
	})
}

// PreviewAdopt previews an adoption, which changes at most the namespace's metadata.
func (c *Client) PreviewAdopt(ctx context.Context, o Options, ns manifest.Metadata) (plan.Plan, error) {
	return c.dryRun(ctx, o, func(s *session) error { return s.forecastNamespace(ns, nil) })
}

// dryRun runs an action in a session that writes nothing and waits for nothing, and returns what it would do.
func (c *Client) dryRun(ctx context.Context, o Options, action func(*session) error) (plan.Plan, error) {
	f := &forecast{}
	o.Wait = false
	o.Warn = func(reason, message string) {
		// The plan itself shows what the other warnings say.
		if reason == ReasonObjectsSkipped {
			f.Warnings = append(f.Warnings, strings.Split(message, "\n")...)
		}
	}
	s, err := c.begin(ctx, o)
	if err != nil {
		return plan.Plan{}, err
	}
	s.forecast = f
	err = action(s)
	if s.end(); err != nil {
		return plan.Plan{}, err
	}
	for _, r := range s.retained.byID {
		name := manifest.Ref(r.Object).Object()
		f.Include(plan.Object{Action: plan.Retain, Before: name, After: name, Reason: r.Explain()})
	}
	f.Sort()
	return f.Plan, nil
}
