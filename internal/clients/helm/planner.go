package helm

import (
	"cmp"

	"github.com/pkg/errors"
	"k8s.io/apimachinery/pkg/util/sets"

	"github.com/providerhelm/provider-helm/internal/clients/helm/storage"
	"github.com/providerhelm/provider-helm/internal/kube/apply"
	"github.com/providerhelm/provider-helm/internal/kube/health"
	"github.com/providerhelm/provider-helm/internal/kube/manifest"
)

// A stepKind is what happens to one of a revision's objects. What happens to one that the revision
// drops is a guard's verdict.
type stepKind int

const (
	// create makes an object that is absent, or about to be.
	create stepKind = iota
	update
	// rerun replaces a Job of a failed attempt, which would not run again.
	rerun
	// recreate replaces an object whose update is refused because a field is immutable.
	recreate
	// resume finishes a recreation that an earlier attempt has begun.
	resume
	// leave skips an object that another release has taken.
	leave
	refuse
)

// A step is the plan for one object.
type step struct {
	kind stepKind
	// live is nil if there is no object, or if a refusal must not show someone else's.
	want, live *manifest.Object
	// history is what earlier revisions have applied.
	history apply.History
	// takes is true for an update that takes an object from whoever has it.
	takes bool
	// autoscaled is as in apply.Applier.
	autoscaled bool
	// cause is why an object is recreated, and noted the recreation to resume.
	cause apply.ImmutableError
	noted storage.Recreation
	// refusal is the error of a step that refuses.
	refusal error
}

// A planner says what happens to each object of one revision. It makes no request, so real runs and
// dry runs get the same steps.
type planner struct {
	release manifest.Release
	// inventory is what the revision is applied over. present is what the release has on the
	// cluster, which is less only in a rollback past the deployed revision.
	inventory, present *inventory
	// record has the revision's hooks. It is nil if there is no revision to make or to remove.
	record *storage.Record

	// autoscaled are the workloads that an autoscaler of the revision targets, named without their API version.
	autoscaled sets.Set[manifest.Ref]

	rollingBack, takeOwnership, recreateImmutable bool
}

// plan returns the step for an object, given the live one or nil. late is true if that may have
// appeared since the revision began.
func (p planner) plan(want, live *manifest.Object, late bool) step {
	id := manifest.IDOf(want)
	st, earlier := step{want: want, live: live}, p.inventory.objects[id]
	st.autoscaled = p.autoscaled.Has(manifest.Ref{Kind: want.GetKind(), Namespace: want.GetNamespace(), Name: want.GetName()})
	if noted, ok := earlier.interrupted(live); ok {
		st.kind, st.noted, st.history = resume, noted, earlier.historyOf(noted.UID)
		return st
	}
	if live == nil {
		st.kind, st.history = create, earlier.History
		return st
	}

	st.history = earlier.historyOf(live.GetUID())
	deployed, taken := p.present.objects[id].Deployed != nil, p.release.OwnedByAnother(live)
	adoptable := mayAdopt(p.release, p.present, live) || late && p.isSideEffect(live)
	foreign := taken || !deployed && !adoptable
	going := live.GetDeletionTimestamp() != nil
	// A rollback restores what it can.
	skippable := deployed || taken && p.rollingBack
	switch {
	case foreign && !p.takeOwnership && !skippable:
		return step{kind: refuse, want: want, refusal: errExists(live)}
	case going:
		// An update would vanish with it.
		st.kind = create
	case foreign && !p.takeOwnership:
		st.kind = leave
	case (p.isRetriedJob(st) || p.isRecreatedJob(st)) && health.Failed(live):
		st.kind = rerun
	default:
		st.kind, st.takes = update, foreign
	}
	return st
}

// planImmutable returns the step that follows an update which was refused because a field is immutable.
func (p planner) planImmutable(st step, cause apply.ImmutableError) step {
	st.cause = cause
	switch {
	case p.isRetriedJob(st):
		st.kind = rerun
	case p.recreates(st):
		st.kind = recreate
	default:
		st.kind, st.refusal = refuse, errImmutable(st.want, st.live, cause)
	}
	return st
}

// isSideEffect reports whether the revision itself may have made an object: by one of its hooks, or
// through Kubernetes, in a namespace that it has made.
func (p planner) isSideEffect(live *manifest.Object) bool {
	defaultAccount := live.GetKind() == "ServiceAccount" && live.GetName() == "default"
	rootCA := manifest.Is(live, manifest.ConfigMap) && live.GetName() == "kube-root-ca.crt"
	return defaultAccount || rootCA || hasHook(p.record, live)
}

// isRetriedJob reports whether the live object is a Job that only failed attempts of ours have made.
func (p planner) isRetriedJob(st step) bool {
	id := manifest.IDOf(st.want)
	earlier, listed := p.inventory.objects[id]
	return listed && !earlier.established && !p.inventory.adopted[id] && p.isReplaceableJob(st)
}

// isRecreatedJob reports whether the live object is a Job that a failed attempt has made anew.
func (p planner) isRecreatedJob(st step) bool { return p.wasRecreated(st) && p.isReplaceableJob(st) }

func (p planner) isReplaceableJob(st step) bool {
	rule := deletionRule{release: p.release, inventory: p.inventory}
	return manifest.Is(st.live, manifest.Job) && !manifest.Kept(st.want) && rule.allows(st.live)
}

func (p planner) wasRecreated(st step) bool {
	return p.inventory.objects[manifest.IDOf(st.want)].recreatedAs(st.live.GetUID()) != nil
}

// recreates reports whether the user asks for an object to be recreated if need be.
func (p planner) recreates(st step) bool {
	if policy := manifest.Annotation(st.want, annotationOnImmutable); policy != "" {
		return policy == onImmutableRecreate
	}
	// The annotation that allowed a recreation may be in the failed revision only.
	return p.recreateImmutable || p.rollingBack && p.wasRecreated(st)
}

// mayAdopt reports whether an object that exists can become part of a release
// unasked: it has the release's marks, it was the release's hook, or it is the namespace
// that the provider created for the release before the chart could.
func mayAdopt(r manifest.Release, inv *inventory, live *manifest.Object) bool {
	managedBy := live.GetLabels()[manifest.LabelManagedBy]
	if manifest.OwnerOf(live) == r {
		return managedBy == "Helm"
	}
	madeForIt := isNamespaceOf(r, live) && managedBy == apply.FieldManager
	return !r.OwnedByAnother(live) && (madeForIt || inv.hadHook(live))
}

func errExists(live *manifest.Object) error {
	whose := "is not marked as part of this release"
	if owner := manifest.OwnerOf(live); owner.Name != "" {
		whose += " (its annotations name " + owner.Namespace + "/" + owner.Name + ")"
	}
	return errors.Errorf("%s exists and %s: delete it, or set takeOwnership", manifest.RefTo(live), whose)
}

// scaleTargets returns the workloads that the autoscalers among objs target, as planner.autoscaled has them.
func scaleTargets(objs []*manifest.Object) sets.Set[manifest.Ref] {
	targets := sets.New[manifest.Ref]()
	for _, o := range objs {
		if name := manifest.Text(o, "spec", "scaleTargetRef", "name"); name != "" {
			// KEDA lets the kind be left out.
			kind := cmp.Or(manifest.Text(o, "spec", "scaleTargetRef", "kind"), "Deployment")
			targets.Insert(manifest.Ref{Kind: kind, Namespace: o.GetNamespace(), Name: name})
		}
	}
	return targets
}
