package status

import (
	"cmp"
	"encoding/json"

	"github.com/crossplane/crossplane-runtime/v2/pkg/meta"
	xpv2 "github.com/crossplane/crossplane/apis/v2/core/v2"
	corev1 "k8s.io/api/core/v1"

	"github.com/providerhelm/provider-helm/apis/common"
	"github.com/providerhelm/provider-helm/internal/clients/helm/revision"
	"github.com/providerhelm/provider-helm/internal/reconcile/decide"
)

// Initial returns the state with which a process begins work on a Release.
func Initial(s *common.ReleaseStatus, d decide.Desired) decide.State {
	state := decide.State{HandledRequest: s.LastHandledReconcileAt, LastGeneration: d.Generation, LastVersion: d.InputVersion, Refresh: s.AtProvider.RefreshPending}
	if s.AtProvider.Target == nil {
		// Without a status of this provider's, there is no telling whether a request is new.
		state.HandledRequest = d.Request
	}
	ready, synced := s.GetCondition(xpv2.TypeReady), s.GetCondition(xpv2.TypeSynced)
	if synced.Reason != xpv2.ReasonReconcileError {
		return state
	}
	state.FailingSince = synced.LastTransitionTime.Time
	if synced.ObservedGeneration == d.Generation && (ready.Reason == common.ReasonChartUnavailable || ready.Reason == common.ReasonOperationFailed) {
		state.Backoffs = decide.Restored(decide.Problem{Reason: ready.Reason, Message: ready.Message})
	}
	return state
}

// Load returns the saved state of a Release, whether this provider or upstream wrote its status.
func Load(s *common.ReleaseStatus, annotations map[string]string, d decide.Desired) decide.Saved {
	at := s.AtProvider
	saved := decide.Saved{
		Recorded: at.Target, ServerHash: at.ServerHash, OwnedRecord: at.OwnedRecord, SpentForce: at.LastHandledForce, NewerVersion: at.NewerVersion,
		RefreshPending: at.RefreshPending, Rollout: at.Rollout,
		Attempts: at.Attempts, HookRun: at.Apply, Hooks: at.Hooks, Plan: at.Plan,
		AdoptionHeldAt: at.AdoptionHeldAt, AdoptionHeldFor: at.AdoptionHeldFor,
		Seen: decide.Summary{
			RevisionSummary: decide.RevisionSummary{
				Revision: at.Revision, State: revision.State(at.State), Description: at.ReleaseDescription,
				Chart: at.Name, Version: at.Version, AppVersion: at.AppVersion, Digest: at.Digest, Commit: at.Commit, Address: at.Source, Patches: s.PatchesSha, Notes: at.Notes,
				Engine:        revision.Engine{Helm: at.HelmVersion, ServerSide: at.ApplyMethod == common.ApplyServerSide},
				IgnoredValues: at.IgnoredValues,
			},
			OwnershipTaken: at.OwnershipTaken, Deployed: at.Deployed, Retained: at.Retained,
			Recent: at.History, Objects: at.Objects, ObjectCount: at.ObjectCount,
		},
	}
	annotation, annotated := annotations[common.AnnotationTarget]
	if t := (common.Target{}); saved.Recorded == nil && json.Unmarshal([]byte(annotation), &t) == nil && t.Name != "" {
		saved.Recorded = &t
	}
	if at.Attempts == nil {
		saved.UpstreamRetries = s.Failed
	}

	ready := s.GetCondition(xpv2.TypeReady)
	current := common.Describes(ready, d.Generation)
	if d.Goal == decide.Deleted {
		// A deletion starts a new generation.
		current = current || common.Describes(ready, d.Generation-1)
	} else if current {
		saved.WasReady = ready.Status == corev1.ConditionTrue
		saved.WasServing = saved.WasReady || ready.Reason == common.ReasonUnhealthy || ready.Reason == common.ReasonWaitingForDetails
	}

	return saved.Inherit(d, decide.Traces{
		Annotated:       annotated,
		CreateSucceeded: annotations[meta.AnnotationKeyExternalCreateSucceeded] != "",
		CreatePending:   annotations[meta.AnnotationKeyExternalCreatePending] != "",
		Ready:           current && ready.Status == corev1.ConditionTrue,
		Synced:          s.GetCondition(xpv2.TypeSynced).Status == corev1.ConditionTrue,
	})
}

// Store returns a copy of s that holds the saved state.
func Store(s *common.ReleaseStatus, saved decide.Saved) *common.ReleaseStatus {
	s, seen := s.DeepCopy(), saved.Seen
	s.AtProvider = common.Observation{
		Target: saved.Recorded, ServerHash: saved.ServerHash, OwnedRecord: saved.OwnedRecord, LastHandledForce: saved.SpentForce, NewerVersion: saved.NewerVersion,
		Attempts: saved.Attempts, Apply: saved.HookRun, Hooks: saved.Hooks, Plan: saved.Plan,
		AdoptionHeldAt: saved.AdoptionHeldAt, AdoptionHeldFor: saved.AdoptionHeldFor,
		Revision: seen.Revision, State: string(seen.State), ReleaseDescription: seen.Description,
		Name: seen.Chart, Version: seen.Version, AppVersion: seen.AppVersion, Digest: seen.Digest, Commit: seen.Commit, Source: seen.Address, HelmVersion: seen.Engine.Helm, Notes: seen.Notes,
		OwnershipTaken: seen.OwnershipTaken, Deployed: seen.Deployed, Retained: seen.Retained,
		History: seen.Recent, Objects: seen.Objects, ObjectCount: seen.ObjectCount,
		IgnoredValues: seen.IgnoredValues, Drift: s.AtProvider.Drift, Rollout: saved.Rollout, RefreshPending: saved.RefreshPending,
	}
	switch {
	case seen.Engine.ServerSide:
		s.AtProvider.ApplyMethod = common.ApplyServerSide
	case seen.Engine.Helm != 0:
		s.AtProvider.ApplyMethod = common.ApplyClientSide
	}
	s.PatchesSha, s.Failed = seen.Patches, cmp.Or(saved.Attempts, &common.Attempts{Count: saved.UpstreamRetries + 1}).Count-1
	return s
}

// TargetAnnotation returns the value of common.AnnotationTarget. It is not empty even for no
// target, because its presence says that upstream's marks have been taken into account.
func TargetAnnotation(saved decide.Saved) string {
	if saved.Recorded == nil {
		return "{}"
	}
	text, _ := json.Marshal(saved.Recorded) // It holds only strings.
	return string(text)
}
