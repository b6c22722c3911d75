package worker

import "github.com/providerhelm/provider-helm/internal/kube/manifest"

// size estimates the memory that a result takes in the parent.
func (m fromWorker) size() int64 {
	total := objectsSize(m.Objects) + m.Catalog.Size()
	for _, file := range m.CRDs {
		total += objectsSize(file.Objects)
	}
	if r := m.Result; r != nil {
		total += int64(len(r.Manifest)+len(r.Notes)+len(r.Chart)) + objectsSize(r.Objects) + objectsSize(r.HookObjects())
		for _, h := range r.Hooks {
			total += int64(len(h.Manifest))
		}
	}
	return total
}

// parsedSize is that of the objects in text. Malformed text has none, and is refused when it is needed.
func parsedSize(text string) int64 {
	objs, _ := manifest.Parse(text)
	return objectsSize(objs)
}

func objectsSize(objs []*manifest.Object) (total int64) {
	for _, o := range objs {
		total += manifest.SizeOf(o.Object)
	}
	return total
}
