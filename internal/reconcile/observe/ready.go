package observe

import (
	"maps"
	"sync"

	"github.com/providerhelm/provider-helm/internal/kube/health"
	"github.com/providerhelm/provider-helm/internal/kube/health/expr"
	"github.com/providerhelm/provider-helm/internal/kube/manifest"
)

// readyObjects judges the objects that are read for drift, so that the health check need not read
// the ready ones again.
type readyObjects struct {
	rules expr.Rules
	// watched are the versions that the watches have seen, and earlier those that earlier checks have
	// found ready. Either may be nil.
	watched, earlier map[manifest.Ref]string

	mu sync.Mutex
	// now has the objects that this check has read, with their version if they are ready and else with "".
	now map[manifest.Ref]string
}

// judge is safe for concurrent use. The other methods are for after its last call.
func (r *readyObjects) judge(live *manifest.Object) {
	version := ""
	if _, ready := health.Judge(live, r.rules); ready {
		version = manifest.Version(live)
	}
	r.mu.Lock()
	defer r.mu.Unlock()
	r.now[manifest.RefTo(live)] = version
}

func (r *readyObjects) has(o *manifest.Object) bool {
	ref := manifest.RefTo(o)
	if version, read := r.now[ref]; read {
		return version != ""
	}
	return r.watched[ref] != "" && r.watched[ref] == r.earlier[ref]
}

// all returns what the next check takes as earlier.
func (r *readyObjects) all() map[manifest.Ref]string {
	all := map[manifest.Ref]string{}
	maps.Copy(all, r.earlier)
	maps.Copy(all, r.now)
	return all
}
