package source

import (
	"context"

	"github.com/providerhelm/provider-helm/internal/chart/index"
	"github.com/providerhelm/provider-helm/internal/chart/loader"
	"github.com/providerhelm/provider-helm/internal/schedule/fair"
)

// expand runs work that holds much memory, in the tenant's turn and once few others do.
func (p *pull) expand(ctx context.Context, work func() error) error {
	if err := p.parsers.Acquire(ctx, fair.Ticket{Tenant: p.access.Tenant}); err != nil {
		return err
	}
	defer p.parsers.Release()
	return work()
}

// A Parser reads what a host has sent. The provider's does so in a worker, under limits on memory and time.
type Parser interface {
	Inspect(ctx context.Context, archive []byte, maxUnpacked int64) (loader.Info, error)
	ReadRequirements(ctx context.Context, files loader.MetadataFiles) (loader.Requirements, error)
	ParseIndex(ctx context.Context, e index.Excerpt) (index.Catalog, error)
}

// inProcess is a Parser with no limits.
type inProcess struct{}

func (inProcess) Inspect(_ context.Context, archive []byte, maxUnpacked int64) (loader.Info, error) {
	return loader.Inspect(archive, maxUnpacked)
}

func (inProcess) ReadRequirements(_ context.Context, files loader.MetadataFiles) (loader.Requirements, error) {
	return loader.ReadRequirements(files)
}

func (inProcess) ParseIndex(_ context.Context, e index.Excerpt) (index.Catalog, error) {
	return e.Parse()
}

func (p *pull) parser() Parser { return p.options.ParserFor(p.access.Tenant) }
