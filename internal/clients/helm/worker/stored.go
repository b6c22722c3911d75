package worker

import (
	"context"
	"encoding/json"

	"github.com/pkg/errors"

	"github.com/providerhelm/provider-helm/internal/clients/helm/render"
	"github.com/providerhelm/provider-helm/internal/clients/helm/storage/envelope"
	"github.com/providerhelm/provider-helm/internal/kube/manifest"
)

// Parse is manifest.Parse for a stored manifest or hook, which anyone may have written.
func (p *Pool) Parse(ctx context.Context, text string) ([]*manifest.Object, error) {
	if manifest.IsCheap(text) {
		return manifest.Parse(text)
	}
	result, err := p.do(ctx, job{Manifest: &text}, Outside{})
	return result.Objects, p.blame("parsing it", err)
}

// CheckRecord returns a LimitError if the provider cannot afford to decode the data of a Helm
// record, or to hold the objects of its manifest and hooks. If the data is not JSON in Helm's
// encoding, the error is a ChartError.
func (p *Pool) CheckRecord(ctx context.Context, data []byte) error {
	_, err := p.do(ctx, job{Record: &data}, Outside{})
	if errors.Is(err, p.limits.sizeError()) {
		return p.limits.recordError()
	}
	return p.blame("decoding it", err)
}

// recordFits decodes a record as the provider would, and measures the result.
func recordFits(data []byte, l Limits) (bool, error) {
	plain, err := envelope.Open(data, l.MaxRecord())
	if errors.Is(err, envelope.ErrTooLarge) {
		return false, nil
	}
	if err != nil {
		return false, err
	}
	if !json.Valid(plain) {
		return false, errors.New("it is not a release in JSON")
	}
	// Decoding goes on after a field of the wrong type, so the result counts despite an error.
	var whole any
	_ = json.Unmarshal(plain, &whole)
	if manifest.SizeOf(whole) > l.MaxHeld() {
		return false, nil
	}
	var record struct {
		Manifest string
		Hooks    []*render.Hook
	}
	_ = json.Unmarshal(plain, &record)
	size := parsedSize(record.Manifest)
	for _, h := range record.Hooks {
		if h != nil && size <= l.MaxHeld() {
			size += parsedSize(h.Manifest)
		}
	}
	return size <= l.MaxHeld(), nil
}
