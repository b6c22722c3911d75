package importer

import (
	"cmp"
	"math"
	"slices"

	"github.com/providerhelm/provider-helm/apis/common"
	"github.com/providerhelm/provider-helm/internal/kube/health/expr"
	"github.com/providerhelm/provider-helm/internal/reconcile/inputs"
)

const fluxMaxHistory = 5

// fluxSettings maps a HelmRelease's settings, and notes those that have no equal. The release is
// installed already, so where install and upgrade differ, upgrade counts.
func (r *release) fluxSettings(h *helmRelease) common.Parameters {
	s, up := h.Spec, h.Spec.Upgrade
	p := common.Parameters{
		SkipCreateNamespace: !s.Install.CreateNamespace,
		Wait:                !up.DisableWait, WaitForJobs: !up.DisableWait && !up.DisableWaitForJobs, WaitTimeout: cmp.Or(up.Timeout, s.Timeout),
		SkipHooks: up.DisableHooks, SkipSchemaValidation: up.DisableSchemaValidation, TakeOwnership: !up.DisableTakeOwnership,
		SkipCRDs:   (s.Install.SkipCRDs || s.Install.CRDs == "Skip") && cmp.Or(up.CRDs, "Skip") == "Skip",
		MaxHistory: cmp.Or(s.MaxHistory, new(fluxMaxHistory)), CommonMetadata: s.CommonMetadata,
		Remediation: fluxRemediation(up), DependsOn: r.fluxDependencies(h), HealthRules: r.fluxHealthRules(s.HealthCheckExprs),
	}
	// Under server-side apply, Flux always takes a field from another manager.
	p.SSAForceConflicts = r.engine().ServerSide
	if up.CRDs == string(common.CRDCreateReplace) {
		p.CRDPolicy = common.CRDCreateReplace
	}
	if s.Uninstall.KeepHistory {
		p.Uninstall = &common.Uninstall{KeepHistory: true}
	}
	if s.Test.Enable {
		ignoreFailures := *cmp.Or(up.Remediation.IgnoreTestFailures, &s.Test.IgnoreFailures)
		p.Test = &common.Test{Enabled: true, IgnoreFailures: ignoreFailures, Filters: s.Test.Filters}
	}
	for _, renderer := range s.PostRenderers {
		p.Patches = append(p.Patches, renderer.Kustomize.Patches...)
	}
	// Both look for the account in the namespace of their own object, which for the cluster-scoped
	// kind is the release's.
	accountsIn := r.Namespace
	if r.Form.Scope == inputs.Namespaced {
		accountsIn = r.Form.namespace(r.Release)
	}
	if accountsIn == h.Namespace {
		p.ServiceAccountName = s.ServiceAccountName
	}

	lost := r.noteLost("", h.Fields, helmReleaseFields(h, p, r.engine()))
	p.DriftDetection = r.fluxDriftDetection(s.DriftDetection, lost)
	return p
}

// fluxHealthRules leaves out a rule that does not compile here, because it would make the whole spec invalid.
func (r *release) fluxHealthRules(all []common.HealthRule) (kept []common.HealthRule) {
	var specs []expr.Spec
	for i, rule := range all {
		if _, err := expr.Compile("healthRules", append(slices.Clip(specs), expr.Spec(rule))); err != nil {
			r.note("not carried over: healthCheckExprs[%d]: %v", i, err)
			continue
		}
		specs, kept = append(specs, expr.Spec(rule)), append(kept, rule)
	}
	return kept
}

func fluxRemediation(up fluxAction) *common.Remediation {
	retries := up.Remediation.Retries
	undoesLast := *cmp.Or(up.Remediation.RemediateLastFailure, new(retries > 0))
	switch {
	case up.Strategy.Name == "RetryOnFailure":
		return &common.Remediation{Backoff: up.Strategy.RetryInterval}
	case retries == 0 && !undoesLast:
		return &common.Remediation{Retries: &retries}
	case retries < 0:
		retries = math.MaxInt32
	}
	return &common.Remediation{Strategy: common.StrategyRollback, Retries: &retries, KeepLastFailure: !undoesLast}
}

func (r *release) fluxDependencies(h *helmRelease) (all []common.Dependency) {
	for _, ref := range h.Spec.DependsOn {
		i := slices.IndexFunc(r.flux, func(other *helmRelease) bool {
			return other.Name == ref.Name && other.Namespace == cmp.Or(ref.Namespace, h.Namespace)
		})
		if i < 0 || r.Form.namespace(r.flux[i].stored()) != r.Form.namespace(r.Release) {
			r.note("not carried over: dependsOn %s, which is missing, or whose Release is in another namespace", ref.Name)
			continue
		}
		all = append(all, common.Dependency{Name: r.Form.name(r.flux[i].stored())})
	}
	return all
}
