package helm

import (
	"context"
	"encoding/json"
	"fmt"
	"slices"
	"time"

	"github.com/pkg/errors"
	helmtime "helm.sh/helm/v3/pkg/time"
	kerrors "k8s.io/apimachinery/pkg/api/errors"

	"github.com/providerhelm/provider-helm/internal/chart/source"
	"github.com/providerhelm/provider-helm/internal/clients/helm/patch"
	"github.com/providerhelm/provider-helm/internal/clients/helm/render"
	"github.com/providerhelm/provider-helm/internal/clients/helm/revision"
	"github.com/providerhelm/provider-helm/internal/clients/helm/storage"
	"github.com/providerhelm/provider-helm/internal/clients/helm/values"
	"github.com/providerhelm/provider-helm/internal/kube/manifest"
	"github.com/providerhelm/provider-helm/internal/redact"
)

// A Deployment is what to install or upgrade to.
type Deployment struct {
	Options

	Engine revision.Engine
	Chart  *source.Archive
	Values values.Values
	// ValuesFiles is as in render.Request.
	ValuesFiles    []string
	Patches        patch.Set
	CommonMetadata manifest.Metadata
	// Secrets are the scalars of Values and Patches that came from Secrets. OnSecrets, if set, is
	// told of the secret text in a rendering before anything can quote it.
	Secrets   []string
	OnSecrets func(redact.Found)
	// Namespace is the metadata of the release's namespace, or nil when others create it.
	Namespace *manifest.Metadata
	// Requested is when the deployment was asked for. Templates see APIs that are
	// at least that recent.
	Requested time.Time

	// Refreshed is true if the chart has changed under an unchanged reference.
	Refreshed bool

	SkipCRDs, ReplaceCRDs bool
	SkipSchemaValidation  bool
	TakeOwnership         bool

	// Facts go on the new revision. If Facts.Test is pending, the revision stays
	// one that can be undone until its tests have passed.
	Facts revision.Facts
	// BaseFacts, if set, replace the facts of the deployed revision before an upgrade
	// makes the new one, so that a rollback to that revision carries them.
	BaseFacts *revision.Facts
}

// Install installs a release that is absent, or whose installs have all failed.
func (c *Client) Install(ctx context.Context, d Deployment) error {
	return c.deploy(ctx, d, installing)
}

// Upgrade upgrades a release whose last revision is not locked.
func (c *Client) Upgrade(ctx context.Context, d Deployment) error { return c.deploy(ctx, d, upgrading) }

// deploy takes a watch's word for the history, unlike other actions. Should the watch be behind, a
// record turns out to have changed, or the new revision's number to be taken.
func (c *Client) deploy(ctx context.Context, d Deployment, v verb) error {
	if err := c.awaitSlot(d.Options); err != nil {
		return err
	}
	if !c.watch.Current(d.History) {
		if err := c.checkHistory(ctx, d.Options); err != nil {
			return err
		}
	}
	s := c.newSession(ctx, d.Options)
	defer s.end()
	err := s.deploy(d, v)
	if doubt := kerrors.IsNotFound(err) || kerrors.IsAlreadyExists(err); doubt && s.lock.held.Number == 0 && errors.Is(c.checkHistory(ctx, d.Options), ErrStale) {
		return ErrStale
	}
	return err
}

func (s *session) deploy(d Deployment, v verb) error {
	ch, err := s.prepareDeploy(d, v)
	if err != nil {
		return err
	}
	if d.Namespace != nil {
		if err := s.EnsureNamespace(s.ctx, *d.Namespace, s.History); err != nil {
			return err
		}
	}
	if base, ok := s.History.Deployed(); ok && d.BaseFacts != nil {
		if _, err := s.store.Label(s.ctx, base, *d.BaseFacts); err != nil {
			return err
		}
	}
	return s.revise(ch)
}

// prepareDeploy writes the chart's missing CRDs, renders it, and returns the change to make.
func (s *session) prepareDeploy(d Deployment, v verb) (ch change, err error) {
	request, err := s.request(d, v == installing)
	if err != nil {
		return ch, err
	}
	// Discovery may have stalled.
	if err := s.acquireSlot(); err != nil {
		return ch, err
	}
	inv, err := s.loadInventory(s.History.Applied())
	if err != nil {
		return ch, err
	}
	if slices.ContainsFunc(s.History.Applied(), func(r revision.Revision) bool { return !s.loaded[r.Number].IsOf(r) }) {
		if err := s.checkHistory(s.ctx, s.Options); err != nil {
			return ch, err
		}
	}
	var crds []*manifest.Object
	if crds, request.Capabilities, err = s.ensureCRDs(d, request); err != nil {
		return ch, err
	}
	rendered, err := s.render(d, request)
	if err != nil {
		return ch, err
	}
	if ch, err = s.prepare(d, v, inv, crds, rendered); err != nil {
		return ch, err
	}
	err = s.dropFor(d, request, &ch)
	return ch, err
}

// dropFor is drop for a deployment. It spares a CRD that has moved to a crds folder, and refuses
// an empty chart that nobody has asked for.
func (s *session) dropFor(d Deployment, r render.Request, ch *change) error {
	if d.Refreshed && len(ch.objects) == 0 && len(ch.inventory.objects) > 0 {
		return errors.Errorf("a refresh has found %s %s, which renders no object, so deploying it would delete all: mend the chart, or name that version or commit in the spec", d.Chart.Name, d.Chart.Version)
	}
	if err := s.drop(ch); err != nil {
		return err
	}
	moved, err := s.inCRDFolders(d, r, ch.obsolete)
	ch.obsolete = without(ch.obsolete, moved)
	return err
}

// prepare turns what a chart rendered into a change, and refuses one that cannot work.
func (s *session) prepare(d Deployment, v verb, inv *inventory, crds []*manifest.Object, rendered *render.Result) (ch change, err error) {
	ch = s.newChange(v, d.Engine, inv)
	ch.facts, ch.takeOwnership, ch.warnings = d.Facts, d.TakeOwnership, rendered.Warnings
	if err := checkOnImmutable(rendered.Objects); err != nil {
		return ch, err
	}
	for _, v := range rendered.IgnoredValues {
		ch.facts.IgnoredValues = append(ch.facts.IgnoredValues, s.Redact(v.Path))
	}
	ch.ignoredValues = rendered.IgnoredValueWarnings()
	s.mark(rendered.Objects)
	if s.isDry() {
		// The CRDs have not been written, so only they say which of their kinds have a namespace.
		_, err = s.setNamespaces(s.ctx, slices.Concat(crds, rendered.Objects))
	} else {
		err = s.setServedNamespaces(s.ctx, rendered.Objects)
	}
	if err != nil {
		return ch, err
	}
	var repeated []manifest.Ref
	ch.objects, repeated = manifest.Distinct(rendered.Objects)
	ch.autoscaled = scaleTargets(ch.objects)
	for _, o := range repeated {
		ch.warnings = append(ch.warnings, fmt.Sprintf("The chart renders %s more than once, and only the last is applied.", o))
	}

	if ch.record, err = s.newRecord(d, v, inv, rendered); err != nil {
		return ch, err
	}
	if err := s.checkHooks(ch.record, v.before, v.after); err != nil {
		return ch, err
	}
	if err := s.readNew(&ch, ch.objects); err != nil {
		return ch, err
	}
	ch.facts.Adopted = encodeAdopted(rendered.Objects, func(id manifest.ID) bool {
		_, listed := inv.objects[id]
		// A retained object is the release's own, so undoing this revision retains it again.
		existed := !listed && ch.found[id] != nil && !s.wasRetained(id)
		return inv.adopted[id] || existed
	})
	return ch, nil
}

func (s *session) newRecord(d Deployment, v verb, inv *inventory, rendered *render.Result) (*storage.Record, error) {
	chart, err := storage.NewChart(rendered.Chart)
	if err != nil {
		return nil, err
	}
	// The revision's summary keeps this for good, and a pointer into rendered would keep all of that too.
	secrets := rendered.Secrets
	now := helmtime.Now()
	r := &storage.Record{
		Chart: chart, Manifest: rendered.Manifest, Hooks: rendered.Hooks, Secrets: &secrets,
		Info: &storage.Info{FirstDeployed: now, LastDeployed: now, Notes: rendered.Notes, Description: "Initial install underway"},
	}
	if v == upgrading {
		r.Info.FirstDeployed, r.Info.Description, r.Labels = inv.records[0].Info.FirstDeployed, "Preparing upgrade", inv.last().Labels
	}
	if len(d.Values) > 0 {
		r.Config, err = json.Marshal(d.Values)
	}
	return r, errors.Wrap(err, "cannot encode the values")
}
