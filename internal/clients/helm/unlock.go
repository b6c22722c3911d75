package helm

import (
	"context"
	"fmt"

	"github.com/providerhelm/provider-helm/internal/clients/helm/revision"
)

// Unlock marks the last revision, which was left pending or uninstalling, as
// failed, so that Helm accepts another action.
func (c *Client) Unlock(ctx context.Context, o Options) error {
	s, err := c.begin(ctx, o)
	if err != nil {
		return err
	}
	defer s.end()
	last := o.History.Last()
	f := last.Facts
	f.Process = ""
	// A first install that was being undone had really failed, and was not just interrupted.
	if last.State != revision.Uninstalling || !f.FirstInstall {
		f.Interrupted = true
	}
	_, err = c.store.SetState(ctx, last, revision.Failed, fmt.Sprintf("Interrupted while %s", last.State), &f)
	return err
}
