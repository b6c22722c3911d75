package helm

import (
	"cmp"
	"context"
	"sync"

	"github.com/pkg/errors"

	"github.com/providerhelm/provider-helm/internal/kube/apply"
	"github.com/providerhelm/provider-helm/internal/kube/manifest"
)

// checkOwnership reads the objects that no deployed revision has, and refuses any
// that exists, unless the release may adopt it or mayTake allows it. It returns what
// it read, with nil for an object that does not exist.
func (s *session) checkOwnership(objs []*manifest.Object, inv *inventory, mayTake func(context.Context, *manifest.Object) (bool, error)) (map[manifest.ID]*manifest.Object, error) {
	var mu sync.Mutex
	found, reader := map[manifest.ID]*manifest.Object{}, apply.Applier{Conn: s.conn}
	err := s.each(objs, func(ctx context.Context, o *manifest.Object) error {
		id := manifest.IDOf(o)
		if inv.objects[id].Deployed != nil {
			return nil
		}
		live, err := reader.Read(ctx, o)
		if err != nil {
			return err
		}
		if live != nil && !s.mayAdopt(inv, live) {
			if allowed, err := mayTake(ctx, live); !allowed {
				return cmp.Or(err, errExists(live))
			}
		}
		mu.Lock()
		defer mu.Unlock()
		found[id] = live
		return nil
	})
	return found, err
}

// mayAdopt reports whether an object that exists can become part of the release
// unasked: it has the release's marks, it was the release's hook, or it is the namespace
// that the provider created for the release before the chart could.
func (s *session) mayAdopt(inv *inventory, live *manifest.Object) bool {
	managedBy := live.GetLabels()[manifest.LabelManagedBy]
	if manifest.OwnerOf(live) == s.release {
		return managedBy == "Helm"
	}
	return !s.release.OwnedByAnother(live) && (inv.hadHook(live) || isNamespaceOf(s.release, live) && managedBy == apply.FieldManager)
}

// mayAdoptLate is mayAdopt for an object that has appeared since checkOwnership looked. One of the
// change's hooks may have made it, or Kubernetes, for a namespace that the change has made.
func (s *session) mayAdoptLate(ch change, live *manifest.Object) bool {
	defaultAccount := live.GetKind() == "ServiceAccount" && live.GetName() == "default"
	rootCA := manifest.Is(live, manifest.ConfigMap) && live.GetName() == "kube-root-ca.crt"
	return defaultAccount || rootCA || hasHook(ch.record, live) || s.mayAdopt(ch.inventory, live)
}

func errExists(live *manifest.Object) error {
	whose := "is not marked as part of this release"
	if owner := manifest.OwnerOf(live); owner.Name != "" {
		whose += " (its annotations name " + owner.Namespace + "/" + owner.Name + ")"
	}
	return errors.Errorf("%s exists and %s: delete it, or set takeOwnership", manifest.RefTo(live), whose)
}

// isRetriedJob reports whether live is a Job that only failed attempts of ours made.
// A Job neither changes nor runs again, so a retry has to replace it.
func isRetriedJob(inv *inventory, want, live *manifest.Object) bool {
	id := manifest.IDOf(live)
	k, listed := inv.objects[id]
	return manifest.Is(live, manifest.Job) && listed && !k.established && !inv.adopted[id] && !manifest.Kept(want)
}
