package helm

import (
	"context"
	"fmt"
	"slices"

	"github.com/pkg/errors"
	helmtime "helm.sh/helm/v3/pkg/time"

	"github.com/providerhelm/provider-helm/internal/clients/helm/revision"
	"github.com/providerhelm/provider-helm/internal/clients/helm/storage"
	"github.com/providerhelm/provider-helm/internal/kube/manifest"
)

// Rollback makes a revision like the one numbered to, applied by that one's method,
// and removes what the revisions since have added. The new one has that revision's
// facts about what was rendered, and the rest from f.
func (c *Client) Rollback(ctx context.Context, o Options, to int, f revision.Facts) error {
	s, err := c.begin(ctx, o)
	if err != nil {
		return err
	}
	defer s.end()
	ch, err := s.prepareRollback(to, f)
	if err != nil {
		return err
	}
	return s.revise(ch)
}

func (s *session) prepareRollback(to int, f revision.Facts) (ch change, err error) {
	live := s.History.Live()
	source, kept := live.CopyOf(to)
	if !kept {
		return ch, errors.Errorf("revision %d is no longer in the history", to)
	}
	i := slices.IndexFunc(live, func(r revision.Revision) bool { return r.Number == source.Number })
	inv, err := s.loadInventory(live[i:])
	if err != nil {
		return ch, err
	}
	old, target := source.Facts, inv.records[0]
	f.Source, f.Origin, f.Content, f.Digest, f.Patches, f.Metadata = old.Source, old.Origin, old.Content, old.Digest, old.Patches, old.Metadata
	f.Address, f.Dependencies, f.ValuesFiles = old.Address, old.Dependencies, old.ValuesFiles
	f.Force, f.TookOwnership, f.Namespace = old.Force, old.TookOwnership, live.Last().Namespace
	f.Rollback, f.Base, f.Commit, f.IgnoredValues = true, to, old.Commit, old.IgnoredValues

	ch = s.newChange(rollingBack, revision.EngineOf(old, target.ApplyMethod), inv)
	ch.facts = f
	ch.record = &storage.Record{
		Chart: target.Chart, Config: target.Config, Manifest: target.Manifest, Hooks: target.Hooks, Labels: target.Labels, Secrets: target.Secrets,
		Info: &storage.Info{
			FirstDeployed: inv.last().Info.FirstDeployed, LastDeployed: helmtime.Now(),
			Notes: target.Info.Notes, Description: fmt.Sprintf("Rollback to %d", to),
		},
	}
	if ch.engine.Helm == 4 {
		ch.record.Info.RollbackRevision = to
	}
	if ch.objects, _, err = s.parseStored(s.ctx, target.Manifest); err != nil {
		return ch, err
	}
	ch.objects, _ = manifest.Distinct(ch.objects)
	ch.autoscaled = scaleTargets(ch.objects)
	if applied := s.History.Applied(); source.Number < applied[0].Number {
		// Someone may have used the name of an object that the release has dropped since.
		if ch.present, err = s.loadInventory(applied); err != nil {
			return ch, err
		}
		if err := s.readNew(&ch, s.served(ch.objects)); err != nil {
			return ch, err
		}
	}
	err = s.drop(&ch)
	return ch, err
}
