package storage

import (
	"slices"

	"k8s.io/apimachinery/pkg/types"

	"github.com/providerhelm/provider-helm/internal/kube/manifest"
)

// A Recreation notes that a revision deletes an object in order to create it again. It
// is stored before the deletion, so that the next revision can finish after a crash.
type Recreation struct {
	ID manifest.ID `json:"id"`
	// UID is that of the object that is deleted.
	UID types.UID `json:"uid"`
	// Old is that object, for as long as its replacement needs something from it.
	Old *manifest.Object `json:"old,omitempty"`
}

// Recreation returns the record's note on an object.
func (r *Record) Recreation(id manifest.ID) (Recreation, bool) {
	i := slices.IndexFunc(r.Recreations, func(noted Recreation) bool { return noted.ID == id })
	if i < 0 {
		return Recreation{}, false
	}
	return r.Recreations[i], true
}

// SetRecreation adds or replaces the record's note on an object.
func (r *Record) SetRecreation(note Recreation) {
	r.Recreations = append(slices.DeleteFunc(slices.Clone(r.Recreations), func(noted Recreation) bool { return noted.ID == note.ID }), note)
}
