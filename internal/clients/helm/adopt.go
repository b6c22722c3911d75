package helm

import (
	"context"

	"github.com/providerhelm/provider-helm/internal/clients/helm/revision"
	"github.com/providerhelm/provider-helm/internal/kube/manifest"
)

// Adopt writes f on the last revision, which is deployed, and supersedes any
// before it. It makes no revision. ns is nil when others keep the namespace.
func (c *Client) Adopt(ctx context.Context, o Options, f revision.Facts, ns *manifest.Metadata) error {
	s, err := c.begin(ctx, o)
	if err != nil {
		return err
	}
	defer s.end()
	if ns != nil {
		if err := c.EnsureNamespace(ctx, *ns, o.History); err != nil {
			return err
		}
	}
	if _, err := c.store.Label(ctx, o.History.Last(), f); err != nil {
		return err
	}
	return s.supersede(ctx)
}
