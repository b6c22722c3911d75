package helm

import (
	"context"
	"fmt"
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
	unlocked := last.Unlocked()
	_, err = c.store.SetState(ctx, last, unlocked.State, fmt.Sprintf("Interrupted while %s", last.State), &unlocked.Facts)
	return err
}
