package helm

import (
	"fmt"
	"slices"
	"strings"

	kerrors "k8s.io/apimachinery/pkg/api/errors"
	"k8s.io/apimachinery/pkg/api/meta"
	"k8s.io/apimachinery/pkg/util/sets"
	"k8s.io/apimachinery/pkg/util/validation"
	"k8s.io/client-go/rest"

	"github.com/providerhelm/provider-helm/internal/kube/manifest"
	"github.com/providerhelm/provider-helm/internal/redact"
)

// LostObjects are those of revisions whose records are gone, as a Release's status has them.
// Each is deleted if its live marks still name the release.
type LostObjects struct {
	// Listed may be cut short, and a name in it may be redacted. Count is the number of all.
	Listed []manifest.Ref
	Count  int
}

// findLost returns the names of lost objects. Where status lacks some, it looks for the release's
// marks among the kinds and namespaces that status shows, and warns of any that it does not find.
func (s *session) findLost(lost LostObjects) (refs []manifest.Ref, warnings []string, err error) {
	found := sets.New(slices.DeleteFunc(slices.Clone(lost.Listed), func(r manifest.Ref) bool { return !canExist(r) })...)
	searched := sets.New[manifest.Ref]()
	for _, place := range lost.Listed {
		place.Name = "any"
		if found.Len() >= lost.Count || !canExist(place) || searched.Has(place) {
			continue
		}
		searched.Insert(place)
		for o, err := range s.listKind(s.ctx, place.GroupVersionKind(), place.Namespace, manifest.LabelManagedBy+"=Helm") {
			switch {
			case kerrors.IsForbidden(err) || meta.IsNoMatchError(err):
			case err != nil:
				return nil, nil, err
			case manifest.OwnerOf(o) == s.release && !manifest.IsHook(o):
				found.Insert(manifest.RefTo(o))
			}
		}
	}
	if missing := lost.Count - found.Len(); missing > 0 {
		warnings = append(warnings, fmt.Sprintf("Helm's records were lost, and %d of the release's %d objects were not found. Any that are left have the annotation %s: %s",
			missing, lost.Count, manifest.AnnotationReleaseName, s.release.Name))
	}
	return found.UnsortedList(), warnings, nil
}

// canExist reports whether a name from status is one that an object can have.
func canExist(r manifest.Ref) bool {
	validNamespace := r.Namespace == "" || len(validation.IsDNS1123Label(r.Namespace)) == 0
	validName := r.Name != "" && len(rest.IsValidPathSegmentName(r.Name)) == 0
	return validNamespace && validName && !strings.Contains(r.Name, redact.Mask)
}

// leftovers returns the objects that refs name, apart from those that cannot exist and those
// that the inventory accounts for.
func (s *session) leftovers(refs []manifest.Ref, inv *inventory) ([]*manifest.Object, error) {
	var objs []*manifest.Object
	for _, r := range refs {
		if canExist(r) {
			objs = append(objs, r.Object())
		}
	}
	unserved, err := s.setNamespaces(s.ctx, objs)
	if err != nil {
		return nil, err
	}
	objs, _ = manifest.Distinct(objs)
	return slices.DeleteFunc(objs, func(o *manifest.Object) bool {
		id := manifest.IDOf(o)
		_, listed := inv.objects[id]
		// An install after the records were lost has adopted the release's own objects.
		return unserved.has(o) || listed && !inv.adopted[id]
	}), nil
}
