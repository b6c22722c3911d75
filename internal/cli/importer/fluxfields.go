package importer

import (
	"cmp"

	"github.com/providerhelm/provider-helm/apis/common"
	"github.com/providerhelm/provider-helm/internal/clients/helm/revision"
)

// helmReleaseFields returns the rules for a HelmRelease whose settings have become p, and whose
// last revision has the engine e.
func helmReleaseFields(h *helmRelease, p common.Parameters, e revision.Engine) fieldRules {
	var (
		asUpgrade   = lost("a Release has one setting for all actions, and this one has that of upgrade")
		timeout     = asUpgrade.unless(cmp.Or(p.WaitTimeout, "5m"))
		noWait      = asUpgrade.unless(!p.Wait)
		noJobsWait  = asUpgrade.unless(!p.WaitForJobs)
		noHooks     = asUpgrade.unless(p.SkipHooks)
		remediation = p.Remediation

		asPatches   = lost("write it as patches")
		force       = lost("see onImmutable").unless(false)
		cleanup     = lost("the next revision removes what a failed one has made").unless(false)
		openAPI     = lost("the API server always checks the objects").unless(false)
		otherMethod = lost("the Release keeps the method of the deployed revision: set applyMethod, which upgrades it once")
		crds        = lost("a Release treats CRDs alike on install and upgrade: see crdPolicy and skipCRDs")
	)
	method := otherMethod.unless("auto", "disabled", false)
	if e.ServerSide {
		method = otherMethod.unless("auto", "enabled", true)
	}
	hookPatches := lost("patches reach a chart's hooks under Helm 4, and not under Helm 3: see helmVersion")
	if e.Helm == 4 {
		hookPatches = hookPatches.unless("combined", "separate")
	} else {
		hookPatches = hookPatches.unless("nohooks")
	}
	if p.SkipCRDs {
		crds = crds.unless("Skip", true)
	} else {
		crds = crds.unless("Create", string(p.CRDPolicy), false)
	}
	strategy, retries := "RetryOnFailure", asUpgrade
	if remediation.Retries != nil {
		strategy, retries = "RemediateOnFailure", asUpgrade.unless(int64(h.Spec.Upgrade.Remediation.Retries))
	}
	undoesLast := remediation.Strategy == common.StrategyRollback && !remediation.KeepLastFailure

	rules := fieldRules{
		"releaseName":        carried,
		"targetNamespace":    carried,
		"storageNamespace":   carried,
		"interval":           carried,
		"timeout":            carried,
		"suspend":            carried,
		"maxHistory":         carried,
		"persistentClient":   irrelevant,
		"serviceAccountName": lost("it is in another namespace, so the Release has all rights of its ProviderConfig").unless(p.ServiceAccountName),
		"values":             carried,
		"valuesFrom":         lost("the Secret has a copy of the present values: add valuesFrom to follow the originals"),

		"chart.kind":     lost("it is taken for a HelmChart").unless(kindChart, kindRegistry),
		"chart.metadata": irrelevant,
		"chart.spec":     carried, // It has rules of its own.

		"dependsOn.name":      carried,
		"dependsOn.namespace": carried,
		"dependsOn.readyExpr": lost("the Release waits until the other one is Ready"),

		"commonMetadata.labels":      carried,
		"commonMetadata.annotations": carried,

		"postRenderStrategy":                            hookPatches,
		"postRenderers.kustomize.patches.patch":         carried,
		"postRenderers.kustomize.images":                asPatches,
		"postRenderers.kustomize.patchesStrategicMerge": asPatches,
		"postRenderers.kustomize.patchesJson6902":       asPatches,

		"driftDetection.mode":         lost("the Release does not check for drift").unless("enabled", "warn", "disabled"),
		"driftDetection.ignore.paths": carried,

		"waitStrategy.name":           lost("a Release judges health as the poller does").unless("poller"),
		"healthCheckExprs.apiVersion": carried,
		"healthCheckExprs.kind":       carried,
		"healthCheckExprs.current":    carried,
		"healthCheckExprs.inProgress": carried,
		"healthCheckExprs.failed":     carried,

		"install.createNamespace":                  carried,
		"install.replace":                          irrelevant,
		"install.timeout":                          timeout,
		"install.crds":                             crds,
		"install.skipCRDs":                         crds,
		"install.disableWait":                      noWait,
		"install.disableWaitForJobs":               noJobsWait,
		"install.disableHooks":                     noHooks,
		"install.disableSchemaValidation":          asUpgrade.unless(p.SkipSchemaValidation),
		"install.disableTakeOwnership":             asUpgrade.unless(!p.TakeOwnership),
		"install.disableOpenAPIValidation":         openAPI,
		"install.serverSideApply":                  method,
		"install.strategy.name":                    asUpgrade.unless(strategy),
		"install.strategy.retryInterval":           asUpgrade.unless(string(remediation.Backoff)),
		"install.remediation.retries":              retries,
		"install.remediation.remediateLastFailure": asUpgrade.unless(undoesLast),
		"install.remediation.ignoreTestFailures":   asUpgrade.unless(p.Test != nil && p.Test.IgnoreFailures),

		"upgrade.timeout":                          carried,
		"upgrade.crds":                             crds,
		"upgrade.disableWait":                      carried,
		"upgrade.disableWaitForJobs":               carried,
		"upgrade.disableHooks":                     carried,
		"upgrade.disableSchemaValidation":          carried,
		"upgrade.disableTakeOwnership":             carried,
		"upgrade.disableOpenAPIValidation":         openAPI,
		"upgrade.serverSideApply":                  method,
		"upgrade.force":                            force,
		"upgrade.cleanupOnFail":                    cleanup,
		"upgrade.preserveValues":                   lost("every upgrade starts from the spec").unless(false),
		"upgrade.chartNameChangeStrategy":          lost("a chart of another name upgrades the release in place").unless("InPlaceUpdate"),
		"upgrade.strategy.name":                    lost("see remediation").unless(strategy),
		"upgrade.strategy.retryInterval":           carried,
		"upgrade.remediation.retries":              carried,
		"upgrade.remediation.remediateLastFailure": carried,
		"upgrade.remediation.ignoreTestFailures":   carried,
		"upgrade.remediation.strategy":             lost("the Release rolls back").unless("rollback"),

		"test.enable":          carried,
		"test.ignoreFailures":  carried,
		"test.filters.name":    carried,
		"test.filters.exclude": carried,
		"test.timeout":         timeout,

		"rollback.timeout":            timeout,
		"rollback.disableWait":        noWait,
		"rollback.disableWaitForJobs": noJobsWait,
		"rollback.disableHooks":       noHooks,
		"rollback.serverSideApply":    method,
		"rollback.force":              force,
		"rollback.cleanupOnFail":      cleanup,
		"rollback.recreate":           lost("a rollback restarts only the Pods whose template it changes").unless(false),

		"uninstall.keepHistory":         carried,
		"uninstall.timeout":             timeout,
		"uninstall.disableWait":         noWait,
		"uninstall.disableHooks":        noHooks,
		"uninstall.deletionPropagation": lost("a Release deletes objects together with what they own").unless("background"),
	}
	return rules.
		carrying("chartRef", referenceFields).
		carrying("postRenderers.kustomize.patches.target", targetFields).
		carrying("driftDetection.ignore.target", targetFields)
}

// chartFields are the rules for a HelmChart, and for chart.spec of a HelmRelease.
var chartFields = fieldRules{
	"chart":                    carried,
	"version":                  carried,
	"interval":                 carried,
	"suspend":                  carried,
	"reconcileStrategy":        lost("it is taken for ChartVersion").unless("ChartVersion", "Revision"),
	"valuesFile":               carried,
	"valuesFiles":              carried,
	"ignoreMissingValuesFiles": lost("the Release names the files that the chart has today, and refuses a version that lacks one").unless(false),
	"accessFrom":               irrelevant,
}.carrying("sourceRef", referenceFields).carrying("verify", verifyFields)

// sourceFields are the rules for a HelmRepository, an OCIRepository and a GitRepository.
var sourceFields = fieldRules{
	"url":                carried,
	"type":               irrelevant, // The URL says the same.
	"interval":           carried,
	"suspend":            carried,
	"timeout":            lost("see the provider's --chart-timeout").unless("60s", "1m", "1m0s"),
	"insecure":           carried,
	"passCredentials":    carried,
	"secretRef.name":     carried,
	"certSecretRef.name": carried,
	"provider":           lost("give the provider a cloud login, or set chart.pullSecretRef").unless("generic"),
	"serviceAccountName": lost("set chart.pullSecretRef"),
	"proxySecretRef":     lost("set HTTPS_PROXY for the provider"),
	"accessFrom":         irrelevant,

	"ref.branch":       carried,
	"ref.tag":          carried,
	"ref.name":         carried,
	"ref.commit":       carried,
	"ref.digest":       carried,
	"ref.semver":       carried,
	"ref.semverFilter": carried,
	"verify.mode":      carried, // The note on verify covers it.

	"layerSelector.mediaType": lost("a Release takes the layer that Helm pushes").unless("application/vnd.cncf.helm.chart.content.v1.tar+gzip"),
	"layerSelector.operation": irrelevant,
	"ignore":                  lost("use the chart's .helmignore"),
	"include":                 lost("all files of the chart must be in its repository"),
	"recurseSubmodules":       lost("all files of the chart must be in its repository").unless(false),
	"sparseCheckout":          irrelevant,
	"gitImplementation":       irrelevant,
}.carrying("verify", verifyFields)

// The fields of types that Flux uses in several places.
var (
	referenceFields = []string{"apiVersion", "kind", "namespace", "name"}
	targetFields    = []string{"group", "version", "kind", "namespace", "name", "labelSelector", "annotationSelector"}
	verifyFields    = []string{"provider", "secretRef.name", "trustedRootSecretRef.name", "matchOIDCIdentity.issuer", "matchOIDCIdentity.subject"}
)
