package helm

import (
	"context"
	"slices"

	"github.com/pkg/errors"
	"helm.sh/helm/v3/pkg/action"

	"github.com/providerhelm/provider-helm/internal/revision"
)

// Rollback makes a revision like the one numbered to, and removes what the
// revisions since have added. The new one has that revision's facts about the
// chart and patches, and the rest from f.
func (c *Client) Rollback(ctx context.Context, o Options, to int, f revision.Facts) error {
	s, err := c.begin(ctx, o)
	if err != nil {
		return err
	}
	defer s.end()

	live := o.History.Live()
	i := slices.IndexFunc(live, func(r revision.Revision) bool { return r.Number == to })
	if i < 0 {
		return errors.Errorf("revision %d is no longer in the history", to)
	}
	if s.driver.view, err = s.recall(live[i:]); err != nil {
		return err
	}
	old := live[i].Facts
	f.Source, f.Origin, f.Content, f.Digest, f.Patches = old.Source, old.Origin, old.Content, old.Digest, old.Patches
	f.Force, f.TookOwnership, f.Namespace = old.Force, old.TookOwnership, live.Last().Namespace
	f.Rollback, f.Base = true, to

	return s.revise(f, nil, func() error {
		a := action.NewRollback(s.cfg)
		a.Version, a.Timeout, a.Wait, a.DisableHooks = to, o.Timeout, o.Wait, o.SkipHooks
		return a.Run(c.name)
	})
}
