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
	if up.CRDs == string(common.CRDCreateReplace) {
		p.CRDPolicy = common.CRDCreateReplace
	}
	if s.Uninstall.KeepHistory {
		p.Uninstall = &common.Uninstall{KeepHistory: true}
	}
	if s.Test.Enable {
		p.Test = &common.Test{Enabled: true, IgnoreFailures: s.Test.IgnoreFailures}
	}
	if mode := map[common.DriftMode]common.DriftMode{"warn": common.DriftWarn, "enabled": common.DriftCorrect}[s.DriftDetection.Mode]; mode != "" {
		p.DriftDetection = &common.DriftDetection{Mode: mode, Ignore: s.DriftDetection.Ignore}
	}
	otherRenderers := false
	for _, renderer := range s.PostRenderers {
		k := renderer.Kustomize
		p.Patches, otherRenderers = append(p.Patches, k.Patches...), otherRenderers || len(k.Images)+len(k.Strategic)+len(k.JSON) > 0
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

	r.noteLost(
		lost{otherRenderers, "a post-renderer other than kustomize.patches: write it as patches"},
		lost{p.ServiceAccountName != s.ServiceAccountName, "serviceAccountName, which is in another namespace: the Release has all rights of its ProviderConfig"},
		lost{len(s.ValuesFrom) > 0, "the link to the objects in valuesFrom: their present values are in the Secret"},
		lost{up.Force, "upgrade.force: see onImmutable"},
		lost{up.PreserveValues, "upgrade.preserveValues: every upgrade starts from the spec"},
		lost{up.Remediation.Strategy == "uninstall", "the remediation strategy uninstall: the Release rolls back"},
	)
	return p
}

// lost is a setting that has no equal. is says whether it is in use.
type lost struct {
	is   bool
	what string
}

func (r *release) noteLost(settings ...lost) {
	for _, s := range settings {
		if s.is {
			r.note("not carried over: %s", s.what)
		}
	}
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
