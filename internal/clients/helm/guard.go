package helm

import (
	"context"
	"sync"

	"github.com/pkg/errors"
	kerrors "k8s.io/apimachinery/pkg/api/errors"
	"k8s.io/apimachinery/pkg/util/sets"

	"github.com/providerhelm/provider-helm/internal/kube/manifest"
)

// A protection says whose data a deletion has to spare.
type protection int

const (
	// allData is for an edit: an upgrade, a rollback, or the undoing of a failed install.
	allData protection = iota
	// othersData is for a deletion that someone has asked for, as with an uninstall.
	othersData
	// noData is for dataPolicy: Delete.
	noData
)

// A guard decides which live objects one action deletes. Every deletion of a chart's object asks it.
// It reads the cluster only to judge an object that would otherwise be deleted.
type guard struct {
	session  *session
	rule     deletionRule
	protects protection
	// drops reports whether the action means to delete an object.
	drops func(manifest.ID) bool

	// mu is held for a whole read, so that objects which are judged side by side share it.
	mu sync.Mutex
	// dataOwners caches, by namespace, the objects whose deletion would take a claim along.
	dataOwners map[string]dataOwners
	// owners caches the owners that have been read. One that is gone is nil.
	owners sync.Map
}

// A verdict is what becomes of an object that an action drops. The zero value leaves it, as
// something that is not the release's to delete.
type verdict struct {
	delete bool
	// retained says why an object of the release stays, if that is for its data.
	retained string
}

// newGuard returns the guard of an action that drops these objects.
func (s *session) newGuard(inv *inventory, protects protection, dropped []*manifest.Object) *guard {
	if s.DeleteData {
		protects = noData
	}
	return &guard{
		session: s, rule: deletionRule{release: s.release, inventory: inv}, protects: protects,
		drops: idsOf(dropped).Has, dataOwners: map[string]dataOwners{},
	}
}

// uninstallOf returns the guard of another release's uninstall, to foresee what a move leaves.
func (s *session) uninstallOf(other manifest.Release) *guard {
	g := s.newGuard(&inventory{}, othersData, nil)
	g.rule.release, g.drops = other, func(manifest.ID) bool { return true }
	return g
}

func (g *guard) judge(ctx context.Context, live *manifest.Object) (verdict, error) {
	if !g.rule.allows(live) {
		return verdict{}, nil
	}
	reason, err := g.dataIn(ctx, live)
	if kerrors.IsForbidden(err) {
		return verdict{retained: "the provider may not check whether it holds data"}, nil
	}
	if err != nil {
		return verdict{}, errors.Wrapf(err, "cannot check whether %s holds data", manifest.RefTo(live))
	}
	return verdict{delete: reason == "", retained: reason}, nil
}

// mayDelete is judge for an action that deletes. It notes a retained object on the session.
func (g *guard) mayDelete(ctx context.Context, live *manifest.Object) (bool, error) {
	v, err := g.judge(ctx, live)
	if v.retained != "" {
		g.session.retain(live, v.retained)
	}
	return v.delete, err
}

func idsOf(objs []*manifest.Object) sets.Set[manifest.ID] {
	ids := make(sets.Set[manifest.ID], len(objs))
	for _, o := range objs {
		ids.Insert(manifest.IDOf(o))
	}
	return ids
}
