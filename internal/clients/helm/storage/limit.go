package storage

import (
	"context"
	"strings"

	"github.com/pkg/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/providerhelm/provider-helm/internal/clients/helm/revision"
	"github.com/providerhelm/provider-helm/internal/clients/helm/storage/envelope"
	"github.com/providerhelm/provider-helm/internal/clients/helm/worker"
	"github.com/providerhelm/provider-helm/internal/kube/manifest"
)

// Whoever can write a Secret in a release's namespace can write a record, and one of 1 MiB can decode
// to gigabytes. So a worker decodes it first, unless it is too small to cost much. Most records are.
const (
	// maxSmallRecord bounds the JSON of a small record, and maxSmallFields all of it but the chart,
	// which is kept as text.
	maxSmallRecord = 2 << 20
	maxSmallFields = 128 << 10
)

// decoders bounds how many records this process decodes at once. Each takes a few times its size meanwhile.
var decoders = make(chan struct{}, 2)

// A corruptError says why a record cannot be decoded.
type corruptError struct{ error }

// unreadable reports whether an error lies in the record, so that trying again is of no use.
func unreadable(err error) bool {
	return errors.As(err, &corruptError{}) || errors.As(err, &worker.ChartError{}) || errors.As(err, &worker.LimitError{})
}

// decode returns the record in a Secret's data. known says that the data has passed the limits before.
func (s *Store) decode(ctx context.Context, data []byte, known bool) (*Record, error) {
	if !known {
		if r, err := decodeSmall(data); !errors.Is(err, envelope.ErrTooLarge) {
			return r, err
		}
		if err := s.workers.CheckRecord(ctx, data); err != nil {
			return nil, err
		}
	}
	return decodeWithin(data, s.maxRecord(), s.maxRecord())
}

// decodeSmall returns envelope.ErrTooLarge for a record that a worker has to check.
func decodeSmall(data []byte) (*Record, error) {
	r, err := decodeWithin(data, maxSmallRecord, maxSmallFields)
	if err != nil {
		return nil, err
	}
	texts := []string{r.Manifest}
	for _, h := range r.Hooks {
		texts = append(texts, h.Manifest)
	}
	if !manifest.IsCheap(texts...) {
		return nil, envelope.ErrTooLarge
	}
	return r, nil
}

func decodeWithin(data []byte, maxRecord, maxFields int64) (*Record, error) {
	decoders <- struct{}{}
	defer func() { <-decoders }()
	doc, err := unpack(data, maxRecord)
	if errors.Is(err, envelope.ErrTooLarge) || int64(len(doc.rest)) > maxFields {
		return nil, envelope.ErrTooLarge
	}
	if err != nil {
		return nil, corruptError{err}
	}
	r, err := doc.record()
	if err != nil {
		return nil, corruptError{err}
	}
	return r, nil
}

// checkNew refuses the data of a new record that could not be read again. The worker that
// rendered it has measured all but its values.
func (s *Store) checkNew(ctx context.Context, r *Record, data []byte) error {
	if len(r.Config) <= maxSmallFields {
		return nil
	}
	return errors.Wrap(s.workers.CheckRecord(ctx, data), "cannot store the values")
}

// metadataSize estimates the memory of the Revision that is made from a record's metadata.
func metadataSize(m *metav1.ObjectMeta) int64 {
	const revisionSize, stringSize = 1 << 10, 16
	size := revisionSize
	for _, finalizer := range m.Finalizers {
		size += stringSize + len(finalizer)
	}
	for name, text := range m.Annotations {
		if strings.HasPrefix(name, revision.Prefix) {
			// Some are lists, with an entry on each line.
			size += len(text) + stringSize*strings.Count(text, "\n")
		}
	}
	return int64(size)
}

func (s *Store) maxRecord() int64 { return s.workers.Limits().MaxRecord() }
