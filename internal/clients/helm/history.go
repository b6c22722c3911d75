package helm

import (
	"github.com/pkg/errors"

	"github.com/providerhelm/provider-helm/internal/clients/helm/revision"
	"github.com/providerhelm/provider-helm/internal/clients/helm/storage"
	"github.com/providerhelm/provider-helm/internal/kube/manifest"
)

// A storedRevision is a revision's record and the objects of its manifest, which must not be changed.
type storedRevision struct {
	// record is whole for the first and the last revision that are read together, and abridged for the others.
	record   *storage.Record
	objects  []*manifest.Object
	unserved kinds
	// repeated is true if the revision before has the same manifest, as a retry does.
	repeated bool
}

// readRevisions reads records that an action needs together, oldest first. A history can have any
// number, so only what they differ in is held, and that up to a limit.
func (s *session) readRevisions(h revision.History) ([]storedRevision, error) {
	var (
		all          []storedRevision
		lastManifest string
		held         int64
	)
	limits := s.workers.Limits()
	newest := map[manifest.ID]*manifest.Object{}
	for i, r := range h {
		record, err := s.store.Load(s.ctx, r)
		if err != nil {
			return nil, err
		}
		stored := storedRevision{record: record, repeated: i > 0 && record.Manifest == lastManifest}
		lastManifest = record.Manifest
		if stored.repeated {
			stored.objects, stored.unserved = all[i-1].objects, all[i-1].unserved
		} else {
			stored.objects, stored.unserved, err = s.parseStored(s.ctx, record.Manifest)
			if err != nil {
				return nil, errors.Wrapf(err, "cannot read the objects of revision %d", r.Number)
			}
			for _, o := range stored.objects {
				id := manifest.IDOf(o)
				held += manifest.Share(o, newest[id])
				newest[id] = o
			}
		}
		if i > 0 && i < len(h)-1 {
			held += record.Abridge()
		}
		if held > limits.MaxHistory() {
			return nil, errors.Wrapf(limits.HistoryError(), "cannot read Helm revisions %d to %d", h[0].Number, h.Last().Number)
		}
		all = append(all, stored)
	}
	return all, nil
}
