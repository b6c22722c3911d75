package helm

import (
	"cmp"
	"context"
	"slices"

	"helm.sh/helm/v3/pkg/action"
	"helm.sh/helm/v3/pkg/release"
	helmtime "helm.sh/helm/v3/pkg/time"

	"github.com/providerhelm/provider-helm/internal/revision"
)

// A Removal is how to uninstall.
type Removal struct {
	Options
	// Owner is the Release's owner label.
	Owner       string
	KeepHistory bool
	// Undo spares the revisions from before the release was last installed.
	Undo bool
	// Warn is told of a failed post-delete hook. With the objects gone, that does
	// not hold up the uninstall.
	Warn func(error)
}

// Uninstall removes a release's objects, those of its failed revisions too.
// After an error the last revision stays uninstalling, and a later call takes
// up the work.
func (c *Client) Uninstall(ctx context.Context, r Removal) error {
	s, err := c.begin(ctx, r.Options)
	if err != nil {
		return err
	}
	defer s.end()

	if !r.History.Absent() {
		rel, err := s.uninstall(r)
		if err != nil {
			return err
		}
		if r.KeepHistory {
			if err := s.supersede(s.ctx); err != nil {
				return err
			}
			rel.SetStatus(release.StatusUninstalled, "Uninstallation complete")
			return s.lock.release(rel, s.lock.facts())
		}
		s.lock.stop()
	}
	// The last revision goes last: until then it says that there is work left.
	if r.Undo {
		return s.store.Delete(s.ctx, r.History.Live())
	}
	return s.store.Delete(s.ctx, r.History)
}

func (s *session) uninstall(r Removal) (*release.Release, error) {
	records, err := s.recall(r.History.Applied())
	if err != nil {
		return nil, err
	}
	last, rel := r.History.Last(), records[len(records)-1]
	preDelete := hooksOf(rel, release.HookPreDelete)
	passed := func() bool {
		return !slices.ContainsFunc(preDelete, func(h *release.Hook) bool { return h.LastRun.Phase != release.HookPhaseSucceeded })
	}
	// What they need may be gone by now, so once they have passed they do not run again.
	skipPreDelete := last.State == revision.Uninstalling && passed()
	if !skipPreDelete {
		// A hook of several events has the result of another.
		for _, h := range preDelete {
			h.LastRun.Phase = ""
		}
	}

	facts := last.Facts
	facts.Owner = r.Owner
	rel.Info.Deleted = helmtime.Now()
	rel.SetStatus(release.StatusUninstalling, "Deletion in progress")
	if err := s.lock.seize(last, rel, facts); err != nil {
		return nil, err
	}

	// Helm works on a copy, so that the record keeps its state and all its hooks.
	working, info := *rel, *rel.Info
	working.Info = &info
	if skipPreDelete {
		working.Hooks = hooksOf(rel, release.HookPostDelete)
		for i, h := range working.Hooks {
			post := *h
			post.Events = []release.HookEvent{release.HookPostDelete}
			working.Hooks[i] = &post
		}
	} else if len(preDelete) > 0 {
		s.driver.update = func(*release.Release) {
			if passed() {
				s.driver.update = nil
				// If this is lost and the uninstall is interrupted, they run once more.
				_ = s.lock.save(rel)
			}
		}
	}
	s.driver.view = []*release.Release{&working}

	a := action.NewUninstall(s.cfg)
	a.Timeout, a.DisableHooks = r.Timeout, r.SkipHooks
	res, err := a.Run(s.name)
	if res == nil || info.Status != release.StatusUninstalled {
		return nil, cmp.Or(s.kube.pruneErr, err)
	}
	if err != nil && s.ctx.Err() == nil {
		r.Warn(err)
	}
	// Helm has not asked for this if the last manifest holds nothing to delete,
	// and was not told of objects that linger.
	if err := cmp.Or(s.kube.prune(), context.Cause(s.ctx)); err != nil {
		return nil, err
	}
	if r.History.FirstInstall(r.Owner) {
		return rel, s.removeHooks(records)
	}
	return rel, nil
}

// removeHooks deletes what the hooks of an install that never worked have made.
// Helm leaves those objects behind.
func (s *session) removeHooks(records []*release.Release) error {
	var made []object
	for _, rel := range records {
		for _, h := range rel.Hooks {
			if h.LastRun.StartedAt.IsZero() || h.Kind == kindCRD {
				continue
			}
			objs, err := s.kube.build(h.Manifest, false)
			if err != nil {
				return err
			}
			made = append(made, objs...)
		}
	}
	made = slices.DeleteFunc(made, func(o object) bool { return o.mapping == nil || o.GetName() == "" || kept(o) })
	began := s.History.Live()[0].Created
	return s.kube.each(s.ctx, made, func(ctx context.Context, o object) error {
		live, err := s.find(ctx, o)
		if live.Unstructured == nil || !isHook(live) || live.GetCreationTimestamp().Time.Before(began) {
			return err
		}
		return s.kube.remove(ctx, live)
	})
}

func hooksOf(rel *release.Release, event release.HookEvent) []*release.Hook {
	return slices.DeleteFunc(slices.Clone(rel.Hooks), func(h *release.Hook) bool { return !slices.Contains(h.Events, event) })
}
