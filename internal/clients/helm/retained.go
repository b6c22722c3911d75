package helm

import (
	"fmt"
	"maps"
	"slices"
	"strings"
	"sync"

	"k8s.io/apimachinery/pkg/util/sets"

	"github.com/providerhelm/provider-helm/internal/clients/helm/revision"
	"github.com/providerhelm/provider-helm/internal/kube/manifest"
)

// newlyRetained holds the objects that a session's guards have retained.
type newlyRetained struct {
	mu   sync.Mutex
	byID map[manifest.ID]revision.Retained
}

func retainedID(r revision.Retained) manifest.ID {
	return manifest.IDOf(manifest.Ref(r.Object).Object())
}

// retain notes that an object stays for its data, and warns unless that was known.
func (s *session) retain(live *manifest.Object, reason string) {
	r := revision.Retained{Object: revision.Object(manifest.RefTo(live)), Reason: reason}
	if !slices.Contains(s.Retained, r) {
		s.warnings.add(ReasonRetained, fmt.Sprintf("%s was not deleted, because %s", manifest.RefTo(live), r.Explain()))
	}
	s.retained.mu.Lock()
	defer s.retained.mu.Unlock()
	s.retained.byID[manifest.IDOf(live)] = r
}

// isRetained reports whether the session has retained an object.
func (s *session) isRetained(id manifest.ID) bool {
	s.retained.mu.Lock()
	defer s.retained.mu.Unlock()
	_, ok := s.retained.byID[id]
	return ok
}

// wasRetained reports whether an earlier action has retained an object.
func (s *session) wasRetained(id manifest.ID) bool {
	return slices.ContainsFunc(s.Retained, func(r revision.Retained) bool { return retainedID(r) == id })
}

// earlierRetained returns the objects that earlier actions have retained.
func (s *session) earlierRetained() []manifest.Ref {
	var refs []manifest.Ref
	for _, r := range s.Retained {
		refs = append(refs, manifest.Ref(r.Object))
	}
	return refs
}

// stillRetained returns the list for the session's record: what it has retained, and what earlier
// actions have, apart from the objects that it has applied or dropped since.
func (s *session) stillRetained(settled sets.Set[manifest.ID]) []revision.Retained {
	s.retained.mu.Lock()
	defer s.retained.mu.Unlock()
	all := slices.Collect(maps.Values(s.retained.byID))
	for _, r := range s.Retained {
		id := retainedID(r)
		if _, again := s.retained.byID[id]; !again && !settled.Has(id) {
			all = append(all, r)
		}
	}
	slices.SortFunc(all, func(a, b revision.Retained) int { return strings.Compare(string(retainedID(a)), string(retainedID(b))) })
	return all
}
