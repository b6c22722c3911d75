package helm

import (
	"cmp"
	"encoding/base64"
	"math/big"
	"slices"
	"strings"

	"k8s.io/apimachinery/pkg/types"

	"github.com/providerhelm/provider-helm/internal/clients/helm/render"
	"github.com/providerhelm/provider-helm/internal/clients/helm/revision"
	"github.com/providerhelm/provider-helm/internal/clients/helm/storage"
	"github.com/providerhelm/provider-helm/internal/kube/apply"
	"github.com/providerhelm/provider-helm/internal/kube/manifest"
)

// An inventory is the objects that earlier revisions may have put on the cluster.
type inventory struct {
	// records are those revisions' own, oldest first. All but the first and the last are abridged.
	records []*storage.Record
	objects map[manifest.ID]objectHistory
	// adopted are the objects that were there before an attempt that failed.
	adopted map[manifest.ID]bool
}

// An objectHistory is what earlier revisions say of one object.
type objectHistory struct {
	apply.History
	// settled is true if a revision that was applied in full lists it, other than a
	// first install that may still be undone.
	settled bool
	// established is true if any revision but a failed attempt of ours has it.
	established bool
	// recreations are those that attempts have begun since the object was last deployed.
	recreations []recreation
}

// A recreation is a revision's note of one, with that revision's version of the object.
type recreation struct {
	storage.Recreation
	version *manifest.Object
}

// recreatedAs returns the version from which an attempt that did not succeed has
// made the object with this UID, or nil if none has.
func (k objectHistory) recreatedAs(uid types.UID) *manifest.Object {
	var version *manifest.Object
	for _, r := range k.recreations {
		if r.UID == uid {
			break
		}
		version = r.version
	}
	return version
}

// historyOf returns the History of the object with this UID. The version that it was
// recreated from is known to have been applied, although its revision failed.
func (k objectHistory) historyOf(uid types.UID) apply.History {
	return apply.History{Versions: k.Versions, Deployed: cmp.Or(k.recreatedAs(uid), k.Deployed)}
}

// interrupted returns the recreation that has deleted the object and not created it
// again. live is nil if the object is gone.
func (k objectHistory) interrupted(live *manifest.Object) (storage.Recreation, bool) {
	if len(k.recreations) == 0 {
		return storage.Recreation{}, false
	}
	last := k.recreations[len(k.recreations)-1].Recreation
	return last, live == nil || live.GetUID() == last.UID && live.GetDeletionTimestamp() != nil
}

// loadInventory reads the records of the given revisions, oldest first.
func (s *session) loadInventory(h revision.History) (*inventory, error) {
	inv := &inventory{objects: map[manifest.ID]objectHistory{}, adopted: map[manifest.ID]bool{}}
	revisions, err := s.readRevisions(h)
	if err != nil {
		return nil, err
	}
	for i, r := range h {
		stored := revisions[i]
		record, objs := stored.record, stored.objects
		s.loaded[r.Number] = record
		// What is not served cannot exist.
		served, _ := manifest.Distinct(slices.DeleteFunc(slices.Clone(objs), stored.unserved.has))
		inv.records = append(inv.records, record)
		for _, id := range decodeAdopted(r.Adopted, objs) {
			inv.adopted[id] = true
		}
		deployed := r.State.Worked()
		settled := (r.State == revision.Deployed || i == 0 && r.State == revision.Uninstalling) && !r.FirstInstall
		attempt := r.Owner != "" && (r.State == revision.Failed || r.FirstInstall)
		for _, o := range served {
			id := manifest.IDOf(o)
			k := inv.objects[id]
			if !stored.repeated {
				k.Versions = append(k.Versions, o)
			}
			if deployed {
				k.Deployed, k.recreations = o, nil
			} else if noted, ok := record.Recreation(id); ok {
				k.recreations = append(k.recreations, recreation{Recreation: noted, version: o})
			}
			k.settled, k.established = k.settled || settled, k.established || !attempt
			inv.objects[id] = k
		}
	}
	return inv, nil
}

// hadHook reports whether a live object is a hook of one of the revisions.
func (inv *inventory) hadHook(live *manifest.Object) bool {
	return slices.ContainsFunc(inv.records, func(r *storage.Record) bool { return hasHook(r, live) })
}

func hasHook(r *storage.Record, live *manifest.Object) bool {
	return manifest.IsHook(live) && slices.ContainsFunc(r.Hooks, func(h *render.Hook) bool { return isHookFor(h, live) })
}

func isHookFor(h *render.Hook, o *manifest.Object) bool {
	return h.Kind == o.GetKind() && h.Name == o.GetName()
}

func (inv *inventory) last() *storage.Record { return inv.records[len(inv.records)-1] }

// obsolete returns the objects that are not among wanted, apart from adopted ones
// and those that their manifest marks keep.
func (inv *inventory) obsolete(wanted []*manifest.Object) []*manifest.Object {
	stays := idsOf(wanted)
	var objs []*manifest.Object
	for id, k := range inv.objects {
		if o := k.Versions[len(k.Versions)-1]; !stays.Has(id) && !inv.adopted[id] && !manifest.Kept(o) {
			objs = append(objs, o)
		}
	}
	return objs
}

// positionsPrefix starts the short form of Facts.Adopted: one entry, which holds a
// bit for each object of the revision's manifest. An annotation has no room for the
// IDs of thousands of objects. Entries without the prefix are IDs.
const positionsPrefix = "positions:"

func encodeAdopted(objs []*manifest.Object, adopted func(manifest.ID) bool) []string {
	var bits big.Int
	for i, o := range slices.Backward(objs) {
		if adopted(manifest.IDOf(o)) {
			bits.SetBit(&bits, i, 1)
		}
	}
	if bits.Sign() == 0 {
		return nil
	}
	return []string{positionsPrefix + base64.StdEncoding.EncodeToString(bits.Bytes())}
}

func decodeAdopted(entries []string, objs []*manifest.Object) (ids []manifest.ID) {
	for _, entry := range entries {
		text, short := strings.CutPrefix(entry, positionsPrefix)
		if !short {
			ids = append(ids, manifest.ID(entry))
			continue
		}
		data, err := base64.StdEncoding.DecodeString(text)
		bits := new(big.Int).SetBytes(data)
		for i, o := range objs {
			// An entry that cannot be read spares everything.
			if err != nil || bits.Bit(i) == 1 {
				ids = append(ids, manifest.IDOf(o))
			}
		}
	}
	return ids
}
