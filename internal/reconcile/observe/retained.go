package observe

import (
	"context"
	"slices"

	"github.com/providerhelm/provider-helm/apis/common"
	"github.com/providerhelm/provider-helm/internal/clients/helm/revision"
	"github.com/providerhelm/provider-helm/internal/kube/cluster"
	"github.com/providerhelm/provider-helm/internal/kube/manifest"
	"github.com/providerhelm/provider-helm/internal/reconcile/decide"
	"github.com/providerhelm/provider-helm/internal/reconcile/inputs"
)

// listedRetained returns the objects that a release is known to have retained. Each record that the
// provider makes lists them all. After someone else's write, or with the records lost, only status does.
func listedRetained(r decide.Release, saved decide.Saved) []revision.Retained {
	last := r.History.Last()
	all := slices.Clone(last.Retained)
	// The Helm CLI drops all annotations from a record that it rewrites, and each of ours has a reason.
	if last.Reason != "" || saved.Recorded == nil || !decide.SamePlace(*saved.Recorded, r.Place) {
		return all
	}
	for _, known := range saved.Seen.Retained {
		object := revision.Object(known.Object)
		listed := slices.ContainsFunc(all, func(o revision.Retained) bool { return o.Object == object })
		if !listed && !slices.Contains(r.Summary.Objects, known.Object) {
			all = append(all, revision.Explained(object, known.Reason))
		}
	}
	return all
}

// readRetained reads the retained objects of the wanted release, and watches them from then on.
func (o *Observer) readRetained(ctx context.Context, conn *cluster.Connection, r decide.Release, saved decide.Saved) {
	listed := listedRetained(r, saved)
	listed = listed[:min(len(listed), maxObjects)]
	if len(listed) == 0 {
		o.retainedGone.close()
		return
	}
	release := manifest.Release{Namespace: r.Place.Namespace, Name: r.Place.Name}
	reader := objectReader[bool]{watches: &o.clusters.objects, changed: o.wake, keep: func(got reading) bool {
		if got.live == nil {
			return got.problem.Reason == common.ReasonWaitingForObject
		}
		return got.live.GetDeletionTimestamp() != nil || release.OwnedByAnother(got.live)
	}}
	// Another record may list other objects.
	o.retainedGone.use(conn, r.History.Last().UID)
	for _, retained := range listed {
		o.retainedGone.read(ctx, manifest.Ref(retained.Object), reader)
	}
}

// withRetained adds the retained objects to a release, apart from those that were seen to be gone.
func (o *Observer) withRetained(s *Snapshot, in inputs.Inputs, r decide.Release, saved decide.Saved) decide.Release {
	if r.Problem != nil {
		return r
	}
	r.Retained = slices.DeleteFunc(listedRetained(r, saved), func(retained revision.Retained) bool {
		seen := o.retainedGone.objects[manifest.Ref(retained.Object)]
		return r.Place == in.Desired.Target && seen != nil && seen.value
	})
	for _, retained := range r.Retained[:min(len(r.Retained), maxObjects)] {
		shown := common.RetainedObject{Object: s.Redactor.Object(manifest.Ref(retained.Object)), Reason: s.Redactor.Clean(retained.Explain())}
		r.Summary.Retained = append(r.Summary.Retained, shown)
	}
	return r
}
