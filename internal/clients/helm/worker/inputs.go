package worker

import (
	"context"

	"github.com/pkg/errors"

	"github.com/providerhelm/provider-helm/internal/chart/index"
	"github.com/providerhelm/provider-helm/internal/clients/helm/patch"
	"github.com/providerhelm/provider-helm/internal/clients/helm/values"
	"github.com/providerhelm/provider-helm/internal/kube/manifest"
)

// Inputs are a Release's values or patches, not yet parsed.
type Inputs struct {
	Values  []values.Document
	Sets    []values.Set
	Options values.Options
	Patches []values.Document
}

// Afford calls parse, which parses the inputs in this process, unless that would cost too much. If
// they are large, a worker tries it first, and only one parse of large inputs runs at a time.
func (p *Pool) Afford(ctx context.Context, in Inputs, parse func()) error {
	if in.areCheap() {
		parse()
		return nil
	}
	if _, err := p.do(ctx, job{Inputs: &in}, Outside{}); err != nil {
		return p.blame("parsing them", err)
	}
	if err := p.largeParses.Acquire(ctx, p.turn); err != nil {
		return err
	}
	defer p.largeParses.Release()
	parse()
	return nil
}

func (in Inputs) areCheap() bool {
	var texts []string
	for _, docs := range [][]values.Document{in.Values, in.Patches} {
		for _, d := range docs {
			texts = append(texts, string(d.Data))
		}
	}
	for _, s := range in.Sets {
		texts = append(texts, s.Value)
	}
	return manifest.IsCheap(texts...)
}

// fit parses the inputs as the provider would, and measures what it would keep. It leaves errors for the provider to find.
func (in Inputs) fit(l Limits) bool {
	_, _, _, _ = patch.Parse(in.Patches)
	composed, _, _ := values.Compose(in.Values, in.Sets, in.Options)
	return manifest.SizeOf(composed) <= l.MaxHeld()
}

// ParseIndex is the excerpt's Parse.
func (p *Pool) ParseIndex(ctx context.Context, e index.Excerpt) (index.Catalog, error) {
	result, err := p.do(ctx, job{Index: &e}, Outside{})
	if result.NotSplit {
		return nil, index.ErrNotSplit
	}
	return result.Catalog, p.blame("parsing it", err)
}

// blame rewords a LimitError, which speaks of a chart and its templates, for other work.
func (p *Pool) blame(work string, err error) error {
	switch {
	case errors.Is(err, p.limits.timeError()):
		return p.limits.parseTimeError(work)
	case errors.As(err, &LimitError{}):
		return p.limits.parseMemoryError(work)
	}
	return err
}
