package source

import (
	"context"

	"github.com/providerhelm/provider-helm/internal/clients/helm/render"
	"github.com/providerhelm/provider-helm/internal/clients/helm/source/index"
	"github.com/providerhelm/provider-helm/internal/fair"
)

// expand runs work that holds much memory, in the tenant's turn and once few others do.
func (p *pull) expand(ctx context.Context, work func() error) error {
	if err := p.parsers.Acquire(ctx, fair.Ticket{Tenant: p.access.Tenant}); err != nil {
		return err
	}
	defer p.parsers.Release()
	return work()
}

// inspect is render.Inspect, in a worker if there are any.
func (p *pull) inspect(ctx context.Context, archive []byte) (render.Info, error) {
	if p.options.Workers == nil {
		return render.Inspect(archive, p.options.MaxUnpackedBytes)
	}
	return p.options.Workers.For(p.access.Tenant).Inspect(ctx, archive, p.options.MaxUnpackedBytes)
}

// readRequirements is render.ReadRequirements, in a worker if there are any.
func (p *pull) readRequirements(ctx context.Context, files render.MetadataFiles) (render.Requirements, error) {
	if p.options.Workers == nil {
		return render.ReadRequirements(files)
	}
	return p.options.Workers.For(p.access.Tenant).ReadRequirements(ctx, files)
}

// parseIndex is the excerpt's Parse, in a worker if there are any.
func (p *pull) parseIndex(ctx context.Context, e index.Excerpt) (index.Catalog, error) {
	if p.options.Workers == nil {
		return e.Parse()
	}
	return p.options.Workers.For(p.access.Tenant).ParseIndex(ctx, e)
}
