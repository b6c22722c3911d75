package inputs

import (
	"encoding/json"
	"fmt"

	"github.com/providerhelm/provider-helm/apis/common"
	"github.com/providerhelm/provider-helm/internal/clients/helm/revision"
	"github.com/providerhelm/provider-helm/internal/reconcile/decide"
)

// keys returns every hash by which a change is noticed.
//
// Seven are stored, so a later version must give the same ones for the same spec. Add a
// field to them only where it is set.
//
//	InputsHash   on revisions: all that an attempt is made from
//	RetryKey     in status.atProvider.attempts: the same, salted
//	HookRunKey   in status.atProvider.apply: the same, and the generation
//	PlanKey      in a plan's ID and on approved revisions: what a plan depends on, salted
//	ConflictKey  on revisions that failed on a conflict: the options that can settle one
//	SpecHash     in status.atProvider.adoptionHeldFor: forProvider as it is written
//	ValuesKey    in status.atProvider.rollout: values, patches and commonMetadata, salted
//
// The salt is the UIDs of the Secrets that were read. It keeps someone who can read status,
// but not those Secrets, from guessing their values.
//
// Two live in memory only.
//
//	WorkKey       changes when a running Helm operation is no longer the right one
//	InputVersion  changes with anything that a user can edit, and ends every backoff
func (in Inputs) keys(d decide.Desired) decide.Keys {
	params, t, force := in.Params, d.Target, in.GetAnnotations()[common.AnnotationForceUpgrade]
	salt, generation, helm := revision.Hash(in.salt...), fmt.Sprint(d.Generation), in.helmHash(d)

	// Tests and hooks decide whether an attempt fails, but editing them stops no Helm operation.
	attempt := []string{d.Owner, helm, force, d.Request}
	if d.TestsGate() {
		attempt = append(attempt, "tests")
		for _, filter := range d.Test.Filters {
			attempt = append(attempt, fmt.Sprint(filter.Name, " ", filter.Exclude))
		}
	}
	if d.HasHooks {
		hooks, _ := json.Marshal(params.Hooks) // They were decoded from JSON.
		attempt = append(attempt, string(hooks))
	}
	ignore, _ := json.Marshal(in.Ignore()) // Likewise.
	spec, _ := json.Marshal(params)        // Likewise.
	place := fmt.Sprintf("%s/%s on %s %s", t.Namespace, t.Name, t.ProviderConfigKind, t.ProviderConfig)

	k := decide.Keys{
		InputsHash:   revision.Hash(attempt...),
		PlanKey:      revision.Hash(salt, d.Owner, place, helm, force),
		ConflictKey:  revision.Hash(fmt.Sprint(params.SSAForceConflicts), string(ignore)),
		SpecHash:     revision.Hash(string(spec)),
		InputVersion: revision.Hash(generation, place, d.Request, force, d.Approve, d.RollbackTo, in.digest),
	}
	if d.Invalid == "" {
		k.ValuesKey = revision.Hash(salt, in.ValuesHash, in.Digits, d.Labels.ValuesFiles, d.Labels.Patches, d.Labels.Metadata)
	}
	k.RetryKey = revision.Hash(salt, k.InputsHash)
	k.HookRunKey = revision.Hash(generation, k.RetryKey)
	if d.Goal == decide.Deleted {
		// What the Release refers to may be deleted along with it.
		k.HookRunKey = revision.Hash(generation, d.Request)
	}
	if d.Goal != decide.Present {
		helm = fmt.Sprint(params.Wait, params.WaitForJobs, params.SkipHooks, d.Timeout, d.KeepHistory, params.DataPolicy)
	}
	if k.WorkKey = fmt.Sprint(d.Goal, d.May, t, helm); d.RollbackTo != "" {
		k.WorkKey = fmt.Sprint(d.May, "rollback to ", d.RollbackTo)
	}
	return k
}

// helmHash is a hash of all that bears on the outcome of an install or upgrade.
func (in Inputs) helmHash(d decide.Desired) string {
	params, labels := in.Params, d.Labels
	parts := []string{in.Chart.ID(), in.ValuesHash, labels.Patches, in.Timeout.String(), params.ServiceAccountName}
	for _, option := range []struct {
		name string
		set  bool
	}{
		{"wait", params.Wait}, {"waitForJobs", params.WaitForJobs}, {"skipHooks", params.SkipHooks},
		{"skipSchemaValidation", params.SkipSchemaValidation}, {"skipCRDs", params.SkipCRDs},
		{"replaceCRDs", params.CRDPolicy == common.CRDCreateReplace}, {"takeOwnership", params.TakeOwnership},
		{"skipCreateNamespace", params.SkipCreateNamespace}, {"namespace" + labels.Namespace, labels.Namespace != ""},
		{"metadata" + labels.Metadata, labels.Metadata != ""}, {"valuesFiles" + labels.ValuesFiles, labels.ValuesFiles != ""},
		{fmt.Sprint("helm", params.HelmVersion), params.HelmVersion != 0}, {string(params.ApplyMethod), params.ApplyMethod != ""},
		{"recreate", params.OnImmutable == common.ImmutableRecreate}, {"deleteData", params.DataPolicy == common.DataDelete},
	} {
		if option.set {
			parts = append(parts, option.name)
		}
	}
	if len(params.HealthRules) > 0 && (params.Wait || params.WaitForJobs) {
		rules, _ := json.Marshal(params.HealthRules) // They were decoded from JSON.
		parts = append(parts, string(rules))
	}
	return revision.Hash(parts...)
}
